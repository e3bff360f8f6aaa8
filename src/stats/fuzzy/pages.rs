//! Passes over the rows together with their memberships.

use std::ops::AddAssign;

use crate::data::{Points, Row, Weights};
use crate::error::Result;
use crate::runtime::math::{flushed, power};
use crate::runtime::memory::prefetch_index;
use crate::runtime::simd::*;
use crate::runtime::{Job, Sheet, add_up, memory, spans};
use crate::stats::Frame;
use crate::stats::means::sparse::SparseRows;

/// X, and the powers uᵐ that weigh its rows in each cluster.
pub struct Pages<'a> {
    pub job: &'a Job,
    pub points: &'a Points<'a>,
    pub frame: &'a Frame,
    pub memberships: &'a Points<'a>,
    pub weights: Weights<'a>,
    pub m: f64,
}

/// Some consecutive rows.
pub struct Page<'a> {
    /// Row-major, and in the frame.
    pub points: &'a [f64],
    p: usize,
    pub memberships: &'a [f64],
    /// Each row's weight times uᵐ, and after the k clusters, its weight alone.
    pub powers: &'a Sheet,
}

/// For each cluster and then for X itself: Σuᵐ, Σuᵐx and Σuᵐ‖x‖², in the frame.
pub struct Sums {
    pub sizes: Vec<f64>,
    pub rows: Vec<f64>,
    pub norms: Vec<f64>,
}

impl Sums {
    /// The clusters' Σuᵐ‖x‖².
    pub fn norm(&self) -> f64 {
        self.norms[..self.norms.len() - 1].iter().sum()
    }

    /// Σuᵐ‖x − vⱼ‖² about k × p `centers`. It is the norm less a term that may be about as large.
    pub fn objective(&self, centers: &[f64]) -> f64 {
        let p = self.rows.len() / self.sizes.len();
        let clusters = centers.chunks_exact(p).zip(self.rows.chunks_exact(p)).zip(&self.sizes);
        let gain = |((center, sums), &size): ((&[f64], &[f64]), &f64)| vectorized!(simd => sum_of(simd, center, sums, |x, sum| x * (2.0 * sum - size * x)));
        self.norm() - clusters.map(gain).sum::<f64>()
    }
}

