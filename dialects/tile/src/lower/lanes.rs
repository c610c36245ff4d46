//! The loops that do the work of each op, on tiles that stand in slots.

use crate::shapes::row_major;
use ovir_core::basic::CONST;
use ovir_core::convert::{INDEX_CAST, TRUNC};
use ovir_core::float::FADD;
use ovir_core::integer::{ADD, MUL};
use ovir_direct::build::{for_loop, if_then};
use ovir_ir::{Arithmetic, Builder, Inst, Lane, Type, Value};
use ovir_mem::ops::{LEA, LOAD, STORE};

/// A pointer to the lanes of a tile, or a scalar as it is.
#[derive(Clone, Copy)]
pub struct Tile {
    pub value: Value,
    /// Its type in the source.
    pub ty: Type,
}

impl Tile {
    fn cell(self, b: &mut Builder<'_>, lane: Value) -> Value {
        b.value(&LEA, &[self.value, lane], b.f.ty(self.value))
    }

    fn get(self, b: &mut Builder<'_>, lane: Value) -> Value {
        if !self.ty.is_tile() {
            return self.value;
        }
        let cell = self.cell(b, lane);
        b.value(&LOAD, &[cell], self.ty.element())
    }

    fn set(self, b: &mut Builder<'_>, lane: Value, value: Value) {
        let cell = self.cell(b, lane);
        b.inst(&STORE, &[value, cell], &[]);
    }

    /// Sets each lane to what `value` gives for its number.
    fn fill(self, b: &mut Builder<'_>, value: impl FnOnce(&mut Builder<'_>, Value) -> Value) {
        repeat(b, self.ty.lane_count(), |b, lane| {
            let value = value(b, lane);
            self.set(b, lane, value);
        });
    }

    /// Sets each lane to what `value` gives for its place in the first dimension and in the second.
    fn fill_by_place(
        self,
        b: &mut Builder<'_>,
        value: impl FnOnce(&mut Builder<'_>, [Value; 2]) -> Value,
    ) {
        let shape = self.ty.shape();
        let [rows, columns] = [0, 1].map(|axis| shape.get(axis).copied().unwrap_or(1));
        repeat(b, rows, |b, row| {
            repeat(b, columns, |b, column| {
                let value = value(b, [row, column]);
                let lane = lane_at(b, [row, column], row_major(shape));
                self.set(b, lane, value);
            });
        });
    }
}

pub fn copy(b: &mut Builder<'_>, from: Tile, to: Tile) {
    to.fill(b, |b, lane| from.get(b, lane));
}

/// Runs `inst`, which is in no block, on each lane.
pub fn each(b: &mut Builder<'_>, inst: Inst, operands: &[Tile], to: Tile) {
    to.fill(b, |b, lane| {
        let operands: Vec<_> = operands.iter().map(|tile| tile.get(b, lane)).collect();
        let scalar = b.inst(b.f.op(inst), &operands, &[to.ty.element()]);
        b.f.set_attrs(scalar, b.f.attrs(inst).clone());
        b.f.result(scalar)
    });
}

pub fn load(b: &mut Builder<'_>, operands: &[Tile], to: Tile) {
    operands.get(2).into_iter().for_each(|&other| copy(b, other, to));
    masked(b, to.ty, operands.get(1), |b, lane| {
        let pointer = operands[0].get(b, lane);
        let value = b.value(&LOAD, &[pointer], to.ty.element());
        to.set(b, lane, value);
    });
}

pub fn store(b: &mut Builder<'_>, operands: &[Tile], adds: bool) {
    let ty = operands[1].ty;
    masked(b, ty, operands.get(2), |b, lane| {
        let [pointer, mut value] = [0, 1].map(|at| operands[at].get(b, lane));
        if adds {
            let old = b.value(&LOAD, &[pointer], ty.element());
            let add = Arithmetic { integer: &ADD, float: &FADD }.on(ty);
            value = b.value(add, &[old, value], ty.element());
        }
        b.inst(&STORE, &[value, pointer], &[]);
    });
}

