//! Scatter matrices and their determinants.

use nalgebra::DMatrix;

use crate::data::{LEFT_OUT, Partition, Points, Row};
use crate::error::{Result, undefined};
use crate::require;
use crate::runtime::simd::*;
use crate::runtime::{Job, Sheet, add_up, memory, spans};
use crate::stats::{Clustering, Moments};

pub type Matrix = DMatrix<f64>;

/// Factorising takes p³ steps that cannot be interrupted.
pub const MOST_FEATURES: usize = 2048;
/// A feature that the others explain to within this share of its variance adds no dimension.
pub const DEPENDENT: f64 = 1e-12;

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

/// The transpose of the Cholesky factor L of a matrix that is not singular. nalgebra's own is
/// compiled for SSE alone, and takes several times as long.
pub struct Factor(Matrix);

impl Factor {
    /// Singularity is judged feature by feature, so units do not matter.
    pub fn new(matrix: &Matrix) -> Option<Self> {
        let (p, mut upper) = (matrix.nrows(), matrix.clone());
        for block in spans(0..p, LANES) {
            let (done, columns) =
                upper.as_mut_slice()[..block.end * p].split_at_mut(block.start * p);
            substitute(done, 0, columns, p);
            for f in block.clone() {
                let (done, column) =
                    columns[..(f + 1 - block.start) * p].split_at_mut((f - block.start) * p);
                substitute(done, block.start, column, p);
                let rest = column[f] - vectorized!(simd => dot(simd, &column[..f], &column[..f]));
                column[f] = (rest > DEPENDENT * matrix[(f, f)]).then(|| rest.sqrt())?;
            }
        }
        Some(Self(upper))
    }

    pub fn log_det(&self) -> f64 {
        2.0 * self.0.diagonal().iter().map(|side| side.ln()).sum::<f64>()
    }

    /// L⁻¹ times some columns. Their squared norms are xᵀ M⁻¹ x.
    pub fn whiten(&self, mut columns: Matrix) -> Matrix {
        let p = self.0.nrows();
        columns
            .as_mut_slice()
            .chunks_mut(LANES * p)
            .for_each(|block| substitute(self.0.as_slice(), 0, block, p));
        columns
    }

    /// The transpose of L⁻¹, which does that to rows.
    pub fn whitening(&self) -> Result<Sheet> {
        let p = self.0.nrows();
        let (inverse, mut upper) = (self.whiten(Matrix::identity(p, p)), Sheet::zeros(p, p)?);
        vectorized!(simd => upper.fill(simd, p, |f, first| padded(simd, &inverse.as_slice()[f * p + first..])));
        Ok(upper)
    }
}

/// Forward substitution in some `columns` of length `p`, by the rows of L from `first` on.
fn substitute(rows: &[f64], first: usize, columns: &mut [f64], p: usize) {
    vectorized!(simd => for (f, row) in (first..).zip(rows.chunks_exact(p)) {
        for column in columns.chunks_exact_mut(p) {
            column[f] = (column[f] - dot(simd, &row[..f], &column[..f])) / row[f];
        }
    });
}

impl Moments {
    /// The scatter of some rows or of all, each about its own cluster's mean.
    pub fn scatter(
        &self,
        job: &Job,
        points: &Points,
        partition: &Partition,
        rows: Option<&[Row]>,
    ) -> Result<Matrix> {
        let (p, means, count) = (self.p, self.padded_means(), rows.map_or(points.n, <[Row]>::len));
        let chunks = (count / (8 * Sheet::DEPTH).max(2 * p)).clamp(1, 64).next_power_of_two();
        let parts = job.map(spans(0..count, count.div_ceil(chunks)), |chunk| {
            let (mut scatter, mut offsets) = (zeros(p)?, Sheet::zeros(Sheet::DEPTH.min(count), p)?);
            let (mut weighted, mut buffer, mut scratch) = (partition.weights.0.map(|_| offsets.clone()), Vec::new(), Vec::new());
            for span in spans(chunk, Sheet::DEPTH) {
                job.check()?;
                let block = match rows {
                    Some(rows) => points.gather(&rows[span.clone()], &mut buffer),
                    None => points.read(span.clone(), &mut buffer),
                };
                let block = self.frame.apply(span.clone(), block, &mut scratch)?;
                let row = |at: usize| rows.map_or(span.start + at, |rows| rows[span.start + at] as usize);
                vectorized!(simd => offsets.fill_differences(simd, span.len(), #[inline(always)] |at| match partition.codes[row(at)] {
                    LEFT_OUT => (&means[..], &means[..]),
                    code => (&block[at * p..], &means[code as usize * p..]),
                }));
                if let Some(weighted) = &mut weighted {
                    weighted.scale(&offsets, (0..span.len()).map(|at| partition.weights.of(row(at))));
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
        self.cache
            .within_scatter
            .get(|| self.moments()?.scatter(self.job, self.points()?, &self.partition, None))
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
                Ok(Factor::new(&moments.scatter(self.job, points, &self.partition, Some(rows))?)
                    .map(|factor| factor.log_det()))
            })
        };
        Ok(self.cache.cluster_log_dets.get(each)?)
    }

    pub fn within_factor(&self) -> Result<&Factor> {
        let singular = || undefined("the scatter matrix within the clusters is singular");
        self.cache
            .within_factor
            .get(|| Factor::new(self.within_scatter()?).map_or_else(singular, Ok))
    }
}
