//! Under a branch, its condition is known.
//!
//! That is no equality, so it stays out of the e-graph. Here it decides the later branches and
//! selects on the same value: each gets a constant, on which the next fold removes it.

use cranelift_entity::SecondaryMap;
use ovir_flow::{Flow, Segment};
use ovir_ir::{Choice, Function, Inst, Meaning, Staples, Type, Value};
use ovir_pass::Stats;

pub fn propagate(f: &mut Function, flow: &Flow, staples: Staples, stats: &mut Stats) -> bool {
    let mut known = SecondaryMap::<Value, Option<(Segment, u64)>>::new();
    let mut decided = Vec::new();
    for &segment in flow.preorder() {
        let here = |fact: Option<(Segment, u64)>| {
            fact.filter(|&(under, _)| flow.dominates(under, segment))
        };
        if let Some((selector, bits)) = learned_at(f, flow, segment) {
            known[selector] = here(known[selector]).or(Some((segment, bits)));
        }
        for &inst in flow.insts(f, segment).iter().filter(|_| !known.is_empty()) {
            let selector = selector_of(f, flow, inst, segment, staples);
            decided.extend(
                selector.and_then(|selector| here(known[selector])).map(|(_, bits)| (inst, bits)),
            );
        }
    }
    let mut constants = SecondaryMap::<Inst, Option<Inst>>::new();
    for &(inst, bits) in &decided {
        let constant =
            f.create_constant(staples.constant, f.ty(f.operands(inst)[0]), bits, f.loc(inst));
        f.operands_mut(inst)[0] = f.result(constant);
        constants[inst] = Some(constant);
    }
    for block in if decided.is_empty() { Vec::new() } else { f.walk_blocks() } {
        for inst in f.take_insts(block) {
            constants[inst].into_iter().chain([inst]).for_each(|inst| f.append(block, inst));
        }
    }
    stats.add("conditions known from a branch", decided.len());
    !decided.is_empty()
}

/// The value that a selector must have for control to reach `segment`.
fn learned_at(f: &Function, flow: &Flow, segment: Segment) -> Option<(Value, u64)> {
    let mut incoming = flow.incoming(segment);
    let only = incoming.next().filter(|_| incoming.next().is_none())?;
    let Choice::Case(selector) = only.transfer.choice else { return None };
    // A loop's test is out of sight of its body, and may since have been run again.
    let is_seen = flow.dominator(segment) == Some(only.from);
    let other_truth = || {
        only.transfer.edges.iter().find_map(|edge| edge.case).filter(|_| f.ty(selector) == Type::I1)
    };
    let bits = only.edge.case.or_else(|| Some(other_truth()? ^ 1))?;
    is_seen.then_some((selector, bits))
}

/// The first operand of `inst`, if knowing that would remove it.
fn selector_of(
    f: &Function,
    flow: &Flow,
    inst: Inst,
    segment: Segment,
    staples: Staples,
) -> Option<Value> {
    let (op, first) = (f.op(inst), *f.operands(inst).first()?);
    let chooses = match op.meaning {
        Meaning::Branch | Meaning::Switch => true,
        Meaning::Regions(_) => flow.exit(segment)?.1.choice == Choice::Case(first),
        _ => op == staples.select && !f.attrs(inst).is_annotated(),
    };
    (chooses && f.constant(first).is_none()).then_some(first)
}
