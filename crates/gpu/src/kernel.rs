//! A kernel as one thread sees it: what the lowering hands to an engine.

use ovir_ir::Function;

pub struct Kernel {
    /// What each thread runs, with the parameters of the tile kernel and no results.
    ///
    /// It is one region of blocks, with no calls. Its values are numbers and pointers into global
    /// memory. Its ops are constants, `undef`, pure ops, `mem.lea`, jumps, branches, switches,
    /// `return`, `unreachable`, `assert`, `expect` and the [thread ops](crate::ops). Each has the
    /// location of the tile op that it comes from.
    pub function: Function,
    /// The threads of a block: a power of two, and at least a warp.
    pub threads: u32,
    /// The size of a block's shared memory, which starts unwritten.
    pub shared_bytes: u32,
}
