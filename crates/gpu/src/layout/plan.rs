//! Decides in which layouts each instruction runs, and where a tile must change its layout.
//!
//! Wishes flow backwards from the effects. A tile with no [home](super::homes) grants every wish,
//! and passes each on to its operands. One with a home is made once, and a use that wants it
//! otherwise gets a [`CONVERT`]. A tile in shared memory can be read in any layout. What nothing
//! wishes for is not computed at all.

use super::choose::{Access, Product, Reduction, plain};
use super::homes::{self, Home};
use super::solve::Facts;
use super::steps::{self, Steps};
use super::{Layout, cell_bytes, lane_count, lane_of, source_lane};
use crate::Assumption;
use crate::ops::WARP;
use cranelift_entity::SecondaryMap;
use ovir_flow::Flow;
use ovir_ir::{Attr, Diagnostic, Function, Inst, Lane, Meaning, NamedAttr, NewInst, OpDef};
use ovir_ir::{Type, Value, ValueDef};
use ovir_tile::ops::{ATOMIC_ADD, LOAD, STORE, TO_SHARED};
use ovir_tile::shared::{BufferInfo, SCRATCH};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

pub static CONVERT: OpDef =
    OpDef::new("gpu.convert", "Makes its operand ready in another layout.", Meaning::Unknown)
        .interfaces(&[&ovir_tile::AmongThreads]);

const DEFAULT_WARPS: u64 = 4;
/// A larger tile is stored as it lies, since coalescing it would take that much shared memory.
const REARRANGED_BYTES: u32 = 64 * 1024;

type Layouts = SmallVec<[Layout; 1]>;

pub struct Plan {
    pub threads: u32,
    steps: Facts<Steps>,
    homes: Facts<Home>,
    /// The layouts in which each value is defined.
    made: SecondaryMap<Value, Layouts>,
    /// The layouts in which each instruction runs: its result's, or a reduction's operand's.
    runs: SecondaryMap<Inst, Layouts>,
}

impl Plan {
    /// Plans a kernel that is one region of blocks. It gets its conversions, and each instruction
    /// whose warps exchange data gets the [`SCRATCH`] that this takes.
    pub fn new(f: &mut Function, assumptions: &[Assumption]) -> Result<Self, Diagnostic> {
        let threads = threads(f)?;
        let steps = steps::analyse(f, &Flow::new(f), assumptions.iter().map(|given| given.zeros));
        let homes = homes::settle(f, &steps, threads);
        let (made, runs) = Default::default();
        let mut plan = Self { threads, steps, homes, made, runs };
        let flow = Flow::new(f);
        let buffers = BufferInfo::new(f, &flow);
        Wishes { plan: &mut plan, f, flow: &flow, buffers: &buffers, pending: Vec::new() }.grant();
        for &segment in flow.reverse_postorder() {
            let (block, mut converted) = (flow.block(segment), FxHashSet::default());
            for inst in f.take_insts(block) {
                let mut uses = plan.uses(f, inst);
                uses.retain(|&(value, layout)| {
                    buffers.reference(value).is_none() && !plan.made[value].contains(&layout)
                });
                for (value, layout) in uses.into_iter().filter(|&wish| converted.insert(wish)) {
                    let new = NewInst::new(&CONVERT, f.loc(inst));
                    let convert = f.add(block, NewInst { operands: &[value], ..new });
                    plan.runs[convert].push(layout);
                    ask_for_scratch(f, convert, layout);
                }
                if let (Some(Lane::Reduced(_)), &[layout]) = (lane_of(f, inst), &*plan.runs[inst])
                    && let (partials, 2..) = Reduction::of(f, inst).partials(layout)
                {
                    ask_for_scratch(f, inst, partials);
                }
                f.append(block, inst);
            }
        }
        Ok(plan)
    }

    pub fn made(&self, value: Value) -> &[Layout] {
        &self.made[value]
    }

    pub fn runs(&self, f: &Function, inst: Inst) -> Layouts {
        // Later passes add barriers, waits, and copies from one buffer to another.
        match &self.runs[inst] {
            layouts if !layouts.is_empty() => layouts.clone(),
            _ if f.op(inst) == &TO_SHARED => smallvec![plain(f.ty(f.result(inst)), self.threads)],
            _ => f.op(inst).has_effect().then_some(Layout::SCALAR).into_iter().collect(),
        }
    }

    pub fn access(&self, f: &Function, inst: Inst) -> Access {
        Access::of(f, inst, &self.steps)
    }

    /// Whether every lane of `value` is known to have no bit set.
    pub fn is_zero(&self, value: Value) -> bool {
        self.steps[value].is_some_and(|steps| steps.constant == Some(0))
    }

    /// Each operand of `inst`, but for the arguments of its successors, with the layout in which
    /// a run in `layout` wants it.
    pub fn operands(f: &Function, inst: Inst, layout: Layout) -> SmallVec<[(Value, Layout); 3]> {
        let operands = f.own_operands(inst).iter().copied();
        if let Some(source) = source_lane(f, inst) {
            return operands.map(|v| (v, layout.through(lane_count(f.ty(v)), &source))).collect();
        }
        if let Some(Lane::Dot { .. }) = lane_of(f, inst) {
            let [left, right] = Product::of(f, inst).operands(layout);
            return operands.zip([left, right, layout]).collect();
        }
        operands.map(|v| (v, if f.ty(v).is_tile() { layout } else { Layout::SCALAR })).collect()
    }

