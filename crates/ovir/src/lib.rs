//! Ovir, a compiler workbench: it optimizes MLIR and Bril by equality saturation.
//!
//! A [`Workbench`] reads, optimizes, runs and writes. This adds a rule and applies it:
//!
//! ```
//! use ovir::{Format, RuleSource, Settings, Workbench};
//!
//! let program = "func.func @f(%x: i8) -> i8 {
//!   %0 = arith.subi %x, %x : i8
//!   return %0 : i8
//! }";
//! let rule = RuleSource::text("mine.rules", "rule cancel: (sub ?x ?x) => 0");
//! let settings = Settings { default_rules: false, rules: vec![rule], ..Settings::default() };
//!
//! let mut bench = Workbench::new();
//! let mut module = bench.read_text("f.mlir", program, Format::Mlir)?;
//! let pipeline = bench.pipeline("O2", &settings, Format::Mlir)?;
//! ovir::pass::Manager::default().run(&pipeline, &mut module)?;
//! let text = bench.write(module, Format::Mlir, Default::default())?;
//! assert!(text.contains("arith.constant 0 : i8"));
//! # Ok::<(), ovir::Error>(())
//! ```
//!
//! A dialect of your own joins through [`Workbench::register`], and [`cli::main`] then gives it
//! the whole command line. `docs/dialects.md` is the guide.

pub mod bench;
mod call_rules;
pub mod cli;
pub mod command;
mod costs;
mod error;
mod format;
pub mod fuzz;
mod launch;
mod settings;
mod trace;
mod workbench;

pub use costs::CostSource;
pub use error::Error;
pub use format::Format;
pub use launch::{JitKernels, Kernels, Verify};
pub use settings::{RuleSource, Settings};
pub use workbench::Workbench;

pub use {
    ovir_explain as explain, ovir_extract as extract, ovir_flow as flow, ovir_gpu as gpu,
    ovir_interp as interp, ovir_ir as ir, ovir_native as native, ovir_pass as pass,
    ovir_prove as prove, ovir_rules as rules, ovir_saturate as saturate, ovir_simplify as simplify,
    ovir_syntax as syntax,
};

/// Room for the parser and the printer, which recurse as deep as regions may nest.
const STACK_BYTES: usize = 256 << 20;

/// A pool of `threads`, or of one for each core if that is 0.
fn thread_pool(threads: usize) -> Result<rayon::ThreadPool, Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map_err(|error| Error::unlocated(format!("cannot start threads: {error}")))
}

/// The built-in dialects.
pub mod dialects {
    pub use {ovir_core as core, ovir_direct as direct, ovir_mem as mem, ovir_tile as tile};
}
