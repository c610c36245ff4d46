//! The custom forms of the dialect's ops, which the upstream ops that they mirror share. A pure op
//! needs none: its signature gives it one.

mod branches;
pub mod calls;
mod function;
mod tuples;

pub use branches::{BRANCH, CASE_VALUES, JUMP, SWITCH};
pub use function::{FUNC, FUNCTION};
pub use tuples::{EXTRACT, TUPLE};

use ovir_ir::{Attr, Type, attr};
use ovir_syntax::Piece::{self, Arrow, Custom, Dictionary, Flag, Gives, Operand, Region, Token};
use ovir_syntax::{Clause, Draft, Fit, Parsed, Parser, Parts, Printer, Syntax, Ty};

pub static CONST: Syntax = Syntax::new(&[Dictionary, Custom(&TypedValue)]);
pub static UNDEF: Syntax = Syntax::new(&[Gives(Ty::T), Dictionary, Token(":"), Piece::Type(Ty::T)]);
pub static NOP: Syntax = Syntax::new(&[Dictionary]);
pub static CHECK: Syntax = Syntax::new(&[Operand(Ty::BOOL), THEN_MESSAGE, Dictionary]);
pub static SCOPE: Syntax =
    Syntax::new(&[Arrow, Flag("no_inline", attr::NO_INLINE), Region, Dictionary]);
pub static UNREACHABLE: Syntax = Syntax::new(&[Custom(&Message { opener: "" }), Dictionary]);

const THEN_MESSAGE: Piece = Custom(&Message { opener: "," });

// The message comes last, since a string would take a type that followed it as its own.
ovir_syntax::forms! {
    pub CHECK_BOUND = [
        Gives(Ty::T), Operand(Ty::T), Token(","), Operand(Ty::T),
        Dictionary, Token(":"), Piece::Type(Ty::T), THEN_MESSAGE
    ];
    pub CHECK_BOUNDS = [
        Gives(Ty::T), Operand(Ty::T), Token(","), Operand(Ty::T), Token(","), Operand(Ty::T),
        Dictionary, Token(":"), Piece::Type(Ty::T), THEN_MESSAGE
    ];
    pub CHECK_INDEX = [
        Gives(Ty::INDEX), Operand(Ty::INDEX), Token(","), Operand(Ty::T),
        Token("dim"), Piece::Integer(attr::DIMENSION, Type::I64),
        Dictionary, Token(":"), Piece::Type(Ty::T), THEN_MESSAGE
    ];
}

/// `42 : i32`: an attribute whose type is the result's. A character is kept as an `i32`, and a
/// tile as one of its lanes.
struct TypedValue;

fn type_of(value: &Attr) -> Option<Type> {
    match *value {
        Attr::Number(_, ty) | Attr::Elements(ty, _) => Some(ty),
        Attr::Opaque(_, ty) => ty,
        _ => None,
    }
}

impl Clause for TypedValue {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        let value = match p.attr()? {
            Attr::Number(bit, ty) if ty == Type::I1 && p.eat(":") => match p.ty()? {
                mask if mask.element() == ty => Attr::Number(bit, mask),
                other => {
                    return Err(op.error(&format!("cannot give a truth value the type {other}")));
                }
            },
            value => value,
        };
        op.gives(Ty::Is(type_of(&value).ok_or_else(|| op.error("needs a value with a type"))?));
        match value {
            Attr::Number(code, ty) if ty == Type::CHAR => {
                op.set(attr::VALUE, Attr::Number(code, Type::I32));
            }
            Attr::Number(bits, ty) => op.set(attr::VALUE, Attr::Number(bits, ty.element())),
            value => op.set(attr::VALUE, value),
        }
        Ok(())
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        op.gives(Ty::T)?;
        let result = op.bound(Ty::T)?;
        match op.property(attr::VALUE, Some)? {
            &Attr::Number(code, ty) if (ty, result) == (Type::I32, Type::CHAR) => {
                p.attr(&Attr::Number(code, result));
            }
            value if type_of(value) == Some(result) => p.attr(value),
            value @ &Attr::Number(_, ty) if ty == result.element() => {
                p.untyped_attr(value);
                p.token(":");
                p.ty(result);
            }
            _ => return Err("needs a value of the type of its result"),
        }
        Ok(())
    }

    fn properties(&self) -> &[&'static str] {
        &[attr::VALUE]
    }
}

/// An optional string, after the token `opener` if that is not empty.
struct Message {
    opener: &'static str,
}

impl Clause for Message {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        let is_present = if self.opener.is_empty() { p.at("\"") } else { p.eat(self.opener) };
        if is_present {
            op.set(attr::MESSAGE, p.attr()?);
        }
        Ok(())
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        if let Some(message) = op.string(attr::MESSAGE)? {
            p.attach(self.opener);
            p.attr(&Attr::String(message));
        }
        Ok(())
    }

    fn properties(&self) -> &[&'static str] {
        &[attr::MESSAGE]
    }
}
