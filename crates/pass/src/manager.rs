//! Runs a pipeline.
//!
//! Consecutive function passes run together on one function while it is in cache, and functions
//! run in parallel. No function sees another, so the result is the same at any thread count.

use crate::pipeline::{Step, Until};
use crate::{Changed, Findings, Pass, Pipeline, Report, Stats};
use ovir_alias::Summaries;
use ovir_ir::{Diagnostic, Function, Module, Symbol};
use rayon::prelude::*;
use std::time::Instant;

/// Looks at the module after the named pass has run on all of it.
pub type AfterPass<'a> = &'a mut dyn FnMut(&'static str, &Module) -> Result<(), Diagnostic>;

#[derive(Debug, thiserror::Error)]
#[error("{}{diagnostic}", pass.map(|pass| format!("{pass}: ")).unwrap_or_default())]
pub struct PassError {
    /// `None` if the pipeline's [premises](crate::Premises) failed.
    pub pass: Option<&'static str>,
    pub diagnostic: Diagnostic,
}

#[derive(Default)]
pub struct Manager<'a> {
    /// Whether passes fill their counters. They are always timed.
    pub wants_stats: bool,
    pub after_pass: Option<AfterPass<'a>>,
    pub report: Report,
    /// With `after_pass`, the pass that started last, and so the one to blame for a panic.
    pub running: Option<&'static str>,
}

type Outcome = Result<Changed, PassError>;

impl Manager<'_> {
    pub fn run(&mut self, pipeline: &Pipeline, module: &mut Module) -> Result<(), PassError> {
        let findings = pipeline.premises.as_ref().map(|premises| premises(module)).transpose();
        let Findings { subjects, warnings } = findings
            .map_err(|diagnostic| PassError { pass: None, diagnostic })?
            .unwrap_or_default();
        self.report.warnings.extend(warnings);
        let pinned_before = module.pinned.len();
        module.pinned.extend(&subjects);
        let outcome = Run { manager: self, module, subjects, summaries: None, follows_test: None }
            .steps(&pipeline.steps);
        module.pinned.truncate(pinned_before);
        outcome.map(drop)
    }
}

/// One run of a pipeline on a module.
struct Run<'r, 'a> {
    manager: &'r mut Manager<'a>,
    module: &'r mut Module,
    /// The functions on which rules may fire.
    subjects: Vec<Symbol>,
    /// Made when a refining pass needs them, and kept until another kind of pass runs.
    summaries: Option<Summaries>,
    /// In a `while` over the module, whether its test is over. Function passes then skip the
    /// functions that it left alone.
    follows_test: Option<bool>,
}

/// A flag for the shell and for each function.
type Units = Vec<bool>;

impl Run<'_, '_> {
    fn steps(&mut self, steps: &[Step]) -> Outcome {
        let mut changed = Changed::No;
        for group in steps.chunk_by(|a, b| a.reach() == b.reach() && a.reach() != Reach::Module) {
            changed |= match group {
                [step @ Step::Repeat(until, body)] if step.reach() == Reach::Module => {
                    self.repeat(*until, body)?
                }
                [Step::Pass(name, Pass::Module(run))] => {
                    self.summaries = None;
                    self.manager.running = Some(name);
                    let Manager { report, wants_stats, .. } = self.manager;
                    let changed =
                        timed(name, report, *wants_stats, |stats| run(self.module, stats))?;
                    self.show(name)?;
                    changed
                }
                _ => {
                    let is_active = |f: &Function| self.follows_test != Some(true) || f.is_edited();
                    let active: Units = self.module.units().map(is_active).collect();
                    let is_watched = self.manager.after_pass.is_some();
                    let changed = if is_watched {
                        self.in_lockstep(group, active)
                    } else {
                        self.in_parallel(group, &active)
                    };
                    changed?.contains(&true).into()
                }
            };
        }
        Ok(changed)
    }

    fn repeat(&mut self, until: Until, body: &[Step]) -> Outcome {
        let (_, rest) = until.split(body);
        if rest.is_empty() || self.follows_test.is_some() {
            return repeat(until, body, |steps| self.steps(steps));
        }
        let outcome = repeat(until, body, |steps| {
            let follows_test = *self.follows_test.insert(std::ptr::eq(steps, rest));
            if !follows_test {
                self.module.units_mut().for_each(Function::forget_edits);
            }
            self.steps(steps)
        });
        self.follows_test = None;
        outcome
    }

