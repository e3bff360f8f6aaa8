//! The running sums from which a chunk of rows gets its moments.

use std::ops::Range;

use crate::data::{LEFT_OUT, Partition};
use crate::runtime::memory;
use crate::runtime::simd::*;
use crate::stats::{Frame, Moments};

/// Sums about each cluster's first row, or one of its heaviest. That is near enough to the mean
/// for one pass not to cancel, and it gives exactly zero for identical points.
pub struct Sums {
    weights: Vec<f64>,
    /// The weight of each pivot, where rows have weights.
    pivots: Vec<f64>,
    /// For each cluster, one for each eight features.
    groups: Vec<Group>,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Group {
    pivot: [f64; LANES],
    /// Of the offsets from the pivot, and of their squares.
    sums: [f64; LANES],
    squares: [f64; LANES],
}

impl Sums {
    pub fn new(k: usize, p: usize, weighted: bool) -> Self {
        let pivots = if weighted { vec![0.0; k] } else { Vec::new() };
        Self {
            weights: vec![0.0; k],
            pivots,
            groups: vec![Group::default(); k * p.div_ceil(LANES)],
        }
    }

    /// Rows take turns among `ways` copies of their cluster. `SHORT` rows fit in one `V`.
    #[inline(always)]
    pub fn add_block<
        S: Simd,
        V: SimdFloat<S, Element = f64>,
        const SHORT: bool,
        const WEIGHTED: bool,
    >(
        &mut self,
        simd: S,
        partition: &Partition,
        ways: usize,
        rows: Range<usize>,
        block: &[f64],
    ) {
        let (k, p) = (partition.k(), block.len() / rows.len());
        let (all, totals) = (&mut self.groups[..], &mut self.weights[..]);
        let len = if SHORT { 1 } else { p.div_ceil(LANES) };
        for (at, &code) in
            partition.codes[rows.clone()].iter().enumerate().filter(|row| *row.1 != LEFT_OUT)
        {
            let (slot, weight) = (
                (at & (ways - 1)) * k + code as usize,
                if WEIGHTED { partition.weights.of(rows.start + at) } else { 1.0 },
            );
            let (groups, total) = (&mut all[slot * len..][..len], &mut totals[slot]);
            if !SHORT {
                memory::read_ahead(block, at * p, p.min(512));
            }
            // The last vector runs on into the next row, in lanes that nothing reads.
            let ((last, groups), row) =
                (groups.split_last_mut().expect("p is positive"), &block[at * p..]);
            let (whole, rest) =
                (&row.as_chunks::<LANES>().0[..len - 1], padded(simd, &row[(len - 1) * LANES..]));
            if WEIGHTED && weight > 4.0 * self.pivots[slot] {
                self.pivots[slot] = weight;
                groups
                    .iter_mut()
                    .zip(whole)
                    .for_each(|(group, values)| group.move_to(load(simd, values), *total));
                last.move_to(rest, *total);
            } else if *total == 0.0 {
                groups.iter_mut().zip(whole).for_each(|(group, values)| group.pivot = *values);
                store(rest, &mut last.pivot);
            }
            *total += weight;
            for (group, values) in groups.iter_mut().zip(whole) {
                group.add(load(simd, values), weight);
            }
            last.add(V::from_slice(simd, &rest.as_slice()[..V::LEN]), weight);
        }
    }

    pub fn into_moments(self, frame: Frame, p: usize) -> Moments {
        let len = self.weights.len() * p;
        let (mut means, mut squares) = (vec![0.0; len + LANES], vec![0.0; len + LANES]);
        vectorized!(simd => for (slot, (groups, &weight)) in self.groups.chunks_exact(p.div_ceil(LANES)).zip(&self.weights).enumerate() {
            for (at, group) in (slot * p..).step_by(LANES).zip(groups) {
                let sums = load(simd, &group.sums);
                let offsets = sums / weight.max(f64::MIN_POSITIVE);
                store(load(simd, &group.pivot) + offsets, &mut means[at..]);
                // Rounding may leave a hair below zero. NaN must pass, for `vouch` to see it.
                store((load(simd, &group.squares) - sums * offsets).abs(), &mut squares[at..]);
            }
        });
        means.truncate(len);
        squares.truncate(len);
        Moments { frame, p, sizes: self.weights, means, squares }
    }
}

impl Group {
    /// Changes the pivot, after rows of this `total` weight.
    #[inline(always)]
    fn move_to<S: Simd>(&mut self, pivot: f64x8<S>, total: f64) {
        let [old, sums, squares] = [&self.pivot, &self.sums, &self.squares].map(
            #[inline(always)]
            |part| load(pivot.simd, part),
        );
        let step = old - pivot;
        let moved = sums + step * total;
        store(squares + step * (sums + moved), &mut self.squares);
        store(moved, &mut self.sums);
        store(pivot, &mut self.pivot);
    }

    #[inline(always)]
    fn add<S: Simd, V: SimdFloat<S, Element = f64>>(&mut self, values: V, weight: f64) {
        let (simd, sums, squares) =
            (values.token(), &mut self.sums[..V::LEN], &mut self.squares[..V::LEN]);
        let offsets = values - V::from_slice(simd, &self.pivot[..V::LEN]);
        let weighted = offsets * weight;
        (V::from_slice(simd, sums) + weighted).store_slice(sums);
        weighted.mul_add(offsets, V::from_slice(simd, squares)).store_slice(squares);
    }
}
