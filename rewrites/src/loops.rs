//! The passes over loops, of blocks and of regions alike.

mod cells;
mod closed_forms;
mod count;
mod evolution;
mod polynomial;
mod rotate;
mod strength;
mod unroll;

use cranelift_entity::EntitySet;
use ovir_flow::Loop;
use ovir_ir::{Destination, Function, Meaning};
use ovir_pass::PassDef;

pub(crate) fn passes() -> [PassDef; 5] {
    [rotate::pass(), unroll::pass(), closed_forms::pass(), cells::pass(), strength::pass()]
}

/// A quick test, which spares most functions a look at their flow.
pub(crate) fn may_have_loop(f: &Function) -> bool {
    let mut passed = EntitySet::new();
    let repeats = |block| {
        passed.insert(block);
        f.insts(block).last().is_some_and(|&last| match f.op(last).meaning {
            Meaning::Yield => f.transfer(last).is_some_and(|transfer| {
                transfer.edges.iter().any(|edge| matches!(edge.to, Destination::Block(_)))
            }),
            _ => f.successors(last).iter().any(|to| passed.contains(to.block)),
        })
    };
    f.block_capacity() > 1 && f.walk_blocks().into_iter().any(repeats)
}
