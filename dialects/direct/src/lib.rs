//! `direct`, Ovir's direct-style dialect: calls that return values, and structured control flow.

pub mod build;
mod cps;
mod flow;
mod inline;
pub mod ops;
pub mod syntax;
mod tail_recursion;
mod verify;

/// Every op of the dialect.
pub fn ops() -> impl Iterator<Item = ovir_ir::Op> {
    ops::OPS.iter().copied()
}

/// Every pass of the dialect.
pub fn passes() -> Vec<ovir_pass::PassDef> {
    [inline::pass(), inline::recursion_pass(), tail_recursion::pass()]
        .into_iter()
        .chain(cps::passes())
        .collect()
}
