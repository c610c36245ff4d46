//! The passes about tokens and about sizes in bytes.

use ovir_pass::PassDef;

pub(crate) fn passes() -> Vec<PassDef> {
    Vec::new()
}
