//! Attributes: the constant data that an instruction carries, and the names that have a meaning.

use crate::{Symbol, Type};
use std::sync::Arc;

/// A constant's [`Attr::Number`].
pub const VALUE: &str = "value";
/// The [`Attr::String`] that names a function or a global.
pub const SYM_NAME: &str = "sym_name";
/// An [`Attr::String`]; a symbol without one is public.
pub const SYM_VISIBILITY: &str = "sym_visibility";
/// A function's [`Attr::Type`].
pub const FUNCTION_TYPE: &str = "function_type";
/// An [`Attr::Array`] with a dictionary for each parameter of a function or a call.
pub const ARG_ATTRS: &str = "arg_attrs";
/// Likewise for each result.
pub const RES_ATTRS: &str = "res_attrs";
/// A call's [`Attr::Symbol`].
pub const CALLEE: &str = "callee";
/// The [`Attr::Symbol`] of the global whose address is taken.
pub const GLOBAL_NAME: &str = "name";
/// The [`Attr::Number`] that picks a field of a tuple, counted from 0.
pub const FIELD: &str = "field";
/// The [`Attr::Number`] that picks a dimension of a buffer, counted from 0.
pub const DIMENSION: &str = "dim";
/// The [`Attr::Number`] that picks a dimension of a tile or of a grid, counted from 0.
pub const AXIS: &str = "axis";
/// The [`Attr::Symbol`] of the function that is [launched](crate::Launches).
pub const KERNEL: &str = "kernel";
/// A global's [`Attr::Type`].
pub const GLOBAL_TYPE: &str = "type";
/// A global's [`Attr::Elements`], or [`Attr::Unit`] if it starts unwritten.
pub const INITIAL_VALUE: &str = "initial_value";
/// A unit that marks a global as read-only.
pub const CONSTANT: &str = "constant";
/// The [`Attr::Numbers`] that select a switch's successors or regions after the default one.
pub const CASES: &str = "cases";
/// The [`Attr::String`] that a failed check reports.
pub const MESSAGE: &str = "msg";
/// A unit on a counted loop that compares its bounds as unsigned.
pub const UNSIGNED: &str = "unsignedCmp";
/// A unit that promises that the op's [`poison`](crate::Pure::poison) condition does not hold.
pub const IN_RANGE: &str = "in_range";
/// A unit on a call in direct style that stands for one which passes a continuation.
pub const CPS2DS: &str = "cps2ds";
/// A unit on a function, a call or a scope that must stay as one.
pub const NO_INLINE: &str = "no_inline";
/// A unit on an instruction that stands for no instruction of the source, so is not profiled.
pub const IMPLICIT: &str = "implicit";

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Attr {
    Unit,
    /// The bits of a number whose type has a [`Scalar`](crate::Scalar).
    Number(u64, Type),
    String(Symbol),
    /// A reference, `@name`.
    Symbol(Symbol),
    Type(Type),
    Array(Arc<[Attr]>),
    Dictionary(Attrs),
    /// `array<type: ...>`, as the bits of each number.
    Numbers(Type, Arc<[u64]>),
    /// `dense<...> : type`, as the bits of each number in row-major order, or of one that fills it.
    Elements(Type, Arc<[u64]>),
    /// An attribute that Ovir gives no meaning to, as its text, and the type written after it.
    Opaque(Arc<str>, Option<Type>),
}

impl Attr {
    pub fn string(text: &str) -> Self {
        Self::String(Symbol::new(text))
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct NamedAttr {
    pub name: &'static str,
    pub value: Attr,
    /// Whether the op's definition owns it. Any other attribute is a stranger's annotation.
    pub is_property: bool,
}

impl NamedAttr {
    pub fn property(name: &'static str, value: Attr) -> Self {
        Self { name, value, is_property: true }
    }
}

/// An immutable list of named attributes, cheap to clone and free when empty.
#[derive(Clone, Default, PartialEq, Eq, Hash, Debug)]
pub struct Attrs(Option<Arc<[NamedAttr]>>);

impl Attrs {
    pub const EMPTY: Self = Self(None);

    /// A list of one property.
    pub fn property(name: &'static str, value: Attr) -> Self {
        Self(Some(Arc::new([NamedAttr::property(name, value)])))
    }

    #[inline]
    pub fn get(&self, name: &str) -> Option<&Attr> {
        self.iter().find(|attr| attr.name == name).map(|attr| &attr.value)
    }

    #[inline]
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The text of the string or the symbol reference called `name`.
    pub fn text(&self, name: &str) -> Option<Symbol> {
        match self.get(name)? {
            Attr::String(text) | Attr::Symbol(text) => Some(*text),
            _ => None,
        }
    }

    pub fn ty(&self, name: &str) -> Option<Type> {
        match self.get(name)? {
            Attr::Type(ty) => Some(*ty),
            _ => None,
        }
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        match self.get(name)? {
            Attr::Number(bits, _) => Some(*bits),
            _ => None,
        }
    }

    pub fn numbers(&self, name: &str) -> Option<&[u64]> {
        match self.get(name)? {
            Attr::Numbers(_, numbers) => Some(numbers),
            _ => None,
        }
    }

    /// Whether any attribute is not the op's own.
    #[inline]
    pub fn is_annotated(&self) -> bool {
        self.iter().any(|attr| !attr.is_property)
    }

    /// Those that are not the op's own. Of a pure op, that leaves out its poison flags.
    #[must_use]
    pub fn annotations(&self) -> Self {
        self.iter().filter(|attr| !attr.is_property).cloned().collect()
    }

    /// This list with the property `name` added or replaced.
    #[must_use]
    pub fn with(&self, name: &'static str, value: Attr) -> Self {
        let others = self.iter().filter(|attr| attr.name != name).cloned();
        others.chain([NamedAttr::property(name, value)]).collect()
    }

    #[must_use]
    pub fn without(&self, name: &str) -> Self {
        self.iter().filter(|attr| attr.name != name).cloned().collect()
    }
}

impl std::ops::Deref for Attrs {
    type Target = [NamedAttr];

    #[inline]
    fn deref(&self) -> &[NamedAttr] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl FromIterator<NamedAttr> for Attrs {
    fn from_iter<I: IntoIterator<Item = NamedAttr>>(attrs: I) -> Self {
        let attrs: smallvec::SmallVec<[NamedAttr; 4]> = attrs.into_iter().collect();
        Self((!attrs.is_empty()).then(|| Arc::from(&attrs[..])))
    }
}
