//! Scatter matrices and their determinants.

use crate::data::{LEFT_OUT, Points, Row, Weights};
use crate::error::{Result, undefined};
use crate::require;
use crate::runtime::simd::LANES;
use crate::runtime::{Job, Sheet, add_up, memory, spans};
use crate::stats::matrices::{Factor, Matrix};
use crate::stats::{Clustering, Moments};

/// Factorising takes p³ steps that cannot be interrupted.
pub const MOST_FEATURES: usize = 2048;

/// A scatter matrix of zeros, to which products of sheets are added.
pub fn zeros(p: usize) -> Result<Sheet> {
    require!(p <= MOST_FEATURES, "scatter matrices take at most {MOST_FEATURES} features, not {p}");
    Sheet::zeros(p, p)
}

/// The matrix that has this lower triangle.
pub fn symmetric(lower: &Sheet) -> Result<Matrix> {
    let p = lower.p;
    memory::probe(16 * p * p, "a scatter matrix")?;
    Ok(Matrix::from_fn(p, p, |f, g| lower.get(f.max(g), f.min(g))))
}

impl Moments {
    /// The scatter of one cluster's `rows` or of all, each about its own cluster's mean.
    pub fn scatter(
        &self,
        job: &Job,
        points: &Points,
        (codes, weights): (&[u32], Weights),
        rows: Option<&[Row]>,
    ) -> Result<Matrix> {
        let (p, count) = (self.p, rows.map_or(points.n, <[Row]>::len));
        let first = rows.map_or(0, |rows| codes[rows[0] as usize] as usize);
        let means = if rows.is_some() {
            [self.mean(first), &[0.0; LANES]].concat()
        } else {
            self.padded_means()
        };
        let chunks = (count / (4 * Sheet::DEPTH).max(2 * p)).clamp(1, 64).next_power_of_two();
        let parts = job.map(spans(0..count, count.div_ceil(chunks)), |chunk| {
            let (mut scatter, mut offsets) = (zeros(p)?, Sheet::zeros(Sheet::DEPTH.min(count), p)?);
            let (mut weighted, mut buffer, mut scratch) = (weights.0.map(|_| offsets.clone()), Vec::new(), Vec::new());
            for span in spans(chunk, Sheet::DEPTH) {
                job.check()?;
                let block = match rows {
                    Some(rows) => points.gather(&rows[span.clone()], &mut buffer),
                    None => points.read(span.clone(), &mut buffer),
                };
                let block = self.frame.apply(span.clone(), block, &mut scratch)?;
                let row = |at: usize| rows.map_or(span.start + at, |rows| rows[span.start + at] as usize);
                vectorized!(simd => offsets.fill_differences(simd, span.len(), #[inline(always)] |at| match codes[row(at)] {
                    LEFT_OUT => (&means[..], &means[..]),
                    code => (&block[at * p..], &means[(code as usize - first) * p..]),
                }));
                if let Some(weighted) = &mut weighted {
                    weighted.scale(&offsets, (0..span.len()).map(|at| weights.of(row(at))));
                }
                scatter.add_product(weighted.as_ref().unwrap_or(&offsets), &offsets, true);
            }
            Ok(vec![scatter])
        })?;
        symmetric(&add_up(parts)[0])
    }

    /// A p × k matrix M with B = M Mᵀ.
    pub fn between_root(&self) -> Matrix {
        let grand = self.grand_mean();
        Matrix::from_fn(self.p, self.k(), |f, cluster| {
            self.sizes[cluster].sqrt() * (self.mean(cluster)[f] - grand[f])
        })
    }
}

impl Clustering<'_, '_> {
    /// W, the sum of the clusters' scatter matrices.
    pub fn within_scatter(&self) -> Result<&Matrix> {
        self.cache.within_scatter.get(|| match self.moments()? {
            moments if moments.p == 1 => Ok(Matrix::repeat(1, 1, moments.within_ss())),
            moments => moments.scatter(self.job, self.points()?, self.partition.by_row(), None),
        })
    }

    /// log det Wᵢ of each cluster, or `None` where that is singular.
    pub fn cluster_log_dets(&self) -> Result<&[Option<f64>]> {
        let each = || {
            let (moments, points, members) =
                (self.moments()?, self.points()?, self.partition.members());
            self.job.map((0..self.k()).map(|cluster| members.of(cluster)), |rows| {
                if rows.len() <= points.p {
                    return Ok(None);
                }
                Ok(Factor::new(&moments.scatter(
                    self.job,
                    points,
                    self.partition.by_row(),
                    Some(rows),
                )?)
                .map(|factor| factor.log_det()))
            })
        };
        Ok(self.cache.cluster_log_dets.get(each)?)
    }

    pub fn within_factor(&self) -> Result<&Factor> {
        let singular = || undefined("the scatter matrix within the clusters is singular");
        self.cache.within_factor.get(|| {
            let within = self.within_scatter()?;
            // With just too few rows, rounding can pass for the missing dimension.
            let is_short = self.n() < (self.k() + within.nrows()) as f64
                && self.partition.weights.least() >= 1.0;
            Factor::new(within).filter(|_| !is_short).map_or_else(singular, Ok)
        })
    }
}
