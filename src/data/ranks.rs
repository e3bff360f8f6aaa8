//! The lexicographic order of the rows.

use std::cmp::Ordering;

use ndarray::ArrayView2;

use super::{Points, Real, Row, Values};
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::math::sortable;

impl Points<'_> {
    /// Each row's place in the lexicographic order, which breaks ties whatever the rows' order.
    pub fn ranks(&self, job: &Job) -> Result<Vec<u32>> {
        let first = |row| match self.values {
            Values::Sparse(_) => 0.0,
            _ => self.value(row as Row, 0),
        };
        // Whole numbers sort quickest. The first feature's leading bits settle most places.
        let mask = self.n.next_power_of_two() as i64 - 1;
        let mut order: Vec<i64> =
            (0..self.n).map(|row| sortable(first(row) + 0.0) & !mask | row as i64).collect();
        job.sort_by(&mut order, i64::cmp)?;
        let whole = |a: &i64, b: &i64| {
            self.compare((a & mask) as usize, (b & mask) as usize)
                .unwrap_or(Ordering::Equal)
                .then(a.cmp(b))
        };
        for tied in order.chunk_by_mut(|a, b| a & !mask == b & !mask).filter(|run| run.len() > 1) {
            job.sort_by(tied, whole)?;
        }
        let mut ranks = vec![0; self.n];
        (0..).zip(order).for_each(|(rank, key)| ranks[(key & mask) as usize] = rank);
        Ok(ranks)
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
