//! Tile kernels on a GPU: their lowering to per-thread code, PTX, and the engines that run it.
//!
//! A [`Compiler`] holds the whole way. It runs the passes on tiles, chooses layouts, lowers the kernel
//! to the function that one thread runs, and optimizes that with the ordinary rules. The simulator
//! runs that same function, and PTX only spells it.

mod assume;
mod compiler;
mod cuda;
mod kernel;
mod layout;
mod lower;
pub mod ops;
mod order;
mod ptx;
mod sim;

pub use assume::Assumption;
pub use compiler::{Architecture, Compiler, Kernels, Options, Staged};
pub use cuda::{Cuda, Device};
pub use kernel::Kernel;
pub use layout::{CONVERT, pass as layout_pass};
pub use sim::{Simulator, simulate};
