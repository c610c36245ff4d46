//! The custom forms of the dialect's ops, which the upstream ops that they mirror share.

use ovir_ir::{Attr, Shaped, ShapedKind, Type as IrType, TypeData, attr};
use ovir_syntax::Piece::*;
use ovir_syntax::Ty::{T, U};
use ovir_syntax::{Clause, Draft, Fit, GENERIC_ONLY, Parsed, Parser, Parts, Printer, Ty};

pub const ALIGNMENT: &str = "alignment";
const ACCESS: &[&str] = &[ALIGNMENT, "nontemporal"];

/// A pointer counts its cells with an `i64`, and a buffer with an `index`.
const SIZE: Ty =
    Ty::Of(|ty| Some(if ty.as_buffer().is_some() { IrType::INDEX } else { IrType::I64 }));

ovir_syntax::forms! {
    pub ALLOC = [
        Gives(T), Token("("), Operands(SIZE), Token(")"),
        IfOperands(&[Token("["), Operands(Ty::INDEX), Token("]")]), Dictionary, Token(":"), Type(T)
    ].segments(2).properties(&[ALIGNMENT]);
    pub SIZED_ALLOC = [
        Gives(T), Operand(Ty::Is(IrType::I64)), Token("for"), Token(" ("), Operands(SIZE), Token(")"),
        Dictionary, Token(":"), Type(T)
    ].properties(&[ALIGNMENT]);
    pub FREE = [Operand(T), Dictionary, Token(":"), Type(T)];
    pub GLOBAL = [Custom(&Global), Dictionary].properties(&[ALIGNMENT]);
    pub GET_GLOBAL = [Gives(T), Symbol(attr::GLOBAL_NAME), Token(":"), Type(T), Dictionary];
    pub LEA = [Gives(T), Operand(T), Token(","), Operand(Ty::Lanes(IrType::I64)), Dictionary, Token(":"), Type(T)];
    pub FIELD = [
        Gives(U), Operand(T), Token("["), Integer(attr::FIELD, IrType::I64), Token("]"), Dictionary,
        Token(":"), Type(T), Token("to"), Type(U)
    ];
    pub BEGIN = [Gives(Ty::Is(IrType::TOKEN)), Dictionary];
    pub LOAD = [Gives(Ty::CELL), Operand(T), Subscripts, Dictionary, Token(":"), Type(T)].properties(ACCESS);
    pub STORE = [Operand(Ty::CELL), Token(","), Operand(T), Subscripts, Dictionary, Token(":"), Type(T)]
        .properties(ACCESS);
    pub COPY = [Operand(T), Token(","), Operand(U), Dictionary, Token(":"), Type(T), Token("to"), Type(U)];
    pub DIM = [Gives(Ty::INDEX), Dictionary, Operand(T), Token(","), Operand(Ty::INDEX), Token(":"), Type(T)];
    pub CAST = [Gives(U), Operand(T), Dictionary, Token(":"), Type(T), Token("to"), Type(U)];
}

/// `"private" constant @name : memref<2xi32> = dense<[1, 2]>`.
struct Global;

/// The plain tensor with the shape and the elements of `ty`.
fn contents(ty: IrType) -> Option<IrType> {
    let TypeData::Shaped(shaped) = ty.data().clone() else { return None };
    let tensor = Shaped { kind: ShapedKind::Tensor, layout: None, space: None, ..shaped };
    Some(IrType::new(&TypeData::Shaped(tensor)))
}

impl Clause for Global {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        if p.at("\"") {
            op.set(attr::SYM_VISIBILITY, Attr::string(&p.string()?));
        }
        p.pieces(op, &[Flag("constant", attr::CONSTANT)])?;
        op.set(attr::SYM_NAME, Attr::String(p.symbol()?));
        p.expect(":")?;
        let ty = p.ty()?;
        op.set(attr::GLOBAL_TYPE, Attr::Type(ty));
        if p.eat("=") {
            let is_unwritten = p.eat("uninitialized");
            let value = if is_unwritten { Attr::Unit } else { p.attr_of_type(contents(ty))? };
            op.set(attr::INITIAL_VALUE, value);
        }
        Ok(())
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        op.string(attr::SYM_VISIBILITY)?.into_iter().for_each(|text| p.attr(&Attr::String(text)));
        p.pieces(op, &[Flag("constant", attr::CONSTANT)])?;
        p.symbol(op.string(attr::SYM_NAME)?.ok_or("needs a name")?);
        let ty = op.attrs.ty(attr::GLOBAL_TYPE).ok_or("needs a type")?;
        p.token(":");
        p.ty(ty);
        match op.get(attr::INITIAL_VALUE) {
            None => {}
            Some(Attr::Unit) => p.token("= uninitialized"),
            Some(value @ &(Attr::Elements(of, _) | Attr::Opaque(_, Some(of))))
                if contents(ty) == Some(of) =>
            {
                p.token("=");
                p.untyped_attr(value);
            }
            Some(&(Attr::Elements(of, _) | Attr::Opaque(_, Some(of))))
                if contents(ty) == contents(of) =>
            {
                return Err(GENERIC_ONLY);
            }
            Some(_) => return Err("needs an initial value of its own shape and element type"),
        }
        Ok(())
    }

    fn properties(&self) -> &[&'static str] {
        use attr::{CONSTANT, GLOBAL_TYPE, INITIAL_VALUE, SYM_NAME, SYM_VISIBILITY};
        &[SYM_VISIBILITY, CONSTANT, SYM_NAME, GLOBAL_TYPE, INITIAL_VALUE]
    }
}
