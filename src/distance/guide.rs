//! Coordinates that bound a space's distances, by which searches prune.

use super::term::Term;
use super::{Dense, Metric};
use crate::runtime::simd::*;

#[derive(Clone, Copy)]
pub struct Guide<'a> {
    pub dense: &'a Dense<'a>,
    pub gauge: Gauge,
    /// The least and the most that the gauge makes of a distance of 1, give or take `error`.
    stretch: [f64; 2],
    error: f64,
}

impl<'a> Guide<'a> {
    /// `None` under a metric that no gauge bounds.
    pub(super) fn new(dense: &'a Dense<'a>) -> Option<Self> {
        let exact = |gauge| Self { dense, gauge, stretch: [1.0; 2], error: 0.0 };
        Some(match dense.metric {
            Metric::Manhattan => exact(Gauge::Sum),
            Metric::Chebyshev => exact(Gauge::Largest),
            Metric::Gower => Self { stretch: [dense.p as f64; 2], ..exact(Gauge::Capped) },
            Metric::Minkowski(exponent) => {
                let (gauge, root) = match exponent.recip() {
                    ..0.25 => (Gauge::Largest, 0.0),
                    0.25..0.75 => (Gauge::Squares, 0.5),
                    _ => (Gauge::Sum, 1.0),
                };
                // Hölder's inequality. The error covers squares that underflow.
                let factor = (dense.p as f64).powf(root - exponent.recip());
                Self { dense, gauge, stretch: [factor.min(1.0), factor.max(1.0)], error: 1e-150 }
            }
            _ => dense.is_euclidean().then(|| exact(Gauge::Squares))?,
        })
    }

    /// By `images` whose gaps differ from the true ones by at most `error` in all.
    pub(super) fn by_images(images: &'a Dense<'a>, error: f64) -> Option<Self> {
        Self::new(images).map(|guide| Self { error: error + 1e-150, ..guide })
    }

    /// Whether a distance is [`Metric::finish`] of its total.
    pub fn is_exact(&self) -> bool {
        self.error == 0.0
    }

    /// Whether few of the rows within a [`Self::reach`] are beyond its distance.
    pub fn is_tight(&self) -> bool {
        self.stretch[1] < 2.0 * self.stretch[0]
    }

    /// The most that the total of two rows can be within this `distance`.
    #[inline(always)]
    pub fn reach(&self, distance: f64) -> f64 {
        self.total(distance * self.stretch[1] + self.error)
    }

    /// The least that their [`Gauge::length`] can be beyond it.
    pub fn span(&self, distance: f64) -> f64 {
        self.gauge.length(self.total(distance * self.stretch[0])) - 2.0 * self.error
    }

    #[inline(always)]
    fn total(&self, distance: f64) -> f64 {
        if self.gauge == Gauge::Squares { self.dense.metric.squared(distance) } else { distance }
    }
}

/// A total over the gaps in each feature.
#[derive(Clone, Copy, PartialEq)]
pub enum Gauge {
    Squares,
    Sum,
    Largest,
    Capped,
}

/// Repeats the body for each gauge with `$gauge` a constant, so that its loops hold no branch.
macro_rules! gauged {
    ($gauge:ident = $value:expr => $body:expr) => {
        gauged!($gauge = $value => $body; Squares, Sum, Largest, Capped)
    };
    ($gauge:ident = $value:expr => $body:expr; $($name:ident),+) => {
        match $value {
            $($crate::distance::Gauge::$name => { let $gauge = $crate::distance::Gauge::$name; $body })+
        }
    };
}
pub(crate) use gauged;

impl Gauge {
    /// A total as a length that obeys the triangle inequality.
    #[inline(always)]
    pub fn length(self, total: f64) -> f64 {
        if self == Self::Squares { total.sqrt() } else { total }
    }

    #[inline(always)]
    pub fn add(self, total: f64, gap: f64) -> f64 {
        match self {
            Self::Squares => total + gap * gap,
            Self::Sum => total + gap.abs(),
            Self::Largest => larger(total, gap.abs()),
            Self::Capped => total + smaller(gap.abs(), 1.0),
        }
    }

    #[inline(always)]
    pub fn add_eight<S: Simd>(self, totals: f64x8<S>, gaps: f64x8<S>) -> f64x8<S> {
        let term = match self {
            Self::Squares => Term::Square,
            Self::Sum => Term::Absolute,
            Self::Largest => Term::Largest,
            Self::Capped => Term::Capped,
        };
        term.add(totals, gaps, f64x8::splat(gaps.simd, 0.0))
    }

    /// The total between two points.
    #[inline(always)]
    pub fn between<S: Simd>(self, simd: S, a: &[f64], b: &[f64]) -> f64 {
        match self {
            Self::Largest => a.iter().zip(b).fold(0.0, |total, (a, b)| self.add(total, a - b)),
            _ => sum_of(simd, a, b, |a, b| self.add(-0.0, a - b)),
        }
    }
}
