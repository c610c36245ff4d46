//! The thread ops: what a per-thread function needs besides arithmetic, branches and `mem.lea`.
//!
//! Each is an effect to the optimizer, so it stays in the skeleton and in its order.
//!
//! A *warp* is [`WARP`] threads with consecutive ids, and a thread's *lane* is its id modulo that.
//! A *mask* is an `i1`; where it does not hold, no memory is touched and no address need be valid.
//! An *offset* is an `i32` count of bytes into the block's shared memory. A *vector* is a power of
//! two of values of one type, which lie in consecutive cells, take at most [`VECTOR_BYTES`] and
//! are aligned to their whole size. All of a warp must run a *collective* op together.

use ovir_ir::{Meaning, OpDef, ops};

pub const WARP: u32 = 32;
pub const VECTOR_BYTES: u32 = 16;

/// The number that picks one of the grid's three axes.
pub const AXIS: &str = "axis";
/// The number of bytes that an asynchronous copy moves: 4, 8 or 16.
pub const BYTES: &str = "bytes";
/// The number of groups of copies that may be left in flight.
pub const PENDING: &str = "pending";
/// A unit on [`LOAD_MATRICES`].
pub const TRANSPOSED: &str = "transposed";

const fn op(name: &'static str, doc: &'static str) -> OpDef {
    OpDef::new(name, doc, Meaning::Unknown)
}

ops! {
    THREAD_ID = op("gpu.thread_id", "`() -> i32`: the thread's number in its block.");
    BLOCK_ID = op("gpu.block_id", "`() {axis} -> i32`: the block's position in the grid.");
    BLOCKS = op("gpu.blocks", "`() {axis} -> i32`: the size of the grid.");
    BARRIER = op("gpu.barrier",
        "Waits for every thread of the block to come to this same op, and orders their accesses to \
         shared and global memory around it. It does not wait for asynchronous copies.");
    SHUFFLE = op("gpu.shuffle",
        "`(value, flip: i32) -> value`, collective: the value that lane `lane ^ flip` gave.");

    LOAD = op("gpu.load",
        "`(pointer, mask, others...) -> vector`: reads global memory, or if masked gives the others.");
    STORE = op("gpu.store", "`(pointer, mask, vector...)`: writes global memory.");
    ATOMIC_ADD = op("gpu.atomic_add", "`(pointer, mask, value)`: adds to a cell of global memory.");
    LOAD_SHARED = op("gpu.load_shared", "`(offset) -> vector`: reads shared memory.");
    STORE_SHARED = op("gpu.store_shared", "`(offset, mask, vector...)`: writes shared memory.");

    COPY_ASYNC = op("gpu.copy_async",
        "`(offset, pointer, mask) {bytes}`: starts to copy aligned bytes from global to shared \
         memory. If masked it writes zeros. It may read and write at any time until it has landed.");
    COMMIT = op("gpu.commit",
        "Makes a group of the copies that this thread has started since its last commit, even of none.");
    WAIT = op("gpu.wait",
        "`() {pending}`: waits until all but this thread's newest `pending` groups have landed. \
         Another thread may read what they wrote after the next barrier.");

    LOAD_MATRICES = op("gpu.load_matrices",
        "`(offset) {transposed} -> 2, 4 or 8 values of 16 bits`, collective: reads 1, 2 or 4 matrices \
         of 8 by 8. Row `r` of matrix `m` is the aligned 16 bytes at the offset that lane `8m + r` \
         gave. Result `2m + i` is its cell in row `lane / 4` and column `2 (lane % 4) + i`, or if \
         transposed in that column and row.");
    MMA = op("gpu.mma",
        "`(a0..a7, b0..b3: f16 or bf16, c0..c3: f32) -> d0..d3: f32`, collective: D = A B + C, where A \
         is 16 by 16 and B is 16 by 8. With `g = lane / 4` and `t = 2 (lane % 4)`: \
         `a[i] = A[g + 8 (i / 2 % 2)][t + i % 2 + 8 (i / 4)]`, `b[i] = B[t + i % 2 + 8 (i / 2)][g]`, \
         and `c[i] = C[g + 8 (i / 2)][t + i % 2]`, as for `d`.");
}
