//! Generates programs that launch a tile kernel. This is the host's side of them.
//!
//! `main` fills an input and an output array for each of a few types, launches the kernel, and prints
//! a hash of each output. A program writes only its own part of an output, and adds to counters
//! that none reads. So programs do not race, and every engine must print the same.

mod body;
mod values;

use crate::Generator;
use crate::choices::Choices;
use body::Body;
use ovir_core::basic::{CONST, SELECT};
use ovir_core::compare::FOEQ;
use ovir_core::control::{FUNC, RETURN};
use ovir_core::convert::{BITCAST, SITOFP, TRUNC, ZEXT};
use ovir_core::integer::{ADD, ASHR, MUL};
use ovir_direct::build::for_loop;
use ovir_ir::{Attr, Attrs, Builder, Function, Loc, Module, Scalar, Symbol, Type, Value, attr};
use ovir_mem::ops::{ALLOC, FREE, LEA, LOAD, PRINT, STORE};
use ovir_tile::ops::LAUNCH;

/// How many cells an input has, and how many counters there are. A power of two.
const INPUT_CELLS: u64 = 32;
/// How many tiles of the largest shape fit in one program's part of an output.
const PLACES: u64 = 2;
const GRIDS: [[u64; 3]; 5] = [[1, 1, 1], [2, 1, 1], [3, 1, 1], [1, 2, 1], [2, 1, 2]];

/// What one program is made of.
struct Palette {
    /// The types of the arrays' cells. The first is `i32`.
    cells: Vec<Type>,
    /// The sizes of tiles, among them 1.
    sizes: [i64; 3],
}

impl Palette {
    fn new(rng: &mut Choices) -> Self {
        let other = rng.pick(&[Type::F32, Type::F32, Type::F16, Type::F64, Type::I64, Type::I8]);
        let sizes = [1, rng.pick(&[2, 2, 4, 8, 16]), rng.pick(&[2, 4, 4, 8, 16])];
        Self { cells: vec![Type::I32, other], sizes }
    }

    fn most_lanes(&self) -> u64 {
        self.sizes[1].max(self.sizes[2]).pow(2) as u64
    }

    /// The kernel's parameters: the inputs, the outputs, the counters, and a number of each type.
    fn params(&self) -> Vec<Type> {
        let arrays = self.cells.iter().chain(&self.cells).chain([&Type::I32]);
        arrays.map(|&cell| Type::pointer(cell)).chain(self.cells.iter().copied()).collect()
    }
}

pub(crate) fn generate(generator: &Generator, mut rng: Choices, size: u32) -> Module {
    let palette = Palette::new(&mut rng);
    let mut module = Module::new(Loc::UNKNOWN);
    let warps = Attr::Number(rng.pick(&[1, 1, 2, 4]), Type::I64);
    let mut kernel = function("kernel", &palette.params(), |b, params| {
        Body::new(generator, &palette, &mut rng, &mut module, params).kernel(b, size)
    });
    let warps = ovir_ir::NamedAttr { name: ovir_tile::WARPS, value: warps, is_property: false };
    kernel.set_attrs(
        kernel.root(),
        kernel.attrs(kernel.root()).iter().cloned().chain([warps]).collect(),
    );
    module.add_function(kernel);
    module.add_function(function("main", &palette.cells, |b, args| {
        host(b, &palette, &mut rng, args)
    }));
    module
}

