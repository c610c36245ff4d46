//! The ways in which an optimizer goes wrong.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    WrongResult,
    NewTrap,
    LostCheck,
    NewFailedCheck,
    FalseUnion,
    InvalidIr,
    /// The program grew, or ran, far beyond its source.
    BlowUp,
    /// A pass or an exporter gave up on a valid program.
    Error,
    Panic,
    /// Another optimizer ended with a signal or a status other than 0.
    Crash,
    Timeout,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{kind}{}: {message}", self.culprit())]
pub struct Fault {
    pub kind: Kind,
    pub pass: Option<String>,
    pub rule: Option<String>,
    pub message: String,
}

impl Fault {
    pub(crate) fn new(kind: Kind, message: impl ToString) -> Self {
        Self { kind, pass: None, rule: None, message: message.to_string() }
    }

    pub(super) fn in_pass(self, pass: Option<&str>) -> Self {
        Self { pass: pass.map(Into::into), ..self }
    }

    /// Turns a panic of `work` into a fault.
    pub(crate) fn catch<T>(work: impl FnOnce() -> Result<T, Self>) -> Result<T, Self> {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            Err(Self::new(Kind::Panic, text.or(payload.downcast_ref().copied()).unwrap_or("")))
        })
    }

    /// Whether the two seem to have one cause.
    pub fn is_like(&self, other: &Self) -> bool {
        self.rule == other.rule
            && (self.rule.is_some()
                || (self.kind, &self.pass, self.gist()) == (other.kind, &other.pass, other.gist()))
    }

    /// The words of the message that tell of the cause, and not of the program.
    fn gist(&self) -> Vec<&str> {
        let tells = matches!(self.kind, Kind::NewTrap | Kind::Error | Kind::Panic | Kind::Crash);
        let cause = self.message.split(", with the arguments").next().filter(|_| tells);
        let words = cause.unwrap_or_default().split_whitespace();
        // How a command ended is a number or a signal's name, and tells much.
        let ending = self.message.split(", after ").next().filter(|_| self.kind == Kind::Crash);
        words.filter(|word| word.chars().all(char::is_alphabetic)).chain(ending).collect()
    }

    fn culprit(&self) -> String {
        match (&self.rule, &self.pass) {
            (Some(rule), _) => format!(" by the rule `{rule}`"),
            (None, Some(pass)) => format!(" in `{pass}`"),
            (None, None) => String::new(),
        }
    }
}
