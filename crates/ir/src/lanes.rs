//! The meanings of the ops that work across the lanes of a tile.
//!
//! A pure op needs none of this: on tiles of one shape it applies to each lane by itself. Lanes are
//! numbered in row-major order, and a scalar has one lane and an empty shape.

use crate::{Op, Signature, Type};

/// A total function from tiles and scalars to one of those.
pub struct Lanes {
    /// The types of the elements.
    pub signature: Signature,
    /// Whether it admits these shapes of the operands, and this shape of the result.
    pub admits: fn(&[&[i64]], &[i64]) -> bool,
    /// What `admits` asks for, to follow the word "needs".
    pub needs: &'static str,
    pub lane: Lane,
}

/// What one lane of the result holds.
#[derive(Clone, Copy)]
pub enum Lane {
    /// Its own number, which wraps.
    Number,
    /// A lane of the operand. From the shapes of the operand and of the result, the function gives
    /// how many lanes of the operand a step along each dimension of the result passes.
    Moved(fn(&[i64], &[i64]) -> [i64; 2]),
    /// The operand's lanes along its [`AXIS`](crate::attr::AXIS), combined in any order.
    Reduced(Arithmetic),
    /// The third operand's lane, plus the products of a row of the first and a column of the second,
    /// in any order. Factors are first widened to the type of the result.
    Dot { widen: Arithmetic, multiply: Arithmetic, add: Arithmetic },
}

/// One operation, as the pure op that does it on each kind of number.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    pub integer: Op,
    pub float: Op,
}

impl Arithmetic {
    /// The op for the elements of `ty`.
    pub fn on(self, ty: Type) -> Op {
        let is_float = ty.element().scalar().is_some_and(crate::Scalar::is_float);
        if is_float { self.float } else { self.integer }
    }
}

impl Lanes {
    /// Checks one use. An error continues a sentence that starts with the op's name.
    pub fn check(&self, operands: &[Type], result: Type) -> Result<(), String> {
        self.signature.check(operands.iter().map(|ty| ty.element()), result.element())?;
        let shapes: Vec<_> = operands.iter().map(|ty| ty.shape()).collect();
        if (self.admits)(&shapes, result.shape()) {
            return Ok(());
        }
        Err(format!("needs {}, but has {} -> {result}", self.needs, Type::list(operands)))
    }
}
