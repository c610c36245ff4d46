//! Leaves SSA: renames each variable to its class, and writes the copies that coalescing left.
//!
//! Bril traps on reading a variable that was never assigned. A copy of an undefined value is simply
//! left out, and a class is given a value on entry only if something may really read it unassigned.

use super::coalesce::Classes;
use super::code::{Code, Exit, Label, Link, Step, Var};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub fn leave_ssa(code: &mut Code, classes: &Classes) {
    let unassigned = read_unassigned(code, classes);
    let mut entries = SecondaryMap::<Label, u32>::new();
    code.links().for_each(|(_, link)| entries[link.to] += 1);
    name_classes(code, classes);
    for label in code.blocks.keys() {
        let steps = std::mem::take(&mut code.blocks[label].steps);
        code.blocks[label].steps =
            steps.into_iter().filter_map(|s| rename(code, classes, s)).collect();
        write_links(code, classes, &entries, label);
    }
    let params = &mut code.blocks[Code::entry()].params;
    params.iter_mut().for_each(|param| *param = classes.leader(*param));

    let prologue: Vec<_> = unassigned.iter().flat_map(|var| code.any_value(var)).collect();
    code.blocks[Code::entry()].steps.splice(..0, prologue);

    let mut read = EntitySet::with_capacity(code.vars.len());
    read.extend(code.reads());
    let is_spare =
        |step: &Step| step.value.is_some() && step.dest.is_some_and(|v| !read.contains(v));
    code.blocks.values_mut().for_each(|block| block.steps.retain(|step| !is_spare(step)));
}

/// The classes that an instruction may read before any assigns them.
fn read_unassigned(code: &Code, classes: &Classes) -> EntitySet<Var> {
    let mut unassigned = EntitySet::new();
    let mut pending: Vec<_> = code.vars.keys().filter(|&var| code.vars[var].is_undefined).collect();
    if pending.is_empty() {
        return unassigned;
    }
    let mut read = EntitySet::new();
    read.extend(
        code.steps().filter(|s| s.as_copy().is_none()).flat_map(|s| s.args.iter().copied()),
    );
    read.extend(code.blocks.values().filter_map(|block| block.exit.operand));
    // Where each variable goes with no instruction to move it.
    let mut heirs = SecondaryMap::<Var, Vec<Var>>::new();
    let bindings = code.links().flat_map(|(_, link)| code.bindings(link));
    for (dest, source) in bindings.chain(code.steps().filter_map(Step::as_copy)) {
        if is_written(code, classes, dest, source) {
            read.insert(source);
        } else {
            heirs[source].push(dest);
        }
    }
    while let Some(var) = pending.pop() {
        pending.append(&mut heirs[var]);
        if read.contains(var) {
            unassigned.insert(classes.leader(var));
        }
    }
    for &param in code.params() {
        unassigned.remove(classes.leader(param));
    }
    unassigned
}

fn is_written(code: &Code, classes: &Classes, dest: Var, source: Var) -> bool {
    classes.leader(dest) != classes.leader(source) && !code.vars[source].is_undefined
}

/// Names each class after a parameter if it has one, as that is what the source called it
/// throughout, and otherwise after its first member.
fn name_classes(code: &mut Code, classes: &Classes) {
    let params = code.blocks.values().flat_map(|block| block.params.iter().copied());
    let by_preference: Vec<_> = params.chain(code.vars.keys()).collect();
    let names: Vec<_> = by_preference.iter().map(|&var| code.vars[var].name).collect();
    for (var, name) in by_preference.into_iter().zip(names).rev() {
        let leader = &mut code.vars[classes.leader(var)];
        leader.name = name.or(leader.name);
    }
}

/// The step that performs a copy, if one must.
fn copy(code: &Code, classes: &Classes, (dest, source): (Var, Var)) -> Option<Step> {
    is_written(code, classes, dest, source).then(|| match code.vars[source].constant {
        Some(value) => Step::constant(classes.leader(dest), value),
        None => Step::copy(classes.leader(dest), classes.leader(source)),
    })
}

fn rename(code: &Code, classes: &Classes, mut step: Step) -> Option<Step> {
    if let Some(pair) = step.as_copy() {
        return copy(code, classes, pair);
    }
    step.dest.iter_mut().chain(&mut step.args).for_each(|var| *var = classes.leader(*var));
    Some(step)
}

/// Writes the copies of each link out of `label`, in a block of their own if need be.
fn write_links(
    code: &mut Code,
    classes: &Classes,
    entries: &SecondaryMap<Label, u32>,
    label: Label,
) {
    let mut exit = std::mem::take(&mut code.blocks[label].exit);
    exit.operand = exit.operand.map(|operand| classes.leader(operand));
    let copies_of =
        |link| code.bindings(link).filter_map(|pair| copy(code, classes, pair)).collect();
    let copies: SmallVec<[Vec<Step>; 2]> = exit.links.iter().map(copies_of).collect();
    let busy_links = copies.iter().filter(|copies| !copies.is_empty()).count();

    for (index, copies) in copies.into_iter().enumerate().filter(|(_, copies)| !copies.is_empty()) {
        let to = exit.links[index].to;
        let depth_to = |to: Label| code.blocks[label].depth.min(code.blocks[to].depth);
        let depth = depth_to(to);
        // One copy before a `br` costs the other path what a `jmp` would cost this one. A block
        // that only this link enters needs no `jmp`.
        let stays = exit.links.get(1 - index).is_none_or(|other| {
            let is_harmless =
                |dest| Some(dest) != exit.operand && classes.is_free_at(dest, other.to);
            let pays = entries[to] > 1 && depth_to(other.to) <= depth;
            busy_links == 1
                && pays
                && matches!(&copies[..], [only] if only.dest.is_some_and(is_harmless))
        });
        let steps = sequence(code, copies);
        if stays {
            code.blocks[label].steps.extend(steps);
        } else {
            let split = code.add_block(depth);
            code.blocks[split].steps = steps;
            code.blocks[split].exit = Exit::jump(to.into());
            exit.links[index] = Link::from(split);
        }
    }
    code.blocks[label].exit = exit;
}

/// Orders copies that are meant to happen at once, so that none overwrites what another still
/// reads. A cycle is broken by saving one variable in a new one.
fn sequence(code: &mut Code, parallel: Vec<Step>) -> Vec<Step> {
    let copies: Vec<_> = parallel.iter().filter_map(Step::as_copy).collect();
    let mut sources: FxHashMap<_, _> = copies.iter().copied().collect();
    let mut readers = FxHashMap::<Var, u32>::default();
    copies.iter().for_each(|&(_, source)| *readers.entry(source).or_default() += 1);

    let mut steps = Vec::new();
    for &(mut dest, _) in &copies {
        while readers.get(&dest).is_none_or(|&count| count == 0)
            && let Some(source) = sources.remove(&dest)
        {
            steps.push(Step::copy(dest, source));
            readers.entry(source).and_modify(|count| *count -= 1);
            dest = source;
        }
    }
    // Only cycles are left.
    for &(first, _) in &copies {
        if sources.contains_key(&first) {
            let saved = code.vars.push(code.vars[first]);
            steps.push(Step::copy(saved, first));
            let mut dest = first;
            while let Some(source) = sources.remove(&dest) {
                steps.push(Step::copy(dest, if source == first { saved } else { source }));
                dest = source;
            }
        }
    }
    steps.extend(parallel.into_iter().filter(|step| step.value.is_some()));
    steps
}