impl Pages<'_> {
    /// Adds up a total for each of a few fixed chunks. `start` makes a total of so many
    /// `values`, and some scratch, for pages of at most `len` rows.
    pub fn fold<A: Send + AddAssign, B>(
        &self,
        (len, values): (usize, usize),
        start: impl Fn(usize) -> Result<(Vec<A>, B)> + Sync,
        add: impl Fn(&mut [A], &mut B, &Page) -> Result<()> + Sync,
    ) -> Result<Vec<A>> {
        let (n, k, len) = (self.points.n, self.memberships.p, len.min(self.points.n));
        let chunks = Sheet::chunks(n, (4 * len).max(self.points.p), values);
        let least = f64::MIN_POSITIVE.powf(self.m.recip());
        let totals = self.job.map(spans(0..n, n.div_ceil(chunks)), |chunk| {
            let ((mut total, mut scratch), mut powers) = (start(len)?, Sheet::zeros(len, k + 1)?);
            let [buffer, other_buffer] = &mut <[Vec<f64>; 2]>::default();
            for rows in spans(chunk, len) {
                self.job.check()?;
                let points = self.frame.read(self.points, rows.clone(), buffer)?;
                let memberships = self.memberships.read(rows.clone(), other_buffer);
                vectorized!(simd => {
                    // Copies, since captured values would be read again after each store.
                    let (memberships, k, m, ahead) = (memberships, k, self.m, len * k);
                    let (lanes, [one, least]) = (lane_numbers(simd), [1.0, least].map(#[inline(always)] |x| f64x8::splat(simd, x)));
                    powers.fill(simd, rows.len(), #[inline(always)] |row, first| {
                        prefetch_index(memberships, ahead + row * k + first);
                        let is_cluster = lanes.simd_lt((k - first) as f64);
                        let values = flushed(padded(simd, &memberships[row * k + first..]), least);
                        power(is_cluster.select(values, one), m)
                    });
                });
                if let Some(weights) = self.weights.0 {
                    powers.scale(weights[rows].iter().copied());
                }
                add(&mut total, &mut scratch, &Page { points, p: self.points.p, memberships, powers: &powers })?;
            }
            Ok(total)
        })?;
        Ok(add_up(totals))
    }

    /// The rows of a page that stays in the L2 cache.
    pub fn short_len(&self) -> usize {
        (24_000 / self.points.p).clamp(16, Sheet::DEPTH)
    }

    pub fn sums(&self) -> Result<Sums> {
        if let Some(rows) = SparseRows::new(self.job, self.points, self.frame)?
            .filter(|_| self.frame.offset() == 0.0)
        {
            return self.sums_of_entries(&rows);
        }
        let (clusters, p) = (self.memberships.p + 1, self.points.p);
        // Two more features make one product give all three sums.
        let start = |len| {
            Ok((vec![Sheet::zeros(clusters, p + 2)?], (Sheet::zeros(len, p + 2)?, vec![0.0; len])))
        };
        let total = self.fold((self.short_len(), clusters * p), start, |total, (sheet, norms), page| {
            vectorized!(simd => {
                let (rows, values, p, norms) = (page.powers.rows, page.points, p, &mut norms[..]);
                sum_rows(simd, p, &mut norms[..rows], #[inline(always)] |row| (&values[row * p..], &values[row * p..]), |x, _| x * x);
                sheet.fill(simd, rows, #[inline(always)] |row, first| {
                    prefetch_index(values, (rows + row) * p + first);
                    let columns = lane_numbers(simd) + first as f64;
                    let extra = columns.simd_eq(p as f64).select(f64x8::splat(simd, 1.0), f64x8::splat(simd, norms[row]));
                    columns.simd_lt(p as f64).select(padded(simd, &values[row * p + first.min(p)..]), extra)
                });
            });
            total[0].add_product(page.powers, sheet, false);
            Ok(())
        })?;
        let column = |f| (0..clusters).map(|cluster| total[0].get(cluster, f)).collect();
        let rows = (0..clusters * p).map(|at| total[0].get(at / p, at % p)).collect();
        Ok(Sums { sizes: column(p), rows, norms: column(p + 1) })
    }

    /// The same where zeros add nothing.
    fn sums_of_entries(&self, sparse: &SparseRows) -> Result<Sums> {
        let (k, p) = (self.memberships.p, self.points.p);
        let mut rows = memory::filled(0.0, (k + 1) * p, "the clusters' centres")?;
        let totals = self.job.map(rows.chunks_mut(p).enumerate(), |(cluster, sums)| {
            let (mut size, mut norms) = (0.0, 0.0);
            for row in 0..self.points.n {
                self.job.check()?;
                let membership =
                    if cluster < k { self.memberships.value(row as Row, cluster) } else { 1.0 };
                let power = self.weights.of(row) * membership.powf(self.m);
                size += power;
                for (f, x) in sparse.entries(row) {
                    sums[f] += power * x;
                    norms += power * x * x;
                }
            }
            Ok((size, norms))
        })?;
        let (sizes, norms) = totals.into_iter().unzip();
        Ok(Sums { sizes, rows, norms })
    }
}

impl Page<'_> {
    /// Eight of some rising `features` of a row, from the `first` of them.
    #[inline(always)]
    pub fn features<S: Simd>(
        &self,
        simd: S,
        features: &[usize],
        row: usize,
        first: usize,
    ) -> f64x8<S> {
        // The next page arrives while this one is worked on.
        prefetch_index(self.points, self.points.len() + row * self.p + first);
        let values = &self.points[row * self.p..];
        if features.len() == self.p {
            return padded(simd, &values[first..]);
        }
        f64x8::from_fn(simd, |lane| values[features[(first + lane).min(features.len() - 1)]])
    }
}
