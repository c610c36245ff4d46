//! What one run of a program shows, and how another run differs from it.

use crate::fuzz::{Fault, Kind};
use ovir_interp::{Datum, Limit, Stop};
use ovir_ir::{Diagnostic, Loc};
use std::io::{self, Write};

/// The most bytes that a run may print, since one that never ends may print all the while.
const PRINT_LIMIT: usize = 256 << 20;

/// How far inexact rules may move a float: by this part of it, or else by this much.
pub(crate) const TOLERANCE: (f64, f64) = (1e-4, 1e-9);

/// A run that a correct optimizer must keep: one that ends or fails a check.
pub(crate) struct Trace {
    printed: Vec<u8>,
    /// The results, or the message of the check that failed.
    pub end: Result<Vec<Datum>, String>,
}

struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() < PRINT_LIMIT { self.0.write(bytes) } else { Ok(0) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Trace {
    /// Records `run`, which prints to the writer that it is given.
    pub fn of(run: impl FnOnce(&mut dyn Write) -> Result<Vec<Datum>, Stop>) -> Result<Self, Stop> {
        let mut printed = Bounded(Vec::new());
        let end = match run(&mut printed) {
            Err(Stop::FailedCheck(why)) => Err(why.message),
            Err(Stop::Output(_)) => {
                let why = format!("it prints more than {} MiB", PRINT_LIMIT >> 20);
                return Err(Stop::Limit(Limit::Memory, Diagnostic::new(Loc::UNKNOWN, why)));
            }
            results => Ok(results?),
        };
        Ok(Self { printed: printed.0, end })
    }

    /// What `ovir run` would write.
    pub fn output(&self) -> String {
        let results = self.end.iter().flatten().map(|result| format!("{result}\n"));
        [String::from_utf8_lossy(&self.printed).into()].into_iter().chain(results).collect()
    }

    /// Holds the run of an optimized program against this one. A fault that is only a change of
    /// floats within [`TOLERANCE`] is given apart.
    pub fn check(&self, after: Result<Self, Stop>) -> Result<Option<Fault>, Fault> {
        let after = after.map_err(|stop| match stop {
            Stop::Limit(..) => Fault::new(Kind::BlowUp, stop),
            Stop::CannotRun(_) => Fault::new(Kind::Error, stop),
            _ => Fault::new(Kind::NewTrap, stop),
        })?;
        let (kind, what) = match (&self.end, &after.end) {
            (Err(check), Ok(_)) => (Kind::LostCheck, format!("`{check}` no longer fails")),
            (before, Err(check)) if before.as_ref().err() != Some(check) => {
                (Kind::NewFailedCheck, format!("`{check}` now fails"))
            }
            _ if self.printed != after.printed => {
                let [old, new] = [self, &after].map(|run| String::from_utf8_lossy(&run.printed));
                let (old, new) = first_difference(&old, &new).unwrap_or_default();
                (Kind::WrongResult, format!("it prints {new} for {old}"))
            }
            (Ok(old), Ok(new)) if old != new => {
                (Kind::WrongResult, format!("it returns {} for {}", list(new), list(old)))
            }
            _ => return Ok(None),
        };
        let is_rounding = kind == Kind::WrongResult && is_close(&self.output(), &after.output());
        let fault = Fault::new(kind, what);
        if is_rounding { Ok(Some(fault)) } else { Err(fault) }
    }
}

/// Whether two outputs differ in nothing but floats that are within [`TOLERANCE`].
fn is_close(old: &str, new: &str) -> bool {
    // A finite float is always printed with a point, and an integer never.
    let float = |word: &str| word.parse::<f64>().ok().filter(|_| word.contains('.'));
    let is_near = |(old, new): (f64, f64)| {
        (old - new).abs() <= f64::max(TOLERANCE.0 * old.abs(), TOLERANCE.1)
    };
    let [old, new] = [old, new].map(|text| text.split_inclusive([' ', '\n']));
    old.clone().count() == new.clone().count()
        && old.zip(new).all(|(old, new)| {
            old == new || float(old.trim_end()).zip(float(new.trim_end())).is_some_and(is_near)
        })
}

/// The first lines in which two texts differ.
pub(crate) fn first_difference<'a>(old: &'a str, new: &'a str) -> Option<(&'a str, &'a str)> {
    let [old, new] = [old, new].map(|text| text.lines().chain(["nothing"]));
    old.zip(new).find(|(old, new)| old != new)
}

pub(crate) fn list(data: &[Datum]) -> String {
    data.iter().map(Datum::to_string).collect::<Vec<_>>().join(" ")
}
