//! Reaches evenly spaced offsets by steps, so that they need one constant and not one each.
//!
//! `a = p + 1; b = p + 2; c = p + 3` becomes `a = p + 1; b = a + 1; c = b + 1`. This is done within
//! a block, for an offset that serves nothing else, and with a step that the function has anyway.

use super::code::{Code, Step, Var};
use crate::program::Literal;
use rustc_hash::FxHashMap;

pub fn chain_offsets(code: &mut Code) {
    // For each integer, how many of its reads are not as an offset.
    let mut other_reads = FxHashMap::<i64, usize>::default();
    for block in code.blocks.values() {
        for number in block.operands().filter_map(|var| integer(code, var)) {
            *other_reads.entry(number).or_default() += 1;
        }
        for (_, number) in block.steps.iter().filter_map(|step| offset(code, step)) {
            other_reads.entry(number).and_modify(|count| *count -= 1);
        }
    }
    for label in code.blocks.keys() {
        // For each base, the last sum and its offset.
        let mut last = FxHashMap::default();
        for mut step in std::mem::take(&mut code.blocks[label].steps) {
            if let Some((dest, (base, number))) = step.dest.zip(offset(code, &step))
                && let Some((sum, reached)) = last.insert(base, (dest, number))
                && let stride = number.wrapping_sub(reached)
                && other_reads[&number] == 0
                && other_reads.contains_key(&stride)
                && stride.unsigned_abs() < number.unsigned_abs()
            {
                step.args = [sum, code.push_constant(label, Literal::Int(stride))].into();
            }
            code.blocks[label].steps.push(step);
        }
    }
}

fn integer(code: &Code, var: Var) -> Option<i64> {
    if let Literal::Int(number) = code.vars[var].constant? { Some(number) } else { None }
}

/// The base and the constant that `step` adds to it.
fn offset(code: &Code, step: &Step) -> Option<(Var, i64)> {
    let ("add" | "ptradd", &[a, b]) = (step.opcode.name, &step.args[..]) else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(base, other)| Some((base, integer(code, other)?)))
}
