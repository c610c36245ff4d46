//! The primitives on floats, in terms of those that machines have.
//!
//! A half float is held as its bits. Like the interpreter, code computes with it in `f64`, which
//! has over twice its digits, and then rounds once. The conversions are plain arithmetic, so they need
//! neither a processor's support nor a library's.

use super::builder::{Builder, word};
use super::integers::working;
use crate::machine::{EQUAL, GREATER, Kind, LESS, Operand, Order, UNORDERED};
use ovir_ir::Prim::{self, *};
use ovir_ir::Scalar::{self, BF16, F16, F64};
use smallvec::SmallVec;

/// The bits of an `f64` that are below its exponent.
const FRACTION: u64 = f64::MANTISSA_DIGITS as u64 - 1;
const BIAS: u64 = f64::MAX_EXP as u64 - 1;

fn double(x: f64) -> Operand {
    Kind::F64.constant(x.to_bits())
}

fn is_half(float: Scalar) -> bool {
    matches!(float, F16 | BF16)
}

/// How a half float's fields differ from an `f64`'s.
struct Half {
    /// How many fewer bits its fraction has.
    shift: u64,
    /// How much less its exponent's bias is.
    rebias: u64,
    infinity: u64,
}

impl Half {
    fn new(half: Scalar) -> Self {
        let infinity = half.round(f64::INFINITY);
        let fraction = u64::from(infinity.trailing_zeros());
        let bias = half.round(1.0) >> fraction;
        Self { shift: FRACTION - fraction, rebias: BIAS - bias, infinity }
    }
}

impl Builder {
    pub fn on_floats(&mut self, prim: Prim, from: Scalar, to: Scalar, args: &[Operand]) -> Operand {
        let (a, sign) = (args[0], from.sign_bit());
        match prim {
            SToFloat | UToFloat => return self.integer_to_float(prim, from, to, a),
            FNeg if is_half(from) => return self.with(Xor, a, sign),
            FAbs if is_half(from) => return self.with(And, a, !sign),
            FCopySign if is_half(from) => {
                let parts = [self.with(And, a, !sign), self.with(And, args[1], sign)];
                return self.op(Or, &parts);
            }
            _ => {}
        }
        let needs_double = is_half(from) || matches!(prim, FResize | FRem | FRound | Library(_));
        let widen = |&arg| if needs_double { self.double_of(arg, from) } else { arg };
        let args: SmallVec<[_; 3]> = args.iter().map(widen).collect();
        let a = args[0];
        let result = match prim {
            FEq => return self.compare(Order::Float, a, EQUAL, args[1]),
            FLt => return self.compare(Order::Float, a, LESS, args[1]),
            FloatToS | FloatToU => return self.float_to_integer(prim, to, a),
            FResize => a,
            FRound => {
                let nearly_half = self.op(FCopySign, &[double(0.5f64.next_down()), a]);
                let sum = self.op(FAdd, &[a, nearly_half]);
                self.op(FTrunc, &[sum])
            }
            Fma if is_half(from) => {
                let product = self.op(FMul, &args[..2]);
                self.sum_rounded_to_odd(product, args[2])
            }
            _ => self.op(prim, &args),
        };
        self.rounded(result, to)
    }

    /// The `f64` that equals `a`.
    pub fn double_of(&mut self, a: Operand, float: Scalar) -> Operand {
        if !is_half(float) {
            return self.convert(FResize, a, Kind::F64);
        }
        let Half { shift, rebias, infinity } = Half::new(float);
        let bits = self.convert(UResize, a, Kind::I64);
        let magnitude = self.with(And, bits, !float.sign_bit());
        let aligned = self.with(Shl, magnitude, shift);
        // Multiplying moves the exponent, and normalizes a subnormal number.
        let tiny = self.convert(Bitcast, aligned, Kind::F64);
        let scaled = self.with(FMul, tiny, (BIAS + rebias) << FRACTION);
        let finite = self.convert(Bitcast, scaled, Kind::I64);
        let special = self.with(Or, aligned, f64::INFINITY.to_bits());
        let is_finite = self.compare(Order::Unsigned, magnitude, LESS, word(infinity));
        let unsigned = self.select(is_finite, finite, special);
        let sign = self.with(LShr, bits, 15);
        let sign = self.with(Shl, sign, 63);
        let signed = self.op(Or, &[unsigned, sign]);
        self.convert(Bitcast, signed, Kind::F64)
    }

