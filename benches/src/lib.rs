//! What the benchmarks share: generated inputs, and the timing of whole processes.

pub mod calls;
mod front_end;
mod mixed;
pub mod peers;
mod strains;
mod text;
pub mod versus_c;

pub use front_end::{Control, FrontEndModule, front_end_module};
pub use mixed::mixed_module;
pub use strains::{STRAINS, Strain};
