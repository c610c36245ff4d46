//! Ovir's one view of control flow.
//!
//! [`Flow`] joins a function's blocks and nested regions into one petgraph graph. Dominance,
//! loops, SSA construction and placement are written once against it, so each works alike on
//! branches and on structured ops.

mod dominators;
mod duplicate;
mod edit;
mod flatten;
mod flow;
mod frontier;
mod graph_dominators;
mod loops;
mod natural_loops;
mod params;
mod placement;
pub mod ssa;
mod token_order;
pub mod tokens;
mod uniform;
mod variables;
mod verify;

pub use duplicate::Duplicator;
pub use edit::{Edit, Point, split_edge, take_successor};
pub use flatten::{add_ops_around, enclose, flatten, flatten_around_exits};
pub use flow::{Flow, Incoming, Segment};
pub use frontier::Frontiers;
pub use graph_dominators::immediate_dominators;
pub use loops::Loops;
pub use natural_loops::Loop;
pub use params::remove_params;
pub use placement::Placement;
pub use uniform::{Join, replace_uniform};
pub use variables::{Variable, is_transparent, resolve_variables};
pub use verify::{is_ordered, verify, verify_in};
