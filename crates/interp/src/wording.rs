//! The errors that every engine words alike: those that depend on no engine's state.

use crate::compile::is_runnable;
use crate::outcome::counted;
use crate::{Datum, Limit, Limits, Stop};
use ovir_ir::{Diagnostic, Function, Inst, Loc, Meaning, Symbol, Type, attr};
use std::fmt::Display;

impl Stop {
    /// Why a run cannot get past `inst`: its condition is false, or it has no meaning.
    pub fn at(f: &Function, inst: Inst) -> Self {
        let (op, attrs) = (f.op(inst), f.attrs(inst));
        let here = |why: &str| Diagnostic::new(f.loc(inst), why);
        let message = attrs.text(attr::MESSAGE).map(Symbol::as_str).filter(|text| !text.is_empty());
        let mut types = f.types(f.operands(inst)).chain(f.types(f.results(inst)));
        let name = op.name;
        match (&op.meaning, types.find(|&ty| !is_runnable(ty))) {
            (Meaning::Assert, _) => Self::FailedCheck(match message {
                Some(text) => here(&format!("check failed: {text}")),
                None => here("check failed"),
            }),
            (Meaning::Expect, _) => Self::Trap(here(message.unwrap_or("an expectation failed"))),
            (Meaning::Unreachable, _) => {
                Self::Trap(here(message.unwrap_or("reached code that is marked unreachable")))
            }
            (Meaning::Call, _) => Self::bodiless(f.loc(inst), attrs.text(attr::CALLEE)),
            (_, Some(ty)) => {
                Self::CannotRun(here(&format!("cannot run `{name}` on the type {ty}")))
            }
            // An op that nothing has registered has no documentation either.
            (Meaning::Unknown, None) if op.doc.is_empty() => Self::CannotRun(here(&format!(
                "cannot run `{name}`: its meaning is unknown; \
                 if a rule file defines it, add that file with `--rules`"
            ))),
            (_, None) => {
                Self::CannotRun(here(&format!("cannot run `{name}`: its meaning is unknown")))
            }
        }
    }

    /// A call of a function that is only declared.
    pub fn bodiless(loc: Loc, callee: Option<Symbol>) -> Self {
        let callee = callee.map_or("", Symbol::as_str);
        let why = format!("cannot call `@{callee}`, which has no body to run");
        Self::CannotRun(Diagnostic::new(loc, why))
    }

    /// An engine was asked for a kernel that its module does not launch.
    pub fn never_launched(kernel: &str) -> Self {
        Self::CannotRun(Diagnostic::new(Loc::UNKNOWN, format!("nothing launches `@{kernel}`")))
    }

    /// The trap of a [`Hazard`](ovir_ir::Hazard), with the text of each operand.
    pub fn hazard(loc: Loc, cause: &str, operands: &[String]) -> Self {
        let why = match operands {
            [] => cause.into(),
            [only] => format!("{cause} (the operand is {only})"),
            [others @ .., last] => {
                format!("{cause} (the operands are {} and {last})", others.join(", "))
            }
        };
        Self::Trap(Diagnostic::new(loc, why))
    }

    /// An allocation with a size that is below the `least`.
    pub fn bad_size(loc: Loc, size: impl Display, least: i64) -> Self {
        let why = format!("cannot allocate with a size of {size}; the least is {least}");
        Self::Trap(Diagnostic::new(loc, why))
    }

    /// The end of a run that reaches one of its `limits`.
    pub fn limit(loc: Loc, limit: Limit, limits: &Limits) -> Self {
        const MIB: usize = 1 << 20;
        let why = match limit {
            Limit::Steps => format!("the run passed its limit of {} steps", limits.steps),
            Limit::CallDepth => {
                format!("calls are nested deeper than the limit of {}", limits.call_depth)
            }
            Limit::Memory if limits.memory.is_multiple_of(MIB) => {
                format!("out of memory; the limit is {} MiB", limits.memory / MIB)
            }
            Limit::Memory => format!("out of memory; the limit is {} bytes", limits.memory),
        };
        Self::Limit(limit, Diagnostic::new(loc, why))
    }
}

/// What a function that starts a run takes.
#[derive(Clone, Copy)]
pub struct Usage {
    pub params: &'static [Type],
    name: &'static str,
    loc: Loc,
}

impl Usage {
    pub fn of(f: &Function) -> Self {
        let name = f.name().map_or("", Symbol::as_str);
        Self { params: f.signature().0, name, loc: f.loc(f.root()) }
    }

    /// Reads one argument for each parameter, as written on a command line.
    pub fn parse(&self, args: &[impl AsRef<str>]) -> Result<Vec<Datum>, Diagnostic> {
        if args.len() != self.params.len() {
            return Err(self.wrong_count(args.len()));
        }
        let parse = |(index, text): (usize, &str)| {
            Datum::parse(self.params[index], text).ok_or_else(|| self.wrong_text(index, text))
        };
        args.iter().map(AsRef::as_ref).enumerate().map(parse).collect()
    }

    /// Whether `args` have the types of the parameters.
    pub fn check(&self, args: &[Datum]) -> Result<(), Stop> {
        let types: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
        if types != self.params {
            let (wanted, found) = (Type::list(self.params), Type::list(&types));
            return Err(Stop::CannotRun(self.error(&format!("takes {wanted}, but got {found}"))));
        }
        Ok(())
    }

    pub fn wrong_count(&self, count: impl Display) -> Diagnostic {
        let (wanted, types) = (counted(self.params.len(), "argument"), Type::list(self.params));
        let types = if self.params.is_empty() { String::new() } else { format!(" {types}") };
        self.error(&format!("takes {wanted}{types}, but got {count}"))
    }

    pub fn wrong_text(&self, index: usize, text: &str) -> Diagnostic {
        let (position, wanted) = (index + 1, Datum::wanted(self.params[index]));
        self.error(&format!("got `{text}` as argument {position}, but needs {wanted}"))
    }

    /// `message` continues a sentence that starts with the function's name.
    pub(crate) fn error(&self, message: &str) -> Diagnostic {
        Diagnostic::new(self.loc, format!("`@{}` {message}", self.name))
    }
}
