//! Finds the loads that a loop's first test would make sure to run.

use super::{Guard, Test};
use crate::job::has_default;
use crate::loops::may_have_loop;
use ovir_alias::{Certainty, Clobbers, Places, Summaries, Sure};
use ovir_flow::{Flow, Incoming, Loops, Segment};
use ovir_ir::{Choice, Function, Inst, Meaning, Memory, Type, Value};
use rustc_hash::FxHashSet;

/// The most ops that a loop's test may have, since they are copied.
const TEST_LIMIT: usize = 8;

pub(super) fn guards(f: &Function, summaries: &Summaries) -> Vec<Guard> {
    let is_load = |inst| matches!(f.op(inst).meaning, Meaning::Memory(Memory::Load));
    let may_trap = |&inst: &Inst| {
        (is_load(inst) || f.op(inst).as_pure().is_some_and(|pure| !pure.hazards.is_empty()))
            && !f.attrs(inst).is_annotated()
    };
    if !may_have_loop(f) || !f.all_insts().any(|inst| may_trap(&inst)) {
        return Vec::new();
    }
    let flow = Flow::new(f);
    let (loops, certainty) = (Loops::new(&flow), Certainty::new(f, &flow, summaries));
    let mut clobbers = None;
    let mut guards = indexmap::IndexMap::<Segment, Option<(Segment, Guard)>>::new();
    for &segment in flow.preorder().iter().filter(|&&segment| loops.depth(segment) > 0) {
        for load in flow.insts(f, segment).iter().copied().filter(may_trap) {
            let Sure { segment: body, is_top: true } = certainty.of(load, segment) else {
                continue;
            };
            let found =
                guards.entry(body).or_insert_with(|| guard_of(f, &flow, &loops, summaries, body));
            let Some((top, guard)) = found else { continue };
            let is_fixed =
                |&value: &Value| flow.definer(f, value).is_some_and(|at| flow.dominates(at, *top));
            if !has_default(f.ty(f.result(load))) || !f.operands(load).iter().all(is_fixed) {
                continue;
            }
            if !is_load(load) {
                guard.loads.push(load);
            } else {
                let clobbers = clobbers.get_or_insert_with(|| {
                    Clobbers::new(f, &flow, &Places::new(f, &flow), summaries)
                });
                guard.loads.extend(
                    clobbers
                        .of(load)
                        .filter(|on| flow.dominates(on.clobber.segment, *top))
                        .map(|_| load),
                );
            }
        }
    }
    guards
        .into_values()
        .flatten()
        .map(|(_, guard)| guard)
        .filter(|guard| !guard.loads.is_empty())
        .collect()
}

/// If `body` is where a loop's test lets control in: the segment before the loop, and its guard.
fn guard_of(
    f: &Function,
    flow: &Flow,
    loops: &Loops,
    summaries: &Summaries,
    body: Segment,
) -> Option<(Segment, Guard)> {
    let into_body = sole_entry(f, flow, body)?;
    let (way_in, test) = match into_body.transfer.choice {
        Choice::Case(_) if loops.is_header(body) && f.successors(into_body.inst).len() > 1 => {
            (into_body, Test::Passed)
        }
        Choice::StartCount(counter) if into_body.transfer.edges.first() == Some(into_body.edge) => {
            (
                into_body,
                Test::Below {
                    lower: counter.lower,
                    upper: counter.upper,
                    is_unsigned: counter.is_unsigned,
                },
            )
        }
        Choice::Case(condition)
            if f.ty(condition) == Type::I1 && into_body.transfer.edges.len() == 2 =>
        {
            let header = into_body.from;
            let way_in = sole_entry(f, flow, header)
                .filter(|way_in| loops.depth(way_in.from) < loops.depth(header))?;
            let leaves = flow.successors(header).any(|to| loops.depth(to) < loops.depth(header));
            let is_quiet = flow
                .insts(f, header)
                .iter()
                .all(|&inst| !summaries.hidden_effects(f, inst).is_observable());
            let is_plain = leaves
                && is_quiet
                && loops.depth(body) >= loops.depth(header)
                && !flow.is_sealed(header);
            let ops = test_ops(f, flow, header, condition).filter(|_| is_plain)?;
            let enters_if = into_body.transfer.edge_for(1) == Some(into_body.edge);
            (
                way_in,
                Test::Header {
                    ops,
                    bindings: f.bindings(way_in.inst, way_in.edge).collect(),
                    condition,
                    enters_if,
                },
            )
        }
        _ => return None,
    };
    let successor = match f.successors(way_in.inst) {
        [] if way_in.transfer.choice == Choice::Always || matches!(test, Test::Below { .. }) => {
            None
        }
        [] => return None,
        _ => Some(way_in.index()),
    };
    let is_owner = successor.is_some() || matches!(f.op(way_in.inst).meaning, Meaning::Regions(_));
    is_owner
        .then_some((way_in.from, Guard { entry: way_in.inst, successor, test, loads: Vec::new() }))
}

/// The one edge into `segment` other than those that close its own loop.
fn sole_entry<'a>(f: &Function, flow: &'a Flow, segment: Segment) -> Option<Incoming<'a>> {
    let closes_loop = |edge: &Incoming<'_>| match f.op(edge.inst).meaning {
        Meaning::Yield => flow.preorder_index(edge.from) >= flow.preorder_index(segment),
        _ => flow.dominates(segment, edge.from),
    };
    let mut entries = flow.incoming(segment).filter(|edge| !closes_loop(edge));
    entries.next().filter(|_| entries.next().is_none())
}

/// The ops of `header` that `condition` needs, in order, if they are few and can run anywhere.
fn test_ops(f: &Function, flow: &Flow, header: Segment, condition: Value) -> Option<Vec<Inst>> {
    let mut needed = FxHashSet::from_iter([condition]);
    let mut ops = Vec::new();
    for &inst in flow.insts(f, header).iter().rev() {
        if f.results(inst).iter().any(|result| needed.contains(result)) {
            if !f.is_harmless(inst) || ops.len() == TEST_LIMIT {
                return None;
            }
            needed.extend(f.operands(inst));
            ops.push(inst);
        }
    }
    ops.reverse();
    Some(ops)
}
