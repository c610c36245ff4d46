//! `unroll`: replaces a loop that is sure to end within a few trips by a copy of each trip.
//!
//! The trips are found by following the constants that enter the loop through its body, so any
//! counter will do, not just one that steps evenly. The same walk tells what will fold in the copies.

use super::{Loop, may_have_loop};
use crate::control::fold;
use crate::job::{self, Job, weight};
use cranelift_entity::EntitySet;
use ovir_flow::{Duplicator, Flow, Incoming, Segment, flatten, take_successor};
use ovir_ir::{Block, Choice, Counter, Destination, Edge, Function, Inst, Staples, Value};
use ovir_mem::ops::{LEA, LOAD, STORE};
use ovir_pass::{OptionDef, PassDef};
use rustc_hash::{FxHashMap, FxHashSet};

/// A larger loop is not even walked.
const BODY_LIMIT: usize = 256;
/// No option allows more trips than this.
const TRIP_LIMIT: usize = 1024;

const TRIPS: OptionDef =
    OptionDef::count("trips", 8, "The most trips of a loop that is unrolled, up to 1,024.");
const THRESHOLD: OptionDef =
    OptionDef::count("threshold", 96, "The most ops that the copies may have once constants fold.");
const FACTOR: OptionDef = OptionDef::count(
    "factor",
    2,
    "How many times the loop's ops that may be. The default is 1 if ops are what is counted, and \
     `trips` for Bril, where a trip's test costs as much as its work.",
);

pub(super) fn pass() -> PassDef {
    let doc = "Replaces an innermost loop of a few trips by a copy of each.";
    PassDef::new("unroll", doc, &[TRIPS, THRESHOLD, FACTOR], |options| {
        let [trips, threshold, factor] =
            [TRIPS, THRESHOLD, FACTOR].map(|def| options.count(&def) as usize);
        let factor = match options.given(&FACTOR) {
            None if !options.context.time_counts => 1,
            None if !options.context.target.pools_constants() => trips,
            _ => factor,
        };
        let budget = move |weight: usize| threshold.min(factor.saturating_mul(weight));
        job::pass(options.context, "loops unrolled", may_have_loop, move |job| {
            unroll(job, trips.min(TRIP_LIMIT), budget)
        })
    })
}

/// What one run of the header, and of all up to the next, is known to do.
#[derive(Default)]
struct Trip {
    /// The blocks that it may run.
    blocks: Vec<Block>,
    /// The branches whose successor is known.
    decided: FxHashMap<Block, usize>,
    /// How many of its ops do not fold.
    weight: usize,
    reaches_latch: bool,
    /// Whether it may both leave by the loop's own test and go round.
    is_in_doubt: bool,
}

/// Follows constants round a loop.
struct Walk<'a> {
    f: &'a Function,
    flow: &'a Flow,
    found: &'a Loop<'a>,
    constants: FxHashMap<Value, u64>,
}

impl<'a> Walk<'a> {
    /// Every trip, if there are at most `limit` and they weigh at most `budget`.
    fn trips(mut self, limit: usize, mut budget: usize) -> Option<Vec<Trip>> {
        let mut ways_in = vec![self.found.entry()?];
        let mut trips = Vec::<Trip>::new();
        self.decision(ways_in[0]).is_none_or(|only| only == ways_in[0].edge).then_some(())?;
        while !ways_in.is_empty() {
            let trip = self.trip(&mut ways_in);
            budget = budget.checked_sub(trip.weight)?;
            // A last test at the top is no trip.
            if trips.len() + usize::from(trip.reaches_latch) > limit {
                return None;
            }
            trips.push(trip);
        }
        Some(trips)
    }

    fn constant(&self, value: Value) -> Option<u64> {
        self.f.constant(value).or_else(|| self.constants.get(&value).copied())
    }

    fn set(&mut self, value: Value, bits: Option<u64>) {
        match bits {
            Some(bits) => self.constants.insert(value, bits),
            None => self.constants.remove(&value),
        };
    }

    /// Whether `inst` picks, by constants, a cell of an allocation that the function makes. Such a
    /// cell is likely to become a value.
    fn names_own_cell(&self, inst: Inst) -> bool {
        let (f, op) = (self.f, self.f.op(inst));
        let place = f.operands(inst).get(usize::from(op == &STORE)..).unwrap_or_default();
        place.split_first().filter(|_| [&LOAD, &STORE, &LEA].contains(&op)).is_some_and(
            |(&base, indices)| {
                f.defining_inst(base).is_some_and(|maker| f.allocates_own(maker))
                    && indices.iter().all(|&index| self.constant(index).is_some())
            },
        )
    }

