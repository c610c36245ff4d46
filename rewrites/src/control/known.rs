//! What the branches on the way to a point say about values: their ranges, and how pairs compare.
//!
//! None of this is an equality everywhere, so it must stay out of the e-graph. A walk of the
//! dominator tree assumes each edge that it goes down, and rewinds as it comes back up.

use super::comparison::{Comparison, Outcomes};
use super::{evaluate, plain_facts};
use ovir_core::integer::{AND, OR, XOR};
use ovir_facts::Facts;
use ovir_flow::Incoming;
use ovir_ir::{Choice, Function, Scalar, Type, Value};
use rustc_hash::FxHashMap;

/// How many ops deep a condition is looked into.
const DEPTH: u32 = 3;

#[derive(Default)]
pub(super) struct Known {
    facts: FxHashMap<Value, Facts>,
    /// The lesser value comes first.
    outcomes: FxHashMap<(Value, Value), Outcomes>,
    log: Vec<Undo>,
}

enum Undo {
    Facts(Value, Facts),
    Outcomes((Value, Value), Outcomes),
}

/// The parameters of a block that is about to be entered, each with its argument.
pub(super) type Bindings<'a> = &'a [(Value, Value)];

fn ordered(comparison: Comparison) -> ((Value, Value), Outcomes) {
    let Comparison { left, right, holds_if } =
        if comparison.left <= comparison.right { comparison } else { comparison.swapped() };
    ((left, right), holds_if)
}

impl Known {
    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn rewind(&mut self, mark: usize) {
        for undo in self.log.drain(mark..).rev() {
            match undo {
                Undo::Facts(value, old) if old.is_unknown() => drop(self.facts.remove(&value)),
                Undo::Facts(value, old) => drop(self.facts.insert(value, old)),
                Undo::Outcomes(pair, old) => drop(self.outcomes.insert(pair, old)),
            }
        }
    }

    /// Learns that control took `edge`, and has been round no loop since but those that it enters.
    pub fn assume_edge(&mut self, f: &Function, Incoming { transfer, edge, .. }: Incoming<'_>) {
        match transfer.choice {
            Choice::Case(selector) => {
                let other =
                    transfer.edges[..].first_chunk::<2>().and_then(|[a, b]| a.case.or(b.case));
                let negated = other.filter(|_| f.ty(selector) == Type::I1).map(|bit| bit ^ 1);
                if let Some(bits) = edge.case.or(negated) {
                    self.assume(f, selector, bits, DEPTH);
                }
            }
            Choice::StartCount(counter) if transfer.edges.first() == Some(edge) => {
                let holds_if = Outcomes::less(counter.is_unsigned);
                self.compare(f, Comparison { left: counter.value, right: counter.upper, holds_if });
            }
            _ => {}
        }
    }

    fn assume(&mut self, f: &Function, value: Value, bits: u64, depth: u32) {
        let Some(scalar) = f.ty(value).scalar() else { return };
        self.narrow(f, value, Some(Facts::constant(scalar, bits)));
        if let Some(comparison) = Comparison::of(f, value) {
            return self.compare(f, comparison.being(bits == 1));
        }
        let maker = f.defining_inst(value).filter(|_| depth > 0 && scalar == Scalar::BOOL);
        let Some((op, &[a, b])) = maker.map(|inst| (f.op(inst), f.operands(inst))) else { return };
        if op == if bits == 1 { &AND } else { &OR } {
            [a, b].into_iter().for_each(|part| self.assume(f, part, bits, depth - 1));
        } else if op == &XOR {
            for (part, other) in [(a, b), (b, a)] {
                f.constant(other)
                    .into_iter()
                    .for_each(|bit| self.assume(f, part, bits ^ bit, depth - 1));
            }
        }
    }

    fn compare(&mut self, f: &Function, comparison: Comparison) {
        let (pair, holds_if) = ordered(comparison);
        let outcomes = self.outcomes.entry(pair).or_insert(Outcomes::ANY);
        self.log.push(Undo::Outcomes(pair, *outcomes));
        *outcomes = *outcomes & holds_if;
        for side in [comparison, comparison.swapped()] {
            let [own, other] = [side.left, side.right].map(|value| self.recorded(f, value));
            let Some(((own, other), scalar)) = own.zip(other).zip(f.ty(side.left).scalar()) else {
                return;
            };
            self.narrow(f, side.left, bounded_by(own, side.holds_if, other, scalar));
        }
    }

