//! Op definitions: the one entry from which everything learns about an op.

use crate::{Body, Function, Inst, RegionFlow, Relation, Signature, Slot, Term, Type, TypeClass};
use std::any::Any;
use std::hash::{Hash, Hasher};

/// An op is its definition, and compares by address.
pub type Op = &'static OpDef;

/// A check of one instruction. An error continues a sentence that starts with the op's name.
type Verify = fn(&Function, Inst) -> Result<(), String>;

pub struct OpDef {
    /// `dialect.name`.
    pub name: &'static str,
    /// One line for the reference.
    pub doc: &'static str,
    pub meaning: Meaning,
    /// Whether its two operands may be swapped.
    pub is_commutative: bool,
    /// Whether it must end its block.
    pub is_terminator: bool,
    /// Whether it is a terminator that may end a region in the place of a yield, and then leaves
    /// every op with [`Meaning::Regions`] around it, as an early return does.
    pub is_exit: bool,
    /// Its latency, roughly in cycles.
    pub cost: u32,
    pub upstream: Option<Upstream>,
    /// Checks what the meaning does not imply. It runs before anything else looks at the op.
    pub verify: Option<Verify>,
    /// What other crates need from the op, such as its custom syntax, each found by its type.
    pub interfaces: &'static [&'static (dyn Any + Sync)],
}

/// An op's spelling in upstream MLIR.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Upstream {
    pub name: &'static str,
    /// The keyword of the `predicate` that picks this op among those of that name.
    pub predicate: Option<&'static str>,
}

/// What an op does, in terms that the framework implements.
pub enum Meaning {
    /// Anything: it may read and write all memory, and nothing moves into or out of its regions.
    Unknown,
    /// The number in its [`VALUE`](crate::attr::VALUE), which fills every lane of a tile.
    Constant,
    /// Some value of its type, on which the program does not depend.
    Undefined,
    /// Nothing at all.
    Nop,
    Pure(Pure),
    /// A total function that works across the lanes of tiles.
    Lanes(crate::Lanes),
    /// An integer that is never negative, and the same wherever one program asks for it with the
    /// same attributes: the program's own number, for one.
    Ambient,
    Memory(Memory),
    /// Writes its operands on one line.
    Print,
    /// Fails with its [`MESSAGE`](crate::attr::MESSAGE) unless its operand holds. An effect.
    Assert,
    /// Fails as `Assert` does unless its first operand is within bounds, and gives that a new name.
    Check(crate::Bounds),
    /// Traps with its message unless its operand holds. Like any trap, it may be optimized away.
    Expect,
    /// Calls its [`CALLEE`](crate::attr::CALLEE).
    Call,
    /// The function that its [`VALUE`](crate::attr::VALUE) names, as a value. The operands are
    /// *captured*: they are its first parameters, and a call of the value gives the others.
    FunctionValue,
    /// Calls its first operand with the others.
    CallValue,
    /// The tuple of its operands.
    Tuple,
    /// One [`FIELD`](crate::attr::FIELD) of a tuple.
    Extract,
    /// Goes to its one successor.
    Jump,
    /// Goes to its first successor if its operand holds, else to its second.
    Branch,
    /// Goes to the successor of the matching [`CASES`](crate::attr::CASES), else to its first.
    Switch,
    /// Leaves the function with its operands.
    Return,
    /// Ends a block that no correct run reaches, and traps with its message.
    Unreachable,
    /// Ends a region. The op that owns the region says where control goes.
    Yield,
    /// Runs its regions, and does nothing else.
    Regions(RegionFlow),
    /// Defines a function, whose body is its region.
    Function,
    /// Defines a buffer that lasts for the whole run.
    Global,
    /// Holds symbols in its region.
    Module,
}

/// A total function of the operands. On tiles of one shape it applies to each lane.
pub struct Pure {
    pub signature: Signature,
    pub term: Term,
    /// When running the op does harm, although its value is defined.
    pub hazards: &'static [Hazard],
    /// When upstream MLIR's op gives poison instead of this value.
    pub poison: Option<Term>,
}

pub struct Hazard {
    pub when: Term,
    /// The message of the trap. Without one the interpreter goes on, but a machine may fault.
    pub trap: Option<&'static str>,
}

