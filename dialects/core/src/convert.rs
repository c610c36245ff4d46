//! Conversions between number types.

use ovir_ir::Relation::{Any, Narrower, OneIndex, SameWidth, Wider};
use ovir_ir::{OpDef, Relation, Signature, TypeClass, ops, term};

const INT: TypeClass = TypeClass::SIZED_INT;
const FLOAT: TypeClass = TypeClass::FLOAT;

const fn within(class: TypeClass, relation: Relation) -> Signature {
    Signature::conversion(class, class, relation)
}

const TO_FLOAT: Signature = Signature::conversion(INT, FLOAT, Any);
const TO_INT: Signature = Signature::conversion(FLOAT, INT, Any);

ops! {
    TRUNC = OpDef::pure("core.trunc", "Keeps the low bits.", within(INT, Narrower), term!((UResize a)))
        .upstream("arith.trunci");
    ZEXT = OpDef::pure("core.zext", "Widens with zeros.", within(INT, Wider), term!((UResize a)))
        .upstream("arith.extui");
    SEXT = OpDef::pure("core.sext", "Widens with the sign.", within(INT, Wider), term!((SResize a)))
        .upstream("arith.extsi");
    INDEX_CAST = OpDef::pure("core.index_cast", "To or from index, widening with the sign.", within(TypeClass::INT, OneIndex), term!((SResize a)))
        .upstream("arith.index_cast");
    INDEX_CASTUI = OpDef::pure("core.index_castui", "To or from index, widening with zeros.", within(TypeClass::INT, OneIndex), term!((UResize a)))
        .upstream("arith.index_castui");

    SITOFP = OpDef::pure("core.sitofp", "Signed integer to the nearest float.", TO_FLOAT, term!((SToFloat a)))
        .cost(4).upstream("arith.sitofp");
    UITOFP = OpDef::pure("core.uitofp", "Unsigned integer to the nearest float.", TO_FLOAT, term!((UToFloat a)))
        .cost(4).upstream("arith.uitofp");
    // Upstream gives poison out of range, and no analysis bounds a float, so any operand may be.
    FPTOSI = OpDef::pure("core.fptosi", "Float to signed integer, saturating; NaN gives 0.", TO_INT, term!((FloatToS a)))
        .poison_when(term!(true)).cost(4).upstream("arith.fptosi");
    FPTOUI = OpDef::pure("core.fptoui", "Float to unsigned integer, saturating; NaN gives 0.", TO_INT, term!((FloatToU a)))
        .poison_when(term!(true)).cost(4).upstream("arith.fptoui");
    FPEXT = OpDef::pure("core.fpext", "To a wider float.", within(FLOAT, Wider), term!((FResize a)))
        .cost(2).upstream("arith.extf");
    FPTRUNC = OpDef::pure("core.fptrunc", "To the nearest narrower float.", within(FLOAT, Narrower), term!((FResize a)))
        .cost(2).upstream("arith.truncf");
    BITCAST = OpDef::pure("core.bitcast", "The same bits as another type.", within(INT.or(FLOAT), SameWidth), term!((Bitcast a)))
        .upstream("arith.bitcast");
}
