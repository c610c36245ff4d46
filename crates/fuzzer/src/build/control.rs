//! Structured control flow, other than counted loops.

use super::{Builder, SMALL};
use ovir_core::control::{LEAVE, SCOPE};
use ovir_direct::ops::{CONDITION, FOR, IF, SWITCH, WHILE, YIELD};
use ovir_ir::{Attr, Attrs, Inst, Loc, NewInst, Op, Prim, Region, Type, Value, attr};

impl Builder<'_> {
    pub(super) fn if_op(&mut self) {
        let mut condition = self.condition();
        self.if_on(condition);
        // Neighbours on one condition, or on its negation, invite merging.
        while self.one_in(4) {
            if self.one_in(3) {
                condition = self.with_constant(Prim::Xor, condition, 1);
            }
            self.if_on(condition);
        }
    }

    fn if_on(&mut self, condition: Value) {
        let types = self.carried_types();
        let then = self.yielding_region(&types);
        let otherwise = match types.is_empty() && self.rng.bool() {
            true => self.f.create_region(),
            false => self.yielding_region(&types),
        };
        self.add_regions(&IF, &[condition], &[then, otherwise], &types);
    }

    /// What `compute` gives, unless `condition` holds, in which case it does not run.
    pub(super) fn unless(
        &mut self,
        condition: Value,
        fallback: Value,
        compute: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if self.one_in(3) {
            // A loop with no trips guards as well as a branch does.
            let ty = self.f.ty(fallback);
            let [zero, one] = [0, 1].map(|bits| self.constant(Type::I64, bits));
            let trips = self.primitive(Prim::Select, &[condition, zero, one]);
            let body = self.region(&[Type::I64, ty], &YIELD, |this, _| vec![compute(this)]);
            let op = self.add_regions(&FOR, &[zero, trips, one, fallback], &[body], &[ty]);
            return self.f.result(op);
        }
        let skipped = self.region(&[], &YIELD, |_, _| vec![fallback]);
        let computed = self.region(&[], &YIELD, |this, _| vec![compute(this)]);
        let op = self.add_regions(&IF, &[condition], &[skipped, computed], &[self.f.ty(fallback)]);
        self.f.result(op)
    }

    pub(super) fn switch_op(&mut self) {
        let (selector, types) = (self.small(Type::INDEX), self.carried_types());
        let count = self.rng.u8(..4).into();
        let regions: Vec<_> = (0..=count).map(|_| self.yielding_region(&types)).collect();
        let op = self.add_regions(&SWITCH, &[selector], &regions, &types);
        self.set_cases(op, Type::I64, count);
    }

    /// Gives a switch `count` different small cases.
    pub(super) fn set_cases(&mut self, switch: Inst, ty: Type, count: usize) {
        let first = self.rng.u64(..SMALL);
        let cases = (first..).take(count).map(|case| case % SMALL).collect();
        self.f.set_attrs(switch, Attrs::property(attr::CASES, Attr::Numbers(ty, cases)));
    }

    /// The first value that the loop carries is its fuel.
    pub(super) fn while_op(&mut self) {
        let [tested, passed] = [(); 2].map(|()| [vec![Type::I64], self.carried_types()].concat());
        let operands = [vec![self.small(Type::I64)], self.values(&tested[1..])].concat();
        let test = self.region(&tested, &CONDITION, |this, params| {
            this.repeated_statements();
            [vec![this.goes_round(params[0]), params[0]], this.values(&passed[1..])].concat()
        });
        let body = self.region(&passed, &YIELD, |this, params| {
            this.repeated_statements();
            [vec![this.with_constant(Prim::Sub, params[0], 1)], this.values(&tested[1..])].concat()
        });
        self.add_regions(&WHILE, &operands, &[test, body], &passed);
    }

    pub(super) fn scope_op(&mut self) {
        let types = self.carried_types();
        let leave = |this: &mut Self| {
            this.statements();
            let results = this.values(&types);
            this.add(&LEAVE, &results, &[]);
        };
        let region = self.open_region(&[], true, |this, _| {
            if this.rng.bool() {
                let condition = this.condition();
                this.branch_off(condition, leave);
            }
            leave(this);
        });
        self.add_regions(&SCOPE, &[], &[region], &types);
    }

    /// A condition that fails once `fuel` is spent, and perhaps before.
    pub(super) fn goes_round(&mut self, fuel: Value) -> Value {
        let zero = self.constant(Type::I64, 0);
        let has_fuel = self.primitive(Prim::Slt, &[zero, fuel]);
        if self.rng.bool() {
            return has_fuel;
        }
        let wants_to = self.condition();
        self.primitive(Prim::And, &[has_fuel, wants_to])
    }

    pub(super) fn yielding_region(&mut self, yielded: &[Type]) -> Region {
        self.open_region(&[], false, |this, _| {
            this.statements();
            let values = this.values(yielded);
            this.yield_or_leave(&values);
        })
    }

    /// A yield, or now and then a return in its place.
    pub(super) fn yield_or_leave(&mut self, values: &[Value]) {
        if self.one_in(24) {
            return self.leave();
        }
        self.add(&YIELD, values, &[]);
    }

    /// A region of one block, which ends with `end` on the values that `fill` gives.
    pub(super) fn region(
        &mut self,
        params: &[Type],
        end: Op,
        fill: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Region {
        self.open_region(params, false, |this, params| {
            let operands = fill(this, params);
            this.add(end, &operands, &[]);
        })
    }

    /// A region that `fill` must end.
    pub(super) fn open_region(
        &mut self,
        params: &[Type],
        takes_blocks: bool,
        fill: impl FnOnce(&mut Self, &[Value]),
    ) -> Region {
        let (outer, visible) = ((self.block, self.takes_blocks), self.scope.len());
        let region = self.f.create_region();
        let block = self.f.add_block(region);
        let params = self.enter(block, params);
        self.takes_blocks = takes_blocks;
        fill(self, &params);
        self.scope.truncate(visible);
        (self.block, self.takes_blocks) = outer;
        region
    }

    pub(super) fn add_regions(
        &mut self,
        op: Op,
        operands: &[Value],
        regions: &[Region],
        to: &[Type],
    ) -> Inst {
        let new = NewInst { operands, regions, results: to, ..NewInst::new(op, Loc::UNKNOWN) };
        let inst = self.f.add(self.block, new);
        self.scope.extend(self.f.results(inst));
        inst
    }
}
