//! A space whose tiles hold its distances to the last bit, which takes a few times as long.

use super::{Accuracy, Panel, Space, stride};
use crate::data::Row;
use crate::error::Result;

pub struct Settled<'a>(pub &'a dyn Space);

impl Space for Settled<'_> {
    fn distance(&self, i: Row, j: Row) -> f64 {
        self.0.distance(i, j)
    }

    fn distances(&self, row: Row, others: &[Row], out: &mut [f64]) {
        self.0.distances(row, others, out);
    }

    fn panel<'s>(&'s self, columns: &'s [Row], _: Accuracy) -> Box<dyn Panel + 's> {
        Box::new(ByRows { space: self.0, columns })
    }

    /// Each row reads all the columns, so they must stay in the cache.
    fn block_len(&self) -> usize {
        96
    }

    fn has_exact_tiles(&self) -> bool {
        true
    }
}

struct ByRows<'a> {
    space: &'a dyn Space,
    columns: &'a [Row],
}

impl Panel for ByRows<'_> {
    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        for (&row, line) in rows.iter().zip(out.chunks_exact_mut(stride(self.columns.len()))) {
            self.space.distances(row, &self.columns[skip..], &mut line[skip..]);
        }
        self.space.check()
    }
}
