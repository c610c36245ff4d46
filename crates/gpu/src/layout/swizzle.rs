//! Where the lanes of a tile lie in shared memory.
//!
//! The tile lies row by row or column by column, with no padding. The banks repeat every 128 bytes,
//! so threads that read down a column would all meet in one. Each high bit of an offset in which
//! such neighbours differ therefore also flips one of the bits that pick among the eight vectors
//! of those 128 bytes. That map is linear too, and keeps each vector whole.

use super::{bits, cell_bytes, lane_count};
use crate::ops::VECTOR_BYTES;
use ovir_ir::Type;

/// The bytes that all the banks hold side by side.
const LINE_BYTES: u32 = 128;

#[derive(Clone, Debug)]
pub struct Swizzle {
    cell_bytes: u32,
    /// What each bit of a lane's number flips in its offset.
    offsets: Vec<u32>,
}

impl Swizzle {
    /// A tile in which lanes that differ by `minor` are adjacent. Each of `accesses` lists the bits
    /// of a lane in which the threads of a warp differ.
    pub fn new(ty: Type, minor: u32, accesses: &[&[u32]]) -> Self {
        let (size, cell_bytes) = (lane_count(ty), cell_bytes(ty));
        let plain = |bit| cell_bytes * if bit < minor { size / minor * bit } else { bit / minor };
        let mut offsets: Vec<_> = bits(size - 1).map(plain).collect();
        for access in accesses {
            let own = || access.iter().filter(|&&bit| bit != 0).map(|bit| bit.ilog2() as usize);
            let mut taken = 0;
            for bit in own() {
                let later: u32 = own().map(|bit| offsets[bit]).filter(|&o| o < LINE_BYTES).sum();
                let free = bits((LINE_BYTES - VECTOR_BYTES) & !(taken | later)).next();
                if offsets[bit].is_multiple_of(LINE_BYTES) {
                    offsets[bit] |= free.unwrap_or(0);
                }
                taken |= offsets[bit];
            }
        }
        Self { cell_bytes, offsets }
    }

    pub fn offset(&self, lane: u32) -> u32 {
        bits(lane).fold(0, |offset, bit| offset ^ self.offsets[bit.ilog2() as usize])
    }

    /// The bits of a lane that count through one vector, as far as they are among `allowed`.
    pub fn vector(&self, allowed: u32) -> Vec<u32> {
        let strides = bits(VECTOR_BYTES - self.cell_bytes);
        strides.map_while(|stride| bits(allowed).find(|&bit| self.offset(bit) == stride)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A matrix load reads one vector from each of eight rows at once.
    #[test]
    fn eight_rows_of_any_length_meet_in_no_bank() {
        for columns in [8, 16, 32, 64, 256] {
            let ty = Type::tile(&[32, columns.into()], Type::F16);
            let swizzle = Swizzle::new(ty, 1, &[&[1, 2, 4].map(|row| row * columns)]);
            let mut banks: Vec<_> =
                (8..16).map(|row| swizzle.offset(row * columns) % LINE_BYTES).collect();
            banks.sort();
            assert!(banks.into_iter().eq((0..8).map(|bank| bank * VECTOR_BYTES)));
            let mut offsets: Vec<_> = (0..32 * columns).map(|lane| swizzle.offset(lane)).collect();
            offsets.sort();
            assert!(offsets.into_iter().eq((0..32 * columns).map(|lane| lane * 2)));
            assert_eq!(swizzle.vector(7), [1, 2, 4]);
        }
    }
}
