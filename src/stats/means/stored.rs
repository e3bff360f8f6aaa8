//! Products of sparse rows with a few dense vectors, at a cost that follows the stored entries.

use super::centers::by_columns;
use crate::data::{Csr, Points, Row, Values};
use crate::distance::{STRIP, stride};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, Octet, memory};

/// With more than one cell in so many stored, writing the rows out in full is as quick.
const SPARSE: usize = 8;
/// The most that a row's squared length may be, in squared distances between near rows. One row in
/// a hundred may be longer: that costs the others no digits.
const MOST_REACH: f64 = 1e10;

/// Rows whose distances can be taken from products without losing the digits that k-means needs.
/// An index needs them all, and so asks `SparseRows` for one distance at a time.
pub struct StoredRows<'a> {
    pub csr: Csr<'a>,
    /// The squared length of each.
    pub squares: Vec<f64>,
}

impl<'a> StoredRows<'a> {
    pub fn new(points: &Points<'a>) -> Option<Self> {
        let (Values::Sparse(csr), n) = (points.values, points.n) else { return None };
        if csr.values.len() * SPARSE > n * points.p {
            return None;
        }
        let squares = Vec::from_iter((0..n).map(|row| csr.row(row).1.iter().map(|x| x * x).sum()));
        let gap = |row| csr.pairs(row - 1, row).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
        let mut gaps = Vec::from_iter((1..n).step_by(n / 64 + 1).map(gap).filter(|&gap| gap > 0.0));
        gaps.sort_by(f64::total_cmp);
        let reach = gaps.get(gaps.len() / 4).map_or(f64::INFINITY, |gap| MOST_REACH * gap);
        let too_long = squares.iter().filter(|&&square| square > reach).count();
        (too_long <= n / 100).then_some(Self { csr, squares })
    }

    /// Calls `take` with up to eight of some `rows`, and a vector of squares for each centre.
    #[inline(always)]
    pub fn each_eight<S: Simd>(
        &self,
        simd: S,
        job: &Job,
        (rows, centers): (&[Row], &[f64]),
        mut take: impl FnMut(&[Row], &[f64x8<S>]),
    ) -> Result<()> {
        let (p, k) = (self.csr.p, centers.len() / self.csr.p);
        let (mut packed, mut norms) = (ByFeature::zeros(k, p)?, Vec::new());
        for (c, center) in centers.chunks_exact(p).enumerate() {
            let entries = center.iter().enumerate().filter(|entry| *entry.1 != 0.0);
            entries.for_each(|(f, &x)| *packed.entry(c, f) = x);
            norms.push(dot(simd, center, center));
        }
        let mut lines = vec![0.0; STRIP * stride(k)];
        let mut vectors = vec![[f64x8::splat(simd, 0.0); LANES]; packed.width];
        for eight in rows.chunks(STRIP) {
            job.check()?;
            let mut own = [0.0; STRIP];
            for (r, &row) in eight.iter().enumerate() {
                packed.products(simd, self.csr.row(row as usize), &mut lines[r * stride(k)..]);
                own[r] = self.squares[row as usize];
            }
            let squares = by_columns(simd, &lines, k, &mut vectors);
            for (values, &norm) in squares.iter_mut().zip(&norms) {
                *values = values.mul_add(-2.0, load(simd, &own) + norm).max(0.0);
            }
            take(eight, squares);
        }
        Ok(())
    }
}

/// Some vectors side by side, so that one stored entry meets all of them in a few cache lines.
pub struct ByFeature {
    values: Vec<Octet>,
    /// The octets of one feature.
    pub width: usize,
}

impl ByFeature {
    pub fn zeros(count: usize, p: usize) -> Result<Self> {
        let width = count.div_ceil(LANES);
        Ok(Self { values: memory::filled(Octet::default(), p * width, "the centres")?, width })
    }

    #[inline(always)]
    pub fn entry(&mut self, vector: usize, feature: usize) -> &mut f64 {
        &mut self.values[feature * self.width + vector / LANES].0[vector % LANES]
    }

    /// Writes a row's product with each vector, in whole octets.
    #[inline(always)]
    pub fn products<S: Simd>(&self, simd: S, row: (&[u32], &[f64]), out: &mut [f64]) {
        for first in (0..self.width).step_by(3) {
            match self.width - first {
                1 => self.some_products::<S, 1>(simd, row, first, out),
                2 => self.some_products::<S, 2>(simd, row, first, out),
                _ => self.some_products::<S, 3>(simd, row, first, out),
            }
        }
    }

    /// For `N` octets, whose sums stay in the registers.
    #[inline(always)]
    fn some_products<S: Simd, const N: usize>(
        &self,
        simd: S,
        (features, values): (&[u32], &[f64]),
        first: usize,
        out: &mut [f64],
    ) {
        let mut sums = [f64x8::splat(simd, 0.0); N];
        for (&f, &x) in features.iter().zip(values) {
            let line = &self.values[f as usize * self.width + first..][..N];
            for (sum, octet) in sums.iter_mut().zip(line) {
                *sum = load(simd, &octet.0).mul_add(x, *sum);
            }
        }
        (first..).zip(sums).for_each(|(octet, sum)| store(sum, &mut out[octet * LANES..]));
    }
}
