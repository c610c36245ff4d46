//! Tests and proves Ovir's rewrite rules against the meanings of their ops.
//!
//! | Function | Says |
//! | --- | --- |
//! | [`test()`] | In a few milliseconds, whether a counterexample turns up. None is no proof. |
//! | [`test_calls`] | The same for a rule about the functions of a program. |
//! | [`prove`] | At which types the rule is proved. |
//! | [`replay`] | Whether the interpreter agrees with a counterexample. |
//! | [`warnings`] | Which rules are redundant, never fire, or grow the e-graph for ever. |

mod calls;
mod candidates;
mod claim;
mod counterexample;
mod encoder;
mod folding;
mod inputs;
mod instances;
mod lanes;
mod lints;
mod memory;
mod prover;
mod random;
mod replay;
mod tape;
mod tester;
mod verdict;

pub use calls::test_calls;
pub use claim::Claim;
pub use counterexample::{Counterexample, Value};
pub use lints::warnings;
pub use memory::Place;
pub use ovir_solve::smt::{self, Solver};
pub use prover::{Settings, prove, test};
pub use replay::replay;
pub use verdict::{Doubt, Failure, Instance, Means, Verdict};
