//! Replacing values in bulk.
//!
//! The IR keeps no use lists. A pass records its replacements here and applies them in one sweep,
//! which is cheaper than keeping lists current and cannot go quadratic.

use crate::{Function, Inst, Value};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

#[derive(Default)]
pub struct Substitution(SecondaryMap<Value, PackedOption<Value>>);

impl Substitution {
    /// Makes `old` stand for `new`, and so for whatever `new` stands for.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.0[old] = new.into();
        }
    }

    #[inline]
    pub fn is_replaced(&self, value: Value) -> bool {
        self.0[value].is_some()
    }

    #[inline]
    pub fn resolve(&mut self, mut value: Value) -> Value {
        while let Some(next) = self.0[value].expand() {
            let Some(after) = self.0[next].expand() else { return next };
            self.0[value] = after.into();
            value = after;
        }
        value
    }

    pub fn apply_to(&mut self, function: &mut Function, inst: Inst) {
        for operand in function.operands_mut(inst) {
            *operand = self.resolve(*operand);
        }
    }

    /// Rewrites every operand in the function.
    pub fn apply(&mut self, function: &mut Function) {
        if !self.0.is_empty() {
            function.all_insts().for_each(|inst| self.apply_to(function, inst));
        }
    }
}
