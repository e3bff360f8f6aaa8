//! A user's graph of neighbours, read where it lies.

use std::ops::Range;

use super::sparse::Starts;
use super::{Block, Row, widened, with_block};
use crate::ensure;
use crate::error::{Error, Result};

/// A square sparse matrix. A row may list its columns in any order, and one more than once.
#[derive(Clone, Copy)]
pub struct Adjacency<'a> {
    entries: Block<'a>,
    pub columns: &'a [Row],
    starts: Starts<'a>,
}

const MISFIT: &str = "the index arrays of neighbors do not fit its shape";

impl<'a> Adjacency<'a> {
    pub fn new(
        (p, entries, columns, starts): (usize, Block<'a>, &'a [Row], &'a [usize]),
        n: usize,
    ) -> Result<Self> {
        let len = with_block!(entries, entries => entries.len());
        let starts =
            Starts::new(starts, len, columns).ok_or_else(|| Error::Invalid(MISFIT.into()))?;
        let shape = (starts.n(), p);
        ensure!(shape == (n, n), "neighbors has shape {shape:?}; expected ({n}, {n})");
        Ok(Self { entries, columns, starts })
    }

    pub fn n(&self) -> usize {
        self.starts.n()
    }

    /// Where the entries of some rows lie.
    #[inline(always)]
    pub fn span(&self, rows: Range<usize>) -> Range<usize> {
        self.starts.span(rows)
    }

    /// A row's columns and entries, but for its own.
    #[inline(always)]
    pub fn others(&self, row: usize) -> impl Iterator<Item = (Row, f64)> {
        let entry = |at: usize| with_block!(self.entries, entries => widened(entries[at]));
        let all = self.span(row..row + 1).map(move |at| (self.columns[at], entry(at)));
        all.filter(move |entry| entry.0 as usize != row)
    }

    /// Fails unless the columns of some rows exist, and their entries could be distances.
    pub fn check(&self, rows: Range<usize>) -> Result<()> {
        let span = self.span(rows);
        let columns = &self.columns[span.clone()];
        let last = vectorized!(_ => columns.iter().fold(0, |last, &column| column.max(last)));
        ensure!(columns.is_empty() || (last as usize) < self.n(), "{MISFIT}");
        with_block!(self.entries, entries => {
            let is_bad = |entry| !(0.0..f64::INFINITY).contains(&widened(entry));
            let own = &entries[span.clone()];
            if vectorized!(_ => own.iter().fold(false, |any, &entry| any | is_bad(entry))) {
                for at in span {
                    ensure!(
                        !is_bad(entries[at]),
                        "neighbors contains {} at row {}, column {}; expected a distance",
                        entries[at],
                        self.starts.row_of(at),
                        self.columns[at]
                    );
                }
            }
        });
        Ok(())
    }
}
