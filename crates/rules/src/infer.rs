//! Infers a rule's types by unification.
//!
//! Each term starts with a type of its own, and each op's signature merges some of them and bounds
//! others. The sets that are left become the rule's types. Conversions order those by width, and
//! pushing least and greatest widths along that order shows a rule that could never apply.
//! A pointer's type and its cell's determine each other, so merging either merges the other.

use crate::{Literal, TypeBound};
use ovir_ir::{Diagnostic, Loc, Op, Relation, Scalar, Type, TypeClass};
use rustc_hash::FxHashMap;

/// The types that have literals and a width.
pub const NUMBER: TypeClass = TypeClass::INT.or(TypeClass::FLOAT);

#[derive(Clone, Copy)]
struct Unknown {
    parent: usize,
    /// Meaningful at the root of a set.
    bound: TypeBound,
    loc: Loc,
}

/// One use of an op whose two types are related.
#[derive(Clone, Copy)]
struct Link {
    op: Op,
    relation: Relation,
    from: usize,
    to: usize,
    loc: Loc,
}

/// The constraints of one rule. A type is an index, from [`Self::fresh`].
#[derive(Default)]
pub struct Inference {
    unknowns: Vec<Unknown>,
    conversions: Vec<Link>,
    /// From a pointer to its cell.
    accesses: Vec<Link>,
    /// What the bodies of defined ops need their types to hold.
    capacities: Vec<Link>,
    literals: Vec<(Literal, usize, Loc)>,
}

/// A rule's types, numbered afresh.
pub struct Solution {
    /// The number of each type that was given out during inference.
    pub renumbered: Vec<usize>,
    pub types: Vec<TypeBound>,
    /// Where each type first appears.
    pub locs: Vec<Loc>,
    pub relations: Vec<(Relation, usize, usize)>,
}

impl Inference {
    pub fn clear(&mut self) {
        self.unknowns.clear();
        self.conversions.clear();
        self.accesses.clear();
        self.capacities.clear();
        self.literals.clear();
    }

    pub fn fresh(&mut self, bound: TypeBound, loc: Loc) -> usize {
        let parent = self.unknowns.len();
        self.unknowns.push(Unknown { parent, bound, loc });
        parent
    }

    pub fn literal(&mut self, literal: Literal, loc: Loc) -> usize {
        let class = match literal {
            Literal::Int(_) => NUMBER,
            Literal::Min | Literal::Max => TypeClass::INT,
            Literal::Float(_) => TypeClass::FLOAT,
        };
        let ty = self.fresh(TypeBound::Class(class), loc);
        self.literals.push((literal, ty, loc));
        ty
    }

    pub fn relate(&mut self, op: Op, relation: Relation, [from, to]: [usize; 2], loc: Loc) {
        let link = Link { op, relation, from, to, loc };
        match relation {
            Relation::Holds(_) | Relation::HoldsWidth => self.capacities.push(link),
            Relation::Cell => self.accesses.push(link),
            _ => self.conversions.push(link),
        }
    }

    fn root(&self, mut ty: usize) -> usize {
        while self.unknowns[ty].parent != ty {
            ty = self.unknowns[ty].parent;
        }
        ty
    }

    /// Makes two types one, or gives the bounds that keep them apart.
    pub fn unify(&mut self, a: usize, b: usize) -> Result<(), [TypeBound; 2]> {
        let (a, b) = (self.root(a), self.root(b));
        let bounds = [self.unknowns[a].bound, self.unknowns[b].bound];
        // The earlier one stays the root, so types are numbered in the order of the text.
        self.unknowns[a.min(b)].bound = bounds[0].and(bounds[1]).ok_or(bounds)?;
        self.unknowns[a.max(b)].parent = a.min(b);
        Ok(())
    }

    /// Merges the cells of one pointer and the pointers to one cell, and keeps one access of each.
    fn merge_accesses(&mut self) -> Result<(), Diagnostic> {
        let mut next = 0;
        while let Some(&Link { op, from, to, loc, .. }) = self.accesses.get(next) {
            let shares_a_type = |other: &&Link| {
                self.root(other.from) == self.root(from) || self.root(other.to) == self.root(to)
            };
            let Some(&earlier) = self.accesses[..next].iter().find(shares_a_type) else {
                next += 1;
                continue;
            };
            let merged = self.unify(earlier.from, from).and_then(|()| self.unify(earlier.to, to));
            merged.map_err(|[held, used]| {
                let message = format!("`{}` uses as {used} a cell that holds {held}", op.name);
                Diagnostic::new(loc, message).note(earlier.loc, "it holds that here")
            })?;
            self.accesses.remove(next);
            next = 0;
        }
        Ok(())
    }