/// The operations on memory. A *place* is a pointer, or a buffer and an index for each dimension.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Memory {
    /// Allocates until the function returns. The operands are a buffer's dynamic sizes, or a
    /// pointer's count of cells, which may be left out if it is one.
    Slot,
    /// Allocates until freed, with the operands of `Slot`.
    Alloc,
    /// A `Slot` whose first operand, before the others, is its size in bytes as an `i64`.
    SizedSlot,
    /// Likewise for `Alloc`.
    SizedAlloc,
    Free,
    /// Reads a place.
    Load,
    /// Writes its first operand to the place that follows.
    Store,
    /// Moves a pointer by an `i64` count of cells, possibly out of its allocation.
    Offset,
    /// Copies all of its first buffer to its second.
    Copy,
    /// The buffer of the global in its [`GLOBAL_NAME`](crate::attr::GLOBAL_NAME).
    GlobalAddress,
    /// The size of a buffer in one dimension.
    Dim,
    /// The same buffer, under a type that knows more or less of its shape.
    Cast,
    /// From a pointer to a tuple, a pointer to one [`FIELD`](crate::attr::FIELD) of it.
    Field,
    /// An effect that does nothing, and holds the place of one that was removed.
    Remem,
    /// A first token, for code that is handed none.
    Begin,
    /// Whether two pointers name different cells. Rules ask this in their guards.
    Disjoint,
}

impl Memory {
    /// The op as a function, in which a token is the state of all memory and a place is a pointer.
    fn signature(self) -> Option<&'static Signature> {
        use Slot::Fixed;
        const T: Slot = Slot::T;
        const U: Slot = Slot::U;
        const STATE: Slot = Fixed(Type::TOKEN);
        const fn on_pointer(operands: &'static [Slot], result: Slot) -> Signature {
            Signature::new(operands, result, TypeClass::POINTER)
        }
        const fn on_cell(operands: &'static [Slot], result: Slot) -> Signature {
            on_pointer(operands, result).with_u(TypeClass::CELL).relating(&[(Relation::Cell, T, U)])
        }
        static LOAD: Signature = on_cell(&[STATE, T], U);
        static STORE: Signature = on_cell(&[STATE, T, U], STATE);
        static OFFSET: Signature = on_pointer(&[T, Fixed(Type::I64)], T);
        static DISJOINT: Signature =
            on_pointer(&[T, U], Fixed(Type::I1)).with_u(TypeClass::POINTER);
        match self {
            Self::Load => Some(&LOAD),
            Self::Store => Some(&STORE),
            Self::Offset => Some(&OFFSET),
            Self::Disjoint => Some(&DISJOINT),
            _ => None,
        }
    }
}

impl OpDef {
    pub const fn new(name: &'static str, doc: &'static str, meaning: Meaning) -> Self {
        use Meaning::*;
        let is_terminator =
            matches!(meaning, Jump | Branch | Switch | Return | Unreachable | Yield);
        Self {
            name,
            doc,
            is_commutative: false,
            is_terminator,
            is_exit: matches!(meaning, Unreachable),
            cost: 1,
            upstream: None,
            verify: None,
            interfaces: &[],
            meaning,
        }
    }

    pub const fn pure(
        name: &'static str,
        doc: &'static str,
        signature: Signature,
        term: Term,
    ) -> Self {
        Self::new(name, doc, Meaning::Pure(Pure { signature, term, hazards: &[], poison: None }))
    }

    pub const fn commutative(self) -> Self {
        Self { is_commutative: true, ..self }
    }

    pub const fn terminator(self) -> Self {
        Self { is_terminator: true, ..self }
    }

    pub const fn exit(self) -> Self {
        Self { is_terminator: true, is_exit: true, ..self }
    }

    pub const fn cost(self, cost: u32) -> Self {
        Self { cost, ..self }
    }

    pub const fn upstream(self, name: &'static str) -> Self {
        Self { upstream: Some(Upstream { name, predicate: None }), ..self }
    }

    pub const fn upstream_predicate(self, name: &'static str, predicate: &'static str) -> Self {
        Self { upstream: Some(Upstream { name, predicate: Some(predicate) }), ..self }
    }

    pub const fn verify(self, verify: Verify) -> Self {
        Self { verify: Some(verify), ..self }
    }

