//! Runs a pipeline.
//!
//! Consecutive function passes run together on one function while it is in cache, and functions
//! run in parallel. No function sees another, so the result is the same at any thread count.

use crate::pipeline::Step;
use crate::{Changed, FIXPOINT_LIMIT, Pass, Pipeline, Report, Stats};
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

impl Manager<'_> {
    pub fn run(&mut self, pipeline: &Pipeline, module: &mut Module) -> Result<(), PassError> {
        self.run_steps(&pipeline.steps, module).map(drop)
    }

    fn run_steps(&mut self, steps: &[Step], module: &mut Module) -> Result<Changed, PassError> {
        let may_fuse = self.after_pass.is_none();
        let mut changed = Changed::No;
        for group in steps.chunk_by(|a, b| may_fuse && a.is_local() && b.is_local()) {
            changed |= match group {
                [Step::Pass(name, Pass::Module(run))] => {
                    timed(name, &mut self.report, self.wants_stats, |stats| run(module, stats))?
                }
                [step @ Step::Fixpoint(body)] if !(may_fuse && step.is_local()) => {
                    fixpoint(|| self.run_steps(body, module))?
                }
                _ => self.run_in_parallel(group, module)?,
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
    ) -> Result<Changed, PassError> {
        let wants_stats = self.wants_stats;
        let run = |(mut report, so_far): (Report, Result<Changed, PassError>), unit| {
            let result = so_far
                .and_then(|so_far| Ok(so_far | run_local(steps, unit, &mut report, wants_stats)?));
            (report, result)
        };
        // Runs are collected in order, so the first error is the same at any thread count.
        let runs: Vec<_> =
            module.units_mut().fold(|| (Report::default(), Ok(Changed::No)), run).collect();
        runs.into_iter().try_fold(Changed::No, |changed, (report, result)| {
            self.report.merge(report);
            Ok(changed | result?)
        })
    }
}

impl Step {
    /// Whether it needs only one function at a time.
    fn is_local(&self) -> bool {
        match self {
            Self::Pass(_, pass) => matches!(pass, Pass::Function(_)),
            Self::Fixpoint(body) => body.iter().all(Self::is_local),
        }
    }
}

fn run_local(
    steps: &[Step],
    function: &mut Function,
    report: &mut Report,
    wants_stats: bool,
) -> Result<Changed, PassError> {
    let mut changed = Changed::No;
    for step in steps {
        changed |= match step {
            Step::Pass(name, Pass::Function(run)) => {
                timed(name, report, wants_stats, |stats| run(function, stats))?
            }
            Step::Fixpoint(body) => fixpoint(|| run_local(body, function, report, wants_stats))?,
            Step::Pass(name, Pass::Module(_)) => unreachable!("`{name}` is not local"),
        };
    }
    Ok(changed)
}

fn fixpoint(mut round: impl FnMut() -> Result<Changed, PassError>) -> Result<Changed, PassError> {
    let mut rounds = 0;
    while rounds < FIXPOINT_LIMIT && round()? == Changed::Yes {
        rounds += 1;
    }
    Ok(Changed::from(rounds > 0))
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
