//! What each op costs in upstream MLIR.

use crate::expand::expand;
use crate::export::native_part;
use ovir_ir::{Attrs, Form, Function, Loc, Meaning, NewInst, Slot, Substitution, Target};
use ovir_ir::{Op, Type};
use rustc_hash::FxHashMap;
use std::cell::Cell;

/// Upstream MLIR as an output format.
pub struct Upstream;

impl Target for Upstream {
    fn size(&self, form: &Form) -> Option<u32> {
        if native_part(form.operand).or(native_part(form.result)).is_some() {
            return None;
        }
        match &form.op.meaning {
            Meaning::Pure(pure)
                if form.op.upstream.is_none() || (pure.poison.is_some() && !form.in_range) =>
            {
                Some(remembered(form, || expanded_size(form, pure.signature.operands)))
            }
            Meaning::Undefined | Meaning::Unknown => Some(1),
            _ => form.op.upstream.map(|_| 1),
        }
    }

    fn pools_constants(&self) -> bool {
        true
    }
}

/// The size of an expansion, which depends only on the op and its types, and is asked for often.
fn remembered(form: &Form, size: impl FnOnce() -> u32) -> u32 {
    thread_local!(static SIZES: Cell<FxHashMap<(Op, Type, Type), u32>> = Cell::default());
    let mut sizes = SIZES.take();
    let size = *sizes.entry((form.op, form.operand, form.result)).or_insert_with(size);
    SIZES.set(sizes);
    size
}

/// Expands one use in a function of its own and counts, so that the price is always what is written.
fn expanded_size(form: &Form, slots: &[Slot]) -> u32 {
    let mut f = Function::new(&ovir_ir::MODULE, Attrs::EMPTY, Loc::UNKNOWN);
    let block = f.add_block(f.body());
    let type_of = |slot: Slot| match slot {
        Slot::Fixed(ty) => ty,
        _ if slot == slots[0] => form.operand,
        _ => form.result,
    };
    let operands: Vec<_> = slots.iter().map(|&slot| f.add_param(block, type_of(slot))).collect();
    let new = NewInst::new(form.op, Loc::UNKNOWN);
    let inst = f.create(NewInst { operands: &operands, results: &[form.result], ..new });
    expand(&mut f, block, inst, &mut Substitution::default());
    f.insts(block).len() as u32
}
