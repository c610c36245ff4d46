//! The layout that suits each kind of op: an access to global memory, a product, a reduction.

use super::solve::Facts;
use super::steps::Steps;
use super::{ID_BITS, Layout, WARP_BITS, bits, cell_bytes, compress, lane_count, width};
use crate::ops::VECTOR_BYTES;
use ovir_ir::{Function, Inst, Masked, Type, Value, attr};

/// Global memory moves in sectors of this many bytes.
const SECTOR_BYTES: u32 = 32;

/// The lanes that a load or a store touches.
pub struct Access {
    /// The type of the tile that it moves.
    ty: Type,
    pointers: Steps,
    mask: Option<Steps>,
}

impl Access {
    pub(super) fn of(f: &Function, inst: Inst, steps: &Facts<Steps>) -> Self {
        let known = |value: Value| steps[value].unwrap_or_else(|| Steps::unknown(f.ty(value)));
        let pointers = f.operands(inst)[0];
        let cell = f.ty(pointers).element().cell().expect("an access is through pointers");
        let (ty, mask) = (f.ty(pointers).with_element(cell), Self::mask(f, inst).map(known));
        Self { ty, pointers: known(pointers), mask }
    }

    pub fn mask(f: &Function, inst: Inst) -> Option<Value> {
        f.operands(inst).get(f.op(inst).interface::<Masked>()?.0).copied()
    }

    /// The bits of a lane that count through one vector, as far as they are among `allowed`.
    pub fn vector(&self, allowed: u32) -> Vec<u32> {
        let cell = cell_bytes(self.ty);
        let is_level = |&bit: &u32| self.mask.is_none_or(|mask| mask.step(bit) == Some(0));
        let by = |stride: u32| self.bit_with_step(stride, allowed).filter(is_level);
        let mut vector: Vec<_> = bits(VECTOR_BYTES - cell).map_while(by).collect();
        let is_aligned = |vector: &[u32]| {
            self.pointers.zeros_without(vector.iter().sum()) >= (cell << vector.len()).ilog2()
        };
        while !is_aligned(&vector) && vector.pop().is_some() {}
        vector
    }

    fn bit_with_step(&self, step: u32, allowed: u32) -> Option<u32> {
        bits(allowed).find(|&bit| self.pointers.step(bit) == Some(step.into()))
    }

    /// The bit in which neighbours in memory differ: the lowest of a column's, or of a row's.
    pub fn minor(&self) -> u32 {
        let rows = lane_count(self.ty) - width(self.ty);
        self.bit_with_step(cell_bytes(self.ty), rows & width(self.ty)).unwrap_or(1)
    }

    /// Each thread takes a vector, and consecutive threads take consecutive vectors.
    pub fn coalesced(&self, threads: u32) -> Layout {
        let size = lane_count(self.ty);
        spread(size, threads, self.minor(), 1 << self.vector(size - 1).len())
    }

    /// Whether `layout` moves whole sectors, or else as much at once as any layout could.
    pub fn suits(&self, layout: Layout, threads: u32) -> bool {
        let run = |layout: Layout| {
            let vector: u32 = self.vector(layout.register_bits()).iter().sum();
            let together = vector + layout.bases[..WARP_BITS].iter().sum::<u32>();
            let order = from_minor(layout.size, self.minor());
            cell_bytes(self.ty) << order.take_while(|bit| together & bit != 0).count()
        };
        run(layout) >= run(self.coalesced(threads)).min(SECTOR_BYTES)
    }
}

/// The bits of a lane's number, from `minor` upwards and then round.
fn from_minor(size: u32, minor: u32) -> impl Iterator<Item = u32> {
    bits((size - 1) & !(minor - 1)).chain(bits(minor - 1))
}

/// Deals runs of `vector` lanes to the threads in turn: shorter ones, if some would get none.
fn spread(size: u32, threads: u32, minor: u32, vector: u32) -> Layout {
    let run = vector.min(size / threads).max(1);
    Layout::new(size, threads, from_minor(size, minor).skip(run.ilog2() as usize))
}

/// For a tile that nothing has a wish about.
pub fn plain(ty: Type, threads: u32) -> Layout {
    spread(lane_count(ty), threads, 1, VECTOR_BYTES / cell_bytes(ty))
}

/// A `dot` of M by K and K by N.
pub struct Product {
    pub m: u32,
    pub n: u32,
    pub k: u32,
    pub uses_tensor_cores: bool,
}

