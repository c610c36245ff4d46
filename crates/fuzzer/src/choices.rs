//! Where the generator's decisions come from: a tape of bytes while that lasts, and then a seed.
//!
//! Each decision reads its own two bytes, so a coverage-guided fuzzer that changes a few of them
//! changes that decision and keeps all those before it.

use crate::numbers;
use fastrand::Rng;
use ovir_ir::Type;
use std::ops::RangeBounds;

pub(crate) struct Choices {
    tape: std::vec::IntoIter<[u8; 2]>,
    rng: Rng,
}

impl Choices {
    pub fn new(tape: &[u8], seed: u64) -> Self {
        Self { tape: Vec::from(tape.as_chunks().0).into_iter(), rng: Rng::with_seed(seed) }
    }

    /// The source for one decision.
    fn next(&mut self) -> &mut Rng {
        if let Some(bytes) = self.tape.next() {
            self.rng.seed(u16::from_le_bytes(bytes).into());
        }
        &mut self.rng
    }

    pub fn bool(&mut self) -> bool {
        self.next().bool()
    }

    pub fn u8(&mut self, range: impl RangeBounds<u8>) -> u8 {
        self.next().u8(range)
    }

    pub fn u32(&mut self, range: impl RangeBounds<u32>) -> u32 {
        self.next().u32(range)
    }

    pub fn u64(&mut self, range: impl RangeBounds<u64>) -> u64 {
        self.next().u64(range)
    }

    /// The bits of a signed number.
    pub fn signed(&mut self, range: impl RangeBounds<i64>) -> u64 {
        self.next().i64(range).cast_unsigned()
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        numbers::pick(self.next(), items)
    }

    /// The bits of a constant of the scalar type `ty`.
    pub fn constant(&mut self, ty: Type) -> u64 {
        numbers::constant(self.next(), ty)
    }
}
