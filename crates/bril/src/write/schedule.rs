//! Reorders each block so that a variable's next value is computed after its old one's last read.
//!
//! In `i2 = i + 1; s2 = s + i`, `i` and `i2` are live together, and a loop that passes one to the
//! other pays a copy on every trip. An optimizer has no reason to prefer the other order, so it is
//! found here: values that links join form a *web*, and a step that defines a member of a web
//! waits, if it can, for the steps that read an earlier member.

use super::code::{Code, Label, Step, Var};
use cranelift_entity::EntityRef;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Pairs of a block's steps, the first of which should come first.
type Orderings = Vec<(usize, usize)>;

/// The web of each variable, by its index.
pub fn webs(code: &Code) -> Vec<usize> {
    let mut webs = UnionFind::new(code.vars.len());
    for (param, arg) in code.links().flat_map(|(_, link)| code.bindings(link)) {
        // One constant may start many unrelated variables.
        if code.vars[arg].constant.is_none() {
            webs.union(param.index(), arg.index());
        }
    }
    webs.into_labeling()
}

pub fn schedule(code: &mut Code) {
    let webs = webs(code);
    // For each web, the block and the step that last defined a member.
    let mut latest = vec![None::<(Label, usize)>; code.vars.len()];
    for (label, block) in code.blocks.iter_mut() {
        let mut wishes = Orderings::new();
        for (index, step) in block.steps.iter().enumerate() {
            for &arg in &step.args {
                if let Some((_, update)) = latest[webs[arg.index()]].filter(|&(at, _)| at == label)
                    && block.steps[update].dest != Some(arg)
                {
                    wishes.push((index, update));
                }
            }
            if let Some(dest) = step.dest {
                latest[webs[dest.index()]] = Some((label, index));
            }
        }
        if !wishes.is_empty() {
            let order =
                sort(block.steps.len(), dependences(&block.steps).into_iter().chain(wishes));
            block.steps = order.into_iter().map(|index| block.steps[index].clone()).collect();
        }
    }
}

/// A loop such as `previous = x; x = f(x)` passes the old `x` on, which keeps it live past its
/// update and costs a second copy. This makes the first copy a step, which can move up.
pub fn copy_old_values(code: &mut Code) {
    for label in code.blocks.keys() {
        // The links of a `br` pass their values from blocks of their own.
        match &code.blocks[label].exit.links[..] {
            [then, otherwise] => {
                [then.to, otherwise.to].into_iter().for_each(|to| copy_before(code, label, to));
            }
            _ => copy_before(code, label, label),
        }
    }
}

/// Copies in `updater` the old values that the jump of `passer` passes.
fn copy_before(code: &mut Code, updater: Label, passer: Label) {
    let [link] = &code.blocks[passer].exit.links[..] else { return };
    if link.args.len() < 2 {
        return;
    }
    let passed: FxHashMap<_, _> = code.bindings(link).collect();
    let olds =
        link.args.iter().enumerate().filter_map(|(at, &old)| {
            Some((*passed.get(&old).filter(|&&new| new != old)?, (at, old)))
        });
    let by_update: FxHashMap<_, _> = olds.collect();
    let steps = code.blocks[updater].steps.iter();
    let updates = steps.filter_map(|step| by_update.get(&step.dest?).copied());
    for (at, old) in updates.collect::<Vec<_>>() {
        let copy = code.vars.push(code.vars[old]);
        code.blocks[updater].steps.push(Step::copy(copy, old));
        code.blocks[passer].exit.links[0].args[at] = copy;
    }
}

fn dependences(steps: &[Step]) -> Orderings {
    let mut orderings = Orderings::new();
    let mut definers = FxHashMap::<Var, usize>::default();
    let mut last_fixed = None;
    for (index, step) in steps.iter().enumerate() {
        orderings.extend(step.args.iter().filter_map(|arg| Some((*definers.get(arg)?, index))));
        if !step.is_movable() {
            orderings.extend(last_fixed.replace(index).map(|last| (last, index)));
        }
        definers.extend(step.dest.map(|dest| (dest, index)));
    }
    orderings
}

/// Sorts topologically, staying close to the given order.
///
/// Where wishes make a cycle, the earliest step that is left goes next. All its dependences are
/// met, as they come before it.
fn sort(count: usize, orderings: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
    let mut followers = vec![Vec::new(); count];
    let mut awaited = vec![0; count];
    for (first, then) in orderings {
        followers[first].push(then);
        awaited[then] += 1;
    }
    let mut left: BTreeSet<_> = (0..count).map(|step| (awaited[step] > 0, step)).collect();
    let mut order = Vec::with_capacity(count);
    while let Some((_, step)) = left.pop_first() {
        order.push(step);
        for &then in &followers[step] {
            awaited[then] -= 1;
            if awaited[then] == 0 && left.remove(&(true, then)) {
                left.insert((false, then));
            }
        }
    }
    order
}
