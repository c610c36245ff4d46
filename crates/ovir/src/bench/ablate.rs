//! Leaves each pass and rule out of a pipeline in turn.
//!
//! A rule that did not fire on a program cannot change it, so only those that did are tried there.
//! Most then leave the text as it was, and the [`Judge`](super::judge::Judge) runs no text twice.

use super::compile::{Compiler, Method, Parts};
use super::run::{Case, Meter};
use crate::command::is_interrupted;
use crate::{Error, Format, Settings, Workbench};
use indexmap::{IndexMap, IndexSet};
use ovir_measure::{Ablation, Part};
use ovir_rules::Rule;
use ovir_saturate::{Observer, Reason, Run};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

/// Counts how often each rule fires.
#[derive(Default)]
struct Firings(Mutex<BTreeMap<String, u64>>);

impl Firings {
    fn counts(&self) -> MutexGuard<'_, BTreeMap<String, u64>> {
        self.0.lock().expect("counting does not panic")
    }
}

impl Observer for Firings {
    fn observe(&self, run: &Run<'_>) {
        for union in &run.journal.unions {
            if let Reason::Rule(found) = &union.reason {
                self.replace(&run.rules[found.rule]);
            }
        }
    }

    fn replace(&self, rule: &Rule) {
        *self.counts().entry(rule.family().into()).or_default() += 1;
    }
}

/// Fills in the ablations of contender number `column`, for those of `cases` that go to `format`.
pub(super) fn ablate(
    bench: &mut Workbench,
    (column, method): (usize, &Method),
    format: Format,
    cases: &mut [Case],
    meter: &Meter<'_>,
) -> Result<(), Error> {
    let Method::Pipeline { text, settings, ablated: parts @ (Parts::AddedRules | Parts::All) } =
        method
    else {
        return Ok(());
    };
    let is_taken = |case: &&mut Case| {
        case.judge.format == format && case.records[column].score.static_ops.is_some()
    };
    let mut cases: Vec<_> = cases.iter_mut().filter(is_taken).collect();
    let settings = Settings { unchecked: true, ..settings.clone() };
    let loaded = bench.load_rules(&settings)?;
    let added = loaded.rules[loaded.first_added..].iter().map(|rule| rule.family().to_string());
    let added: IndexSet<_> = added.collect();
    let is_inexact = method.is_inexact(bench)?;

    let firings = Arc::new(Firings::default());
    let watched = Settings { observer: Some(firings.clone()), ..settings.clone() };
    let watched = bench.pipeline(text, &watched, format)?;
    let passes = watched.passes().into_iter().filter(|_| *parts == Parts::All);
    let passes: IndexSet<_> = passes.map(|pass| Part::Pass(pass.into())).collect();
    if watched.passes().is_empty() {
        return Ok(());
    }
    // The observer is part of the pipeline, so it can tell programs apart only one at a time.
    let watched = Compiler::Pipeline(watched);
    let parts_of = |case: &&mut Case| {
        let _ = watched.compile(bench, &case.judge.program, format, false);
        let mut fired = std::mem::take(&mut *firings.counts());
        fired.retain(|rule, _| *parts == Parts::All || added.contains(rule));
        added.iter().for_each(|rule| _ = fired.entry(rule.clone()).or_default());
        let rules = fired.into_iter().map(|(rule, count)| (Part::Rule(rule), Some(count)));
        passes.iter().map(|pass| (pass.clone(), None)).chain(rules).collect()
    };
    let trials: Vec<Vec<_>> =
        cases.iter().take_while(|_| !is_interrupted()).map(parts_of).collect();

    let mut compilers = IndexMap::new();
    for (part, _) in trials.iter().flatten().filter(|(_, fired)| *fired != Some(0)) {
        if !compilers.contains_key(part) {
            compilers.insert(part.clone(), without(bench, part, text, settings.clone(), format)?);
        }
    }
    meter.start("ablating", trials.iter().map(Vec::len).sum());
    cases.par_iter_mut().zip(trials).with_max_len(1).for_each(|(case, trials)| {
        for (part, fired) in trials.into_iter().take_while(|_| !is_interrupted()) {
            let Case { judge, records, .. } = case;
            let score = match fired {
                Some(0) => records[column].score.clone(),
                _ => match compilers[&part].compile(bench, &judge.program, format, false) {
                    Ok(compiled) => judge.score(bench, &compiled.text, is_inexact),
                    Err(score) => score,
                },
            };
            meter.step(&records[column].program);
            records[column].without.push(Ablation { part, fired, score });
        }
    });
    Ok(())
}

fn without(
    bench: &mut Workbench,
    part: &Part,
    text: &str,
    mut settings: Settings,
    format: Format,
) -> Result<Compiler, Error> {
    Ok(Compiler::Pipeline(match part {
        Part::Pass(pass) => bench.pipeline(text, &settings, format)?.without(pass),
        Part::Rule(rule) => {
            settings.disabled.push(rule.clone());
            bench.pipeline(text, &settings, format)?
        }
    }))
}
