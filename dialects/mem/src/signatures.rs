//! The passes that rewrite signatures and their calls.

mod copy_prop;
mod reshape;

pub use copy_prop::{CopyProp, copy_prop};
pub use reshape::{Mode, reshape};

use ovir_ir::{Function, Inst, Meaning, Target};
use ovir_pass::{OptionDef, Pass, PassDef};

const BB_ONLY: OptionDef = OptionDef::flag("bb-only", false, "Leaves function signatures alone.");
const CALLS_ONLY: OptionDef = OptionDef::flag(
    "calls-only",
    false,
    "Looks only at the functions whose signatures may change, and at their callers.",
);
const MODE: OptionDef = OptionDef::word(
    "mode",
    &["flat", "arg"],
    "`flat` spreads nested tuples; `arg` packs all data into one tuple after the token.",
);

pub(crate) fn passes() -> Vec<PassDef> {
    let doc = "Spreads or packs the parameters and results of private functions.";
    vec![PassDef::new("reshape", doc, &[MODE], |options| {
        let mode = [Mode::Flat, Mode::Arg][options.count(&MODE) as usize];
        Pass::module(move |module, stats| reshape(module, mode, stats))
    })]
}

/// The `copy-prop` pass, which moves a constant only where that pays on `target`.
pub fn copy_prop_pass(target: &dyn Target) -> PassDef {
    let doc = "Removes each parameter that is dead or only ever receives one value.";
    let pools_constants = target.pools_constants();
    PassDef::new("copy-prop", doc, &[BB_ONLY, CALLS_ONLY], move |options| {
        let (bb_only, calls_only) = (options.flag(&BB_ONLY), options.flag(&CALLS_ONLY));
        let settings = CopyProp { bb_only, calls_only, pools_constants };
        Pass::module(move |module, stats| copy_prop(module, settings, stats))
    })
}

/// The returns of `f`, unless an op that Ovir does not understand may return from it too.
fn returns(f: &Function) -> Option<Vec<Inst>> {
    let ends = || f.blocks(f.body()).iter().filter_map(|&block| f.insts(block).last().copied());
    let is_known = ends().all(|end| !matches!(f.op(end).meaning, Meaning::Unknown));
    is_known.then(|| ends().filter(|&end| matches!(f.op(end).meaning, Meaning::Return)).collect())
}
