//! Removes the stores that nothing reads.

use ovir_pass::PassDef;

pub(crate) fn passes() -> Vec<PassDef> {
    Vec::new()
}
