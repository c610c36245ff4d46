//! How often an op is taken to run, by how deep in loops it would be placed.
//!
//! That depends on two things: where its value is wanted, and how early its operands are to be had.
//! The second is a class's [`since`](crate::ClassData::since). So `(a + i) + b` in a loop over `i`
//! has two heavy ops, and `(a + b) + i` only one.

use crate::EGraph;
use crate::matcher::{Match, variable_of};
use ovir_flow::{Flow, Placement, Segment};
use ovir_rules::{Expr, Rule};

/// How many trips a loop is taken to make.
const TRIPS: u64 = 8;
/// Loops that are nested deeper than this add no weight.
const DEPTH_LIMIT: u32 = 6;
pub(crate) const HEAVIEST: u64 = TRIPS.pow(DEPTH_LIMIT);

#[derive(Clone, Copy)]
pub(crate) struct Weights<'a> {
    pub flow: &'a Flow,
    pub placement: &'a Placement<'a>,
    /// If not, the output is judged by its size, and all weights are 1.
    pub time_counts: bool,
}

impl Weights<'_> {
    /// The weight of an op that stands in `segment`.
    #[inline]
    pub fn at(self, segment: Segment) -> u64 {
        if self.time_counts { TRIPS.pow(self.placement.depth(segment).min(DEPTH_LIMIT)) } else { 1 }
    }

    /// The weight of an op that is wanted at `home`, once hoisted as far as `since` lets it be.
    #[inline]
    pub fn hoisted(self, since: u32, home: Segment) -> u64 {
        let outwards = self.placement.outwards(home).take(1 + DEPTH_LIMIT as usize);
        let legal = outwards.take_while(|&segment| self.flow.preorder_index(segment) >= since);
        self.at(legal.last().unwrap_or(home))
    }

    /// Whether a match at `home` is in a loop, and leaves fewer ops to run.
    pub fn is_hoisting(self, egraph: &EGraph, rule: &Rule, found: &Match, home: Segment) -> bool {
        let weigh = |expr| self.of_term(egraph, expr, found, home).1;
        self.at(home) > 1 && weigh(&rule.rhs) < weigh(&rule.lhs)
    }

    /// The `since` of one side of a match, and the sum of the weights of its ops.
    fn of_term(self, egraph: &EGraph, expr: &Expr, found: &Match, home: Segment) -> (u32, u64) {
        if let Some(variable) = variable_of(expr) {
            return (egraph[found.variables[variable]].data.since, 0);
        }
        let args = expr.args().iter().map(|arg| self.of_term(egraph, arg, found, home));
        let all = args.reduce(|a, b| (a.0.max(b.0), a.1 + b.1));
        all.map_or((0, 0), |(since, below)| (since, below + self.hoisted(since, home)))
    }
}

/// Whether the right side of `rule` has an op that needs only some of its variables.
pub(crate) fn may_hoist(rule: &Rule) -> bool {
    let variables = |expr: &Expr| {
        let mut is_used = vec![false; rule.variables.len()];
        expr.walk(&mut |part| variable_of(part).into_iter().for_each(|it| is_used[it] = true));
        is_used.iter().zip(&rule.variables).filter(|(is, it)| **is && !it.is_constant).count()
    };
    let (all, mut found) = (variables(&rule.rhs), false);
    rule.rhs
        .walk(&mut |part| found |= part.args().len() > 1 && (1..all).contains(&variables(part)));
    found
}
