//! Layouts: which thread holds which lanes of a tile.
//!
//! Sizes are powers of two, so a lane's row-major number is a vector of bits, and a layout is a
//! linear map over GF(2) to it from the bits of a thread's id and of a register's number. Each bit
//! of the id goes to one bit of the lane, or to none, and threads that differ only there hold
//! copies. The lane's other bits number the registers, so the id's part says it all. Shapes play no
//! part: a reshape keeps its layout, and a transposition or a broadcast is one more linear map.

mod choose;
mod homes;
mod plan;
mod print;
mod solve;
mod steps;
mod swizzle;

pub(crate) use choose::{Access, Product, Reduction};
pub use plan::CONVERT;
pub(crate) use plan::Plan;
pub use print::pass;
pub(crate) use solve::solve;
pub(crate) use swizzle::Swizzle;

use crate::ops::WARP;
use ovir_ir::{DataLayout, Function, Inst, Lane, Meaning, Type};

/// A block has at most 1,024 threads.
pub(crate) const ID_BITS: usize = 10;
/// The low bits of an id, which tell the threads of a warp apart.
pub(crate) const WARP_BITS: usize = WARP.ilog2() as usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Layout {
    /// How many lanes the tile has.
    pub size: u32,
    /// What each bit of a thread's id adds to the number of a lane: a power of two, or 0.
    pub bases: [u32; ID_BITS],
}

impl Layout {
    /// Every thread has its own copy of a scalar.
    pub const SCALAR: Self = Self { size: 1, bases: [0; ID_BITS] };

    /// Gives the bits of an id the first of `bases`. If those run out, threads hold copies.
    pub fn new(size: u32, threads: u32, bases: impl IntoIterator<Item = u32>) -> Self {
        let mut bases = bases.into_iter().take(threads.ilog2() as usize).fuse();
        Self { size, bases: std::array::from_fn(|_| bases.next().unwrap_or(0)) }
    }

    /// The layout of a tile of `size` lanes, in which a thread has lane `map(i)` for each lane `i`
    /// that it has here. `map` must be linear.
    pub fn through(self, size: u32, map: impl Fn(u32) -> u32) -> Self {
        Self { size, bases: self.bases.map(map) }
    }

    /// The bits of a lane that tell a thread's registers apart.
    pub fn register_bits(self) -> u32 {
        self.bases.iter().fold(self.size - 1, |rest, base| rest & !base)
    }

    /// The lanes of thread 0, in the order of its registers. A register is known by that lane.
    pub fn registers(self) -> impl Iterator<Item = u32> + Clone {
        submasks(self.register_bits())
    }

    /// The position among the [registers](Self::registers) of the one that holds `lane`.
    pub fn position(self, lane: u32) -> usize {
        compress(lane, self.register_bits()) as usize
    }

    /// The bits of an id that are clear in just one of the threads which hold a lane.
    pub fn copy_bits(self, threads: u32) -> u32 {
        bits(threads - 1).filter(|bit| self.bases[bit.ilog2() as usize] == 0).sum()
    }
}

/// Each bit of `mask` by itself, from the lowest.
pub(crate) fn bits(mask: u32) -> impl Iterator<Item = u32> + Clone {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest & rest.wrapping_neg())
}

/// Every number made of bits of `mask`, from 0 upwards.
pub(crate) fn submasks(mask: u32) -> impl Iterator<Item = u32> + Clone {
    std::iter::successors(Some(0), move |&last: &u32| {
        (last != mask).then(|| last.wrapping_sub(mask) & mask)
    })
}

/// The bits of `number` that `mask` picks, moved down to lie side by side.
pub(crate) fn compress(number: u32, mask: u32) -> u32 {
    bits(mask).zip(0..).map(|(bit, place)| u32::from(number & bit != 0) << place).sum()
}

/// Every number made of `bits`, in the order of counting with the first as the lowest digit.
pub(crate) fn span(bits: &[u32]) -> impl Iterator<Item = u32> + Clone {
    (0..1 << bits.len()).map(|count| {
        bits.iter().zip(0..).filter(|(_, digit)| count >> digit & 1 == 1).map(|(bit, _)| bit).sum()
    })
}

pub(crate) fn lane_count(ty: Type) -> u32 {
    ty.lane_count() as u32
}

/// The size of the last dimension.
pub(crate) fn width(ty: Type) -> u32 {
    ty.shape().last().map_or(1, |&size| size as u32)
}

/// The bytes that one lane takes in memory.
pub(crate) fn cell_bytes(ty: Type) -> u32 {
    DataLayout::DEFAULT.of(ty.element()).map_or(1, |cell| cell.size as u32)
}

/// What `inst` puts in a lane, if it works across lanes.
pub(crate) fn lane_of(f: &Function, inst: Inst) -> Option<Lane> {
    match &f.op(inst).meaning {
        Meaning::Lanes(lanes) => Some(lanes.lane),
        _ => None,
    }
}

/// If `inst` only moves lanes: the linear map from a lane of its result to that of its operand.
pub(crate) fn source_lane(f: &Function, inst: Inst) -> Option<impl Fn(u32) -> u32 + use<>> {
    let Lane::Moved(strides) = lane_of(f, inst)? else { return None };
    let (from, to) = (f.ty(f.operands(inst)[0]), f.ty(f.result(inst)));
    let [down, across] = strides(from.shape(), to.shape()).map(|stride| stride as u32);
    let columns = if to.shape().len() == 2 { width(to) } else { 1 };
    Some(move |lane| lane / columns * down + lane % columns * across)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_and_registers_cover_each_lane_once_but_for_copies() {
        let (threads, layout) = (64, Layout::new(256, 64, [4, 8, 0, 128, 32]));
        let mut holders = [0; 256];
        for id in (0..threads).filter(|id| id & layout.copy_bits(threads) == 0) {
            let own: u32 = bits(id).map(|bit| layout.bases[bit.ilog2() as usize]).sum();
            for (position, register) in layout.registers().enumerate() {
                assert_eq!(layout.position(own | register), position);
                holders[(own | register) as usize] += 1;
            }
        }
        assert_eq!(holders, [1; 256]);
    }
}