    pub const fn interfaces(self, interfaces: &'static [&'static (dyn Any + Sync)]) -> Self {
        Self { interfaces, ..self }
    }

    pub const fn hazards(mut self, hazards: &'static [Hazard]) -> Self {
        self.pure_mut().hazards = hazards;
        self
    }

    pub const fn poison_when(mut self, condition: Term) -> Self {
        self.pure_mut().poison = Some(condition);
        self
    }

    const fn pure_mut(&mut self) -> &mut Pure {
        match &mut self.meaning {
            Meaning::Pure(pure) => pure,
            _ => panic!("only a pure op has hazards or poison"),
        }
    }

    #[inline]
    pub fn interface<T: Any>(&self) -> Option<&'static T> {
        self.interfaces.iter().find_map(|&interface| (interface as &dyn Any).downcast_ref())
    }

    #[inline]
    pub fn as_pure(&self) -> Option<&Pure> {
        match &self.meaning {
            Meaning::Pure(pure) => Some(pure),
            _ => None,
        }
    }

    /// The ops that it stands for, if it is defined by others. That body gives just the result.
    #[inline]
    pub fn body(&self) -> Option<&'static Body> {
        match self.as_pure()?.term {
            Term::After(body, Term::Operand(0)) => Some(body),
            _ => None,
        }
    }

    /// The op's types in rules and in the e-graph, if it can appear there. A load is
    /// `(state, pointer) -> cell` and a store `(state, pointer, cell) -> state`, which is not the
    /// order of their operands in an instruction.
    pub fn signature(&self) -> Option<&Signature> {
        match &self.meaning {
            Meaning::Pure(pure) => Some(&pure.signature),
            Meaning::Lanes(lanes) => Some(&lanes.signature),
            Meaning::Memory(memory) => memory.signature(),
            _ => None,
        }
    }

    /// Whether its result is just its first operand.
    #[inline]
    pub fn is_copy(&self) -> bool {
        self.as_pure().is_some_and(|pure| matches!(pure.term, Term::Operand(0)))
    }

    /// Whether its result, if that is a pointer or a buffer, points into the same allocation as its
    /// first operand.
    #[inline]
    pub fn derives_address(&self) -> bool {
        self.is_copy()
            || matches!(
                self.meaning,
                Meaning::Memory(Memory::Offset | Memory::Cast | Memory::Field)
            )
    }

    /// The part of the name before the first dot.
    pub fn dialect(&self) -> &'static str {
        self.name.split_once('.').map_or("", |(dialect, _)| dialect)
    }

    /// Whether an instruction must run even if nothing uses its results.
    ///
    /// An op with regions has no effect of its own, but the instructions in them may.
    #[inline]
    pub fn has_effect(&self) -> bool {
        use Meaning::*;
        match self.meaning {
            Constant | Undefined | Nop | Pure(_) | Expect | Regions(_) => false,
            FunctionValue | Tuple | Extract | Lanes(_) | Ambient => false,
            Unknown => self.interface::<crate::OnlyReads>().is_none(),
            Memory(memory) => {
                matches!(memory, self::Memory::Store | self::Memory::Copy | self::Memory::Free)
            }
            _ => true,
        }
    }

    #[inline]
    pub fn allocates(&self) -> bool {
        use Memory::*;
        matches!(self.meaning, Meaning::Memory(Slot | Alloc | SizedSlot | SizedAlloc))
    }

    /// Whether the op takes its turn among the effects, and so may take and give a token.
    #[inline]
    pub fn is_ordered(&self) -> bool {
        use Memory::*;
        self.allocates()
            || matches!(
                self.meaning,
                Meaning::Memory(Free | Load | Store | Copy | Remem)
                    | Meaning::Print
                    | Meaning::Assert
                    | Meaning::Check(_)
            )
    }
}

impl PartialEq for OpDef {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for OpDef {}

impl Hash for OpDef {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl std::fmt::Debug for OpDef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// Declares a module's ops as statics, and lists them in its `OPS`.
#[macro_export]
macro_rules! ops {
    ($($name:ident = $def:expr;)*) => {
        $(pub static $name: $crate::OpDef = $def;)*

        /// Every op of this module.
        pub static OPS: &[$crate::Op] = &[$(&$name),*];
    };
}
