//! The passes that rewrite signatures and their calls.

use ovir_pass::PassDef;

pub(crate) fn passes() -> Vec<PassDef> {
    Vec::new()
}
