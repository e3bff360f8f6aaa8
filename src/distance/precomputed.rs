//! Tiles read from the user's matrix.

use super::{Accuracy, Panel, STRIP, Space, stride};
use crate::data::{Dissimilarities, Real, Row, as_distance};
use crate::error::Result;
use crate::runtime::memory;

impl<T: Real> Space for Dissimilarities<'_, T> {
    fn distance(&self, i: Row, j: Row) -> f64 {
        self.get(i, j)
    }

    fn favors_own_order(&self) -> bool {
        true
    }

    fn sum_error(&self) -> f64 {
        0.0
    }

    fn panel<'s>(&'s self, columns: &'s [Row], _: Accuracy) -> Box<dyn Panel + 's> {
        let origins = columns.iter().map(|&column| self.origin(column)).collect();
        let is_run = columns.array_windows().all(|&[a, b]| a + 1 == b);
        let run = columns.first().filter(|_| is_run).copied();
        Box::new(Lookup { matrix: self, columns, run, origins, places: Vec::new() })
    }
}

struct Lookup<'a, T> {
    matrix: &'a Dissimilarities<'a, T>,
    columns: &'a [Row],
    /// The first column, if the others follow it in the matrix.
    run: Option<Row>,
    origins: Vec<usize>,
    /// Scratch: where each entry of a strip lies.
    places: Vec<usize>,
}

impl<'a, T: Real> Lookup<'a, T> {
    /// A row's entries if they lie side by side, and else none.
    fn line(&self, row: Row) -> &'a [T] {
        let Some(start) = self.run.and_then(|first| first.checked_sub(row + 1)) else { return &[] };
        &self.matrix.after(row as usize)[start as usize..][..self.columns.len()]
    }
}

impl<T: Real> Panel for Lookup<'_, T> {
    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (matrix, stride) = (*self.matrix, stride(self.columns.len()));
        if self.run.is_some_and(|first| rows.iter().all(|&row| row < first)) {
            vectorized!(_ => for (&row, out) in rows.iter().zip(out.chunks_mut(stride)) {
                memory::prefetch(self.line(row + 2));
                out.iter_mut().zip(self.line(row)).for_each(|(out, &entry)| *out = as_distance(entry));
            });
            return Ok(());
        }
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
