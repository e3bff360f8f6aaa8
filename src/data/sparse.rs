//! Compressed sparse rows.

use std::ops::Range;

use foldhash::HashMap;

use super::Row;
use crate::error::{Error, Result};

/// Where each row's entries start, and the last one's end.
#[derive(Clone, Copy)]
pub(super) struct Starts<'a>(&'a [usize]);

impl<'a> Starts<'a> {
    /// `None` unless they divide up exactly so many entries and their `columns`.
    pub fn new(starts: &'a [usize], len: usize, columns: &[u32]) -> Option<Self> {
        let ends = (starts.first(), starts.last());
        (len == columns.len() && ends == (Some(&0), Some(&len)) && starts.is_sorted())
            .then_some(Self(starts))
    }

    pub fn n(self) -> usize {
        self.0.len() - 1
    }

    #[inline(always)]
    pub fn span(self, rows: Range<usize>) -> Range<usize> {
        self.0[rows.start]..self.0[rows.end]
    }

    pub fn row_of(self, entry: usize) -> usize {
        self.0.partition_point(|&start| start <= entry) - 1
    }
}

/// A matrix whose rows list their columns in rising order, each once.
#[derive(Clone, Copy)]
pub struct Csr<'a> {
    pub p: usize,
    pub values: &'a [f64],
    pub columns: &'a [u32],
    starts: Starts<'a>,
}

impl<'a> Csr<'a> {
    pub fn new(
        p: usize,
        values: &'a [f64],
        columns: &'a [u32],
        starts: &'a [usize],
    ) -> Result<Self> {
        let in_order = |columns: &[u32]| {
            columns.is_sorted_by(|a, b| a < b) && columns.last().is_none_or(|&f| (f as usize) < p)
        };
        Starts::new(starts, values.len(), columns)
            .map(|starts| Self { p, values, columns, starts })
            .filter(|csr| (0..csr.n()).all(|row| in_order(csr.row(row).0)))
            .ok_or_else(|| {
                Error::Invalid("the index arrays of the sparse matrix do not fit its shape".into())
            })
    }

    pub fn n(&self) -> usize {
        self.starts.n()
    }

    /// Where a row's entries lie in `values` and `columns`.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts.span(row..row + 1)
    }

    #[inline]
    pub fn row(&self, row: usize) -> (&'a [u32], &'a [f64]) {
        (&self.columns[self.span(row)], &self.values[self.span(row)])
    }

    /// The same rows with as many other entries, whose columns also rise.
    pub fn with_entries(self, columns: &'a [u32], values: &'a [f64]) -> Self {
        Self { columns, values, ..self }
    }

    /// Both rows' entries for each column that either has.
    pub fn pairs(self, i: usize, j: usize) -> impl Iterator<Item = (f64, f64)> + Clone {
        let (mut left, mut right) = (self.span(i), self.span(j));
        std::iter::from_fn(move || {
            let next =
                |span: &Range<usize>| span.clone().next().map_or(u32::MAX, |at| self.columns[at]);
            let (f, g) = (next(&left), next(&right));
            let take = |span: &mut Range<usize>, is_due: bool| {
                if is_due { span.next().map(|at| self.values[at]) } else { None }
            };
            let (a, b) = (take(&mut left, f <= g), take(&mut right, g <= f));
            a.or(b).map(|_| (a.unwrap_or(0.0), b.unwrap_or(0.0)))
        })
    }

    /// How many columns are not constant over some rows.
    pub fn count_varying(&self, rows: &[Row]) -> usize {
        // For each column, the first value other than zero and how often it occurs.
        let mut firsts = HashMap::default();
        for at in rows
            .iter()
            .flat_map(|&row| self.span(row as usize))
            .filter(|&at| self.values[at] != 0.0)
        {
            let (first, count) = firsts.entry(self.columns[at]).or_insert((self.values[at], 0));
            *count += usize::from(*first == self.values[at]);
        }
        firsts.values().filter(|(_, count)| *count < rows.len()).count()
    }

    /// The row and column of a stored entry.
    pub fn locate(&self, entry: usize) -> (usize, usize) {
        (self.starts.row_of(entry), self.columns[entry] as usize)
    }

    /// Writes some rows out in full.
    pub fn expand(&self, rows: Range<usize>, out: &mut [f64]) {
        out.fill(0.0);
        for (row, out) in rows.zip(out.chunks_exact_mut(self.p)) {
            let (columns, values) = self.row(row);
            for (&column, &value) in columns.iter().zip(values) {
                out[column as usize] = value;
            }
        }
    }
}
