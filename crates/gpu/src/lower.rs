//! Lowers a planned kernel to the function that each of its threads runs.
//!
//! Every thread takes the same branches, so the blocks stay as they are. A tile becomes its
//! thread's registers, once for each layout that the [`Plan`] gives it, and a tile in shared memory
//! becomes its offset. The code is written plainly: the ordinary rules then share what is repeated
//! and take out of loops what does not change.

mod emit;
mod global;
mod product;
mod reduce;
mod shared;

use crate::layout::{CONVERT, Layout, Plan, lane_of, source_lane};
use crate::ops;
use emit::Emitter;
use ovir_core::integer::ADD;
use ovir_flow::Flow;
use ovir_ir::{Attrs, Block, Diagnostic, Function, Inst, Lane, Meaning, Memory, NewInst};
use ovir_ir::{Successor, Type, TypeClass, Value, attr};
use ovir_tile::ops as tile;
use ovir_tile::shared::PENDING;
use rustc_hash::FxHashMap;
use shared::Rings;

/// No kernel that a GPU runs well comes near this, and it bounds the time to compile one.
const OP_LIMIT: usize = 1 << 19;

/// One thread's share of a tile.
#[derive(Clone)]
struct Share {
    layout: Layout,
    /// In the order of [`Layout::registers`].
    values: Vec<Value>,
}

impl Share {
    fn new(layout: Layout, value: impl FnMut(u32) -> Value) -> Self {
        Self { layout, values: layout.registers().map(value).collect() }
    }

    fn at(&self, lane: u32) -> Value {
        self.values[self.layout.position(lane)]
    }
}

struct Lowering<'a> {
    f: &'a Function,
    plan: &'a Plan,
    out: Emitter,
    rings: Rings,
    blocks: FxHashMap<Block, Block>,
    shares: FxHashMap<(Value, Layout), Share>,
}

pub(crate) fn lower(f: &Function, plan: &Plan) -> Result<Function, Diagnostic> {
    let flow = Flow::new(f);
    let order: Vec<_> = flow.reverse_postorder().iter().map(|&s| flow.block(s)).collect();
    let mut out = Emitter::new(f, plan.threads);
    let rings = Rings::new(f, &flow, plan, &mut out);
    let (blocks, shares) = Default::default();
    let mut lowering = Lowering { f, plan, out, rings, blocks, shares };
    lowering.enter(&order);
    for block in order {
        lowering.out.block = lowering.blocks[&block];
        for &inst in f.insts(block) {
            lowering.out.loc = f.loc(inst);
            for layout in plan.runs(f, inst) {
                lowering.inst(inst, layout)?;
                lowering.make_room(0)?;
            }
        }
    }
    Ok(lowering.out.finish())
}

/// Refuses a kernel, with its calls inlined, that has an op or a type which no GPU thread can have.
pub(crate) fn check(f: &Function) -> Result<(), Diagnostic> {
    f.walk().try_for_each(|inst| check_inst(f, inst))
}

fn check_inst(f: &Function, inst: Inst) -> Result<(), Diagnostic> {
    use Meaning::*;
    let op = f.op(inst);
    let is_known = match op.meaning {
        Constant | Undefined | Nop | Pure(_) | Lanes(_) | Assert | Expect => true,
        Jump | Branch | Switch | Return | Unreachable | Regions(_) | Yield => true,
        Memory(memory) => {
            matches!(memory, self::Memory::Load | self::Memory::Store | self::Memory::Offset)
        }
        _ => tile::OPS.contains(&op) && op != &tile::LAUNCH,
    };
    let is_number = |ty: Type| ty.scalar().is_some();
    let is_held = |ty: &Type| {
        is_number(*ty) || TypeClass::POINTER.admits(*ty) && ty.cell().is_some_and(is_number)
    };
    let types = f.types(f.operands(inst)).chain(f.types(f.results(inst)));
    let message = match types.map(Type::element).find(|ty| !is_held(ty)) {
        _ if matches!(op.meaning, Call) => {
            "a GPU kernel cannot make a call that is not inlined".into()
        }
        _ if !is_known => format!("a GPU kernel cannot run `{}`", op.name),
        Some(ty) => format!("a GPU kernel cannot hold a value of type {ty}"),
        None => return Ok(()),
    };
    Err(Diagnostic::refusal(f.loc(inst), message))
}

