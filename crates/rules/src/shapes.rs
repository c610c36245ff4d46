//! The shapes of a rule's terms, where it meets tiles.
//!
//! A rule's types are those of elements, and it says nothing of shapes. They follow from a match:
//! the right side has the shape of the left, a variable keeps its own, a constant takes any, and a
//! pure op has that of its operands. What is left open, such as the operand of a new `broadcast`,
//! gets the first shape that fits among those of the match. If none does, the rule does not fire.

use crate::{Expr, ExprKind, Rule};
use ovir_ir::{Diagnostic, Lane, Lanes, Meaning, Memory, Type};

/// The sizes of a tile. A scalar has none.
pub type Shape = &'static [i64];

/// The shape of a term, and of those inside it.
#[derive(Clone, Debug)]
pub struct ShapeTree {
    pub shape: Shape,
    pub args: Vec<Self>,
}

/// What one match says of shapes.
#[derive(Clone, Debug)]
pub struct Shapes {
    root: Shape,
    variables: Vec<Shape>,
    choices: Vec<Shape>,
}

impl Shapes {
    /// `matched` has the shape of each term of the left side, the root's first.
    pub fn new(matched: &[Shape], variables: Vec<Shape>) -> Self {
        let turned = |shape: Shape| {
            Type::tile(&Vec::from_iter(shape.iter().rev().copied()), Type::I1).shape()
        };
        let mut choices: Vec<_> = matched.iter().flat_map(|&it| [it, turned(it), &[]]).collect();
        choices.sort_unstable();
        choices.dedup();
        Self { root: matched[0], variables, choices }
    }

    /// The shapes of one side of `rule`, if it can have any.
    pub fn of(&self, rule: &Rule, side: &Expr) -> Option<ShapeTree> {
        self.fit(rule, side, self.root)
    }

    fn fit(&self, rule: &Rule, expr: &Expr, shape: Shape) -> Option<ShapeTree> {
        if let ExprKind::Variable(index) = expr.kind
            && !rule.variables[index].is_constant
            && self.variables[index] != shape
        {
            return None;
        }
        let args = expr.operand_shapes(shape, &self.choices).into_iter().find_map(|shapes| {
            expr.args().iter().zip(shapes).map(|(arg, shape)| self.fit(rule, arg, shape)).collect()
        })?;
        Some(ShapeTree { shape, args })
    }
}

impl Expr {
    /// The meaning of its op, if that works across lanes.
    #[inline]
    pub fn across_lanes(&self) -> Option<&'static Lanes> {
        match self.kind {
            ExprKind::Apply(op, _) if let Meaning::Lanes(lanes) = &op.meaning => Some(lanes),
            _ => None,
        }
    }

    /// Each list of shapes that its operands can have if it has `shape`. An op that works across
    /// lanes picks them from `choices`.
    pub fn operand_shapes(&self, shape: Shape, choices: &[Shape]) -> Vec<Vec<Shape>> {
        if let Some(lanes) = self.across_lanes() {
            let longer = |list: Vec<_>| choices.iter().map(move |it| [&list[..], &[*it]].concat());
            let extend = |lists: Vec<_>, _| lists.into_iter().flat_map(longer).collect();
            let mut lists: Vec<Vec<Shape>> = self.args().iter().fold(vec![Vec::new()], extend);
            lists.retain(|list| (lanes.admits)(list, shape));
            return lists;
        }
        let takes_tiles = match self.kind {
            ExprKind::Apply(op, _) => {
                matches!(op.meaning, Meaning::Pure(_) | Meaning::Memory(Memory::Offset))
            }
            ref other => !matches!(other, ExprKind::Call(..)),
        };
        Vec::from_iter((takes_tiles || shape.is_empty()).then(|| vec![shape; self.args().len()]))
    }

    fn has_op_across_lanes(&self) -> bool {
        self.across_lanes().is_some() || self.args().iter().any(Self::has_op_across_lanes)
    }
}

impl Rule {
    /// Whether it names an op that works across lanes, and so is about tiles alone.
    pub fn is_about_lanes(&self) -> bool {
        self.lhs.has_op_across_lanes() || self.rhs.has_op_across_lanes()
    }
}

/// Whether a rule can name an op with this meaning. One that counts lanes is true of some sizes and
/// not of others, and a reduction has an axis, which a term cannot give.
pub(crate) fn may_stand_in_rule(lanes: &Lanes) -> bool {
    matches!(lanes.lane, Lane::Moved(_) | Lane::Dot { .. })
}

pub(crate) fn check(rule: &Rule) -> Result<(), Diagnostic> {
    let has_state = || rule.types.contains(&crate::TypeBound::Fixed(Type::TOKEN));
    let why = if rule.guard.as_ref().is_some_and(Expr::has_op_across_lanes) {
        "a guard asks about every lane alike, so no op that works across lanes can stand in it"
    } else if rule.is_about_lanes() && (has_state() || rule.calls().next().is_some()) {
        "a rule about the lanes of tiles cannot also be about memory or calls"
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(rule.loc, why))
}
