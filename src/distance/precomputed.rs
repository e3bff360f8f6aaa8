//! Tiles read from the user's matrix.

use super::{Accuracy, Panel, Space, stride};
use crate::data::{Dissimilarities, Real, Row};
use crate::error::Result;

impl<T: Real> Space for Dissimilarities<'_, T> {
    fn distance(&self, i: Row, j: Row) -> f64 {
        self.get(i, j)
    }

    fn panel<'s>(&'s self, columns: &'s [Row], _: Accuracy) -> Box<dyn Panel + 's> {
        Box::new(Lookup { matrix: self, columns })
    }
}

struct Lookup<'a, T> {
    matrix: &'a Dissimilarities<'a, T>,
    columns: &'a [Row],
}

impl<T: Real> Panel for Lookup<'_, T> {
    fn fill_after(&mut self, _skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (matrix, lines) = (*self.matrix, out.chunks_exact_mut(stride(self.columns.len())));
        for (at, (&row, line)) in rows.iter().zip(lines).enumerate() {
            let next = *rows.get(at + 1).unwrap_or(&row);
            for (out, &column) in line.iter_mut().zip(self.columns) {
                // Rows come in the order of their clusters, so nearly every entry misses the cache.
                matrix.prefetch_entry(next, column);
                *out = matrix.get(row, column);
            }
        }
        Ok(())
    }
}
