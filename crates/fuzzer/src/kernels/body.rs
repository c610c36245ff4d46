//! The statements of a generated kernel: accesses to memory, control flow and calls.

use super::{INPUT_CELLS, PLACES, Palette, function};
use crate::Generator;
use crate::choices::Choices;
use ovir_core::basic::CONST;
use ovir_core::convert::SEXT;
use ovir_core::integer::{ADD, AND, MUL};
use ovir_direct::build::for_loop;
use ovir_direct::ops::{CALL, IF, YIELD};
use ovir_ir::{Attr, Builder, Launches, Module, Op, Symbol, Type, Value, attr};
use ovir_mem::ops::LEA;
use ovir_tile::ops::{ATOMIC_ADD, LOAD, PROGRAM_ID, PROGRAMS, RANGE, RESHAPE, SPLAT, STORE};

/// How deep the ops of one value go, and how deep statements nest.
pub(super) const DEPTH: u32 = 3;
const NESTING: u32 = 2;

pub(super) struct Body<'a> {
    pub generator: &'a Generator,
    pub palette: &'a Palette,
    pub rng: &'a mut Choices,
    /// Where the functions go that it calls.
    module: &'a mut Module,
    /// The [arrays](Palette::params).
    arrays: Vec<Value>,
    /// The values that may be used here.
    pub scope: Vec<Value>,
}

impl<'a> Body<'a> {
    /// The body of a function whose parameters start with the arrays.
    pub fn new(
        generator: &'a Generator,
        palette: &'a Palette,
        rng: &'a mut Choices,
        module: &'a mut Module,
        params: &[Value],
    ) -> Self {
        let (arrays, scope) = params.split_at(2 * palette.cells.len() + 1);
        Self { generator, palette, rng, module, arrays: arrays.into(), scope: scope.into() }
    }

    pub fn kernel(mut self, b: &mut Builder<'_>, size: u32) -> Vec<Value> {
        (0..size).for_each(|_| self.statement(b, NESTING));
        Vec::new()
    }

    /// Makes some values, and shows one that it can in memory.
    fn statement(&mut self, b: &mut Builder<'_>, nesting: u32) {
        let types: Vec<_> = (0..self.rng.u32(1..=3)).map(|_| self.tile_type()).collect();
        let made = match self.rng.u8(..12) {
            0 | 1 if nesting > 0 => self.counted_loop(b, &types, nesting - 1),
            2 if nesting > 0 => self.branch(b, &types, nesting - 1),
            3 if nesting > 0 => self.call(b, &types, nesting - 1),
            4 => return self.count(b, types[0].with_element(Type::I32)),
            5..9 => Vec::from_iter(self.rule_shape(b)),
            _ => vec![self.fresh(b, types[0], DEPTH)],
        };
        self.scope.extend(&made);
        made.into_iter().for_each(|value| self.show(b, value));
    }

    /// The values of `types` at the end of a region, which starts with `params`.
    fn region(
        &mut self,
        b: &mut Builder<'_>,
        params: &[Value],
        types: &[Type],
        nesting: u32,
    ) -> Vec<Value> {
        let outer = self.scope.len();
        self.scope.extend(params);
        if self.rng.bool() {
            self.statement(b, nesting);
        }
        let values = self.values(b, types, DEPTH);
        self.scope.truncate(outer);
        values
    }

    fn counted_loop(&mut self, b: &mut Builder<'_>, types: &[Type], nesting: u32) -> Vec<Value> {
        let [zero, one, three] = [0, 1, 3].map(|bits| b.constant(&CONST, Type::I32, bits));
        let any = self.value(b, Type::I32, 1);
        let trips = b.value(&AND, &[any, three], Type::I32);
        let starts = self.values(b, types, 1);
        for_loop(b, [zero, trips, one], &starts, |b, counter, carried| {
            self.region(b, &[&[counter], carried].concat(), types, nesting)
        })
    }

    fn branch(&mut self, b: &mut Builder<'_>, types: &[Type], nesting: u32) -> Vec<Value> {
        let condition = self.value(b, Type::I1, DEPTH);
        let arms = [(); 2].map(|()| {
            b.region(&[], |b, _| {
                let values = self.region(b, &[], types, nesting);
                b.inst(&YIELD, &values, &[]);
            })
        });
        let op = b.with_regions(&IF, &[condition], types, &arms);
        b.f.results(op).to_vec()
    }

    fn call(&mut self, b: &mut Builder<'_>, types: &[Type], nesting: u32) -> Vec<Value> {
        let args = [self.arrays.clone(), self.values(b, types, 1)].concat();
        let mut callee = function("", &Vec::from_iter(b.f.types(&args)), |b, params| {
            Body::new(self.generator, self.palette, self.rng, self.module, params).region(
                b,
                &[],
                types,
                nesting,
            )
        });
        let name = Symbol::new(&format!("f{}", self.module.functions.len()));
        callee.set_attr(callee.root(), attr::SYM_NAME, Attr::String(name));
        self.module.add_function(callee);
        let call = b.inst(&CALL, &args, types);
        b.f.set_attr(call, attr::CALLEE, Attr::Symbol(name));
        b.f.results(call).to_vec()
    }

