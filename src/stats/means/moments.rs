//! Each cluster's weight, mean and sums of squares, from one pass over the rows.

use std::ops::Range;

use crate::data::{LEFT_OUT, Partition, Points};
use crate::distance::Metric;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, memory, ways};
use crate::stats::Frame;

#[derive(Clone)]
pub struct Moments {
    pub frame: Frame,
    pub p: usize,
    pub sizes: Vec<f64>,
    /// k × p, in the frame.
    pub means: Vec<f64>,
    /// k × p: the sum of squares of each feature about the cluster's mean.
    pub squares: Vec<f64>,
}

impl Moments {
    /// In the frame of the `metric`, if that has one of its own.
    pub fn new(
        job: &Job,
        points: &Points,
        partition: &Partition,
        metric: Option<Metric>,
    ) -> Result<Self> {
        let frame = Frame::of(job, points, partition, metric)?;
        let (k, p) = (partition.k(), frame.width(points.p));
        memory::probe(
            k * p.next_multiple_of(LANES) * (40 + 24 * points.chunks(64 * k)),
            "the clusters' means",
        )?;
        // Copies of a cluster only pay while all of them stay in the L1 cache.
        let ways = if k * p <= 256 { ways(k, points.n / points.chunks(64 * k)) } else { 1 };
        let start = || Ok((Sums::new(k * ways, p, partition.weights.0.is_some()), Vec::new()));
        let chunks = points.fold(job, 64 * k, start, |(sums, scratch), rows, block| {
            let block = frame.apply(rows.clone(), block, scratch)?;
            vectorized!(simd => match (p, partition.weights.0.is_some()) {
                (..=4, false) => sums.add_block::<_, f64x4<_>, true, false>(simd, partition, ways, rows, block),
                (..=LANES, false) => sums.add_block::<_, f64x8<_>, true, false>(simd, partition, ways, rows, block),
                (_, false) => sums.add_block::<_, f64x8<_>, false, false>(simd, partition, ways, rows, block),
                (_, true) => sums.add_block::<_, f64x8<_>, false, true>(simd, partition, ways, rows, block),
            });
            Ok(())
        })?;
        let mut parts = chunks.into_iter().map(|(sums, _)| sums.into_moments(frame.clone(), p));
        let mut moments = parts.next().expect("there is at least one chunk");
        let rest_of_first = (ways > 1).then(|| (moments.clone(), k));
        for (part, first) in rest_of_first.into_iter().chain(parts.map(|part| (part, 0))) {
            (first..k * ways).for_each(|from| moments.absorb(from % k, &part, from));
        }
        moments.sizes.truncate(k);
        moments.means.truncate(k * p);
        moments.squares.truncate(k * p);
        let sum = |values: &[f64]| vectorized!(simd => sum_of(simd, values, values, |value, _| value.abs()));
        let size = sum(&moments.means) + (sum(&moments.squares) / moments.n()).sqrt();

        points.vouch(job, if partition.is_whole() { size + frame.offset() } else { f64::NAN })?;
        Ok(moments)
    }

    /// Adds cluster `from` of moments in the same frame to `cluster` (Chan, Golub and LeVeque).
    pub fn absorb(&mut self, cluster: usize, other: &Self, from: usize) {
        let (own, added) = (self.sizes[cluster], other.sizes[from]);
        if added == 0.0 {
            return;
        }
        let (share, span) = (added / (own + added), cluster * self.p..(cluster + 1) * self.p);
        let rest = own / (own + added);
        let own_features = self.means[span.clone()].iter_mut().zip(&mut self.squares[span]);
        for ((mean, squares), (other_mean, other_squares)) in
            own_features.zip(other.mean(from).iter().zip(other.squares_of(from)))
        {
            let step = other_mean - *mean;
            *squares += other_squares + step * step * own * share;
            // From the heavier side, so that a far, light part does not round the mean.
            *mean = if added > own { other_mean - step * rest } else { *mean + step * share };
        }
        self.sizes[cluster] += added;
    }

