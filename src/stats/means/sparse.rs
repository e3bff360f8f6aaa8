//! The means of very sparse rows, and distances to them, at a cost that follows the stored entries.

use std::borrow::Cow;

use crate::data::{Csr, Partition, Points, Row, Values};
use crate::distance::{Metric, Sparse};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, forced, memory};
use crate::stats::{Frame, Moments};

/// With more than one cell in so many stored, writing the rows out in full is as quick.
const SPARSE: usize = 32;
/// A square below this share of a zero row's has lost too many digits.
const CANCELLED: f64 = 1.0 / 4096.0;

/// Rows that are mostly zeros, in a frame that leaves them so.
pub struct SparseRows<'a> {
    csr: Csr<'a>,
    frame: &'a Frame,
    origin: Cow<'a, [f64]>,
    /// The unit vectors, under the cosine.
    units: Option<Sparse<'a>>,
}

impl<'a> SparseRows<'a> {
    pub fn new(job: &Job, points: &Points<'a>, frame: &'a Frame) -> Result<Option<Self>> {
        let Values::Sparse(csr) = points.values else { return Ok(None) };
        let (origin, units) = match frame {
            _ if !forced::shortcut(csr.values.len() * SPARSE < points.n * points.p) => {
                return Ok(None);
            }
            Frame::Shifted(origin) => (origin.into(), None),
            Frame::Embedded(Metric::Cosine) => {
                (vec![0.0; frame.width(csr.p)].into(), Some(Sparse::new(job, csr, Metric::Cosine)?))
            }
            Frame::Embedded(_) => return Ok(None),
        };
        Ok(Some(Self { csr, frame, origin, units }))
    }

    /// Whether it has no direction, where the frame asks for one.
    pub fn is_blank(&self, row: usize) -> bool {
        self.units.as_ref().is_some_and(|units| units.is_blank(row as Row))
    }

    fn stored(&self, row: usize) -> (&[u32], &[f64]) {
        self.units.as_ref().map_or_else(|| self.csr.row(row), |units| units.row(row as Row))
    }

    /// Each stored entry's feature, and its value in the frame.
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let (features, values) = self.stored(row);
        let entries =
            features.iter().zip(values).map(|(&f, x)| (f as usize, x - self.origin[f as usize]));
        entries.chain(self.is_blank(row).then_some((self.csr.p, 1.0)))
    }

    /// Weights must be at least 1: that of the zeros is a difference, which would lose tiny ones.
    pub fn moments(&self, job: &Job, partition: &Partition) -> Result<Moments> {
        let (k, p, members) = (partition.k(), self.origin.len(), partition.members());
        let zeros = || memory::filled(0.0, k * p, "the clusters' means");
        let (mut means, mut squares) = (zeros()?, zeros()?);
        let clusters = means.chunks_mut(p).zip(squares.chunks_mut(p)).enumerate();
        let sizes = job.map(clusters, |(cluster, (means, squares))| {
            // Welford's updates over the stored entries, and then all the zeros as one part.
            // A feature's three figures lie side by side, since each entry misses the cache.
            let (mut size, mut running) = (0.0, vec![[0.0; 3]; p]);
            let rows = members.of(cluster);
            for (at, row) in rows.iter().map(|&row| row as usize).enumerate() {
                job.check()?;
                let (features, values) = self.stored(rows[(at + 2).min(rows.len() - 1)] as usize);
                memory::prefetch(features);
                memory::prefetch(values);
                let weight = partition.weights.of(row);
                size += weight;
                for (f, x) in self.entries(row) {
                    let [stored, mean, square] = running[f];
                    let (step, share) = (x - mean, weight / (stored + weight));
                    running[f] = [
                        stored + weight,
                        mean + step * share,
                        square + step * step * stored * share,
                    ];
                }
            }
            for (f, [stored, mean, square]) in running.into_iter().enumerate() {
                let (step, zeros) = (mean + self.origin[f], size - stored);
                squares[f] = square + step * step * (stored * zeros / size);
                means[f] = match stored > zeros {
                    true => mean - step * (zeros / size),
                    false => step * (stored / size) - self.origin[f],
                };
            }
            Ok(size)
        })?;
        Ok(Moments { frame: self.frame.clone(), p, sizes, means, squares })
    }

    /// The squared distance from a row of zeros to each mean.
    pub fn starts(&self, moments: &Moments) -> Vec<f64> {
        let start = |mean: &[f64]| vectorized!(simd => sum_of(simd, mean, &self.origin, |mean, origin| (mean + origin).powi(2)));
        moments.means.chunks_exact(moments.p).map(start).collect()
    }

    /// The squared distance from a row to a mean: its `start`, corrected for the stored entries.
    pub fn square(&self, row: usize, mean: &[f64], start: f64) -> f64 {
        let change =
            |(f, x): (usize, f64)| (x - mean[f]).powi(2) - (mean[f] + self.origin[f]).powi(2);
        let square = start + self.entries(row).map(change).sum::<f64>();
        if square >= CANCELLED * start {
            return square;
        }
        let mut full: Vec<f64> = self.origin.iter().map(|origin| -origin).collect();
        self.entries(row).for_each(|(f, x)| full[f] = x);
        vectorized!(simd => squared_distance(simd, &full, mean))
    }
}
