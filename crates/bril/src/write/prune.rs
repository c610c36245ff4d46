//! Drops the steps and parameters that no required step or exit depends on: the `true` of a `not`,
//! the flags of a `core.expect`, and copies that go nowhere.

use super::code::{Basic, Code, Label, Var};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

pub fn prune(code: &mut Code) {
    let needed = needed(code);
    let kept_of = |block: &Basic| block.params.iter().map(|&var| needed.contains(var)).collect();
    let kept: PrimaryMap<Label, Vec<bool>> = code.blocks.values().map(kept_of).collect();
    for block in code.blocks.values_mut() {
        block.params.retain(|&param| needed.contains(param));
        block
            .steps
            .retain(|step| step.is_required || step.dest.is_some_and(|v| needed.contains(v)));
        for link in &mut block.exit.links {
            let mut is_kept = kept[link.to].iter();
            link.args.retain(|_| is_kept.next() == Some(&true));
        }
    }
}

fn needed(code: &Code) -> EntitySet<Var> {
    let mut inputs = SecondaryMap::<Var, SmallVec<[Var; 4]>>::with_capacity(code.vars.len());
    let mut pending = code.params().to_vec();
    for step in code.steps() {
        match step.dest {
            Some(dest) if !step.is_required => inputs[dest].extend_from_slice(&step.args),
            _ => pending.extend(&step.args),
        }
    }
    for (_, link) in code.links() {
        code.bindings(link).for_each(|(param, arg)| inputs[param].push(arg));
    }
    pending.extend(code.blocks.values().filter_map(|block| block.exit.operand));

    let mut needed = EntitySet::with_capacity(code.vars.len());
    while let Some(var) = pending.pop() {
        if needed.insert(var) {
            pending.extend(&inputs[var]);
        }
    }
    needed
}
