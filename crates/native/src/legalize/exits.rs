//! Gives a float that leaves a loop a register of its own.
//!
//! No float register survives a call. Cranelift's allocator spills a value just after its last use
//! before one, so a sum that a later call outlives would go through memory on every trip of its loop.
//! A copy at the loop's exit is spilled in its place.

use cranelift_entity::SecondaryMap;
use ovir_flow::{Flow, Loops, Segment};
use ovir_ir::{Function, Scalar, Value};

/// For each segment that follows a loop, the floats from the loop that are used at or below it. One
/// that an edge passes on is copied on that edge instead.
pub fn leaving(f: &Function, flow: &Flow, loops: &Loops) -> SecondaryMap<Segment, Vec<Value>> {
    // For each segment in a loop, a highest one that it dominates outside that loop.
    let mut exits = SecondaryMap::<Segment, Option<Segment>>::new();
    for &segment in flow.reverse_postorder().iter().rev() {
        let Some(parent) = flow.dominator(segment) else { continue };
        let is_outside = |&exit: &Segment| loops.depth(exit) < loops.depth(parent);
        let exit = std::iter::once(segment).chain(exits[segment]).find(is_outside);
        exits[parent] = exit.or(exits[parent]);
    }
    let mut leaving = SecondaryMap::<Segment, Vec<Value>>::new();
    let mut is_listed = SecondaryMap::<Value, bool>::new();
    for &segment in flow.reverse_postorder() {
        for &value in flow.insts(f, segment).iter().flat_map(|&inst| f.operands(inst)) {
            if matches!(f.ty(value).scalar(), Some(Scalar::F32 | Scalar::F64))
                && let Some(exit) = flow.definer(f, value).and_then(|home| exits[home])
                && flow.dominates(exit, segment)
                && !std::mem::replace(&mut is_listed[value], true)
            {
                leaving[exit].push(value);
            }
        }
    }
    leaving
}
