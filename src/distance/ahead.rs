//! Fetches the next strip of long rows bit by bit, while a kernel works on this one. Asked for all
//! at once, they would be more than the memory system takes in.

use super::Coordinates;
use crate::data::Row;
use crate::runtime::memory;

/// Rows of fewer features are fetched at once.
const LEAST_FEATURES: usize = 256;

/// What a kernel does before each part of a register tile.
pub trait Pace {
    /// The features of a part.
    const DEPTH: usize;
    /// The part is this `share` of the work on one row of the strip.
    fn step(&mut self, share: f32);
}

/// Nothing, in a single part.
impl Pace for () {
    const DEPTH: usize = usize::MAX;

    #[inline(always)]
    fn step(&mut self, _: f32) {}
}

pub struct Ahead<'a> {
    all: Coordinates<'a>,
    /// The rows to come, last first.
    rows: Vec<Row>,
    /// The current one, and how much of it has been asked for.
    row: &'a [u8],
    done: usize,
}

impl<'a> Ahead<'a> {
    pub fn new(all: Coordinates<'a>) -> Self {
        Self { all, rows: Vec::new(), row: &[], done: 0 }
    }

    pub fn expect(&mut self, rows: &[Row]) {
        if self.all.p < LEAST_FEATURES {
            return rows.iter().for_each(|&row| self.all.prefetch(row));
        }
        self.rows.clear();
        self.rows.extend(rows.iter().rev());
        self.done = self.row.len();
    }

    /// Itself, unless it has nothing to fetch. A kernel is quicker without it then.
    pub fn pending(&mut self) -> Option<&mut Self> {
        (!self.rows.is_empty()).then_some(self)
    }
}

impl Pace for Ahead<'_> {
    const DEPTH: usize = 128;

    #[inline(always)]
    fn step(&mut self, share: f32) {
        if self.done == self.row.len() {
            let Some(row) = self.rows.pop() else { return };
            (self.row, self.done) = (self.all.bytes(row), 0);
        }
        let len = ((share * self.row.len() as f32) as usize + 1).next_multiple_of(64);
        let end = self.row.len().min(self.done + len);
        memory::prefetch(&self.row[self.done..end]);
        self.done = end;
    }
}
