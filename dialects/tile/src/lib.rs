//! `tile`, Ovir's dialect for kernels: programs that work on tiles of fixed shape, launched over a
//! grid. The pure ops of `core` apply to each lane of a tile, so only the rest is here.

mod lower;
pub mod ops;
mod shapes;
pub mod shared;
mod syntax;
mod verify;

use ovir_pass::Dialect;

/// The number of warps that run one program on a GPU: an attribute of a kernel.
pub const WARPS: &str = "tile.warps";
/// How many trips of a loop are in flight at once on a GPU: an attribute of a kernel.
pub const STAGES: &str = "tile.stages";
/// What an integer, or a pointer's address in bytes, is a multiple of: an attribute of a kernel's
/// parameter.
pub const MULTIPLE_OF: &str = "tile.multiple_of";

/// Marks an op without results that only makes the threads of a program work together. The
/// reference runs a program as one thread, and so leaves it out.
pub struct AmongThreads;

pub fn dialect() -> Dialect {
    Dialect {
        ops: ops::OPS.to_vec(),
        rule_files: &[
            ("tile/shapes.rules", include_str!("../rules/shapes.rules")),
            ("tile/repeats.rules", include_str!("../rules/repeats.rules")),
        ],
        passes: shared::passes(),
        lowering: Some(lower::pass()),
    }
}
