//! The running sums from which a chunk of rows gets its moments.

use std::ops::Range;

use crate::data::{LEFT_OUT, Partition, Points, Real, with_block};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, forced, memory, spans};
use crate::stats::{Frame, Moments};

/// With more features, a cluster's sums take longer to load and store than its rows.
pub const WIDE: usize = 32;
/// With more, rows are best fetched a little at a time.
const LONG: usize = 256;
/// The wide rows of a cluster that are added together.
const BUNCH: usize = 4;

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
    /// The moments of a `chunk` of rows, with `ways` copies of each cluster.
    pub fn of(
        job: &Job,
        points: &Points,
        partition: &Partition,
        frame: &Frame,
        (chunk, ways): (Range<usize>, usize),
    ) -> Result<Moments> {
        let (p, weighted) = (frame.width(points.p), partition.weights.0.is_some());
        let (mut sums, mut buffer) = (Self::new(partition.k() * ways, p, weighted), Vec::new());
        // Offsets from a pivot are the same from any origin, so only the pivots are shifted.
        let is_shifted = matches!(frame, Frame::Shifted(_));
        if let Some(rows) = points
            .in_place(chunk.clone())
            .filter(|_| is_shifted && !weighted && ways == 1 && forced::shortcut(p > WIDE))
        {
            with_block!(rows, rows => sums.add_bunches(job, &partition.codes[chunk], rows))?;
            return Ok(sums.into_moments(frame, p));
        }
        for rows in spans(chunk, points.block_len()) {
            job.check()?;
            let block = match is_shifted {
                true => points.block(rows.clone(), &mut buffer),
                false => frame.block(points, rows.clone(), &mut buffer)?,
            };
            with_block!(block, block => vectorized!(simd => match (p, weighted) {
                (..=4, false) => sums.add_block::<_, f64x4<_>, true, false>(simd, partition, ways, rows, block),
                (..=LANES, false) => sums.add_block::<_, f64x8<_>, true, false>(simd, partition, ways, rows, block),
                (_, false) => sums.add_block::<_, f64x8<_>, false, false>(simd, partition, ways, rows, block),
                (_, true) => sums.add_block::<_, f64x8<_>, false, true>(simd, partition, ways, rows, block),
            }));
        }
        Ok(sums.into_moments(frame, p))
    }

    fn new(k: usize, p: usize, weighted: bool) -> Self {
        let pivots = if weighted { vec![0.0; k] } else { Vec::new() };
        Self {
            weights: vec![0.0; k],
            pivots,
            groups: vec![Group::default(); k * p.div_ceil(LANES)],
        }
    }

    /// Rows take turns among `ways` copies of their cluster. `SHORT` rows fit in one `V`.
    #[inline(always)]
    fn add_block<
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
        block: &[impl Real],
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
                    .for_each(|(group, values)| group.move_to(padded(simd, values), *total));
                last.move_to(rest, *total);
            } else if *total == 0.0 {
                groups
                    .iter_mut()
                    .zip(whole)
                    .for_each(|(group, values)| store(padded(simd, values), &mut group.pivot));
                store(rest, &mut last.pivot);
            }
            *total += weight;
            for (group, values) in groups.iter_mut().zip(whole) {
                group.add(padded(simd, values), weight);
            }
            last.add(V::from_slice(simd, &rest.as_slice()[..V::LEN]), weight);
        }
    }

    /// Rows wait for a few more of their cluster. A bunch is added while the next one is fetched.
    fn add_bunches(&mut self, job: &Job, codes: &[u32], values: &[impl Real]) -> Result<()> {
        let (p, mut waiting) =
            (values.len() / codes.len(), vec![([0; BUNCH], 0); self.weights.len()]);
        vectorized!(simd => {
            let mut due = None;
            for (row, &code) in codes.iter().enumerate().filter(|row| *row.1 != LEFT_OUT) {
                let (starts, count) = &mut waiting[code as usize];
                if p <= LONG {
                    memory::read_ahead(values, row * p, p);
                }
                (starts[*count % BUNCH], *count) = (row * p, *count + 1);
                if *count % BUNCH == 0 && let Some((cluster, bunch)) = due.replace((code as usize, *starts)) {
                    job.check()?;
                    self.add_rows(simd, cluster, (values, p), [bunch, *starts]);
                }
            }
            if let Some((cluster, bunch)) = due {
                self.add_rows(simd, cluster, (values, p), [bunch; 2]);
            }
            for (cluster, (starts, count)) in waiting.into_iter().enumerate() {
                for &start in &starts[..count % BUNCH] {
                    self.add_rows(simd, cluster, (values, p), [[start]; 2]);
                }
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn add_rows<S: Simd, T: Real, const N: usize>(
        &mut self,
        simd: S,
        cluster: usize,
        (values, p): (&[T], usize),
        [starts, next]: [[usize; N]; 2],
    ) {
        let (len, total) = (p.div_ceil(LANES), &mut self.weights[cluster]);
        let groups = &mut self.groups[cluster * len..][..len];
        if *total == 0.0 {
            for (at, group) in (starts[0]..).step_by(LANES).zip(&mut *groups) {
                store(padded(simd, &values[at..]), &mut group.pivot);
            }
        }
        *total += N as f64;
        let mut rows = [&[][..]; N];
        for (row, start) in rows.iter_mut().zip(starts) {
            *row = &values[start..].as_chunks::<LANES>().0[..len - 1];
        }
        for (at, group) in groups[..len - 1].iter_mut().enumerate() {
            // A copy, which stays in registers.
            let mut own = *group;
            for (row, next) in rows.iter().zip(next) {
                if p > LONG {
                    memory::prefetch_index(values, next + at * LANES);
                }
                own.add(padded(simd, &row[at]), 1.0);
            }
            (group.sums, group.squares) = (own.sums, own.squares);
        }
        for start in starts {
            groups[len - 1].add(padded(simd, &values[start + (len - 1) * LANES..]), 1.0);
        }
    }

    fn into_moments(self, frame: &Frame, p: usize) -> Moments {
        let origin = if let Frame::Shifted(origin) = frame { &origin[..] } else { &[] };
        let origin: Vec<f64> =
            origin.iter().copied().chain(std::iter::repeat(0.0)).take(p + LANES).collect();
        let len = self.weights.len() * p;
        let (mut means, mut squares) = (vec![0.0; len + LANES], vec![0.0; len + LANES]);
        vectorized!(simd => for (slot, (groups, &weight)) in self.groups.chunks_exact(p.div_ceil(LANES)).zip(&self.weights).enumerate() {
            for ((at, group), origin) in (slot * p..).step_by(LANES).zip(groups).zip(origin.as_chunks::<LANES>().0) {
                let sums = load(simd, &group.sums);
                let offsets = sums / weight.max(f64::MIN_POSITIVE);
                let mean = load(simd, &group.pivot) - load(simd, origin) + offsets;
                store(if weight > 0.0 { mean } else { offsets }, &mut means[at..]);
                // Rounding may leave a hair below zero. NaN must pass, for `vouch` to see it.
                store((load(simd, &group.squares) - sums * offsets).abs(), &mut squares[at..]);
            }
        });
        means.truncate(len);
        squares.truncate(len);
        Moments { frame: frame.clone(), p, sizes: self.weights, means, squares }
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
