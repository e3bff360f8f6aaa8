//! The few nearest candidates of eight queries at once, kept without a branch for each.
//!
//! A key is a candidate's value on a screen, with its position in the low bits. Each key passes
//! through a sorting network of the lists. They know no exact distance and no rule for ties, so
//! they are a little longer than needed, and the caller settles the order. Only on a coarse screen,
//! with ranks for positions, is their order the true one.

use crate::runtime::Octet;
use crate::runtime::simd::*;

/// The keys at one place of eight lists that have no candidate there yet.
pub const EMPTY: Octet = Octet([f64::INFINITY; LANES]);

/// The low bits that hold a position.
#[derive(Clone, Copy)]
pub struct Keys(u64);

impl Keys {
    pub fn among(positions: usize) -> Self {
        Self(positions.next_power_of_two() as u64 - 1)
    }

    /// Of the row at `position`. They are infinite where its `values` are.
    #[inline(always)]
    pub fn of<S: Simd>(self, values: f64x8<S>, position: usize) -> f64x8<S> {
        let keys = self.of_plain(values.max(0.0).abs(), position);
        values.simd_lt(f64::INFINITY).select(keys, values)
    }

    /// The same for finite values without a sign.
    #[inline(always)]
    pub fn of_plain<S: Simd>(self, values: f64x8<S>, position: usize) -> f64x8<S> {
        f64x8::from_bits((values.to_bits() & !self.0) | position as u64)
    }

    /// No candidate that the lists have dropped has a lower value than this.
    #[inline(always)]
    pub fn cutoff<S: Simd>(self, simd: S, lists: &[Octet]) -> f64x8<S> {
        f64x8::from_bits(load(simd, &lists[lists.len() - 1].0).to_bits() & !self.0)
    }

    /// At least the values of the candidates at one place.
    #[inline(always)]
    pub fn ceiling<S: Simd>(self, simd: S, place: &Octet) -> f64x8<S> {
        // Arithmetic on the subnormal key of a zero would be slow.
        load(simd, &place.0).max(f64::MIN_POSITIVE)
            * (1.0 + 2.0 * (self.0 + 1) as f64 * f64::EPSILON)
    }

    /// At most the candidate's value, and its position.
    #[inline(always)]
    pub fn split(self, key: f64) -> (f64, usize) {
        (f64::from_bits(key.to_bits() & !self.0), (key.to_bits() & self.0) as usize)
    }
}

/// Offers a key to each of the lists.
#[inline(always)]
pub fn insert<S: Simd>(lists: &mut [Octet], mut keys: f64x8<S>) {
    for place in lists {
        let old = load(keys.simd, &place.0);
        store(old.min(keys), &mut place.0);
        keys = old.max(keys);
    }
}
