//! Bril's operations, one row each.

use ovir_core::{basic, chars, compare, control, convert, float, integer};
use ovir_ir::{Op, Type};
use ovir_mem::ops as mem;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

pub struct Opcode {
    pub name: &'static str,
    pub kind: Kind,
    /// The op that is counted in its place.
    pub op: Op,
    /// The types of its arguments, unless its kind decides them.
    pub args: &'static [Slot],
    pub result: Option<Slot>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The same as its op, operand for operand.
    Plain,
    Const,
    Not,
    Store,
    Print,
    Call,
    Jump,
    Branch,
    Return,
    Set,
    Get,
    Undef,
    Speculate,
    Commit,
    Guard,
}

#[derive(Clone, Copy)]
pub enum Slot {
    Is(Type),
    /// Any type, the same throughout one instruction.
    T,
    /// `ptr<T>`.
    Pointer,
}

pub const INT: Slot = Slot::Is(Type::I64);
pub const BOOL: Slot = Slot::Is(Type::I1);
pub const FLOAT: Slot = Slot::Is(Type::F64);
const CHAR: Slot = Slot::Is(Type::CHAR);

const fn value(name: &'static str, op: Op, args: &'static [Slot], result: Slot) -> Opcode {
    Opcode { name, kind: Kind::Plain, op, args, result: Some(result) }
}

const fn effect(name: &'static str, kind: Kind, op: Op, args: &'static [Slot]) -> Opcode {
    Opcode { name, kind, op, args, result: None }
}

pub static OPCODES: &[Opcode] = &[
    // Core.
    Opcode { kind: Kind::Const, ..value("const", &basic::CONST, &[], Slot::T) },
    value("id", &basic::ID, &[Slot::T], Slot::T),
    value("add", &integer::ADD, &[INT, INT], INT),
    value("sub", &integer::SUB, &[INT, INT], INT),
    value("mul", &integer::MUL, &[INT, INT], INT),
    value("div", &integer::SDIV, &[INT, INT], INT),
    value("eq", &compare::EQ, &[INT, INT], BOOL),
    value("lt", &compare::SLT, &[INT, INT], BOOL),
    value("le", &compare::SLE, &[INT, INT], BOOL),
    value("gt", &compare::SGT, &[INT, INT], BOOL),
    value("ge", &compare::SGE, &[INT, INT], BOOL),
    value("and", &integer::AND, &[BOOL, BOOL], BOOL),
    value("or", &integer::OR, &[BOOL, BOOL], BOOL),
    Opcode { kind: Kind::Not, ..value("not", &integer::XOR, &[BOOL], BOOL) },
    effect("nop", Kind::Plain, &basic::NOP, &[]),
    effect("print", Kind::Print, &mem::PRINT, &[]),
    effect("call", Kind::Call, &ovir_direct::ops::CALL, &[]),
    effect("jmp", Kind::Jump, &control::JUMP, &[]),
    effect("br", Kind::Branch, &control::BRANCH, &[BOOL]),
    effect("ret", Kind::Return, &control::RETURN, &[]),
    // Floats.
    value("fadd", &float::FADD, &[FLOAT, FLOAT], FLOAT),
    value("fsub", &float::FSUB, &[FLOAT, FLOAT], FLOAT),
    value("fmul", &float::FMUL, &[FLOAT, FLOAT], FLOAT),
    value("fdiv", &float::FDIV, &[FLOAT, FLOAT], FLOAT),
    value("feq", &compare::FOEQ, &[FLOAT, FLOAT], BOOL),
    value("flt", &compare::FOLT, &[FLOAT, FLOAT], BOOL),
    value("fle", &compare::FOLE, &[FLOAT, FLOAT], BOOL),
    value("fgt", &compare::FOGT, &[FLOAT, FLOAT], BOOL),
    value("fge", &compare::FOGE, &[FLOAT, FLOAT], BOOL),
    value("float2bits", &convert::BITCAST, &[FLOAT], INT),
    value("bits2float", &convert::BITCAST, &[INT], FLOAT),
    // Characters.
    value("ceq", &chars::CEQ, &[CHAR, CHAR], BOOL),
    value("clt", &chars::CLT, &[CHAR, CHAR], BOOL),
    value("cle", &chars::CLE, &[CHAR, CHAR], BOOL),
    value("cgt", &chars::CGT, &[CHAR, CHAR], BOOL),
    value("cge", &chars::CGE, &[CHAR, CHAR], BOOL),
    value("char2int", &chars::CHAR_TO_INT, &[CHAR], INT),
    value("int2char", &chars::INT_TO_CHAR, &[INT], CHAR),
    // Memory.
    value("alloc", &mem::ALLOC, &[INT], Slot::Pointer),
    value("ptradd", &mem::LEA, &[Slot::Pointer, INT], Slot::Pointer),
    value("load", &mem::LOAD, &[Slot::Pointer], Slot::T),
    effect("store", Kind::Store, &mem::STORE, &[Slot::Pointer, Slot::T]),
    effect("free", Kind::Plain, &mem::FREE, &[Slot::Pointer]),
    // SSA.
    effect("set", Kind::Set, &basic::ID, &[Slot::T, Slot::T]),
    Opcode { kind: Kind::Get, ..value("get", &basic::ID, &[], Slot::T) },
    Opcode { kind: Kind::Undef, ..value("undef", &basic::NOP, &[], Slot::T) },
    // Speculation.
    effect("speculate", Kind::Speculate, &basic::NOP, &[]),
    effect("commit", Kind::Commit, &basic::NOP, &[]),
    effect("guard", Kind::Guard, &control::BRANCH, &[BOOL]),
];

impl Opcode {
    pub fn named(name: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<FxHashMap<&str, &Opcode>> =
            LazyLock::new(|| OPCODES.iter().map(|opcode| (opcode.name, opcode)).collect());
        BY_NAME.get(name).copied()
    }

    pub fn label_count(&self) -> usize {
        match self.kind {
            Kind::Jump | Kind::Guard => 1,
            Kind::Branch => 2,
            _ => 0,
        }
    }
}
