//! `buffer-info`: which values are in shared memory, where they are live, and whose storage each uses.
//!
//! A value is *shared* if it is a copy to shared memory, or a parameter whose inputs are all shared.
//! Parameters start out shared and lose that to any other input, so a cycle of them keeps it. A
//! parameter and its inputs have one storage, which their *reference* stands for. An input that is
//! needed past the parameter that it feeds cannot give up its storage, and has to be copied.

use super::SCRATCH;
use super::sites::{Search, Sites};
use crate::ops::{BARRIER, TO_SHARED};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use indexmap::IndexMap;
use ovir_flow::{Flow, Loops, Point, Segment};
use ovir_ir::{Function, Inst, Value};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// One operand of a branch, as the argument of a parameter.
#[derive(Clone, Copy)]
pub(super) struct Feed {
    pub inst: Inst,
    pub operand: usize,
    pub arg: Value,
    pub param: Value,
    /// The segment of the parameter.
    pub to: Segment,
    /// The last place before the edge.
    pub point: Point,
}

pub struct BufferInfo {
    /// Each shared value with its reference, in reverse postorder.
    pub(super) references: IndexMap<Value, Value, FxBuildHasher>,
    /// Those of shared parameters.
    pub(super) feeds: Vec<Feed>,
    /// The feeds whose argument needs a copy.
    pub(super) clashes: Vec<Feed>,
    pub(super) sites: Sites,
    live: Search<Value>,
    /// The shared parameters of loops.
    carried: FxHashSet<Value>,
}

impl BufferInfo {
    /// `f` must be [transparent](ovir_flow::is_transparent).
    pub fn new(f: &Function, flow: &Flow) -> Self {
        let mut feeds = tile_feeds(f, flow);
        let shared = shared_values(f, &feeds);
        feeds.retain(|feed| shared.contains(feed.param));
        let sites = Sites::new(f, flow, |inst| {
            [&TO_SHARED, &BARRIER].contains(&f.op(inst))
                || f.attrs(inst).has(SCRATCH)
                || f.operands(inst).iter().any(|&operand| shared.contains(operand))
        });
        let live = liveness(f, flow, &sites, &shared);
        let loops = Loops::new(flow);
        let carried = feeds.iter().filter(|feed| loops.is_header(feed.to)).map(|feed| feed.param);
        let (carried, references, clashes) = (carried.collect(), IndexMap::default(), Vec::new());
        let mut info = Self { references, feeds, clashes, sites, live, carried };
        info.clashes = info.find_clashes(f, flow);
        info.references = info.find_references(f, flow, &shared);
        info
    }

    /// The value whose storage `value` uses, if it is shared. That is the outermost parameter that
    /// it feeds, one of a loop for choice, or else itself.
    pub fn reference(&self, value: Value) -> Option<Value> {
        self.references.get(&value).copied()
    }

    /// Whether `value` is a shared parameter that is carried round a loop.
    pub fn is_double_buffered(&self, value: Value) -> bool {
        self.carried.contains(&value)
    }

    pub(super) fn is_live_before(&self, site: Inst, value: Value) -> bool {
        self.live.seen.contains(&(site, value))
    }

    /// Whether `value` is needed in or past `to`, which does not define it anew.
    pub(super) fn outlives(&self, f: &Function, flow: &Flow, value: Value, to: Segment) -> bool {
        self.is_live_before(self.sites.first(to), value) && flow.definer(f, value) != Some(to)
    }

    fn find_clashes(&self, f: &Function, flow: &Flow) -> Vec<Feed> {
        let mut passed = FxHashSet::default();
        let clashes = |feed: &&Feed| {
            !passed.insert((feed.point, feed.to, feed.arg))
                || self.outlives(f, flow, feed.arg, feed.to)
        };
        self.feeds.iter().filter(clashes).copied().collect()
    }

    fn find_references(
        &self,
        f: &Function,
        flow: &Flow,
        shared: &EntitySet<Value>,
    ) -> IndexMap<Value, Value, FxBuildHasher> {
        let copied: FxHashSet<_> = self.clashes.iter().map(|c| (c.inst, c.operand)).collect();
        let mut sets = UnionFind::new(f.value_capacity());
        for feed in self.feeds.iter().filter(|feed| !copied.contains(&(feed.inst, feed.operand))) {
            sets.union(feed.param.index(), feed.arg.index());
        }
        let sets = sets.into_labeling();
        let defined = flow.reverse_postorder().iter().flat_map(|&segment| {
            let copies = flow.insts(f, segment).iter().filter(|&&inst| f.op(inst) == &TO_SHARED);
            flow.params(f, segment).iter().copied().chain(copies.map(|&copy| f.result(copy)))
        });
        let values: Vec<_> = defined.filter(|&value| shared.contains(value)).collect();
        let rank = |value| (self.is_double_buffered(value), !is_copy(f, value));
        let mut best = IndexMap::<usize, Value, FxBuildHasher>::default();
        for &value in &values {
            let reference = best.entry(sets[value.index()]).or_insert(value);
            if rank(value) > rank(*reference) {
                *reference = value;
            }
        }
        values.into_iter().map(|value| (value, best[&sets[value.index()]])).collect()
    }
}

fn is_copy(f: &Function, value: Value) -> bool {
    f.defining_inst(value).is_some_and(|inst| f.op(inst) == &TO_SHARED)
}

fn tile_feeds(f: &Function, flow: &Flow) -> Vec<Feed> {
    let mut feeds = Vec::new();
    for edge in flow.reverse_postorder().iter().flat_map(|&from| flow.outgoing(from)) {
        let Some(to) = flow.segment_at(edge.edge.to) else { continue };
        let (inst, point) = (edge.inst, Point::end_of(f, edge));
        for (operand, (param, arg)) in edge.edge.args.clone().zip(f.bindings(inst, edge.edge)) {
            if f.ty(param).is_tile() {
                feeds.push(Feed { inst, operand, arg, param, to, point });
            }
        }
    }
    feeds
}

fn shared_values(f: &Function, feeds: &[Feed]) -> EntitySet<Value> {
    let copies = f.walk().filter(|&inst| f.op(inst) == &TO_SHARED).map(|copy| f.result(copy));
    let mut shared = EntitySet::new();
    shared.extend(copies.chain(feeds.iter().map(|feed| feed.param)));
    let mut fed = SecondaryMap::<Value, Vec<Value>>::new();
    feeds.iter().for_each(|feed| fed[feed.arg].push(feed.param));
    let mut unshared: Vec<_> =
        feeds.iter().map(|feed| feed.arg).filter(|&arg| !shared.contains(arg)).collect();
    while let Some(value) = unshared.pop() {
        shared.remove(value);
        unshared.append(&mut fed[value]);
    }
    shared
}

/// Goes back from each use of a shared value to its definition.
fn liveness(f: &Function, flow: &Flow, sites: &Sites, shared: &EntitySet<Value>) -> Search<Value> {
    let mut live = Search::default();
    for &site in &sites.all {
        let used = f.operands(site).iter().filter(|&&operand| shared.contains(operand));
        used.for_each(|&value| live.add(&[site], value));
    }
    while let Some((site, value)) = live.next() {
        let is_first = match is_copy(f, value) {
            true => f.defining_inst(value).is_some_and(|copy| sites.next[copy][0] == site),
            false => flow.definer(f, value).is_some_and(|segment| sites.first(segment) == site),
        };
        if !is_first {
            live.add(&sites.previous[site], value);
        }
    }
    live
}
