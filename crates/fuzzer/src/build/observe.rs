//! Makes values matter: by printing them, by mixing them into a checksum, or by checking them.

use super::memory::{CHECKSUM, buffer_of};
use super::{Builder, SMALL};
use crate::Profile;
use ovir_core::control::ASSERT;
use ovir_ir::{Attr, Attrs, Prim, Scalar, Symbol, Type, Value, attr};
use ovir_mem::ops::{PRINT, STORE};

/// Odd, so that no earlier value is ever shifted out of the checksum.
const MIXER: u64 = 0x0100_0000_01B3;

impl Builder<'_> {
    /// Observes some of the latest values. The rest may be dead, or used on one path only.
    pub(super) fn observe_some(&mut self) {
        for at in self.scope.len().saturating_sub(4)..self.scope.len() {
            let value = self.scope[at];
            match self.f.ty(value).scalar() {
                _ if self.one_in(3) => {}
                Some(_) => self.observe(value),
                None => self.observe_cells(value),
            }
        }
    }

    /// Later ops often mask a wrong value, so some are observed at once.
    pub(super) fn perhaps_observe(&mut self, value: Value) {
        if self.one_in(3) {
            self.observe(value);
        }
    }

    pub(super) fn observe_cells(&mut self, handle: Value) {
        for index in 0..SMALL {
            let place = self.cell(handle, index);
            let value = self.load(&place);
            self.observe(value);
        }
    }

    pub(super) fn observe(&mut self, mut value: Value) {
        if self.profile() != Profile::Upstream {
            self.add(&PRINT, &[value], &[]);
            return;
        }
        if let Some(float) = self.f.ty(value).scalar().filter(|scalar| scalar.is_float()) {
            let (number, bits) = (self.without_nan(value), Scalar::Int(float.width() as u8));
            value = self.convert(Prim::Bitcast, number, Type::number(bits));
        }
        let (bits, place) = (self.convert(Prim::UResize, value, Type::I64), self.checksum_place());
        let old = self.load(&place);
        let scaled = self.with_constant(Prim::Mul, old, MIXER);
        // Without this, two wrong top bits would cancel.
        let folded = self.with_constant(Prim::LShr, old, 32);
        let mixed = self.primitive(Prim::Xor, &[scaled, folded]);
        let new = self.primitive(Prim::Add, &[mixed, bits]);
        self.add(&STORE, &[&[new], &place[..]].concat(), &[]);
    }

    /// What `main` returns.
    pub(super) fn checksum(&mut self) -> Value {
        if self.profile() != Profile::Upstream {
            return self.value(Type::I64);
        }
        let place = self.checksum_place();
        self.load(&place)
    }

    fn checksum_place(&mut self) -> Vec<Value> {
        let global = self.global_address((Symbol::new(CHECKSUM), buffer_of(Type::I64)));
        self.cell(global, 0)
    }

    /// An `assert`, which only in a native program may fail. Bril has no checks.
    pub(super) fn check(&mut self) {
        let holds = match self.profile() {
            Profile::Bril => return,
            Profile::Native if self.one_in(6) => self.condition(),
            _ => {
                let small = self.small(Type::I64);
                self.with_constant(Prim::Ult, small, SMALL)
            }
        };
        let check = self.add(&ASSERT, &[holds], &[]);
        let message = Attr::string(&format!("check {}", self.statements_left));
        self.f.set_attrs(check, Attrs::property(attr::MESSAGE, message));
    }
}
