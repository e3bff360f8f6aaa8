//! The eigenvalues of a scatter matrix. nalgebra's take several times as long, and cannot be
//! interrupted.

use super::matrices::Matrix;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, join, spans};

/// Vectors of eigenvalues that are sought side by side, to hide the latency of a division.
const SIDE_BY_SIDE: usize = 2;

/// Largest first, each to within a rounding of their sum.
pub fn eigenvalues(job: &Job, scatter: Matrix) -> Result<Vec<f64>> {
    let (p, trace) = (scatter.nrows(), scatter.trace());
    if trace == 0.0 || p == 1 {
        return Ok(vec![trace; p]);
    }
    let band = tridiagonal(job, scatter / trace)?;
    let found = job.map(spans(0..p, SIDE_BY_SIDE * LANES), |ranks| {
        let shares = vectorized!(simd => bisect(simd, &band, ranks.start));
        Ok(shares.as_flattened()[..ranks.len()].to_vec())
    })?;
    Ok(found.iter().flatten().rev().map(|share| share * trace).collect())
}

/// Householder's reduction: each entry of the diagonal, and the square of the one below it.
fn tridiagonal(job: &Job, mut matrix: Matrix) -> Result<Vec<[f64; 2]>> {
    let (p, mut band) = (matrix.nrows(), Vec::new());
    // A reflection takes vwᵀ + wvᵀ away. It is applied in the sweep that prepares the next.
    let [mut v, mut w, mut next_v, mut next_w] = [(); 4].map(|()| vec![0.0; p]);
    for first in 0..p {
        job.check()?;
        let (own, later) = matrix.as_mut_slice()[first * p..].split_at_mut(p);
        vectorized!(simd => {
            (first..p).for_each(|f| own[f] -= v[f] * w[first] + w[f] * v[first]);
            band.push([own[first], reflector(simd, &own[first + 1..], &mut next_v[first + 1..])]);
        });
        next_w.fill(0.0);
        sweep(later, first + 1, [&v, &w, &next_v], &mut next_w);
        let half = vectorized!(simd => dot(simd, &next_v[first + 1..], &next_w[first + 1..])) / 2.0;
        next_w.iter_mut().zip(&next_v).for_each(|(w, v)| *w -= half * v);
        (v, w, next_v, next_w) = (next_v, next_w, v, w);
    }
    Ok(band)
}

/// Takes vwᵀ + wvᵀ from the lower part of some `columns`, and adds what they give to the matrix
/// times `x`. Threads share many columns.
fn sweep(columns: &mut [f64], first: usize, [v, w, x]: [&[f64]; 3], product: &mut [f64]) {
    let (p, count) = (v.len(), columns.len() / v.len());
    if count * (p - first) > 1 << 17 {
        let ((low, high), mut other) = (columns.split_at_mut(count / 2 * p), vec![0.0; p]);
        join(
            || sweep(low, first, [v, w, x], product),
            || sweep(high, first + count / 2, [v, w, x], &mut other),
        );
        return product.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
    }
    vectorized!(simd => for (f, column) in (first..).zip(columns.chunks_exact_mut(p)) {
        let (own_v, own_w, own_x, whole) = (v[f], w[f], x[f], p - (p - f - 1) / LANES * LANES);
        let (mut sum, mut sums) = (0.0, f64x8::splat(simd, 0.0));
        for g in f..whole {
            column[g] -= v[g] * own_w + w[g] * own_v;
            sum += column[g] * x[g];
            product[g] += if g > f { column[g] * own_x } else { 0.0 };
        }
        let [v, w, x] = [v, w, x].map(|values| values[whole..].as_chunks::<LANES>().0);
        let written = column[whole..].as_chunks_mut::<LANES>().0.iter_mut().zip(product[whole..].as_chunks_mut::<LANES>().0);
        for ((entries, product), ((v, w), x)) in written.zip(v.iter().zip(w).zip(x)) {
            let new = load(simd, v).mul_add(-own_w, load(simd, w).mul_add(-own_v, load(simd, entries)));
            store(new, entries);
            store(new.mul_add(own_x, load(simd, product)), product);
            sums = new.mul_add(load(simd, x), sums);
        }
        product[f] += sum + sums.reduce_sum();
    });
}

/// Writes the v for which I − vvᵀ turns `column` onto its first axis. Returns its squared norm.
#[inline(always)]
fn reflector<S: Simd>(simd: S, column: &[f64], v: &mut [f64]) -> f64 {
    let square = dot(simd, column, column);
    if square < 1e-100 {
        v.fill(0.0);
        // Not zero, so that a count never meets 0/0.
        return 1e-100;
    }
    let scale = (square + square.sqrt() * column[0].abs()).sqrt().recip();
    v.iter_mut().zip(column).for_each(|(v, entry)| *v = entry * scale);
    v[0] += square.sqrt().copysign(column[0]) * scale;
    square
}

/// The eigenvalues from the `first` smallest on, which lie between 0 and 1. As many of them are
/// below x as there are negative pivots in the band less x.
#[inline(always)]
fn bisect<S: Simd>(simd: S, band: &[[f64; 2]], first: usize) -> [[f64; LANES]; SIDE_BY_SIDE] {
    let zeros = [f64x8::splat(simd, 0.0); SIDE_BY_SIDE];
    let (mut lows, mut step) = (zeros, 1.0);
    for _ in 0..f64::MANTISSA_DIGITS + 2 {
        step /= 2.0;
        let (mut counts, mut carried) = (zeros, zeros);
        for &[diagonal, square] in band {
            for at in 0..SIDE_BY_SIDE {
                let pivots = -(lows[at] + step) + diagonal - carried[at];
                counts[at] = pivots.simd_lt(0.0).select(counts[at] + 1.0, counts[at]);
                carried[at] = f64x8::splat(simd, square) / pivots;
            }
        }
        for at in 0..SIDE_BY_SIDE {
            let is_above = counts[at].simd_le(lane_numbers(simd) + (first + at * LANES) as f64);
            lows[at] = is_above.select(lows[at] + step, lows[at]);
        }
    }
    lows.map(|lows| lows.to_array())
}
