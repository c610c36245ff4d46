//! Lowers launches, and the ops that ask where in its grid a program is.
//!
//! Any function that a kernel calls may ask, so the answers are kept in a global. Each kernel gets
//! a function that loops over the grid and calls it. That one bears the kernel's name as its
//! [`KERNEL`](attr::KERNEL), by which an engine knows that it may take over there.

use crate::MULTIPLE_OF;
use crate::ops::{LAUNCH, PROGRAM_ID, PROGRAMS};
use ovir_core::control::{EXPECT, FUNC, RETURN};
use ovir_core::{basic::CONST, compare::EQ, integer::SREM};
use ovir_direct::{build::for_loop, ops::CALL};
use ovir_ir::{Attr, Attrs, Block, Builder, Diagnostic, Function, Inst, Launches, Loc, Module};
use ovir_ir::{NamedAttr, Names, NewInst, Shaped, ShapedKind, Symbol, SymbolDef, Symbols};
use ovir_ir::{Type, TypeClass, TypeData, Value, attr};
use ovir_mem::ops::{GET_GLOBAL, GLOBAL, LOAD, STORE};
use std::collections::BTreeMap;

const AXES: usize = Launches::AXES;

/// The cells of the global outside any launch: the program's place, and then the grid's sizes.
const AT_REST: [u64; 2 * AXES] = [0, 0, 0, 1, 1, 1];

pub fn lower(module: &mut Module) -> Result<(), Diagnostic> {
    let sites = sites(module)?;
    let mut names = Names::of_symbols(module);
    let (mut globals, mut loops) = (BTreeMap::new(), BTreeMap::new());
    for (index, block, insts) in sites {
        let loc = module.functions[index].loc(module.functions[index].root());
        let grid = *globals.entry(block).or_insert_with(|| {
            Grid::define(&mut module.shell, block, names.fresh_symbol("tile.grid"), loc)
        });
        let mut launches = BTreeMap::new();
        for (inst, kernel) in insts {
            let callee = *loops.entry((block, kernel)).or_insert_with(|| {
                let f = grid.loop_over(&module.functions[kernel], &mut names);
                let name = f.name().expect("it was given one");
                module.add_function_to(block, f);
                name
            });
            launches.insert(inst, (callee, promises(&module.functions[kernel])));
        }
        rewrite(&mut module.functions[index], grid, &launches);
    }
    Ok(())
}

/// A function that launches or asks about the grid: its index, the block of the shell that holds
/// it, and each launch with the index of its kernel.
type Site = (usize, Block, Vec<(Inst, usize)>);

fn sites(module: &Module) -> Result<Vec<Site>, Diagnostic> {
    let symbols = Symbols::new(module)?;
    let site = |(index, (f, &anchor)): (usize, (&Function, &Inst))| {
        f.walk().find(|&inst| [&LAUNCH, &PROGRAM_ID, &PROGRAMS].contains(&f.op(inst)))?;
        let launches = f.walk().filter(|&inst| f.op(inst) == &LAUNCH).filter_map(|inst| {
            match symbols.resolve(anchor, f.attrs(inst).text(attr::KERNEL)?)? {
                SymbolDef::Function(kernel) => Some((inst, kernel)),
                SymbolDef::Op(_) => None,
            }
        });
        Some((index, module.shell.block_of(anchor)?, launches.collect()))
    };
    Ok(module.functions.iter().zip(module.anchors()).enumerate().filter_map(site).collect())
}

/// Each integer parameter of a kernel that is promised to be a multiple of something, and of what.
type Promises = Vec<(usize, u64)>;

fn promises(kernel: &Function) -> Promises {
    let params = kernel.param_attrs().zip(kernel.signature().0).enumerate();
    let integers = params.filter(|(_, (_, ty))| TypeClass::INT.admits(**ty));
    integers.filter_map(|(at, (attrs, _))| Some((at, attrs.number(MULTIPLE_OF)?))).collect()
}

fn rewrite(f: &mut Function, grid: Grid, launches: &BTreeMap<Inst, (Symbol, Promises)>) {
    for block in f.walk_blocks() {
        for inst in f.take_insts(block) {
            let (op, mut b) = (f.op(inst), Builder { loc: f.loc(inst), f, block });
            if let Some((callee, promises)) = launches.get(&inst) {
                let operands = b.f.operands(inst).to_vec();
                for &(at, factor) in promises {
                    expect_multiple(&mut b, operands[AXES + at], at, factor);
                }
                call(&mut b, *callee, &operands);
            } else if op == &PROGRAM_ID || op == &PROGRAMS {
                let axis = b.f.attrs(inst).number(attr::AXIS).unwrap_or_default() as usize;
                let cell = grid.cell(&mut b, if op == &PROGRAMS { AXES + axis } else { axis });
                let (load, result) = (b.inst(&LOAD, &cell, &[]), b.f.result(inst));
                f.set_results(load, &[result]);
            } else {
                f.append(block, inst);
            }
        }
    }
}

