//! The primitives on integers of any width, in terms of those on 32 and 64 bits.
//!
//! A narrow integer is kept zero-extended, so only what can set its upper bits clears them again,
//! and only what reads its sign extends it.

use super::builder::Builder;
use crate::machine::{EQUAL, Kind, LESS, Operand, Order};
use ovir_ir::Prim::{self, *};
use ovir_ir::{Domain, Scalar};

impl Domain for Builder {
    type Value = Operand;

    fn constant(&mut self, scalar: Scalar, bits: u64) -> Operand {
        Kind::holding(scalar).constant(bits)
    }

    fn apply(&mut self, prim: Prim, from: Scalar, to: Scalar, args: &[Operand]) -> Operand {
        match (prim, args) {
            (Select, &[condition, then, otherwise]) => self.select(condition, then, otherwise),
            (Bitcast, &[a]) => self.convert(Bitcast, a, Kind::holding(to)),
            _ if from.is_float() || to.is_float() => self.on_floats(prim, from, to, args),
            (_, &[a, b]) => self.binary(prim, from, a, b),
            _ => self.unary(prim, from, to, args[0]),
        }
    }
}

/// The kind in which integers of type `int` are computed.
pub fn working(int: Scalar) -> Kind {
    if int.width() <= 32 { Kind::I32 } else { Kind::I64 }
}

/// How many bits of that kind `int` leaves over.
fn spare(int: Scalar) -> u64 {
    (working(int).width() - int.width()).into()
}

impl Builder {
    /// `a` of type `int`, sign-extended to its working kind.
    pub fn signed(&mut self, a: Operand, int: Scalar) -> Operand {
        let a = self.widened(a);
        let raised = self.with(Shl, a, spare(int));
        self.with(AShr, raised, spare(int))
    }

    /// The low bits of `a`, as an integer of type `int`.
    pub fn wrap(&mut self, a: Operand, int: Scalar) -> Operand {
        let a = self.convert(UResize, a, working(int));
        let low = self.with(And, a, int.mask());
        self.fitting(low, int)
    }

    /// Likewise for an `a` that has no other bits.
    pub fn fitting(&mut self, a: Operand, int: Scalar) -> Operand {
        match Kind::holding(int) {
            Kind::Bool if a.kind() != Kind::Bool => self.is_nonzero(a),
            kind => self.convert(UResize, a, kind),
        }
    }

    fn unary(&mut self, prim: Prim, from: Scalar, to: Scalar, a: Operand) -> Operand {
        let wide = self.widened(a);
        let result = match prim {
            UResize | SResize if to.width() < from.width() => return self.wrap(a, to),
            SResize => {
                let a = self.signed(a, from);
                let extended = self.convert(SResize, a, working(to));
                return self.wrap(extended, to);
            }
            UResize => a,
            Clz => {
                let count = self.op(Clz, &[wide]);
                self.with(Sub, count, spare(from))
            }
            Ctz => {
                let stopped = self.with(Or, wide, !from.mask());
                self.op(Ctz, &[stopped])
            }
            _ => self.op(prim, &[wide]),
        };
        self.fitting(result, to)
    }

    fn binary(&mut self, prim: Prim, int: Scalar, a: Operand, b: Operand) -> Operand {
        match prim {
            And | Or | Xor => return self.op(prim, &[a, b]),
            Eq => return self.compare(Order::Unsigned, a, EQUAL, b),
            Ult => return self.compare(Order::Unsigned, a, LESS, b),
            _ => {}
        }
        let may_be_zero = self.nonzero != Some(b);
        let is_signed = matches!(prim, Slt | SMulHigh | SDiv | SRem | SMin | SMax);
        let [a, b] = [(a, is_signed || prim == AShr), (b, is_signed)]
            .map(|(x, is_signed)| if is_signed { self.signed(x, int) } else { self.widened(x) });
        let result = match prim {
            Slt => return self.compare(Order::Signed, a, LESS, b),
            SDiv | UDiv | SRem | URem => self.divide(prim, int, a, b, may_be_zero),
            // With one factor at the top of its register, the high half starts at the right bit.
            SMulHigh | UMulHigh => {
                let raised = self.with(Shl, a, spare(int));
                self.op(prim, &[raised, b])
            }
            Shl | LShr | AShr if spare(int) > 0 => {
                let amount = self.with(URem, b, int.width().into());
                self.op(prim, &[a, amount])
            }
            _ => self.op(prim, &[a, b]),
        };
        match prim {
            UDiv | URem | UMin | UMax | UMulHigh | LShr => self.fitting(result, int),
            _ => self.wrap(result, int),
        }
    }

    /// Divides by 1 where a machine would fault, and mends the result.
    fn divide(
        &mut self,
        prim: Prim,
        int: Scalar,
        a: Operand,
        b: Operand,
        may_be_zero: bool,
    ) -> Operand {
        let ([zero, one], never) =
            ([0, 1].map(|bits| a.kind().constant(bits)), Kind::Bool.constant(0));
        let by_zero = if may_be_zero { self.equals(b, 0) } else { never };
        let may_overflow = matches!(prim, SDiv | SRem) && spare(int) == 0;
        let by_minus_one = if may_overflow { self.equals(b, u64::MAX) } else { never };
        let would_fault = self.op(Or, &[by_zero, by_minus_one]);
        let divisor = self.select(would_fault, one, b);
        let mut result = self.op(prim, &[a, divisor]);
        if prim == SDiv {
            let negated = self.op(Sub, &[zero, a]);
            result = self.select(by_minus_one, negated, result);
        }
        self.select(by_zero, if matches!(prim, SDiv | UDiv) { zero } else { a }, result)
    }
}
