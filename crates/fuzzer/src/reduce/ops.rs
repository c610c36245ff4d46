//! The edits that remove an op, and differ in what its results become.

use super::Sites;
use super::patch::{Number, Patch, incoming_token, inside, use_counts};
use cranelift_entity::EntitySet;
use ovir_ir::{Concrete, Function, Inst, Meaning, Memory, Type, Value};
use rustc_hash::FxHashMap;

/// Whether the block of `inst` can do without it.
pub fn is_removable(f: &Function, inst: Inst) -> bool {
    let is_last = f.block_of(inst).is_some_and(|block| f.insts(block).last() == Some(&inst));
    let may_run_off = |op| matches!(f.op(op).meaning, Meaning::Unknown | Meaning::Module);
    let is_symbol = matches!(f.op(inst).meaning, Meaning::Function | Meaning::Global);
    let ends_block = f.op(inst).is_terminator || !f.successors(inst).is_empty();
    !(is_symbol || ends_block || is_last && !f.parent(inst).is_some_and(may_run_off))
}

/// Removes the ops that `is_picked`. A result becomes `number`, or if its type has none, an operand
/// of that type. Failing that, as for an allocation, the ops that use it go too.
pub fn remove(
    patch: &mut Patch<'_>,
    number: Number,
    mut is_picked: impl FnMut(&Function, Inst) -> bool,
) {
    let (uses, mut lost) = (use_counts(patch.f), EntitySet::new());
    for inst in patch.insts() {
        let f = &*patch.f;
        let is_lost = |&operand: &Value| lost.contains(operand);
        if !(is_removable(f, inst) && (is_picked(f, inst) || f.operands(inst).iter().any(is_lost)))
        {
            continue;
        }
        patch.removed.insert(inst);
        for result in f.results(inst).to_vec() {
            let (f, ty) = (&*patch.f, patch.f.ty(result));
            let is_alike = |&value: &Value| f.ty(value) == ty && !lost.contains(value);
            let passed = match ty.scalar() {
                Some(_) => None,
                None if ty == Type::TOKEN => incoming_token(f, inst),
                None => f.operands(inst).iter().copied().find(is_alike),
            };
            if let Some(passed) = passed {
                patch.replaced.replace(result, passed);
            } else if uses[result] > 0 {
                lost.extend(ty.scalar().is_none().then_some(result));
                patch.cut_out(result, inst, number);
            }
        }
    }
}

/// Removes the ops that keep the others alive.
pub fn remove_effects(patch: &mut Patch<'_>, sites: &mut Sites) {
    remove(patch, Number::Zero, |f, inst| {
        (f.op(inst).has_effect() || !f.regions(inst).is_empty()) && sites.pick()
    });
}

pub fn replace(patch: &mut Patch<'_>, sites: &mut Sites, number: Number) {
    let uses = use_counts(patch.f);
    remove(patch, number, |f, inst| {
        let is_used = f.results(inst).iter().any(|&result| uses[result] > 0);
        let is_leaf = matches!(f.op(inst).meaning, Meaning::Constant | Meaning::Undefined);
        let is_site = match number {
            Number::Zero => !(is_leaf && is_used),
            _ => !is_leaf && is_used,
        };
        is_site && sites.pick()
    });
}

