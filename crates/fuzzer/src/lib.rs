//! A seeded generator of programs that are valid, end, and never trap.
//!
//! Pure ops, checks and calls come from a registry's definitions and shapes from the left sides of
//! rules, so a new one is covered with no work here. Only a [`Profile::Native`] program may fail a
//! check. No result depends on the bits of a NaN, nor on how a maths library rounds.

mod audit;
mod build;
mod choices;
mod fingerprint;
mod generator;
mod hazards;
mod kernels;
mod mutate;
mod numbers;
mod profile;
mod reduce;

pub use audit::{Audit, Audited, FalseUnion};
pub use fingerprint::Tracker;
pub use generator::Generator;
pub use numbers::input;
pub use profile::Profile;
pub use reduce::{reduce, reduce_until};
