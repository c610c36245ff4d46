//! What the benchmarks share: generated inputs, and the timing of whole processes.

mod mixed;
pub mod peers;

pub use mixed::mixed_module;
