//! A screen that turns finer where it fails.
//!
//! Products cannot tell distances apart that are tiny beside the rows' norms, or that nearly tie,
//! as those between two tight clumps do. Most pairs then pass, and each is measured by itself.
//! Differences take a few times as long as products, but far less than that.

use std::cell::Cell;

use super::panel::ByDifferences;
use super::term::Term;
use super::{Accuracy, Dense, Panel, STRIP};
use crate::data::Row;
use crate::error::Result;

/// To measure one pair by itself costs about what differences add to this many.
const PAIRS_PER_MISS: usize = 8;

pub struct Sharpening<'a, P> {
    dense: &'a Dense<'a>,
    columns: &'a [Row],
    accuracy: Accuracy,
    coarse: P,
    fine: Option<ByDifferences<'a>>,
    /// The pairs that it has screened, and those that passed in vain.
    pairs: usize,
    misses: Cell<usize>,
}

impl<'a, P: Panel> Sharpening<'a, P> {
    /// `new` makes the coarse screen.
    pub fn new(
        dense: &'a Dense,
        columns: &'a [Row],
        accuracy: Accuracy,
        new: fn(&'a Dense, &'a [Row], Accuracy) -> P,
    ) -> Self {
        // The head start stands for the packing of the columns.
        let (coarse, pairs) = (new(dense, columns, accuracy), 2 * STRIP * columns.len());
        Self { dense, columns, accuracy, coarse, fine: None, pairs, misses: Cell::new(0) }
    }
}

impl<P: Panel> Panel for Sharpening<'_, P> {
    fn expect(&mut self, rows: &[Row]) {
        match &mut self.fine {
            Some(fine) => fine.expect(rows),
            None => self.coarse.expect(rows),
        }
    }

    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let Self { dense, columns, accuracy, .. } = *self;
        if PAIRS_PER_MISS * self.misses.get() > self.pairs {
            let fine = || ByDifferences::new(dense, columns, accuracy, Term::FusedSquare);
            return self.fine.get_or_insert_with(fine).fill_after(skip, rows, out);
        }
        self.pairs += rows.len() * (columns.len() - skip);
        self.coarse.fill_after(skip, rows, out)
    }

    /// The coarse limit holds for the fine values too, so callers may keep one across a fill.
    fn limit(&self, distance: f64) -> f64 {
        self.fine.as_ref().map_or_else(|| self.coarse.limit(distance), |fine| fine.limit(distance))
    }

    fn note_pass(&self, distance: f64, bound: f64) {
        let excess =
            if self.accuracy == Accuracy::Near { distance - bound } else { bound - distance };
        self.misses.update(|misses| misses + usize::from(excess > 1e-10 * bound));
    }
}
