//! Shared memory: the rings of buffers, the copies into them, and exchanges between threads.

use super::emit::{self, Emitter};
use super::global::vectors;
use super::{Lowering, Share};
use crate::layout::{
    ID_BITS, Layout, Plan, Swizzle, WARP_BITS, bits, cell_bytes, lane_count, width,
};
use crate::ops::{BARRIER, BYTES, COMMIT, COPY_ASYNC, LOAD_SHARED, STORE_SHARED};
use cranelift_entity::EntitySet;
use ovir_core::integer::{ADD, XOR};
use ovir_core::{basic::SELECT, compare::EQ};
use ovir_flow::{Flow, Variable};
use ovir_ir::{Attrs, Function, Inst, Type, Value};
use ovir_tile::ops::{LOAD, TO_SHARED};
use ovir_tile::shared::{ASYNC, BUFFERS, BufferInfo, OFFSET};
use rustc_hash::FxHashMap;

/// An asynchronous copy moves no less.
const LEAST_COPY_BYTES: u32 = 4;

/// A tile in shared memory.
pub struct Buffer {
    pub start: Value,
    pub swizzle: Swizzle,
    pub element: Type,
}

impl Buffer {
    /// The offset of the lane that `bases` give this thread, with the bits of `lane` set too.
    pub fn offset(&self, out: &mut Emitter, bases: [u32; ID_BITS], lane: u32) -> Value {
        let (images, offset) =
            (bases.map(|base| self.swizzle.offset(base)), self.swizzle.offset(lane));
        // Bits that no thread can have set are added last, where they become part of an address.
        let contested = images.iter().fold(0, |all, image| all | image);
        let own = out.linear(images);
        let own = out.with_constant(&XOR, own, offset & contested);
        let base = out.binary(&ADD, self.start, own);
        out.with_constant(&ADD, base, offset & !contested)
    }

    pub fn read_vector(&self, out: &mut Emitter, layout: Layout, lanes: &[u32]) -> Vec<Value> {
        let offset = self.offset(out, layout.bases, lanes[0]);
        out.vector(&LOAD_SHARED, &[offset], Attrs::EMPTY, self.element, lanes.len())
    }

    pub(super) fn read(&self, out: &mut Emitter, layout: Layout) -> Share {
        let vector = self.swizzle.vector(layout.register_bits());
        Share::gather(layout, &vector, |lanes| self.read_vector(out, layout, lanes))
    }

    fn write(&self, out: &mut Emitter, share: &Share) {
        let layout = share.layout;
        let is_first = out.is_first_holder(layout);
        for lanes in vectors(layout, &self.swizzle.vector(layout.register_bits())) {
            let mut operands = vec![self.offset(out, layout.bases, lanes[0]), is_first];
            operands.extend(lanes.iter().map(|&lane| share.at(lane)));
            out.effect(&STORE_SHARED, &operands, Attrs::EMPTY);
        }
    }
}

struct Ring {
    swizzle: Swizzle,
    element: Type,
    /// How far into the ring the next copy goes.
    cursor: Variable,
}

pub struct Rings {
    info: BufferInfo,
    by_reference: FxHashMap<Value, Ring>,
    starts: FxHashMap<Value, Value>,
    /// The loads that go straight to shared memory, and so are left to their copies.
    fetched: EntitySet<Inst>,
}

impl Rings {
    pub fn new(f: &Function, flow: &Flow, plan: &Plan, out: &mut Emitter) -> Self {
        let (by_reference, starts, fetched) = Default::default();
        let mut rings = Self { info: BufferInfo::new(f, flow), by_reference, starts, fetched };
        for copy in f.walk().filter(|&inst| f.op(inst) == &TO_SHARED) {
            let Some(reference) = rings.info.reference(f.result(copy)) else { continue };
            let load = f.defining_inst(f.operands(copy)[0]).filter(|&load| f.op(load) == &LOAD);
            let ring = rings.by_reference.entry(reference).or_insert_with(|| {
                let minor = load.map_or(1, |load| plan.access(f, load).minor());
                Ring::new(f.ty(reference), minor, out)
            });
            if let Some(load) = load.filter(|_| f.attrs(copy).has(ASYNC)) {
                let vector = copied_vector(f, plan, load, &ring.swizzle, plan.runs(f, copy)[0]);
                if cell_bytes(ring.element) << vector.len() >= LEAST_COPY_BYTES
                    && f.operands(load).get(2).is_none_or(|&others| plan.is_zero(others))
                {
                    rings.fetched.insert(load);
                }
            }
        }
        rings
    }

    pub fn holds(&self, value: Value) -> bool {
        self.info.reference(value).is_some()
    }

    pub fn is_fetched(&self, load: Inst) -> bool {
        self.fetched.contains(load)
    }

    pub fn place(&mut self, value: Value, start: Value) {
        self.starts.insert(value, start);
    }

    fn ring(&self, value: Value) -> Option<&Ring> {
        self.by_reference.get(&self.info.reference(value)?)
    }

