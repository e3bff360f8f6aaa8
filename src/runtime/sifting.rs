//! Vector loops that compare: the extremes of a slice, and its values within a range.

use std::ops::RangeInclusive;

use super::simd::*;

/// The smallest value, or infinity if there is none.
#[inline(always)]
pub fn least<S: Simd>(simd: S, values: &[f64]) -> f64 {
    extreme::<S, true>(simd, values)
}

/// The smallest value but the one at `skipped`.
#[inline(always)]
pub fn least_but<S: Simd>(simd: S, values: &[f64], skipped: usize) -> f64 {
    // A mask, not two slices: their lengths would be as hard to predict as the labels.
    let (lanes, none) = (lane_numbers(simd), f64x8::splat(simd, f64::INFINITY));
    if values.len() < LANES {
        let others = values
            .iter()
            .enumerate()
            .map(|(at, &value)| if at == skipped { f64::INFINITY } else { value });
        return others.fold(f64::INFINITY, smaller);
    }
    let mut best = none;
    for first in (0..values.len()).step_by(LANES).map(|first| first.min(values.len() - LANES)) {
        best = best.min(
            lanes.simd_eq(skipped as f64 - first as f64).select(none, load(simd, &values[first..])),
        );
    }
    best.reduce_min()
}

/// The largest value, or minus infinity if there is none.
#[inline(always)]
pub fn greatest<S: Simd>(simd: S, values: &[f64]) -> f64 {
    extreme::<S, false>(simd, values)
}

#[inline(always)]
fn extreme<S: Simd, const LEAST: bool>(simd: S, values: &[f64]) -> f64 {
    let empty = if LEAST { f64::INFINITY } else { f64::NEG_INFINITY };
    let Some(last) = values.last_chunk::<LANES>() else {
        return values.iter().copied().fold(empty, if LEAST { smaller } else { larger });
    };
    // Two chains hide the latency. Reading some values twice does no harm.
    let mut best =
        [load(simd, last), load(simd, &values[values.len().saturating_sub(2 * LANES)..])];
    for pair in values.as_chunks::<{ 2 * LANES }>().0 {
        for (half, best) in best.iter_mut().enumerate() {
            let next = load(simd, &pair[half * LANES..]);
            *best = if LEAST { best.min(next) } else { best.max(next) };
        }
    }
    if LEAST { best[0].min(best[1]).reduce_min() } else { best[0].max(best[1]).reduce_max() }
}

/// A bit for each of up to 64 values, set if it lies in `range`.
#[inline(always)]
pub fn within<S: Simd>(simd: S, values: &[f64], range: &RangeInclusive<f64>) -> u64 {
    let ((chunks, rest), mut mask) = (values.as_chunks::<LANES>(), 0);
    for (at, chunk) in chunks.iter().enumerate() {
        let chunk = load(simd, chunk);
        mask |= (chunk.simd_ge(*range.start()) & chunk.simd_le(*range.end())).to_bitmask()
            << (at * LANES);
    }
    for (at, value) in (chunks.len() * LANES..).zip(rest) {
        mask |= u64::from(range.contains(value)) << at;
    }
    mask
}

/// Calls `take` with the place of each of the values that lie in `range`, and the value.
#[inline(always)]
pub fn each_within<S: Simd>(
    simd: S,
    values: &[f64],
    range: &RangeInclusive<f64>,
    mut take: impl FnMut(usize, f64),
) {
    for (first, values) in (0..).step_by(64).zip(values.chunks(64)) {
        for at in set_bits(within(simd, values, range)) {
            take(first + at, values[at]);
        }
    }
}

/// A place of the smallest value, and that value.
#[inline(always)]
fn lowest<S: Simd>(simd: S, values: &[f64]) -> (usize, f64) {
    let (least, mut place) = (least(simd, values), 0);
    each_within(
        simd,
        values,
        &(least..=least),
        #[inline(always)]
        |at, _| place = at,
    );
    (place, least)
}

/// The least `exact` value of any place, from a screen's `line`, which it spoils. A place has at most
/// the `limit` of its exact value there, or infinity if it is to be left out.
#[inline(always)]
pub fn least_by_screen<S: Simd>(
    simd: S,
    line: &mut [f64],
    exact: impl Fn(usize) -> f64,
    limit: impl Fn(f64) -> f64,
) -> f64 {
    let (favourite, floor) = lowest(simd, line);
    if floor == f64::INFINITY {
        return floor;
    }
    let mut best = exact(favourite);
    line[favourite] = f64::INFINITY;
    each_within(
        simd,
        line,
        &(f64::MIN..=limit(best)),
        #[inline(always)]
        |at, value| {
            if value <= limit(best) {
                best = smaller(best, exact(at));
            }
        },
    );
    best
}

/// The positions of the set bits of a mask, from the lowest.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
