//! `strength-reduce`: gives a value that changes evenly with a loop's trips a variable of its own, so
//! that one addition takes the place of the ops that computed it.

use super::evolution::Evolution;
use super::polynomial::Polynomial;
use super::{Loop, may_have_loop};
use crate::job::{self, Job};
use cranelift_entity::SecondaryMap;
use ovir_core::integer::ADD;
use ovir_flow::{Edit, Flow, Point, Segment, Variable};
use ovir_ir::{Function, Inst, Type, Value};
use ovir_mem::ops::LEA;
use ovir_pass::PassDef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most variables that one loop gains, since each takes a register.
const VARIABLE_LIMIT: usize = 6;

pub(super) fn pass() -> PassDef {
    let doc =
        "Steps a value that is linear in a loop's counters by an addition, where that saves ops.";
    PassDef::new("strength-reduce", doc, &[], |options| {
        let is_on = options.context.time_counts;
        job::pass(options.context, "values stepped", move |f| is_on && may_have_loop(f), reduce)
    })
}

/// Where each value is used.
#[derive(Clone, Default)]
struct Uses {
    count: u32,
    last_user: Option<Inst>,
    segments: SmallVec<[Segment; 2]>,
}

fn uses(f: &Function, flow: &Flow) -> SecondaryMap<Value, Uses> {
    let mut uses = SecondaryMap::<Value, Uses>::with_capacity(f.value_capacity());
    for segment in flow.segments() {
        for &inst in flow.insts(f, segment) {
            for &operand in f.operands(inst) {
                let uses = &mut uses[operand];
                (uses.count, uses.last_user) = (uses.count + 1, Some(inst));
                uses.segments.extend((uses.segments.last() != Some(&segment)).then_some(segment));
            }
        }
    }
    uses
}

struct Candidate {
    value: Value,
    /// How many ops compute it and nothing else.
    ops: usize,
    start: Polynomial,
    step: Polynomial,
}

/// The values of `found` that are worth a variable, best first.
fn candidates(
    f: &Function,
    flow: &Flow,
    found: &Loop<'_>,
    uses: &SecondaryMap<Value, Uses>,
) -> Vec<Candidate> {
    let Some(evolution) = Evolution::new(f, flow, found) else { return Vec::new() };
    let mut linear = Vec::new();
    let mut op_counts = FxHashMap::<Value, usize>::default();
    for &segment in found.own_segments.iter().filter(|&&s| found.always_passes(flow, s)) {
        for &inst in flow.insts(f, segment).iter().filter(|&&inst| f.regions(inst).is_empty()) {
            let &[value] = f.results(inst) else { continue };
            let Some([start, step]) = evolution.linear(f, value) else { continue };
            if step.as_constant() != Some(0) {
                let own = f.operands(inst).iter().filter(|&&operand| uses[operand].count == 1);
                let ops = 1 + own.filter_map(|operand| op_counts.get(operand)).sum::<usize>();
                op_counts.insert(value, ops);
                linear.push(Candidate { value, ops, start, step });
            }
        }
    }
    linear.retain(|&Candidate { value, ops, .. }| {
        let Uses { count, last_user, ref segments } = uses[value];
        let feeds =
            last_user.iter().flat_map(|&user| f.results(user)).any(|r| op_counts.contains_key(r));
        // After the loop, it and its next value would both be needed.
        ops > 1 && !(count == 1 && feeds) && segments.iter().all(|at| found.members.contains(at))
    });
    linear.sort_by_key(|candidate| std::cmp::Reverse(candidate.ops));
    linear.truncate(VARIABLE_LIMIT);
    linear
}

fn reduce(Job { f, flow, staples, .. }: Job<'_>) -> usize {
    let (loops, uses) = (Loop::all(flow), uses(f, flow));
    let work: Vec<_> =
        loops.iter().map(|found| (found, candidates(f, flow, found, &uses))).collect();
    let count = work.iter().map(|(_, candidates)| candidates.len()).sum();
    let mut edit = Edit::new(f, staples);
    for (found, candidates) in work {
        for Candidate { value, start, step, .. } in candidates {
            let (ty, variable) = (edit.f.ty(value), Variable::like(edit.f, value));
            let (op, step_type) =
                if ty.scalar().is_some() { (&ADD, ty) } else { (&LEA, Type::I64) };
            let step = edit.build(Point::end_of(edit.f, found.entries[0]), |b| {
                let start = start.build(b, ty);
                variable.write(b, start);
                step.build(b, step_type)
            });
            let current =
                edit.build(Point::top_of(edit.f, flow, found.header), |b| variable.read(b));
            for latch in &found.latches {
                // Splitting the edge costs a jump, which pays only if that leaves an inner loop.
                let is_own = found.own_segments.contains(&latch.from);
                let point =
                    if is_own { Point::before(latch.inst) } else { Point::end_of(edit.f, *latch) };
                edit.build(point, |b| {
                    // The test of a `while` is out of sight of its body.
                    let is_seen = flow.dominates(found.header, latch.from);
                    let current = if is_seen { current } else { variable.read(b) };
                    let next = b.value(op, &[current, step], ty);
                    variable.write(b, next);
                });
            }
            let is_in_test =
                flow.definer(edit.f, value).is_some_and(|at| flow.dominates(found.header, at));
            let maker = edit.f.defining_inst(value).expect("a candidate is a result");
            let current = match is_in_test {
                true => current,
                false => edit.build(Point::before(maker), |b| variable.read(b)),
            };
            edit.replaced.replace(value, current);
        }
    }
    edit.finish();
    count
}
