//! The values of a generated kernel. Each is made to order, for its type.
//!
//! Floats are summed and multiplied as matrices only if they are small whole numbers, so that the
//! order of the terms, which an engine may choose, does not show.

use super::body::{Body, DEPTH, along, lane_numbers, of_grid};
use super::is_float;
use crate::profile::is_library;
use ovir_core::basic::{CONST, SELECT};
use ovir_core::convert::SITOFP;
use ovir_core::integer::AND;
use ovir_ir::{Builder, Lane, Meaning, Op, Prim, Type};
use ovir_ir::{Launches, Value};
use ovir_rules::{Expr, ExprKind, Rule, Shape};
use ovir_tile::ops::{BROADCAST, DOT, MAX, MIN, PROGRAM_ID, RESHAPE, SPLAT, SUM, TRANSPOSE};

/// How many draws may miss before a simpler choice is taken.
const TRIES: usize = 16;

impl Body<'_> {
    fn elements(&self) -> Vec<Type> {
        [&self.palette.cells[..], &[Type::I1, Type::I64]].concat()
    }

    /// Every shape of the palette's sizes, and that of a scalar.
    fn shapes(&self) -> Vec<Shape> {
        let sizes = self.palette.sizes;
        let pairs = sizes.iter().flat_map(|&rows| sizes.map(|columns| vec![rows, columns]));
        let all = pairs.chain(sizes.map(|size| vec![size])).chain([Vec::new()]);
        all.map(|shape| Type::tile(&shape, Type::I1).shape()).collect()
    }

    fn size(&mut self) -> i64 {
        self.palette.sizes[self.rng.pick(&[0, 1, 1, 2, 2])]
    }

    /// A tile that can be stored.
    pub(super) fn tile_type(&mut self) -> Type {
        let shape = [self.size(), self.size()];
        Type::tile(&shape[usize::from(self.rng.u8(..4) == 0)..], self.rng.pick(&self.palette.cells))
    }

    pub(super) fn values(&mut self, b: &mut Builder<'_>, types: &[Type], depth: u32) -> Vec<Value> {
        types.iter().map(|&ty| self.value(b, ty, depth)).collect()
    }

    /// A value from the scope, or a new one that is at most `depth` ops from those.
    pub(super) fn value(&mut self, b: &mut Builder<'_>, ty: Type, depth: u32) -> Value {
        let known: Vec<_> = self.scope.iter().copied().filter(|&it| b.f.ty(it) == ty).collect();
        if !known.is_empty() && self.rng.u32(..=depth) == 0 {
            return self.rng.pick(&known);
        }
        let value = self.fresh(b, ty, depth);
        self.scope.push(value);
        value
    }

    pub(super) fn fresh(&mut self, b: &mut Builder<'_>, ty: Type, depth: u32) -> Value {
        let made = depth.checked_sub(1).and_then(|depth| match self.rng.u8(..12) {
            0..5 => self.pure(b, ty, depth),
            5..8 => self.moved(b, ty, depth),
            8 => self.reduced(b, ty, depth),
            9 => self.product(b, ty, depth),
            _ => self.can_load(ty).then(|| self.load(b, ty, depth)),
        });
        made.unwrap_or_else(|| match self.rng.u8(..4) {
            0 | 1 if self.can_load(ty) && depth > 0 => self.load(b, ty, 0),
            0 | 1 if ty.is_tile() && !is_float(ty) => lane_numbers(b, ty),
            0 if ty == Type::I32 => of_grid(b, &PROGRAM_ID, self.rng.u64(..Launches::AXES as u64)),
            0..3 if depth > 0 => {
                self.pure(b, ty, depth - 1).unwrap_or_else(|| self.constant(b, ty))
            }
            _ => self.constant(b, ty),
        })
    }

    fn can_load(&self, ty: Type) -> bool {
        ty.is_tile() && self.palette.cells.contains(&ty.element())
    }

    fn constant(&mut self, b: &mut Builder<'_>, ty: Type) -> Value {
        b.constant(&CONST, ty, self.rng.constant(ty.element()))
    }

    fn pure(&mut self, b: &mut Builder<'_>, ty: Type, depth: u32) -> Option<Value> {
        let elements = self.elements();
        let uses = self.generator.uses.iter().flatten();
        let uses = uses.filter(|it| it.result == ty.element() && it.is_within(&elements));
        let uses: Vec<_> = uses.filter(|it| is_exact(it.op)).collect();
        let chosen = (!uses.is_empty()).then(|| self.rng.pick(&uses))?;
        let types: Vec<_> = chosen.operands.iter().map(|&it| ty.with_element(it)).collect();
        let operands = self.values(b, &types, depth);
        self.apply(b, chosen.op, operands, ty)
    }

    /// An op that may trap gets a last operand with which it does not.
    fn apply(
        &mut self,
        b: &mut Builder<'_>,
        op: Op,
        mut operands: Vec<Value>,
        ty: Type,
    ) -> Option<Value> {
        if let Some(pure) = op.as_pure().filter(|pure| !pure.hazards.is_empty()) {
            let last = operands.pop()?;
            let scalars: Vec<_> =
                b.f.types(&operands).filter_map(|it| it.element().scalar()).collect();
            let (last, result) = (b.f.ty(last), ty.element().scalar()?);
            let bits = self.rng.constant(last.element());
            let hazards: Vec<_> = pure.hazards.iter().map(|hazard| &hazard.when).collect();
            let scalars = [&scalars[..], &[last.element().scalar()?]].concat();
            crate::hazards::are_excluded(&hazards, &scalars, Some(bits), result).then_some(())?;
            operands.push(b.constant(&CONST, last, bits));
        }
        Some(b.value(op, &operands, ty))
    }

    fn moved(&mut self, b: &mut Builder<'_>, ty: Type, depth: u32) -> Option<Value> {
        let op = self.rng.pick(&[&SPLAT, &BROADCAST, &BROADCAST, &RESHAPE, &TRANSPOSE]);
        let Meaning::Lanes(lanes) = &op.meaning else { return None };
        let mut shapes = self.shapes();
        shapes.retain(|&from| (lanes.admits)(&[from], ty.shape()));
        let from = (!shapes.is_empty()).then(|| self.rng.pick(&shapes))?;
        let operand = self.value(b, Type::tile(from, ty.element()), depth);
        Some(b.value(op, &[operand], ty))
    }

    fn reduced(&mut self, b: &mut Builder<'_>, ty: Type, depth: u32) -> Option<Value> {
        let mut shape = Some(ty.shape().to_vec()).filter(|shape| shape.len() < 2)?;
        let axis = self.rng.u64(..=shape.len() as u64);
        shape.insert(axis as usize, self.size());
        let (op, from) = (self.rng.pick(&[&SUM, &MAX, &MIN]), Type::tile(&shape, ty.element()));
        let operand =
            if op == &SUM { self.term(b, from, depth) } else { self.value(b, from, depth) };
        Some(along(b, op, &[operand], ty, axis))
    }

    fn product(&mut self, b: &mut Builder<'_>, ty: Type, depth: u32) -> Option<Value> {
        let (&[rows, columns], inner) = (ty.shape(), self.size()) else { return None };
        let mut factors = self.elements();
        let signature = DOT.signature()?;
        factors.retain(|&it| {
            signature.check([it, it, ty.element()].into_iter(), ty.element()).is_ok()
        });
        factors.extend((ty.element() == Type::F32).then_some(Type::F16));
        let factor = self.rng.pick(&factors);
        let types = [Type::tile(&[rows, inner], factor), Type::tile(&[inner, columns], factor), ty];
        let operands = types.map(|ty| self.term(b, ty, depth));
        Some(b.value(&DOT, &operands, ty))
    }

    /// A value that can be summed in any order.
    fn term(&mut self, b: &mut Builder<'_>, ty: Type, depth: u32) -> Value {
        if !is_float(ty) {
            return self.value(b, ty, depth);
        }
        let ints = ty.with_element(Type::I32);
        let operands = [self.value(b, ints, depth), b.constant(&CONST, ints, 7)];
        let small = b.value(&AND, &operands, ints);
        b.value(&SITOFP, &[small], ty)
    }

    /// A tile that can be stored, and that depends on `value`.
    pub(super) fn converted(&mut self, b: &mut Builder<'_>, mut value: Value) -> Option<Value> {
        if !b.f.ty(value).is_tile() {
            value = b.value(&SPLAT, &[value], Type::tile(&[self.size()], b.f.ty(value)));
        }
        let (from, ints) = (b.f.ty(value).element(), b.f.ty(value).with_element(Type::I32));
        if self.palette.cells.contains(&from) {
            return Some(value);
        }
        if from == Type::I1 {
            let [one, other] = [(); 2].map(|()| self.value(b, ints, 1));
            return Some(b.value(&SELECT, &[value, one, other], ints));
        }
        let mut uses = self.generator.uses.iter().flatten();
        let found =
            uses.find(|it| it.operands == [from] && it.result == Type::I32 && is_exact(it.op));
        Some(b.value(found?.op, &[value], ints))
    }

    /// Writes the left side of some rule, on tiles.
    pub(super) fn rule_shape(&mut self, b: &mut Builder<'_>) -> Option<Value> {
        let (all, elements) = (&self.generator.kernel_rules, self.elements());
        let about_lanes: Vec<_> = all.iter().filter(|rule| rule.is_about_lanes()).collect();
        (0..TRIES).find_map(|_| {
            let rule = match self.rng.bool() && !about_lanes.is_empty() {
                true => self.rng.pick(&about_lanes),
                false => all.get(self.rng.u32(..all.len().max(1) as u32) as usize)?,
            };
            let types = (0..TRIES).find_map(|_| {
                let types: Vec<_> = rule.types.iter().map(|_| self.rng.pick(&elements)).collect();
                rule.admits(&types).then_some(types)
            })?;
            let (shape, mut bound) = (self.tile_type().shape(), vec![None; rule.variables.len()]);
            self.planted(b, (rule, &types), &rule.lhs, shape, &mut bound)
        })
    }

    fn planted(
        &mut self,
        b: &mut Builder<'_>,
        (rule, types): (&Rule, &[Type]),
        expr: &Expr,
        shape: Shape,
        bound: &mut [Option<Value>],
    ) -> Option<Value> {
        let ty = Type::tile(shape, types[expr.ty]);
        let op = match expr.kind {
            ExprKind::Variable(index) => {
                let value =
                    *bound[index].get_or_insert_with(|| match rule.variables[index].is_constant {
                        true => self.constant(b, ty),
                        false => self.value(b, ty, DEPTH - 1),
                    });
                return (b.f.ty(value) == ty).then_some(value);
            }
            ExprKind::Apply(op, _) => op,
            _ => return Some(b.constant(&CONST, ty, expr.constant(types)?)),
        };
        let is_ordered = |lane| matches!(lane, Lane::Moved(_)) || !is_float(ty);
        expr.across_lanes().map_or(is_exact(op), |it| is_ordered(it.lane)).then_some(())?;
        let ways = expr.operand_shapes(shape, &self.shapes());
        let shapes = ways.get(self.rng.u32(..ways.len().max(1) as u32) as usize)?;
        let operand = |(arg, shape): (_, &Shape)| self.planted(b, (rule, types), arg, shape, bound);
        let operands = expr.args().iter().zip(shapes).map(operand).collect::<Option<_>>()?;
        self.apply(b, op, operands, ty)
    }
}

/// Whether `op` is pure, and gives the same on every machine.
fn is_exact(op: Op) -> bool {
    let may_differ = |prim: Prim| is_library(prim) || prim.sees_nan_bits();
    op.as_pure().is_some_and(|pure| !pure.term.mentions(may_differ))
}
