//! Measures pipelines, and other people's optimizers, on programs. `docs/benchmarking.md` is the
//! manual.
//!
//! A [`Benchmark`] takes each [`Input`] through each [`Contender`] in three phases:
//!
//! 1. `compile` makes the result's text, and `judge` reads that back, counts it, and holds its run
//!    against the source's. Programs go in parallel.
//! 2. `ablate` does the same with each pass or rule left out.
//! 3. `clock` times the compilations and the native code, with nothing else running.

mod ablate;
mod clock;
mod compile;
mod input;
mod judge;
mod run;

pub use compile::{Contender, Method, Parts};
pub use input::Input;
pub use ovir_measure::*;
pub use run::{Benchmark, Progress};
