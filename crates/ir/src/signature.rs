//! The types that an op admits as a function. The verifier, the parser and the rule checker all
//! read these.

use crate::{Numeral, Scalar, Type, TypeData};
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
    /// One of the signature's type variables, by its number.
    Variable(u8),
    Fixed(Type),
}

impl Slot {
    pub const T: Self = Self::Variable(0);
    pub const U: Self = Self::Variable(1);

    /// Its type, when the variables stand for `variables`.
    pub fn ty(self, variables: &[Type]) -> Type {
        match self {
            Self::Variable(number) => variables[usize::from(number)],
            Self::Fixed(ty) => ty,
        }
    }
}

/// How a type `U` stands to a type `T`. In a conversion, those are the result's and the operand's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Relation {
    Wider,
    Narrower,
    SameWidth,
    /// `U` is `T`, or a wider type of its kind.
    Extends,
    /// Exactly one of them is `index`.
    OneIndex,
    /// `T` is a pointer to `U`.
    Cell,
    /// This number fits in `U`, whatever `T` is.
    Holds(Numeral),
    /// The width of `T` fits in `U`.
    HoldsWidth,
}

impl Relation {
    pub fn holds(self, t: Type, u: Type) -> bool {
        let width = |ty: Type| ty.scalar().map(Scalar::width);
        match self {
            Self::Wider => width(u) > width(t),
            Self::Narrower => width(u) < width(t),
            Self::SameWidth => width(u) == width(t),
            Self::Extends => t == u || TypeClass::of(t) == TypeClass::of(u) && width(u) > width(t),
            Self::OneIndex => (t == Type::INDEX) != (u == Type::INDEX),
            Self::Cell => matches!(*t.data(), TypeData::Pointer(cell) if cell == u),
            Self::Holds(number) => number.bits(u).is_some(),
            Self::HoldsWidth => Numeral::width_of(t).and_then(|width| width.bits(u)).is_some(),
        }
    }

    /// Why it does not hold of `t` and `u`, as the rest of a sentence that starts with an op's name.
    pub fn complaint(self, t: Type, u: Type) -> String {
        match self {
            Self::Holds(_) | Self::HoldsWidth => format!("needs {self} where it has {u}"),
            _ => format!("needs {self}, but converts {t} to {u}"),
        }
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wider => "a result wider than its operand",
            Self::Narrower => "a result narrower than its operand",
            Self::SameWidth => "a result as wide as its operand",
            Self::Extends => "a result of its operand's type, or a wider one of that kind",
            Self::OneIndex => "index as exactly one of its types",
            Self::Cell => "a pointer to the type of its cell",
            Self::Holds(number) => return write!(f, "a type that holds {number}"),
            Self::HoldsWidth => "a type that holds an operand's width",
        })
    }
}

/// The operand and result types of an op with one result.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub operands: &'static [Slot],
    pub result: Slot,
    /// What each type variable ranges over.
    pub classes: [TypeClass; Self::VARIABLE_LIMIT],
    /// What must hold of pairs of types. A variable here is that of an operand or of the result.
    pub relations: &'static [(Relation, Slot, Slot)],
}

impl Signature {
    pub const VARIABLE_LIMIT: usize = 4;

    /// A signature whose one variable `T` ranges over `t`.
    pub const fn new(operands: &'static [Slot], result: Slot, t: TypeClass) -> Self {
        let mut classes = [TypeClass::ANY; Self::VARIABLE_LIMIT];
        classes[0] = t;
        Self { operands, result, classes, relations: &[] }
    }

    /// `T -> U`.
    pub const fn conversion(t: TypeClass, u: TypeClass) -> Self {
        Self::new(&[Slot::T], Slot::U, t).with_u(u)
    }

    pub const fn with_u(mut self, u: TypeClass) -> Self {
        self.classes[1] = u;
        self
    }

    pub const fn relating(self, relations: &'static [(Relation, Slot, Slot)]) -> Self {
        Self { relations, ..self }
    }

    /// Its operands, then its result.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.operands.iter().copied().chain([self.result])
    }

    /// Each use that it admits with all its variables among `types`: the operands and the result.
    pub fn uses(&self, types: &[Type]) -> Vec<(Vec<Type>, Type)> {
        let mut assignments = vec![Vec::new()];
        for (number, class) in (0..).zip(self.classes) {
            let choices = match self.slots().any(|slot| slot == Slot::Variable(number)) {
                true => types.iter().copied().filter(|&ty| class.admits(ty)).collect(),
                false => vec![Type::I1],
            };
            let extend =
                |so_far: Vec<_>| choices.iter().map(move |ty| [&so_far[..], &[*ty]].concat());
            assignments = assignments.into_iter().flat_map(extend).collect();
        }
        let holds = |variables: &&Vec<Type>| {
            self.relations.iter().all(|(it, t, u)| it.holds(t.ty(variables), u.ty(variables)))
        };
        let typed = |variables: &Vec<Type>| {
            (self.operands.iter().map(|it| it.ty(variables)).collect(), self.result.ty(variables))
        };
        assignments.iter().filter(holds).map(typed).collect()
    }

    /// Checks a use on scalars, or on each lane of tiles that have one shape.
    #[inline]
    pub fn check_lanewise(
        &self,
        operands: impl ExactSizeIterator<Item = Type> + Clone,
        result: Type,
    ) -> Result<(), String> {
        let (shape, element) = result.lanes();
        let is_odd = |ty: &Type| (ty.is_tile() || !shape.is_empty()) && ty.shape() != shape;
        match operands.clone().find(is_odd) {
            Some(odd) => {
                Err(format!("needs operands of the shape of its result {result}, not {odd}"))
            }
            None => self.check(operands.map(Type::element), element),
        }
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
        let mut variables = [None; Self::VARIABLE_LIMIT];
        for (&slot, ty) in self.operands.iter().zip(operands).chain([(&self.result, result)]) {
            let (expected, class) = match slot {
                Slot::Variable(number) => {
                    let number = usize::from(number);
                    (*variables[number].get_or_insert(ty), self.classes[number])
                }
                Slot::Fixed(fixed) => (fixed, TypeClass::ANY),
            };
            if ty != expected {
                return Err(format!("needs {expected} where it has {ty}"));
            }
            if !class.admits(ty) {
                return Err(format!("needs {class} where it has {ty}"));
            }
        }
        self.relations.iter().try_for_each(|&(relation, t, u)| {
            let variables = variables.map(|ty| ty.unwrap_or(result));
            let (t, u) = (t.ty(&variables), u.ty(&variables));
            if relation.holds(t, u) { Ok(()) } else { Err(relation.complaint(t, u)) }
        })
    }
}
