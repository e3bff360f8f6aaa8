//! A fuzzy partition: n × k memberships, whose rows sum to 1.

use super::{Points, Values};
use crate::ensure;
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::simd::*;

/// How far from 1 a row's sum may be. Memberships are often single precision, or read from text.
const TOLERANCE: f64 = 2e-3;

pub struct Memberships<'a> {
    pub table: Points<'a>,
    /// Σu², which costs little while the values are being checked.
    pub squares: f64,
}

impl<'a> Memberships<'a> {
    /// `n` is the number of rows of X, if there is one.
    pub fn new(job: &Job, values: Values<'a>, n: Option<usize>) -> Result<Self> {
        const HINT: &str = "If it comes from scikit-fuzzy, pass memberships.T";
        let table = Points::new("memberships", values)?;
        let (rows, k, n) = (table.n, table.p, n.unwrap_or(table.n));
        ensure!(
            rows == n,
            "memberships has shape ({rows}, {k}) but X has {n} rows; expected ({n}, k). {HINT}"
        );
        let chunks = table.fold(job, 1, || Ok((0.0, Vec::new())), |(squares, totals), rows, buffer| {
            let block = table.read(rows.clone(), buffer);
            let sums_to_one = |total: f64| (total - 1.0).abs() <= TOLERANCE;
            let is_fine = vectorized!(simd => {
                // Copies, since captured values would be read again after each store.
                let (block, k) = (block, block.len() / rows.len());
                totals.resize(rows.len(), 0.0);
                sum_rows(simd, k, totals, #[inline(always)] |row| (&block[row * k..], &block[row * k..]), |value, _| value);
                let (sum, least) = squares_and_least(simd, block);
                *squares += sum;
                least >= 0.0 && totals.iter().fold(true, |all, &total| all & sums_to_one(total))
            });
            for (row, values) in rows.zip(block.chunks_exact(k)).filter(|_| !is_fine) {
                for (column, value) in values.iter().enumerate() {
                    ensure!(*value >= 0.0, "memberships contains {value} at row {row}, column {column}; expected 0 to 1");
                }
                let total: f64 = values.iter().sum();
                ensure!(sums_to_one(total), "row {row} of memberships sums to {total}, not 1; expected shape (n, k). {HINT}");
            }
            Ok(())
        })?;
        Ok(Self { table, squares: chunks.iter().map(|chunk| chunk.0).sum() })
    }
}

/// From one reading, in two chains that hide the latency.
#[inline(always)]
fn squares_and_least<S: Simd>(simd: S, values: &[f64]) -> (f64, f64) {
    let (pairs, rest) = values.as_chunks::<{ 2 * LANES }>();
    let [mut sums, mut lows] = [[f64x8::splat(simd, 0.0); 2]; 2];
    for pair in pairs {
        for half in 0..2 {
            let values = load(simd, &pair[half * LANES..]);
            // Subnormal numbers multiply slowly, and the sum is too large to tell.
            let normal = values.max(1e-150);
            (sums[half], lows[half]) = (normal.mul_add(normal, sums[half]), lows[half].min(values));
        }
    }
    let low = smaller(lows[0].min(lows[1]).reduce_min(), least(simd, rest));
    ((sums[0] + sums[1]).reduce_sum() + dot(simd, rest, rest), low)
}
