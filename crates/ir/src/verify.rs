//! The verifier of structure and types. Dominance is checked by `ovir_flow::verify`, which runs
//! this first.

mod checks;
mod memory;
mod shape;
mod symbols;
mod values;

use crate::{Block, Choice, Destination, Diagnostic, Function, Inst, Meaning, Module, Symbols};
use crate::{Type, Value, ValueDef};
use rayon::prelude::*;

/// An error continues a sentence that starts with the op's name.
type Check = Result<(), String>;

/// Checks every instruction against its op's definition, and every edge against its destination.
pub fn verify_ops(module: &Module) -> Result<(), Diagnostic> {
    verify_ops_in(module, |_| true)
}

/// The same, in those of the [units](Module::units) whose indices `is_picked`.
pub fn verify_ops_in(
    module: &Module,
    is_picked: impl Fn(usize) -> bool + Sync,
) -> Result<(), Diagnostic> {
    let symbols = Symbols::new(module)?;
    let anchors = rayon::iter::once(None).chain(module.anchors().par_iter().copied().map(Some));
    let units = module.units().zip(anchors).enumerate().filter(|&(index, _)| is_picked(index));
    let first =
        units.find_map_first(|(_, (unit, anchor))| verify_unit(unit, anchor, &symbols).err());
    first.map_or(Ok(()), Err)
}

fn verify_unit(f: &Function, anchor: Option<Inst>, symbols: &Symbols) -> Result<(), Diagnostic> {
    let at = |inst, check: Check| {
        check.map_err(|why| Diagnostic::new(f.loc(inst), format!("`{}` {why}", f.op(inst).name)))
    };
    at(f.root(), shape::check(f, f.root()))?;
    at(f.root(), check_regions(f, f.root()))?;
    // An op comes before the blocks that it owns, so a yield may rely on its parent's shape.
    for block in f.walk_blocks() {
        for &inst in f.insts(block) {
            let is_anchor = anchor.is_none() && f.regions(inst).is_empty();
            if is_anchor && matches!(f.op(inst).meaning, Meaning::Function) {
                continue;
            }
            at(inst, shape::check(f, inst))?;
            at(inst, check_regions(f, inst))?;
            at(inst, check_control(f, block, inst))?;
            at(inst, symbols::check(f, inst, anchor, symbols))?;
        }
    }
    Ok(())
}

/// Checks that each block of the op's regions ends as it must.
#[inline]
fn check_regions(f: &Function, inst: Inst) -> Check {
    let may_run_off = matches!(f.op(inst).meaning, Meaning::Unknown | Meaning::Module);
    for &region in f.regions(inst) {
        let blocks = f.blocks(region);
        let ends = |&block: &Block| {
            let last = f.insts(block).last().map(|&last| f.op(last));
            last.is_some_and(|op| op.is_terminator || matches!(op.meaning, Meaning::Unknown))
        };
        if !(may_run_off && blocks.len() == 1 || blocks.iter().all(ends)) {
            return Err("has a block that does not end with a terminator".into());
        }
    }
    Ok(())
}

#[inline]
fn check_control(f: &Function, block: Block, inst: Inst) -> Check {
    if f.operands(inst).iter().any(|&operand| f.def(operand) == ValueDef::Pending) {
        return Err("uses a value that is never defined".into());
    }
    let leaves = f.op(inst).is_terminator || !f.successors(inst).is_empty();
    if !leaves && f.regions(inst).is_empty() {
        return Ok(());
    }
    if leaves && f.insts(block).last() != Some(&inst) {
        return Err("must be the last op of its block".into());
    }
    for successor in f.successors(inst) {
        let region = f.region_of(successor.block).filter(|&r| Some(r) == f.region_of(block));
        let region = region.ok_or("goes to a block outside its own region")?;
        if f.entry(region) == Some(successor.block) {
            return Err("goes to the entry block of its region".into());
        }
    }
    let Some(transfer) = f.transfer(inst).filter(|t| t.choice != Choice::Unknown) else {
        return Ok(());
    };
    for (index, edge) in transfer.edges.iter().enumerate() {
        let args = f.operands(inst).get(edge.args.clone()).ok_or("has too few operands")?;
        let is_counted = matches!(transfer.choice, Choice::StartCount(_) | Choice::StepCount(_));
        let params = &f.destination_params(edge.to)[usize::from(is_counted && index == 0)..];
        match edge.to {
            Destination::Block(_) => passes(f, args, f.types(params), "to a block that takes")?,
            Destination::After(_) => passes(f, args, f.types(params), "to results of type")?,
            Destination::Caller => {
                let (holder, misplaced) = match f.op(inst).is_exit {
                    true => (f.boundary(inst), "cannot leave the region of an unknown op"),
                    false => (f.parent(inst), "must stand directly in a function"),
                };
                let function = holder.filter(|&op| matches!(f.op(op).meaning, Meaning::Function));
                let attrs = f.attrs(function.ok_or(misplaced)?);
                let signature = attrs.ty(crate::attr::FUNCTION_TYPE).and_then(Type::as_function);
                let results = signature.unwrap_or_default().1.iter().copied();
                passes(f, args, results, "from a function that returns")?;
            }
        }
    }
    Ok(())
}

/// Checks that `values` have the `expected` types, which `receiver` introduces in the message.
fn passes(
    f: &Function,
    values: &[Value],
    expected: impl Iterator<Item = Type> + Clone,
    receiver: &str,
) -> Check {
    if f.types(values).eq(expected.clone()) {
        return Ok(());
    }
    let (found, expected): (Vec<_>, Vec<_>) = (f.types(values).collect(), expected.collect());
    Err(format!("passes {} {receiver} {}", Type::list(&found), Type::list(&expected)))
}

fn count(what: &str, found: usize, expected: usize) -> Check {
    if found == expected {
        return Ok(());
    }
    let plural = if expected == 1 { "" } else { "s" };
    Err(format!("needs {expected} {what}{plural}, but has {found}"))
}

fn same_type(what: &str, found: Type, expected: Type) -> Check {
    if found == expected {
        return Ok(());
    }
    Err(format!("needs {what} of type {expected}, not {found}"))
}
