//! `func`, `cf` and `builtin`.

use super::arith::TO;
use super::{DOC, table};
use ovir_core::syntax as core;
use ovir_ir::{Meaning, OpDef};
use ovir_syntax::Piece::{self, *};
use ovir_syntax::{OPERAND_LIST, Syntax};

static FUNC: Syntax = core::FUNC.default_dialect("func");

ovir_syntax::forms! {
    CONVERSION = [Piece::TYPED_OPERANDS, TO, ResultTypes, Dictionary];
}

pub static OPS: &[OpDef] = table! {
    OPERAND_LIST: terminator => ["func.return"];
    ovir_direct::syntax::CALL => ["func.call"];
    ovir_direct::syntax::CALL_VALUE => ["func.call_indirect"];
    core::FUNCTION => ["func.constant"];
    core::CHECK => ["cf.assert"];
    core::JUMP: terminator => ["cf.br"];
    core::BRANCH: terminator => ["cf.cond_br"];
    core::SWITCH: terminator => ["cf.switch"];
    CONVERSION => ["builtin.unrealized_conversion_cast"];
};

pub static FUNCTION: OpDef = OpDef::new("func.func", DOC, Meaning::Function).interfaces(&[&FUNC]);
