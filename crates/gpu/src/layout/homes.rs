//! The layout that each tile would have if it were made just once: its *home*.
//!
//! Loads, products and reductions have a layout that suits them, and pass it on to what is computed
//! from them. A tile that none of those reaches but through a broadcast has no home. It is cheap,
//! and is computed afresh in each layout that is wanted.

use super::choose::{Access, Product, Reduction, plain};
use super::solve::{Facts, solve};
use super::steps::Steps;
use super::{Layout, bits, lane_count, lane_of, source_lane};
use ovir_flow::Flow;
use ovir_ir::{Function, Inst, Lane, Value};
use ovir_tile::ops::{LOAD, TO_SHARED};
use ovir_tile::shared::ASYNC;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Home {
    pub layout: Layout,
    origin: Origin,
}

/// Where two homes meet, the one that is later here wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Plain,
    Memory,
    Product,
}

impl Home {
    fn stronger(&self, other: &Self) -> Self {
        *if other.origin > self.origin { other } else { self }
    }
}

struct Finder<'a> {
    f: &'a Function,
    steps: &'a Facts<Steps>,
    threads: u32,
    whole_rows: bool,
}

/// Finds the homes. A product whose left operand comes from another takes that straight from its
/// registers if it can, so this may remove copies to shared memory.
pub fn settle(f: &mut Function, steps: &Facts<Steps>, threads: u32) -> Facts<Home> {
    let homes = Finder { f, steps, threads, whole_rows: false }.find();
    let chained: Vec<_> = f.walk().filter_map(|dot| chain(f, dot, &homes)).collect();
    if chained.is_empty() {
        return homes;
    }
    // A sum is laid out as a left operand is, as long as no row is shared between warps.
    let homes = Finder { f, steps, threads, whole_rows: true }.find();
    let mut skipped = cranelift_entity::EntitySet::new();
    for (dot, copy, source) in chained {
        let [sum, source_layout] = [f.result(dot), source].map(|v| homes[v].map(|h| h.layout));
        if sum.map(|sum| Product::of(f, dot).operands(sum)[0]) == source_layout {
            f.operands_mut(dot)[0] = source;
            skipped.insert(copy);
        }
    }
    for used in f.walk().flat_map(|inst| f.operands(inst)).filter_map(|&v| f.defining_inst(v)) {
        skipped.remove(used);
    }
    f.walk_blocks().into_iter().for_each(|b| f.retain_insts(b, |inst| !skipped.contains(inst)));
    homes
}

/// If `dot` multiplies on tensor cores by a copy of a product: it, the copy, and what is copied.
fn chain(f: &Function, dot: Inst, homes: &Facts<Home>) -> Option<(Inst, Inst, Value)> {
    let Lane::Dot { .. } = lane_of(f, dot)? else { return None };
    let copy = f.defining_inst(f.operands(dot)[0]).filter(|&copy| f.op(copy) == &TO_SHARED)?;
    let source = f.operands(copy)[0];
    let is_chained = homes[source]?.origin == Origin::Product && !f.attrs(copy).has(ASYNC);
    (is_chained && Product::of(f, dot).uses_tensor_cores).then_some((dot, copy, source))
}

impl Finder<'_> {
    fn find(&self) -> Facts<Home> {
        let transfer = |inst, result, homes: &_| self.home(inst, result, homes);
        solve(self.f, &Flow::new(self.f), std::iter::empty(), transfer, Home::stronger)
    }

    fn home(&self, inst: Inst, result: Value, homes: &Facts<Home>) -> Option<Home> {
        let &Self { f, threads, .. } = self;
        let (ty, operands) = (f.ty(result), f.operands(inst));
        if !ty.is_tile() || f.op(inst) == &TO_SHARED {
            return None;
        }
        if f.op(inst) == &LOAD {
            let layout = Access::of(f, inst, self.steps).coalesced(threads);
            return Some(Home { layout, origin: Origin::Memory });
        }
        match lane_of(f, inst) {
            Some(Lane::Dot { .. }) => {
                let layout = Product::of(f, inst).sum(threads, self.whole_rows);
                Some(Home { layout, origin: Origin::Product })
            }
            Some(Lane::Reduced(_)) => {
                let layout = plain(f.ty(operands[0]), threads);
                let from = homes[operands[0]].unwrap_or(Home { layout, origin: Origin::Plain });
                Some(Home { layout: Reduction::of(f, inst).result(from.layout), ..from })
            }
            Some(Lane::Moved(_)) => {
                let (size, source) = (lane_count(ty), source_lane(f, inst)?);
                let from = homes[operands[0]].filter(|from| from.layout.size == size)?;
                let target = |lane| bits(size - 1).find(|&bit| source(bit) == lane).unwrap_or(0);
                Some(Home { layout: from.layout.through(size, target), ..from })
            }
            _ => operands.iter().filter_map(|&v| homes[v]).reduce(|a, b| a.stronger(&b)),
        }
    }
}
