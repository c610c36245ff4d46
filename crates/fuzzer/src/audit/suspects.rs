//! Holds a suspect rule against every place where its left side stands in an e-graph.
//!
//! The engine passes over a match whose class is already a constant, or whose guard it cannot
//! establish, though with other facts it would apply it. And a union of loads or of states has no
//! term to evaluate. So the suspects are matched again here, by a matcher that shares nothing with the
//! engine's, and both sides are worked out from the variables alone, on a model of memory.

use super::{FalseUnion, Valuation, blame, evaluate, scalar_of, show};
use fastrand::Rng;
use ovir_ir::{Meaning, Memory, Type};
use ovir_rules::{Expr, ExprKind, Rule, TypeBound};
use ovir_saturate::egg::Id;
use ovir_saturate::{EGraph, Node};

/// How many ways of matching one term are followed, and how many matches of one rule are kept.
const BREADTH: usize = 8;
const MATCH_LIMIT: usize = 64;

/// A rule with the types and classes that it has bound so far.
#[derive(Clone)]
pub(super) struct Instance<'a> {
    rule: &'a Rule,
    types: Vec<Option<Type>>,
    classes: Vec<Option<Id>>,
    /// Each closed term and the constant that it met, to compare once all types are known.
    constants: Vec<(&'a Expr, u64)>,
}

pub(super) fn instances<'a>(egraph: &EGraph, rule: &'a Rule) -> Vec<Instance<'a>> {
    let fixed = |bound: &TypeBound| match *bound {
        TypeBound::Fixed(ty) => Some(ty),
        TypeBound::Class(_) => None,
    };
    let types = rule.types.iter().map(fixed).collect();
    let classes = vec![None; rule.variables.len()];
    let empty = Instance { rule, types, classes, constants: Vec::new() };
    let found = egraph.nodes().iter().flat_map(|node| empty.at_node(egraph, &rule.lhs, node));
    found.filter(Instance::is_match).take(MATCH_LIMIT).collect()
}

impl<'a> Instance<'a> {
    fn with_type(&self, expr: &Expr, ty: Type) -> Option<Self> {
        let mut next = self.clone();
        (*next.types[expr.ty].get_or_insert(ty) == ty).then_some(next)
    }

    fn at_node(&self, egraph: &EGraph, expr: &'a Expr, node: &Node) -> Vec<Self> {
        let mut found = Vec::new();
        if !matches!(expr.kind, ExprKind::Apply(op, _) if op == node.head.op) {
            return found;
        }
        for turn in 0..=usize::from(node.head.op.is_commutative) {
            let mut partial = Vec::from_iter(self.with_type(expr, node.head.ty));
            for (arg, &child) in expr.args().iter().zip(node.children.iter().cycle().skip(turn)) {
                let longer = partial.iter().flat_map(|it| it.at_class(egraph, arg, child));
                partial = longer.take(BREADTH).collect();
            }
            found.extend(partial);
        }
        found
    }

    fn at_class(&self, egraph: &EGraph, expr: &'a Expr, id: Id) -> Vec<Self> {
        let class = &egraph[id];
        let is_constant = class.data.constant.is_some();
        let Some(mut next) = self.with_type(expr, class.data.ty) else { return Vec::new() };
        let fits = match expr.kind {
            ExprKind::Variable(at) => {
                (is_constant || !self.rule.variables[at].is_constant)
                    && *next.classes[at].get_or_insert(class.id) == class.id
            }
            _ if expr.is_closed() => {
                next.constants.extend(class.data.constant.map(|bits| (expr, bits)));
                is_constant
            }
            _ => {
                let ways = class.nodes.iter().flat_map(|node| next.at_node(egraph, expr, node));
                return ways.take(BREADTH).collect();
            }
        };
        Vec::from_iter(fits.then_some(next))
    }

