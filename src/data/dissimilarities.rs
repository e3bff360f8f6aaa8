//! Distances that the user computed: a square matrix, or its condensed upper triangle.

use std::ops::Range;

use super::{Real, Row, spell};
use crate::ensure;
use crate::error::Result;
use crate::runtime::memory::prefetch_index;
use crate::runtime::simd::*;
use crate::runtime::{Job, spans};

/// The asymmetry allowed, relative to the largest entry. Matrices made from single-precision dot
/// products have nearly this much.
const ASYMMETRY: f64 = 1e-4;
/// Rows that are checked together.
const BAND: usize = 128;

/// Rounding below zero counts as zero.
#[inline(always)]
pub fn as_distance(entry: impl Real) -> f64 {
    larger(entry.into(), 0.0)
}

#[derive(Clone, Copy)]
pub struct Dissimilarities<'a, T> {
    values: &'a [T],
    pub n: usize,
    square: bool,
}

impl<'a, T: Real> Dissimilarities<'a, T> {
    /// Checks the shape. The values are checked by [`Self::check`].
    pub fn new(values: &'a [T], shape: &[usize]) -> Result<Self> {
        let square = shape.len() != 1;
        let n = if square { values.len().isqrt() } else { (2 * values.len()).isqrt() + 1 };
        ensure!(
            n > 0 && (shape == [n, n] || shape == [n * (n - 1) / 2]),
            "a precomputed distance matrix must be square, or condensed to n(n - 1)/2 values; \
             got shape {shape:?}"
        );
        Ok(Self { values, n, square })
    }

