//! The description of an op's custom form, from which it is both parsed and printed.

use crate::{Draft, Parsed, Parser, Parts, Printer, defaults};
use ovir_ir::{Attrs, Function, Inst, Meaning, Op, Type, attr};

/// The property that says how many operands each of an op's groups has.
pub const SEGMENTS: &str = "operandSegmentSizes";

/// The property that says how many arguments each successor has, in the generic form of an op whose
/// syntax has no way of its own to say so.
pub(crate) const ARGUMENT_COUNTS: &str = "ovir.successor_args";

/// Why an instruction cannot be written in its op's custom form. It continues a sentence that
/// starts with the op's name.
pub type Misfit = &'static str;

/// The misfit of an instruction that is valid, but that its form cannot express.
pub const GENERIC_ONLY: Misfit = "can be written only in generic form";

/// The outcome of printing a custom form. After a misfit the printer writes the generic one.
pub type Fit<T = ()> = Result<T, Misfit>;

/// An op's custom form: the interface that the parser and the printer look for.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub(crate) pieces: &'static [Piece],
    properties: &'static [&'static str],
    pub(crate) segments: usize,
    pub(crate) default_dialect: &'static str,
    pub(crate) generic: Option<GenericForm>,
}

/// Translates between an instruction and the properties that only its generic form has.
#[derive(Clone, Copy)]
pub struct GenericForm {
    pub read: fn(&mut Draft<'_>) -> Fit,
    /// All the attributes to write.
    pub write: fn(&Function, Inst) -> Attrs,
}

/// One step of a custom form. Operands, results and regions are taken in order.
#[derive(Clone, Copy)]
pub enum Piece {
    /// A keyword or punctuation, spaced as [`Printer::token`] does.
    Token(&'static str),
    Operand(Ty),
    /// Any number of operands, separated by commas.
    Operands(Ty),
    /// `[%i, %j]`: an index for each dimension of the operand before it.
    Subscripts,
    /// Pieces that are left out if no operands remain for them.
    IfOperands(&'static [Piece]),
    /// A result. Nothing is written, and it must come before the [`Piece::Type`] that it needs.
    Gives(Ty),
    /// The type that a variable stands for.
    Type(Ty),
    /// The types of the operands that are [`Ty::Listed`].
    OperandTypes,
    /// The types of the results: one or more.
    ResultTypes,
    /// `-> (types)` of the results, if there are any.
    Arrow,
    /// `(operand types) -> (result types)`.
    Signature,
    /// `{...}`: the attributes that no other piece writes, if there are any.
    Dictionary,
    /// The same, after the keyword `attributes`.
    Attributes,
    /// A property that is a symbol reference.
    Symbol(&'static str),
    /// A property that is an integer of this type.
    Integer(&'static str, Type),
    /// A property of any kind.
    Property(&'static str),
    /// A keyword that stands for a unit property: the keyword, then the name.
    Flag(&'static str, &'static str),
    /// `^block(%a, %b : types)`.
    Successor,
    Region,
    /// A region of one block, which ends with this op of the same dialect unless it says otherwise.
    Block(&'static str),
    /// `(%a: type, ...) {...}`: the same, with the block's parameters.
    Body(&'static str),
    /// A region of one block that needs no terminator.
    Graph,
    Custom(&'static dyn Clause),
}

/// The type of an operand or a result in a form.
#[derive(Clone, Copy)]
pub enum Ty {
    T,
    U,
    V,
    Is(Type),
    /// This element in the shape of `T`, and so just this type unless `T` is a tile.
    Lanes(Type),
    /// A type that follows from `T`.
    Of(fn(Type) -> Option<Type>),
    /// A type that a later list gives.
    Listed,
}

/// A part of a form that is written in Rust.
pub trait Clause: Sync {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed;

    /// Must not assume that the instruction is verified.
    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit;

    /// The properties that it writes.
    fn properties(&self) -> &[&'static str] {
        &[]
    }
}

impl Ty {
    pub const INDEX: Self = Self::Is(Type::INDEX);
    pub const BOOL: Self = Self::Is(Type::I1);
    /// The type of the cells of `T`.
    pub const CELL: Self = Self::Of(Type::cell);

    #[inline]
    pub(crate) fn variable(self) -> Option<usize> {
        match self {
            Self::T => Some(0),
            Self::U => Some(1),
            Self::V => Some(2),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn resolve(self, variables: &[Option<Type>; 3]) -> Option<Type> {
        match self {
            Self::Is(ty) => Some(ty),
            Self::Lanes(element) => Some(variables[0]?.with_element(element)),
            Self::Of(derive) => derive(variables[0]?),
            _ => variables[self.variable()?],
        }
    }
}

impl Piece {
    /// `%a, %b : types`, or nothing.
    pub const TYPED_OPERANDS: Self =
        Self::IfOperands(&[Self::Operands(Ty::Listed), Self::Token(":"), Self::OperandTypes]);

    fn writes(&self, property: &str) -> bool {
        match *self {
            Self::Symbol(name)
            | Self::Integer(name, _)
            | Self::Property(name)
            | Self::Flag(_, name) => name == property,
            Self::Custom(clause) => clause.properties().contains(&property),
            _ => false,
        }
    }
}

impl Syntax {
    pub const fn new(pieces: &'static [Piece]) -> Self {
        Self { pieces, properties: &[], segments: 0, default_dialect: "", generic: None }
    }

    /// Names the op's own attributes that no piece writes, and so stand in its dictionary.
    pub const fn properties(self, properties: &'static [&'static str]) -> Self {
        Self { properties, ..self }
    }

    /// Says that the operands fall into groups, whose sizes the property [`SEGMENTS`] keeps. An
    /// instruction goes without it while all its operands are in the first group.
    pub const fn segments(self, segments: usize) -> Self {
        Self { segments, ..self }
    }

    /// Lets the ops of a dialect go without their prefix in this op's regions.
    pub const fn default_dialect(self, default_dialect: &'static str) -> Self {
        Self { default_dialect, ..self }
    }

    pub const fn generic(self, generic: GenericForm) -> Self {
        Self { generic: Some(generic), ..self }
    }

    #[inline]
    pub(crate) fn of(op: Op) -> Option<&'static Self> {
        op.interface().or_else(|| defaults::syntax(op))
    }

    /// Whether the form has a place for a property outside the dictionary.
    pub(crate) fn writes(&self, property: &str) -> bool {
        self.pieces.iter().any(|piece| piece.writes(property))
            || (self.segments > 0 && property == SEGMENTS)
    }
}

/// Whether the attribute `name` is a property of `op` wherever it is written.
pub fn is_own(op: Op, name: &str) -> bool {
    let is_in_form = |syntax: &Syntax| syntax.writes(name) || syntax.properties.contains(&name);
    Syntax::of(op).is_some_and(is_in_form)
        || match op.meaning {
            Meaning::Unknown | Meaning::Function | Meaning::Module => false,
            Meaning::Pure(_) if name == attr::IN_RANGE => true,
            Meaning::Call | Meaning::CallValue if name == attr::CPS2DS => true,
            _ => name == attr::IMPLICIT,
        }
}

/// Declares forms as statics, a row each: `NAME = [pieces].properties(...);`.
#[macro_export]
macro_rules! forms {
    ($($visibility:vis $name:ident = [$($piece:expr),*] $(.$option:ident($value:expr))*;)*) => {
        $($visibility static $name: $crate::Syntax =
            $crate::Syntax::new(&[$($piece),*])$(.$option($value))*;)*
    };
}