    fn is_match(&self) -> bool {
        self.all_types().is_some_and(|types| {
            let agrees = |&(expr, bits): &(&Expr, u64)| expr.constant(&types) == Some(bits);
            self.rule.admits(&types) && self.constants.iter().all(agrees)
        })
    }

    fn all_types(&self) -> Option<Vec<Type>> {
        self.types.iter().copied().collect()
    }

    /// Looks for a difference between the two sides, where the guard holds.
    pub(super) fn refute(&self, valuation: &Valuation<'_>) -> Option<FalseUnion> {
        let (rule, types) = (self.rule, self.all_types()?);
        let model = Model { valuation, types: &types, classes: &self.classes };
        if let Some(guard) = &rule.guard {
            model.number(guard).filter(|&holds| holds == 1)?;
        }
        let sides = [&rule.lhs, &rule.rhs];
        let (ty, [left, right]) = match types[rule.lhs.ty] {
            ty if ty == Type::TOKEN => model.differing_cell(sides)?,
            ty => (ty, [model.number(sides[0])?, model.number(sides[1])?]),
        };
        let value = |&id: &Id| show(valuation.egraph[id].data.ty, valuation.of_class(id));
        let values = self.classes.iter().flatten().map(value);
        let is_same = scalar_of(ty)?.same(left, right);
        (!is_same).then(|| blame(rule, [left, right].map(|it| show(ty, Some(it))), values))
    }
}

/// Evaluates the terms of one instance. A pointer is an address, and a state of memory is a list of
/// stores over contents that are a hash of the address.
struct Model<'a> {
    valuation: &'a Valuation<'a>,
    types: &'a [Type],
    classes: &'a [Option<Id>],
}

/// An address, and the type of what is there. Cells of different types never overlap.
type Cell = (u64, Type);

impl Model<'_> {
    fn number(&self, expr: &Expr) -> Option<u64> {
        match (&expr.kind, expr.args()) {
            (ExprKind::Variable(at), _) => self.valuation.of_class(self.classes[*at]?),
            (ExprKind::Apply(op, _), args) => match (&op.meaning, args) {
                (Meaning::Memory(Memory::Load), [state, pointer]) => {
                    self.load(state, self.cell(pointer)?)
                }
                (Meaning::Memory(Memory::Disjoint), [a, b]) => {
                    Some((self.cell(a)? != self.cell(b)?).into())
                }
                _ => {
                    let typed = |arg: &Expr| self.number(arg).zip(scalar_of(self.types[arg.ty]));
                    evaluate(op, args.iter().map(typed), self.types[expr.ty])
                }
            },
            _ => expr.constant(self.types),
        }
    }

    fn cell(&self, pointer: &Expr) -> Option<Cell> {
        self.number(pointer).zip(self.types[pointer.ty].cell())
    }

    fn load(&self, state: &Expr, cell: Cell) -> Option<u64> {
        match (&state.kind, state.args()) {
            (_, [_, pointer, value]) if self.cell(pointer)? == cell => self.number(value),
            (_, [before, _, _]) => self.load(before, cell),
            (ExprKind::Variable(at), _) => {
                let memory = usize::from(self.classes[*at]?) as u64;
                let bits = Rng::with_seed(cell.0 ^ memory.rotate_right(16)).u64(..);
                Some(bits & scalar_of(cell.1)?.mask())
            }
            _ => None,
        }
    }

    /// The type and the two contents of a cell that one of two states has written, and they differ on.
    fn differing_cell(&self, states: [&Expr; 2]) -> Option<(Type, [u64; 2])> {
        let stores = states.map(|state| std::iter::successors(Some(state), |it| it.args().first()));
        stores.into_iter().flatten().find_map(|store| {
            let cell = self.cell(store.args().get(1)?)?;
            let [a, b] = [self.load(states[0], cell)?, self.load(states[1], cell)?];
            (!scalar_of(cell.1)?.same(a, b)).then_some((cell.1, [a, b]))
        })
    }
}
