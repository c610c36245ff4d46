//! `ssa-constr`: turns cells of memory into values.

use ovir_pass::PassDef;

pub(crate) fn passes() -> Vec<PassDef> {
    Vec::new()
}
