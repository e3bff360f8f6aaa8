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
        let chunks = Sheet::chunks(count, (4 * Sheet::DEPTH).max(2 * p), p * p);
        let parts = job.map(spans(0..count, count.div_ceil(chunks)), |chunk| {
            let (mut scatter, mut offsets) = (zeros(p)?, Sheet::zeros(Sheet::DEPTH.min(count), p)?);
            let mut buffer = Vec::new();
            for span in spans(chunk, Sheet::DEPTH) {
                job.check()?;
                let block = match rows {
                    Some(rows) => self.frame.gather(points, &rows[span.clone()], &mut buffer),
                    None => self.frame.read(points, span.clone(), &mut buffer)?,
                };
                let row = |at: usize| rows.map_or(span.start + at, |rows| rows[span.start + at] as usize);
                vectorized!(simd => offsets.fill_differences(simd, span.len(), #[inline(always)] |at| match codes[row(at)] {
                    LEFT_OUT => (&means[..], &means[..]),
                    code => (&block[at * p..], &means[(code as usize - first) * p..]),
                }));
                if weights.0.is_some() {
                    offsets.scale((0..span.len()).map(|at| weights.of(row(at)).sqrt()));
                }
                scatter.add_product(&offsets, &offsets, true);
            }
            Ok(vec![scatter])
        })?;
        symmetric(&add_up(parts)[0])
    }

    /// A p × k matrix M with B = M Mᵀ: each mean against those nearer to the origin. About the
    /// grand mean, one far cluster would round away the differences between the others.
    pub fn between_root(&self) -> Matrix {
        let mut order: Vec<usize> = (0..self.k()).collect();
        order.sort_by_cached_key(|&c| self.mean(c).iter().map(|x| x * x).sum::<f64>().to_bits());
        let (mut root, mut size) = (Matrix::zeros(self.p, self.k()), 0.0);
        let mut mean = self.mean(order[0]).to_vec();
        for (column, cluster) in root.as_mut_slice().chunks_exact_mut(self.p).zip(order) {
            let share = self.sizes[cluster] / (size + self.sizes[cluster]);
            let scale = (size * share).sqrt();
            for ((out, mean), own) in column.iter_mut().zip(&mut mean).zip(self.mean(cluster)) {
                *out = scale * (own - *mean);
                *mean += share * (own - *mean);
            }
            size += self.sizes[cluster];
        }
        root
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
