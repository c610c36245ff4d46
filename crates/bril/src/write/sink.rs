//! Moves each computation down to its uses, where that runs it less often.
//!
//! The optimizer has done this for the blocks that it knew. Here there are more: the arms of a
//! `select`, the second half of a split condition, and the way into or out of a loop. Steps are
//! taken from last to first, so one that moves draws its operands after it.

use super::code::{Code, Label, Step, Var};
use super::placement::Placement;
use super::schedule::webs;
use cranelift_entity::{EntityRef, SecondaryMap};
use ovir_ir::{Meaning, Memory};
use smallvec::SmallVec;

pub fn sink(code: &mut Code) {
    let (placement, webs) = (Placement::new(code), webs(code));
    let mut uses = SecondaryMap::<Var, SmallVec<[Label; 2]>>::with_capacity(code.vars.len());
    let mut reversed = SecondaryMap::<Label, Vec<Step>>::with_capacity(code.blocks.len());
    // For each web, the block and the variable of the last update.
    let mut updates = vec![None; code.vars.len()];
    for &home in placement.graph.order.iter().rev() {
        let steps = std::mem::take(&mut code.blocks[home].steps);
        code.blocks[home].reads().for_each(|var| uses[var].push(home));
        for dest in steps.iter().filter_map(|step| step.dest) {
            updates[webs[dest.index()]] = Some((home, dest));
        }
        let mut is_overwritten = false;
        for step in steps.into_iter().rev() {
            // To read the old value of a variable after its update would cost a copy.
            let is_stale = |&arg: &Var| {
                updates[webs[arg.index()]]
                    .is_some_and(|(at, new)| at == home && new != arg && Some(new) != step.dest)
            };
            // A step may trap, as it only ever runs where it would have.
            let may_reach = |&to: &Label| match step.opcode.op.meaning {
                Meaning::Pure(_) | Meaning::Memory(Memory::Offset) => true,
                Meaning::Memory(Memory::Load) => {
                    !is_overwritten && placement.graph.sources[to][..] == [home]
                }
                _ => false,
            };
            let free = step.dest.filter(|_| !step.args.iter().any(is_stale));
            let to = free.and_then(|dest| placement.below(home, &uses[dest])).filter(may_reach);
            let to = to.unwrap_or(home);
            is_overwritten |= matches!(step.opcode.name, "store" | "free" | "call");
            step.args.iter().for_each(|&arg| uses[arg].push(to));
            reversed[to].push(step);
        }
    }
    for (label, block) in code.blocks.iter_mut() {
        block.steps.extend(reversed[label].drain(..).rev());
    }
}
