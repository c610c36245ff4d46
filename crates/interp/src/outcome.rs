//! The limits on a run, and the ways in which it ends.

use crate::Datum;
use ovir_ir::{Diagnostic, Loc};

/// What a run may use.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Limits {
    /// The most instructions to execute, as [`Outcome::executed`] counts them.
    pub steps: u64,
    /// The most calls in progress at once, besides that of the entry.
    pub call_depth: usize,
    /// The most bytes that allocations and call frames take at once. A cell takes at least eight.
    pub memory: usize,
}

impl Default for Limits {
    /// Any number of steps, five million calls deep, in 2 GiB.
    fn default() -> Self {
        Self { steps: u64::MAX, call_depth: 5_000_000, memory: 2 << 30 }
    }
}

/// One of the [`Limits`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Limit {
    Steps,
    CallDepth,
    Memory,
}

/// A run that reached its end.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Outcome {
    pub results: Vec<Datum>,
    /// How many instructions ran, less those that are [`IMPLICIT`](ovir_ir::attr::IMPLICIT) or
    /// mean [`Undefined`](ovir_ir::Meaning::Undefined).
    pub executed: u64,
}

/// Why a run did not reach its end.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    /// The program did something that has no meaning. Optimizing may remove a trap.
    #[error("{0}")]
    Trap(Diagnostic),
    /// An [`Assert`](ovir_ir::Meaning::Assert) failed. Optimizing must keep that.
    #[error("{0}")]
    FailedCheck(Diagnostic),
    #[error("{1}")]
    Limit(Limit, Diagnostic),
    /// Control reached an op, a type or a declaration that Ovir gives no meaning to.
    #[error("{0}")]
    CannotRun(Diagnostic),
    #[error("cannot write the program's output: {0}")]
    Output(#[from] std::io::Error),
}

impl Stop {
    /// The cause and its place, which an output error does not have.
    pub fn diagnostic(&self) -> Option<&Diagnostic> {
        match self {
            Self::Trap(why) | Self::FailedCheck(why) | Self::CannotRun(why) => Some(why),
            Self::Limit(_, why) => Some(why),
            Self::Output(_) => None,
        }
    }

    pub(crate) fn with_notes(self, notes: impl IntoIterator<Item = (Loc, String)>) -> Self {
        let noted = |mut why: Diagnostic| {
            why.notes.extend(notes);
            why
        };
        match self {
            Self::Trap(why) => Self::Trap(noted(why)),
            Self::FailedCheck(why) => Self::FailedCheck(noted(why)),
            Self::Limit(limit, why) => Self::Limit(limit, noted(why)),
            Self::CannotRun(why) => Self::CannotRun(noted(why)),
            Self::Output(_) => self,
        }
    }
}

/// `1 cell`, `2 cells`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
