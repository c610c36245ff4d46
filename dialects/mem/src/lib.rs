//! `mem`, Ovir's memory dialect: pointers and shaped buffers, their allocation and access.
//!
//! Effects are ordered by their position, or by a token once `add-mem` has run.

mod dead_stores;
mod lower;
pub mod ops;
pub mod promote;
mod rule_files;
pub mod signatures;
pub mod sizes;
pub mod syntax;
pub mod tokens;

pub use lower::{Purpose, lower};
pub use rule_files::RULE_FILES;

/// Every op of the dialect.
pub fn ops() -> impl Iterator<Item = ovir_ir::Op> {
    ops::OPS.iter().copied()
}

/// Every pass of the dialect.
pub fn passes() -> Vec<ovir_pass::PassDef> {
    [
        tokens::passes(),
        sizes::passes(),
        promote::passes(),
        signatures::passes(),
        vec![dead_stores::pass()],
    ]
    .concat()
}
