//! Tells quickly whether two programs are the same, and what a pass has changed.

use ovir_ir::{Function, Module};
use rustc_hash::{FxBuildHasher, FxHasher};
use std::hash::{BuildHasher, Hash, Hasher};

/// Equal for a program that has not been edited, and for fresh copies of equal programs. It depends on
/// addresses, so only equality is of use.
pub(crate) fn fingerprint(module: &Module) -> u64 {
    FxBuildHasher.hash_one(units(module).map(of_unit).collect::<Vec<_>>())
}

fn units(module: &Module) -> impl Iterator<Item = &Function> {
    std::iter::once(&module.shell).chain(&module.functions)
}

fn of_unit(f: &Function) -> u64 {
    let hasher = &mut FxHasher::default();
    f.attrs(f.root()).hash(hasher);
    for block in f.walk_blocks() {
        f.params(block).iter().for_each(|&param| (param, f.ty(param)).hash(hasher));
        (block, f.region_of(block)).hash(hasher);
        for &inst in f.insts(block) {
            (f.op(inst), f.operands(inst), f.regions(inst), f.attrs(inst)).hash(hasher);
            f.results(inst).iter().for_each(|&result| (result, f.ty(result)).hash(hasher));
            f.successors(inst).iter().for_each(|to| (to.block, to.arg_count).hash(hasher));
        }
    }
    hasher.finish()
}

/// Follows a module through passes, without trusting what they say they did.
pub struct Tracker(Vec<Seen>);

#[derive(Clone, Copy)]
struct Seen {
    revision: u64,
    /// Of what other units can see of it.
    outline: u64,
    fingerprint: u64,
}

impl Seen {
    fn of(f: &Function) -> Self {
        let outline = FxBuildHasher.hash_one(f.attrs(f.root()));
        Self { revision: f.revision(), outline, fingerprint: of_unit(f) }
    }
}

impl Tracker {
    pub fn new(module: &Module) -> Self {
        Self(units(module).map(Seen::of).collect())
    }

    /// For each of [`Module::units`], whether it or something that it may name has changed since
    /// the last look.
    pub fn look(&mut self, module: &Module) -> Vec<bool> {
        if self.0.len() != module.functions.len() + 1 {
            *self = Self::new(module);
            return vec![true; self.0.len()];
        }
        let mut is_outline_changed = false;
        let look = |(f, seen): (&Function, &mut Seen)| {
            f.revision() != seen.revision && {
                let old = std::mem::replace(seen, Seen::of(f));
                is_outline_changed |= old.outline != seen.outline;
                old.fingerprint != seen.fingerprint
            }
        };
        let mut changed: Vec<_> = units(module).zip(&mut self.0).map(look).collect();
        if is_outline_changed || changed[0] {
            changed.fill(true);
        }
        changed
    }
}
