//! The forms of tuples: `tuple %a, %b : tuple<i32, f32>` and `extract %t[1] : tuple<i32, f32>`.

use ovir_ir::{Attr, Type, attr};
use ovir_syntax::Piece::{self, Custom, Dictionary, Gives, Integer, Operand, Operands, Token};
use ovir_syntax::Ty::{self, Listed, T};
use ovir_syntax::{Clause, Draft, Fit, Parsed, Parser, Parts, Printer};

ovir_syntax::forms! {
    pub TUPLE = [Gives(T), Operands(Listed), Dictionary, Token(":"), Piece::Type(T), Custom(&AllFields)];
    pub EXTRACT = [
        Operand(T), Token("["), Integer(attr::FIELD, Type::I64), Token("]"), Dictionary,
        Token(":"), Piece::Type(T), Custom(&OneField)
    ];
}

const NOT_A_TUPLE: &str = "needs a tuple type";

/// No text: the types of the operands are the fields of `T`.
struct AllFields;

impl Clause for AllFields {
    fn parse<'a>(&self, _: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        op.list_types(op.bound(T).and_then(Type::as_tuple).ok_or_else(|| op.error(NOT_A_TUPLE))?)
    }

    fn print<'a>(&self, _: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        let (fields, operands) = (op.bound(T)?.as_tuple().ok_or(NOT_A_TUPLE)?, op.listed());
        op.check_types(operands, fields.iter().copied())
    }
}

/// No text: the type of the result is the field of `T` that the op picks.
struct OneField;

fn field(tuple: Option<Type>, index: Option<&Attr>) -> Fit<Ty> {
    let fields = tuple.and_then(Type::as_tuple).ok_or(NOT_A_TUPLE)?;
    let field = match index {
        Some(&Attr::Number(index, _)) => usize::try_from(index).ok().and_then(|at| fields.get(at)),
        _ => None,
    };
    field.copied().map(Ty::Is).ok_or("picks a field that its tuple does not have")
}

impl Clause for OneField {
    fn parse<'a>(&self, _: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        let index = op.take(attr::FIELD);
        op.gives(field(op.bound(T), index.as_ref()).map_err(|why| op.error(why))?);
        index.into_iter().for_each(|index| op.set(attr::FIELD, index));
        Ok(())
    }

    fn print<'a>(&self, _: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        op.gives(field(op.bound(T).ok(), op.get(attr::FIELD))?)
    }
}
