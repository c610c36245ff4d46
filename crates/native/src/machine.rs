//! The machine form: what is left of a program once every choice that back ends share is made.
//!
//! It is SSA with block parameters over a few [`Kind`]s of value. Nothing in it is partial except
//! what [`Expr::Apply`] says and an access to memory, so a back end adds no check of its own.

use crate::failure::Failure;
use cranelift_entity::{PrimaryMap, entity_impl};
use ovir_interp::{Datum, Usage};
use ovir_ir::{Diagnostic, Prim, Scalar, Type};
use smallvec::SmallVec;

macro_rules! indices {
    ($($name:ident $prefix:literal),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}
indices!(Value "v", Block "b", Slot "s", Code "f", Data "data");

/// All that one entry function can reach, ready for a back end.
pub struct Program {
    pub(crate) functions: PrimaryMap<Code, Function>,
    pub(crate) data: PrimaryMap<Data, Bytes>,
    pub(crate) usage: Usage,
    pub(crate) results: &'static [Type],
}

impl Program {
    /// Where a run starts. It finds its arguments in [`Self::WORDS`] and leaves its results there,
    /// each as its [`Shown`].
    pub(crate) const START: Code = Code(0);
    /// One word, which the runner sets: the address below which the stack must not recurse.
    pub(crate) const STACK_LIMIT: Data = Data(0);
    /// Words through which values pass that no register carries.
    pub(crate) const WORDS: Data = Data(1);

    pub fn params(&self) -> &'static [Type] {
        self.usage.params
    }

    /// Reads one argument for each parameter, as written on a command line.
    pub fn parse_args(&self, args: &[impl AsRef<str>]) -> Result<Vec<Datum>, Diagnostic> {
        self.usage.parse(args)
    }
}

/// Memory that lasts for a run, aligned for a word.
pub struct Bytes {
    pub size: u64,
    /// How it starts. The rest is zero.
    pub initial: Vec<u8>,
    pub is_constant: bool,
}

#[derive(Default)]
pub struct Function {
    pub name: &'static str,
    pub results: Vec<Kind>,
    pub values: PrimaryMap<Value, (Kind, Expr)>,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Every block, after those that dominate it. The first has the function's parameters.
    pub order: Vec<Block>,
    /// The size of each slot of the frame. Slots are aligned for a word.
    pub slots: PrimaryMap<Slot, u32>,
    /// Whether the stack can hold any number of its frames. It then tests the stack's limit.
    pub recurs: bool,
}

impl Function {
    pub fn params(&self) -> &[Value] {
        &self.blocks[self.order[0]].params
    }

    pub fn kind(&self, value: Value) -> Kind {
        self.values[value].0
    }

    /// What computes `operand`, unless it is a constant.
    pub fn expr(&self, operand: Operand) -> Option<&Expr> {
        match operand {
            Operand::Value(value, _) => Some(&self.values[value].1),
            _ => None,
        }
    }
}

pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub end: End,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Kind {
    Bool,
    I32,
    I64,
    F32,
    F64,
    Address,
}

impl Kind {
    /// What holds a number. A narrower integer, or the bits of a half float, are zero-extended.
    pub fn holding(scalar: Scalar) -> Self {
        match scalar {
            Scalar::BOOL => Self::Bool,
            Scalar::Int(..=32) | Scalar::F16 | Scalar::BF16 => Self::I32,
            Scalar::Int(_) => Self::I64,
            Scalar::F32 => Self::F32,
            Scalar::F64 => Self::F64,
        }
    }

    pub fn scalar(self) -> Scalar {
        match self {
            Self::Bool => Scalar::BOOL,
            Self::I32 => Scalar::Int(32),
            Self::I64 | Self::Address => Scalar::Int(64),
            Self::F32 => Scalar::F32,
            Self::F64 => Scalar::F64,
        }
    }

    pub fn width(self) -> u32 {
        self.scalar().width()
    }

    pub fn constant(self, bits: u64) -> Operand {
        Operand::Known(self, bits & self.scalar().mask())
    }
}

/// A constant is no [`Value`], so that a back end can make it afresh wherever it is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operand {
    Value(Value, Kind),
    /// The bits of a number, or the null address.
    Known(Kind, u64),
    Slot(Slot),
    Data(Data),
    Code(Code),
}

