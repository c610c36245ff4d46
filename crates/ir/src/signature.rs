//! The types that an op admits as a function. The verifier, the parser and the rule checker all
//! read these.

use crate::{Scalar, Type, TypeData};
use std::fmt;

/// A set of types.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct TypeClass(u8);

impl TypeClass {
    /// `i1` to `i64`.
    pub const SIZED_INT: Self = Self(1);
    pub const INDEX: Self = Self(2);
    pub const FLOAT: Self = Self(4);
    pub const POINTER: Self = Self(8);
    const TOKEN: Self = Self(16);
    const OTHER: Self = Self(32);
    pub const INT: Self = Self::SIZED_INT.or(Self::INDEX);
    /// What memory can hold: anything but its own state.
    pub const CELL: Self = Self::INT.or(Self::FLOAT).or(Self::POINTER).or(Self::OTHER);
    pub const ANY: Self = Self::CELL.or(Self::TOKEN);

    #[inline]
    pub fn of(ty: Type) -> Self {
        match ty.data() {
            TypeData::Number(Scalar::Int(_)) => Self::SIZED_INT,
            TypeData::Number(_) => Self::FLOAT,
            TypeData::Index => Self::INDEX,
            TypeData::Pointer(_) => Self::POINTER,
            TypeData::Token => Self::TOKEN,
            _ => Self::OTHER,
        }
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The types in both classes, if there are any.
    #[inline]
    pub fn and(self, other: Self) -> Option<Self> {
        Some(Self(self.0 & other.0)).filter(|both| both.0 != 0)
    }

    #[inline]
    pub fn admits(self, ty: Type) -> bool {
        self.and(Self::of(ty)).is_some()
    }
}

impl fmt::Display for TypeClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::SIZED_INT => "an integer other than index",
            Self::INDEX => "index",
            Self::INT => "an integer",
            Self::FLOAT => "a float",
            Self::POINTER => "a pointer",
            Self::CELL => "a value that a cell can hold",
            Self::ANY => "any type",
            _ if self.and(Self::INDEX).is_some() => "a number",
            _ => "a number other than index",
        })
    }
}

/// The type of one operand or result.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Slot {
    /// The signature's first type variable.
    T,
    /// Its second.
    U,
    Fixed(Type),
}

/// How `U` stands to `T`. In a conversion, those are the types of the result and the operand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Relation {
    Any,
    Wider,
    Narrower,
    SameWidth,
    /// Exactly one of them is `index`.
    OneIndex,
    /// `T` is a pointer to `U`.
    Cell,
}

impl Relation {
    pub fn holds(self, t: Type, u: Type) -> bool {
        let width = |ty: Type| ty.scalar().map(Scalar::width);
        match self {
            Self::Any => true,
            Self::Wider => width(u) > width(t),
            Self::Narrower => width(u) < width(t),
            Self::SameWidth => width(u) == width(t),
            Self::OneIndex => (t == Type::INDEX) != (u == Type::INDEX),
            Self::Cell => matches!(*t.data(), TypeData::Pointer(cell) if cell == u),
        }
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "any result",
            Self::Wider => "a result wider than its operand",
            Self::Narrower => "a result narrower than its operand",
            Self::SameWidth => "a result as wide as its operand",
            Self::OneIndex => "index as exactly one of its types",
            Self::Cell => "a pointer to the type of its cell",
        })
    }
}

/// The operand and result types of an op with one result, over two type variables.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub operands: &'static [Slot],
    pub result: Slot,
    pub t: TypeClass,
    pub u: TypeClass,
    pub relation: Relation,
}

impl Signature {
    /// A signature whose one variable `T` ranges over `t`.
    pub const fn new(operands: &'static [Slot], result: Slot, t: TypeClass) -> Self {
        Self { operands, result, t, u: TypeClass::ANY, relation: Relation::Any }
    }

    /// `T -> U`.
    pub const fn conversion(t: TypeClass, u: TypeClass, relation: Relation) -> Self {
        Self { operands: &[Slot::T], result: Slot::U, t, u, relation }
    }

    /// Checks one use. An error continues a sentence that starts with the op's name.
    pub fn check(
        &self,
        operands: impl ExactSizeIterator<Item = Type>,
        result: Type,
    ) -> Result<(), String> {
        if operands.len() != self.operands.len() {
            return Err(format!("takes {} operands, not {}", self.operands.len(), operands.len()));
        }
        let (mut t, mut u) = (None, None);
        for (&slot, ty) in self.operands.iter().zip(operands).chain([(&self.result, result)]) {
            let (expected, class) = match slot {
                Slot::T => (*t.get_or_insert(ty), self.t),
                Slot::U => (*u.get_or_insert(ty), self.u),
                Slot::Fixed(fixed) => (fixed, TypeClass::ANY),
            };
            if ty != expected {
                return Err(format!("needs {expected} where it has {ty}"));
            }
            if !class.admits(ty) {
                return Err(format!("needs {class} where it has {ty}"));
            }
        }
        match t.zip(u) {
            Some((t, u)) if !self.relation.holds(t, u) => {
                Err(format!("needs {}, but converts {t} to {u}", self.relation))
            }
            _ => Ok(()),
        }
    }
}
