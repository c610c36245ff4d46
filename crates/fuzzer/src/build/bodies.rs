//! The outline of each kind of function, and the ways out of one.

use super::Builder;
use ovir_core::control::RETURN;
use ovir_direct::ops::{IF, RETURN as EARLY_RETURN, YIELD};
use ovir_ir::{Attr, Prim, Region, Symbol, Type, Value, attr};

impl Builder<'_> {
    pub(super) fn declare(&mut self, name: Symbol, ty: Type) {
        self.f.set_attr(self.f.root(), attr::SYM_NAME, Attr::String(name));
        self.f.set_attr(self.f.root(), attr::FUNCTION_TYPE, Attr::Type(ty));
        self.enter(self.block, self.f.signature().0);
    }

    pub(super) fn body(&mut self) {
        self.add_locals();
        while self.statements_left > 0 {
            self.statement();
        }
        if self.one_in(10) {
            self.return_either_way();
        }
        self.leave();
    }

    /// Calls each large function a few times, and most of those that nothing else uses once.
    pub(super) fn main(&mut self, first_large: usize) {
        let params = if self.generator.takes_arguments { self.palette.into() } else { Vec::new() };
        self.declare(Symbol::new("main"), Type::function(params, vec![Type::I64]));
        let params = self.scope.clone();
        // Here nothing has folded the variables yet, and the shape is sure to run.
        if let Some(subject) = self.subject {
            (0..2).for_each(|_| _ = self.plant(subject.rule, &subject.types));
        }
        for callee in (0..self.callees.len()).rev() {
            let count = match callee >= first_large {
                true => self.rng.pick(&[1, 2, 2, 3]),
                false => u8::from(!self.callees[callee].is_used && !self.one_in(8)),
            };
            for _ in 0..count {
                self.scope.retain(|&value| self.f.ty(value).scalar().is_none());
                self.scope.extend(&params);
                let args = self.arguments(callee);
                self.call(callee, &args).into_iter().for_each(|result| self.observe(result));
            }
        }
        for global in std::mem::take(self.used_globals) {
            let handle = self.global_address(global);
            self.observe(handle);
        }
        self.release(0);
        let checksum = self.checksum();
        self.leave_with(&[checksum]);
    }

    /// Only passes the parameters to `callee`, though now and then two of them change places.
    pub(super) fn forward(&mut self, callee: usize) {
        let mut args = self.scope.clone();
        if let [_, .., a, b] = &mut args[..]
            && self.f.ty(*a) == self.f.ty(*b)
            && self.one_in(3)
        {
            std::mem::swap(a, b);
        }
        let results = self.call(callee, &args);
        self.leave_with(&results);
    }

    /// Calls `next`, which has this function's type, while the first parameter has fuel left.
    pub(super) fn recursive_body(&mut self, next: usize) {
        let (fuel, types) = (self.scope[0], self.f.signature().1);
        self.add_locals();
        if self.one_in(3) {
            self.memory_statement();
        }
        let (goes_on, is_tail) = (self.goes_round(fuel), self.rng.bool());
        let results = if self.rng.bool() {
            let stops = self.with_constant(Prim::Xor, goes_on, 1);
            self.return_if(stops);
            self.recurse(next, fuel, is_tail)
        } else {
            let deeper = self.region(&[], &YIELD, |this, _| this.recurse(next, fuel, is_tail));
            let regions = [deeper, self.yielding_region(types)];
            let op = self.add_regions(&IF, &[goes_on], &regions, types);
            self.f.results(op).to_vec()
        };
        self.leave_with(&results);
    }

    /// Gives what to return.
    fn recurse(&mut self, next: usize, fuel: Value, is_tail: bool) -> Vec<Value> {
        let call = |this: &mut Self| {
            this.statements();
            let less = this.with_constant(Prim::Sub, fuel, 1);
            let args = [vec![less], this.values(&this.f.signature().0[1..])].concat();
            this.add_call(next, &args)
        };
        if self.one_in(4) {
            call(self);
        }
        let results = call(self);
        if is_tail {
            return results;
        }
        if results.iter().any(|&it| self.f.ty(it) == Type::I64) && self.rng.bool() {
            // As in a factorial, which an accumulator would make a tail call.
            let prim = self.rng.pick(&[Prim::Add, Prim::Mul, Prim::Sub]);
            let combine = |result| match self.f.ty(result) == Type::I64 {
                true => self.primitive(prim, &[fuel, result]),
                false => result,
            };
            return results.into_iter().map(combine).collect();
        }
        self.statements();
        self.values(self.f.signature().1)
    }

    pub(super) fn return_if(&mut self, condition: Value) {
        if self.takes_blocks && self.rng.bool() {
            return self.branch_off(condition, Self::leave);
        }
        let regions = [self.returning_region(), self.f.create_region()];
        self.add_regions(&IF, &[condition], &regions, &[]);
    }

    /// What follows cannot be reached.
    pub(super) fn return_either_way(&mut self) {
        let (condition, types) = (self.condition(), self.scalar_types(0..2));
        let regions = [(); 2].map(|()| self.returning_region());
        self.add_regions(&IF, &[condition], &regions, &types);
    }

    fn returning_region(&mut self) -> Region {
        self.open_region(&[], false, |this, _| {
            if this.rng.bool() {
                this.statements();
            }
            this.leave();
        })
    }

    pub(super) fn leave(&mut self) {
        self.observe_some();
        let results = self.values(self.f.signature().1);
        self.leave_with(&results);
    }

    /// Ends the current block with a return. Other paths still own what it frees.
    fn leave_with(&mut self, results: &[Value]) {
        let owned = self.owned.clone();
        self.release(0);
        let is_early = self.f.region_of(self.block) != Some(self.f.body());
        self.add(if is_early { &EARLY_RETURN } else { &RETURN }, results, &[]);
        self.owned = owned;
    }
}
