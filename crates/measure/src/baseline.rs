//! Holds a run against a saved one.

use crate::text::tagged;
use crate::{Estimate, Mean, Metric, Record, Results};
use ovir_report::Table;
use std::fmt;

/// The records that two runs have in common: those of one program, with the same arguments,
/// through one pipeline.
pub struct Comparison<'a> {
    results: &'a Results,
    /// Each record, with the saved one.
    pairs: Vec<(&'a Record, &'a Record)>,
    /// One line for each.
    pub regressions: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// A count may not grow at all. A time may exceed the saved one by its noise and then by the
    /// fraction `tolerance`, since a machine drifts more between two runs than within one. Gives
    /// `None` if the runs have nothing in common.
    pub fn new(results: &'a Results, baseline: &'a Results, tolerance: f64) -> Option<Self> {
        let pair = |new: &'a Record| Some((new, baseline.get(&new.program, &new.pipeline)?));
        let pairs = results.records().filter_map(pair).filter(|(new, old)| new.args == old.args);
        let pairs: Vec<_> = pairs.collect();
        let regressions = pairs.iter().flat_map(|&(new, old)| {
            let line = |what| format!("{} ({}): {what}", new.program, new.pipeline);
            regressions(new, old, tolerance).into_iter().map(line)
        });
        let regressions = regressions.collect();
        (!pairs.is_empty()).then_some(Self { results, pairs, regressions })
    }

    pub(crate) fn table(&self) -> Table {
        let mean = |pipeline: &str, metric| self.mean(pipeline, metric);
        let mut table = self.results.means_table("Geometric means against the baseline", mean);
        let (shared, all) = (self.pairs.len(), self.results.records().count());
        let note = format!("The baseline has {shared} of these {all} results.");
        table.notes.extend((shared < all).then_some(note));
        table
    }

    fn mean(&self, pipeline: &str, metric: Metric) -> Option<Mean> {
        let pairs = self.pairs.iter().filter(|(new, _)| new.pipeline == pipeline);
        let ratios = pairs.filter_map(|(new, old)| Some(new.get(metric)?.over(old.get(metric)?)));
        Mean::of(&ratios.collect::<Vec<_>>())
    }
}

fn regressions(new: &Record, old: &Record, tolerance: f64) -> Vec<String> {
    let standing = |it: &Record| (it.score.correct == Some(true), it.score.static_ops.is_some());
    if standing(new) < standing(old) {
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
