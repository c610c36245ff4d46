//! What an op may list among its [interfaces](crate::OpDef::interfaces) to tell the framework more
//! than its meaning does.

use crate::Op;

/// An op that runs its one region once. The region may have any number of blocks, so the op makes
/// room for branches where a single block is all that is allowed.
pub struct Scope {
    /// The yield that ends the region.
    pub leave: Op,
}

/// Marks an [unknown](crate::Meaning::Unknown) op whose regions are code that runs in order. Any
/// other's may be graphs, in which the verifier lets a value be used before it is defined.
pub struct Sequential;

/// Marks an op whose region cannot be lowered once it holds control flow, though it is still valid.
pub struct Straight;

/// The op that a call of a function value becomes once its callee is known.
pub struct NamedCall(pub Op);

/// Marks a call that is handed a continuation: the rest of its block. If that only returns the
/// results, the call is a [tail call](crate::Function::is_tail_call) and keeps no frame.
pub struct PassesContinuation;

/// Marks an [unknown](crate::Meaning::Unknown) op that may read any memory and may trap, but does
/// nothing else. It keeps its place, and goes if nothing uses its results.
pub struct OnlyReads;

/// An op whose operands from this one on are optional, and do nothing if this one is all true.
pub struct Masked(pub usize);

/// Marks an [unknown](crate::Meaning::Unknown) op that runs its [`KERNEL`](crate::attr::KERNEL) once
/// for each point of a grid. Its operands are the sizes of the grid, and then the arguments.
pub struct Launches;

impl Launches {
    /// How many dimensions a grid has.
    pub const AXES: usize = 3;
}
