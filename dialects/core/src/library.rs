//! Functions of the maths library. They are pure, but never folded: libraries round differently.

use crate::signatures::{FLOAT_BINARY, FLOAT_UNARY};
use ovir_ir::{LibraryFn, OpDef, Prim, ops, term};

/// The op `core.NAME`, which is upstream's `math.NAME` and C's `NAME` unless told otherwise.
macro_rules! library {
    ($name:literal, $doc:literal, $eval:path) => {
        library!($name, concat!("math.", $name), $doc, FLOAT_UNARY, |a, _| $eval(a), a)
    };
    ($name:literal, $upstream:expr, $doc:literal, $signature:expr, $eval:expr, $($arg:tt)+) => {{
        const CALL: Prim = Prim::Library(&LibraryFn { name: $name, eval: $eval });
        OpDef::pure(concat!("core.", $name), $doc, $signature, term!(({CALL} $($arg)+)))
            .cost(40)
            .upstream($upstream)
    }};
}

/// `libm`'s gives a number for some operands below -1.
fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

ops! {
    EXP = library!("exp", "e to a power.", f64::exp);
    EXP2 = library!("exp2", "2 to a power.", f64::exp2);
    EXPM1 = library!("expm1", "e to a power, less one.", f64::exp_m1);
    LOG = library!("log", "Natural logarithm.", f64::ln);
    LOG2 = library!("log2", "Logarithm to base 2.", f64::log2);
    LOG10 = library!("log10", "Logarithm to base 10.", f64::log10);
    LOG1P = library!("log1p", "Natural logarithm of one more than the operand.", f64::ln_1p);
    CBRT = library!("cbrt", "Cube root.", f64::cbrt);
    SIN = library!("sin", "Sine.", f64::sin);
    COS = library!("cos", "Cosine.", f64::cos);
    TAN = library!("tan", "Tangent.", f64::tan);
    ASIN = library!("asin", "Inverse sine.", f64::asin);
    ACOS = library!("acos", "Inverse cosine.", f64::acos);
    ATAN = library!("atan", "Inverse tangent.", f64::atan);
    SINH = library!("sinh", "Hyperbolic sine.", f64::sinh);
    COSH = library!("cosh", "Hyperbolic cosine.", f64::cosh);
    TANH = library!("tanh", "Hyperbolic tangent.", f64::tanh);
    ASINH = library!("asinh", "Inverse hyperbolic sine.", libm::asinh);
    ACOSH = library!("acosh", "Inverse hyperbolic cosine.", acosh);
    ATANH = library!("atanh", "Inverse hyperbolic tangent.", libm::atanh);
    ERF = library!("erf", "Error function.", libm::erf);
    ERFC = library!("erfc", "One less the error function.", libm::erfc);
    POW = library!("pow", "math.powf", "The first operand to the power of the second.", FLOAT_BINARY, f64::powf, a b);
    ATAN2 = library!("atan2", "math.atan2", "The angle of the point (second operand, first operand).", FLOAT_BINARY, f64::atan2, a b);
}
