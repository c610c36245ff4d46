//! `arith`.

use super::clauses::{Flags, Keyword};
use super::{passed_through, table};
use ovir_ir::{OpDef, ResultTerms, Shaped, Type as IrType, TypeData, term};
use ovir_syntax::Piece::{self, *};
use ovir_syntax::Ty::{self, T, U, V};
use ovir_syntax::{Clause, Draft, Fit, Parsed, Parser, Parts, Printer, forms};

pub const PREDICATE: &str = "predicate";
pub const ROUNDING_MODE: &str = "roundingmode";

#[rustfmt::skip]
pub const INT_PREDICATES: &[&str] = &["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
#[rustfmt::skip]
pub const FLOAT_PREDICATES: &[&str] = &[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
    "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true",
];
const ROUNDING_MODES: &[&str] =
    &["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"];

pub static OVERFLOW_FLAGS: Flags =
    Flags { keyword: "overflow", property: "overflowFlags", flags: &["none", "nsw", "nuw"] };
pub static FAST_MATH_FLAGS: Flags = Flags {
    keyword: "fastmath",
    property: "fastmath",
    flags: &["none", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "fast"],
};

pub(super) const FAST_MATH: Piece = Custom(&FAST_MATH_FLAGS);
const OVERFLOW: Piece = Custom(&OVERFLOW_FLAGS);
const ROUNDING: Piece = Custom(&Keyword {
    is_optional: true,
    ..Keyword::new(ROUNDING_MODE, IrType::I32, ROUNDING_MODES)
});
pub(super) const COMMA: Piece = Token(",");
pub(super) const COLON: Piece = Token(":");
pub(super) const TO: Piece = Token("to");

/// `i1`, in the shape of `T` if it has one.
pub(super) const TRUTH: Ty = Ty::Of(|ty| match ty.data() {
    TypeData::Shaped(shaped) => {
        Some(IrType::new(&TypeData::Shaped(Shaped { element: IrType::I1, ..shaped.clone() })))
    }
    _ => Some(IrType::I1),
});

forms! {
    pub(super) BINARY = [Gives(T), Operand(T), COMMA, Operand(T), Dictionary, COLON, Type(T)];
    WRAPPING = [Gives(T), Operand(T), COMMA, Operand(T), OVERFLOW, Dictionary, COLON, Type(T)];
    EXACT = [Gives(T), Operand(T), COMMA, Operand(T), Flag("exact", "isExact"), Dictionary, COLON, Type(T)];
    WITH_CARRY = [Gives(T), Gives(U), Operand(T), COMMA, Operand(T), Dictionary, COLON, Type(T), COMMA, Type(U)];
    WITH_HIGH_HALF = [Gives(T), Gives(T), Operand(T), COMMA, Operand(T), Dictionary, COLON, Type(T)];
    pub(super) FLOAT_UNARY = [Gives(T), Operand(T), FAST_MATH, Dictionary, COLON, Type(T)];
    pub(super) FLOAT_BINARY = [Gives(T), Operand(T), COMMA, Operand(T), FAST_MATH, Dictionary, COLON, Type(T)];
    TRUNCI = [Gives(U), Operand(T), OVERFLOW, Dictionary, COLON, Type(T), TO, Type(U)];
    EXTF = [Gives(U), Operand(T), FAST_MATH, Dictionary, COLON, Type(T), TO, Type(U)];
    TRUNCF = [Gives(U), Operand(T), ROUNDING, FAST_MATH, Dictionary, COLON, Type(T), TO, Type(U)];
    SCALING_EXTF = [
        Gives(V), Operand(T), COMMA, Operand(U), FAST_MATH, Dictionary,
        COLON, Type(T), COMMA, Type(U), TO, Type(V)
    ];
    SCALING_TRUNCF = [
        Gives(V), Operand(T), COMMA, Operand(U), ROUNDING, FAST_MATH, Dictionary,
        COLON, Type(T), COMMA, Type(U), TO, Type(V)
    ];
    CMPI = [
        Gives(TRUTH), Custom(&Keyword::new(PREDICATE, IrType::I64, INT_PREDICATES)),
        COMMA, Operand(T), COMMA, Operand(T), Dictionary, COLON, Type(T)
    ];
    CMPF = [
        Gives(TRUTH), Custom(&Keyword::new(PREDICATE, IrType::I64, FLOAT_PREDICATES)),
        COMMA, Operand(T), COMMA, Operand(T), FAST_MATH, Dictionary, COLON, Type(T)
    ];
    SELECT = [Gives(T), Operand(U), COMMA, Operand(T), COMMA, Operand(T), Dictionary, COLON, Custom(&SelectTypes)];
}

pub static OPS: &[OpDef] = table! {
    ovir_core::syntax::CONST => ["arith.constant"];
    BINARY => [
        "arith.ceildivui", "arith.ceildivsi", "arith.floordivsi", "arith.remui", "arith.remsi",
        "arith.andi", "arith.ori", "arith.xori", "arith.maxsi", "arith.maxui", "arith.minsi", "arith.minui"
    ];
    WRAPPING => ["arith.addi", "arith.subi", "arith.muli", "arith.shli"];
    EXACT => ["arith.divui", "arith.divsi", "arith.shrui", "arith.shrsi"];
    FLOAT_UNARY => ["arith.negf"];
    FLOAT_BINARY => [
        "arith.addf", "arith.subf", "arith.mulf", "arith.divf", "arith.remf",
        "arith.maximumf", "arith.maxnumf", "arith.minimumf", "arith.minnumf"
    ];
    ovir_mem::syntax::CAST => [
        "arith.extui", "arith.extsi", "arith.uitofp", "arith.sitofp", "arith.fptoui", "arith.fptosi",
        "arith.index_cast", "arith.index_castui", "arith.bitcast"
    ];
    TRUNCI => ["arith.trunci"];
    EXTF => ["arith.extf"];
    TRUNCF => ["arith.truncf"];
    SCALING_EXTF => ["arith.scaling_extf"];
    SCALING_TRUNCF => ["arith.scaling_truncf"];
    CMPI => ["arith.cmpi"];
    CMPF => ["arith.cmpf"];
    SELECT => ["arith.select"];
};

/// The ops with two results, which no native op has. They pass through, but can be run.
pub static EXTENDED: &[OpDef] = &[
    passed_through("arith.addui_extended")
        .interfaces(&[&WITH_CARRY, &ResultTerms(&[term!((Add a b)), term!((Ult (Add a b) a))])]),
    passed_through("arith.mulsi_extended")
        .interfaces(&[&WITH_HIGH_HALF, &ResultTerms(&[term!((Mul a b)), term!((SMulHigh a b))])]),
    passed_through("arith.mului_extended")
        .interfaces(&[&WITH_HIGH_HALF, &ResultTerms(&[term!((Mul a b)), term!((UMulHigh a b))])]),
];

/// The condition's type `U` unless it is `i1`, and then `T`.
struct SelectTypes;

impl Clause for SelectTypes {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        let first = p.ty()?;
        let (condition, result) = if p.eat(",") { (first, p.ty()?) } else { (IrType::I1, first) };
        op.bind(U, condition);
        op.bind(T, result);
        Ok(())
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        if op.bound(U)? != IrType::I1 {
            op.unify(TRUTH, op.bound(U)?)?;
            p.pieces(op, &[Type(U), COMMA])?;
        }
        op.bound(T).map(|ty| p.ty(ty))
    }
}
