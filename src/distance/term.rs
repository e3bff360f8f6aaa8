//! The term that each native metric totals over the features.

use crate::data::Real;
use crate::runtime::math::power;
use crate::runtime::simd::*;

/// What one feature adds to the total of a pair. Two zeros add nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum Term {
    Square,
    /// A square with one rounding less: faster, but not the same bits on every machine.
    FusedSquare,
    Absolute,
    Largest,
    Power(f64),
    Unequal,
    /// A square, or nothing where either value is NaN.
    Present,
    Capped,
    /// The gap over the sum of both magnitudes.
    Relative,
}

/// Repeats the body for each term with `$term` a constant, so that the loops hold no branch.
macro_rules! specialized {
    ($term:ident => $body:expr) => {
        specialized!($term => $body; Square, FusedSquare, Absolute, Largest, Unequal, Present, Capped, Relative)
    };
    ($term:ident => $body:expr; $($name:ident),+) => {
        match $term {
            $(Term::$name => { let $term = Term::$name; $body })+
            Term::Power(exponent) => { let $term = Term::Power(exponent); $body }
        }
    };
}
pub(super) use specialized;

impl Term {
    #[inline(always)]
    pub(super) fn add<S: Simd, V: SimdFloat<S, Element = f64>>(self, total: V, a: V, b: V) -> V {
        let gap = a - b;
        let one = V::splat(a.token(), 1.0);
        match self {
            Self::Square => total + gap * gap,
            Self::FusedSquare => gap.mul_add(gap, total),
            Self::Absolute => total + gap.abs(),
            Self::Largest => total.max(gap.abs()),
            Self::Power(exponent) => total + power(gap.abs(), exponent),
            Self::Unequal => a.simd_eq(b).select(total, total + one),
            Self::Present => total + (gap * gap).max_precise(0.0),
            Self::Capped => total + gap.abs().min(one),
            Self::Relative => total + gap.abs() / a.simd_eq(b).select(one, a.abs() + b.abs()),
        }
    }

    /// The total over the first `p` values of two rows. Up to eight features are added in order,
    /// like the columns' kernel.
    pub fn total<T: Real>(self, a: &[T], b: &[T], p: usize) -> f64 {
        self.totals(a, [b], p)[0]
    }

    /// The same bits for several rows `b`, which share the loads of `a` and hide each other's waits.
    pub fn totals<T: Real, const N: usize>(self, a: &[T], b: [&[T]; N], p: usize) -> [f64; N] {
        let (term, mut totals) = (self, [0.0; N]);
        vectorized!(simd => specialized!(term => {
            let parts = partial_sums(simd, p, a, b, #[inline(always)] |totals, a, b| term.add(totals, a, b));
            for (total, parts) in totals.iter_mut().zip(parts) {
                *total = if term == Term::Largest { parts.reduce_max() } else { parts.to_array().iter().sum() };
            }
        }));
        totals
    }
}
