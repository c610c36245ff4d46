//! How many times a loop goes round, as code to run ahead of it.
//!
//! The count is right for every run that leaves the loop. If the bound is not a constant and turns
//! out to be one that the counter never passes, the source never ends, and the count means nothing.

use super::Loop;
use super::evolution::Evolution;
use super::polynomial::Polynomial;
use crate::control::comparison::{Comparison, Outcomes};
use crate::control::fold;
use ovir_core::integer::{SDIV, SMAX, SMIN, UDIV, UMAX, UMIN};
use ovir_flow::Flow;
use ovir_ir::{Builder, Choice, Function, Op, Scalar, Type};

/// The test of a loop that goes round while a counter has not reached a bound.
pub(super) struct Countdown {
    pub ty: Type,
    scalar: Scalar,
    /// What the first test sees.
    first: Polynomial,
    bound: Polynomial,
    step: i64,
    /// Whether it compares as unsigned; `None` if it waits for equality.
    order: Option<bool>,
}

impl Countdown {
    /// The test of the loop's only exit, which every trip must pass. A loop that keeps its own
    /// counter is taken to test before each trip.
    pub fn of(
        f: &Function,
        flow: &Flow,
        found: &Loop<'_>,
        evolution: &Evolution<'_>,
    ) -> Option<Self> {
        let [exit] = found.exits[..] else { return None };
        let goes_on = match (found.counter(), exit.transfer.choice) {
            (Some(counter), Choice::StepCount(_)) => {
                let holds_if = Outcomes::less(counter.is_unsigned);
                Comparison { left: counter.value, right: counter.upper, holds_if }
            }
            (None, Choice::Case(condition)) if found.always_passes(flow, exit.from) => {
                let leaves_if =
                    [false, true].map(|bit| exit.transfer.edge_for(bit.into()) == Some(exit.edge));
                Comparison::of(f, condition)
                    .filter(|_| leaves_if[0] != leaves_if[1])?
                    .being(leaves_if[0])
            }
            _ => return None,
        };
        [goes_on, goes_on.swapped()]
            .into_iter()
            .find_map(|test| Self::from_test(f, evolution, test))
    }

    fn from_test(f: &Function, evolution: &Evolution<'_>, test: Comparison) -> Option<Self> {
        let (ty, [first, step]) = (f.ty(test.left), evolution.linear(f, test.left)?);
        let [bound, drift] = evolution.linear(f, test.right)?;
        let scalar = ty.scalar().filter(|scalar| scalar.width() > 2)?;
        let step = Some(scalar.signed(step.as_constant()?)).filter(|&step| step != 0)?;
        if drift.as_constant() != Some(0) || step.unsigned_abs() >= scalar.sign_bit() {
            return None;
        }
        if test.holds_if == !Outcomes::EQUAL {
            return (step.abs() == 1).then_some(Self {
                ty,
                scalar,
                first,
                bound,
                step,
                order: None,
            });
        }
        let short = if step > 0 { Outcomes::less } else { Outcomes::greater };
        let (is_unsigned, is_inclusive) =
            [(false, false), (false, true), (true, false), (true, true)].into_iter().find(
                |&(is_unsigned, is_inclusive)| {
                    let at_bound = if is_inclusive { Outcomes::EQUAL } else { Outcomes::NONE };
                    test.holds_if == short(is_unsigned) | at_bound
                },
            )?;
        // A counter that steps by a power of two and wraps has missed its bound for good.
        let is_sound = bound.as_constant().map_or(step.unsigned_abs().is_power_of_two(), |bits| {
            let bias = if is_unsigned { 0 } else { scalar.sign_bit() };
            let from_least = (bits ^ bias) & scalar.mask();
            let room = if step > 0 { scalar.mask() - from_least } else { from_least };
            room >= step.unsigned_abs() - 1 + u64::from(is_inclusive)
        });
        let bound = bound.plus(&(if is_inclusive { step.signum() as u64 } else { 0 }).into());
        is_sound.then_some(Self { ty, scalar, first, bound, step, order: Some(is_unsigned) })
    }

    /// Builds the count of tests that pass.
    pub fn build(&self, b: &mut Builder<'_>) -> Count {
        let Self { ty, scalar, ref first, ref bound, step, order } = *self;
        let is_up = step > 0;
        let last = order.map_or_else(
            || bound.clone(),
            |is_unsigned| {
                let op =
                    [[&SMIN, &SMAX], [&UMIN, &UMAX]][usize::from(is_unsigned)][usize::from(is_up)];
                apply(b, op, ty, [first, bound])
            },
        );
        let (low, high) = if is_up { (first, &last) } else { (&last, first) };
        let distance = high.minus(low);
        let floor =
            if is_up { first } else { bound }.as_constant().filter(|_| order == Some(false));
        let is_natural = |bits| scalar.signed(bits) >= 0;
        let mut count = Count { ty, value: distance, is_natural: floor.is_some_and(is_natural) };
        count.is_natural |= count.value.as_constant().is_some_and(is_natural);
        if step.abs() > 1 {
            // This is 0 just if the distance is, and so cannot overflow as a rounded-up one could.
            let moves = apply(
                b,
                if count.is_natural { &SMIN } else { &UMIN },
                ty,
                [&count.value, &1.into()],
            );
            count.value =
                count.divided(b, &count.value.minus(&moves), step.unsigned_abs()).plus(&moves);
        }
        count
    }
}

/// A count of trips, which is unsigned.
pub(super) struct Count {
    ty: Type,
    value: Polynomial,
    /// Whether its sign bit is known to be clear, so that signed division, which every format has,
    /// will do.
    is_natural: bool,
}

impl Count {
    /// `dividend` is no more than the count.
    fn divided(&self, b: &mut Builder<'_>, dividend: &Polynomial, by: u64) -> Polynomial {
        apply(b, if self.is_natural { &SDIV } else { &UDIV }, self.ty, [dividend, &by.into()])
    }

    /// The sums of 1, of `k` and of `k * k` over all `k` below the count.
    pub fn power_sums(&self, b: &mut Builder<'_>) -> Option<[Polynomial; 3]> {
        /// Times 3, this is 1 modulo 2^64.
        const THIRD: u64 = 0xAAAA_AAAA_AAAA_AAAB;
        let n = self.value.named(b, self.ty);
        // n (n - 1) / 2, halving whichever factor is even before anything wraps.
        let half = self.divided(b, &n, 2);
        let odd = n.minus(&half).named(b, self.ty);
        let odd = odd.plus(&odd).minus(&1.into()).named(b, self.ty);
        let pairs = half.times(&odd)?.named(b, self.ty);
        let triples = pairs.times(&n.minus(&2.into()))?.times(&THIRD.into())?;
        let squares = pairs.plus_times(2, &triples);
        Some([n, pairs, squares])
    }
}

/// The result of a pure op as a polynomial, which is a constant if the operands are.
fn apply(b: &mut Builder<'_>, op: Op, ty: Type, operands: [&Polynomial; 2]) -> Polynomial {
    let operands = operands.map(|operand| operand.build(b, ty));
    let inst = b.inst(op, &operands, &[ty]);
    let folded = fold(b.f, inst, |value| b.f.constant(value));
    folded.map_or_else(|| b.f.result(inst).into(), Polynomial::from)
}
