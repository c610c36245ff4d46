//! Known bits, and how they pass through arithmetic.

/// The bits of a `u64` that are known to be clear, and those known to be set.
///
/// In [`Facts`](crate::Facts) every bit above the width is known to be clear. The arithmetic here
/// ignores the width, so its results mean nothing above it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Bits {
    pub zeros: u64,
    pub ones: u64,
}

/// The low `count` bits.
#[inline]
fn low(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

impl Bits {
    #[inline]
    pub const fn exactly(value: u64) -> Self {
        Self { zeros: !value, ones: value }
    }

    /// The leading bits that every number from `min` to `max` has.
    pub fn common_to(min: u64, max: u64) -> Self {
        Self::exactly(min).only(!low(u64::BITS - (min ^ max).leading_zeros()))
    }

    pub fn low_zeros(count: u32) -> Self {
        Self { zeros: low(count), ones: 0 }
    }

    /// Forgets the bits outside `mask`.
    pub fn only(self, mask: u64) -> Self {
        Self { zeros: self.zeros & mask, ones: self.ones & mask }
    }

    /// What either knows.
    pub fn meet(self, other: Self) -> Self {
        Self { zeros: self.zeros | other.zeros, ones: self.ones | other.ones }
    }

    /// What both know.
    pub fn join(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    fn known(self) -> u64 {
        self.zeros | self.ones
    }

    /// How many low bits are surely clear.
    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// The least number with these bits that is at least `bound`.
    pub fn least_from(self, bound: u64) -> Option<u64> {
        let Some(top_wrong) = (bound & self.zeros | !bound & self.ones).checked_ilog2() else {
            return Some(bound);
        };
        // Raising one bit at or above the highest wrong one frees all the bits below it.
        let raisable = !bound & !self.zeros & !low(top_wrong);
        let raised = 1u64.checked_shl(raisable.trailing_zeros())?;
        Some((bound | raised) & !(raised - 1) | self.ones)
    }

    /// The greatest number with these bits that is at most `bound`.
    pub fn greatest_to(self, bound: u64) -> Option<u64> {
        self.flipped().least_from(!bound).map(|least| !least)
    }

    fn flipped(self) -> Self {
        Self { zeros: self.ones, ones: self.zeros }
    }

    pub fn and(self, other: Self) -> Self {
        Self { zeros: self.zeros | other.zeros, ones: self.ones & other.ones }
    }

    pub fn or(self, other: Self) -> Self {
        self.flipped().and(other.flipped()).flipped()
    }

    pub fn xor(self, other: Self) -> Self {
        Self::exactly(self.ones ^ other.ones).only(self.known() & other.known())
    }

    /// A bit of the sum is known if both operands' are, and if the least and the greatest operands
    /// give the same carry into it.
    pub fn sum(self, other: Self) -> Self {
        let least = self.ones.wrapping_add(other.ones);
        let greatest = (!self.zeros).wrapping_add(!other.zeros);
        Self::exactly(least).only(self.known() & other.known() & !(least ^ greatest))
    }

    pub fn difference(self, other: Self) -> Self {
        self.flipped().sum(other).flipped()
    }

    /// The low bits of a product depend only on the low bits of its factors.
    pub fn product(self, other: Self) -> Self {
        let reach = |a: Self, b: Self| a.known().trailing_ones() + b.trailing_zeros();
        let known = reach(self, other).min(reach(other, self));
        Self::exactly(self.ones.wrapping_mul(other.ones)).only(low(known))
    }

    /// A remainder differs from its dividend by a multiple of the divisor.
    pub fn remainder(self, divisor: Self) -> Self {
        self.only(low(divisor.trailing_zeros()))
    }

    /// For a function that only moves and copies bits, and fills with zeros.
    pub fn moved(self, movement: impl Fn(u64) -> u64) -> Self {
        Self { zeros: !movement(!self.zeros), ones: movement(self.ones) }
    }
}