    fn uses(&self, f: &Function, inst: Inst) -> Vec<(Value, Layout)> {
        let own = self.runs[inst].iter().flat_map(|&layout| Self::operands(f, inst, layout));
        let passed = f
            .successor_args(inst)
            .flat_map(|(block, args)| f.params(block).iter().zip(&f.operands(inst)[args]))
            .flat_map(|(&param, &arg)| self.made[param].iter().map(move |&layout| (arg, layout)));
        own.chain(passed).collect()
    }

    /// The layout in which `value` is to be had with no conversion.
    fn natural(&self, f: &Function, value: Value) -> Layout {
        match (self.homes[value], self.made(value)) {
            (Some(_), &[made]) => made,
            (Some(home), _) => home.layout,
            (None, _) => plain(f.ty(value), self.threads),
        }
    }
}

fn threads(f: &Function) -> Result<u32, Diagnostic> {
    match f.attrs(f.root()).number(ovir_tile::WARPS).unwrap_or(DEFAULT_WARPS) {
        warps @ (1 | 2 | 4 | 8 | 16 | 32) => Ok(warps as u32 * WARP),
        warps => {
            let message = format!("a kernel has 1, 2, 4, 8, 16 or 32 warps, not {}", warps as i64);
            Err(Diagnostic::refusal(f.loc(f.root()), message))
        }
    }
}

fn ask_for_scratch(f: &mut Function, inst: Inst, exchanged: Layout) {
    let bytes = exchanged.size * cell_bytes(f.ty(f.operands(inst)[0]));
    let value = Attr::Number(bytes.into(), Type::I64);
    let scratch = NamedAttr { name: SCRATCH, value, is_property: false };
    f.set_attrs(inst, f.attrs(inst).without(SCRATCH).iter().cloned().chain([scratch]).collect());
}

struct Wishes<'a> {
    plan: &'a mut Plan,
    f: &'a Function,
    flow: &'a Flow,
    buffers: &'a BufferInfo,
    pending: Vec<(Value, Layout)>,
}

impl Wishes<'_> {
    fn grant(mut self) {
        let Self { f, flow, .. } = self;
        for &inst in flow.reverse_postorder().iter().flat_map(|&segment| flow.insts(f, segment)) {
            if let Some(layout) = self.layout_of_effect(inst) {
                self.run(inst, layout);
            }
            while let Some((value, layout)) = self.pending.pop() {
                self.wish(value, layout);
            }
        }
    }

    /// The layout of an instruction that must run whether or not its result is wished for.
    fn layout_of_effect(&self, inst: Inst) -> Option<Layout> {
        let (f, plan, op) = (self.f, &*self.plan, self.f.op(inst));
        if op == &TO_SHARED {
            return Some(plan.natural(f, f.operands(inst)[0]));
        }
        if op != &STORE && op != &ATOMIC_ADD {
            return op.has_effect().then_some(Layout::SCALAR);
        }
        let (access, values) = (plan.access(f, inst), f.operands(inst)[1]);
        let natural = plan.natural(f, values);
        let is_large = natural.size * cell_bytes(f.ty(values)) > REARRANGED_BYTES;
        let stays =
            plan.homes[values].is_some() && (is_large || access.suits(natural, plan.threads));
        Some(if stays { natural } else { access.coalesced(plan.threads) })
    }

    fn run(&mut self, inst: Inst, layout: Layout) {
        if !self.plan.runs[inst].contains(&layout) {
            self.plan.runs[inst].push(layout);
            self.pending.extend(Plan::operands(self.f, inst, layout));
        }
    }

    fn wish(&mut self, value: Value, wanted: Layout) {
        let (f, plan) = (self.f, &mut *self.plan);
        let inst = f.defining_inst(value);
        let is_granted = match plan.homes[value] {
            Some(_) => !plan.made[value].is_empty(),
            None => plan.made[value].contains(&wanted),
        };
        if is_granted || self.buffers.reference(value).is_some() {
            return;
        }
        let can_load_so =
            |load| f.op(load) == &LOAD && plan.access(f, load).suits(wanted, plan.threads);
        let home = plan.homes[value].filter(|_| !inst.is_some_and(can_load_so));
        let (mut made, mut runs) = [home.map_or(wanted, |home| home.layout); 2].into();
        if let Some(inst) = inst.filter(|&inst| matches!(lane_of(f, inst), Some(Lane::Reduced(_))))
        {
            runs = plan.natural(f, f.operands(inst)[0]);
            made = Reduction::of(f, inst).result(runs);
        }
        plan.made[value].push(made);
        match f.def(value) {
            ValueDef::Result(inst) => self.run(inst, runs),
            _ => {
                let edges =
                    self.flow.definer(f, value).into_iter().flat_map(|s| self.flow.incoming(s));
                let bindings = edges.flat_map(|from| f.bindings(from.inst, from.edge));
                self.pending.extend(bindings.filter(|b| b.0 == value).map(|(_, arg)| (arg, made)));
            }
        }
    }
}
