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

    /// A counter stays below its upper bound, and above its lower one unless a step can wrap.
    fn counter_facts(&mut self, counter: Counter) -> Option<Facts> {
        let scalar = self.f.ty(counter.value).scalar()?;
        let [lower, upper, step] = [counter.lower, counter.upper, counter.step].map(|bound| {
            let class = self.class(bound)?;
            let facts = self.rewriter.egraph[class].data.facts?;
            let (signed, unsigned) = (facts.signed_bounds(), facts.unsigned_bounds());
            Some::<(i128, i128)>(match counter.is_unsigned {
                true => (unsigned.0.into(), unsigned.1.into()),
                false => (signed.0.into(), signed.1.into()),
            })
        });
        let (lower, last, step) = (lower?, upper?.1 - 1, step?);
        let min = if counter.is_unsigned { 0 } else { -i128::from(scalar.sign_bit()) };
        let never_wraps = step.0 >= 0 && last + step.1 <= min + i128::from(scalar.mask());
        let first = if never_wraps { lower.0 } else { min };
        // A loop with no trips has an empty range, which establishes nothing.
        match counter.is_unsigned {
            true => Facts::unsigned_range(scalar, first.try_into().ok()?, last.try_into().ok()?),
            false => Facts::signed_range(scalar, first.try_into().ok()?, last.try_into().ok()?),
        }
    }
}
