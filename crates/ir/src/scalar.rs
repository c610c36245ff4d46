//! The machine numbers that primitives compute with, and their encoding in a `u64`.

use half::{bf16, f16};

/// A kind of machine number. A value of one is its bit pattern, zero-extended to a `u64`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Scalar {
    /// An integer of 1 to 64 bits.
    Int(u8),
    F16,
    BF16,
    F32,
    F64,
}

impl Scalar {
    pub const BOOL: Self = Self::Int(1);

    #[inline]
    pub const fn width(self) -> u32 {
        match self {
            Self::Int(width) => width as u32,
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        !matches!(self, Self::Int(_))
    }

    /// All ones.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    /// The top bit, which is also the least signed integer.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// Reads `bits` as a two's-complement integer.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.width();
        ((bits << unused) as i64) >> unused
    }

    /// The number that `bits` stands for, exactly if this is a float.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            Self::Int(_) => self.signed(bits) as f64,
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::BF16 => bf16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    /// The nearest float, ties to even; or for an integer, `x` truncated and saturated.
    #[inline]
    pub fn round(self, x: f64) -> u64 {
        match self {
            Self::Int(_) => {
                let max = (self.mask() >> 1) as i64;
                (x as i64).clamp(!max, max) as u64 & self.mask()
            }
            Self::F16 => f16::from_f32(narrow_to_odd(x)).to_bits().into(),
            Self::BF16 => bf16::from_f32(narrow_to_odd(x)).to_bits().into(),
            Self::F32 => (x as f32).to_bits().into(),
            Self::F64 => x.to_bits(),
        }
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        self.is_float() && self.to_f64(bits).is_nan()
    }

    /// Whether two bit patterns are one value: all NaNs are, and `-0.0` is not `0.0`.
    pub fn same(self, a: u64, b: u64) -> bool {
        a == b || (self.is_nan(a) && self.is_nan(b))
    }
}

/// Rounds to the neighbour with an odd last bit, after which a second rounding to fewer bits gives
/// what a single one would have.
fn narrow_to_odd(x: f64) -> f32 {
    let nearest = x as f32;
    if x.is_nan() || f64::from(nearest) == x {
        return nearest;
    }
    let overshot = f64::from(nearest).abs() > x.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshot)) | 1)
}

#[cfg(test)]
mod tests {
    use super::Scalar::{BF16, F16};

    /// Going through the nearest `f32` would make a tie of each neighbour of a midpoint.
    #[test]
    fn every_half_float_midpoint_rounds_once() {
        for half in [F16, BF16] {
            for below in 0..half.round(f64::INFINITY) - 1 {
                let midpoint = half.to_f64(below).midpoint(half.to_f64(below + 1));
                let inputs = [midpoint.next_down(), midpoint, midpoint.next_up()];
                let expected = [below, below.next_multiple_of(2), below + 1];
                assert_eq!(inputs.map(|x| half.round(x)), expected);
                assert_eq!(inputs.map(|x| half.round(-x) ^ half.sign_bit()), expected);
            }
        }
    }

    #[test]
    fn rounding_overflows_and_underflows() {
        let inputs = [65520f64.next_down(), 65520.0, 1e300, 1e-300, -1e-300];
        assert_eq!(inputs.map(|x| F16.round(x)), [0x7BFF, 0x7C00, 0x7C00, 0, 0x8000]);
        assert_eq!([1e300, 1e-300].map(|x| BF16.round(x)), [0x7F80, 0]);
    }
}
