//! Conditions, and the two-way branches that threading, if-conversion and constant propagation act on.

use super::Builder;
use ovir_core::control::{BRANCH, JUMP};
use ovir_direct::ops::{IF, YIELD};
use ovir_ir::{Block, Op, Prim, Type, Value};

impl Builder<'_> {
    /// Often one that an earlier condition decides, or nearly does.
    pub(super) fn condition(&mut self) -> Value {
        if self.one_in(3) {
            return self.value(Type::I1);
        }
        let is_visible = |operands: &[Value; 2]| operands.iter().all(|it| self.scope.contains(it));
        let earlier = self.compared.iter().copied().rfind(is_visible).filter(|_| self.rng.bool());
        let mut operands = earlier.unwrap_or_else(|| {
            let ty = self.counter_type();
            let operands = [(); 2].map(|()| self.value(ty));
            self.scope.extend(operands);
            self.compared.push(operands);
            operands
        });
        if earlier.is_some() && self.one_in(3) {
            let step = self.rng.pick(&[1, u64::MAX]);
            operands[1] = self.with_constant(Prim::Add, operands[1], step);
        }
        operands.rotate_left(self.one_in(4).into());
        let op = self.comparison(self.f.ty(operands[0]));
        self.add_value(op, &operands, Type::I1)
    }

    /// An op that compares two counters of type `ty`.
    pub(super) fn comparison(&mut self, ty: Type) -> Op {
        self.rng.pick(&self.generator.comparisons[&ty])
    }

    /// A chain of branches, each on a flag that the one before has set, most often to a constant.
    pub(super) fn flag_chain(&mut self) {
        let mut condition = self.condition();
        for links_left in (0..self.rng.u8(2..4)).rev() {
            let ty = if self.rng.bool() { Type::I1 } else { self.counter_type() };
            let types = [ty, self.scalar_type()];
            let joined = self.either(condition, &types, |this, _| {
                match this.rng.u8(..6) {
                    0 => this.observe_some(),
                    1 => this.statements(),
                    2 | 3 => this.random_op(),
                    _ => {}
                }
                let bits = this.rng.u64(..3);
                let flag = if this.one_in(5) { this.value(ty) } else { this.constant(ty, bits) };
                vec![flag, this.value(types[1])]
            });
            if links_left == 0 {
                return joined.into_iter().for_each(|value| self.observe(value));
            }
            self.perhaps_observe(joined[1]);
            condition = match ty {
                _ if self.one_in(5) => self.condition(),
                _ if ty == Type::I1 => joined[0],
                _ => {
                    let (op, bits) = (self.comparison(ty), self.rng.u64(..3));
                    let operands = [joined[0], self.constant(ty, bits)];
                    self.add_value(op, &operands, Type::I1)
                }
            };
        }
    }

    /// Branches on `condition`, as regions or as blocks, and joins the values of the two arms.
    pub(super) fn either(
        &mut self,
        condition: Value,
        types: &[Type],
        mut arm: impl FnMut(&mut Self, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        if !self.takes_blocks || self.one_in(3) {
            let arms = [true, false].map(|holds| self.region(&[], &YIELD, |it, _| arm(it, holds)));
            let op = self.add_regions(&IF, &[condition], &arms, types);
            return self.f.results(op).to_vec();
        }
        let join = self.new_block();
        // In a triangle, the second arm's values are ready before the branch.
        let ready = self.rng.bool().then(|| arm(self, false));
        let (visible, other) = (self.scope.len(), ready.is_none().then(|| self.new_block()));
        self.go_if(condition, false, other.unwrap_or(join), &ready.unwrap_or_default());
        for (block, holds) in [(self.block, true)].into_iter().chain(other.zip(Some(false))) {
            self.block = block;
            let values = arm(self, holds);
            self.terminate(&JUMP, None, &[(join, values)]);
            self.scope.truncate(visible);
        }
        self.enter(join, types)
    }

    /// Goes to `target` if `condition` is `outcome`, and else goes on in a new block.
    pub(super) fn go_if(&mut self, condition: Value, outcome: bool, target: Block, args: &[Value]) {
        let stays = self.new_block();
        let mut edges = [(stays, Vec::new()), (target, args.to_vec())];
        edges.rotate_left(outcome.into());
        self.terminate(&BRANCH, Some(condition), &edges);
        self.block = stays;
    }
}
