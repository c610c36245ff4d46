//! Times the compilations of one program, and the native code of their results.
//!
//! The contenders take turns, each round starting with the next, so that a machine which warms up
//! or gets busy treats them all alike. A first round warms the caches and is dropped. Short work is
//! repeated within its turn and the fastest time is the sample, as a disturbance can only add time.

use super::compile::Compiler;
use super::judge::Judge;
use super::run::Case;
use crate::Workbench;
use crate::fuzz::Fault;
use crate::trace::Trace;
use indexmap::IndexMap;
use ovir_interp::{Datum, Limits};
use ovir_measure::{Estimate, Score};
use ovir_native::{Jit, JitOptions};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const LEAST_TURN: Duration = Duration::from_millis(2);

/// A time, with what else is known of that work.
type Sample<T> = (Duration, T);

/// `repeats` samples of each of `subjects`, or its first failure.
fn interleave<S, T>(
    subjects: &mut [S],
    repeats: usize,
    work: impl Fn(&mut S) -> Result<Sample<T>, Score>,
) -> Vec<Result<Vec<Sample<T>>, Score>> {
    let take_turn = |subject: &mut S| {
        let (start, mut fastest) = (Instant::now(), work(subject)?);
        while start.elapsed() < LEAST_TURN {
            fastest = std::cmp::min_by_key(fastest, work(subject)?, |&(time, _)| time);
        }
        Ok(fastest)
    };
    let mut samples: Vec<_> = subjects.iter().map(|_| Ok(Vec::new())).collect();
    for round in 0..=repeats {
        for turn in 0..subjects.len() {
            let index = (round + turn) % subjects.len();
            if let Ok(taken) = &mut samples[index] {
                match take_turn(&mut subjects[index]) {
                    Ok(new) => taken.extend((round > 0).then_some(new)),
                    Err(failure) => samples[index] = Err(failure),
                }
            }
        }
    }
    samples
}

fn median(times: impl IntoIterator<Item = Duration>) -> Estimate {
    Estimate::median(times.into_iter().map(|time| time.as_secs_f64() * 1e3).collect())
}

impl Case {
    pub(super) fn time_compilers(
        &mut self,
        bench: &Workbench,
        compilers: &[Compiler],
        repeats: usize,
    ) {
        let Self { judge, records, .. } = self;
        let subjects = records.iter_mut().zip(compilers);
        let mut subjects: Vec<_> = subjects.filter(|it| it.0.score.static_ops.is_some()).collect();
        let samples = interleave(&mut subjects, repeats, |(_, compiler)| {
            let compiled = compiler.compile(bench, &judge.program, judge.format, false)?;
            Ok((compiled.time, compiled.phases))
        });
        for ((record, _), samples) in subjects.into_iter().zip(samples) {
            let Ok(samples) = samples.map_err(|score| record.disqualify(score)) else { continue };
            let total = median(samples.iter().map(|&(time, _)| time));
            (record.compile_ms, record.compile_interval) = (Some(total.value), total.interval);
            let mut phases = BTreeMap::<_, Vec<_>>::new();
            for &(phase, time) in samples.iter().flat_map(|(_, phases)| phases) {
                phases.entry(phase.to_string()).or_default().push(time);
            }
            record.passes_ms =
                phases.into_iter().map(|(it, all)| (it, median(all).value)).collect();
        }
    }

    /// Native code checks nothing, so only what the interpreter ran to its end is timed. Results
    /// with one text share one time.
    pub(super) fn time_results(&mut self, bench: &Workbench, limits: &Limits, repeats: usize) {
        let Self { judge, records, texts } = self;
        let mut sharers = IndexMap::<_, Vec<_>>::new();
        for (record, text) in records.iter_mut().zip(&*texts) {
            if let (Some(text), Some(_)) = (text, record.score.dynamic_ops) {
                sharers.entry(text).or_default().push(record);
            }
        }
        let compile = |text: &&String| {
            Fault::catch(|| Ok(native(bench, judge, text, limits))).map_err(in_native_code)?
        };
        let mut natives: Vec<_> = sharers.keys().map(compile).collect();
        let samples = interleave(&mut natives, repeats, |native| {
            let (jit, args) = native.as_mut().map_err(|score| score.clone())?;
            let start = Instant::now();
            jit.run_trusted(args, limits, &mut std::io::sink()).map_err(in_native_code)?;
            Ok((start.elapsed(), ()))
        });
        for (records, samples) in sharers.into_values().zip(samples) {
            let time = samples.map(|samples| median(samples.into_iter().map(|(time, ())| time)));
            for record in records {
                match &time {
                    Ok(it) => (record.run_ms, record.run_interval) = (Some(it.value), it.interval),
                    Err(score) if score.is_wrong() => record.disqualify(score.clone()),
                    Err(score) => record.score.note.clone_from(&score.note),
                }
            }
        }
    }
}

/// Compiles a result, and holds a first run against the source's. Also gives the arguments.
fn native(
    bench: &Workbench,
    judge: &Judge,
    text: &str,
    limits: &Limits,
) -> Result<(Jit, Vec<Datum>), Score> {
    let untimed = |why| Score::skipped(format!("not timed: {why}"));
    let module = judge.read_back(bench, text).map_err(Score::wrong)?;
    let program = bench.native(module, "main").map_err(untimed)?;
    let args = program.parse_args(&judge.program.args).map_err(untimed)?;
    let mut jit = Jit::new(&program, JitOptions::default()).map_err(untimed)?;
    let expected = judge.trace().expect("the source ran, since its result did");
    let trace = Trace::of(|out| jit.run_trusted(&args, limits, out));
    match expected.check(trace).map_err(in_native_code)? {
        Some(rounding) if !judge.is_rounded(text) => Err(in_native_code(rounding)),
        _ => Ok((jit, args)),
    }
}

fn in_native_code(fault: impl std::fmt::Display) -> Score {
    Score::wrong(format!("as native code, {fault}"))
}
