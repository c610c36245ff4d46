//! Scores the text of a result: reads it back, counts it, and holds its run against the source's.
//!
//! What is measured is so what `ovir opt` would write, with the copies and the expansions that its
//! format needs.

use super::input::Program;
use crate::fuzz::{Fault, Kind};
use crate::trace::{TOLERANCE, Trace, first_difference};
use crate::{Format, Workbench};
use ovir_interp::{Limits, Stop};
use ovir_ir::{Function, Meaning, Module, attr};
use ovir_measure::Score;
use std::collections::HashMap;

/// A result is endless once it has taken this many times the steps of its source, and this many more.
const STEP_ALLOWANCE: (u64, u64) = (20, 1_000_000);

pub(super) struct Judge {
    pub program: Program,
    /// That of the results.
    pub format: Format,
    /// The run of the source with the limits for a result, or the score that every result starts from.
    reference: Result<(Trace, Limits), Score>,
    /// Many pipelines give one text, which is run only once.
    known: HashMap<String, Verdict>,
}

/// A score, and how the floats differ if that is all that does.
type Verdict = (Score, Option<Fault>);

impl Judge {
    /// Runs the source.
    pub fn new(bench: &Workbench, program: Program, format: Format, limits: Limits) -> Self {
        let reference = reference(bench, &program, limits);
        Self { program, format, reference, known: HashMap::new() }
    }

    /// A change of rounding is wrong, unless what made the text `is_inexact`.
    pub fn score(&mut self, bench: &Workbench, text: &str, is_inexact: bool) -> Score {
        if !self.known.contains_key(text) {
            let verdict = Fault::catch(|| self.examine(bench, text));
            self.known.insert(text.into(), verdict.unwrap_or_else(|it| (Score::wrong(it), None)));
        }
        match &self.known[text] {
            (_, Some(rounding)) if !is_inexact => Score::wrong(rounding),
            (score, _) => score.clone(),
        }
    }

    /// Whether the floats of a text that has been scored differ from the source's.
    pub fn is_rounded(&self, text: &str) -> bool {
        self.known[text].1.is_some()
    }

    pub fn read_back(&self, bench: &Workbench, text: &str) -> Result<Module, Fault> {
        // Under the source's name, it finds what that imports.
        let module = bench.reader().read_text(self.program.source.name(), text, self.format);
        module.map_err(|why| Fault::new(Kind::InvalidIr, why))
    }

    /// The run of the source, if it has one.
    pub fn trace(&self) -> Option<&Trace> {
        self.reference.as_ref().ok().map(|(trace, _)| trace)
    }

    fn examine(&self, bench: &Workbench, text: &str) -> Result<Verdict, Fault> {
        let module = self.read_back(bench, text)?;
        let static_ops = Some(module.functions.iter().map(static_ops).sum());
        let (expected, limits) = match &self.reference {
            Ok(reference) => reference,
            Err(score) if score.is_wrong() => return Ok((score.clone(), None)),
            Err(score) => return Ok((Score { static_ops, ..score.clone() }, None)),
        };
        let (trace, dynamic_ops) = interpret(bench, module, &self.program.args, limits);
        let rounding = expected.check(trace)?;
        let note = expected.end.as_ref().err().map(|why| format!("as in the source, {why}"));
        let within = |_| format!("floats differ, within a tolerance of {:e}", TOLERANCE.0);
        let note = note.or(rounding.as_ref().map(within));
        Ok((Score { correct: Some(true), note, static_ops, dynamic_ops }, rounding))
    }
}

fn reference(
    bench: &Workbench,
    program: &Program,
    limits: Limits,
) -> Result<(Trace, Limits), Score> {
    let (trace, executed) = interpret(bench, program.module.clone(), &program.args, &limits);
    let trace = trace.map_err(|stop| match stop {
        Stop::CannotRun(why) => Score::skipped(format!("not run: {why}")),
        stop => Score::wrong(format!("the source itself does not run to its end: {stop}")),
    })?;
    if let Some(file) = &program.expected
        && let Some((wanted, found)) = first_difference(file.text(), &trace.output())
    {
        let name = file.name();
        return Err(Score::wrong(format!("the source prints {found} where {name} has {wanted}")));
    }
    let (times, more) = STEP_ALLOWANCE;
    let steps = executed.map_or(limits.steps, |it| it.saturating_mul(times).saturating_add(more));
    Ok((trace, Limits { steps, ..limits }))
}

/// Also gives the count of executed ops, if the run reached its end.
fn interpret(
    bench: &Workbench,
    module: Module,
    args: &[String],
    limits: &Limits,
) -> (Result<Trace, Stop>, Option<u64>) {
    let (args, mut executed) = (args.iter().map(String::as_str).collect::<Vec<_>>(), None);
    let trace = Trace::of(|out| {
        let outcome = bench.run(module, "main", &args, limits, out)?;
        executed = Some(outcome.executed);
        Ok(outcome.results)
    });
    (trace, executed)
}

/// The instructions that count when they run, which are those of the text.
fn static_ops(f: &Function) -> u64 {
    let is_written = |&inst: &_| {
        !matches!(f.op(inst).meaning, Meaning::Undefined) && !f.attrs(inst).has(attr::IMPLICIT)
    };
    f.walk().filter(is_written).count() as u64
}
