//! The `saturate` pass: its options, and the order of its phases.

use crate::callees::Callees;
use crate::choose::Choices;
use crate::plan::Planner;
use crate::rewrite::{Budget, Greedy, Rewriter, RuleSet};
use crate::weights::{Weights, may_hoist};
use crate::{CostModel, Measure, Observer, Rewrite, Run, build, emit};
use ovir_alias::Summaries;
use ovir_flow::tokens::by_position;
use ovir_flow::{Flow, Placement};
use ovir_ir::{Diagnostic, Function, Staples};
use ovir_pass::{Changed, Context, OptionDef, Pass, PassDef, Stats};
use ovir_rules::Rule;
use ovir_simplify::simplify;
use std::sync::{Arc, OnceLock};

const ITERATIONS: OptionDef = OptionDef::count(
    "iterations",
    3,
    "How many times the rules go over an e-graph. The built-in rules alone go once unless told.",
);
const GROWTH: OptionDef =
    OptionDef::count("growth", 8, "How many e-nodes there may be for each op of the source.");
const MATCHES: OptionDef =
    OptionDef::count("matches", 4, "How many matches of one rule apply at one e-node.");
const ROUNDS: OptionDef = OptionDef::count(
    "rounds",
    4,
    "How many e-graphs to build while changes to control flow expose more work.",
);
const GROWING: OptionDef = OptionDef::flag(
    "growing",
    false,
    "Adds the `growing` pack, which reassociates and distributes.",
);
const REGROUP: OptionDef = OptionDef::flag(
    "regroup",
    true,
    "Without `growing`, applies that pack only where it takes work out of a loop.",
);
const GREEDY: OptionDef = OptionDef::flag(
    "greedy",
    false,
    "Applies the rules destructively: the first that matches wins, and the old form is forgotten.",
);

/// What every use of the pass in a pipeline shares.
pub struct Saturation {
    pub staples: Staples,
    pub costs: CostModel,
    /// One about calls fires only on the [subjects](ovir_pass::Findings::subjects) of a run.
    pub rules: Vec<Rule>,
    /// The rules that the options `growing` and `regroup` add.
    pub growing_rules: Vec<Rule>,
    pub rewrites: Vec<Rewrite>,
    /// Whether it has only the default rules. They are written so that one sweep finds nearly all
    /// that they can, and a second costs a fifth of the whole run.
    pub is_stock: bool,
    pub observer: Option<Arc<dyn Observer>>,
}

impl Saturation {
    fn compile(&self, is_growing: bool, regroups: bool) -> RuleSet {
        let growing = self.growing_rules.iter().filter(|_| is_growing);
        let hoisting = self.growing_rules.iter().filter(|rule| regroups && may_hoist(rule));
        let rules = self.rules.iter().chain(growing).cloned().collect();
        RuleSet::new(rules, hoisting.cloned().collect(), self.rewrites.clone())
    }

    pub fn into_pass(self) -> PassDef {
        let doc = "Rewrites by equality saturation, then shares, hoists, sinks and simplifies.";
        self.observer.iter().for_each(|observer| observer.prepare(&self));
        // A pipeline may use the pass many times, with the growing rules or without.
        let compiled: [[OnceLock<_>; 2]; 2] = Default::default();
        PassDef::new(
            "saturate",
            doc,
            &[ITERATIONS, GROWTH, MATCHES, ROUNDS, GROWING, REGROUP, GREEDY],
            move |options| {
                let (is_growing, is_greedy) = (options.flag(&GROWING), options.flag(&GREEDY));
                let regroups = !is_growing && options.flag(&REGROUP);
                let rules = compiled[usize::from(is_growing)][usize::from(regroups)]
                    .get_or_init(|| Arc::new(self.compile(is_growing, regroups)));
                let sweeps_once =
                    self.is_stock && !is_growing && options.given(&ITERATIONS).is_none();
                let saturator = Saturator {
                    staples: self.staples,
                    costs: self.costs.clone(),
                    rules: rules.clone(),
                    budget: Budget {
                        iterations: if sweeps_once { 1 } else { options.count(&ITERATIONS) },
                        growth: options.count(&GROWTH) as usize,
                        matches: options.count(&MATCHES) as usize,
                    },
                    rounds: options.count(&ROUNDS),
                    is_greedy,
                    time_counts: options.context.time_counts,
                    observer: self.observer.clone(),
                };
                self.observer.iter().filter(|_| is_growing).for_each(|observer| observer.grow());
                Pass::refining(move |f, summaries, stats| saturator.run(f, summaries, stats))
            },
        )
    }
}