    /// The value that `choice` gives to its counter.
    fn count(&self, choice: Choice) -> Option<(Counter, u64)> {
        let (counter, count) = match choice {
            Choice::StartCount(counter) => (counter, self.constant(counter.lower)?),
            Choice::StepCount(counter) => {
                (counter, self.constant(counter.value)?.wrapping_add(self.constant(counter.step)?))
            }
            _ => return None,
        };
        Some((counter, count & self.f.ty(counter.value).scalar()?.mask()))
    }

    /// The only edge that the source of `edge` can take, if that is known.
    fn decision(&self, Incoming { transfer, .. }: Incoming<'a>) -> Option<&'a Edge> {
        if let Choice::Case(selector) = transfer.choice {
            return transfer.edge_for(self.constant(selector)?);
        }
        let (counter, count) = self.count(transfer.choice)?;
        let is_below = counter.is_below(self.f, count, self.constant(counter.upper)?);
        transfer.edges.get(usize::from(!is_below))
    }

    /// Gives the parameters of `segment` what all of `edges` agree on.
    fn arrive(&mut self, segment: Segment, edges: &[Incoming<'a>]) {
        let mut agreed = FxHashMap::default();
        for edge in edges {
            let count =
                self.count(edge.transfer.choice).map(|(counter, bits)| (counter.value, Some(bits)));
            let passed = self
                .f
                .bindings(edge.inst, edge.edge)
                .map(|(param, arg)| (param, self.constant(arg)));
            for (param, bits) in passed.chain(count) {
                agreed
                    .entry(param)
                    .and_modify(|old| *old = bits.filter(|_| *old == bits))
                    .or_insert(bits);
            }
        }
        for &param in self.flow.params(self.f, segment) {
            self.set(param, agreed.get(&param).copied().flatten());
        }
    }

    /// Walks one trip from `ways_in`, and leaves there the ways into the next.
    fn trip(&mut self, ways_in: &mut Vec<Incoming<'a>>) -> Trip {
        let Self { f, flow, found, .. } = *self;
        let mut trip = Trip::default();
        let mut arrivals = FxHashMap::from_iter([(found.header, std::mem::take(ways_in))]);
        let mut leaves_by_test = false;
        for &segment in &found.segments {
            let Some(edges) = arrivals.remove(&segment) else { continue };
            self.arrive(segment, &edges);
            let block = flow.block(segment);
            let is_top = f.region_of(block) == f.region_of(flow.block(found.header));
            trip.blocks.extend(
                (is_top && flow.head(segment) == Destination::Block(block)).then_some(block),
            );
            let decision = |walk: &Self| walk.decision(flow.outgoing(segment).next()?);
            for &inst in flow.insts(f, segment) {
                let folded = fold(f, inst, |value| self.constant(value));
                f.results(inst).iter().for_each(|&result| self.set(result, folded));
                let is_exit = flow.exit(segment).is_some_and(|(last, _)| last == inst);
                let is_free = folded.is_some()
                    || is_exit && decision(self).is_some()
                    || self.names_own_cell(inst);
                trip.weight += if is_free { 0 } else { weight(f, inst).unwrap_or(0) };
            }
            let only = decision(self);
            for edge in
                flow.outgoing(segment).filter(|out| only.is_none_or(|e| std::ptr::eq(e, out.edge)))
            {
                if only.is_some() && !f.successors(edge.inst).is_empty() {
                    trip.decided.insert(block, edge.index());
                }
                leaves_by_test |=
                    found.op(f).is_some_and(|op| edge.edge.to == Destination::After(op));
                match flow.segment_at(edge.edge.to) {
                    Some(to) if to == found.header => ways_in.push(edge),
                    Some(to) => arrivals.entry(to).or_default().push(edge),
                    None => {}
                }
            }
            trip.reaches_latch |= found.latches.iter().any(|latch| latch.from == segment);
        }
        trip.is_in_doubt = leaves_by_test && !ways_in.is_empty();
        trip
    }
}

fn walk<'a>(f: &'a Function, flow: &'a Flow, found: &'a Loop<'a>) -> Walk<'a> {
    Walk { f, flow, found, constants: FxHashMap::default() }
}

/// The weight of the loop, if all of it may be copied, with what lies in its blocks and leaves it.
fn copyable_weight(f: &Function, flow: &Flow, found: &Loop<'_>) -> Option<usize> {
    let is_start = |&&segment: &&Segment| matches!(flow.head(segment), Destination::Block(_));
    let mut blocks: Vec<_> =
        found.segments.iter().filter(is_start).map(|&s| flow.block(s)).collect();
    let mut seen: FxHashSet<_> = blocks.iter().copied().collect();
    let mut sum = found.op(f).map_or(Some(0), |op| weight(f, op))?;
    while let Some(block) = blocks.pop() {
        for &inst in f.insts(block) {
            sum = Some(sum + weight(f, inst)?).filter(|&sum| sum <= BODY_LIMIT)?;
            let inner = f.regions(inst).iter().flat_map(|&region| f.blocks(region));
            blocks.extend(inner.filter(|&&inner| seen.insert(inner)));
        }
    }
    Some(sum)
}

/// `budget` gives what the copies of a loop of some weight may weigh.
fn unroll(
    Job { f, flow, staples, .. }: Job<'_>,
    limit: usize,
    budget: impl Fn(usize) -> usize,
) -> usize {
    let (mut headers, mut ops) = (EntitySet::new(), EntitySet::<Inst>::new());
    for found in Loop::all(flow).iter().filter(|found| found.is_innermost()) {
        let Some(weight) = copyable_weight(f, flow, found) else { continue };
        // A structured loop must leave no branch behind.
        let trips = walk(f, flow, found).trips(limit, budget(weight));
        if trips.is_some_and(|trips| !trips.iter().any(|trip| trip.is_in_doubt)) {
            headers.insert(flow.block(found.header));
            ops.extend(found.op(f));
        }
    }
    if headers.is_empty() {
        return 0;
    }
    let flattened = (!ops.is_empty()).then(|| {
        flatten(f, staples, |_, op| ops.contains(op));
        Flow::new(f)
    });
    let flow = flattened.as_ref().unwrap_or(flow);
    let loops = Loop::all(flow);
    let picked = loops.iter().filter(|found| headers.contains(flow.block(found.header)));
    let plan = |found: &Loop<'_>| {
        let entry = found.entry()?;
        let trips = walk(f, flow, found).trips(limit, usize::MAX)?;
        let is_sure = matches!(entry.transfer.choice, Choice::Case(test) if f.defining_inst(test)
            .and_then(|inst| fold(f, inst, |value| f.constant(value)))
            .is_some_and(|bits| entry.transfer.edge_for(bits) == Some(entry.edge)));
        Some(Plan { entry: (entry.inst, entry.index()), is_sure, trips })
    };
    let plans: Vec<_> = picked.filter_map(plan).collect();
    copy_trips(f, staples, &plans);
    headers.iter().count()
}

struct Plan {
    /// The branch into the loop, and its successor that does so.
    entry: (Inst, usize),
    /// Whether the branch has no choice, though it may not say so yet.
    is_sure: bool,
    trips: Vec<Trip>,
}

fn copy_trips(f: &mut Function, staples: Staples, plans: &[Plan]) {
    let trips = plans.iter().flat_map(|plan| &plan.trips);
    let mut duplicator = Duplicator::new(f, staples, trips.flat_map(|trip| trip.blocks.clone()));
    // By its header, the first copy of each loop. One loop may leave straight for the next.
    let mut firsts = FxHashMap::default();
    let mut ends = Vec::new();
    for Plan { trips, .. } in plans {
        let header = trips[0].blocks[0];
        let mut next_header = header;
        for trip in trips.iter().rev() {
            let copies: FxHashMap<_, _> =
                trip.blocks.iter().map(|&b| (b, duplicator.copy(f, b))).collect();
            for block in &trip.blocks {
                let (_, end) = copies[block];
                trip.decided
                    .get(block)
                    .into_iter()
                    .for_each(|&taken| take_successor(f, staples, end, taken));
                for to in f.successors_mut(end) {
                    let copy = copies.get(&to.block).map_or(to.block, |&(copy, _)| copy);
                    to.block = if to.block == header { next_header } else { copy };
                }
                ends.push((end, header));
            }
            next_header = copies[&header].0;
        }
        firsts.insert(header, next_header);
    }
    for (end, own_header) in ends {
        for to in f.successors_mut(end).iter_mut().filter(|to| to.block != own_header) {
            to.block = firsts.get(&to.block).copied().unwrap_or(to.block);
        }
    }
    for &Plan { entry: (branch, successor), .. } in plans {
        let to = &mut f.successors_mut(branch)[successor];
        to.block = firsts[&to.block];
    }
    // Only now, since one branch may lead into two loops.
    for &Plan { entry: (branch, successor), .. } in plans.iter().filter(|plan| plan.is_sure) {
        take_successor(f, staples, branch, successor);
    }
    duplicator.finish(f);
}
