//! The primitives over facts.
//!
//! Each case states what it can about bits and bounds separately, and tightening combines them.
//! Bounds are worked out over the integers, in `i128`, and wrapped to the width afterwards.

use crate::Facts;
use crate::bits::Bits;
use ovir_ir::{Domain, Prim, Scalar};

/// The domain of [`Facts`].
pub struct Abstract;

impl Domain for Abstract {
    type Value = Facts;

    #[inline]
    fn constant(&mut self, scalar: Scalar, bits: u64) -> Facts {
        Facts::constant(scalar, bits)
    }

    #[inline]
    fn apply(&mut self, prim: Prim, from: Scalar, to: Scalar, args: &[Facts]) -> Facts {
        let unknown = Facts::unknown(to);
        if args.iter().all(|arg| arg.as_constant().is_some()) {
            let values = std::array::from_fn(|i| args.get(i).map_or(0, |arg| arg.umin));
            return prim.fold(from, to, values).map_or(unknown, |bits| Facts::constant(to, bits));
        }
        let loose = match (prim, args) {
            (Prim::Select, [condition, yes, no]) => {
                let choose = |holds| if holds == 1 { *yes } else { *no };
                return condition.as_constant().map_or_else(|| yes.join(no), choose);
            }
            (Prim::FEq | Prim::FLt, _) => {
                let has_nan = args.iter().filter_map(Facts::as_constant).any(|x| from.is_nan(x));
                return decided(false, has_nan);
            }
            _ if from.is_float() || to.is_float() => return unknown,
            (Prim::Add | Prim::Sub | Prim::Xor, [a, b]) if a.is_unknown() || b.is_unknown() => {
                return unknown;
            }
            (_, [a, b]) if a.is_unknown() && b.is_unknown() => return unknown,
            (Prim::Eq, [a, b]) => return decided(false, a.meet(b).is_none()),
            (Prim::Slt, [a, b]) => return decided(a.smax < b.smin, a.smin >= b.smax),
            (Prim::Ult, [a, b]) => return decided(a.umax < b.umin, a.umin >= b.umax),
            (_, [a]) => unary(prim, a, to),
            (_, [a, b]) => binary(prim, a, b),
            _ => return unknown,
        };
        loose.tightened().expect("a total function has a value for any operands")
    }
}

#[inline]
fn decided(is_true: bool, is_false: bool) -> Facts {
    match is_true || is_false {
        true => Facts::constant(Scalar::BOOL, is_true.into()),
        false => Facts::unknown(Scalar::BOOL),
    }
}

/// The least and the greatest of some integers.
type Interval = (i128, i128);

fn unsigned(facts: &Facts) -> Interval {
    (facts.umin.into(), facts.umax.into())
}

fn signed(facts: &Facts) -> Interval {
    (facts.smin.into(), facts.smax.into())
}

/// The range of a function that is monotone in each operand while the other stays fixed.
fn corners(a: Interval, b: Interval, f: impl Fn(i128, i128) -> i128) -> Interval {
    let [p, q, r, s] = [f(a.0, b.0), f(a.0, b.1), f(a.1, b.0), f(a.1, b.1)];
    (p.min(q).min(r.min(s)), p.max(q).max(r.max(s)))
}

fn unary(prim: Prim, a: &Facts, to: Scalar) -> Facts {
    let (from, any) = (a.scalar, Facts::unknown(to));
    let apply = |value| prim.apply(from, to, [value, 0, 0]);
    let possible_ones = !a.bits.zeros;
    match prim {
        Prim::Popcount => {
            let least = apply(a.bits.ones).max((a.umin != 0).into());
            any.with_unsigned(least, apply(possible_ones))
        }
        Prim::Clz => any.with_unsigned(apply(a.umax), apply(a.umin)),
        Prim::Ctz => {
            let most = if a.umin == 0 { from.width() } else { a.umax.ilog2() };
            any.with_unsigned(apply(possible_ones), apply(a.bits.ones).min(most.into()))
        }
        Prim::UResize | Prim::SResize | Prim::Bitcast => {
            let moved = any.with_bits(a.bits.moved(apply));
            match prim {
                _ if to.width() <= from.width() => {
                    moved.with_wrapped(unsigned(a)).with_wrapped(signed(a))
                }
                Prim::SResize => moved.with_wrapped(signed(a)),
                _ => moved.with_wrapped(unsigned(a)),
            }
        }
        _ => any,
    }
}

