//! Integer arithmetic. It wraps, and shift amounts are unsigned, modulo the width.

use crate::signatures::{INT_BINARY, INT_UNARY};
use ovir_ir::{Hazard, OpDef, Term, ops, term};

const BY_ZERO: Hazard = Hazard { when: term!((Eq b 0)), trap: Some("division by zero") };
const UNSIGNED_DIVISION: &[Hazard] = &[BY_ZERO];
// `MIN / -1` wraps in Ovir and in Bril, but is undefined upstream and faults on x86.
const SIGNED_DIVISION: &[Hazard] =
    &[BY_ZERO, Hazard { when: term!((And (Eq a min) (Eq b ones))), trap: None }];

const SHIFT_TOO_FAR: Term = term!((Ult top_bit b));

ops! {
    ADD = OpDef::pure("core.add", "Sum.", INT_BINARY, term!((Add a b)))
        .commutative().upstream("arith.addi");
    SUB = OpDef::pure("core.sub", "Difference.", INT_BINARY, term!((Sub a b)))
        .upstream("arith.subi");
    MUL = OpDef::pure("core.mul", "Product.", INT_BINARY, term!((Mul a b)))
        .commutative().cost(3).upstream("arith.muli");
    SMULH = OpDef::pure("core.smulh", "High half of the signed product.", INT_BINARY, term!((SMulHigh a b)))
        .commutative().cost(4);
    UMULH = OpDef::pure("core.umulh", "High half of the unsigned product.", INT_BINARY, term!((UMulHigh a b)))
        .commutative().cost(4);

    SDIV = OpDef::pure("core.sdiv", "Signed quotient, rounded towards zero.", INT_BINARY, term!((SDiv a b)))
        .hazards(SIGNED_DIVISION).cost(20).upstream("arith.divsi");
    UDIV = OpDef::pure("core.udiv", "Unsigned quotient, rounded down.", INT_BINARY, term!((UDiv a b)))
        .hazards(UNSIGNED_DIVISION).cost(18).upstream("arith.divui");
    SREM = OpDef::pure("core.srem", "Signed remainder, with the sign of the dividend.", INT_BINARY, term!((SRem a b)))
        .hazards(SIGNED_DIVISION).cost(20).upstream("arith.remsi");
    UREM = OpDef::pure("core.urem", "Unsigned remainder.", INT_BINARY, term!((URem a b)))
        .hazards(UNSIGNED_DIVISION).cost(18).upstream("arith.remui");
    FLOORDIV = OpDef::pure("core.floordiv", "Signed quotient, rounded down.", INT_BINARY,
        term!((Select (And (not (Or (Eq b 0) (Eq (SRem a b) 0))) (Slt (Xor a b) 0)) (Sub (SDiv a b) 1) (SDiv a b))))
        .hazards(SIGNED_DIVISION).cost(24).upstream("arith.floordivsi");
    CEILDIV = OpDef::pure("core.ceildiv", "Signed quotient, rounded up.", INT_BINARY,
        term!((Select (Or (Or (Eq b 0) (Eq (SRem a b) 0)) (Slt (Xor a b) 0)) (SDiv a b) (Add (SDiv a b) 1))))
        .hazards(SIGNED_DIVISION).cost(24).upstream("arith.ceildivsi");
    UCEILDIV = OpDef::pure("core.uceildiv", "Unsigned quotient, rounded up.", INT_BINARY,
        term!((Select (Or (Eq b 0) (Eq (URem a b) 0)) (UDiv a b) (Add (UDiv a b) 1))))
        .hazards(UNSIGNED_DIVISION).cost(22).upstream("arith.ceildivui");

    AND = OpDef::pure("core.and", "Bitwise and.", INT_BINARY, term!((And a b)))
        .commutative().upstream("arith.andi");
    OR = OpDef::pure("core.or", "Bitwise or.", INT_BINARY, term!((Or a b)))
        .commutative().upstream("arith.ori");
    XOR = OpDef::pure("core.xor", "Bitwise exclusive or.", INT_BINARY, term!((Xor a b)))
        .commutative().upstream("arith.xori");
    SHL = OpDef::pure("core.shl", "Shift left.", INT_BINARY, term!((Shl a b)))
        .poison_when(SHIFT_TOO_FAR).upstream("arith.shli");
    LSHR = OpDef::pure("core.lshr", "Shift right, filling with zeros.", INT_BINARY, term!((LShr a b)))
        .poison_when(SHIFT_TOO_FAR).upstream("arith.shrui");
    ASHR = OpDef::pure("core.ashr", "Shift right, filling with the sign.", INT_BINARY, term!((AShr a b)))
        .poison_when(SHIFT_TOO_FAR).upstream("arith.shrsi");

    SMIN = OpDef::pure("core.smin", "Signed minimum.", INT_BINARY, term!((SMin a b)))
        .commutative().upstream("arith.minsi");
    SMAX = OpDef::pure("core.smax", "Signed maximum.", INT_BINARY, term!((SMax a b)))
        .commutative().upstream("arith.maxsi");
    UMIN = OpDef::pure("core.umin", "Unsigned minimum.", INT_BINARY, term!((UMin a b)))
        .commutative().upstream("arith.minui");
    UMAX = OpDef::pure("core.umax", "Unsigned maximum.", INT_BINARY, term!((UMax a b)))
        .commutative().upstream("arith.maxui");
    ABS = OpDef::pure("core.abs", "Absolute value; the minimum is its own.", INT_UNARY, term!((SMax a (Sub 0 a))))
        .upstream("math.absi");
    POPCOUNT = OpDef::pure("core.popcount", "Count of one bits.", INT_UNARY, term!((Popcount a)))
        .cost(2).upstream("math.ctpop");
    CLZ = OpDef::pure("core.clz", "Count of leading zero bits.", INT_UNARY, term!((Clz a)))
        .cost(2).upstream("math.ctlz");
    CTZ = OpDef::pure("core.ctz", "Count of trailing zero bits.", INT_UNARY, term!((Ctz a)))
        .cost(2).upstream("math.cttz");
}
