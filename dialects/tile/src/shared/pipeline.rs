//! `pipeline`: starts the loads that feed a `dot` up to `stages - 1` trips early.
//!
//! The first `stages - 1` trips' loads are started ahead of the loop. Each trip then starts one more,
//! and takes the oldest from a queue of shared values that the loop carries. A load for a trip that
//! never comes is masked off. So the loop keeps its bounds, needs no epilogue, and is right for any
//! number of trips.

use super::lookahead::{Cursor, Lookahead};
use super::rings::Rings;
use super::{ASYNC, annotate, count_uses, stage_shared};
use crate::STAGES;
use crate::ops::{LOAD, SPLAT, TO_SHARED};
use ovir_alias::Summaries;
use ovir_core::integer::AND;
use ovir_flow::{Edit, Flow, Loop, Point, Segment, Variable};
use ovir_ir::{Attr, Builder, Diagnostic, Function, Inst, Meaning, Staples, Type, Value};
use ovir_pass::{Changed, Stats};
use ovir_simplify::simplify;
use rustc_hash::FxHashMap;

const DEFAULT_STAGES: u64 = 2;
const STAGE_LIMIT: u64 = 16;

/// With no `stages`, it takes those that the kernel asks for.
pub fn pipeline(
    f: &mut Function,
    staples: Staples,
    stages: Option<u32>,
) -> Result<Changed, Diagnostic> {
    let asked = stages.map(u64::from).or_else(|| f.attrs(f.root()).number(STAGES));
    let stages = asked.unwrap_or(DEFAULT_STAGES);
    if !(1..=STAGE_LIMIT).contains(&stages) {
        let stages = stages.cast_signed();
        let message = format!("a pipeline has from 1 to {STAGE_LIMIT} stages, not {stages}");
        return Err(Diagnostic::refusal(f.loc(f.root()), message));
    }
    let staged = stage_shared(f, staples);
    let (flow, uses) = (Flow::new(f), count_uses(f, f.walk()));
    let loops = if stages > 1 { Loop::all(&flow) } else { Vec::new() };
    let plans: Vec<_> = loops.iter().filter_map(|found| Plan::of(f, &flow, found, &uses)).collect();
    if plans.is_empty() {
        return Ok(staged);
    }
    let mut edit = Edit::new(f, staples);
    plans.iter().for_each(|plan| plan.apply(&mut edit, staples, stages as usize - 1));
    edit.finish();
    simplify(f, staples, &Summaries::default(), &mut Stats::default());
    Ok(Changed::Yes | Rings::separate(f, staples).1)
}

/// A load whose only use is a copy to shared memory.
struct Fetch {
    load: Inst,
    copy: Inst,
    segment: Segment,
}

struct Plan<'a> {
    ahead: Lookahead<'a>,
    before_loop: Point,
    /// In the order of their loads, and not empty.
    fetches: Vec<Fetch>,
}

impl<'a> Plan<'a> {
    fn of(
        f: &Function,
        flow: &'a Flow,
        found: &'a Loop<'a>,
        uses: &FxHashMap<Value, u32>,
    ) -> Option<Self> {
        let insts = || found.insts(f, flow).copied();
        let mut copies = insts().filter(|&inst| f.op(inst) == &TO_SHARED).peekable();
        if copies.peek().is_none() || insts().any(|inst| stops_loads(f, inst)) {
            return None;
        }
        let mut ahead = Lookahead::new(f, flow, found)?;
        // A copy that left the loop might still be in flight at a store.
        let reads = count_uses(f, insts().filter(|&inst| f.transfer(inst).is_none()));
        let fetch = |copy| {
            let (loaded, shared) = (f.operands(copy)[0], f.result(copy));
            let load = f.defining_inst(loaded).filter(|&load| f.op(load) == &LOAD)?;
            let segment = flow.segment_of(load).filter(|&segment| ahead.always_runs(segment))?;
            let is_plain = uses[&loaded] == 1 && uses.get(&shared) == reads.get(&shared);
            (is_plain && !f.attrs(copy).has(ASYNC) && ahead.include(f, f.operands(load)))
                .then_some(Fetch { load, copy, segment })
        };
        let mut fetches: Vec<_> = copies.filter_map(fetch).collect();
        fetches.sort_by_key(|fetch| flow.preorder_index(fetch.segment));
        let before_loop = Point::end_of(f, found.entries[0]);
        (!fetches.is_empty()).then_some(Self { ahead, before_loop, fetches })
    }

    /// `lead` is how many trips early the loads start.
    fn apply(&self, edit: &mut Edit<'_>, staples: Staples, lead: usize) {
        let queue = |fetch: &Fetch| -> Vec<_> {
            (0..=lead).map(|_| Variable::like(edit.f, edit.f.result(fetch.copy))).collect()
        };
        let queues: Vec<_> = self.fetches.iter().map(queue).collect();
        let enqueue = |b: &mut Builder<'_>, cursor: &Cursor, place: usize| {
            for (queue, copy) in queues.iter().zip(self.prefetch(b, staples, cursor)) {
                queue[place].write(b, copy);
            }
        };
        let cursor = edit.build(self.before_loop, |b| {
            let cursor = self.ahead.start(b, staples);
            (0..lead).for_each(|place| enqueue(b, &cursor, place));
            cursor
        });
        // All start in one place, so that one barrier can serve them all.
        edit.build(Point::before(self.fetches[0].load), |b| enqueue(b, &cursor, lead));
        for (fetch, queue) in self.fetches.iter().zip(&queues) {
            let oldest = edit.build(Point::before(fetch.load), |b| {
                let held: Vec<_> = queue.iter().map(|place| place.read(b)).collect();
                queue.iter().zip(&held[1..]).for_each(|(place, &next)| place.write(b, next));
                held[0]
            });
            edit.replaced.replace(edit.f.result(fetch.copy), oldest);
            edit.removed.extend([fetch.load, fetch.copy]);
        }
    }

    /// Starts every fetch of the trip at `cursor`.
    fn prefetch(&self, b: &mut Builder<'_>, staples: Staples, cursor: &Cursor) -> Vec<Value> {
        let trip = self.ahead.advance(b, staples, cursor);
        let start = |&Fetch { load, copy, segment }| {
            let operands: Vec<_> = b.f.operands(load).iter().map(|&v| trip.value(v)).collect();
            let ty = b.f.ty(b.f.result(load));
            let mask_type = ty.with_element(Type::I1);
            b.loc = b.f.loc(load);
            let exists = b.value(&SPLAT, &[self.ahead.reaches(&trip, segment)], mask_type);
            let (mask, other) = match operands[1..] {
                [mask, other] => (b.value(&AND, &[exists, mask], mask_type), other),
                _ => (exists, b.constant(staples.constant, ty, 0)),
            };
            let loaded = b.value(&LOAD, &[operands[0], mask, other], ty);
            let early = b.inst(&TO_SHARED, &[loaded], &[ty]);
            _ = annotate(b.f, early, ASYNC, Attr::Unit);
            b.f.inherit_name(b.f.result(early), b.f.result(copy));
            b.f.result(early)
        };
        self.fetches.iter().map(start).collect()
    }
}

/// Whether a load may not move up past `inst`. Any two pointers that a kernel is given may alias, so
/// that is any store; also a barrier, which may order the load after one, and a check or an output.
fn stops_loads(f: &Function, inst: Inst) -> bool {
    use Meaning::{Branch, Jump, Switch, Yield};
    f.op(inst).has_effect() && !matches!(f.op(inst).meaning, Jump | Branch | Switch | Yield)
}