fn binary(prim: Prim, a: &Facts, b: &Facts) -> Facts {
    let any = Facts::unknown(a.scalar);
    let width = a.scalar.width();
    let in_both_orders = |f: fn(i128, i128) -> i128| {
        any.with_wrapped(corners(unsigned(a), unsigned(b), f)).with_wrapped(corners(
            signed(a),
            signed(b),
            f,
        ))
    };
    match prim {
        Prim::Add => in_both_orders(|x, y| x + y).with_bits(a.bits.sum(b.bits)),
        Prim::Sub => in_both_orders(|x, y| x - y).with_bits(a.bits.difference(b.bits)),
        Prim::Mul => {
            let product = any.with_wrapped(corners(signed(a), signed(b), |x, y| x * y));
            let most = a.umax.checked_mul(b.umax).filter(|&most| most <= any.umax);
            let (min, max) = most.map_or((0, any.umax), |most| (a.umin * b.umin, most));
            product.with_unsigned(min, max).with_bits(a.bits.product(b.bits))
        }
        Prim::SMulHigh => any.with_wrapped(corners(signed(a), signed(b), |x, y| (x * y) >> width)),
        Prim::UMulHigh => {
            let high = |x, y| prim.apply(a.scalar, a.scalar, [x, y, 0]);
            any.with_unsigned(high(a.umin, b.umin), high(a.umax, b.umax))
        }
        Prim::SDiv => any.with_wrapped(quotient(signed(a), signed(b))),
        Prim::UDiv => any.with_wrapped(quotient(unsigned(a), unsigned(b))),
        Prim::SRem => remainder(a, b, signed),
        Prim::URem => remainder(a, b, unsigned),
        Prim::And => any.with_bits(a.bits.and(b.bits)).with_unsigned(0, a.umax.min(b.umax)),
        Prim::Or => any.with_bits(a.bits.or(b.bits)).with_unsigned(a.umin.max(b.umin), any.umax),
        // Flipping every bit is subtracting from -1, which keeps the bounds as well.
        Prim::Xor if b.umin == any.umax => binary(Prim::Sub, b, a),
        Prim::Xor if a.umin == any.umax => binary(Prim::Sub, a, b),
        Prim::Xor => any.with_bits(a.bits.xor(b.bits)),
        Prim::Shl | Prim::LShr | Prim::AShr => shift(prim, a, b),
        Prim::SMin => a.join(b).with_signed(i64::MIN, a.smax.min(b.smax)),
        Prim::SMax => a.join(b).with_signed(a.smin.max(b.smin), i64::MAX),
        Prim::UMin => a.join(b).with_unsigned(0, a.umax.min(b.umax)),
        Prim::UMax => a.join(b).with_unsigned(a.umin.max(b.umin), u64::MAX),
        _ => any,
    }
}

/// A quotient is monotone in the divisor on each side of zero, and is zero at zero.
fn quotient(dividend: Interval, (min, max): Interval) -> Interval {
    let parts = [(min, max.min(-1)), (min.max(0), max.min(0)), (min.max(1), max)];
    let divide = |x: i128, y| x.checked_div(y).unwrap_or(0);
    let ranges = parts.into_iter().filter(|part| part.0 <= part.1);
    ranges
        .map(|divisor| corners(dividend, divisor, divide))
        .fold((i128::MAX, i128::MIN), |all, one| (all.0.min(one.0), all.1.max(one.1)))
}

/// A remainder lies between zero and its dividend, and is smaller than a divisor other than zero.
fn remainder(a: &Facts, b: &Facts, bounds: fn(&Facts) -> Interval) -> Facts {
    let (dividend, divisor) = (bounds(a), bounds(b));
    let limit = if b.umin == 0 { i128::MAX } else { divisor.0.abs().max(divisor.1.abs()) - 1 };
    let range = (dividend.0.clamp(-limit, 0), dividend.1.clamp(0, limit));
    Facts::unknown(a.scalar).with_wrapped(range).with_bits(a.bits.remainder(b.bits))
}

fn shift(prim: Prim, a: &Facts, amount: &Facts) -> Facts {
    let scalar = a.scalar;
    let width = u64::from(scalar.width());
    let (least, most) = match amount.umin / width == amount.umax / width {
        true => (amount.umin % width, amount.umax % width),
        false => (0, width - 1),
    };
    let mut shifted = Facts::unknown(scalar);
    if least == most {
        let by_least = |bits| prim.apply(scalar, scalar, [bits, least, 0]);
        shifted = shifted.with_bits(a.bits.moved(by_least));
    }
    let amounts = (least.into(), most.into());
    match prim {
        Prim::Shl => shifted
            .with_bits(Bits::low_zeros(a.bits.trailing_zeros() + least as u32))
            .with_wrapped(corners(unsigned(a), amounts, |x, k| x << k))
            .with_wrapped(corners(signed(a), amounts, |x, k| x << k)),
        Prim::LShr => shifted.with_wrapped(corners(unsigned(a), amounts, |x, k| x >> k)),
        _ => shifted.with_wrapped(corners(signed(a), amounts, |x, k| x >> k)),
    }
}