    /// Does to each of `active` just what [`Self::in_parallel`] would, but one pass at a time, so
    /// that the whole module can be shown after each.
    fn in_lockstep(&mut self, steps: &[Step], active: Units) -> Result<Units, PassError> {
        let mut changed = vec![false; active.len()];
        let mut note =
            |units: &Units| changed.iter_mut().zip(units).for_each(|(so_far, now)| *so_far |= now);
        for step in steps {
            match step {
                Step::Pass(name, _) => {
                    self.manager.running = Some(name);
                    note(&self.in_parallel(std::slice::from_ref(step), &active)?);
                    self.show(name)?;
                }
                Step::Repeat(until, body) => {
                    let (test, rest) = until.split(body);
                    let mut going = active.clone();
                    for _ in 0..until.rounds {
                        going = self.in_lockstep(test, going)?;
                        if !going.contains(&true) {
                            break;
                        }
                        note(&going);
                        self.in_lockstep(rest, going.clone())?;
                    }
                }
            }
        }
        Ok(changed)
    }

    /// Runs function passes of one reach on each of `active`, and says which changed.
    fn in_parallel(&mut self, steps: &[Step], active: &[bool]) -> Result<Units, PassError> {
        let none = Summaries::default();
        let summaries = if steps[0].reach() == Reach::Refining {
            self.summaries.get_or_insert_with(|| Summaries::with_rules(self.module, &self.subjects))
        } else {
            self.summaries = None;
            &none
        };
        let wants_stats = self.manager.wants_stats;
        let start = || (Worker { summaries, wants_stats, report: Report::default() }, Vec::new());
        let workers = self.module.units_mut().zip(active).fold(
            start,
            |(mut worker, mut outcomes), (unit, &is_active)| {
                outcomes.push(if is_active { worker.run(steps, unit) } else { Ok(Changed::No) });
                (worker, outcomes)
            },
        );
        // They are collected in order, so the first error is the same at any thread count.
        let outcomes = workers.collect::<Vec<_>>().into_iter().flat_map(|(worker, outcomes)| {
            self.manager.report.merge(worker.report);
            outcomes
        });
        outcomes.map(|outcome| Ok(outcome? == Changed::Yes)).collect()
    }

    fn show(&mut self, pass: &'static str) -> Result<(), PassError> {
        let shown = self.manager.after_pass.as_mut().map_or(Ok(()), |show| show(pass, self.module));
        shown.map_err(|diagnostic| PassError { pass: Some(pass), diagnostic })
    }
}

/// What a step needs to see. Only steps that agree on it run together.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Function,
    Refining,
    Module,
}

impl Step {
    fn reach(&self) -> Reach {
        match self {
            Self::Pass(_, Pass::Function(_)) => Reach::Function,
            Self::Pass(_, Pass::Refining(_)) => Reach::Refining,
            Self::Pass(_, Pass::Module(_)) => Reach::Module,
            Self::Repeat(_, body) => {
                let common = |a, b| if a == b { a } else { Reach::Module };
                body.iter().map(Self::reach).reduce(common).unwrap_or(Reach::Refining)
            }
        }
    }
}

/// One thread's share of a run of function passes.
struct Worker<'a> {
    summaries: &'a Summaries,
    wants_stats: bool,
    report: Report,
}

impl Worker<'_> {
    fn run(&mut self, steps: &[Step], function: &mut Function) -> Outcome {
        let mut changed = Changed::No;
        for step in steps {
            changed |= match step {
                Step::Repeat(until, body) => {
                    repeat(*until, body, |steps| self.run(steps, function))?
                }
                Step::Pass(name, pass) => {
                    timed(name, &mut self.report, self.wants_stats, |stats| match pass {
                        Pass::Function(run) => run(function, stats),
                        Pass::Refining(run) => run(function, self.summaries, stats),
                        Pass::Module(_) => unreachable!("`{name}` reaches the whole module"),
                    })?
                }
            };
        }
        Ok(changed)
    }
}

fn repeat(until: Until, body: &[Step], mut run: impl FnMut(&[Step]) -> Outcome) -> Outcome {
    let (test, rest) = until.split(body);
    let mut changed = Changed::No;
    for _ in 0..until.rounds {
        if run(test)? == Changed::No {
            break;
        }
        changed = Changed::Yes | run(rest)?;
    }
    Ok(changed)
}

fn timed(
    pass: &'static str,
    report: &mut Report,
    wants_stats: bool,
    run: impl FnOnce(&mut Stats) -> Result<Changed, Diagnostic>,
) -> Result<Changed, PassError> {
    let stats = report.passes.entry(pass).or_insert_with(|| Stats::new(wants_stats));
    let start = Instant::now();
    let result = run(stats);
    stats.time += start.elapsed();
    result.map_err(|diagnostic| PassError { pass: Some(pass), diagnostic })
}
