//! What an output format tells the optimizer.

use crate::{Op, Type};

/// A use of an op with one result, as far as its price can depend on it.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub op: Op,
    /// The type of the first operand, or of the result if there is none.
    pub operand: Type,
    pub result: Type,
    /// The bits of a constant, or of another op's first constant operand.
    pub constant: Option<u64>,
    /// Whether the op's [`poison`](crate::Pure::poison) condition, if any, is known not to hold.
    pub in_range: bool,
}

/// An output format, seen as a price list.
pub trait Target: Send + Sync {
    /// How many ops the format writes for `form`, the constants of an expansion included, or `None`
    /// if it cannot write it.
    fn size(&self, form: &Form) -> Option<u32>;

    /// Whether a constant takes no time to run, so that one copy at the entry should serve all uses.
    fn pools_constants(&self) -> bool;

    /// Whether it has types of tuples, for a module that only passes tuples along.
    fn has_tuples(&self) -> bool {
        true
    }

    /// Whether it writes an op that has a [body](crate::OpDef::body) as itself. If not, it is never
    /// asked the size of one, but that of each of its [parts](crate::Body::forms).
    fn has_defined_ops(&self) -> bool {
        false
    }

    /// Whether values of one name in a function are one variable, which is assigned more than once.
    fn has_variables(&self) -> bool {
        false
    }

    /// Whether it has tiles, or takes the loops that they are lowered to.
    fn takes_tiles(&self) -> bool {
        false
    }

    /// Whether a function may return more than one value.
    fn returns_several(&self) -> bool {
        true
    }
}

/// Ovir's own text, which writes each op as itself.
pub struct Native;

impl Target for Native {
    fn size(&self, _: &Form) -> Option<u32> {
        Some(1)
    }

    fn has_defined_ops(&self) -> bool {
        true
    }

    fn takes_tiles(&self) -> bool {
        true
    }

    fn pools_constants(&self) -> bool {
        true
    }
}
