//! Equality saturation on egg.
//!
//! Control flow and effects stay in a skeleton, and all else floats in one [`EGraph`] a function:
//!
//! 1. `build` walks the dominator tree, adding each floating op and rewriting it at once.
//! 2. `rewrite` goes on over the whole graph, with one `matcher` for all rules.
//! 3. `choose` has `ovir_extract` pick a node for each class, counting shared work once, and
//!    work in loops by its `weights`.
//! 4. `plan` serves each value with a form that is in scope, and places the copies.
//! 5. `emit` writes the plan back into the function.
//!
//! An [`Observer`] sees each e-graph between the last two.

mod analysis;
mod build;
mod callees;
mod choose;
mod cost;
mod emit;
mod journal;
mod language;
mod matcher;
mod observe;
mod pass;
mod plan;
mod rewrite;
mod script;
mod weights;

pub use analysis::{ClassData, Knowledge};
pub use cost::CostModel;
pub use egg;
pub use journal::{Account, Journal, Limit, Reason, Refusal, Union};
pub use language::{Head, Node};
pub use matcher::Match;
pub use observe::{Definition, Observer, Output, Role, Run};
pub use ovir_rules::Measure;
pub use pass::{Saturation, Saturator};
pub use rewrite::{Budget, Stop};

pub type EGraph = egg::EGraph<Node, Knowledge>;

/// A rewrite written in Rust against egg's own interface.
pub type Rewrite = egg::Rewrite<Node, Knowledge>;
