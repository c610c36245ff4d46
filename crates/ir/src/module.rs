//! A module: its functions, the shell that holds everything else, and the symbols of both.

use crate::{
    Attrs, Block, Copier, Diagnostic, Function, Inst, Loc, Meaning, NewInst, OpDef, Renaming,
    Symbol, Type, attr,
};
use cranelift_entity::EntitySet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub static MODULE: OpDef =
    OpDef::new("builtin.module", "Holds functions, globals and other modules.", Meaning::Module);

#[derive(Clone)]
pub struct Module {
    /// The `builtin.module` op and all that is outside functions: globals, nested modules and loose
    /// ops. Each function's place is marked by an *anchor*, a bare instruction of its op.
    pub shell: Function,
    pub functions: Vec<Function>,
    /// The anchor of each of `functions`.
    anchors: Vec<Inst>,
    /// Aliases that locations or opaque text still refer to.
    pub aliases: Vec<Alias>,
    /// The `{-# ... #-}` sections of the source, as written.
    pub metadata: Vec<String>,
    /// The function at which a run starts, which therefore stays even if it is private.
    pub entry: Symbol,
    /// The symbols that something outside the text relies on, such as a rule. Passes treat them as
    /// they do one that an unknown op names.
    pub pinned: Vec<Symbol>,
}

/// `#name = text` or `!name = text`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Alias {
    /// The name with its sigil.
    pub name: String,
    pub text: String,
}

impl Module {
    pub fn new(loc: Loc) -> Self {
        let mut shell = Function::new(&MODULE, Attrs::EMPTY, loc);
        shell.add_block(shell.body());
        Self::from_parts(shell, Vec::new())
    }

    /// A module of a shell, and of functions with their anchors in it.
    pub fn from_parts(shell: Function, functions: Vec<(Inst, Function)>) -> Self {
        let (anchors, functions) = functions.into_iter().unzip();
        Self {
            shell,
            functions,
            anchors,
            aliases: Vec::new(),
            metadata: Vec::new(),
            entry: Symbol::new("main"),
            pinned: Vec::new(),
        }
    }

    /// Makes the function called `name`, with or without its `@`, the entry.
    pub fn start_at(&mut self, name: &str) {
        self.entry = Symbol::new(name.strip_prefix('@').unwrap_or(name));
    }

    /// The block that holds the top-level ops.
    pub fn top(&self) -> Block {
        self.shell.blocks(self.shell.body())[0]
    }

    /// Adds a function at the end of the top level.
    pub fn add_function(&mut self, function: Function) {
        self.add_function_to(self.top(), function);
    }

    /// Adds a function at the end of a block of the shell.
    pub fn add_function_to(&mut self, block: Block, function: Function) {
        let root = function.root();
        let anchor = NewInst::new(function.op(root), function.loc(root));
        self.anchors.push(self.shell.add(block, anchor));
        self.functions.push(function);
    }

    /// Removes the functions whose indices `is_removed` picks. The later ones move down.
    pub fn remove_functions(&mut self, is_removed: impl Fn(usize) -> bool) {
        if !(0..self.functions.len()).any(&is_removed) {
            return;
        }
        let mut gone = EntitySet::new();
        let all = self.anchors.drain(..).zip(self.functions.drain(..)).enumerate();
        let kept = all.filter(|&(index, (anchor, _))| !(is_removed(index) && gone.insert(anchor)));
        (self.anchors, self.functions) = kept.map(|(_, kept)| kept).unzip();
        for block in self.shell.walk_blocks() {
            self.shell.retain_insts(block, |inst| !gone.contains(inst));
        }
    }

    /// The instruction of the shell that marks the place of each function.
    pub fn anchors(&self) -> &[Inst] {
        &self.anchors
    }

    /// The shell, then each function.
    pub fn units(&self) -> impl IndexedParallelIterator<Item = &Function> {
        rayon::iter::once(&self.shell).chain(&self.functions)
    }

    pub fn units_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut Function> {
        rayon::iter::once(&mut self.shell).chain(&mut self.functions)
    }

    /// The unit at `index` of [`units`](Self::units).
    pub fn unit(&self, index: usize) -> &Function {
        index.checked_sub(1).map_or(&self.shell, |function| &self.functions[function])
    }

    pub fn unit_mut(&mut self, index: usize) -> &mut Function {
        index.checked_sub(1).map_or(&mut self.shell, |function| &mut self.functions[function])
    }