    pub fn buffer(&self, value: Value) -> Option<Buffer> {
        let Ring { swizzle, element, .. } = self.ring(value)?;
        Some(Buffer { start: self.starts[&value], swizzle: swizzle.clone(), element: *element })
    }
}

impl Ring {
    /// A product reads across the lines in which its operand lies, eight at a time.
    fn new(ty: Type, minor: u32, out: &mut Emitter) -> Self {
        let lines = if minor == 1 { lane_count(ty) - width(ty) } else { minor - 1 };
        let swizzle = Swizzle::new(ty, minor, &[&bits(lines).take(3).collect::<Vec<_>>()]);
        let (cursor, zero) = (Variable::new(&mut out.f, Type::I32), out.constant(Type::I32, 0));
        cursor.write(&mut out.builder(), zero);
        Self { swizzle, element: ty.element(), cursor }
    }

    /// How far into the ring its oldest buffer lies, which then counts as the newest.
    fn turn(&self, out: &mut Emitter, bytes: u32, buffers: u32) -> Value {
        let zero = out.constant(Type::I32, 0);
        if buffers == 1 {
            return zero;
        }
        let oldest = self.cursor.read(&mut out.builder());
        let next = out.with_constant(&ADD, oldest, bytes);
        let end = out.constant(Type::I32, (bytes * buffers).into());
        let is_end = out.pure(&EQ, &[next, end], Type::I1);
        let next = out.pure(&SELECT, &[is_end, zero, next], Type::I32);
        self.cursor.write(&mut out.builder(), next);
        oldest
    }
}

/// The bits that count through a vector both where `load` reads and where its copy writes.
fn copied_vector(f: &Function, plan: &Plan, load: Inst, to: &Swizzle, layout: Layout) -> Vec<u32> {
    let read = plan.access(f, load).vector(layout.register_bits());
    let pairs = read.into_iter().zip(to.vector(layout.register_bits()));
    pairs.map_while(|(read, written)| (read == written).then_some(read)).collect()
}

impl Lowering<'_> {
    fn number(&self, inst: Inst, name: &str) -> u32 {
        self.f.attrs(inst).number(name).expect("shared memory has been allotted") as u32
    }

    pub(super) fn copy_to_shared(&mut self, inst: Inst, layout: Layout) {
        let (f, source, result) = (self.f, self.f.operands(inst)[0], self.f.result(inst));
        let (offset, buffers) = (self.number(inst, OFFSET), self.number(inst, BUFFERS));
        let cell = cell_bytes(f.ty(result));
        let ring = self.rings.ring(result).expect("a copy has a ring");
        let cursor = ring.turn(&mut self.out, layout.size * cell, buffers);
        self.rings.place(result, self.out.with_constant(&ADD, cursor, offset));
        let buffer = self.rings.buffer(result).expect("it has just been placed");
        if let Some(load) = f.defining_inst(source).filter(|&load| self.rings.is_fetched(load)) {
            let (pointers, mask) =
                (self.share(f.operands(load)[0], layout), self.mask(load, layout));
            for lanes in
                vectors(layout, &copied_vector(f, self.plan, load, &buffer.swizzle, layout))
            {
                let to = buffer.offset(&mut self.out, layout.bases, lanes[0]);
                let bytes = emit::number(BYTES, u64::from(cell) * lanes.len() as u64);
                self.out.effect(
                    &COPY_ASYNC,
                    &[to, pointers.at(lanes[0]), mask.at(lanes[0])],
                    bytes,
                );
            }
        } else {
            let share = self.share(source, layout);
            buffer.write(&mut self.out, &share);
        }
        if f.attrs(inst).has(ASYNC) {
            self.out.effect(&COMMIT, &[], Attrs::EMPTY);
        }
    }

    pub(super) fn convert(&mut self, inst: Inst, to: Layout) {
        let value = self.f.operands(inst)[0];
        let from = self.share(value, self.plan.made(value)[0]);
        let share = self.exchange(inst, &from, to);
        self.define(value, share);
    }

    /// Gives each thread its share in `to` of a tile, through the scratch memory of `inst`.
    pub(super) fn exchange(&mut self, inst: Inst, from: &Share, to: Layout) -> Share {
        let element = self.out.f.ty(from.values[0]);
        // The order that gives the longest vectors, and so the fewest accesses, on the two sides.
        let accesses = [&from.layout.bases[..WARP_BITS], &to.bases[..WARP_BITS]];
        let ty = Type::tile(&[to.size.into()], element);
        let swizzles = bits((to.size - 1) | 1).map(|minor| Swizzle::new(ty, minor, &accesses));
        let cost = |swizzle: &Swizzle| -> usize {
            let count = |l: Layout| vectors(l, &swizzle.vector(l.register_bits())).count();
            count(from.layout) + count(to)
        };
        let swizzle = swizzles.min_by_key(cost).expect("there is always row by row");
        let start = self.out.constant(Type::I32, self.number(inst, OFFSET).into());
        let buffer = Buffer { start, swizzle, element };
        buffer.write(&mut self.out, from);
        self.out.effect(&BARRIER, &[], Attrs::EMPTY);
        buffer.read(&mut self.out, to)
    }
}
