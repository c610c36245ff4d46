//! The one lowering that spares the interpreter and the exporters from knowing about tokens,
//! `remem`, sizes in bytes and tuples.

use crate::ops::REMEM;
use crate::promote::{Signatures, flatten_tuples};
use crate::{sizes, tokens};
use ovir_ir::{Diagnostic, Module, Target};
use rayon::prelude::*;

/// What a module is lowered for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Purpose {
    /// An allocation still traps if its size in bytes overflows.
    Run,
    /// As for a run, but nothing is outside the module except what calls its entry.
    Native,
    /// What only computed a size in bytes is removed, and outside signatures do not change.
    Export,
}

/// Lowers a verified module. One that needs nothing is only scanned.
pub fn lower(module: &mut Module, purpose: Purpose, target: &dyn Target) -> Result<(), Diagnostic> {
    module.units_mut().for_each(|f| {
        let _ = tokens::drop_tokens(f);
        if f.all_insts().map(|inst| f.op(inst)).any(|op| op == &REMEM || sizes::typed(op).is_some())
        {
            let _ = tokens::remem_elim(f);
            sizes::drop_sizes(f, purpose);
        }
    });
    let outside = match purpose {
        Purpose::Run | Purpose::Native => Signatures::Spread,
        Purpose::Export => Signatures::Keep,
    };
    flatten_tuples(module, outside, target).map(drop)
}
