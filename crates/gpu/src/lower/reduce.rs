//! Reductions: within a thread, then within a warp by shuffles, then across warps.
//!
//! All the threads that hold a lane of the result combine the same values in the same tree, so
//! their copies agree to the last bit. A branch on one could otherwise split them.

use super::emit::Emitter;
use super::{Lowering, Share};
use crate::layout::{Layout, Reduction, WARP_BITS, submasks};
use crate::ops::SHUFFLE;
use ovir_ir::{Attrs, Inst, Op, Type, Value};

impl Lowering<'_> {
    pub(super) fn reduce(&mut self, inst: Inst, layout: Layout, combine: Op) -> Share {
        let (reduction, from) =
            (Reduction::of(self.f, inst), self.operands(inst, layout).remove(0));
        let (out, own) = (&mut self.out, layout.register_bits() & reduction.folded);
        let mut values: Vec<_> = submasks(layout.register_bits() - own)
            .map(|first| tree(out, combine, submasks(own).map(|lane| from.at(first | lane))))
            .collect();
        for bit in (0..WARP_BITS).filter(|&bit| layout.bases[bit] & reduction.folded != 0) {
            let flip = out.constant(Type::I32, 1 << bit);
            for value in &mut values {
                let other =
                    out.vector(&SHUFFLE, &[*value, flip], Attrs::EMPTY, out.f.ty(*value), 1);
                *value = out.binary(combine, *value, other[0]);
            }
        }
        let (result, (partials, parts)) = (reduction.result(layout), reduction.partials(layout));
        if parts == 1 {
            return Share { layout: result, values };
        }
        let whole_rows = result.through(partials.size, |lane| lane * parts);
        let rows = self.exchange(inst, &Share { layout: partials, values }, whole_rows);
        Share::new(result, |lane| {
            tree(&mut self.out, combine, (0..parts).map(|part| rows.at(lane * parts + part)))
        })
    }
}

/// Combines a power of two of values pair by pair.
fn tree(out: &mut Emitter, combine: Op, values: impl Iterator<Item = Value>) -> Value {
    let mut values: Vec<_> = values.collect();
    while values.len() > 1 {
        values = values.chunks(2).map(|pair| out.binary(combine, pair[0], pair[1])).collect();
    }
    values[0]
}
