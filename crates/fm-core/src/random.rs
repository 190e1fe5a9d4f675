use rand::SeedableRng;

/// The generator behind all of `fm`'s randomness. Its output is the same on every platform.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// A place in a tree of independent random streams.
///
/// Randomness is a function of seed, purpose and index, so it depends on no backend, thread or
/// earlier draw: `Key::new(seed).purpose("batch").index(step).rng()`.
///
/// ```
/// use fm_core::{Distribution, Key, StandardNormal};
///
/// let draw = |key: Key| StandardNormal(2).draw(1, &mut key.rng());
/// let noise = Key::new(7).purpose("noise");
/// assert_eq!(draw(noise.index(0)), draw(noise.index(0)));
/// assert_ne!(draw(noise.index(0)), draw(noise.index(1)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u64);

impl Key {
    /// The root for `seed`.
    pub fn new(seed: u64) -> Self {
        Self(0).index(seed)
    }

    /// The branch called `name`.
    pub fn purpose(self, name: &str) -> Self {
        name.bytes().fold(self.index(u64::MAX), |key, byte| key.index(byte.into()))
    }

    /// The branch number `index`, such as a step or a sample.
    pub fn index(self, index: u64) -> Self {
        // SplitMix64's output function: a bijection in which every bit affects every other.
        let mut bits =
            self.0.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        Self(bits ^ (bits >> 31))
    }

    /// The stream at this place.
    pub fn rng(self) -> Rng {
        Rng::seed_from_u64(self.0)
    }
}