    /// Moves both to one origin: in each feature the nearer to zero, which rounds neither away.
    pub fn share_frame(&mut self, other: &mut Self) {
        let (Frame::Shifted(own), Frame::Shifted(theirs)) = (&self.frame, &other.frame) else {
            return;
        };
        let is_theirs = |own: f64, theirs: f64| {
            self.k() == 0 || (other.k() > 0 && theirs.abs() < own.abs() / 2.0)
        };
        let origin: Vec<f64> = own
            .iter()
            .zip(theirs)
            .map(|(&own, &theirs)| if is_theirs(own, theirs) { theirs } else { own })
            .collect();
        let steps =
            [own, theirs].map(|from| origin.iter().zip(from).map(|(to, from)| to - from).collect());
        for (moments, step) in [self, other].into_iter().zip(steps) {
            Frame::Shifted(step).shift(&mut moments.means);
            moments.frame = Frame::Shifted(origin.clone());
        }
    }

    pub fn k(&self) -> usize {
        self.sizes.len()
    }

    /// The total weight.
    pub fn n(&self) -> f64 {
        self.sizes.iter().sum()
    }

    #[inline(always)]
    pub fn mean(&self, cluster: usize) -> &[f64] {
        &self.means[cluster * self.p..][..self.p]
    }

    /// The means, after which any of them can be loaded as whole vectors.
    pub fn padded_means(&self) -> Vec<f64> {
        [&self.means[..], &[0.0; LANES]].concat()
    }

    pub fn squares_of(&self, cluster: usize) -> &[f64] {
        &self.squares[cluster * self.p..][..self.p]
    }

    /// tr Wᵢ.
    pub fn cluster_ss(&self, cluster: usize) -> f64 {
        self.squares_of(cluster).iter().sum()
    }

    /// The root mean square distance of a cluster's rows to its mean.
    pub fn deviation(&self, cluster: usize) -> f64 {
        (self.cluster_ss(cluster) / self.sizes[cluster]).sqrt()
    }

    pub fn within_ss(&self) -> f64 {
        vectorized!(simd => sum(simd, &self.squares))
    }

    pub fn between_ss(&self) -> f64 {
        self.between_squares().iter().sum()
    }

    pub fn total_ss(&self) -> f64 {
        self.within_ss() + self.between_ss()
    }

    /// The mean of all rows: exactly the clusters' own, where those coincide.
    pub fn grand_mean(&self) -> Vec<f64> {
        let (first, n) = (self.mean(0), self.n());
        let offsets =
            self.sum_over_clusters(&self.means, first, |size, mean, first| size * (mean - first));
        offsets.into_iter().zip(first).map(|(offset, first)| first + offset / n).collect()
    }

    /// The same clusters, all with the grand mean as theirs.
    pub fn collapsed(&self) -> Self {
        Self { means: self.grand_mean().repeat(self.k()), ..self.clone() }
    }

    /// The diagonal of B.
    pub fn between_squares(&self) -> Vec<f64> {
        let grand = self.grand_mean();
        self.sum_over_clusters(&self.means, &grand, |size, mean, grand| {
            size * (mean - grand).powi(2)
        })
    }

    /// The diagonal of T.
    pub fn total_squares(&self) -> Vec<f64> {
        let within = self.sum_over_clusters(&self.squares, self.mean(0), |_, squares, _| squares);
        within
            .into_iter()
            .zip(self.between_squares())
            .map(|(within, between)| within + between)
            .collect()
    }

    /// ‖σ(Cᵢ)‖, the norm of the cluster's variances.
    pub fn variance_norm(&self, cluster: usize) -> f64 {
        self.squares_of(cluster)
            .iter()
            .map(|squares| (squares / self.sizes[cluster]).powi(2))
            .sum::<f64>()
            .sqrt()
    }

    /// For each feature, the sum over a k × p table of `term(size, value, the feature's own)`.
    fn sum_over_clusters(
        &self,
        table: &[f64],
        own: &[f64],
        term: impl Fn(f64, f64, f64) -> f64,
    ) -> Vec<f64> {
        let mut sums = vec![0.0; self.p];
        for (values, &size) in table.chunks_exact(self.p).zip(&self.sizes) {
            for ((sum, &value), &own) in sums.iter_mut().zip(values).zip(own) {
                *sum += term(size, value, own);
            }
        }
        sums
    }
}

/// Sums about each cluster's first row, or one of its heaviest. That is near enough to the mean
/// for one pass not to cancel, and it gives exactly zero for identical points.
struct Sums {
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

    fn into_moments(self, frame: Frame, p: usize) -> Moments {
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
