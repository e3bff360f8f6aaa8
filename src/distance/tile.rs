//! What the engine shows a reducer.

use std::ops::Range;

use super::{Panel, STRIP};
use crate::runtime::simd::*;

/// Distances between two ranges of positions in the list of rows.
pub struct Tile<'a> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub stride: usize,
    /// A line for each row, padded to a multiple of [`STRIP`] lines.
    pub values: &'a [f64],
    pub panel: &'a dyn Panel,
}

impl Tile<'_> {
    /// The distances from the row at `position` to the columns that are in `among`.
    #[inline(always)]
    pub fn part(&self, position: usize, among: Range<usize>) -> &[f64] {
        let local = |at: usize| at.clamp(self.columns.start, self.columns.end) - self.columns.start;
        let line = &self.values[(position - self.rows.start) * self.stride..];
        &line[local(among.start)..local(among.end.max(among.start))]
    }

    /// The lines of the strip from position `top`, in the eight columns from position `left`.
    /// Padding is infinite, and so is a row's distance to itself.
    #[inline(always)]
    pub fn square<S: Simd>(&self, simd: S, top: usize, left: usize) -> [f64x8<S>; STRIP] {
        let (none, start) =
            (f64x8::splat(simd, f64::INFINITY), (top - self.rows.start) * self.stride);
        let mut lines = [none; STRIP];
        for (r, line) in lines.iter_mut().enumerate() {
            *line = load(simd, &self.values[start + r * self.stride + left - self.columns.start..]);
        }
        if left + LANES > self.columns.end || top + STRIP > self.rows.end || left == top {
            let positions = lane_numbers(simd) + left as f64;
            for (row, line) in (top..).zip(&mut lines) {
                let is_other =
                    positions.simd_lt(self.columns.end as f64) & positions.simd_ne(row as f64);
                *line = if row < self.rows.end { is_other.select(*line, none) } else { none };
            }
        }
        lines
    }

    /// The columns from `position` on.
    #[inline(always)]
    pub fn columns_from(&self, position: usize) -> Range<usize> {
        position.clamp(self.columns.start, self.columns.end)..self.columns.end
    }
}
