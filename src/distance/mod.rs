//! Metrics, their SIMD kernels, and the engine that visits every pair of rows.

mod ahead;
mod blanks;
mod boolean;
mod center;
mod coordinates;
mod dataset;
mod dense;
mod distinct;
mod engine;
mod guide;
mod incomplete;
pub mod kernels;
mod metric;
mod panel;
mod postings;
mod precomputed;
mod roots;
mod rounded;
mod sets;
mod settled;
mod sharpening;
mod slices;
mod sparse;
mod square;
mod term;
mod tile;
mod whitened;
mod whole;

pub use boolean::Boolean;
pub use coordinates::Coordinates;
pub use dataset::{Dataset, Source};
pub use dense::Dense;
pub use distinct::{Comparable, Distinct};
pub use engine::{Reducer, WHOLE_LEN, reduce_among, reduce_pairs};
pub(crate) use guide::gauged;
pub use guide::{Gauge, Guide};
pub use metric::{Metric, PARALLEL};
pub use rounded::{RoundedColumns, Rounder, Scale};
pub use settled::Settled;
pub use sparse::Sparse;
pub use square::fill_square;
pub use term::Term;
pub use tile::Tile;
pub use whitened::Whitening;
pub use whole::is_whole;

use crate::data::Row;
use crate::error::Result;

/// Rows that a kernel takes at once. Buffers for tiles hold a multiple of it.
pub const STRIP: usize = 8;

/// The distance between the starts of two rows of a tile that has this many columns.
pub fn stride(columns: usize) -> usize {
    columns.next_multiple_of(16)
}

/// What the values of a tile will be used for.
#[derive(Clone, Copy, PartialEq)]
pub enum Accuracy {
    /// Distances within [`Space::sum_error`] at worst, and usually within rounding.
    Sum,
    /// Distances within [`CLOSE_ERROR`].
    Close,
    /// Distances within a few roundings each, since nothing cancels.
    Fine,
    /// Distances whose bits do not depend on where in a tile the pair falls, so ties are kept.
    Exact,
    /// A screen: a pair within some distance has a value of at most [`Panel::limit`] of it.
    Near,
    /// A screen: a pair beyond some distance has a value of at least [`Panel::limit`] of it.
    Far,
}

impl Accuracy {
    fn is_screen(self) -> bool {
        matches!(self, Self::Near | Self::Far)
    }
}

/// A generous bound on the relative error of one distance in a sum in single precision.
pub const SUM_ERROR: f64 = 1e-2;

/// The same under [`Accuracy::Close`], which is a sum in double precision.
pub const CLOSE_ERROR: f64 = 3e-7;

/// Rows with a distance between any two.
pub trait Space: Send + Sync {
    /// The distance that decides every comparison: symmetric, and the same on every machine.
    fn distance(&self, i: Row, j: Row) -> f64;

    /// Writes the same bits from one row to several.
    fn distances(&self, row: Row, others: &[Row], out: &mut [f64]) {
        out.iter_mut().zip(others).for_each(|(out, &other)| *out = self.distance(row, other));
    }

    /// Under the Euclidean metric, the square of which [`Self::distance`] is the root.
    fn total(&self, i: Row, j: Row) -> f64 {
        self.distance(i, j).powi(2)
    }

    /// Writes those squares from one row to several, to within rounding.
    fn totals(&self, row: Row, others: &[Row], out: &mut [f64]) {
        out.iter_mut().zip(others).for_each(|(out, &other)| *out = self.total(row, other));
    }

    /// Prepares some rows to be the columns of many tiles.
    fn panel<'s>(&'s self, columns: &'s [Row], accuracy: Accuracy) -> Box<dyn Panel + 's>;

    /// Starts to bring rows into the cache that will soon be asked for.
    fn prefetch(&self, _rows: &[Row]) {}

    /// The most columns that a panel should have: a multiple of 48, which every kernel divides.
    fn block_len(&self) -> usize {
        384
    }

