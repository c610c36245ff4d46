//! Runs a pipeline.
//!
//! Consecutive function passes run together on one function while it is in cache, and functions
//! run in parallel. No function sees another, so the result is the same at any thread count.

use crate::pipeline::{Step, Until};
use crate::{Changed, FIXPOINT_LIMIT, Pass, Pipeline, Report, Stats};
use ovir_alias::Summaries;
use ovir_ir::{Diagnostic, Function, Module};
use rayon::prelude::*;
use std::time::Instant;

/// Looks at the module after the named pass has run on all of it.
pub type AfterPass<'a> = &'a mut dyn FnMut(&'static str, &Module) -> Result<(), Diagnostic>;

#[derive(Debug, thiserror::Error)]
#[error("{pass}: {diagnostic}")]
pub struct PassError {
    pub pass: &'static str,
    pub diagnostic: Diagnostic,
}

#[derive(Default)]
pub struct Manager<'a> {
    /// Whether passes fill their counters. They are always timed.
    pub wants_stats: bool,
    pub after_pass: Option<AfterPass<'a>>,
    pub report: Report,
}

type Outcome = Result<Changed, PassError>;

impl Manager<'_> {
    pub fn run(&mut self, pipeline: &Pipeline, module: &mut Module) -> Result<(), PassError> {
        self.run_steps(&pipeline.steps, module, &mut None).map(drop)
    }

    /// `summaries` are made when a refining pass needs them, and last until another kind runs.
    fn run_steps(
        &mut self,
        steps: &[Step],
        module: &mut Module,
        summaries: &mut Option<Summaries>,
    ) -> Outcome {
        let may_fuse = self.after_pass.is_none();
        let fuses =
            |a: &Step, b: &Step| may_fuse && a.reach() == b.reach() && a.reach() != Reach::Module;
        let mut changed = Changed::No;
        for group in steps.chunk_by(fuses) {
            changed |= match (group, group[0].reach()) {
                ([Step::Repeat(until, body)], reach) if !may_fuse || reach == Reach::Module => {
                    repeat(*until, body, |steps| self.run_steps(steps, module, summaries))?
                }
                ([Step::Pass(name, Pass::Module(run))], _) => {
                    *summaries = None;
                    timed(name, &mut self.report, self.wants_stats, |stats| run(module, stats))?
                }
                (_, Reach::Refining) => {
                    let summaries = summaries.get_or_insert_with(|| Summaries::new(module));
                    self.run_in_parallel(group, module, summaries)?
                }
                _ => {
                    *summaries = None;
                    self.run_in_parallel(group, module, &Summaries::default())?
                }
            };
            if let ([Step::Pass(pass, _)], Some(after_pass)) = (group, &mut self.after_pass) {
                after_pass(pass, module).map_err(|diagnostic| PassError { pass, diagnostic })?;
            }
        }
        Ok(changed)
    }

    fn run_in_parallel(
        &mut self,
        steps: &[Step],
        module: &mut Module,
        summaries: &Summaries,
    ) -> Outcome {
        let wants_stats = self.wants_stats;
        let start =
            || (Worker { summaries, wants_stats, report: Report::default() }, Ok(Changed::No));
        let workers = module.units_mut().fold(start, |(mut worker, so_far), unit| {
            let result = so_far.and_then(|so_far| Ok(so_far | worker.run(steps, unit)?));
            (worker, result)
        });
        // They are collected in order, so the first error is the same at any thread count.
        workers.collect::<Vec<_>>().into_iter().try_fold(
            Changed::No,
            |changed, (worker, result)| {
                self.report.merge(worker.report);
                Ok(changed | result?)
            },
        )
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
    let (test, rest) = match until {
        Until::NoneChanges => (body, &[][..]),
        Until::FirstIsIdle => body.split_at(body.len().min(1)),
    };
    let mut changed = Changed::No;
    for _ in 0..FIXPOINT_LIMIT {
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
    let stats = report.0.entry(pass).or_insert_with(|| Stats::new(wants_stats));
    let start = Instant::now();
    let result = run(stats);
    stats.time += start.elapsed();
    result.map_err(|diagnostic| PassError { pass, diagnostic })
}