impl Lowering<'_> {
    /// Makes every block, with its parameters.
    fn enter(&mut self, order: &[Block]) {
        let Self { f, plan, out, .. } = self;
        let entry = out.block;
        for &param in f.params(order[0]) {
            let own = out.f.add_param(entry, f.ty(param));
            self.shares.insert((param, Layout::SCALAR), Share::new(Layout::SCALAR, |_| own));
        }
        self.blocks.insert(order[0], entry);
        for &old in &order[1..] {
            let block = out.f.add_block(out.f.body());
            self.blocks.insert(old, block);
            for &param in f.params(old) {
                if self.rings.holds(param) {
                    self.rings.place(param, out.f.add_param(block, Type::I32));
                }
                for &layout in plan.made(param) {
                    let ty = f.ty(param).element();
                    let share = Share::new(layout, |_| out.f.add_param(block, ty));
                    self.shares.insert((param, layout), share);
                }
            }
        }
    }

    fn make_room(&self, ops: u64) -> Result<(), Diagnostic> {
        if self.out.f.inst_capacity() as u64 + ops <= OP_LIMIT as u64 {
            return Ok(());
        }
        let message =
            format!("each thread would need over {OP_LIMIT} ops; use smaller tiles or more warps");
        Err(Diagnostic::refusal(self.out.loc, message))
    }

    /// This thread's share of `value`, which is read here if it is in shared memory.
    fn share(&mut self, value: Value, layout: Layout) -> Share {
        match self.rings.buffer(value) {
            Some(buffer) => buffer.read(&mut self.out, layout),
            None => self.shares[&(value, layout)].clone(),
        }
    }

    fn operands(&mut self, inst: Inst, layout: Layout) -> Vec<Share> {
        let wanted = Plan::operands(self.f, inst, layout);
        wanted.into_iter().map(|(value, layout)| self.share(value, layout)).collect()
    }

    fn define(&mut self, value: Value, share: Share) {
        self.shares.insert((value, share.layout), share);
    }

    fn inst(&mut self, inst: Inst, layout: Layout) -> Result<(), Diagnostic> {
        let (f, op) = (self.f, self.f.op(inst));
        match op.meaning {
            Meaning::Memory(Memory::Store) => self.store_scalar(inst),
            _ if op == &tile::STORE || op == &tile::ATOMIC_ADD => self.store(inst, layout),
            _ if op == &tile::TO_SHARED => self.copy_to_shared(inst, layout),
            _ if op == &CONVERT => self.convert(inst, layout),
            _ if op == &tile::BARRIER => self.out.effect(&ops::BARRIER, &[], Attrs::EMPTY),
            _ if op == &tile::WAIT => {
                let pending = f.attrs(inst).number(PENDING).unwrap_or(0);
                self.out.effect(&ops::WAIT, &[], emit::number(ops::PENDING, pending));
            }
            _ if self.rings.is_fetched(inst) => {}
            _ if f.results(inst).is_empty() => self.control(inst),
            _ => {
                let share = self.result(inst, layout)?;
                self.define(f.result(inst), share);
            }
        }
        Ok(())
    }

    fn result(&mut self, inst: Inst, layout: Layout) -> Result<Share, Diagnostic> {
        let (f, op) = (self.f, self.f.op(inst));
        let ty = f.ty(f.result(inst)).element();
        let number = |name| f.attrs(inst).number(name).unwrap_or(0);
        Ok(match (lane_of(f, inst), &op.meaning) {
            (Some(Lane::Number), _) => {
                let first = self.out.linear(layout.bases);
                let first = self.out.resize(first, ty);
                Share::new(layout, |lane| self.out.with_constant(&ADD, first, lane))
            }
            (Some(Lane::Moved(_)), _) => {
                let source = source_lane(f, inst).expect("it moves lanes");
                let from = self.operands(inst, layout).remove(0);
                Share::new(layout, |lane| from.at(source(lane)))
            }
            (Some(Lane::Reduced(combine)), _) => self.reduce(inst, layout, combine.on(ty)),
            (Some(Lane::Dot { widen, multiply, add }), _) => {
                self.product(inst, layout, [widen, multiply, add].map(|op| op.on(ty)))?
            }
            (_, Meaning::Constant) => {
                Share::new(layout, |_| self.out.constant(ty, number(attr::VALUE)))
            }
            (_, Meaning::Ambient) => {
                let own = if op == &tile::PROGRAM_ID { &ops::BLOCK_ID } else { &ops::BLOCKS };
                let axis = emit::number(ops::AXIS, number(attr::AXIS));
                Share::new(layout, |_| self.out.at_entry(own, axis.clone()))
            }
            (_, Meaning::Memory(Memory::Load)) => self.load_scalar(inst),
            _ if op == &tile::LOAD => self.load(inst, layout),
            _ => {
                let operands = self.operands(inst, layout);
                Share::new(layout, |lane| {
                    let args: Vec<_> = operands.iter().map(|share| share.at(lane)).collect();
                    self.out.pure(op, &args, ty)
                })
            }
        })
    }

    /// A branch, a return or a check.
    fn control(&mut self, inst: Inst) {
        let f = self.f;
        let mut operands: Vec<_> =
            self.operands(inst, Layout::SCALAR).iter().map(|s| s.at(0)).collect();
        let mut successors = Vec::new();
        for (block, args) in f.successor_args(inst) {
            let start = operands.len();
            for (&param, &arg) in f.params(block).iter().zip(&f.operands(inst)[args]) {
                operands.extend(
                    self.rings.buffer(arg).filter(|_| self.rings.holds(param)).map(|b| b.start),
                );
                for &layout in self.plan.made(param) {
                    operands.extend(self.share(arg, layout).values);
                }
            }
            let arg_count = (operands.len() - start) as u32;
            successors.push(Successor { block: self.blocks[&block], arg_count });
        }
        let (attrs, new) = (f.attrs(inst).clone(), NewInst::new(f.op(inst), f.loc(inst)));
        let new = NewInst { operands: &operands, successors: &successors, attrs, ..new };
        self.out.f.add(self.out.block, new);
    }
}
