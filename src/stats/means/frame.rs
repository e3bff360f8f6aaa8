//! The coordinates in which means are kept.

use std::ops::Range;

use crate::data::{Points, Row};
use crate::distance::Metric;
use crate::error::Result;
use crate::runtime::simd::*;

#[derive(Clone)]
pub enum Frame {
    /// From this origin. Far from zero, a mean would have no digits left for the differences.
    Shifted(Vec<f64>),
    /// The unit vectors of this metric, and one more feature that is 1 for a row without a
    /// direction. That puts it at the right distance from every row that has one.
    Embedded(Metric),
}

impl Frame {
    pub fn of(points: &Points, metric: Option<Metric>) -> Self {
        metric.filter(|metric| metric.embeds()).map_or_else(|| Self::near(points), Self::Embedded)
    }

    pub fn width(&self, p: usize) -> usize {
        p + usize::from(matches!(self, Self::Embedded(_)))
    }

    /// The median of a few rows, in those features where that is far beyond their spread.
    pub fn near(points: &Points) -> Self {
        let (n, p, mut buffer) = (points.n, points.p, Vec::new());
        let sample = points
            .gather(&[0, n / 4, n / 2, n - n / 4 - 1, n - 1].map(|row| row as Row), &mut buffer);
        let origin = |f: usize| {
            let mut values = [0, 1, 2, 3, 4].map(|row| sample[row * p + f]);
            values.sort_unstable_by(f64::total_cmp);
            if values[2].abs() > 256.0 * (values[3] - values[1]) { values[2] } else { 0.0 }
        };
        Self::Shifted((0..p).map(origin).collect())
    }

    /// How far its origin is from zero, as a sum over the features.
    pub fn offset(&self) -> f64 {
        let Self::Shifted(origin) = self else { return 0.0 };
        vectorized!(simd => sum_of(simd, origin, origin, |x, _| x.abs()))
    }

    /// A block of rows in this frame.
    pub fn apply<'s>(
        &self,
        rows: Range<usize>,
        block: &'s [f64],
        scratch: &'s mut Vec<f64>,
    ) -> Result<&'s [f64]> {
        let p = block.len() / rows.len();
        match self {
            Self::Shifted(_) if self.offset() == 0.0 => {
                return Ok(block);
            }
            Self::Shifted(_) => {
                block.clone_into(scratch);
                self.shift(scratch);
            }
            Self::Embedded(metric) => {
                scratch.resize(block.len() + rows.len(), 0.0);
                for ((number, row), out) in
                    rows.zip(block.chunks_exact(p)).zip(scratch.chunks_exact_mut(p + 1))
                {
                    out[p] = f64::from(!metric.embed(number, row, &mut out[..p])?);
                }
            }
        }
        Ok(scratch)
    }

    /// Moves rows to the origin of a shifted frame.
    pub fn shift(&self, rows: &mut [f64]) {
        if let Self::Shifted(origin) = self
            && self.offset() != 0.0
        {
            vectorized!(simd => for row in rows.chunks_exact_mut(origin.len()) {
                subtract(simd, row, origin);
            });
        }
    }
}
