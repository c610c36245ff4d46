//! Destructive rewriting with the same rules: the baseline that saturation is measured against.
//!
//! As in MLIR's greedy driver, operands are rewritten before their users, the first rule that matches
//! wins, and its product is rewritten in turn. No rule makes a union, so the e-graph is a table of
//! shared terms, and a form that has been replaced is never matched again.
//!
//! Patterns for such a driver are written to go downhill, and ours are not: some go both ways, and
//! some give an op that the target lacks. So a match is passed over if its right side costs more than
//! its left, or leads back to the form that it started from.

use super::Rewriter;
use crate::matcher::{Match, variable_of};
use crate::{CostModel, Node};
use egg::Id;
use ovir_rules::Expr;
use rustc_hash::FxHashMap;

/// How many rules in a row may rewrite each other's products.
const CHAIN_LIMIT: u32 = 16;

pub(crate) struct Greedy<'a> {
    costs: &'a CostModel,
    /// What has replaced each form that the rules have seen. One that stays maps to itself.
    successors: FxHashMap<Id, Id>,
    /// The rule of each replacement.
    pub fired: Vec<usize>,
}

impl<'a> Greedy<'a> {
    pub fn new(costs: &'a CostModel) -> Self {
        Self { costs, successors: FxHashMap::default(), fired: Vec::new() }
    }
}

impl<'a> Rewriter<'a> {
    /// The class of what `node` is rewritten to.
    pub(super) fn normalize(&mut self, node: Node, chain: u32) -> Id {
        let class = self.egraph.add(node.clone());
        let is_open = chain < CHAIN_LIMIT && self.budget.iterations > 0;
        if !is_open || self.greedy().successors.contains_key(&class) {
            return self.last_successor(class);
        }
        self.greedy().successors.insert(class, class);
        for found in self.matches(class, Some(&node)) {
            let rule = &self.rules.matcher.rules[found.rule];
            self.is_out_of_nodes |= self.size() >= self.node_limit();
            if self.size() < self.node_limit()
                && self.price(&rule.rhs, &found) <= self.price(&rule.lhs, &found)
            {
                let result = self.instantiate(&rule.rhs, &found, &mut |this, node| {
                    this.normalize(node, chain + 1)
                });
                let result = self.last_successor(result);
                if result != class {
                    self.greedy().successors.insert(class, result);
                    self.greedy().fired.push(found.rule);
                    return result;
                }
            }
        }
        class
    }

    fn greedy(&mut self) -> &mut Greedy<'a> {
        self.greedy.as_mut().expect("only a greedy rewriter normalizes")
    }

    fn last_successor(&mut self, mut class: Id) -> Id {
        while let Some(&next) = self.greedy().successors.get(&class).filter(|&&it| it != class) {
            class = next;
        }
        self.egraph.find(class)
    }

    /// The cost of the ops of one side of a match, and to break ties how many constants it has.
    fn price(&mut self, side: &Expr, found: &Match) -> (u64, usize) {
        let (costs, mut ops, mut constants) = (self.greedy().costs, 0_u64, 0);
        if variable_of(side).is_none() {
            self.instantiate(side, found, &mut |this, node| {
                let egraph = &mut this.egraph;
                ops = ops.saturating_add(costs.of(egraph, &node));
                constants +=
                    node.children.iter().filter(|&&c| egraph[c].data.constant.is_some()).count();
                egraph.add(node)
            });
        }
        (ops, constants)
    }
}
