//! Where clusters overlap, the means of k-means and c-means creep one way for dozens of steps.
//! Centres that go ahead of them get there in about half as many.

use crate::runtime::simd::*;

/// The share of a mean's last move by which its centre goes ahead of it.
const LEAD: f64 = 0.75;

pub struct Momentum {
    /// The last means, and their squared move.
    means: Vec<f64>,
    moved: f64,
    /// Of the objectives so far.
    least: f64,
}

impl Momentum {
    pub fn new(centers: &[f64]) -> Self {
        Self { means: centers.to_vec(), moved: f64::INFINITY, least: f64::INFINITY }
    }

    /// Moves new `means` ahead, but only if the `objective` is the least yet. So an overshoot is
    /// followed by plain steps, which never raise it.
    pub fn lead(&mut self, means: &mut [f64], objective: f64) {
        let moved = vectorized!(simd => squared_distance(simd, means, &self.means));
        // Moves that halve at each step end soon by themselves.
        let lead = if objective < self.least && 4.0 * moved > self.moved { LEAD } else { 0.0 };
        for (mean, last) in means.iter_mut().zip(&mut self.means) {
            (*mean, *last) = (*mean + lead * (*mean - *last), *mean);
        }
        (self.moved, self.least) = (moved, self.least.min(objective));
    }
}
