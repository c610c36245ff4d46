//! The classes of a segment's parameters.
//!
//! The walk knows which edges cannot be taken, so a parameter whose other inputs are dead takes its
//! one live input's class, and a chain of decided branches folds in a single pass.

use super::Builder;
use crate::script::Step;
use egg::Id;
use ovir_facts::Facts;
use ovir_flow::{Incoming, Segment};
use ovir_ir::{Choice, Counter, Value};
use smallvec::SmallVec;

impl Builder<'_, '_> {
    pub(super) fn enter(&mut self, segment: Segment) {
        let (f, flow) = (self.f, self.flow);
        self.script.steps.push(Step::Enter(segment));
        self.scope = flow.scope(segment).unwrap_or(segment);
        self.here = segment;
        self.rewriter.move_to(segment);

        let live: SmallVec<[_; 4]> = flow.incoming(segment).filter(|i| self.may_take(i)).collect();
        self.visits[segment].is_dead = live.is_empty() && segment != self.scope;
        let is_settled = live.iter().all(|incoming| {
            self.visits[incoming.from].is_done && incoming.transfer.choice != Choice::Unknown
        });
        let counter = live.iter().find_map(|incoming| match incoming.transfer.choice {
            Choice::StartCount(counter) => Some(counter),
            _ => None,
        });
        let params = flow.params(f, segment);
        for (index, &param) in params.iter().enumerate() {
            let class = match counter.filter(|counter| counter.value == param) {
                Some(counter) => {
                    let facts = self.counter_facts(counter);
                    self.leaf(f.ty(param), facts)
                }
                None if is_settled => self.join(param, params.len() - index, &live),
                None => self.leaf(f.ty(param), None),
            };
            self.define(param, class);
        }
    }

    fn may_take(&self, incoming: &Incoming<'_>) -> bool {
        let from = self.visits[incoming.from];
        !from.is_dead && from.case.is_none_or(|case| case == incoming.edge.case)
    }

    /// The class of a parameter, `from_last` before the end, all of whose inputs are known.
    fn join(&mut self, param: Value, from_last: usize, edges: &[Incoming<'_>]) -> Id {
        let f = self.f;
        let args = edges.iter().map(|edge| f.operands(edge.inst)[edge.edge.args.end - from_last]);
        let classes: SmallVec<[Id; 4]> = args.filter_map(|arg| self.class(arg)).collect();
        if let Some(&first) =
            classes.first().filter(|&first| classes.iter().all(|class| class == first))
        {
            return first;
        }
        let facts = classes.iter().map(|&class| self.rewriter.egraph[class].data.facts);
        let facts = facts.reduce(|a, b| Some(a?.join(&b?))).flatten();
        self.leaf(f.ty(param), facts)
    }

    fn counter_facts(&mut self, counter: Counter) -> Option<Facts> {
        let [lower, upper, step] =
            [counter.lower, counter.upper, counter.step].map(|v| self.facts(v));
        Facts::of_counter([lower?, upper?, step?], counter.is_unsigned)
    }
}
