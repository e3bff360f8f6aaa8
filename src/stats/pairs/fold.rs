//! Folds of a strip of distances: down its columns, and across its lines.

use crate::distance::STRIP;
use crate::runtime::simd::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    Sum,
    /// The sum of squares.
    Squares,
    Min,
    Max,
}

impl Fold {
    #[inline(always)]
    pub fn empty(self) -> f64 {
        if self == Self::Min { f64::INFINITY } else { 0.0 }
    }

    #[inline(always)]
    pub fn add<S: Simd>(self, total: f64x8<S>, distances: f64x8<S>, weights: f64x8<S>) -> f64x8<S> {
        match self {
            Self::Sum => distances.mul_add(weights, total),
            Self::Squares => (distances * distances).mul_add(weights, total),
            _ => self.merge(total, distances),
        }
    }

    #[inline(always)]
    pub fn merge<S: Simd>(self, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        match self {
            Self::Sum | Self::Squares => a + b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
        }
    }

    /// Merges one more value, of some weight.
    #[inline(always)]
    pub fn include(self, total: f64, value: f64, weight: f64) -> f64 {
        match self {
            Self::Sum | Self::Squares => total + weight * value,
            Self::Min => smaller(total, value),
            Self::Max => larger(total, value),
        }
    }
}

/// Folds a line for each of the `weights` into the columns' `running` values. The `lines` come
/// with their stride.
#[inline(always)]
pub fn down<S: Simd>(
    simd: S,
    fold: Fold,
    lines: (&[f64], usize),
    weights: &[f64],
    running: &mut [f64],
) {
    // A whole strip gets a loop of known length.
    match weights.first_chunk::<STRIP>() {
        Some(whole) => fold_lines(simd, fold, lines, whole, running),
        None => fold_lines(simd, fold, lines, weights, running),
    }
}

#[inline(always)]
fn fold_lines<S: Simd>(
    simd: S,
    fold: Fold,
    (lines, stride): (&[f64], usize),
    weights: &[f64],
    running: &mut [f64],
) {
    let running = running.as_chunks_mut::<LANES>().0;
    let mut chunks = [&[][..]; STRIP];
    for (r, chunks) in chunks.iter_mut().enumerate().take(weights.len()) {
        *chunks = &lines[r * stride..].as_chunks::<LANES>().0[..running.len()];
    }
    for (at, running) in running.iter_mut().enumerate() {
        let mut totals = load(simd, running);
        for (chunks, &weight) in chunks.iter().zip(weights) {
            totals = fold.add(totals, load(simd, &chunks[at]), f64x8::splat(simd, weight));
        }
        store(totals, running);
    }
}

/// The lines of a strip. All are known to be equally long, so one check serves an index into each.
#[inline(always)]
pub fn split(lines: &[f64], stride: usize) -> [&[f64]; STRIP] {
    let mut split = [&lines[..stride]; STRIP];
    unrolled!(r => { split[r] = &lines[r * stride..][..stride]; });
    split
}

/// Folds a column for each of the `weights`, from the `first` on, into the strip's `totals`.
#[inline(always)]
pub fn across<S: Simd>(
    simd: S,
    fold: Fold,
    lines: &[&[f64]; STRIP],
    first: usize,
    weights: &[f64],
    mut totals: f64x8<S>,
) -> f64x8<S> {
    let (whole, rest) = weights.as_chunks::<LANES>();
    if !whole.is_empty() {
        let (mut chunks, mut sums) = ([whole; STRIP], [f64x8::splat(simd, fold.empty()); STRIP]);
        for (r, chunks) in chunks.iter_mut().enumerate() {
            *chunks = &lines[r][first..].as_chunks::<LANES>().0[..whole.len()];
        }
        for (at, weights) in whole.iter().enumerate() {
            for (sums, chunks) in sums.iter_mut().zip(&chunks) {
                *sums = fold.add(*sums, load(simd, &chunks[at]), load(simd, weights));
            }
        }
        totals = fold.merge(
            totals,
            merge_each(
                sums,
                #[inline(always)]
                |a, b| fold.merge(a, b),
            ),
        );
    }
    for (at, &weight) in (first + whole.len() * LANES..).zip(rest) {
        totals =
            fold.add(totals, f64x8::from_fn(simd, |r| lines[r][at]), f64x8::splat(simd, weight));
    }
    totals
}
