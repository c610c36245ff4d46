//! Warnings about rules that are true, but of no use or harmful. Each is given only when it is sure.

mod growth;
mod matching;

use crate::candidates::Widths;
use crate::encoder::Encoder;
use crate::instances::{every_instance, why_no_instance};
use matching::subsumes;
use ovir_ir::{Diagnostic, Op};
use ovir_rules::{ExprKind, Rule};
use ovir_solve::{Answer, Budget, decide};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// The most assignments of types to sift: enough for two independent types at all widths.
const INSTANCE_LIMIT: usize = 1 << 13;
/// For a guard at its first assignment, and at each later one. Few that can hold get to those.
const GUARD_BUDGETS: [Budget; 2] = [Budget::QUICK, Budget(16 * Budget::QUICK.0)];

/// The warnings about `added`, in order. They join the rules of `known`, which get none.
pub fn warnings(known: &[Rule], added: &[Rule]) -> Vec<Diagnostic> {
    let all: Vec<&Rule> = known.iter().chain(added).collect();
    let (mut by_root, mut by_name) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
    for (index, &rule) in all.iter().enumerate() {
        by_root.entry(root(rule)).or_default().push(index);
        by_name.entry(&rule.name).or_insert(rule);
    }
    // Of two rules that say the same, the first stays.
    let covering = |rule: &Rule, at: usize| {
        let covers = |&&index: &&usize| {
            let other = all[index];
            // A rule about lanes may not fit the shapes of a case that is written like one of its own.
            other.loc != rule.loc
                && subsumes(other, rule)
                && if subsumes(rule, other) { index < at } else { !other.is_about_lanes() }
        };
        by_root[&root(rule)].iter().find(covers).map(|&index| all[index])
    };
    let about = |at: usize| {
        let rule = all[at];
        let directions =
            &all[at..at + 1 + usize::from(all.get(at + 1).is_some_and(|next| next.is_reversed))];
        let warn = |what: &str| Diagnostic::new(rule.loc, format!("rule `{}` {what}", rule.name));
        let covers: Option<Vec<_>> = directions.iter().map(|rule| covering(rule, at)).collect();
        let namesake = by_name[&rule.name];
        let repeat = match covers.as_deref() {
            Some(&[other, ..]) => {
                let what = if subsumes(rule, other) { "a duplicate" } else { "a special case" };
                let note = format!("`{}` is here", other.name);
                Some(warn(&format!("is {what} of `{}`", other.name)).note(other.loc, note))
            }
            _ => (namesake.loc != rule.loc).then(|| {
                let what = "has the name of another, so `--disable-rule` leaves out both";
                warn(what).note(namesake.loc, "the other is here")
            }),
        };
        let harm = match never_fires(rule) {
            Some(why) => Some(warn(&format!("never fires: {why}"))),
            None if rule.is_about_lanes() => None,
            None => directions.iter().any(|rule| growth::is_endless(rule)).then(|| {
                warn(
                    "grows the e-graph without bound: it matches its own result, each time with \
                     new values, until the budget stops it",
                )
            }),
        };
        repeat.into_iter().chain(harm)
    };
    let forwards = (known.len()..all.len())
        .into_par_iter()
        .filter(|&at| !all[at].is_reversed && !all[at].is_definition);
    forwards.flat_map_iter(about).collect()
}

fn root(rule: &Rule) -> Option<Op> {
    if let ExprKind::Apply(op, _) = rule.lhs.kind { Some(op) } else { None }
}

fn never_fires(rule: &Rule) -> Option<&'static str> {
    if rule.is_about_lanes() {
        let (claims, is_complete) = crate::lanes::claims(rule);
        return (claims.is_empty() && is_complete).then_some("no shapes fit both sides");
    }
    let never_holds = |(index, types): (usize, &Vec<_>)| {
        let mut encoder = Encoder::new(rule, types);
        let holds = encoder.guard(rule);
        let fails = encoder.graph.not(holds);
        matches!(decide(&encoder.graph, fails, GUARD_BUDGETS[index.min(1)]), Answer::Proved(_))
    };
    // The first round ends nearly every search, and the second has many more types to go through.
    for widths in [Widths::Usual, Widths::All] {
        let all = every_instance(rule, widths, INSTANCE_LIMIT)?;
        all.iter().enumerate().all(never_holds).then_some(())?;
    }
    Some(why_no_instance(rule))
}
