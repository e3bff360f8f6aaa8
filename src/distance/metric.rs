//! Each native metric is three steps: embed the rows, total a term over the features, finish.

use strum::EnumString;

use super::Boolean;
use super::term::Term;
use crate::data::Row;
use crate::ensure;
use crate::error::{Error, Result};
use crate::runtime::simd::{dot, larger};

/// Unit vectors with a lower squared distance differ only by rounding. Indices that divide by
/// distances or take their logarithms would make much of that.
pub const PARALLEL: f64 = 1e-27;
/// Outside this, a total of Minkowski's powers has overflowed or underflowed, or nearly so.
pub const PLAIN_POWERS: std::ops::Range<f64> = 1e-290..1e290;

#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Metric {
    Euclidean,
    SqEuclidean,
    Manhattan,
    Chebyshev,
    Minkowski(f64),
    Cosine,
    Correlation,
    Hamming,
    /// Its space finishes the number of unequal features with the sizes of both sets.
    #[strum(disabled)]
    Boolean(Boolean),
    Canberra,
    /// On values from 0. Its space divides the total by the sum of both rows.
    BrayCurtis,
    Haversine,
    /// On numbers scaled to a range of 1, and categories coded as whole numbers.
    Gower,
}

impl Metric {
    /// `exponent` is Minkowski's.
    pub fn parse(name: &str, exponent: f64) -> Result<Self> {
        let metric = name.parse().or_else(|_| name.parse().map(Self::Boolean));
        let metric = metric.map_err(|_| Error::Invalid(format!("unknown metric '{name}'")))?;
        if !matches!(metric, Self::Minkowski(_)) {
            return Ok(metric);
        }
        ensure!(exponent > 0.0, "the Minkowski exponent p is {exponent}; it must be positive");
        Ok(match exponent {
            1.0 => Self::Manhattan,
            2.0 => Self::Euclidean,
            f64::INFINITY => Self::Chebyshev,
            _ => Self::Minkowski(exponent),
        })
    }

    pub fn term(self) -> Term {
        match self {
            Self::Manhattan | Self::BrayCurtis => Term::Absolute,
            Self::Chebyshev => Term::Largest,
            Self::Minkowski(exponent) => Term::Power(exponent),
            Self::Hamming | Self::Boolean(_) => Term::Unequal,
            Self::Canberra => Term::Relative,
            Self::Gower => Term::Capped,
            _ => Term::Square,
        }
    }

    /// The distance, from the total over `p` features.
    #[inline(always)]
    pub fn finish(self, total: f64, p: usize) -> f64 {
        match self {
            Self::Euclidean => total.sqrt(),
            Self::SqEuclidean
            | Self::Manhattan
            | Self::Chebyshev
            | Self::BrayCurtis
            | Self::Boolean(_) => total,
            Self::Minkowski(exponent) => total.powf(exponent.recip()),
            Self::Cosine | Self::Correlation => {
                coarse(if total < PARALLEL { 0.0 } else { 0.5 * total })
            }
            Self::Canberra => coarse(total),
            Self::Hamming | Self::Gower => total / p as f64,
            Self::Haversine => 2.0 * (0.5 * total.sqrt()).min(1.0).asin(),
        }
    }

    /// The same, from the `gaps` in each feature if Minkowski's powers have left their range.
    #[inline(always)]
    pub fn finish_gaps<I: Iterator<Item = f64> + Clone>(
        self,
        total: f64,
        p: usize,
        gaps: impl FnOnce() -> I,
    ) -> f64 {
        match self {
            Self::Minkowski(exponent) if !PLAIN_POWERS.contains(&total) => {
                rescaled(exponent, gaps())
            }
            _ => self.finish(total, p),
        }
    }

    /// [`Self::finish`] for a line of totals, in vectors. False, with the line as it was, where the
    /// caller must do that: the distance needs more than the total, or has no such plain loop.
    pub fn finish_line(self, line: &mut [f64], p: usize) -> bool {
        macro_rules! all {
            ($metric:expr) => {
                vectorized!(_ => for total in line {
                    *total = $metric.finish(*total, p);
                })
            };
        }
        match self {
            Self::SqEuclidean | Self::Manhattan | Self::Chebyshev => {}
            Self::Euclidean => all!(Self::Euclidean),
            Self::Hamming | Self::Gower => all!(Self::Hamming),
            Self::Canberra => all!(Self::Canberra),
            Self::Cosine | Self::Correlation => all!(Self::Cosine),
            Self::Minkowski(_) | Self::BrayCurtis | Self::Boolean(_) | Self::Haversine => {
                return false;
            }
        }
        true
    }

