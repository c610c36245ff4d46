//! A Bril program as it is written, whether in text or in JSON.

use ovir_ir::{Diagnostic, Loc, Type, TypeData};
use std::fmt;

/// How deep `ptr<...>` may nest.
pub const MAX_POINTER_DEPTH: usize = 100;

/// The escapes of character literals, each after a backslash.
pub const ESCAPES: [(char, char); 8] = [
    ('0', '\0'),
    ('a', '\x07'),
    ('b', '\x08'),
    ('t', '\t'),
    ('n', '\n'),
    ('v', '\x0b'),
    ('f', '\x0c'),
    ('r', '\r'),
];

const PRIMITIVES: [(&str, Type); 4] =
    [("int", Type::I64), ("bool", Type::I1), ("float", Type::F64), ("char", Type::CHAR)];

#[derive(Default)]
pub struct Program<'a> {
    pub imports: Vec<Import<'a>>,
    pub functions: Vec<Func<'a>>,
}

/// A name without its sigil.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub loc: Loc,
}

/// One function that a program takes from another file.
pub struct Import<'a> {
    pub path: Name<'a>,
    pub function: Name<'a>,
    /// What the importing file calls it.
    pub alias: Name<'a>,
}

pub struct Func<'a> {
    pub name: Name<'a>,
    pub params: Vec<(Name<'a>, Type)>,
    pub result: Option<Type>,
    pub lines: Vec<Line<'a>>,
}

pub enum Line<'a> {
    Label(Name<'a>),
    Instr(Instr<'a>),
}

pub struct Instr<'a> {
    /// The opcode, located at the start of the instruction.
    pub op: Name<'a>,
    pub dest: Option<(Name<'a>, Type)>,
    pub args: Vec<Name<'a>>,
    pub funcs: Vec<Name<'a>>,
    pub labels: Vec<Name<'a>>,
    pub value: Option<Literal>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Literal {
    Int(i64),
    Bool(bool),
    Float(f64),
    Char(char),
}

impl<'a> Name<'a> {
    /// A name to write, which comes from no source.
    pub fn new(text: &'a str) -> Self {
        Self { text, loc: Loc::UNKNOWN }
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.loc, message)
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text)
    }
}

impl<'a> Func<'a> {
    pub fn instrs(&self) -> impl Iterator<Item = &Instr<'a>> {
        self.lines.iter().filter_map(|line| match line {
            Line::Instr(instr) => Some(instr),
            Line::Label(_) => None,
        })
    }

    pub fn has_return(&self) -> bool {
        self.instrs().any(|instr| instr.op.text == "ret")
    }
}

impl<'a> Instr<'a> {
    pub fn new(op: Name<'a>) -> Self {
        let (args, funcs, labels) = Default::default();
        Self { op, dest: None, args, funcs, labels, value: None }
    }
}

impl Literal {
    /// The number or truth value that `word` spells in an instruction whose result is a `ty`.
    pub fn parse(word: Name, ty: Option<Type>) -> Result<Self, Diagnostic> {
        let is_integer = word.text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-'));
        let literal = if !is_integer {
            word.text.parse().map(Self::Bool).ok().or(word.text.parse().map(Self::Float).ok())
        } else if ty == Some(Type::F64) {
            // An integer has no negative zero.
            word.text.parse().map(|number: f64| Self::Float(number + 0.0)).ok()
        } else {
            let unsigned = || word.text.parse().map(u64::cast_signed).ok();
            let number = word.text.parse().ok().or_else(unsigned);
            Some(Self::Int(number.ok_or_else(|| word.error("this does not fit in 64 bits"))?))
        };
        match literal {
            // JSON does not tell `2.0` from `2`.
            Some(Self::Float(x)) if ty == Some(Type::I64) && x as i64 as f64 == x => {
                Ok(Self::Int(x as i64))
            }
            Some(literal) => Ok(literal),
            None => Err(word.error("expected a number, a character, `true` or `false`")),
        }
    }

    pub fn from_bits(ty: Type, bits: u64) -> Option<Self> {
        match ty {
            _ if ty == Type::I64 => Some(Self::Int(bits.cast_signed())),
            _ if ty == Type::I1 => Some(Self::Bool(bits != 0)),
            _ if ty == Type::F64 => Some(Self::Float(f64::from_bits(bits))),
            _ if ty == Type::CHAR => char::from_u32(bits as u32).map(Self::Char),
            _ => None,
        }
    }

    pub fn bits(self) -> u64 {
        match self {
            Self::Int(number) => number.cast_unsigned(),
            Self::Bool(truth) => truth.into(),
            Self::Float(number) => number.to_bits(),
            Self::Char(character) => character.into(),
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Int(_) => Type::I64,
            Self::Bool(_) => Type::I1,
            Self::Float(_) => Type::F64,
            Self::Char(_) => Type::CHAR,
        }
    }
}

/// As Bril's text has it. A float gets the fewest digits that read back exactly.
impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(number) => write!(f, "{number}"),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Char(character) => match escape(character) {
                Some(letter) => write!(f, "'\\{letter}'"),
                None => write!(f, "'{character}'"),
            },
        }
    }
}

pub fn escape(character: char) -> Option<char> {
    ESCAPES.iter().find(|&&(_, meant)| meant == character).map(|&(letter, _)| letter)
}

/// The type that is `pointers` levels of `ptr<...>` around the one called `name`.
pub fn named_type(name: Name, pointers: usize) -> Result<Type, Diagnostic> {
    if pointers > MAX_POINTER_DEPTH {
        return Err(name.error(format!("this type nests more than {MAX_POINTER_DEPTH} pointers")));
    }
    let Some(&(_, ty)) = PRIMITIVES.iter().find(|&&(known, _)| known == name.text) else {
        let hint = ovir_ir::did_you_mean(name.text, PRIMITIVES.map(|(known, _)| known));
        return Err(name.error(format!("unknown type `{name}`{hint}")));
    };
    Ok((0..pointers).fold(ty, |ty, _| Type::pointer(ty)))
}

/// The type that stands for `ty` in Bril, if one does.
pub fn bril_type(ty: Type) -> Option<Type> {
    match *ty.data() {
        TypeData::Index => Some(Type::I64),
        TypeData::Pointer(cell) => bril_type(cell).map(Type::pointer),
        _ => PRIMITIVES.iter().any(|&(_, known)| known == ty).then_some(ty),
    }
}

/// Displays one of Bril's types as its text has it.
pub fn type_name(ty: Type) -> impl fmt::Display {
    fmt::from_fn(move |f| write_type(f, ty))
}

fn write_type(f: &mut fmt::Formatter<'_>, ty: Type) -> fmt::Result {
    match ty.cell() {
        Some(cell) => write!(f, "ptr<{}>", type_name(cell)),
        None => PRIMITIVES.iter().filter(|row| row.1 == ty).try_for_each(|row| f.write_str(row.0)),
    }
}
