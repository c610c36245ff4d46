//! A checked rule: what the matcher, the tester and the listings read.

use crate::Literal;
use ovir_ir::{Loc, Op, Relation, Signature, Slot, Symbol, Type, TypeClass};

/// One direction of a rule. `a <=> b` gives two of these, with one name. So does each
/// predicate that a pattern allows, with a name such as `swap/eq`.
#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub loc: Loc,
    /// Whether it holds only over the reals.
    pub is_inexact: bool,
    /// Whether it is the right-to-left half of `<=>`.
    pub is_reversed: bool,
    /// Whether it is an `op`: a rule from that op to its body, which needs no test.
    pub is_definition: bool,
    /// Always an op or a call. It binds every variable, and every type that is not fixed, either
    /// by the text or by the signature of a function.
    pub lhs: Expr,
    pub rhs: Expr,
    pub guard: Option<Expr>,
    pub variables: Vec<Variable>,
    /// What each of the rule's types may be. An [`Expr`] names one by its index here.
    pub types: Vec<TypeBound>,
    /// How pairs of types must stand: a conversion's operand and result, a pointer and its cell,
    /// or what the body of a defined op needs.
    pub relations: Vec<(Relation, usize, usize)>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// The name with its sigil.
    pub name: String,
    /// Whether it is a `#c`, which matches only constants.
    pub is_constant: bool,
    pub ty: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TypeBound {
    Fixed(Type),
    Class(TypeClass),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: usize,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// An index into [`Rule::variables`].
    Variable(usize),
    Literal(Literal),
    /// `(bits ?x)`: the width of the type with this index.
    Bits(usize),
    /// An op that has a [signature](ovir_ir::OpDef::signature).
    Apply(Op, Vec<Expr>),
    /// A call to a pure function with one result. A guard has none.
    Call(Callee, Vec<Expr>),
}

/// A function that a rule names.
#[derive(Clone, Debug)]
pub struct Callee {
    pub name: Symbol,
    /// The op that a new call has. A left side matches a call of any op.
    pub op: Op,
    pub loc: Loc,
}

impl TypeBound {
    pub(crate) fn of(slot: Slot, signature: &Signature) -> Self {
        match slot {
            Slot::Variable(number) => Self::Class(signature.classes[usize::from(number)]),
            Slot::Fixed(ty) => Self::Fixed(ty),
        }
    }

    #[inline]
    pub fn admits(self, ty: Type) -> bool {
        match self {
            Self::Fixed(fixed) => fixed == ty,
            Self::Class(class) => class.admits(ty),
        }
    }

    /// The types within both bounds, if there are any.
    pub fn and(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Class(a), Self::Class(b)) => a.and(b).map(Self::Class),
            (Self::Fixed(ty), bound) | (bound, Self::Fixed(ty)) => {
                bound.admits(ty).then_some(Self::Fixed(ty))
            }
        }
    }
}

impl Expr {
    /// The value of a literal or a `bits` when the rule's types are `types`, if it fits.
    pub fn constant(&self, types: &[Type]) -> Option<u64> {
        let literal = match self.kind {
            ExprKind::Literal(literal) => literal,
            ExprKind::Bits(of) => Literal::width_of(types[of])?,
            _ => return None,
        };
        literal.bits(types[self.ty])
    }

    /// Calls `visit` on this term and on each one inside it, in the order of the text.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.args().iter().for_each(|arg| arg.walk(visit));
    }

    /// Whether it has no variables or calls, and so stands for one constant.
    pub fn is_closed(&self) -> bool {
        !matches!(self.kind, ExprKind::Variable(_) | ExprKind::Call(..))
            && self.args().iter().all(Self::is_closed)
            && self.across_lanes().is_none()
    }

    /// The operands of an op or a call.
    pub fn args(&self) -> &[Self] {
        match &self.kind {
            ExprKind::Apply(_, args) | ExprKind::Call(_, args) => args,
            _ => &[],
        }
    }

    fn literals_fit(&self, types: &[Type]) -> bool {
        match &self.kind {
            ExprKind::Literal(_) | ExprKind::Bits(_) => self.constant(types).is_some(),
            _ => self.args().iter().all(|arg| arg.literals_fit(types)),
        }
    }
}

impl Rule {
    /// Its name as it was written, which all its cases share.
    pub fn family(&self) -> &str {
        self.name.split_once('/').map_or(&self.name, |(family, _)| family)
    }

    /// Whether `name` is its own, or that of the rule of which it is one case.
    pub fn is_named(&self, name: &str) -> bool {
        self.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn defined_op(&self) -> Option<Op> {
        match self.lhs.kind {
            ExprKind::Apply(op, _) if self.is_definition => Some(op),
            _ => None,
        }
    }

    /// The left side, the right side and the guard if there is one.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        [&self.lhs, &self.rhs].into_iter().chain(&self.guard)
    }

    /// Whether the rule claims to hold when its types are `types`.
    pub fn admits(&self, types: &[Type]) -> bool {
        self.types.iter().zip(types).all(|(bound, &ty)| bound.admits(ty))
            && self.relations.iter().all(|&(relation, t, u)| relation.holds(types[t], types[u]))
            && self.parts().all(|part| part.literals_fit(types))
    }
}