    /// The squared Euclidean distance between embedded rows that are this far apart, for
    /// [`Term::Square`].
    #[inline(always)]
    pub fn squared(self, distance: f64) -> f64 {
        match self {
            Self::SqEuclidean => distance,
            Self::Cosine | Self::Correlation => 2.0 * distance + PARALLEL,
            Self::Haversine => {
                (2.0 * (0.5 * distance).min(std::f64::consts::FRAC_PI_2).sin()).powi(2)
            }
            _ => distance * distance,
        }
    }

    /// Whether [`Self::embed`] changes the rows.
    pub fn embeds(self) -> bool {
        matches!(self, Self::Cosine | Self::Correlation | Self::Haversine | Self::Boolean(_))
    }

    /// The number of features of an embedded row.
    pub fn width(self, p: usize) -> Result<usize> {
        if self != Self::Haversine {
            return Ok(p);
        }
        ensure!(p == 2, "haversine needs 2 columns, latitude and longitude in radians; X has {p}");
        Ok(3)
    }

    /// Refuses a small exponent under which distances, or their squares, could overflow.
    pub fn check_range(self, magnitude: f64, p: usize) -> Result<()> {
        if let Self::Minkowski(exponent) = self {
            ensure!(
                magnitude * (p as f64).powf(exponent.recip()) < 1e140,
                "the Minkowski exponent p is {exponent}, so distances in {p} features could pass 1e140; raise it"
            );
        }
        Ok(())
    }

    /// Embeds row `number`. False means a zero row under the cosine, which has no direction.
    pub fn embed(self, number: usize, row: &[f64], out: &mut [f64]) -> Result<bool> {
        match self {
            Self::Cosine => return Ok(normalize(row, 0.0, out)),
            Self::Correlation => {
                ensure!(
                    row.iter().any(|&value| value != row[0]),
                    "row {number} of X is constant, so its correlation with others is undefined"
                );
                let offset = row.iter().map(|value| value - row[0]).sum::<f64>() / row.len() as f64;
                normalize(row, row[0] + offset, out);
            }
            Self::Boolean(_) => {
                out.iter_mut().zip(row).for_each(|(out, &x)| *out = f64::from(x != 0.0))
            }
            Self::Haversine => {
                ensure!(
                    row[0].abs() < std::f64::consts::FRAC_PI_2 + 1e-4,
                    "row {number} of X has latitude {}; haversine needs latitude, then longitude, in radians",
                    row[0]
                );
                let ((height, radius), (y, x)) = (row[0].sin_cos(), row[1].sin_cos());
                out.copy_from_slice(&[radius * x, radius * y, height]);
            }
            _ => out.copy_from_slice(row),
        }
        Ok(true)
    }
}

/// Rounded to about 13 digits. Division spoils the last bits, which must not order what ties on
/// paper: counts often do, and so do all rows without a feature in common.
#[inline(always)]
fn coarse(distance: f64) -> f64 {
    f64::from_bits((distance.to_bits() + 0x3ff) & !0x7ff)
}

/// Bray and Curtis's distance, from the Manhattan one and each row's sum. Zero rows are copies.
#[inline(always)]
pub fn bray_curtis(total: f64, sums: &[f64], i: Row, j: Row) -> f64 {
    if total == 0.0 { 0.0 } else { coarse(total / (sums[i as usize] + sums[j as usize])) }
}

/// Minkowski's distance from the `gaps` in each feature, at any scale.
fn rescaled(exponent: f64, gaps: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = gaps.clone().map(f64::abs).fold(f64::MIN_POSITIVE, larger);
    let total: f64 = gaps.map(|gap| (gap.abs() / largest).powf(exponent)).sum();
    largest * total.powf(exponent.recip())
}

/// Writes the unit vector along `row - mean`, or zeros and false if there is none.
fn normalize(row: &[f64], mean: f64, out: &mut [f64]) -> bool {
    vectorized!(simd => {
        for (out, value) in out.iter_mut().zip(row) {
            *out = value - mean;
        }
        let mut square = dot(simd, out, out);
        if !(1e-280..1e280).contains(&square) {
            if out.iter().all(|&value| value == 0.0) {
                return false;
            }
            let largest = out.iter().fold(0.0, |largest, value| value.abs().max(largest));
            out.iter_mut().for_each(|value| *value /= largest);
            square = dot(simd, out, out);
        }
        let norm = square.sqrt();
        for value in out {
            *value /= norm;
        }
        true
    })
}
