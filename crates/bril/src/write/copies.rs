//! Leaves SSA: renames each variable to its class, and writes the copies that coalescing left.
//!
//! Bril traps on reading a variable that was never assigned. A copy of an undefined value is simply
//! left out, and a class is given a value on entry only if something may really read it unassigned.

use super::coalesce::Classes;
use super::code::{Code, Label, Step, Var};
use super::tails;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

pub fn leave_ssa(code: &mut Code, classes: &mut Classes) {
    let unassigned = read_unassigned(code, classes);
    unassigned.iter().for_each(|leader| classes.reserve(leader));
    name_classes(code, classes);
    for label in code.blocks.keys() {
        let steps = std::mem::take(&mut code.blocks[label].steps);
        let mut steps: Vec<_> =
            steps.into_iter().filter_map(|s| rename(code, classes, s)).collect();
        let bindings = code.blocks[label].exit.links.iter().flat_map(|link| code.bindings(link));
        let copies = bindings.filter_map(|pair| copy(code, classes, pair)).collect();
        steps.extend(sequence(code, copies));
        let block = &mut code.blocks[label];
        block.steps = steps;
        block.exit.operand = block.exit.operand.map(|operand| classes.leader(operand));
        block.exit.links.iter_mut().for_each(|link| link.args.clear());
    }
    if code.is_tuned {
        hoist_copies(code, classes);
    }
    let params = &mut code.blocks[Code::entry()].params;
    params.iter_mut().for_each(|param| *param = classes.leader(*param));

    let prologue: Vec<_> = unassigned.iter().flat_map(|var| code.any_value(var)).collect();
    code.blocks[Code::entry()].steps.splice(..0, prologue);

    let mut read = EntitySet::with_capacity(code.vars.len());
    read.extend(code.blocks.values().flat_map(|block| block.operands()));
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
    if let Some((dest, source)) = step.as_copy()
        && (code.is_tuned || !is_written(code, classes, dest, source))
    {
        return copy(code, classes, (dest, source));
    }
    step.dest.iter_mut().chain(&mut step.args).for_each(|var| *var = classes.leader(*var));
    Some(step)
}

/// Moves a copy that is alone on a link in front of its `br`, if the link would need a `jmp` and is
/// the likelier one. The copy then costs the other path what the `jmp` would have cost this one.
fn hoist_copies(code: &mut Code, classes: &Classes) {
    let mut busy_jumps = SecondaryMap::<Label, u32>::new();
    for block in code.blocks.values().filter(|block| !block.steps.is_empty()) {
        block.exit.as_jump().into_iter().for_each(|to| busy_jumps[to] += 1);
    }
    for label in code.blocks.keys() {
        let exit = &code.blocks[label].exit;
        let [then, otherwise] = &exit.links[..] else { continue };
        let pays = |&(link, other): &(Label, Label)| {
            let block = &code.blocks[link];
            let ([only], Some(to)) = (&block.steps[..], block.exit.as_jump()) else { return false };
            let is_harmless = |dest| Some(dest) != exit.operand && classes.is_free_at(dest, other);
            (only.as_copy().is_some() || only.value.is_some())
                && only.dest.is_some_and(is_harmless)
                && block.frequency >= code.blocks[other].frequency
                && busy_jumps[to] > 1
                && tails::tail(code, link).is_none()
        };
        let sides = [(then.to, otherwise.to), (otherwise.to, then.to)];
        if let Some((link, _)) = sides.into_iter().find(pays) {
            let copy = std::mem::take(&mut code.blocks[link].steps);
            code.blocks[label].steps.extend(copy);
            code.targets(link).for_each(|to| busy_jumps[to] -= 1);
        }
    }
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
