//! A comparison of two integers as the set of outcomes for which it holds.

use ovir_core::compare::{EQ, NE, SGE, SGT, SLE, SLT, UGE, UGT, ULE, ULT};
use ovir_ir::{Function, Op, Value};
use std::ops::{BitAnd, BitOr, Not};

/// Two integers are equal, or else each is the lesser in the signed or in the unsigned order or in
/// both. This is a set of those five outcomes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Outcomes(u8);

impl Outcomes {
    pub const NONE: Self = Self(0);
    pub const EQUAL: Self = Self(0b00100);
    pub const ANY: Self = Self(0b11111);

    pub const fn less(is_unsigned: bool) -> Self {
        Self(if is_unsigned { 0b01001 } else { 0b00011 })
    }

    pub const fn greater(is_unsigned: bool) -> Self {
        Self::less(is_unsigned).swapped()
    }

    /// The same, said of the operands in the other order.
    pub const fn swapped(self) -> Self {
        Self(self.0.reverse_bits() >> 3)
    }

    pub fn meets(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    fn of(op: Op) -> Option<Self> {
        let orders = [([&SLT, &SGE, &SGT, &SLE], false), ([&ULT, &UGE, &UGT, &ULE], true)];
        let ordered = orders.into_iter().flat_map(|(ops, is_unsigned)| {
            let (less, greater) = (Self::less(is_unsigned), Self::greater(is_unsigned));
            ops.into_iter().zip([less, !less, greater, !greater])
        });
        let mut all = [(&EQ, Self::EQUAL), (&NE, !Self::EQUAL)].into_iter().chain(ordered);
        all.find_map(|(candidate, outcomes)| (candidate == op).then_some(outcomes))
    }
}

impl BitAnd for Outcomes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Outcomes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Outcomes {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ Self::ANY.0)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Comparison {
    pub left: Value,
    pub right: Value,
    pub holds_if: Outcomes,
}

impl Comparison {
    /// The comparison that defines `condition`.
    pub fn of(f: &Function, condition: Value) -> Option<Self> {
        let inst = f.defining_inst(condition).filter(|&inst| !f.attrs(inst).is_annotated())?;
        let &[left, right] = f.operands(inst) else { return None };
        f.ty(left).scalar()?;
        Some(Self { left, right, holds_if: Outcomes::of(f.op(inst))? })
    }

    /// The comparison that holds just if this one comes out as `truth`.
    pub fn being(self, truth: bool) -> Self {
        Self { holds_if: if truth { self.holds_if } else { !self.holds_if }, ..self }
    }

    pub fn swapped(self) -> Self {
        Self { left: self.right, right: self.left, holds_if: self.holds_if.swapped() }
    }
}