    /// The same for a screen, whose values may be narrower.
    fn screen_len(&self) -> usize {
        self.block_len()
    }

    /// Whether even a tile of 96 by 96 is worth a worker's turn.
    fn has_long_rows(&self) -> bool {
        self.block_len() <= 192
    }

    /// Whether the panels of so many rows are all cheap to bring back for each tile.
    fn panels_stay_cached(&self, _rows: usize) -> bool {
        false
    }

    /// Whether tiles are much quicker if their rows have consecutive numbers, as in a user's matrix.
    fn favors_own_order(&self) -> bool {
        false
    }

    /// Whether a pass over all pairs finds the extremes sooner than searches, which prune nothing.
    fn favors_passes(&self) -> bool {
        self.favors_own_order()
    }

    /// Whether each request is slow to start.
    fn is_remote(&self) -> bool {
        false
    }

    /// Whether threads can share the work on one tile.
    fn splits_tiles(&self) -> bool {
        false
    }

    /// Whether tiles hold the bits of [`Self::distance`] at every accuracy.
    fn has_exact_tiles(&self) -> bool {
        self.is_remote()
    }

    /// A bound on the relative error of one distance under [`Accuracy::Sum`].
    fn sum_error(&self) -> f64 {
        if self.has_exact_tiles() { 0.0 } else { SUM_ERROR }
    }

    /// Whether that error is at most [`CLOSE_ERROR`], as it is in double precision.
    fn has_close_sums(&self) -> bool {
        self.sum_error() <= CLOSE_ERROR
    }

    /// A distance that none exceeds, where many pairs may have it. It can take a pass over the rows.
    fn ceiling(&self) -> f64 {
        f64::INFINITY
    }

    /// The distance of a pair that has this `value` in a tile.
    fn settle(&self, value: f64, i: Row, j: Row) -> f64 {
        if self.has_exact_tiles() { value } else { self.distance(i, j) }
    }

    /// The same for its value on a screen.
    fn settle_screened(&self, value: f64, i: Row, j: Row) -> f64 {
        self.settle(value, i, j)
    }

    /// Whether two values on a screen are equal where the distances are, and otherwise in their
    /// order and more than one part in 2³³ apart. That holds for counts.
    fn has_coarse_screens(&self) -> bool {
        false
    }

    /// Whether a fill should be of a whole tile, not a strip.
    fn fills_whole_tiles(&self) -> bool {
        self.is_remote() || self.splits_tiles()
    }

    /// How many rows to [`Panel::fill`] at a time.
    fn strip_len(&self) -> usize {
        if self.fills_whole_tiles() { self.block_len() } else { STRIP }
    }

    /// The rows as coordinates, if equal coordinates mean a distance of zero.
    fn coordinates(&self) -> Option<&Dense<'_>> {
        None
    }

    fn guide(&self) -> Option<Guide<'_>> {
        self.coordinates().and_then(Guide::new)
    }

    fn comparable(&self) -> Option<&dyn Comparable> {
        self.coordinates().map(|dense| dense as _)
    }

    /// Fails if a pair has turned out to have no distance, which [`Self::distance`] cannot say.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

pub trait Panel: Send {
    /// Writes a line of [`stride`] values for each of `rows`. Padding gets arbitrary numbers, and
    /// the first `skip` columns may be left as they are.
    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()>;

    /// Starts to bring in the rows that come after those of the next fill.
    fn expect(&mut self, _rows: &[Row]) {}

    /// The same for all columns.
    fn fill(&mut self, rows: &[Row], out: &mut [f64]) -> Result<()> {
        self.fill_after(0, rows, out)
    }

    /// A distance in the units of a screen, loosened by the screen's error.
    fn limit(&self, distance: f64) -> f64 {
        distance
    }

    /// Tells a screen the `distance` of a pair that passed the limit of `bound`.
    fn note_pass(&self, _distance: f64, _bound: f64) {}
}