    /// Stores `value` if some array has its type, and else a value that may depend on it.
    fn show(&mut self, b: &mut Builder<'_>, mut value: Value) {
        let ty = b.f.ty(value);
        if !ty.is_tile() || !self.palette.cells.contains(&ty.element()) {
            let Some(converted) = self.converted(b, value) else { return };
            value = converted;
        }
        let pointers = self.own_cells(b, b.f.ty(value));
        self.write(b, &STORE, pointers, value);
    }

    fn count(&mut self, b: &mut Builder<'_>, ty: Type) {
        let pointers = self.any_cells(b, self.arrays[self.arrays.len() - 1], ty, 1);
        let value = self.value(b, ty, DEPTH);
        self.write(b, &ATOMIC_ADD, pointers, value);
    }

    fn write(&mut self, b: &mut Builder<'_>, op: Op, pointers: Value, value: Value) {
        let mask = b.f.ty(value).with_element(Type::I1);
        let mask = (self.rng.u8(..3) == 0).then(|| self.value(b, mask, 2));
        b.inst(op, &Vec::from_iter([pointers, value].into_iter().chain(mask)), &[]);
    }

    /// Reads an input, or what this program may have written. Some array has the cells of `ty`.
    pub fn load(&mut self, b: &mut Builder<'_>, ty: Type, depth: u32) -> Value {
        let mut operands = vec![match self.rng.u8(..3) {
            0 => self.own_cells(b, ty),
            _ => self.any_cells(b, self.arrays[self.array_of(ty)], ty, depth),
        }];
        if self.rng.bool() {
            operands.extend(self.values(b, &[ty.with_element(Type::I1), ty], depth));
        }
        b.value(&LOAD, &operands, ty)
    }

    fn array_of(&self, ty: Type) -> usize {
        self.palette.cells.iter().position(|&cell| cell == ty.element()).expect("one has them")
    }

    /// Pointers to any of the first cells of `array`, in the shape of `ty`.
    fn any_cells(&mut self, b: &mut Builder<'_>, array: Value, ty: Type, depth: u32) -> Value {
        let ints = ty.with_element(Type::I32);
        let any = if self.rng.bool() { lane_numbers(b, ints) } else { self.value(b, ints, depth) };
        let last = b.constant(&CONST, ints, INPUT_CELLS - 1);
        let indices = b.value(&AND, &[any, last], ints);
        cells(b, array, indices)
    }

    /// Pointers to different cells of this program's part of an output.
    fn own_cells(&mut self, b: &mut Builder<'_>, ty: Type) -> Value {
        let (ints, lanes) = (ty.with_element(Type::I32), self.palette.most_lanes());
        let mut first = b.constant(&CONST, Type::I32, 0);
        for axis in 0..Launches::AXES as u64 {
            let [size, place] = [&PROGRAMS, &PROGRAM_ID].map(|op| of_grid(b, op, axis));
            first = multiply_add(b, first, size, place);
        }
        let [part, place] = [PLACES * lanes, self.rng.u64(..PLACES) * lanes]
            .map(|bits| b.constant(&CONST, Type::I32, bits));
        let first = multiply_add(b, first, part, place);
        let terms = [b.value(&SPLAT, &[first], ints), lane_numbers(b, ints)];
        let indices = b.value(&ADD, &terms, ints);
        cells(b, self.arrays[self.palette.cells.len() + self.array_of(ty)], indices)
    }
}

pub(super) fn of_grid(b: &mut Builder<'_>, op: Op, axis: u64) -> Value {
    along(b, op, &[], Type::I32, axis)
}

/// An op with an axis.
pub(super) fn along(b: &mut Builder<'_>, op: Op, operands: &[Value], ty: Type, axis: u64) -> Value {
    let inst = b.inst(op, operands, &[ty]);
    b.f.set_attr(inst, attr::AXIS, Attr::Number(axis, Type::I64));
    b.f.result(inst)
}

/// A tile of integers that holds the number of each lane.
pub(super) fn lane_numbers(b: &mut Builder<'_>, ty: Type) -> Value {
    let line = b.value(&RANGE, &[], Type::tile(&[ty.lane_count()], ty.element()));
    if b.f.ty(line) == ty { line } else { b.value(&RESHAPE, &[line], ty) }
}

fn multiply_add(b: &mut Builder<'_>, x: Value, factor: Value, term: Value) -> Value {
    let product = b.value(&MUL, &[x, factor], Type::I32);
    b.value(&ADD, &[product, term], Type::I32)
}

fn cells(b: &mut Builder<'_>, array: Value, indices: Value) -> Value {
    let ints = b.f.ty(indices);
    let pointers = ints.with_element(b.f.ty(array));
    let bases = b.value(&SPLAT, &[array], pointers);
    let offsets = b.value(&SEXT, &[indices], ints.with_element(Type::I64));
    b.value(&LEA, &[bases, offsets], pointers)
}
