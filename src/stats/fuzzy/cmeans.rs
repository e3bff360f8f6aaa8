//! The two steps of fuzzy c-means.

use super::pages::Pages;
use crate::data::{Points, Values, Weights};
use crate::error::Result;
use crate::runtime::math::power;
use crate::runtime::simd::*;
use crate::runtime::{Job, spans};
use crate::stats::means::momentum::Momentum;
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
        let frame = &Frame::near(self.job, self.points, |_| true)?;
        frame.shift(self.centers);
        self.update_memberships(frame)?;
        let (mut taken, mut momentum) = (None, Momentum::new(self.centers));
        for step in 1..=most {
            self.update_centers(frame, &mut momentum)?;
            if self.update_memberships(frame)? <= tolerance {
                taken = Some(step);
                break;
            }
        }
        if let Frame::Shifted(origin) = frame {
            self.centers.iter_mut().zip(origin.iter().cycle()).for_each(|(x, origin)| *x += origin);
        }
        Ok(taken)
    }

    fn update_centers(&mut self, frame: &Frame, momentum: &mut Momentum) -> Result<()> {
        let (job, points, p) = (self.job, self.points, self.points.p);
        let memberships =
            &Points::new("memberships", Values::of(self.memberships, self.centers.len() / p))?;
        let sums =
            Pages { job, points, frame, memberships, weights: Weights(None), m: self.m }.sums()?;
        for (at, center) in
            self.centers.iter_mut().enumerate().filter(|(at, _)| sums.sizes[at / p] > 0.0)
        {
            *center = sums.rows[at] / sums.sizes[at / p];
        }
        momentum.lead(self.centers, sums.objective(self.centers));
        Ok(())
    }

    /// Returns the largest change.
    fn update_memberships(&mut self, frame: &Frame) -> Result<f64> {
        let (points, k, exponent) =
            (self.points, self.centers.len() / self.points.p, (self.m - 1.0).recip());
        let (centers, len) = (Centers::new(self.centers, points.p), points.block_len().max(256));
        let blocks = spans(0..points.n, len).zip(self.memberships.chunks_mut(len * k));
        let changes = self.job.map(blocks, |(rows, out)| {
            let (mut buffer, mut fresh) = (Vec::new(), vec![0.0; (rows.len() + LANES) * k + LANES]);
            let block = frame.read(points, rows, &mut buffer)?;
            Ok(vectorized!(simd => {
                let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
                let mut panels = vec![[zero; LANES]; k.div_ceil(LANES)];
                centers.each_eight(simd, block, #[inline(always)] |rows, squares| {
                    // Relative to the nearest centre, so nothing overflows. A row on one belongs to it.
                    let (mut nearest, mut total) = (squares[0], zero);
                    for &square in squares {
                        nearest = nearest.min(square);
                    }
                    for (closeness, &square) in panels.as_flattened_mut().iter_mut().zip(squares) {
                        *closeness = power(square.simd_gt(0.0).select(nearest / square, one), exponent);
                        total += *closeness;
                    }
                    let shares = (one / total).to_array();
                    // The last panel runs on into the next row, so it is written first.
                    for (panel, &closeness) in panels.iter().enumerate().rev() {
                        for (r, &values) in transposed(closeness).iter().enumerate() {
                            store(values * shares[r], &mut fresh[(rows.start + r) * k + panel * LANES..]);
                        }
                    }
                });
                let fresh = &mut fresh[..out.len()];
                out.iter_mut().zip(&mut *fresh).for_each(|(out, new)| (*out, *new) = (*new, (*new - *out).abs()));
                greatest(simd, fresh)
            }))
        })?;
        Ok(changes.into_iter().fold(0.0, larger))
    }
}
