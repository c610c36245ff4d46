//! Pure ops, made harmless by reading their definitions.
//!
//! An op's hazards are terms, so they can be written out as code. The op then runs under a branch on
//! that code, or with a `select` that swaps its last operand for a harmless one.

use super::Builder;
use crate::Profile;
use crate::generator::Use;
use crate::profile::is_library;
use ovir_ir::{Concrete, Op, Part, Prim, Scalar, Term, Type, Value};

/// How many random draws may miss before a search gives up.
pub(super) const TRIES: usize = 8;

impl Builder<'_> {
    pub(super) fn random_op(&mut self) {
        for _ in 0..TRIES {
            let uses = &self.generator.uses;
            let uses = uses[self.rng.u32(..uses.len() as u32) as usize].iter();
            let uses: Vec<_> = uses.filter(|found| found.is_within(self.palette)).collect();
            if !uses.is_empty() {
                let Use { op, operands, result } = self.rng.pick(&uses);
                let mut values = self.values(operands);
                if values.len() == 2 && self.one_in(3) {
                    values[1] = self.random_constant(operands[1]);
                }
                let value = self.apply(op, values, *result);
                return self.perhaps_observe(value);
            }
        }
    }

    /// Computes again what was computed before, perhaps on another path.
    pub(super) fn repeat_op(&mut self) {
        let is_visible = |value: &Value| self.scope.contains(value);
        let repeatable = self.history.iter().filter(|(_, args, _)| args.iter().all(is_visible));
        let repeatable: Vec<_> = repeatable.collect();
        if !repeatable.is_empty() {
            let (op, mut operands, ty) = self.rng.pick(&repeatable).clone();
            if op.is_commutative && self.rng.bool() {
                operands.swap(0, 1);
            }
            self.apply(op, operands, ty);
        }
    }

    /// Adds a pure op, with whatever keeps it from harm, and brings its value into scope.
    pub(super) fn apply(&mut self, op: Op, mut operands: Vec<Value>, ty: Type) -> Value {
        let pure = op.as_pure().expect("only pure ops are applied");
        self.history.push((op, operands.clone(), ty));
        if pure.term.mentions(Prim::sees_nan_bits) {
            operands.iter_mut().for_each(|operand| *operand = self.without_nan(*operand));
        }
        let mut value = self.guarded(op, operands, ty);
        if pure.term.mentions(is_library) {
            // Libraries agree only on whether the result is a number.
            let is_number = self.primitive(Prim::FEq, &[value, value]);
            let [a, b] = [(); 2].map(|()| self.value(ty));
            value = self.primitive(Prim::Select, &[is_number, a, b]);
        }
        self.scope.push(value);
        value
    }

    fn guarded(&mut self, op: Op, mut operands: Vec<Value>, ty: Type) -> Value {
        // A hazard that is no trap does harm only upstream.
        let is_upstream = self.profile() == Profile::Upstream;
        let hazards = op.as_pure().into_iter().flat_map(|pure| pure.hazards);
        let hazards = hazards.filter(|hazard| hazard.trap.is_some() || is_upstream);
        let hazards: Vec<_> = hazards.map(|hazard| &hazard.when).collect();
        let last = operands.len() - 1;
        let scalars: Vec<_> = self.f.types(&operands).filter_map(Type::scalar).collect();
        let result = ty.scalar().unwrap_or(Scalar::BOOL);
        let is_harmless = |bits| crate::hazards::are_excluded(&hazards, &scalars, bits, result);
        if is_harmless(self.f.constant(operands[last])) {
            return self.add_value(op, &operands, ty);
        }
        let last_ty = self.f.ty(operands[last]);
        let draws = [(); TRIES].map(|()| self.rng.constant(last_ty));
        let stand_in = draws.into_iter().find(|&bits| is_harmless(Some(bits)));
        let mut is_harmful = self.term(hazards[0], &operands, ty);
        for hazard in &hazards[1..] {
            let holds = self.term(hazard, &operands, ty);
            is_harmful = self.primitive(Prim::Or, &[is_harmful, holds]);
        }
        if let Some(bits) = stand_in.filter(|_| self.rng.bool()) {
            let stand_in = self.constant(last_ty, bits);
            operands[last] = self.primitive(Prim::Select, &[is_harmful, stand_in, operands[last]]);
            return self.add_value(op, &operands, ty);
        }
        let fallback = self.value(ty);
        self.unless(is_harmful, fallback, |this| this.add_value(op, &operands, ty))
    }

    /// Writes out a condition on the operands of an op that gives `result`.
    fn term(&mut self, term: &Term, operands: &[Value], result: Type) -> Value {
        match term {
            Term::Operand(index) => operands[usize::from(*index)],
            Term::Literal(ovir_ir::Literal::True) => self.constant(Type::I1, 1),
            Term::Literal(_) => {
                let ty = self.f.ty(operands[0]);
                let scalar = ty.scalar().expect("a hazard is about numbers");
                self.constant(ty, term.eval(&mut Concrete, &[(0, scalar)], scalar))
            }
            Term::Apply(prim, args) => {
                let args: Vec<_> =
                    args.iter().map(|arg| self.term(arg, operands, result)).collect();
                self.primitive(*prim, &args)
            }
            Term::After(body, term) => {
                let typed = Vec::from_iter(operands.iter().copied().zip(self.f.types(operands)));
                let values = |typed: &[(Value, _)]| Vec::from_iter(typed.iter().map(|it| it.0));
                // A guard changes a step's value only where an earlier hazard holds.
                let given = body.unfold(typed, result, |part, ty| match part {
                    Part::Constant(bits) => self.constant(ty, bits),
                    Part::Apply(op, args) => self.guarded(op, values(args), ty),
                });
                self.term(term, &values(&given), result)
            }
        }
    }

    /// `value`, or zero if it is a NaN, whose bits machines differ on.
    pub(super) fn without_nan(&mut self, value: Value) -> Value {
        let ty = self.f.ty(value);
        if !ty.scalar().is_some_and(Scalar::is_float) {
            return value;
        }
        let (is_number, zero) = (self.primitive(Prim::FEq, &[value, value]), self.constant(ty, 0));
        self.primitive(Prim::Select, &[is_number, value, zero])
    }
}