    /// Replaces each unit, in order, by its copy.
    pub fn recopy(&mut self, copier: &mut Copier<impl Renaming>) {
        self.shell = copier.function(&self.shell);
        self.anchors.iter_mut().for_each(|anchor| *anchor = copier.inst(*anchor));
        self.functions.iter_mut().for_each(|f| *f = copier.function(f));
    }

    pub fn is_pinned(&self, f: &Function) -> bool {
        f.name().is_some_and(|name| self.pinned.contains(&name))
    }

    /// The anchor of the unit at `index`, unless that is the shell.
    pub fn anchor_of(&self, index: usize) -> Option<Inst> {
        index.checked_sub(1).map(|function| self.anchors[function])
    }

    /// How many instructions the module holds, a function counting as one besides its body.
    pub fn op_count(&self) -> usize {
        let count = |f: &Function| f.walk_blocks().iter().map(|&b| f.insts(b).len()).sum::<usize>();
        self.units().map(count).sum()
    }
}

fn defined_name(f: &Function, inst: Inst) -> Option<Symbol> {
    match f.attrs(inst).get(attr::SYM_NAME)? {
        crate::Attr::String(name) => Some(*name),
        _ => None,
    }
}

/// What a symbol names.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SymbolDef {
    /// An index into [`Module::functions`].
    Function(usize),
    /// Any other instruction of the shell, such as a global.
    Op(Inst),
}

/// A module's symbols, by the op of the shell that holds them.
pub struct Symbols<'a> {
    module: &'a Module,
    table: FxHashMap<(Inst, Symbol), SymbolDef>,
    holders: EntitySet<Inst>,
}

impl<'a> Symbols<'a> {
    /// Fails if a module defines one name twice.
    pub fn new(module: &'a Module) -> Result<Self, Diagnostic> {
        let shell = &module.shell;
        let functions = module.functions.iter().zip(&module.anchors).enumerate();
        let functions =
            functions.map(|(index, (f, &at))| (at, f.name(), SymbolDef::Function(index)));
        let others = shell.walk().map(|at| (at, defined_name(shell, at), SymbolDef::Op(at)));
        let mut symbols = Self { module, table: FxHashMap::default(), holders: EntitySet::new() };
        for (at, name, def) in functions.chain(others) {
            let (Some(name), Some(holder)) = (name, shell.parent(at)) else { continue };
            symbols.holders.insert(holder);
            if let Some(earlier) = symbols.table.insert((holder, name), def)
                && shell.op(holder) == &MODULE
            {
                let (unit, inst) = symbols.definition(earlier);
                let error = Diagnostic::new(shell.loc(at), format!("`@{name}` is defined twice"));
                return Err(error.note(unit.loc(inst), "the other definition is here"));
            }
        }
        Ok(symbols)
    }

    /// What `name` means at `from`, an instruction of the shell such as a function's anchor.
    pub fn resolve(&self, from: Inst, name: Symbol) -> Option<SymbolDef> {
        let shell = &self.module.shell;
        let mut holder = shell.parent(from)?;
        loop {
            // An unknown op may or may not be a symbol table, so the search goes on past one.
            match self.table.get(&(holder, name)) {
                None if shell.op(holder) != &MODULE => holder = shell.parent(holder)?,
                found => return found.copied(),
            }
        }
    }

    /// Whether every name means at the shell's instruction `a` what it does at `b`, so that code
    /// may move from one to the other.
    pub fn agree(&self, a: Inst, b: Inst) -> bool {
        let shell = &self.module.shell;
        let table = |from| {
            let mut around = std::iter::successors(shell.parent(from), |&op| shell.parent(op));
            around.find(|&op| self.holders.contains(op) || shell.op(op) == &MODULE)
        };
        table(a) == table(b)
    }

    /// What `name` means at the top level.
    pub fn top_level(&self, name: &str) -> Option<SymbolDef> {
        self.table.get(&(self.module.shell.root(), Symbol::new(name))).copied()
    }

    /// The instruction that defines a symbol, and the function or shell that holds it.
    pub fn definition(&self, def: SymbolDef) -> (&'a Function, Inst) {
        match def {
            SymbolDef::Function(index) => {
                let function = &self.module.functions[index];
                (function, function.root())
            }
            SymbolDef::Op(inst) => (&self.module.shell, inst),
        }
    }

    /// The type in the attribute `name` of a symbol's definition.
    pub fn type_of(&self, def: SymbolDef, name: &str) -> Option<Type> {
        let (unit, inst) = self.definition(def);
        unit.attrs(inst).ty(name)
    }
}