/// The pass, set up for one use.
pub struct Saturator {
    staples: Staples,
    costs: CostModel,
    rules: Arc<RuleSet>,
    budget: Budget,
    rounds: u32,
    is_greedy: bool,
    time_counts: bool,
    observer: Option<Arc<dyn Observer>>,
}

impl Saturator {
    /// One with no rules, for other passes: it folds constants, shares, places and simplifies.
    pub fn without_rules(context: &Context) -> Self {
        Self {
            staples: context.staples(),
            costs: CostModel {
                measure: Measure::Count,
                listed: Arc::default(),
                target: context.target.clone(),
            },
            rules: Arc::new(RuleSet::new(Vec::new(), Vec::new(), Vec::new())),
            budget: Budget { iterations: 0, growth: 1, matches: 1 },
            rounds: 2,
            is_greedy: false,
            time_counts: context.time_counts,
            observer: None,
        }
    }

    pub fn run(
        &self,
        f: &mut Function,
        summaries: &Summaries,
        stats: &mut Stats,
    ) -> Result<Changed, Diagnostic> {
        by_position(f, self.staples.begin, |f| self.run_rounds(f, summaries, stats))
    }

    fn run_rounds(
        &self,
        f: &mut Function,
        summaries: &Summaries,
        stats: &mut Stats,
    ) -> Result<Changed, Diagnostic> {
        let mut outcome = simplify(f, self.staples, summaries, stats);
        let mut changed = outcome.changed;
        for _ in 0..self.rounds {
            let flow = outcome.flow.unwrap_or_else(|| Flow::new(f));
            if self.saturate(f, &flow, summaries, stats)? == Changed::No {
                break;
            }
            changed = Changed::Yes;
            outcome = simplify(f, self.staples, summaries, stats);
            if !outcome.exposed_work {
                break;
            }
        }
        Ok(changed)
    }

    fn saturate(
        &self,
        f: &mut Function,
        flow: &Flow,
        summaries: &Summaries,
        stats: &mut Stats,
    ) -> Result<Changed, Diagnostic> {
        let placement = &Placement::new(flow);
        let weights = Weights { flow, placement, time_counts: self.time_counts };
        let mut rewriter = Rewriter::new(&self.rules, self.budget, self.staples.constant, weights);
        rewriter.greedy = self.is_greedy.then(|| Greedy::new(&self.costs));
        let is_observed = self.observer.is_some() && !self.is_greedy;
        rewriter.journal = is_observed.then(Box::default);
        rewriter.egraph.analysis.callees = Callees::new(self.rules.callees(), f, summaries);
        let Some(script) = build::build(f, flow, summaries, &mut rewriter) else {
            stats.add("functions with no order to saturate in", 1);
            self.observer.iter().filter(|_| is_observed).for_each(|observer| observer.skip(f));
            return Ok(Changed::No);
        };
        if let Some((observer, greedy)) = self.observer.as_ref().zip(rewriter.greedy.as_ref()) {
            greedy.fired.iter().for_each(|&rule| observer.replace(&self.rules.matcher.rules[rule]));
        }
        let stop = rewriter.saturate(f, stats).inspect_err(|_| {
            if let Some((observer, journal)) = self.observer.as_ref().zip(rewriter.journal.as_ref())
            {
                observer.contradict(f, &rewriter.egraph, journal, &self.rules.matcher.rules);
            }
        })?;
        let (egraph, script, costs) = (&rewriter.egraph, &script, &self.costs);
        let choices = &match self.is_greedy {
            true => Choices::oldest(egraph),
            false => Choices::cheapest(&rewriter, script, costs),
        };
        let planner = Planner { f, flow, egraph, script, choices, costs, weights, is_observed };
        let plan = if self.is_greedy { planner.follow() } else { planner.plan() };
        if let Some((observer, journal)) = self.observer.as_ref().zip(rewriter.journal.as_ref()) {
            let RuleSet { matcher, native, .. } = &*self.rules;
            observer.observe(&Run {
                function: f,
                egraph,
                journal,
                rules: &matcher.rules,
                rewrites: native,
                budget: self.budget,
                stop,
                matcher,
                planner,
                plan: &plan,
            });
        }
        Ok(emit::emit(f, flow, egraph, script, &plan))
    }
}