    /// Checks that following cells never leads back to a pointer's own type.
    fn check_finite(&self) -> Result<(), Diagnostic> {
        let cells: FxHashMap<usize, usize> =
            self.accesses.iter().map(|link| (self.root(link.from), self.root(link.to))).collect();
        for link in &self.accesses {
            let below =
                std::iter::successors(Some(self.root(link.to)), |ty| cells.get(ty).copied());
            if below.take(cells.len()).any(|ty| ty == self.root(link.from)) {
                let message =
                    format!("`{}` needs a pointer whose type contains itself", link.op.name);
                return Err(Diagnostic::new(link.loc, message));
            }
        }
        Ok(())
    }

    pub fn solve(&mut self) -> Result<Solution, Diagnostic> {
        self.merge_accesses()?;
        self.check_finite()?;
        let mut renumbered = Vec::with_capacity(self.unknowns.len());
        let (mut types, mut locs) = (Vec::new(), Vec::new());
        for (index, unknown) in self.unknowns.iter().enumerate() {
            renumbered.push(renumbered.get(unknown.parent).copied().unwrap_or(types.len()));
            if unknown.parent == index {
                types.push(unknown.bound);
                locs.push(unknown.loc);
            }
        }
        let relation = |c: &Link| (c.relation, renumbered[c.from], renumbered[c.to]);
        let links = self.conversions.iter().chain(&self.accesses).chain(&self.capacities);
        let relations = links.map(relation).collect();
        let solution = Solution { renumbered, types, locs, relations };
        self.check_literals(&solution, &self.widths(&solution)?)?;
        Ok(solution)
    }

    /// The least and the greatest width that each type can have.
    fn widths(&self, solution: &Solution) -> Result<Vec<(u32, u32)>, Diagnostic> {
        let initial = |bound: &TypeBound| match *bound {
            TypeBound::Fixed(ty) => ty.scalar().map_or((1, 64), |s| (s.width(), s.width())),
            TypeBound::Class(TypeClass::FLOAT) => (16, 64),
            TypeBound::Class(_) => (1, 64),
        };
        let mut widths: Vec<_> = solution.types.iter().map(initial).collect();
        let mut is_changing = true;
        while std::mem::take(&mut is_changing) {
            for (conversion, &(relation, t, u)) in self.conversions.iter().zip(&solution.relations)
            {
                let mut order = |narrow: usize, wide: usize, gap: u32| {
                    let before = (widths[narrow], widths[wide]);
                    widths[wide].0 = widths[wide].0.max(widths[narrow].0 + gap);
                    widths[narrow].1 = widths[narrow].1.min(widths[wide].1.saturating_sub(gap));
                    is_changing |= before != (widths[narrow], widths[wide]);
                    widths[wide].0 <= widths[wide].1
                };
                let bounds = (solution.types[t], solution.types[u]);
                let can_hold = match (relation, bounds) {
                    (_, (TypeBound::Fixed(t), TypeBound::Fixed(u))) => relation.holds(t, u),
                    (Relation::Wider, _) => order(t, u, 1),
                    (Relation::Narrower, _) => order(u, t, 1),
                    (Relation::Extends, _) => order(t, u, 0),
                    (Relation::SameWidth, _) => order(t, u, 0) && order(u, t, 0),
                    _ => t != u && (bounds.0.admits(Type::INDEX) || bounds.1.admits(Type::INDEX)),
                };
                if !can_hold {
                    let name = conversion.op.name;
                    let message = match bounds {
                        (TypeBound::Fixed(t), TypeBound::Fixed(u)) => {
                            format!("`{name}` {}", relation.complaint(t, u))
                        }
                        _ => format!("`{name}` needs {relation}, which no types give in this rule"),
                    };
                    return Err(Diagnostic::new(conversion.loc, message));
                }
            }
        }
        Ok(widths)
    }

    fn check_literals(&self, solution: &Solution, widths: &[(u32, u32)]) -> Result<(), Diagnostic> {
        let widest = |ty: usize| match solution.types[ty] {
            TypeBound::Fixed(fixed) => (fixed, ""),
            TypeBound::Class(class) if class.admits(Type::F64) => (Type::F64, ""),
            TypeBound::Class(_) => {
                (Type::number(Scalar::Int(widths[ty].1 as u8)), ", the widest type it can have")
            }
        };
        for &(literal, ty, loc) in &self.literals {
            let (widest, others) = widest(solution.renumbered[ty]);
            if literal.bits(widest).is_none() {
                let message = format!("the literal {literal} does not fit in {widest}{others}");
                return Err(Diagnostic::new(loc, message));
            }
        }
        for &Link { op, relation, from, to, loc } in &self.capacities {
            let narrowest = Type::number(Scalar::Int(widths[solution.renumbered[from]].0 as u8));
            let (widest, others) = widest(solution.renumbered[to]);
            if !relation.holds(narrowest, widest) {
                let why = relation.complaint(narrowest, widest);
                return Err(Diagnostic::new(loc, format!("`{}` {why}{others}", op.name)));
            }
        }
        Ok(())
    }
}
