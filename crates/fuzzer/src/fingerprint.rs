//! Tells quickly whether two programs are the same.

use ovir_ir::Module;
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};

/// Equal for a program that has not been edited, and for fresh copies of equal programs. It depends on
/// addresses, so only equality is of use.
pub fn fingerprint(module: &Module) -> u64 {
    let hasher = &mut FxHasher::default();
    for f in std::iter::once(&module.shell).chain(&module.functions) {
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
    }
    hasher.finish()
}
