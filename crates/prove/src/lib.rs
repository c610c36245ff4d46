//! Tests Ovir's rewrite rules against the meanings of their ops.
//!
//! [`test()`] looks for inputs on which a rule's two sides differ. Finding none is evidence, and
//! no proof.

mod counterexample;
mod inputs;
mod instances;
mod memory;
mod random;
mod tape;
mod tester;

pub use counterexample::{Counterexample, Value};
pub use memory::Place;
pub use tester::{Effort, test, test_with};
