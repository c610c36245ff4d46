//! Says why a run stops at the current instruction, where memory is not the cause.

use super::Machine;
use crate::outcome::counted;
use crate::{Limit, Stop};
use ovir_ir::{Diagnostic, Loc, Symbol, attr};

/// How many of the innermost calls a report shows.
const CALLS_SHOWN: usize = 4;

impl Machine<'_> {
    pub(super) fn trap(&self, why: String) -> Stop {
        Stop::Trap(Diagnostic::new(self.loc(), why))
    }

    pub(super) fn cannot_run(&self, why: String) -> Stop {
        Stop::CannotRun(Diagnostic::new(self.loc(), why))
    }

    pub(super) fn limit(&self, limit: Limit) -> Stop {
        Stop::limit(self.loc(), limit, &self.limits)
    }

    /// The trap of the current op's hazard at `index`.
    pub(super) fn hazard(&self, index: usize) -> Stop {
        let (f, inst) = self.current();
        let cause =
            f.op(inst).as_pure().and_then(|pure| pure.hazards[index].trap).unwrap_or_default();
        let values = f.operands(inst).iter().map(|&value| self.datum(value).to_string());
        Stop::hazard(self.loc(), cause, &values.collect::<Vec<_>>())
    }

    /// Whether the function at `index` can be called.
    pub(super) fn check_callee(&self, index: usize) -> Result<(), Stop> {
        match self.program.module.functions.get(index) {
            None => Err(self.trap("call of an undefined function value".into())),
            Some(_) if self.program.has_body(index) => Ok(()),
            Some(callee) => Err(Stop::bodiless(self.loc(), callee.name())),
        }
    }

    /// Why the run cannot get past the current instruction.
    pub(super) fn failure(&self) -> Stop {
        let (f, inst) = self.current();
        Stop::at(f, inst)
    }

    /// A note for each of the innermost calls in progress.
    pub(super) fn backtrace(&self) -> Vec<(Loc, String)> {
        let callees = std::iter::once(&self.frame).chain(self.callers.iter().rev());
        let calls =
            self.callers.iter().rev().zip(callees).take(CALLS_SHOWN).map(|(caller, callee)| {
                let (f, call) = self.position(caller);
                let callee = self.position(callee).0.name().map_or("", Symbol::as_str);
                let note = match f.attrs(call).text(attr::CALLEE).map(Symbol::as_str) {
                    Some(named) if named != callee => {
                        format!("in this call of `@{named}`, after a tail call of `@{callee}`")
                    }
                    _ => format!("in this call of `@{callee}`"),
                };
                (f.loc(call), note)
            });
        let mut notes: Vec<_> = calls.collect();
        if let (Some((_, last)), hidden @ 1..) =
            (notes.last_mut(), self.callers.len().saturating_sub(CALLS_SHOWN))
        {
            *last += &format!(", within {}", counted(hidden, "more call"));
        }
        notes
    }
}
