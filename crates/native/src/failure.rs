//! The ways in which native code stops early.

use ovir_interp::{Limit, Limits, Stop};
use ovir_ir::{Diagnostic, Loc};

#[derive(Clone)]
pub enum Failure {
    /// One whose message is known ahead, and the variant of [`Stop`] that it is.
    Fixed(fn(Diagnostic) -> Stop, Diagnostic),
    /// A pure op's hazard, with its cause. It shows the operands.
    Hazard(Loc, &'static str),
    /// An allocation, with the least size that it may have. It shows the size.
    BadSize(Loc, i64),
    Limit(Loc, Limit),
}

impl Failure {
    pub fn cannot_run(loc: Loc, why: impl Into<String>) -> Self {
        Self::Fixed(Stop::CannotRun, Diagnostic::new(loc, why))
    }

    /// What the interpreter would say, given the text of each value that is shown.
    pub fn stop(&self, shown: &[String], limits: &Limits) -> Stop {
        match *self {
            Self::Fixed(variant, ref why) => variant(why.clone()),
            Self::Hazard(loc, cause) => Stop::hazard(loc, cause, shown),
            Self::BadSize(loc, least) => Stop::bad_size(loc, &shown[0], least),
            Self::Limit(loc, limit) => Stop::limit(loc, limit, limits),
        }
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Trap(why) => Self::Fixed(Stop::Trap, why),
            Stop::FailedCheck(why) => Self::Fixed(Stop::FailedCheck, why),
            Stop::CannotRun(why) => Self::Fixed(Stop::CannotRun, why),
            Stop::Limit(limit, why) => Self::Limit(why.loc, limit),
            Stop::Output(error) => Self::cannot_run(Loc::UNKNOWN, error.to_string()),
        }
    }
}