    /// The nearest `float` to `x`, which must be an `f64` if that is a half float.
    pub fn rounded(&mut self, x: Operand, float: Scalar) -> Operand {
        if !is_half(float) {
            return self.convert(FResize, x, Kind::holding(float));
        }
        let Half { shift, rebias, infinity } = Half::new(float);
        let size = self.op(FAbs, &[x]);
        let bits = self.convert(Bitcast, size, Kind::I64);

        // Adding just under half of the last place, and 1 more if that is odd, rounds to even.
        let kept = self.with(LShr, bits, shift);
        let is_odd = self.with(And, kept, 1);
        let nudged =
            self.with(Add, bits, ((1u64 << (shift - 1)) - 1).wrapping_sub(rebias << FRACTION));
        let nudged = self.op(Add, &[nudged, is_odd]);
        let normal = self.with(LShr, nudged, shift);
        let normal = self.with(UMin, normal, infinity);

        // The last place of this power of two is the least subnormal, so the addition rounds.
        let power = (rebias + 1 + shift) << FRACTION;
        let sum = self.with(FAdd, size, power);
        let sum = self.convert(Bitcast, sum, Kind::I64);
        let subnormal = self.with(Sub, sum, power);

        let is_small = self.compare(Order::Unsigned, bits, LESS, word((rebias + 1) << FRACTION));
        let number = self.select(is_small, subnormal, normal);
        let is_nan = self.compare(Order::Float, x, UNORDERED, x);
        let unsigned = self.select(is_nan, word(infinity | infinity >> 1), number);
        let signed = self.convert(Bitcast, x, Kind::I64);
        let top = self.with(LShr, signed, 48);
        let sign = self.with(And, top, float.sign_bit());
        let whole = self.op(Or, &[unsigned, sign]);
        self.convert(UResize, whole, Kind::I32)
    }

    /// Whichever neighbour of an inexact sum is odd, so that a second rounding is still right.
    fn sum_rounded_to_odd(&mut self, a: Operand, b: Operand) -> Operand {
        let sum = self.op(FAdd, &[a, b]);
        let of_b = self.op(FSub, &[sum, a]);
        let of_a = self.op(FSub, &[sum, of_b]);
        let lost = [self.op(FSub, &[a, of_a]), self.op(FSub, &[b, of_b])];
        let error = self.op(FAdd, &lost);
        let [bits, error_bits] = [sum, error].map(|x| self.convert(Bitcast, x, Kind::I64));
        let signs = self.op(Xor, &[bits, error_bits]);
        let overshot = self.with(LShr, signs, 63);
        let truncated = self.op(Sub, &[bits, overshot]);
        let odd = self.with(Or, truncated, 1);
        let odd = self.convert(Bitcast, odd, Kind::F64);
        // The error of a sum that is not finite is a NaN.
        let is_inexact = self.compare(Order::Float, error, LESS | GREATER, double(0.0));
        self.select(is_inexact, odd, sum)
    }

    fn integer_to_float(&mut self, prim: Prim, int: Scalar, float: Scalar, a: Operand) -> Operand {
        let mut a = if prim == SToFloat { self.signed(a, int) } else { self.widened(a) };
        if !is_half(float) {
            return self.convert(prim, a, Kind::holding(float));
        }
        if int.width() > f64::MANTISSA_DIGITS {
            // The bits that an `f64` would round away become a sticky bit.
            const LOW: u64 = (1 << (63 - FRACTION)) - 1;
            let low = self.with(And, a, LOW);
            let carried = self.with(Add, low, LOW);
            let marked = self.op(Or, &[a, carried]);
            let sticky = self.with(And, marked, !LOW);
            let lifted = self.with(Add, a, if prim == SToFloat { 1 << FRACTION } else { 0 });
            let is_exact = self.compare(Order::Unsigned, lifted, LESS, word(2 << FRACTION));
            a = self.select(is_exact, a, sticky);
        }
        let exact = self.convert(prim, a, Kind::holding(F64));
        self.rounded(exact, float)
    }

    fn float_to_integer(&mut self, prim: Prim, int: Scalar, x: Operand) -> Operand {
        let mut result = self.convert(prim, x, working(int));
        if int.width() < working(int).width() {
            let most = int.mask() >> 1;
            let bounds: &[_] = if prim == FloatToS {
                &[(SMin, most), (SMax, !most)]
            } else {
                &[(UMin, int.mask())]
            };
            for &(clamp, bound) in bounds {
                result = self.with(clamp, result, bound);
            }
        }
        self.wrap(result, int)
    }
}
