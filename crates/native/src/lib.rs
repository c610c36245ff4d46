//! Native code: a JIT on Cranelift, and LLVM IR.
//!
//! [`Program::new`] legalizes a lowered module once, into a small `machine` form. It knows an op only
//! by its [`Meaning`](ovir_ir::Meaning). [`Jit`] and [`Program::to_llvm`] each just spell that form.
//!
//! ```
//! use ovir_interp::Limits;
//! use ovir_native::{Jit, JitOptions, Program};
//!
//! fn run_main(program: &Program) -> Result<(), Box<dyn std::error::Error>> {
//!     let mut jit = Jit::new(program, JitOptions::default())?;
//!     let args = program.parse_args(&["42", "true"])?;
//!     let results = jit.run_trusted(&args, &Limits::default(), &mut std::io::stdout())?;
//!     results.iter().for_each(|result| println!("{result}"));
//!     Ok(())
//! }
//! ```
//!
//! Native code checks no access to memory. The interpreter does.

mod failure;
mod jit;
mod legalize;
mod llvm;
mod machine;

pub use jit::{Jit, JitOptions};
pub use machine::Program;
