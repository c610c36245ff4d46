//! Random numbers that are the same in every run and every release.

/// The SplitMix64 generator.
#[derive(Default)]
pub struct Random(u64);

impl Random {
    /// A generator whose numbers depend on `words` alone.
    pub fn hash(words: [u64; 4]) -> Self {
        words.into_iter().fold(Self(0), |mut random, word| Self(random.bits() ^ word))
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (((self.bits() >> 32) * bound as u64) >> 32) as usize
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}
