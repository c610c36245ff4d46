//! The custom forms of the dialect's ops. An access is written with the type of its values.

use ovir_ir::{Type as IrType, attr};
use ovir_syntax::Piece::{self, *};
use ovir_syntax::Ty::{self, T, U, V};

const COMMA: Piece = Token(",");
const SIZE: Piece = Operand(Ty::Is(IrType::I32));
const AXIS: Piece = Integer(attr::AXIS, IrType::I64);
const MASK: Piece = Operand(Ty::Lanes(IrType::I1));
const POINTERS: Piece =
    Operand(Ty::Of(|values| Some(values.with_element(IrType::pointer(values.element())))));

ovir_syntax::forms! {
    pub OF_GRID = [Gives(Ty::Is(IrType::I32)), AXIS, Dictionary];
    pub RANGE = [Gives(T), Dictionary, Token(":"), Type(T)];
    pub SPLAT = [Gives(T), Operand(Ty::Of(|tile| Some(tile.element()))), Dictionary, Token(":"), Type(T)];
    pub CONVERT = [Gives(U), Operand(T), Dictionary, Token(":"), Type(T), Token("to"), Type(U)];
    pub DOT = [
        Gives(V), Operand(T), COMMA, Operand(U), COMMA, Operand(V), Dictionary,
        Token(":"), Type(T), COMMA, Type(U), Token("to"), Type(V)
    ];
    pub REDUCE = [
        Gives(U), Operand(T), Token("axis"), AXIS, Dictionary, Token(":"), Type(T), Token("to"), Type(U)
    ];
    pub LOAD = [
        Gives(T), POINTERS, IfOperands(&[COMMA, MASK, COMMA, Operand(T)]), Dictionary, Token(":"), Type(T)
    ];
    pub STORE = [POINTERS, COMMA, Operand(T), IfOperands(&[COMMA, MASK]), Dictionary, Token(":"), Type(T)];
    pub TO_SHARED = [Gives(T), Operand(T), Dictionary, Token(":"), Type(T)];
    pub LAUNCH = [
        Symbol(attr::KERNEL), Token("["), SIZE, COMMA, SIZE, COMMA, SIZE, Token("]"),
        Token("("), Piece::TYPED_OPERANDS, Token(")"), Dictionary
    ];
}
