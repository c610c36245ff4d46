//! Counts what each rule did, and how the e-graphs of each function ended.

use crate::FunctionId;
use crate::chain::Changes;
use crate::graph::Graph;
use crate::proofs::Proofs;
use indexmap::IndexMap;
use ovir_ir::{Function, Loc, Sources};
use ovir_saturate::{Account, Observer, Reason, Run, Saturation, Stop};
use std::cmp::Reverse;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

/// An observer whose counts are the same at any thread count.
#[derive(Default)]
pub struct Tally {
    rules: Mutex<IndexMap<String, RuleTally>>,
    functions: Mutex<IndexMap<FunctionId, FunctionTally>>,
}

#[derive(Clone, Default, Debug)]
pub struct RuleTally {
    /// Unknown for a rewrite in Rust.
    pub loc: Loc,
    /// With its guard established, in every iteration, whether or not a budget let it be applied.
    pub matches: usize,
    /// The matches that were the first to show two forms equal.
    pub unions: usize,
    /// The unions on the way from some value's old form to the one that the result has.
    pub chosen: usize,
    /// In adding its right sides, and an equal share of the matching at its root's op.
    pub time: Duration,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct FunctionTally {
    pub egraphs: usize,
    /// Those of the largest.
    pub nodes: usize,
    /// The worst of their ends, or `None` if the function was skipped.
    pub stop: Option<Stop>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no observer panics")
}

impl Tally {
    /// Every rule that was loaded, the most useful first.
    pub fn rules(&self) -> Vec<(String, RuleTally)> {
        let mut rules: Vec<_> = lock(&self.rules).clone().into_iter().collect();
        rules.sort_by_key(|(_, rule)| Reverse((rule.chosen, rule.unions, rule.matches)));
        rules
    }

    /// Those that hit a budget first, then those that were skipped, each in the order of the text.
    pub fn functions(&self, sources: &Sources) -> Vec<(FunctionId, FunctionTally)> {
        let mut functions: Vec<_> = lock(&self.functions).clone().into_iter().collect();
        functions.sort_by_cached_key(|(id, tally)| {
            (tally.stop == Some(Stop::Saturated), Reverse(tally.stop), id.order(sources))
        });
        functions
    }
}

impl Observer for Tally {
    fn prepare(&self, saturation: &Saturation) {
        let rules = saturation.rules.iter().chain(&saturation.growing_rules);
        let rewrites = saturation.rewrites.iter().map(|it| (it.name.as_str(), Loc::UNKNOWN));
        let mut tallies = lock(&self.rules);
        for (name, loc) in rules.map(|rule| (rule.family(), rule.loc)).chain(rewrites) {
            tallies.entry(name.into()).or_default().loc = loc;
        }
    }

    fn observe(&self, run: &Run<'_>) {
        if run.function.name().is_some() {
            let mut functions = lock(&self.functions);
            let tally = functions.entry(FunctionId::of(run.function)).or_default();
            tally.egraphs += 1;
            tally.nodes = tally.nodes.max(run.egraph.nodes().len());
            tally.stop = tally.stop.max(Some(run.stop));
        }
        let counted = count(run);
        let names = run.rules.iter().map(|rule| rule.family());
        let names = names.chain(run.rewrites.iter().map(|rewrite| rewrite.name.as_str()));
        let mut tallies = lock(&self.rules);
        for (name, own) in
            names.zip(counted).filter(|(_, own)| own.matches > 0 || !own.time.is_zero())
        {
            let total = &mut tallies[name];
            total.matches += own.matches;
            total.unions += own.unions;
            total.chosen += own.chosen;
            total.time += own.time;
        }
    }

    fn replace(&self, rule: &ovir_rules::Rule) {
        lock(&self.rules)[rule.family()].matches += 1;
    }

    fn skip(&self, f: &Function) {
        lock(&self.functions)
            .extend(f.name().map(|_| (FunctionId::of(f), FunctionTally::default())));
    }
}

/// The tallies of one e-graph: those of its rules, then those of its rewrites.
fn count(run: &Run<'_>) -> Vec<RuleTally> {
    let mut tallies = vec![RuleTally::default(); run.rules.len() + run.rewrites.len()];
    let credits = (!run.journal.unions.is_empty()).then(|| {
        let graph = Graph::new(run);
        let mut proofs = Proofs::new(&graph);
        (proofs.novel_unions(), Changes::new(&graph, &mut proofs).chosen)
    });
    let (novel, chosen) = credits.unwrap_or_default();
    for (index, union) in run.journal.unions.iter().enumerate() {
        let tally = match &union.reason {
            Reason::Rule(found) => &mut tallies[found.rule],
            Reason::Rewrite(rewrite) => &mut tallies[run.rules.len() + rewrite],
            Reason::Unwritten => continue,
        };
        tally.matches += 1;
        tally.unions += usize::from(novel.contains(&index));
        tally.chosen += usize::from(chosen.contains(&index));
    }
    run.journal.refusals.iter().for_each(|refusal| tallies[refusal.rule].matches += 1);
    let roots: Vec<_> =
        run.rules.iter().map(|rule| run.head(&rule.lhs).map(|(op, _)| op)).collect();
    for (&account, &time) in &run.journal.times {
        match account {
            Account::Rule(rule) => tallies[rule].time += time,
            Account::Rewrite(rewrite) => tallies[run.rules.len() + rewrite].time += time,
            Account::Search(op) => {
                let sharers: Vec<_> =
                    (0..roots.len()).filter(|&rule| roots[rule] == Some(op)).collect();
                sharers.iter().for_each(|&rule| tallies[rule].time += time / sharers.len() as u32);
            }
        }
    }
    tallies
}
