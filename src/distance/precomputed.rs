//! Tiles read from the user's matrix.

use super::{Accuracy, Panel, STRIP, Space, stride};
use crate::data::{Dissimilarities, Real, Row};
use crate::error::Result;

impl<T: Real> Space for Dissimilarities<'_, T> {
    fn distance(&self, i: Row, j: Row) -> f64 {
        self.get(i, j)
    }

    fn panel<'s>(&'s self, columns: &'s [Row], _: Accuracy) -> Box<dyn Panel + 's> {
        let origins = columns.iter().map(|&column| self.origin(column)).collect();
        Box::new(Lookup { matrix: self, columns, origins, places: Vec::new() })
    }
}

struct Lookup<'a, T> {
    matrix: &'a Dissimilarities<'a, T>,
    columns: &'a [Row],
    origins: Vec<usize>,
    /// Scratch: where each entry of a strip lies.
    places: Vec<usize>,
}

impl<T: Real> Panel for Lookup<'_, T> {
    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (matrix, stride) = (*self.matrix, stride(self.columns.len()));
        let (columns, origins) = (&self.columns[skip..], &self.origins[skip..]);
        self.places.resize(STRIP * columns.len(), 0);
        for (rows, out) in rows.chunks(STRIP).zip(out.chunks_mut(STRIP * stride)) {
            // Nearly every entry misses the cache, so all are asked for before any is read.
            vectorized!(_ => for (&row, places) in rows.iter().zip(self.places.chunks_mut(columns.len().max(1))) {
                let (own, row) = (matrix.origin(row), row as usize);
                for ((place, &column), &origin) in places.iter_mut().zip(columns).zip(origins) {
                    let column = column as usize;
                    *place = if row < column { own.wrapping_add(column) } else { origin.wrapping_add(row) };
                }
                places.iter().for_each(|&place| matrix.prefetch_at(place));
            });
            let lines = out.chunks_mut(stride).zip(self.places.chunks(columns.len().max(1)));
            for (&row, (line, places)) in rows.iter().zip(lines) {
                for ((out, &place), &column) in line[skip..].iter_mut().zip(places).zip(columns) {
                    *out = if row == column { 0.0 } else { matrix.at(place) };
                }
            }
        }
        Ok(())
    }
}
