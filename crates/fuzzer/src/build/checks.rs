//! Checks and asserts. Each tests a range that is known to hold, for a reason that an optimizer may
//! or may not see. In a native program a few are off by one, and may fail.

use super::{Builder, SMALL};
use crate::Profile;
use ovir_core::control::ASSERT;
use ovir_ir::{Attr, Bounds, Inst, Op, Prim, Type, Value, attr};

/// `lower <= value < upper`, as signed, wherever `witness` is in scope.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub witness: Value,
    pub value: Value,
    pub lower: Value,
    pub upper: Value,
}

impl Builder<'_> {
    pub(super) fn check_statement(&mut self) {
        let known = self.ranges.iter().copied().filter(|range| self.scope.contains(&range.witness));
        if let Some(range) = self.pick_any(&known.collect::<Vec<_>>()).filter(|_| !self.one_in(4)) {
            self.check(range);
            return;
        }
        let ty = self.counter_type();
        match self.rng.u8(..8) {
            0 if self.takes_risk(3) => {
                let holds = self.condition();
                self.assert(holds);
            }
            0..4 => self.guarded_check(ty),
            _ => {
                let value = self.small(ty);
                let bounds = [self.rng.pick(&[0, 0, u64::MAX]), SMALL + self.rng.u64(..2)];
                let [lower, upper] = bounds.map(|bits| self.constant(ty, bits));
                self.check(Range { witness: value, value, lower, upper });
            }
        }
    }

    /// Checks any value against any bounds, on the side of a branch where they hold.
    fn guarded_check(&mut self, ty: Type) {
        let [value, lower, upper] = [(); 3].map(|()| self.value(ty));
        let range = Range { witness: value, value, lower, upper };
        let [above, below] = self.comparisons(range);
        let inside = self.primitive(Prim::And, &[above, below]);
        let outside = self.with_constant(Prim::Xor, inside, 1);
        let checked = self.unless(outside, lower, |this| this.check(range));
        self.scope.push(checked);
    }

    /// Gives the value, under its new name if it gets one.
    fn check(&mut self, mut range: Range) -> Value {
        let step = self.rng.pick(&[Prim::Add, Prim::Sub]);
        if self.takes_risk(16) {
            let parts = [&mut range.value, &mut range.lower, &mut range.upper];
            let part = &mut *parts[self.rng.u32(..3) as usize];
            *part = self.with_constant(step, *part, 1);
        }
        let Range { value, lower, upper, .. } = range;
        let (op, bounds) = self.rng.pick(&self.generator.checks);
        let operands = match bounds {
            Bounds::Table if self.profile().has_buffers() && self.rng.bool() => {
                self.check_index(op);
                return value;
            }
            Bounds::Table => {
                self.comparisons(range).into_iter().for_each(|holds| self.assert(holds));
                return value;
            }
            Bounds::Both => &[value, lower, upper][..],
            Bounds::Lower => &[value, lower],
            Bounds::Upper => &[value, upper],
        };
        let check = self.add_check(op, operands, &[self.f.ty(value)]);
        let witness = self.bring_into_scope(check)[0];
        if bounds == Bounds::Both {
            self.ranges.extend([value, witness].map(|value| Range {
                witness,
                value,
                lower,
                upper,
            }));
        }
        witness
    }

    /// Checks an index into a buffer, if one is in scope, and reads that cell.
    fn check_index(&mut self, op: Op) {
        let buffers = self.scope.iter().filter(|&&value| self.f.ty(value).as_buffer().is_some());
        let Some(buffer) = self.pick_any(&buffers.copied().collect::<Vec<_>>()) else { return };
        let mut index = self.small(Type::INDEX);
        if self.takes_risk(8) {
            index = self.with_constant(Prim::Add, index, 1);
        }
        let check = self.add_check(op, &[index, buffer], &[Type::INDEX]);
        self.f.set_attr(check, attr::DIMENSION, Attr::Number(0, Type::I64));
        let loaded = self.load(&[buffer, self.f.result(check)]);
        self.scope.push(loaded);
    }

    /// Whether the value is at least the lower bound, and whether it is below the upper.
    fn comparisons(&mut self, Range { value, lower, upper, .. }: Range) -> [Value; 2] {
        let [too_low, below] = [lower, upper].map(|end| self.primitive(Prim::Slt, &[value, end]));
        [self.with_constant(Prim::Xor, too_low, 1), below]
    }

    fn takes_risk(&mut self, one_in: u32) -> bool {
        self.profile() == Profile::Native && self.one_in(one_in)
    }

    fn assert(&mut self, holds: Value) {
        self.add_check(&ASSERT, &[holds], &[]);
    }

    /// Each has a message of its own, which tells what failed.
    fn add_check(&mut self, op: Op, operands: &[Value], results: &[Type]) -> Inst {
        let check = self.add(op, operands, results);
        let message = format!("check {}", self.f.inst_capacity());
        self.f.set_attr(check, attr::MESSAGE, Attr::string(&message));
        check
    }
}
