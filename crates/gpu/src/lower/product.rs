//! Matrix products: on tensor cores for half floats, and else a multiply-add at a time.
//!
//! Both walk along the depth, and read a piece of an operand from shared memory only when it is
//! first needed, so that little but the sum stays in registers.

use super::emit::Emitter;
use super::shared::Buffer;
use super::{Lowering, Share};
use crate::layout::{Layout, Plan, Product, WARP_BITS, bits, span, submasks};
use crate::ops::{LOAD_MATRICES, MMA, TRANSPOSED};
use ovir_core::float::FMA;
use ovir_ir::{Attr, Attrs, Diagnostic, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;

/// An operand, of which this thread has read some registers.
struct Factor {
    layout: Layout,
    buffer: Option<Buffer>,
    /// For tensor cores: the bits that count through the registers of one multiply.
    fragment: Option<Vec<u32>>,
    cells: FxHashMap<u32, Value>,
}

impl Factor {
    fn at(&mut self, out: &mut Emitter, lane: u32) -> Value {
        if let Some(buffer) = self.buffer.as_ref().filter(|_| !self.cells.contains_key(&lane)) {
            let registers = self.layout.register_bits();
            let together = match &self.fragment {
                // One load can fill three bits' worth: a fragment and, if that is small, the next.
                Some(fragment) => {
                    let others = bits(registers - fragment.iter().sum::<u32>());
                    fragment.iter().copied().chain(others).take(3).collect()
                }
                None => buffer.swizzle.vector(registers),
            };
            let first = lane & !together.iter().sum::<u32>();
            let lanes: Vec<_> = span(&together).map(|lane| first | lane).collect();
            let values = match self.fragment {
                Some(_) => read_matrices(out, buffer, self.layout, &together, first),
                None => buffer.read_vector(out, self.layout, &lanes),
            };
            self.cells.extend(lanes.into_iter().zip(values));
        }
        self.cells[&lane]
    }

    fn fragment(&mut self, out: &mut Emitter, first: u32) -> Vec<Value> {
        let fragment = self.fragment.clone().unwrap_or_default();
        span(&fragment).map(|lane| self.at(out, first | lane)).collect()
    }
}

/// Reads the registers that `together` spans from `first`. Its first bit and the threads of a warp
/// span a matrix of 8 by 8, and its other bits pick among such matrices.
fn read_matrices(
    out: &mut Emitter,
    buffer: &Buffer,
    layout: Layout,
    together: &[u32],
    first: u32,
) -> Vec<Value> {
    let along = [together[0], layout.bases[0], layout.bases[1]];
    let is_transposed = buffer.swizzle.offset(along[0]) != size_of::<u16>() as u32;
    let rows = if is_transposed { &along } else { &layout.bases[2..WARP_BITS] };
    // Each thread names one row, and not a lane that it will hold.
    let mut bases = layout.bases;
    let named = rows.iter().chain(&together[1..]).copied().chain([0]);
    bases[..WARP_BITS].iter_mut().zip(named).for_each(|(base, bit)| *base = bit);
    let offset = buffer.offset(out, bases, first);
    let attrs = if is_transposed { Attrs::property(TRANSPOSED, Attr::Unit) } else { Attrs::EMPTY };
    out.vector(&LOAD_MATRICES, &[offset], attrs, buffer.element, 1 << together.len())
}

impl Lowering<'_> {
    pub(super) fn product(
        &mut self,
        inst: Inst,
        layout: Layout,
        arithmetic: [Op; 3],
    ) -> Result<Share, Diagnostic> {
        let (product, wanted) = (Product::of(self.f, inst), Plan::operands(self.f, inst, layout));
        let Product { n, k, uses_tensor_cores, .. } = product;
        let mut sum = self.share(wanted[2].0, layout);
        let fragments = [vec![1, 8 * k, 8], vec![n, 8 * n]];
        let [mut left, mut right] = [0, 1].map(|side| {
            self.factor(wanted[side], uses_tensor_cores.then(|| fragments[side].clone()))
        });
        // What one step does: the bits of the sum that it covers, and how deep it goes.
        let (unit, depth) =
            if uses_tensor_cores { (vec![1, 8 * n], Product::UNIT[2]) } else { (vec![], 1) };
        let firsts = submasks(layout.register_bits() - unit.iter().sum::<u32>());
        self.make_room(firsts.clone().count() as u64 * u64::from(k / depth))?;
        let out = &mut self.out;
        for done in (0..k).step_by(depth as usize) {
            for first in firsts.clone() {
                let places: Vec<_> =
                    span(&unit).map(|lane| layout.position(first | lane)).collect();
                let mut operands = left.fragment(out, first / n * k + done);
                operands.extend(right.fragment(out, done * n + first % n));
                operands.extend(places.iter().map(|&place| sum.values[place]));
                let results = match uses_tensor_cores {
                    true => out.vector(&MMA, &operands, Attrs::EMPTY, Type::F32, places.len()),
                    false => vec![multiply_add(out, arithmetic, &operands)],
                };
                places
                    .into_iter()
                    .zip(results)
                    .for_each(|(place, value)| sum.values[place] = value);
            }
        }
        Ok(sum)
    }

    fn factor(&mut self, (value, layout): (Value, Layout), fragment: Option<Vec<u32>>) -> Factor {
        let (buffer, mut cells) = (self.rings.buffer(value), FxHashMap::default());
        if buffer.is_none() {
            cells.extend(layout.registers().zip(self.share(value, layout).values));
        }
        Factor { layout, buffer, fragment, cells }
    }
}

fn multiply_add(out: &mut Emitter, [widen, multiply, add]: [Op; 3], operands: &[Value]) -> Value {
    let (sum, ty) = (operands[2], out.f.ty(operands[2]));
    let [a, b] = [operands[0], operands[1]]
        .map(|factor| if out.f.ty(factor) == ty { factor } else { out.pure(widen, &[factor], ty) });
    if ty.scalar().is_some_and(|scalar| scalar.is_float()) {
        return out.pure(&FMA, &[a, b, sum], ty);
    }
    let product = out.binary(multiply, a, b);
    out.binary(add, sum, product)
}
