//! The distances ‖(a − b)R‖ of weighted norms, the standardised Euclidean metric and Mahalanobis'.
//!
//! Tiles come from the rows' images under R, at the norm's speed. Rounding those would split ties,
//! so whatever decides a comparison takes the rows' difference first.

use super::panel::loosen;
use super::{Accuracy, CLOSE_ERROR, Comparable, Dense, Guide, Metric, Panel, Space, stride};
use crate::data::{Points, Row, widened, with_block};
use crate::ensure;
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::simd::*;

/// The rounding of a distance is far below so many times the errors of its rows.
const SAFETY: f64 = 30.0;

pub struct Whitening<'a> {
    pub rows: Points<'a>,
    /// The Euclidean norm, or if R is diagonal, any of Minkowski's but Chebyshev's.
    pub norm: Metric,
    /// R, which is lower triangular: p × p, or only its diagonal.
    pub root: &'a [f64],
    /// Each row's offset from some origin, times R.
    pub images: Points<'a>,
    /// A bound on how far rounding has moved each of those.
    pub errors: &'a [f64],
}

pub struct Whitened<'a> {
    rows: Dense<'a>,
    /// With a vector more, so that any line can be loaded whole.
    root: Vec<f64>,
    images: Dense<'a>,
    errors: &'a [f64],
    /// The largest of those, unless a stray row makes it far larger than most.
    error: Option<f64>,
}

impl<'a> Whitened<'a> {
    pub fn new(
        job: &Job,
        Whitening { rows, norm, root, images, errors }: &Whitening<'a>,
    ) -> Result<Self> {
        let Points { n, p, .. } = *rows;
        let fits =
            (images.n, images.p, errors.len()) == (n, p, n) && [p, p * p].contains(&root.len());
        ensure!(fits, "the whitening does not fit the shape of X");
        let dense = |points| Dense::new(job, points, *norm);
        let root = [root, &[0.0; LANES][..]].concat();
        let largest = errors.iter().copied().fold(0.0, larger);
        let alike = errors.iter().filter(|&&error| 1e8 * error >= largest).count();
        let error = (2 * alike >= n).then_some(largest);
        Ok(Self { rows: dense(rows)?, root, images: dense(images)?, errors, error })
    }

    #[inline(always)]
    fn length<S: Simd>(&self, simd: S, i: Row, j: Row) -> f64 {
        let (p, norm, zero) = (self.rows.p, self.rows.metric, f64x8::splat(simd, 0.0));
        let mut totals = zero;
        with_block!(self.rows.block(), values => {
            let [a, b] = [i, j].map(|row| &values[row as usize * p..]);
            for first in (0..p).step_by(LANES) {
                let mut image = zero;
                if self.root.len() == p + LANES {
                    image = (padded(simd, &a[first..]) - padded(simd, &b[first..])) * load(simd, &self.root[first..]);
                } else {
                    for (f, (&a, &b)) in (first..).zip(a[first..p].iter().zip(&b[first..p])) {
                        image += load(simd, &self.root[f * p + first..]) * (widened(a) - widened(b));
                    }
                }
                let is_real = lane_numbers(simd).simd_lt((p - first) as f64);
                totals = norm.term().add(totals, is_real.select(image, zero), zero);
            }
        });
        let gap = |f| (self.rows.value(i, f) - self.rows.value(j, f)) * self.root[f];
        norm.finish_gaps(totals.to_array().iter().sum(), p, || (0..p).map(gap))
    }
}

impl Space for Whitened<'_> {
    fn distance(&self, i: Row, j: Row) -> f64 {
        vectorized!(simd => self.length(simd, i, j))
    }

    fn panel<'s>(&'s self, columns: &'s [Row], accuracy: Accuracy) -> Box<dyn Panel + 's> {
        let images = (!matches!(accuracy, Accuracy::Fine | Accuracy::Exact))
            .then(|| self.images.panel(columns, Accuracy::Close));
        let error = columns.iter().map(|&column| self.errors[column as usize]).fold(0.0, larger);
        Box::new(Mended { space: self, columns, accuracy, images, error })
    }

    fn block_len(&self) -> usize {
        self.images.block_len()
    }

    fn has_long_rows(&self) -> bool {
        self.images.has_long_rows()
    }

    fn splits_tiles(&self) -> bool {
        self.images.splits_tiles()
    }

    fn guide(&self) -> Option<Guide<'_>> {
        Guide::by_images(&self.images, 2.0 * SAFETY * self.error?)
    }

    fn comparable(&self) -> Option<&dyn Comparable> {
        Some(&self.rows)
    }
}

/// The images' distances, but for those so short that their rounding shows.
struct Mended<'a> {
    space: &'a Whitened<'a>,
    columns: &'a [Row],
    accuracy: Accuracy,
    /// Without them, every distance is taken exactly.
    images: Option<Box<dyn Panel + 'a>>,
    /// The largest among the columns.
    error: f64,
}

impl Panel for Mended<'_> {
    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        /// A distance that is so many times its error is well within [`CLOSE_ERROR`].
        const CLEAR: f64 = SAFETY / CLOSE_ERROR;
        match &mut self.images {
            Some(images) => images.fill_after(skip, rows, out)?,
            None => out[..rows.len() * stride(self.columns.len())].fill(0.0),
        }
        let (space, columns) = (self.space, &self.columns[skip..]);
        vectorized!(simd => for (&row, line) in rows.iter().zip(out.chunks_exact_mut(stride(self.columns.len()))) {
            let (line, own) = (&mut line[skip..self.columns.len()], space.errors[row as usize]);
            if least(simd, line) <= CLEAR * (own + self.error) {
                for (distance, &column) in line.iter_mut().zip(columns) {
                    if *distance <= CLEAR * (own + space.errors[column as usize]) {
                        *distance = space.length(simd, row, column);
                    }
                }
            }
        });
        Ok(())
    }

    fn limit(&self, distance: f64) -> f64 {
        loosen(distance, self.accuracy, 2.0 * CLOSE_ERROR)
    }
}