    /// The entries of row `i` to the right of the diagonal.
    #[inline]
    pub fn after(&self, i: usize) -> &'a [T] {
        &self.values[self.start(i)..][..self.n - i - 1]
    }

    #[inline(always)]
    fn start(&self, i: usize) -> usize {
        if self.square { i * self.n + i + 1 } else { i * self.n - i * (i + 1) / 2 }
    }

    /// What a later row's number is added to, for the place of its entry in row `i`.
    #[inline(always)]
    pub fn origin(&self, i: Row) -> usize {
        self.start(i as usize).wrapping_sub(i as usize + 1)
    }

    /// The entry at such a place.
    #[inline(always)]
    pub fn at(&self, place: usize) -> f64 {
        as_distance(self.values[place])
    }

    #[inline(always)]
    pub fn prefetch_at(&self, place: usize) {
        prefetch_index(self.values, place);
    }

    /// The upper triangle decides.
    #[inline]
    pub fn get(&self, i: Row, j: Row) -> f64 {
        if i == j { 0.0 } else { self.at(self.origin(i.min(j)).wrapping_add(i.max(j) as usize)) }
    }

    /// A whole row of a square matrix.
    fn line(&self, i: usize) -> Option<&'a [T]> {
        self.square.then(|| &self.values[i * self.n..][..self.n])
    }

    /// Fails unless the matrix is finite, non-negative, symmetric and zero on its diagonal, up
    /// to rounding.
    pub fn check(&self, job: &Job) -> Result<()> {
        const NAME: &str = "the precomputed distance matrix";
        let bands = job
            .map(spans(0..self.n, BAND), |band| Ok(vectorized!(simd => self.survey(simd, band))))?;
        let [lowest, largest, asymmetry, total] =
            [0, 1, 2, 3].map(|at| bands.iter().map(move |band| band[at]));
        let (lowest, largest) = (lowest.fold(0.0, f64::min), largest.fold(0.0, f64::max));
        let size = largest.max(-lowest);
        let (rounding, tolerance) = (100.0 * T::EPSILON * size, ASYMMETRY * size);
        if total.sum::<f64>() != 0.0
            && let Some((i, j, value)) = self.find(|value, _| !value.is_finite())
        {
            ensure!(false, "{NAME} contains {} at row {i}, column {j}", spell(value));
        }
        for (i, value) in (0..self.n).filter_map(|i| Some((i, self.line(i)?[i].into()))) {
            ensure!(
                f64::abs(value) <= rounding,
                "{NAME} contains non-zero elements on the diagonal ({value} at row {i}). If it holds \
                 similarities, convert them to distances"
            );
        }
        if lowest < -rounding
            && let Some((i, j, value)) = self.find(|value, _| value < -rounding)
        {
            ensure!(false, "Negative values in data: {NAME} has {value} at row {i}, column {j}");
        }
        if asymmetry.fold(0.0, f64::max) > tolerance
            && let Some((i, j, _)) = self.find(|value, mirror| (value - mirror).abs() > tolerance)
        {
            ensure!(false, "{NAME} is not symmetric: entries ({i}, {j}) and ({j}, {i}) differ");
        }
        ensure!(size <= 1e140, "{NAME} has values up to {size:e}; rescale it to below 1e140");
        Ok(())
    }

    /// Over some rows from the diagonal on, and their mirror image: the least and the largest
    /// entry, the largest asymmetry, and zero unless an entry is not finite.
    #[inline(always)]
    fn survey<S: Simd>(&self, simd: S, band: Range<usize>) -> [f64; 4] {
        let mut seen = [f64x8::splat(simd, 0.0); 4];
        let whole = if self.square { self.n - self.n % LANES } else { 0 };
        // Square blocks, so that both they and their mirror images are read in whole cache lines.
        for columns in spans(band.start..whole, BAND) {
            for i in (band.start..band.end.min(whole)).step_by(LANES) {
                for j in (columns.start.max(i)..columns.end).step_by(LANES) {
                    let mut below = [seen[0]; LANES];
                    for (r, below) in below.iter_mut().enumerate() {
                        prefetch_index(self.values, (j + r + BAND) * self.n + i);
                        prefetch_index(self.values, (i + r) * self.n + j + BAND);
                        *below = padded(simd, &self.values[(j + r) * self.n + i..][..LANES]);
                    }
                    for (r, &mirror) in transposed(below).iter().enumerate() {
                        note(
                            &mut seen,
                            padded(simd, &self.values[(i + r) * self.n + j..][..LANES]),
                            mirror,
                        );
                    }
                }
            }
        }
        for i in band {
            if self.square {
                for j in whole.max(i)..self.n {
                    let [value, mirror] =
                        [i * self.n + j, j * self.n + i].map(|at| self.values[at].into());
                    note(&mut seen, f64x8::splat(simd, value), f64x8::splat(simd, mirror));
                }
            } else {
                for values in self.after(i).chunks(LANES) {
                    note(&mut seen, padded(simd, values), padded(simd, values));
                }
            }
        }
        [seen[0].reduce_min(), seen[1].reduce_max(), seen[2].reduce_max(), seen[3].reduce_sum()]
    }

    /// The first entry for which `test` holds of it and its mirror image.
    fn find(&self, test: impl Fn(f64, f64) -> bool) -> Option<(usize, usize, f64)> {
        let entry = |i: usize, j: usize| {
            self.line(i)
                .map_or_else(|| self.after(i.min(j))[i.abs_diff(j) - 1], |line| line[j])
                .into()
        };
        let pairs = (0..self.n)
            .flat_map(|i| (if self.square { 0 } else { i + 1 }..self.n).map(move |j| (i, j)));
        pairs.map(|(i, j)| (i, j, entry(i, j))).find(|&(i, j, value)| test(value, entry(j, i)))
    }
}

#[inline(always)]
fn note<S: Simd>(seen: &mut [f64x8<S>; 4], values: f64x8<S>, mirror: f64x8<S>) {
    let gaps = values - mirror;
    *seen = [
        seen[0].min(values.min(mirror)),
        seen[1].max(values.max(mirror)),
        seen[2].max(gaps.abs()),
        seen[3] + gaps * 0.0,
    ];
}
