//! Ovir's reference interpreter. It knows an op only by its [`Meaning`](ovir_ir::Meaning), and
//! checks every division and every access to memory.
//!
//! ```
//! use ovir_interp::{Limits, Program};
//!
//! fn run_main(module: &ovir_ir::Module) -> Result<(), Box<dyn std::error::Error>> {
//!     let program = Program::new(module)?;
//!     let main = program.entry("main")?;
//!     let args = main.parse_args(&["42", "true"])?;
//!     let outcome = main.run(&args, &Limits::default(), &mut std::io::stdout())?;
//!     outcome.results.iter().for_each(|result| println!("{result}"));
//!     Ok(())
//! }
//! ```
//!
//! On its first call, a function goes through `compile` to the register `bytecode` that the
//! `machine` runs against the `heap`.

mod bytecode;
mod compile;
mod datum;
mod heap;
mod launch;
mod machine;
mod outcome;
mod program;
mod tail_calls;
mod verified;
mod wording;

pub use compile::is_runnable;
pub use datum::Datum;
pub use launch::{Argument, Launcher, Reference};
pub use outcome::{Limit, Limits, Outcome, Stop};
pub use program::{Entry, Program};
pub use tail_calls::TailCalls;
pub use verified::Verified;
pub use wording::Usage;