impl Product {
    /// The M, N and K of one [tensor-core multiply](crate::ops::MMA).
    pub const UNIT: [u32; 3] = [16, 8, 16];

    pub fn of(f: &Function, dot: Inst) -> Self {
        let (left, sum) = (f.ty(f.operands(dot)[0]), f.ty(f.result(dot)));
        let (n, k) = (width(sum), width(left));
        let m = lane_count(sum) / n;
        let uses_tensor_cores = [Type::F16, Type::BF16].contains(&left.element())
            && sum.element() == Type::F32
            && [m, n, k].into_iter().zip(Self::UNIT).all(|(size, least)| size >= least);
        Self { m, n, k, uses_tensor_cores }
    }

    /// The layout of the sum. Each thread's share is kept square, so that it reads the least of the
    /// operands, unless warps are to keep `whole_rows`.
    pub fn sum(&self, threads: u32, whole_rows: bool) -> Layout {
        let Self { m, n, .. } = *self;
        // The bits that are left to deal out, and the rows and columns that a share has besides.
        let (mut bases, mut rows, mut columns, least): (Vec<_>, Vec<_>, Vec<_>, _);
        if self.uses_tensor_cores {
            bases = vec![2, 4, n, 2 * n, 4 * n];
            least = [Self::UNIT[0], Self::UNIT[1]];
            (rows, columns) = (bits((m - least[0]) * n).collect(), bits(n - least[1]).collect());
        } else {
            // Eight neighbours read a vector each from a row of the right operand, and so use
            // every bank once. They all read the same of the left one.
            least = [1, (m * n / threads).clamp(1, 4).min(n)];
            (rows, columns) = (bits((m - 1) * n).collect(), bits(n - least[1]).collect());
            bases = columns.drain(..columns.len().min(3)).collect();
            bases.extend(rows.drain(..rows.len().min(WARP_BITS - bases.len())));
        }
        while bases.len() < ID_BITS {
            let is_tall = whole_rows || least[0] << rows.len() >= least[1] << columns.len();
            let [first, second] =
                if is_tall { [&mut rows, &mut columns] } else { [&mut columns, &mut rows] };
            bases.push(first.pop().or_else(|| second.pop()).unwrap_or(0));
        }
        Layout::new(m * n, threads, bases)
    }

    /// The layouts in which each thread has what its share of `sum` needs of the two operands.
    pub fn operands(&self, sum: Layout) -> [Layout; 2] {
        let Self { m, n, k, .. } = *self;
        let mut left = sum.through(m * k, |lane| lane / n * k);
        let mut right = sum.through(k * n, |lane| lane % n);
        if self.uses_tensor_cores {
            left.bases[..WARP_BITS].copy_from_slice(&[2, 4, k, 2 * k, 4 * k]);
            right.bases[..WARP_BITS].copy_from_slice(&[2 * n, 4 * n, 1, 2, 4]);
        }
        [left, right]
    }
}

/// A reduction, as the bits of a lane's number that it folds away.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub folded: u32,
    kept: u32,
}

impl Reduction {
    pub fn of(f: &Function, inst: Inst) -> Self {
        let ty = f.ty(f.operands(inst)[0]);
        let (all, across) = (lane_count(ty) - 1, width(ty) - 1);
        let is_across = f.attrs(inst).number(attr::AXIS) == Some(ty.shape().len() as u64 - 1);
        let folded = if is_across { across } else { all - across };
        Self { folded, kept: all - folded }
    }

    /// The lane of the result that `lane` goes into.
    pub fn target(self, lane: u32) -> u32 {
        compress(lane, self.kept)
    }

    /// Where the result is left, for an operand in `layout`.
    pub fn result(self, layout: Layout) -> Layout {
        layout.through(self.target(self.kept) + 1, |lane| self.target(lane))
    }

    /// The layout of a tile whose rows hold what each warp has for one lane of the result, and the
    /// length of those rows.
    pub fn partials(self, layout: Layout) -> (Layout, u32) {
        let across_warps = layout.bases[WARP_BITS..].iter().sum::<u32>() & self.folded;
        let parts = 1 << across_warps.count_ones();
        let size = self.result(layout).size * parts;
        (
            layout.through(size, |lane| self.target(lane) * parts + compress(lane, across_warps)),
            parts,
        )
    }
}