/// Removes each picked op that has one result, for what `make` makes of its `offer`.
fn exchange<T>(
    patch: &mut Patch<'_>,
    sites: &mut Sites,
    mut offer: impl FnMut(&mut Patch<'_>, Inst, Value) -> Option<T>,
    make: impl Fn(&mut Patch<'_>, Inst, T) -> Value,
) {
    for inst in patch.insts() {
        if let &[result] = patch.f.results(inst)
            && is_removable(patch.f, inst)
            && let Some(offered) = offer(patch, inst, result)
            && sites.pick()
        {
            let value = make(patch, inst, offered);
            patch.replaced.replace(result, value);
            patch.removed.insert(inst);
        }
    }
}

/// Replaces an op by the `nth` of its operands that have its type, constants coming last.
pub fn bypass(patch: &mut Patch<'_>, sites: &mut Sites, nth: usize) {
    let operand = |patch: &mut Patch<'_>, inst, result| {
        let f = &*patch.f;
        let mut alike = f.operands(inst).to_vec();
        alike.retain(|&operand| f.ty(operand) == f.ty(result));
        alike.sort_by_key(|&operand| f.constant(operand).is_some());
        alike.get(nth).copied()
    };
    exchange(patch, sites, operand, |_, _, operand| operand);
}

/// Replaces an op by the first value of its type in its block or in one around it.
pub fn reuse_earlier(patch: &mut Patch<'_>, sites: &mut Sites) {
    // Constants are told apart, so that equal ones merge and no computation becomes one.
    let mut first = FxHashMap::default();
    let earlier = |patch: &mut Patch<'_>, inst, result| {
        let f = &*patch.f;
        let (ty, bits) = (f.ty(result), f.constant(result));
        let around = std::iter::successors(Some(inst), |&inner| f.parent(inner));
        let in_block = |block| {
            let params = f.params(block).iter().copied().filter(|_| bits.is_none());
            params.into_iter().find(|&v| f.ty(v) == ty).or(first.get(&(block, ty, bits)).copied())
        };
        let found = around.filter_map(|inner| f.block_of(inner)).find_map(in_block);
        first.entry((f.block_of(inst)?, ty, bits)).or_insert(result);
        found
    };
    exchange(patch, sites, earlier, |_, _, value| value);
}

/// Replaces a load by the value of its type that was last stored in the text, wherever to.
pub fn forward_stores(patch: &mut Patch<'_>, sites: &mut Sites) {
    let mut stored = FxHashMap::default();
    for inst in patch.insts() {
        let f = &*patch.f;
        match (&f.op(inst).meaning, f.data(inst)) {
            (Meaning::Memory(Memory::Store), (&[value, ..], _)) => {
                stored.insert(f.ty(value), value);
            }
            (Meaning::Memory(Memory::Load), (_, &[loaded])) => {
                let Some(&value) = stored.get(&f.ty(loaded)).filter(|_| sites.pick()) else {
                    continue;
                };
                patch.replaced.replace(loaded, value);
                if f.passes_token(inst) {
                    patch.replaced.replace(f.result(inst), f.operands(inst)[0]);
                }
                patch.removed.insert(inst);
            }
            _ => {}
        }
    }
}

/// Replaces a pure op on constants by its value.
pub fn fold(patch: &mut Patch<'_>, sites: &mut Sites) {
    let mut folded = FxHashMap::default();
    let evaluate = |patch: &mut Patch<'_>, inst, result| {
        let f = &*patch.f;
        let known = |&value: &Value| {
            Some((f.constant(value).or(folded.get(&value).copied())?, f.ty(value).scalar()?))
        };
        let term = &f.op(inst).as_pure()?.term;
        let operands: Vec<_> = f.operands(inst).iter().map(known).collect::<Option<_>>()?;
        let bits = term.eval(&mut Concrete, &operands, f.ty(result).scalar()?);
        folded.insert(result, bits);
        Some((f.ty(result), bits))
    };
    exchange(patch, sites, evaluate, |patch, inst, (ty, bits)| patch.constant(inst, ty, bits));
}

/// Removes the ops that have no effect and whose results nothing uses.
pub fn sweep(f: &mut Function) {
    let (mut uses, mut dead, mut busy) = (use_counts(f), EntitySet::new(), EntitySet::new());
    for inst in inside(f, f.root()).into_iter().rev() {
        let op = f.op(inst);
        if busy.contains(inst) || op.has_effect() && !matches!(op.meaning, Meaning::Yield) {
            busy.extend(f.parent(inst));
        } else if is_removable(f, inst) && f.results(inst).iter().all(|&value| uses[value] == 0) {
            dead.insert(inst);
            let gone = inside(f, inst).into_iter().filter(|&inner| dead.insert(inner));
            gone.chain([inst]).flat_map(|gone| f.operands(gone)).for_each(|&v| uses[v] -= 1);
        }
    }
    for block in f.walk_blocks() {
        f.retain_insts(block, |inst| !dead.contains(inst));
    }
}

/// The scalar that `inst` computes, if that is all it gives.
pub fn computed(f: &Function, inst: Inst) -> Option<Value> {
    let &[value] = f.results(inst) else { return None };
    let is_computed = f.ty(value).scalar().is_some() && f.constant(value).is_none();
    (is_computed && is_removable(f, inst)).then_some(value)
}