/// Works out each lane of `to` as `meaning` says. Sums go from the first term to the last.
pub fn across(b: &mut Builder<'_>, meaning: Lane, operands: &[Tile], axis: usize, to: Tile) {
    let element = to.ty.element();
    let at = |b: &mut Builder<'_>, tile: Tile, place, strides| {
        let lane = lane_at(b, place, strides);
        tile.get(b, lane)
    };
    to.fill_by_place(b, |b, place @ [row, column]| match meaning {
        Lane::Number if element == Type::I64 => row,
        Lane::Number if element == Type::INDEX => b.value(&INDEX_CAST, &[row], element),
        Lane::Number => b.value(&TRUNC, &[row], element),
        Lane::Moved(strides) => {
            at(b, operands[0], place, strides(operands[0].ty.shape(), to.ty.shape()))
        }
        Lane::Reduced(combine) => {
            let (from, zero) = (operands[0], number(b, 0));
            let strides = row_major(from.ty.shape());
            let strides = [strides[1 - axis], strides[axis]];
            let first = at(b, from, [row, zero], strides);
            fold(b, 1..from.ty.shape()[axis], first, |b, step, so_far| {
                let next = at(b, from, [row, step], strides);
                b.value(combine.on(element), &[so_far, next], element)
            })
        }
        Lane::Dot { widen, multiply, add } => {
            let first = at(b, operands[2], place, row_major(to.ty.shape()));
            fold(b, 0..operands[0].ty.shape()[1], first, |b, step, so_far| {
                let factors = [(operands[0], [row, step]), (operands[1], [step, column])];
                let factors = factors.map(|(tile, place)| {
                    let factor = at(b, tile, place, row_major(tile.ty.shape()));
                    let is_wide = tile.ty.element() == element;
                    if is_wide { factor } else { b.value(widen.on(element), &[factor], element) }
                });
                let product = b.value(multiply.on(element), &factors, element);
                b.value(add.on(element), &[so_far, product], element)
            })
        }
    });
}

fn number(b: &mut Builder<'_>, number: i64) -> Value {
    b.constant(&CONST, Type::I64, number as u64)
}

fn lane_at(b: &mut Builder<'_>, place: [Value; 2], strides: [i64; 2]) -> Value {
    let terms = [0, 1].map(|axis| match strides[axis] {
        1 => place[axis],
        stride => {
            let stride = number(b, stride);
            b.value(&MUL, &[place[axis], stride], Type::I64)
        }
    });
    b.value(&ADD, &terms, Type::I64)
}

fn repeat(b: &mut Builder<'_>, count: i64, body: impl FnOnce(&mut Builder<'_>, Value)) {
    let bounds = [0, count, 1].map(|bound| number(b, bound));
    if count == 1 {
        return body(b, bounds[0]);
    }
    for_loop(b, bounds, &[], |b, counter, _| {
        body(b, counter);
        Vec::new()
    });
}

fn fold(
    b: &mut Builder<'_>,
    steps: std::ops::Range<i64>,
    first: Value,
    next: impl FnOnce(&mut Builder<'_>, Value, Value) -> Value,
) -> Value {
    let bounds = [steps.start, steps.end, 1].map(|bound| number(b, bound));
    for_loop(b, bounds, &[first], |b, step, carried| vec![next(b, step, carried[0])])[0]
}

/// Runs `body` for each lane of a tile of type `ty` in which the mask, if there is one, holds.
fn masked(
    b: &mut Builder<'_>,
    ty: Type,
    mask: Option<&Tile>,
    body: impl FnOnce(&mut Builder<'_>, Value),
) {
    repeat(b, ty.lane_count(), |b, lane| match mask {
        None => body(b, lane),
        Some(mask) => {
            let holds = mask.get(b, lane);
            if_then(b, holds, |b| body(b, lane));
        }
    });
}