fn expect_multiple(b: &mut Builder<'_>, value: Value, at: usize, factor: u64) {
    let ty = b.f.ty(value);
    let [zero, divisor] = [0, factor].map(|bits| b.constant(&CONST, ty, bits));
    // A factor that is too large for the type leaves it only 0.
    let rest = match b.f.constant(divisor) == Some(factor) && factor != 0 {
        true => b.value(&SREM, &[value, divisor], ty),
        false => value,
    };
    let holds = b.value(&EQ, &[rest, zero], Type::I1);
    let why = format!("argument {} of the kernel is not a multiple of {factor}", at + 1);
    let check = b.inst(&EXPECT, &[holds], &[]);
    b.f.set_attr(check, attr::MESSAGE, Attr::string(&why));
}

fn call(b: &mut Builder<'_>, callee: Symbol, args: &[Value]) {
    let call = b.inst(&CALL, args, &[]);
    b.f.set_attr(call, attr::CALLEE, Attr::Symbol(callee));
}

/// The global that describes the running program.
#[derive(Clone, Copy)]
struct Grid(Symbol);

impl Grid {
    fn ty() -> Type {
        Type::buffer(vec![AT_REST.len() as i64], Type::I32)
    }

    fn define(shell: &mut Function, block: Block, name: Symbol, loc: Loc) -> Self {
        let buffer = Self::ty().as_buffer().expect("it is one").clone();
        let tensor = Type::new(&TypeData::Shaped(Shaped { kind: ShapedKind::Tensor, ..buffer }));
        let attrs = private(name, attr::GLOBAL_TYPE, Self::ty())
            .with(attr::INITIAL_VALUE, Attr::Elements(tensor, AT_REST.into()));
        shell.add(block, NewInst { attrs, ..NewInst::new(&GLOBAL, loc) });
        Self(name)
    }

    fn cell(self, b: &mut Builder<'_>, index: usize) -> [Value; 2] {
        let buffer = b.inst(&GET_GLOBAL, &[], &[Self::ty()]);
        b.f.set_attr(buffer, attr::GLOBAL_NAME, Attr::Symbol(self.0));
        [b.f.result(buffer), b.constant(&CONST, Type::INDEX, index as u64)]
    }

    fn write(self, b: &mut Builder<'_>, index: usize, value: Value) {
        let [buffer, index] = self.cell(b, index);
        b.inst(&STORE, &[value, buffer, index], &[]);
    }

    /// The function that takes the operands of a launch of `kernel`, and does its work.
    fn loop_over(self, kernel: &Function, names: &mut Names) -> Function {
        let (callee, loc) = (kernel.name().expect("a launch names it"), kernel.loc(kernel.root()));
        let types = [&[Type::I32; AXES], kernel.signature().0].concat();
        let name = names.fresh_symbol(&format!("{callee}.grid"));
        let attrs = private(name, attr::FUNCTION_TYPE, Type::function(types.clone(), Vec::new()));
        let mark =
            NamedAttr { name: attr::KERNEL, value: Attr::String(callee), is_property: false };
        let mut f = Function::new(&FUNC, attrs.iter().cloned().chain([mark]).collect(), loc);
        let block = f.add_block(f.body());
        let params: Vec<_> = types.iter().map(|&ty| f.add_param(block, ty)).collect();
        let (sizes, args) = params.split_at(AXES);

        let mut b = Builder { f: &mut f, block, loc };
        let outer: [_; 2 * AXES] = std::array::from_fn(|index| {
            let cell = self.cell(&mut b, index);
            b.value(&LOAD, &cell, Type::I32)
        });
        (AXES..).zip(sizes).for_each(|(index, &size)| self.write(&mut b, index, size));
        self.each_program(&mut b, sizes, &|b| call(b, callee, args));
        (0..).zip(outer).for_each(|(index, value)| self.write(&mut b, index, value));
        b.inst(&RETURN, &[], &[]);
        f
    }

    /// Axis 0 is the innermost loop.
    fn each_program(self, b: &mut Builder<'_>, sizes: &[Value], run: &dyn Fn(&mut Builder<'_>)) {
        let Some((&size, inner)) = sizes.split_last() else { return run(b) };
        let [zero, one] = [0, 1].map(|bits| b.constant(&CONST, Type::I32, bits));
        for_loop(b, [zero, size, one], &[], |b, place, _| {
            self.write(b, inner.len(), place);
            self.each_program(b, inner, run);
            Vec::new()
        });
    }
}

fn private(name: Symbol, type_key: &'static str, ty: Type) -> Attrs {
    Attrs::property(attr::SYM_NAME, Attr::String(name))
        .with(attr::SYM_VISIBILITY, Attr::string("private"))
        .with(type_key, Attr::Type(ty))
}