    fn recorded(&self, f: &Function, value: Value) -> Option<Facts> {
        self.facts.get(&value).copied().or_else(|| plain_facts(f, value))
    }

    /// Facts that contradict each other mark dead code, and establish nothing.
    fn narrow(&mut self, f: &Function, value: Value, facts: Option<Facts>) {
        if let Some((old, facts)) = self.recorded(f, value).zip(facts)
            && let Some(new) = old.meet(&facts).filter(|&new| new != old)
        {
            self.log.push(Undo::Facts(value, old));
            self.facts.insert(value, new);
        }
    }

    /// The one value that `value` can have here, or under `bindings` in the block ahead.
    pub fn constant(&self, f: &Function, value: Value, bindings: Bindings<'_>) -> Option<u64> {
        self.about(f, value, bindings, DEPTH)?.as_constant()
    }

    /// `None` if the branches and the bindings add nothing to what holds everywhere.
    fn about(
        &self,
        f: &Function,
        value: Value,
        bindings: Bindings<'_>,
        depth: u32,
    ) -> Option<Facts> {
        let argument =
            |value| bindings.iter().find(|(param, _)| *param == value).map(|&(_, arg)| arg);
        if let Some(arg) = argument(value) {
            return self
                .about(f, arg, &[], depth)
                .or_else(|| f.constant(arg).and(plain_facts(f, arg)));
        }
        let recorded = self.facts.get(&value).copied();
        let is_open = depth > 0 && recorded.is_none_or(|facts| facts.as_constant().is_none());
        let Some(inst) = f.defining_inst(value).filter(|_| is_open) else { return recorded };
        if let Some(Comparison { left, right, holds_if }) = Comparison::of(f, value) {
            let [left, right] = [left, right].map(|side| argument(side).unwrap_or(side));
            let (pair, holds_if) = ordered(Comparison { left, right, holds_if });
            let seen = self.outcomes.get(&pair).copied().unwrap_or(Outcomes::ANY);
            let possible = if left == right { Outcomes::EQUAL } else { seen };
            if possible.meets(holds_if) != possible.meets(!holds_if) {
                return Some(Facts::constant(Scalar::BOOL, possible.meets(holds_if).into()));
            }
        }
        let derived = evaluate(f, inst, |operand| self.about(f, operand, bindings, depth - 1));
        recorded.zip(derived).and_then(|(a, b)| a.meet(&b)).or(recorded).or(derived)
    }
}

/// What is left of `own` if it compares with `other` as one of `outcomes`.
fn bounded_by(own: Facts, outcomes: Outcomes, other: Facts, scalar: Scalar) -> Option<Facts> {
    if outcomes == Outcomes::EQUAL {
        return Some(other);
    }
    let gap = i128::from(!outcomes.meets(Outcomes::EQUAL));
    let range = |is_unsigned, (min, max): (i128, i128), (low, high): (i128, i128)| {
        // Differing from a constant helps only at an end of the range.
        let past = |end: i128| gap * i128::from(low == high && low == end);
        let [may_be_less, may_be_greater] =
            [Outcomes::less, Outcomes::greater].map(|order| outcomes.meets(order(is_unsigned)));
        let min = if may_be_less { min + past(min) } else { min.max(low + gap) };
        let max = if may_be_greater { max - past(max) } else { max.min(high - gap) };
        (min <= max).then_some((min, max))
    };
    let signed = |facts: Facts| facts.signed_bounds();
    let unsigned = |facts: Facts| facts.unsigned_bounds();
    let [ours, theirs] = [own, other].map(signed).map(|(min, max)| (min.into(), max.into()));
    let (min, max) = range(false, ours, theirs)?;
    let as_signed = Facts::signed_range(scalar, min as i64, max as i64)?;
    let [ours, theirs] = [own, other].map(unsigned).map(|(min, max)| (min.into(), max.into()));
    let (min, max) = range(true, ours, theirs)?;
    as_signed.meet(&Facts::unsigned_range(scalar, min as u64, max as u64)?)
}
