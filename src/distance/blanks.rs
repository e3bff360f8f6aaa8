//! A screen for rows under the cosine, some of which are zero and so at distance 1 from all others.

use super::{Dense, Panel, stride};
use crate::data::Row;
use crate::error::Result;

/// The squared distance between unit vectors at right angles.
const SQUARE: f64 = 2.0;

pub struct Blanked<'a> {
    dense: &'a Dense<'a>,
    columns: &'a [Row],
    /// The places of the columns that are zero.
    blanks: Vec<usize>,
    squares: Box<dyn Panel + 'a>,
}

impl<'a> Blanked<'a> {
    pub fn new(dense: &'a Dense, columns: &'a [Row], squares: Box<dyn Panel + 'a>) -> Self {
        let blanks = (0..columns.len()).filter(|&at| dense.is_blank(columns[at])).collect();
        Self { dense, columns, blanks, squares }
    }
}

impl Panel for Blanked<'_> {
    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        self.squares.fill_after(skip, rows, out)?;
        for (&row, line) in rows.iter().zip(out.chunks_exact_mut(stride(self.columns.len()))) {
            if self.dense.is_blank(row) {
                for (value, &column) in line.iter_mut().zip(self.columns) {
                    *value = if column == row { 0.0 } else { SQUARE };
                }
            } else {
                self.blanks.iter().for_each(|&at| line[at] = SQUARE);
            }
        }
        Ok(())
    }

    fn expect(&mut self, rows: &[Row]) {
        self.squares.expect(rows);
    }

    fn limit(&self, distance: f64) -> f64 {
        self.squares.limit(distance)
    }

    fn note_pass(&self, distance: f64, bound: f64) {
        self.squares.note_pass(distance, bound);
    }
}
