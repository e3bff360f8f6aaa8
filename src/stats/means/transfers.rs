//! k-means on sparse rows, which moves one row at a time wherever that lowers the sum of squares
//! (Hartigan 1975). Unlike Lloyd's steps, that never touches all features, and a long row is not
//! held in its cluster by its own share of the mean.

use super::stored::{ByFeature, StoredRows};
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::simd::*;

const MOST_PASSES: usize = 100;
/// A gain below this share of a row's squared length may be rounding.
const LEAST_GAIN: f64 = 1e-13;

pub struct Transfers<'a> {
    job: &'a Job,
    rows: &'a StoredRows<'a>,
    labels: Vec<i32>,
    /// Each cluster's sum of rows, the squared length of that, and their number.
    sums: ByFeature,
    norms: Vec<f64>,
    sizes: Vec<f64>,
}

impl<'a> Transfers<'a> {
    pub fn new(job: &'a Job, rows: &'a StoredRows, labels: Vec<i32>, k: usize) -> Result<Self> {
        let (sums, norms, sizes) = (ByFeature::zeros(k, rows.csr.p)?, vec![0.0; k], vec![0.0; k]);
        let mut state = Self { job, rows, labels, sums, norms, sizes };
        (0..rows.csr.n()).for_each(|row| state.add(row, 1.0));
        Ok(state)
    }

    /// Passes over the rows, until no more than this `share` of them move.
    pub fn settle(&mut self, share: f64) -> Result<()> {
        for _ in 0..MOST_PASSES {
            if vectorized!(simd => self.pass(simd))? as f64 <= share * self.labels.len() as f64 {
                break;
            }
        }
        Ok(())
    }

    /// By how much the sum of squares about the means is below that about zero.
    pub fn explained(&self) -> f64 {
        self.norms.iter().zip(&self.sizes).map(|(norm, size)| norm / size.max(1.0)).sum()
    }

    /// Flat, k × p. They are added up anew, so that what no row has is exactly zero.
    pub fn means(&self) -> Vec<f64> {
        let csr = self.rows.csr;
        let mut means = vec![0.0; self.sizes.len() * csr.p];
        for (row, c) in self.labels.iter().map(|&label| label as usize).enumerate() {
            let (features, values) = csr.row(row);
            for (&f, x) in features.iter().zip(values) {
                means[c * csr.p + f as usize] += x / self.sizes[c];
            }
        }
        means
    }

    /// Returns how many rows moved.
    #[inline(always)]
    fn pass<S: Simd>(&mut self, simd: S) -> Result<usize> {
        let (mut moved, mut costs) = (0, vec![0.0; self.sums.width * LANES]);
        for (row, &square) in self.rows.squares.iter().enumerate() {
            self.job.check()?;
            let own = self.labels[row] as usize;
            self.sums.products(simd, self.rows.csr.row(row), &mut costs);
            // From those products, what the row would add to each cluster's sum of squares.
            for first in (0..costs.len()).step_by(LANES) {
                let (products, sizes) =
                    (load(simd, &costs[first..]), padded(simd, &self.sizes[first..]));
                let lengths =
                    (sizes * square - products * 2.0) * sizes + padded(simd, &self.norms[first..]);
                store(lengths / (sizes * (sizes + 1.0)).max(1.0), &mut costs[first..]);
            }
            let (size, costs) = (self.sizes[own], &mut costs[..self.sizes.len()]);
            let saved = costs[own] * (size + 1.0) / (size - 1.0) - LEAST_GAIN * square;
            let least = least_but(simd, costs, own);
            if size > 1.0 && least < saved {
                let best = (0..costs.len()).find(|&c| c != own && costs[c] == least);
                self.add(row, -1.0);
                self.labels[row] = best.unwrap_or(own) as i32;
                self.add(row, 1.0);
                moved += 1;
            }
        }
        Ok(moved)
    }

    /// Adds a row to the cluster of its label, or takes it out.
    fn add(&mut self, row: usize, sign: f64) {
        let (c, (features, values)) = (self.labels[row] as usize, self.rows.csr.row(row));
        let mut product = 0.0;
        for (&f, x) in features.iter().zip(values) {
            let sum = self.sums.entry(c, f as usize);
            (product, *sum) = (product + x * *sum, *sum + sign * x);
        }
        self.norms[c] += 2.0 * sign * product + self.rows.squares[row];
        self.sizes[c] += sign;
    }
}
