//! Tiles of rows that are too long for the caches, a slice of the features at a time.
//!
//! No panel is kept: each slice of the columns is packed, multiplied by all the tile's rows, and
//! dropped. So a tile should have many rows. Threads can share its slices, which a few long rows
//! need, and a screen errs no more than it does on one slice.

use std::ops::Range;

use super::ahead::Ahead;
use super::kernels::{Columns, Multiplied};
use super::panel::{Factors, loosen, repair};
use super::term::Term;
use super::{Accuracy, Coordinates, Dense, Panel, STRIP, stride};
use crate::data::Row;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{join, spans};

/// Rows of more features are taken by slices.
pub const MOST_WHOLE: usize = 4096;
/// The size of a slice of one row. Those of a strip then fit in the L1 cache.
pub const SLICE_BYTES: usize = 2048;
/// The most tasks for one tile. Their totals are merged in a fixed order.
const TASKS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Differences(Term),
    DoubleProducts,
    SingleProducts,
}

pub struct BySlices<'a> {
    pub dense: &'a Dense<'a>,
    pub columns: &'a [Row],
    pub accuracy: Accuracy,
    pub method: Method,
}

/// The rows of a strip, and how many columns it may leave out.
type Strip<'a> = (&'a [Row], usize);

/// A tile's totals over some features.
struct Totals {
    lines: Vec<f64>,
    /// For each row, below what a total has cancelled.
    floors: Vec<f64>,
}

impl BySlices<'_> {
    /// The features of a slice.
    fn width(&self) -> usize {
        SLICE_BYTES / if self.method == Method::SingleProducts { 4 } else { 8 }
    }

    fn totals(&self, strips: &[Strip], features: Range<usize>) -> Totals {
        let slices = features.len().div_ceil(self.width());
        if slices > self.dense.p.div_ceil(TASKS * self.width()).max(3) {
            let middle = features.start + slices / 2 * self.width();
            let (mut low, high) = join(
                || self.totals(strips, features.start..middle),
                || self.totals(strips, middle..features.end),
            );
            self.merge(&mut low.lines, &high.lines);
            low.floors.iter_mut().zip(high.floors).for_each(|(floor, more)| *floor += more);
            return low;
        }
        let (height, stride) = (STRIP * strips.len(), stride(self.columns.len()));
        let mut totals = Totals { lines: vec![0.0; height * stride], floors: vec![0.0; height] };
        for features in spans(features, self.width()) {
            let slice = self.dense.as_coordinates().slice(features);
            match self.method {
                Method::Differences(term) => self.subtract(term, slice, strips, &mut totals),
                Method::DoubleProducts => self.multiply::<f64>(slice, strips, &mut totals),
                Method::SingleProducts => self.multiply::<f32>(slice, strips, &mut totals),
            }
        }
        totals
    }

    fn subtract(&self, term: Term, slice: Coordinates, strips: &[Strip], totals: &mut Totals) {
        let packed = Columns::pack(self.columns.len(), slice.p, |at, out| {
            self.columns.get(at + 2).inspect(|&&later| slice.prefetch(later));
            vectorized!(_ => slice.load(self.columns[at], out));
        });
        let mut strip = vec![0.0; STRIP * slice.p];
        self.add(strips, totals, |rows, skip, out| {
            let places = rows.iter().zip(strip.chunks_mut(slice.p));
            vectorized!(_ => places.for_each(|(&row, out)| slice.load(row, out)));
            packed.totals(term, &strip, skip, out);
            [0.0; STRIP]
        });
    }

    fn multiply<E: Multiplied>(&self, slice: Coordinates, strips: &[Strip], totals: &mut Totals) {
        let mut factors = Factors::<E>::new(slice, self.columns, self.accuracy, false);
        let (mut ahead, mut later) = (Ahead::new(slice), strips.iter().skip(1));
        self.add(strips, totals, |rows, skip, out| {
            ahead.expect(later.next().map_or(&[], |strip| strip.0));
            factors.fill(rows, ahead.pending(), skip, out)
        });
    }

    /// Adds a slice, of which `fill` writes the lines of a strip and returns their floors.
    fn add(
        &self,
        strips: &[Strip],
        totals: &mut Totals,
        mut fill: impl FnMut(&[Row], usize, &mut [f64]) -> [f64; STRIP],
    ) {
        let mut lines = vec![0.0; STRIP * stride(self.columns.len())];
        let parts = totals.lines.chunks_mut(lines.len()).zip(totals.floors.chunks_mut(STRIP));
        for (&(rows, skip), (sums, floors)) in strips.iter().zip(parts) {
            let more = fill(rows, skip, &mut lines);
            floors.iter_mut().zip(more).for_each(|(floor, more)| *floor += more);
            self.merge(sums, &lines);
        }
    }

    fn merge(&self, totals: &mut [f64], others: &[f64]) {
        let pairs = totals.iter_mut().zip(others);
        vectorized!(_ => match self.method {
            Method::Differences(Term::Largest) => pairs.for_each(|(a, &b)| *a = larger(*a, b)),
            _ => pairs.for_each(|(a, b)| *a += b),
        });
    }
}

impl Panel for BySlices<'_> {
    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (dense, columns, stride) = (self.dense, self.columns, stride(self.columns.len()));
        // Where the rows are the columns, half of the tile mirrors the other.
        let is_square = rows == columns;
        let first = |at: usize| if is_square { at - at % STRIP } else { skip };
        let strips =
            spans(0..rows.len(), STRIP).map(|span| (&rows[span.clone()], first(span.start)));
        let Totals { lines, floors } = self.totals(&Vec::from_iter(strips), 0..dense.p);
        out[..lines.len()].copy_from_slice(&lines);
        for (at, (&row, floor)) in rows.iter().zip(floors).enumerate() {
            let (earlier, line) = out.split_at_mut(at * stride);
            let (mirrored, line) = line[..columns.len()].split_at_mut(first(at));
            if !self.dense.holds_squares(self.accuracy) {
                let columns = &columns[first(at)..];
                if floor > 0.0 {
                    repair(dense, (row, columns), floor, false, line);
                }
                dense.finish_line(row, columns, line);
            }
            if is_square {
                let above = earlier.iter().skip(at).step_by(stride);
                mirrored.iter_mut().zip(above).for_each(|(out, &value)| *out = value);
            }
        }
        Ok(())
    }

    fn limit(&self, distance: f64) -> f64 {
        if !self.dense.holds_squares(self.accuracy) {
            return loosen(distance, self.accuracy, 1e-10);
        }
        let square = self.dense.metric.squared(distance);
        loosen(square, self.accuracy, Factors::<f32>::error(self.width()))
    }
}