/// A function that returns what `fill` gives. All but `main` are private.
fn function(
    name: &str,
    params: &[Type],
    fill: impl FnOnce(&mut Builder<'_>, &[Value]) -> Vec<Value>,
) -> Function {
    let loc = Loc::UNKNOWN;
    let mut f = Function::new(&FUNC, Attrs::property(attr::SYM_NAME, Attr::string(name)), loc);
    let block = f.add_block(f.body());
    let values: Vec<_> = params.iter().map(|&ty| f.add_param(block, ty)).collect();
    let mut b = Builder { f: &mut f, block, loc };
    let results = fill(&mut b, &values);
    b.inst(&RETURN, &results, &[]);
    let ty = Type::function(params.into(), f.types(&results).collect());
    f.set_attr(f.root(), attr::FUNCTION_TYPE, Attr::Type(ty));
    if name != "main" {
        f.set_attr(f.root(), attr::SYM_VISIBILITY, Attr::string("private"));
    }
    f
}

fn host(b: &mut Builder<'_>, palette: &Palette, rng: &mut Choices, args: &[Value]) -> Vec<Value> {
    let grid = rng.pick(&GRIDS);
    let output_cells = grid.iter().product::<u64>() * PLACES * palette.most_lanes();
    let inputs = palette.cells.iter().map(|&cell| (cell, INPUT_CELLS));
    let outputs = palette.cells.iter().map(|&cell| (cell, output_cells));
    let arrays: Vec<_> = (inputs.chain(outputs).chain([(Type::I32, INPUT_CELLS)]))
        .map(|(cell, count)| (filled(b, cell, count, rng), count))
        .collect();

    let sizes = grid.map(|size| b.constant(&CONST, Type::I32, size));
    let operands =
        sizes.into_iter().chain(arrays.iter().map(|it| it.0)).chain(args.iter().copied());
    let launch = b.inst(&LAUNCH, &Vec::from_iter(operands), &[]);
    b.f.set_attr(launch, attr::KERNEL, Attr::Symbol(Symbol::new("kernel")));

    for &(array, count) in &arrays[palette.cells.len()..] {
        let hash = hash(b, array, count);
        b.inst(&PRINT, &[hash], &[]);
    }
    arrays.iter().for_each(|&(array, _)| _ = b.inst(&FREE, &[array], &[]));
    Vec::new()
}

fn numbers<const N: usize>(b: &mut Builder<'_>, numbers: [u64; N]) -> [Value; N] {
    numbers.map(|bits| b.constant(&CONST, Type::I64, bits))
}

/// A new array of numbers without a pattern: large ones, or small.
fn filled(b: &mut Builder<'_>, cell: Type, count: u64, rng: &mut Choices) -> Value {
    let [zero, count, one, factor, shift] =
        numbers(b, [0, count, 1, rng.u64(..) | 1, rng.pick(&[0, 32, 59, 61])]);
    let array = b.value(&ALLOC, &[count], Type::pointer(cell));
    for_loop(b, [zero, count, one], &[], |b, index, _| {
        let mixed = b.value(&MUL, &[index, factor], Type::I64);
        let number = b.value(&ASHR, &[mixed, shift], Type::I64);
        let value = match cell {
            _ if cell == Type::I64 => number,
            _ => b.value(if is_float(cell) { &SITOFP } else { &TRUNC }, &[number], cell),
        };
        let pointer = b.value(&LEA, &[array, index], Type::pointer(cell));
        b.inst(&STORE, &[value, pointer], &[]);
        Vec::new()
    });
    array
}

/// A hash of the cells, in which all NaNs are one.
fn hash(b: &mut Builder<'_>, array: Value, count: u64) -> Value {
    let ty = b.f.ty(array);
    let (cell, scalar) = ty.cell().and_then(|it| Some((it, it.scalar()?))).expect("it has numbers");
    let [zero, count, one, factor] = numbers(b, [0, count, 1, 0x9E37_79B9_7F4A_7C15]);
    for_loop(b, [zero, count, one], &[zero], |b, index, so_far| {
        let pointer = b.value(&LEA, &[array, index], ty);
        let mut value = b.value(&LOAD, &[pointer], cell);
        if scalar.is_float() {
            let is_number = b.value(&FOEQ, &[value, value], Type::I1);
            let stand_in = b.constant(&CONST, cell, 1);
            value = b.value(&SELECT, &[is_number, value, stand_in], cell);
            value = b.value(&BITCAST, &[value], Type::number(Scalar::Int(scalar.width() as u8)));
        }
        if scalar.width() < 64 {
            value = b.value(&ZEXT, &[value], Type::I64);
        }
        let scaled = b.value(&MUL, &[so_far[0], factor], Type::I64);
        vec![b.value(&ADD, &[scaled, value], Type::I64)]
    })[0]
}

fn is_float(ty: Type) -> bool {
    ty.element().scalar().is_some_and(Scalar::is_float)
}
