//! The call graph, and the inliner that the passes over calls share.
//!
//! [`inline`] decides callees first, on sizes alone, and only then copies anything. A pass supplies
//! the policy; what is legal is decided here, from the ops' meanings.

mod expand;
mod graph;
mod inliner;
mod slots;
mod traits;
mod wrappers;

pub use graph::{CallGraph, calls_of_itself};
pub use inliner::{Candidate, OP_LIMIT, inline, inline_into_itself};
pub use slots::Slots;
pub use wrappers::{forward_to, forwarded_call, private_variant, wrapper};
