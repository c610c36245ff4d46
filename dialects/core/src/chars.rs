//! Characters: Unicode scalar values, which compare and convert but have no arithmetic.

use crate::signatures::BOOL;
use ovir_ir::{Hazard, OpDef, Signature, Slot, Type, TypeClass, ops, term};

const CHAR: Slot = Slot::Fixed(Type::CHAR);
const CODE: Slot = Slot::Fixed(Type::I64);
const COMPARE: Signature = Signature::new(&[CHAR, CHAR], BOOL, TypeClass::ANY);

const NOT_A_CHARACTER: &[Hazard] = &[Hazard {
    when: term!((Or (Ult 0x10FFFF a) (Ult (Sub a 0xD800) 0x800))),
    trap: Some("this number is not the code of a character"),
}];

ops! {
    CEQ = OpDef::pure("core.ceq", "The same character.", COMPARE, term!((Eq a b))).commutative();
    CLT = OpDef::pure("core.clt", "An earlier character.", COMPARE, term!((Ult a b)));
    CLE = OpDef::pure("core.cle", "The same or an earlier character.", COMPARE, term!((not (Ult b a))));
    CGT = OpDef::pure("core.cgt", "A later character.", COMPARE, term!((Ult b a)));
    CGE = OpDef::pure("core.cge", "The same or a later character.", COMPARE, term!((not (Ult a b))));
    CHAR_TO_INT = OpDef::pure("core.char_to_int", "A character's code.",
        Signature::new(&[CHAR], CODE, TypeClass::ANY), term!((UResize a)));
    INT_TO_CHAR = OpDef::pure("core.int_to_char", "The character with a code; traps if there is none.",
        Signature::new(&[CODE], CHAR, TypeClass::ANY),
        term!((UResize (Select (Or (Ult 0x10FFFF a) (Ult (Sub a 0xD800) 0x800)) 0 a))))
        .hazards(NOT_A_CHARACTER);
}
