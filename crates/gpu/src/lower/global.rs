//! Accesses to global memory, in the widest vectors that the pointers and the masks allow.
//!
//! Threads that hold copies all load, but only the first of them stores.

use super::{Lowering, Share};
use crate::layout::{Access, Layout, span, submasks};
use crate::ops::{ATOMIC_ADD, LOAD, STORE};
use ovir_core::integer::AND;
use ovir_ir::{Attrs, Inst, Type, Value};

/// The registers of `layout`, vector by vector. `vector` has the bits that count through one.
pub(super) fn vectors(layout: Layout, vector: &[u32]) -> impl Iterator<Item = Vec<u32>> {
    let firsts = submasks(layout.register_bits() - vector.iter().sum::<u32>());
    firsts.map(|first| span(vector).map(|lane| first | lane).collect())
}

impl Share {
    /// A share that is read vector by vector.
    pub(super) fn gather(
        layout: Layout,
        vector: &[u32],
        mut read: impl FnMut(&[u32]) -> Vec<Value>,
    ) -> Self {
        let cells = vectors(layout, vector).flat_map(|lanes| read(&lanes).into_iter().zip(lanes));
        let mut cells: Vec<_> = cells.collect();
        cells.sort_by_key(|&(_, lane)| lane);
        Self { layout, values: cells.into_iter().map(|(value, _)| value).collect() }
    }
}

impl Lowering<'_> {
    /// The mask of an access, which may be one that always holds.
    pub(super) fn mask(&mut self, inst: Inst, layout: Layout) -> Share {
        match Access::mask(self.f, inst) {
            Some(mask) => self.share(mask, layout),
            None => Share::new(layout, |_| self.out.constant(Type::I1, 1)),
        }
    }

    pub(super) fn load(&mut self, inst: Inst, layout: Layout) -> Share {
        let (f, mask) = (self.f, self.mask(inst, layout));
        let (ty, pointers) =
            (f.ty(f.result(inst)).element(), self.share(f.operands(inst)[0], layout));
        let others = match f.operands(inst).get(2) {
            Some(&others) => self.share(others, layout),
            None => Share::new(layout, |_| self.out.constant(ty, 0)),
        };
        let vector = self.plan.access(f, inst).vector(layout.register_bits());
        Share::gather(layout, &vector, |lanes| {
            let mut operands = vec![pointers.at(lanes[0]), mask.at(lanes[0])];
            operands.extend(lanes.iter().map(|&lane| others.at(lane)));
            self.out.vector(&LOAD, &operands, Attrs::EMPTY, ty, lanes.len())
        })
    }

    /// A store or an atomic addition.
    pub(super) fn store(&mut self, inst: Inst, layout: Layout) {
        let (f, mask) = (self.f, self.mask(inst, layout));
        let [pointers, values] = [0, 1].map(|index| self.share(f.operands(inst)[index], layout));
        let (op, vector) = match f.op(inst) == &ovir_tile::ops::STORE {
            true => (&STORE, self.plan.access(f, inst).vector(layout.register_bits())),
            false => (&ATOMIC_ADD, Vec::new()),
        };
        let is_first = self.out.is_first_holder(layout);
        for lanes in vectors(layout, &vector) {
            let writes = self.out.binary(&AND, mask.at(lanes[0]), is_first);
            let mut operands = vec![pointers.at(lanes[0]), writes];
            operands.extend(lanes.iter().map(|&lane| values.at(lane)));
            self.out.effect(op, &operands, Attrs::EMPTY);
        }
    }

    pub(super) fn load_scalar(&mut self, inst: Inst) -> Share {
        let (layout, ty) = (Layout::SCALAR, self.f.ty(self.f.result(inst)));
        let pointer = self.operands(inst, layout)[0].at(0);
        let operands = [pointer, self.out.constant(Type::I1, 1), self.out.constant(ty, 0)];
        Share { layout, values: self.out.vector(&LOAD, &operands, Attrs::EMPTY, ty, 1) }
    }

    pub(super) fn store_scalar(&mut self, inst: Inst) {
        let operands = self.operands(inst, Layout::SCALAR);
        let is_first = self.out.is_first_holder(Layout::SCALAR);
        self.out.effect(&STORE, &[operands[1].at(0), is_first, operands[0].at(0)], Attrs::EMPTY);
    }
}
