//! Gives each tile of a function a slot, which holds its lanes in row-major order.
//!
//! A tile's value becomes the pointer to its slot, so the ops that only pass it on stay as they
//! are. One slot serves all the runs of a definition, and so a parameter cannot go on sharing its
//! argument's: it takes a copy. A function returns a copy on the heap, which its caller frees.

use super::lanes::{self, Tile};
use super::mentions_tile;
use crate::ops::{ATOMIC_ADD, LOAD, STORE, TO_SHARED};
use cranelift_entity::EntityRef;
use ovir_core::basic::CONST;
use ovir_ir::{Attr, Block, Builder, Diagnostic, Function, Inst, Meaning, Memory, Op};
use ovir_ir::{Substitution, Type, TypeData, Value, attr};
use ovir_mem::ops::{ALLOC, FREE, SLOT};

pub fn lower(f: &mut Function) -> Result<(), Diagnostic> {
    if super::first_use(f).is_none() {
        return Ok(());
    }
    let ty = f.attrs(f.root()).ty(attr::FUNCTION_TYPE).map(lowered).expect("it is verified");
    f.set_attr(f.root(), attr::FUNCTION_TYPE, Attr::Type(ty));
    let Some(entry) = f.entry(f.body()) else { return Ok(()) };
    let values = (0..f.value_capacity()).map(Value::new);
    let types: Vec<_> = values.map(|value| f.ty(value)).collect();
    for (index, &ty) in types.iter().enumerate() {
        f.set_type(Value::new(index), lowered(ty));
    }
    let mut lowering = Lowering { types, top: f.create_block(), replaced: Substitution::default() };
    for block in f.walk_blocks() {
        let insts = f.take_insts(block);
        if let Some(&first) = insts.first().filter(|_| block != entry) {
            let params = f.params(block).to_vec();
            let params = lowering.receive(&mut Builder { loc: f.loc(first), f, block }, &params);
            f.set_params(block, &params);
        }
        for inst in insts {
            lowering.inst(&mut Builder { loc: f.loc(inst), f, block }, inst)?;
        }
    }
    for inst in [lowering.top, entry].map(|block| f.take_insts(block)).concat() {
        f.append(entry, inst);
    }
    lowering.replaced.apply(f);
    Ok(())
}

fn lowered(ty: Type) -> Type {
    let all = |types: &[Type]| types.iter().copied().map(lowered).collect();
    match *ty.data() {
        TypeData::Function { ref params, ref results } => Type::function(all(params), all(results)),
        TypeData::Pointer(cell) if cell.as_function().is_some() => Type::pointer(lowered(cell)),
        _ if ty.is_tile() => Type::pointer(ty.element()),
        _ => ty,
    }
}

struct Lowering {
    /// What the type of each of the source's values was.
    types: Vec<Type>,
    /// The slots, which go to the top of the function.
    top: Block,
    replaced: Substitution,
}

impl Lowering {
    fn tile(&self, value: Value) -> Tile {
        Tile { value, ty: self.types[value.index()] }
    }

    fn slot(&self, b: &mut Builder<'_>, ty: Type) -> Tile {
        allocate(&mut Builder { f: b.f, block: self.top, loc: b.loc }, &SLOT, ty)
    }

    /// The slot that `value`, a tile, now stands for.
    fn home(&mut self, b: &mut Builder<'_>, value: Value) -> Tile {
        let slot = self.slot(b, self.tile(value).ty);
        b.f.inherit_name(slot.value, value);
        self.replaced.replace(value, slot.value);
        slot
    }

    /// Copies the tiles among `params` to their own slots. Gives the values that now take the
    /// arguments. One parameter's argument may be another, so all are read before any is written.
    fn receive(&mut self, b: &mut Builder<'_>, params: &[Value]) -> Vec<Value> {
        let are_several = params.iter().filter(|&&it| self.tile(it).ty.is_tile()).count() > 1;
        let (mut takers, mut copies) = (params.to_vec(), Vec::new());
        for taker in takers.iter_mut().filter(|it| self.types[it.index()].is_tile()) {
            let Tile { value: param, ty } = self.tile(*taker);
            *taker = b.f.create_pending(lowered(ty));
            let mut from = Tile { value: *taker, ty };
            if are_several {
                let spare = self.slot(b, ty);
                lanes::copy(b, std::mem::replace(&mut from, spare), spare);
            }
            copies.push((from, param));
        }
        for (from, param) in copies {
            let to = self.home(b, param);
            lanes::copy(b, from, to);
        }
        takers
    }

    fn inst(&mut self, b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
        let (op, results) = (b.f.op(inst), b.f.results(inst).to_vec());
        let operands: Vec<_> = b.f.operands(inst).iter().map(|&it| self.tile(it)).collect();
        let own = b.f.own_operands(inst).iter().chain(&results).map(|&it| self.tile(it).ty);
        let has_tile = own.clone().any(Type::is_tile);
        if own.clone().any(|ty| mentions_tile(lowered(ty))) {
            return Err(Diagnostic::new(b.loc, "memory cannot hold a tile"));
        }
        match &op.meaning {
            _ if op.interface::<crate::AmongThreads>().is_some() => {}
            _ if !has_tile => b.f.append(b.block, inst),
            _ if op == &STORE || op == &ATOMIC_ADD => lanes::store(b, &operands, op == &ATOMIC_ADD),
            _ if op == &TO_SHARED => self.replaced.replace(results[0], operands[0].value),
            _ if op == &LOAD => {
                let to = self.home(b, results[0]);
                lanes::load(b, &operands, to);
            }
            Meaning::Lanes(meaning) => {
                let ty = self.tile(results[0]).ty;
                let to = if ty.is_tile() { self.home(b, results[0]) } else { self.slot(b, ty) };
                let axis = b.f.attrs(inst).number(attr::AXIS).unwrap_or_default();
                lanes::across(b, meaning.lane, &operands, axis as usize, to);
                if !ty.is_tile() {
                    let load = b.inst(&ovir_mem::ops::LOAD, &[to.value], &[]);
                    b.f.set_results(load, &results);
                }
            }
            Meaning::Constant
            | Meaning::Undefined
            | Meaning::Pure(_)
            | Meaning::Memory(Memory::Offset) => {
                let to = self.home(b, results[0]);
                lanes::each(b, inst, &operands, to);
            }
            Meaning::Return => {
                for (at, &from) in operands.iter().enumerate().filter(|(_, it)| it.ty.is_tile()) {
                    let to = allocate(b, &ALLOC, from.ty);
                    lanes::copy(b, from, to);
                    b.f.operands_mut(inst)[at] = to.value;
                }
                b.f.append(b.block, inst);
            }
            Meaning::Yield | Meaning::Regions(_) | Meaning::Call | Meaning::CallValue => {
                b.f.append(b.block, inst);
                let takers = self.receive(b, &results);
                b.f.set_results(inst, &takers);
                let copies = takers.iter().zip(&results).filter(|(taker, result)| taker != result);
                let is_call = matches!(op.meaning, Meaning::Call | Meaning::CallValue);
                for (&copy, _) in copies.filter(|_| is_call) {
                    b.inst(&FREE, &[copy], &[]);
                }
            }
            _ => return Err(Diagnostic::new(b.loc, format!("cannot run `{}` on a tile", op.name))),
        }
        Ok(())
    }
}

/// Room for the lanes of `ty`.
fn allocate(b: &mut Builder<'_>, op: Op, ty: Type) -> Tile {
    let count = b.constant(&CONST, Type::I64, ty.lane_count() as u64);
    Tile { value: b.value(op, &[count], Type::pointer(ty.element())), ty }
}
