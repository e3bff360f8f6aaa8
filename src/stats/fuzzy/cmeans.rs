//! The two steps of fuzzy c-means.

use super::pages::Pages;
use crate::data::{Points, Values, Weights};
use crate::error::Result;
use crate::runtime::math::power;
use crate::runtime::simd::*;
use crate::runtime::{Job, spans};
use crate::stats::{Centers, Frame};

pub struct CMeans<'a> {
    pub job: &'a Job,
    pub points: &'a Points<'a>,
    /// k × p.
    pub centers: &'a mut [f64],
    /// n × k.
    pub memberships: &'a mut [f64],
    pub m: f64,
}

impl CMeans<'_> {
    /// Sets the memberships by the centres, then takes up to `most` steps. Returns how many, if
    /// the last moved no membership by more than `tolerance`.
    pub fn run(&mut self, most: usize, tolerance: f64) -> Result<Option<usize>> {
        self.points.magnitude(self.job)?;
        self.update_memberships()?;
        for step in 1..=most {
            self.update_centers()?;
            if self.update_memberships()? <= tolerance {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }

    fn update_centers(&mut self) -> Result<()> {
        let (job, points, p) = (self.job, self.points, self.points.p);
        let memberships =
            &Points::new("memberships", Values::of(self.memberships, self.centers.len() / p))?;
        let frame = &Frame::Shifted(vec![0.0; p]);
        let sums =
            Pages { job, points, frame, memberships, weights: Weights(None), m: self.m }.sums()?;
        for (at, center) in
            self.centers.iter_mut().enumerate().filter(|(at, _)| sums.sizes[at / p] > 0.0)
        {
            *center = sums.rows[at] / sums.sizes[at / p];
        }
        Ok(())
    }

    /// Returns the largest change.
    fn update_memberships(&mut self) -> Result<f64> {
        let (points, k, exponent) =
            (self.points, self.centers.len() / self.points.p, (self.m - 1.0).recip());
        let (centers, len) = (Centers::new(self.centers, points.p), points.block_len().max(256));
        let blocks = spans(0..points.n, len).zip(self.memberships.chunks_mut(len * k));
        let changes = self.job.map(blocks, |(rows, out)| {
            // One pass for each term, over all rows at once, so that few clusters fill the vectors.
            let (mut buffer, mut closeness, mut change) = (Vec::new(), vec![0.0; out.len().next_multiple_of(LANES)], 0.0);
            vectorized!(simd => {
                centers.each(points.read(rows, &mut buffer), #[inline(always)] |row, squares| {
                    // Relative to the nearest centre, so nothing overflows. A row on one belongs to it.
                    let nearest = least(simd, squares);
                    for (out, &square) in closeness[row * k..].iter_mut().zip(&*squares) {
                        *out = if square > 0.0 { nearest / square } else { 1.0 };
                    }
                });
                for values in closeness.as_chunks_mut::<LANES>().0 {
                    store(power(load(simd, values), exponent), values);
                }
                for (out, closeness) in out.chunks_exact_mut(k).zip(closeness.chunks_exact_mut(k)) {
                    let share = sum(simd, closeness).recip();
                    for (out, closeness) in out.iter_mut().zip(closeness) {
                        (*out, *closeness) = (*closeness * share, (*closeness * share - *out).abs());
                    }
                }
                change = greatest(simd, &closeness[..out.len()]);
            });
            Ok(change)
        })?;
        Ok(changes.into_iter().fold(0.0, larger))
    }
}
