//! Replaces a jump by a copy of the code that it leads to, up to the next `br` or `ret` of a value.
//!
//! That saves the `jmp`, and so rotates a `while` loop. It may also save the copies before the
//! jump: the repeated code can read their sources, and then nothing may need them.

use super::coalesce::Classes;
use super::code::{Code, Exit, Label, Step, Var};
use smallvec::SmallVec;

/// The most instructions that are repeated for a jump, and for one that runs in most calls.
const MAX_REPEATED: usize = 6;
const MAX_REPEATED_IF_HOT: usize = 16;
/// How many of the steps before a jump are searched for copies.
const WINDOW: usize = 8;

/// The blocks that could replace the jump which ends `from`.
pub fn tail(code: &Code, from: Label) -> Option<SmallVec<[Label; 4]>> {
    let is_hot = code.is_tuned && code.blocks[from].frequency >= 0.75;
    let limit = if is_hot { MAX_REPEATED_IF_HOT } else { MAX_REPEATED };
    let next = |&label: &Label| code.blocks[label].exit.as_jump();
    let tail: SmallVec<_> = std::iter::successors(next(&from), next).take(MAX_REPEATED).collect();
    let steps: usize = tail.iter().map(|&label| code.blocks[label].steps.len()).sum();
    (code.blocks[*tail.last()?].exit.operand.is_some() && steps < limit).then_some(tail)
}

/// Replaces the jump that ends `from`, if its tail is short and that saves an instruction.
pub fn repeat(code: &mut Code, classes: &Classes, from: Label, saves_jump: bool) {
    let Some(tail) = tail(code, from) else { return };
    let own = &code.blocks[from].steps;
    let start = own.len().saturating_sub(WINDOW);
    let repeated = tail.iter().flat_map(|&label| &code.blocks[label].steps);
    let steps: Vec<_> = own[start..].iter().chain(repeated).cloned().collect();
    let exit = code.blocks[tail[tail.len() - 1]].exit.clone();

    let (mut fewer, mut new_exit) = (steps.clone(), exit.clone());
    read_sources(&mut fewer, own.len() - start, &mut new_exit);
    drop_unread(&mut fewer, own.len() - start, &new_exit, classes);
    let (steps, exit) = match fewer.len() < steps.len() {
        true => (fewer, new_exit),
        false if saves_jump => (steps, exit),
        false => return,
    };
    code.blocks[from].steps.splice(start.., steps);
    code.blocks[from].exit = exit;
}

/// Has each read of a copy among the `own` first steps read its source, while that is unchanged.
fn read_sources(steps: &mut [Step], own: usize, exit: &mut Exit) {
    let mut copies = Vec::<(Var, Var)>::new();
    let forward = |copies: &[(Var, Var)], var: &mut Var| {
        *var = copies.iter().find(|copy| copy.0 == *var).map_or(*var, |copy| copy.1);
    };
    for (index, step) in steps.iter_mut().enumerate() {
        step.args.iter_mut().for_each(|arg| forward(&copies, arg));
        copies.retain(|&(dest, source)| step.dest != Some(dest) && step.dest != Some(source));
        copies.extend(step.as_copy().filter(|_| index < own));
    }
    exit.operand.iter_mut().for_each(|operand| forward(&copies, operand));
}

/// Drops the copies and constants among the `own` first steps that nothing reads.
fn drop_unread(steps: &mut Vec<Step>, own: usize, exit: &Exit, classes: &Classes) {
    for index in (0..own).rev() {
        let step = &steps[index];
        let copy = step.as_copy();
        let Some(dest) = step.dest.filter(|_| copy.is_some() || step.value.is_some()) else {
            continue;
        };
        let mut later = steps[index + 1..].iter();
        let is_read = match later.find(|it| it.args.contains(&dest) || it.dest == Some(dest)) {
            Some(next) => next.args.contains(&dest),
            None => {
                exit.operand == Some(dest)
                    || exit.links.iter().any(|link| !classes.is_free_at(dest, link.to))
            }
        };
        if !is_read || copy == Some((dest, dest)) {
            steps.remove(index);
        }
    }
}
