//! `mem`, Ovir's memory dialect: pointers and shaped buffers, their allocation and access.
//!
//! Effects are ordered by their position.

pub mod ops;
pub mod syntax;

/// Every op of the dialect.
pub fn ops() -> impl Iterator<Item = ovir_ir::Op> {
    ops::OPS.iter().copied()
}