impl Operand {
    pub fn kind(self) -> Kind {
        match self {
            Self::Value(_, kind) | Self::Known(kind, _) => kind,
            Self::Slot(_) | Self::Data(_) | Self::Code(_) => Kind::Address,
        }
    }

    pub fn known(self) -> Option<u64> {
        if let Self::Known(_, bits) = self { Some(bits) } else { None }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Expr {
    /// A parameter, or a result of a call.
    Given,
    /// A primitive, on the kinds that machines have it for:
    ///
    /// - a `Bool` is only chosen, combined bitwise or zero-extended, and an address is only chosen
    ///   or cast to an `I64` and back;
    /// - a conversion changes the kind, and only `UResize` narrows an integer;
    /// - a division is never by zero, nor of `MIN` by -1;
    /// - `FRem` and `Library` are on `F64`, and comparisons and `FRound` do not occur.
    Apply(Prim, SmallVec<[Operand; 3]>),
    Compare(Comparison),
    /// The same float, in a register of its own.
    Fresh(Operand),
    /// `base + index * scale`. If it `is_inside`, both addresses are in one allocation.
    Offset {
        base: Operand,
        index: Operand,
        scale: u64,
        is_inside: bool,
    },
    /// Reads this many aligned bytes, and zero-extends them. All accesses to one cell have one kind
    /// and size, and none is of a `Bool`.
    Load(Operand, u8),
    /// Heap memory, or null if there is not enough.
    Allocate {
        bytes: Operand,
        is_zeroed: bool,
    },
    StackPointer,
}

/// Whether the outcome of comparing two values is in a set, which is neither empty nor full.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Comparison {
    pub order: Order,
    pub outcomes: u8,
    pub args: [Operand; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Order {
    Signed,
    Unsigned,
    Float,
}

pub const EQUAL: u8 = 1;
pub const GREATER: u8 = 2;
pub const LESS: u8 = 4;
pub const UNORDERED: u8 = 8;

impl Comparison {
    pub fn negated(self) -> Self {
        let possible =
            LESS | EQUAL | GREATER | if self.order == Order::Float { UNORDERED } else { 0 };
        Self { outcomes: self.outcomes ^ possible, ..self }
    }

    /// The same test, with its operands the other way round.
    pub fn swapped(self) -> Self {
        let Self { order, outcomes, args: [a, b] } = self;
        let mirrored = (outcomes & LESS) >> 1 | (outcomes & GREATER) << 1;
        Self { order, outcomes: outcomes & (EQUAL | UNORDERED) | mirrored, args: [b, a] }
    }
}

pub enum Inst {
    Let(Value),
    /// Writes the low bytes of `value`.
    Store {
        address: Operand,
        value: Operand,
        bytes: u8,
    },
    Zero {
        address: Operand,
        bytes: u64,
    },
    /// The two may overlap.
    Copy {
        from: Operand,
        to: Operand,
        bytes: Operand,
    },
    Free(Operand),
    /// Writes an `I64` to the output.
    Print(Shown, Operand),
    Call(Call, Vec<Value>),
}

pub struct Call {
    pub callee: Operand,
    pub args: Vec<Operand>,
}

pub enum End {
    Jump(Block, Vec<Operand>),
    /// To the first block if the `Bool` holds. That one is the better to lay out next.
    Branch(Operand, [Block; 2]),
    /// Its cases differ.
    Switch {
        selector: Operand,
        cases: Vec<(u64, Block)>,
        default: Block,
    },
    Return(Vec<Operand>),
    TailCall(Call),
    /// Ends the run. What its message shows is in [`Program::WORDS`].
    Fail(Box<Failure>, Vec<Shown>),
}

/// How a value passes between native code and the outside: as a word, in the widest type of its sort.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    /// Sign-extended.
    Integer,
    /// As an `f64`.
    Float,
    Character,
    Truth,
    /// No word at all, since only its type is shown.
    Type(Type),
}

impl Shown {
    pub fn of(ty: Type) -> Self {
        match ty.scalar() {
            _ if ty == Type::CHAR => Self::Character,
            Some(Scalar::Int(_)) => Self::Integer,
            Some(_) => Self::Float,
            None => Self::Type(ty),
        }
    }
}
