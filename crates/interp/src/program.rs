//! A module made ready to run, and its entry points.

use crate::bytecode::Code;
use crate::machine::Machine;
use crate::{Datum, Launcher, Limits, Outcome, Stop, TailCalls, Usage};
use ovir_ir::{Diagnostic, Function, Inst, Loc, Module, Symbol, SymbolDef, Symbols, Type, attr};
use std::io;
use std::sync::OnceLock;

/// A verified module, to run any number of times and from any number of threads.
pub struct Program<'a> {
    pub(crate) module: &'a Module,
    symbols: Symbols<'a>,
    /// Each function's bytecode, from its first call on.
    pub(crate) compiled: Vec<OnceLock<Code>>,
    /// Whether no global can lead to other memory.
    pub(crate) globals_hold_numbers: bool,
    /// Whether a pure op traps at its hazards.
    pub(crate) checks_hazards: bool,
    /// Whether a [`Launcher`] runs the kernels.
    pub(crate) hands_over: bool,
}

impl<'a> Program<'a> {
    /// `module` must have passed the verifier, dominance included.
    pub fn new(module: &'a Module) -> Result<Self, Diagnostic> {
        let compiled = module.functions.iter().map(|_| OnceLock::new()).collect();
        let globals_hold_numbers = TailCalls::globals_hold_numbers(module);
        Ok(Self {
            module,
            symbols: Symbols::new(module)?,
            compiled,
            globals_hold_numbers,
            checks_hazards: true,
            hands_over: false,
        })
    }

    /// The program in which no pure op traps, and each gives the value that it has in a rule.
    #[must_use]
    pub fn total(mut self) -> Self {
        self.compiled.fill_with(OnceLock::new);
        Self { checks_hazards: false, ..self }
    }

    /// The function with a body that `name` means at `from`, an instruction of the shell.
    pub fn entry_at(&self, from: Inst, name: Symbol) -> Option<Entry<'_>> {
        let SymbolDef::Function(index) = self.symbols.resolve(from, name)? else { return None };
        self.has_body(index).then_some(Entry { program: self, index })
    }

    /// The top-level function called `name`, with or without its `@`.
    pub fn entry(&self, name: &str) -> Result<Entry<'_>, Diagnostic> {
        let name = name.strip_prefix('@').unwrap_or(name);
        let Some(SymbolDef::Function(index)) = self.symbols.top_level(name) else {
            let names = self.module.functions.iter().filter_map(Function::name).map(Symbol::as_str);
            let callable = names.filter(|name| self.symbols.top_level(name).is_some());
            let hint = ovir_ir::did_you_mean(name, callable);
            let message = format!("there is no function `@{name}` to run{hint}");
            return Err(Diagnostic::new(Loc::UNKNOWN, message));
        };
        let entry = Entry { program: self, index };
        match self.has_body(index) {
            true => Ok(entry),
            false => {
                Err(Usage::of(entry.function()).error("is only declared, so it cannot be run"))
            }
        }
    }

    pub(crate) fn has_body(&self, index: usize) -> bool {
        let function = &self.module.functions[index];
        function.entry(function.body()).is_some()
    }

    /// The bytecode of a function that has a body.
    pub(crate) fn code(&self, index: usize) -> &Code {
        self.compiled[index].get_or_init(|| crate::compile::compile(self, index))
    }

    /// The index of the function that [`Program::resolve`] finds.
    pub(crate) fn function(&self, index: usize, inst: Inst, key: &str) -> Option<u32> {
        match self.resolve(index, inst, key)? {
            SymbolDef::Function(index) => Some(index as u32),
            SymbolDef::Op(_) => None,
        }
    }

    /// What the attribute `key` names, on an instruction of the function at `index`.
    pub(crate) fn resolve(&self, index: usize, inst: Inst, key: &str) -> Option<SymbolDef> {
        let name = self.module.functions[index].attrs(inst).text(key)?;
        self.symbols.resolve(self.module.anchors()[index], name)
    }
}

/// A function at which a run can start.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub(crate) program: &'a Program<'a>,
    pub(crate) index: usize,
}

impl Entry<'_> {
    pub fn params(&self) -> &'static [Type] {
        self.function().signature().0
    }

    /// Reads one argument for each parameter, as written on a command line.
    pub fn parse_args(&self, args: &[impl AsRef<str>]) -> Result<Vec<Datum>, Diagnostic> {
        Usage::of(self.function()).parse(args)
    }

    /// Runs the function from fresh memory. What it prints goes to `out`, which should be buffered.
    pub fn run(
        &self,
        args: &[Datum],
        limits: &Limits,
        out: &mut dyn io::Write,
    ) -> Result<Outcome, Stop> {
        Usage::of(self.function()).check(args)?;
        Machine::new(self.program, self.index, args, *limits, out).run()
    }

    /// As [`run`](Self::run), but `launcher` runs the kernels.
    pub fn run_with(
        &self,
        launcher: &mut dyn Launcher,
        args: &[Datum],
        limits: &Limits,
        out: &mut dyn io::Write,
    ) -> Result<Outcome, Stop> {
        Usage::of(self.function()).check(args)?;
        let host = Program::new(self.program.module).map_err(Stop::CannotRun)?;
        let host =
            Program { hands_over: true, checks_hazards: self.program.checks_hazards, ..host };
        let mut machine = Machine::new(&host, self.index, args, *limits, out);
        machine.launcher = Some(launcher);
        machine.run()
    }

    pub fn function(&self) -> &Function {
        &self.program.module.functions[self.index]
    }

    /// The functions with bodies that this one calls or makes values of, once for each mention.
    pub fn callees(&self) -> impl Iterator<Item = Self> {
        let Self { program, index } = *self;
        let mentions = self.function().walk().flat_map(move |inst| {
            [attr::CALLEE, attr::VALUE].map(|key| program.function(index, inst, key))
        });
        let indices = mentions.flatten().map(|index| index as usize);
        indices.filter(|&index| program.has_body(index)).map(move |index| Self { program, index })
    }
}
