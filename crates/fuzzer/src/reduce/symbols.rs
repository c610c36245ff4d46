//! The edits that take a function or a global out of the module.

use super::patch::{Number, Patch};
use super::{Sites, control, ops};
use cranelift_entity::EntitySet;
use ovir_ir::{Attr, Function, Inst, Linkage, Meaning, Module, attr};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Each use of a symbol in a unit, with the instruction of the shell that defines it.
fn references(module: &Module, linkage: &Linkage, unit: usize) -> Vec<(Inst, Inst)> {
    let functions = linkage.calls_in(unit).iter().chain(linkage.values_in(unit));
    let functions = functions.map(|&(user, function)| (user, module.anchors()[function]));
    functions.chain(linkage.globals_in(unit).iter().copied()).collect()
}

fn is_symbol(shell: &Function, inst: Inst) -> bool {
    matches!(shell.op(inst).meaning, Meaning::Function | Meaning::Global)
}

fn remove_from_shell(module: &mut Module, is_removed: impl Fn(Inst) -> bool) {
    for block in module.shell.walk_blocks() {
        module.shell.retain_insts(block, |inst| !is_removed(inst));
    }
    remove_unanchored(module);
}

/// Removes the functions whose places in the shell are gone.
pub fn remove_unanchored(module: &mut Module) {
    let mut present = EntitySet::new();
    present.extend(module.shell.walk());
    let is_gone: Vec<_> = module.anchors().iter().map(|&at| !present.contains(at)).collect();
    module.remove_functions(|function| is_gone[function]);
}

/// Removes a function or a global, and the ops that name it.
pub fn remove(module: &mut Module, sites: &mut Sites) {
    let Ok(linkage) = Linkage::new(module) else { return };
    let mut gone = EntitySet::new();
    gone.extend(module.shell.walk().filter(|&at| is_symbol(&module.shell, at) && sites.pick()));
    for unit in 0..=module.functions.len() {
        let references = references(module, &linkage, unit).into_iter();
        let mut users = EntitySet::new();
        users.extend(references.filter_map(|(user, symbol)| gone.contains(symbol).then_some(user)));
        Patch::apply(module.unit_mut(unit), sites.staples, |patch| {
            ops::remove(patch, Number::Zero, |_, inst| users.contains(inst));
        });
    }
    remove_from_shell(module, |inst| gone.contains(inst));
}

/// Removes dead code, and the private functions and globals that nothing reaches.
pub fn sweep(module: &mut Module) {
    for unit in 0..=module.functions.len() {
        control::remove_unreachable(module.unit_mut(unit));
        ops::sweep(module.unit_mut(unit));
    }
    let Ok(linkage) = Linkage::new(module) else { return };
    let is_root = |&at: &usize| {
        let f = &module.functions[at];
        linkage.is_exposed(at) && (f.entry(f.body()).is_some() || linkage.is_mentioned(at))
    };
    let roots = (0..module.functions.len()).filter(is_root).map(|function| function + 1);
    let (mut pending, mut reached) = (Vec::from_iter(roots.chain([0])), EntitySet::new());
    while let Some(unit) = pending.pop() {
        if module.anchor_of(unit).is_none_or(|anchor| reached.insert(anchor)) {
            let functions = linkage.calls_in(unit).iter().chain(linkage.values_in(unit));
            pending.extend(functions.map(|&(_, function)| function + 1));
            reached.extend(linkage.globals_in(unit).iter().map(|&(_, global)| global));
        }
    }
    let shell = &module.shell;
    let is_named = |at| shell.attrs(at).text(attr::SYM_NAME).is_some_and(|n| linkage.mentions(n));
    reached.extend(shell.walk().filter(|&at| !is_symbol(shell, at) || is_named(at)));
    remove_from_shell(module, |inst| !reached.contains(inst));
}

/// Makes a call of a known function value name its callee, which other edits can then change.
pub fn name_callees(patch: &mut Patch<'_>, sites: &mut Sites) {
    for inst in patch.insts() {
        if matches!(patch.f.op(inst).meaning, Meaning::CallValue) && sites.pick() {
            ovir_simplify::name_callee(patch.f, inst);
        }
    }
}

/// Moves a function's body to its only call.
pub fn inline(module: &mut Module, sites: &mut Sites) {
    let Ok(linkage) = Linkage::new(module) else { return };
    let mut calls = Vec::new();
    for callee in 0..module.functions.len() {
        if let &[call] = linkage.calls_to(callee)
            && sites.pick()
        {
            calls.push((module.unit(call.unit).name(), call.inst));
            let f = &mut module.functions[callee];
            f.set_attr(f.root(), attr::SYM_VISIBILITY, Attr::string("private"));
        }
    }
    if calls.is_empty() {
        return;
    }
    let wants = |it: &ovir_calls::Candidate<'_>| calls.contains(&(it.caller.name(), it.call));
    let (mut inlined, stats) = (module.clone(), &mut ovir_pass::Stats::new(false));
    // The inliner may be what is under test.
    let inline = || ovir_calls::inline(&mut inlined, sites.staples, true, wants, stats);
    if matches!(catch_unwind(AssertUnwindSafe(inline)), Ok(Ok(_))) {
        *module = inlined;
    }
}
