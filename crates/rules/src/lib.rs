//! Ovir's rule language: parser and type checker.

mod rule;

pub use rule::{Expr, ExprKind, Literal, Rule, TypeBound, Variable};
