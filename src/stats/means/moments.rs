//! Each cluster's weight, mean and sums of squares, from one pass over the rows.

use super::sparse::SparseRows;
use super::sums::{Sums, WIDE};
use crate::data::{Partition, Points};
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
        let moments = match SparseRows::new(job, points, &frame)? {
            Some(rows) if partition.weights.least() >= 1.0 => rows.moments(job, partition)?,
            _ => Self::by_chunks(job, points, partition, &frame)?,
        };
        let sum = |values: &[f64]| vectorized!(simd => sum_of(simd, values, values, |value, _| value.abs()));
        let size = sum(&moments.means) + (sum(&moments.squares) / moments.n()).sqrt();

        points.vouch(job, if partition.is_whole() { size + frame.offset() } else { f64::NAN })?;
        Ok(moments)
    }

    fn by_chunks(job: &Job, points: &Points, partition: &Partition, frame: &Frame) -> Result<Self> {
        let (k, p) = (partition.k(), frame.width(points.p));
        // Copies of a cluster only pay while those in use stay in the L1 cache.
        let has_giant =
            || partition.sizes.iter().copied().fold(0.0, larger) > partition.size() / 2.0;
        let are_few = p <= WIDE && (k * p <= 256 || has_giant());
        let ways = if are_few { ways(k, points.n / points.chunks(64 * k)) } else { 1 };
        let of_chunk = |chunk| Sums::of(job, points, partition, frame, (chunk, ways));
        let mut parts = job.map(points.chunk_spans(64 * k), of_chunk)?.into_iter();
        let mut moments = parts.next().expect("there is at least one chunk");
        let rest_of_first = (ways > 1).then(|| (moments.clone(), k));
        for (part, first) in rest_of_first.into_iter().chain(parts.map(|part| (part, 0))) {
            (first..k * ways).for_each(|from| moments.absorb(from % k, &part, from));
        }
        moments.sizes.truncate(k);
        moments.means.truncate(k * p);
        moments.squares.truncate(k * p);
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

    /// The squared distance from each mean to the grand mean.
    pub fn squared_offsets(&self) -> Vec<f64> {
        let (grand, means) = (self.grand_mean(), self.means.chunks_exact(self.p));
        means.map(|mean| vectorized!(simd => squared_distance(simd, mean, &grand))).collect()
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
