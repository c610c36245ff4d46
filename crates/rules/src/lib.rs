//! Ovir's rule language: parser and type checker.
//!
//! [`parse`] turns a file into checked [`Rule`]s, each of which displays as text that parses back.
//! [`Costs`] reads cost files, which have the same tokens.

mod calls;
mod costs;
mod cursor;
mod define;
mod finish;
mod infer;
mod lexer;
mod memory;
mod names;
mod parser;
mod print;
mod rule;
mod shapes;

pub use calls::Call;
pub use costs::{Costs, Measure};
pub use names::short as op_name;
pub use ovir_ir::Numeral as Literal;
pub use parser::parse;
pub use rule::{Callee, Expr, ExprKind, Rule, TypeBound, Variable};
pub use shapes::{Shape, ShapeTree, Shapes};
