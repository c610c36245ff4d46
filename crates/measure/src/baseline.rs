//! Holds a run against a saved one.

use crate::text::{few_of, tagged};
use crate::{Estimate, Mean, Metric, Record, Results};
use ovir_report::Table;
use std::collections::HashSet;
use std::fmt;

/// The records that two runs have in common: those of one program, with the same arguments,
/// through one pipeline.
pub struct Comparison<'a> {
    results: &'a Results,
    /// Each record, with the saved one.
    pairs: Vec<(&'a Record, &'a Record)>,
    /// The programs of the baseline that have no pair.
    missing: Vec<&'a str>,
    /// One line for each.
    pub regressions: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// A count may not grow at all. A time may exceed the saved one by its noise and then by the
    /// fraction `tolerance`, since a machine drifts more between two runs than within one. Gives
    /// `None` if the runs have nothing in common.
    pub fn new(results: &'a Results, baseline: &'a Results, tolerance: f64) -> Option<Self> {
        let pair = |new: &'a Record| Some((new, baseline.get(&new.program, &new.pipeline)?));
        // A program that can no longer be read, or run, may have lost its arguments too.
        let is_pair =
            |&(new, old): &(&Record, &Record)| new.args == old.args || has_fallen(new, old);
        let pairs: Vec<_> = results.records().filter_map(pair).filter(is_pair).collect();
        let paired: HashSet<_> = pairs.iter().map(|(new, _)| &*new.program).collect();
        let missing = baseline.programs().filter(|name| !paired.contains(name)).collect();
        let regressions = pairs.iter().flat_map(|&(new, old)| {
            let line = |what| format!("{} ({}): {what}", new.program, new.pipeline);
            regressions(new, old, tolerance).into_iter().map(line)
        });
        let regressions = regressions.collect();
        (!pairs.is_empty()).then_some(Self { results, pairs, missing, regressions })
    }

    pub(crate) fn table(&self) -> Table {
        let mean = |pipeline: &str, metric| self.mean(pipeline, metric);
        let mut table = self.results.means_table("Geometric means against the baseline", mean);
        let (shared, all) = (self.pairs.len(), self.results.records().count());
        let note = format!("The baseline has {shared} of these {all} results.");
        table.notes.extend((shared < all).then_some(note));
        let note = format!("Only in the baseline, or changed: {}.", few_of(&self.missing));
        table.notes.extend((!self.missing.is_empty()).then_some(note));
        table
    }

    fn mean(&self, pipeline: &str, metric: Metric) -> Option<Mean> {
        let pairs = self.pairs.iter().filter(|(new, _)| new.pipeline == pipeline);
        let ratios = pairs.filter_map(|(new, old)| Some(new.get(metric)?.over(old.get(metric)?)));
        Mean::of(&ratios.collect::<Vec<_>>(), metric)
    }
}

/// Whether a result is no longer right, or no longer there at all.
fn has_fallen(new: &Record, old: &Record) -> bool {
    let standing = |it: &Record| (it.score.correct == Some(true), it.score.static_ops.is_some());
    standing(new) < standing(old)
}

fn regressions(new: &Record, old: &Record, tolerance: f64) -> Vec<String> {
    if has_fallen(new, old) {
        return vec![format!("it was {}, and is now {}", old.score.verdict(), new.score.verdict())];
    }
    let is_worse = |new: Estimate, old: Estimate| match new.interval.zip(old.interval) {
        Some(([least, _], [_, most])) => least > most * (1.0 + tolerance),
        None => new.value > old.value,
    };
    let regression = |metric: Metric| {
        let (new, old) = new.get(metric).zip(old.get(metric))?;
        is_worse(new, old).then(|| format!("{} rose from {old} to {new}", metric.name()))
    };
    Metric::ALL.into_iter().filter_map(regression).collect()
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.table(), tagged("regression", &self.regressions))
    }
}
