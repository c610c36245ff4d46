//! Tile kernels on a GPU: their lowering to per-thread code, PTX, and the engines that run it.

mod kernel;
pub mod ops;

pub use kernel::Kernel;
