//! A view of dense rows, whole or in some of their features.

use std::ops::Range;

use crate::data::{Block, Row, widened, with_block};
use crate::runtime::memory;

#[derive(Clone, Copy)]
pub struct Coordinates<'a> {
    pub values: Block<'a>,
    pub p: usize,
    /// From the start of a row to that of the next.
    step: usize,
    /// No coordinate is larger.
    pub magnitude: f64,
}

impl<'a> Coordinates<'a> {
    #[inline(always)]
    pub fn new(values: Block<'a>, p: usize, magnitude: f64) -> Self {
        Self { values, p, step: p, magnitude }
    }

    /// The same rows in some of their features.
    pub fn slice(self, features: Range<usize>) -> Self {
        Self { values: self.values.part(features.start..), p: features.len(), ..self }
    }

    /// Where a row lies among the values.
    #[inline(always)]
    pub fn span(&self, row: Row) -> Range<usize> {
        let start = row as usize * self.step;
        start..start + self.p
    }

    #[inline(always)]
    pub fn row(&self, row: Row) -> Block<'a> {
        self.values.part(self.span(row))
    }

    #[inline(always)]
    pub fn load(&self, row: Row, out: &mut [f64]) {
        with_block!(self.row(row), values => {
            // For a short row, a call to `memcpy` would cost more than the copy.
            if self.p <= 4 {
                (0..4).filter(|&f| f < self.p).for_each(|f| out[f] = widened(values[f]));
            } else {
                out.iter_mut().zip(values).for_each(|(out, &value)| *out = widened(value));
            }
        });
    }

    pub(super) fn bytes(&self, row: Row) -> &'a [u8] {
        with_block!(self.row(row), values => bytemuck::cast_slice(values))
    }

    /// The hardware follows a longer row by itself.
    #[inline(always)]
    pub fn prefetch(&self, row: Row) {
        with_block!(self.row(row), values => memory::prefetch(&values[..self.p.min(1024)]));
    }
}
