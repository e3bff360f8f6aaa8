//! The lexicographic order of the rows.

use std::cmp::Ordering;
use std::ops::Range;

use ndarray::ArrayView2;

use super::{Points, Real, Row, Values};
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::math::sortable;

/// Later features are compared row by row, which reads a cache line once.
const MOST_KEYED: usize = 8;
/// So many rows that tie are not worth a task.
const FEW: usize = 16;

impl Points<'_> {
    /// Each row's place in the lexicographic order, which breaks ties whatever the rows' order.
    pub fn ranks(&self, job: &Job) -> Result<Vec<u32>> {
        let (mut order, mask) = (Vec::from_iter(0..self.n as i64), self.row_mask());
        let keyed = if let Values::Sparse(_) = self.values { 0 } else { self.p.min(MOST_KEYED) };
        self.sort_from(job, &mut order, 0..keyed)?;
        let mut ranks = vec![0; self.n];
        (0..).zip(order).for_each(|(rank, key)| ranks[(key & mask) as usize] = rank);
        Ok(ranks)
    }

    /// The low bits of a key, which hold its row.
    fn row_mask(&self) -> i64 {
        self.n.next_power_of_two() as i64 - 1
    }

    /// Sorts the keys of rising rows that are equal before some `features`. Whole numbers sort
    /// quickest, so each of those in turn gives them its leading bits.
    fn sort_from(&self, job: &Job, keys: &mut [i64], mut features: Range<usize>) -> Result<()> {
        let mask = self.row_mask();
        let row = |key: i64| (key & mask) as usize;
        let whole = |&a: &i64, &b: &i64| {
            self.compare(row(a), row(b)).unwrap_or(Ordering::Equal).then(a.cmp(&b))
        };
        let Some(f) = features.next() else { return job.sort_by(keys, whole) };
        let value = |key: i64| self.value(row(key) as Row, f);
        job.update(keys, |key| *key = sortable(value(*key) + 0.0) & !mask | *key & mask)?;
        job.sort_by(keys, i64::cmp)?;
        let mut long = Vec::new();
        for tied in keys.chunk_by_mut(|a, b| a & !mask == b & !mask).filter(|run| run.len() > 1) {
            if tied.len() > FEW { long.push(tied) } else { tied.sort_unstable_by(whole) }
        }
        let refine = |tied: &mut [i64]| {
            let first = value(tied[0]);
            match tied.iter().all(|&key| value(key) == first) {
                true if f + 1 == self.p => Ok(()),
                true => self.sort_from(job, tied, features.clone()),
                false => job.sort_by(tied, whole),
            }
        };
        job.map(long, refine).map(drop)
    }

    /// The order of two rows at the first feature in which they differ, if there is one.
    #[inline]
    pub fn compare(&self, i: usize, j: usize) -> Option<Ordering> {
        fn dense<T: Real>(view: ArrayView2<T>, i: usize, j: usize) -> Option<(f64, f64)> {
            (0..view.ncols())
                .map(|f| (view[[i, f]].into(), view[[j, f]].into()))
                .find(|(a, b)| a != b)
        }
        let (a, b) = match self.values {
            Values::Single(view) => dense(view, i, j),
            Values::Double(view) => dense(view, i, j),
            Values::Sparse(csr) => csr.pairs(i, j).find(|(a, b)| a != b),
        }?;
        a.partial_cmp(&b)
    }
}

/// For each of `n` rows, its place among some `rows`, or 0 if it is not among them.
pub fn places(rows: &[Row], n: usize) -> Vec<u32> {
    let mut places = vec![0; n];
    (0..).zip(rows).for_each(|(place, &row)| places[row as usize] = place);
    places
}
