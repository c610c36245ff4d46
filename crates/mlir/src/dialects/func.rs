//! `func`, `cf` and `builtin`.

use super::arith::{COLON, TO};
use super::{DOC, table};
use ovir_core::syntax::{self as core, ARG_ATTRS, RES_ATTRS};
use ovir_ir::{Meaning, OpDef, attr};
use ovir_syntax::Piece::{self, *};
use ovir_syntax::Ty::{self, Listed, T};
use ovir_syntax::{Clause, Draft, Fit, OPERAND_LIST, Parsed, Parser, Parts, Printer, Syntax};

static FUNC: Syntax = core::FUNC.default_dialect("func");

ovir_syntax::forms! {
    CONSTANT = [Gives(T), Dictionary, Symbol(attr::VALUE), COLON, Type(T)];
    CALL_INDIRECT = [
        Operand(T), Token("("), Operands(Listed), Token(")"), Dictionary, COLON, Type(T), Custom(&Callee)
    ].properties(&[ARG_ATTRS, RES_ATTRS]);
    CONVERSION = [Piece::TYPED_OPERANDS, TO, ResultTypes, Dictionary];
}

pub static OPS: &[OpDef] = table! {
    OPERAND_LIST: terminator => ["func.return"];
    ovir_direct::syntax::CALL => ["func.call"];
    CALL_INDIRECT => ["func.call_indirect"];
    CONSTANT => ["func.constant"];
    core::CHECK => ["cf.assert"];
    core::JUMP: terminator => ["cf.br"];
    core::BRANCH: terminator => ["cf.cond_br"];
    core::SWITCH: terminator => ["cf.switch"];
    CONVERSION => ["builtin.unrealized_conversion_cast"];
};

pub static FUNCTION: OpDef = OpDef::new("func.func", DOC, Meaning::Function).interfaces(&[&FUNC]);

/// No text: the types of the arguments and the results are those of the function type `T`.
struct Callee;

const NOT_A_FUNCTION: &str = "needs a function to call";

impl Clause for Callee {
    fn parse<'a>(&self, _: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        let signature = op.bound(T).and_then(ovir_ir::Type::as_function);
        let (params, results) = signature.ok_or_else(|| op.error(NOT_A_FUNCTION))?;
        results.iter().for_each(|&ty| op.gives(Ty::Is(ty)));
        op.list_types(params)
    }

    fn print<'a>(&self, _: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        let (params, results) = op.bound(T)?.as_function().ok_or(NOT_A_FUNCTION)?;
        let (arguments, given) = (op.listed(), op.results());
        op.check_types(arguments, params.iter().copied())?;
        op.check_types(given, results.iter().copied())
    }
}
