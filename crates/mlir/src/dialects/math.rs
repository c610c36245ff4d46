//! `math`.

use super::arith::{BINARY, COLON, COMMA, FAST_MATH, FLOAT_BINARY, FLOAT_UNARY, TO, TRUTH};
use super::table;
use ovir_ir::OpDef;
use ovir_syntax::Piece::*;
use ovir_syntax::Ty::{T, U};

ovir_syntax::forms! {
    UNARY = [Gives(T), Operand(T), Dictionary, COLON, Type(T)];
    CLASSIFY = [Gives(TRUTH), Operand(T), Dictionary, COLON, Type(T)].properties(&["fastmath"]);
    FMA = [Gives(T), Operand(T), COMMA, Operand(T), COMMA, Operand(T), FAST_MATH, Dictionary, COLON, Type(T)];
    CLAMPF = [
        Gives(T), Operand(T), TO, Token(" ["), Operand(T), COMMA, Operand(T), Token("]"),
        FAST_MATH, Dictionary, COLON, Type(T)
    ];
    SINCOS = [Gives(T), Gives(T), Operand(T), FAST_MATH, Dictionary, COLON, Type(T)];
    FPOWI = [Gives(T), Operand(T), COMMA, Operand(U), FAST_MATH, Dictionary, COLON, Type(T), COMMA, Type(U)];
}

pub static OPS: &[OpDef] = table! {
    UNARY => ["math.absi", "math.ctlz", "math.cttz", "math.ctpop"];
    BINARY => ["math.ipowi"];
    FLOAT_UNARY => [
        "math.absf", "math.sqrt", "math.rsqrt", "math.cbrt", "math.erf", "math.erfc",
        "math.ceil", "math.floor", "math.round", "math.roundeven", "math.trunc",
        "math.exp", "math.exp2", "math.expm1", "math.log", "math.log10", "math.log1p", "math.log2",
        "math.sin", "math.cos", "math.tan", "math.asin", "math.acos", "math.atan",
        "math.sinh", "math.cosh", "math.tanh", "math.asinh", "math.acosh", "math.atanh"
    ];
    FLOAT_BINARY => ["math.atan2", "math.copysign", "math.powf"];
    CLASSIFY => ["math.isfinite", "math.isinf", "math.isnan", "math.isnormal"];
    FMA => ["math.fma"];
    CLAMPF => ["math.clampf"];
    SINCOS => ["math.sincos"];
    FPOWI => ["math.fpowi"];
};
