//! Whether rows of many features fill so few dimensions that small leaves pay.
//!
//! Correlated columns and one-hot categories often do. Large leaves then touch many others, while
//! small ones let a query meet hardly more rows than lie within twice its radius.

use super::tree::{MOST_FEATURES, Tree, may_be_narrow};
use crate::error::Result;
use crate::runtime::Job;

/// Tiles over fewer rows take too little time for a trial.
const LEAST_TRIED: usize = 4096;
/// Longer lists slow both kinds of leaves alike.
const MOST_NEIGHBORS: usize = 10;
/// The rows of the tiles that take as long as a row within twice the radius does in small leaves.
const COST: usize = 16;

impl Tree<'_> {
    /// A tree without guests, made narrow if that pays in searches that reach `k` neighbours.
    pub fn suited(self, job: &Job, k: usize) -> Result<Self> {
        let is_tried = !self.is_narrow()
            && self.len() >= LEAST_TRIED
            && may_be_narrow(self.space, MOST_FEATURES);
        if is_tried && self.small_leaves_pay(job, k.min(MOST_NEIGHBORS))? {
            return Self::build(job, self.space, &[&self.rows], true);
        }
        Ok(self)
    }

    fn small_leaves_pay(&self, job: &Job, k: usize) -> Result<bool> {
        // Most rows that fill many dimensions show it at once.
        for (queries, cost) in [(2, 2), ((self.len() / 1024).clamp(8, 32), COST)] {
            let step = self.len().div_ceil(queries);
            let counts =
                job.map((step / 2..self.len()).step_by(step), |own| Ok(self.rows_met(own, k)))?;
            let (near, tiled) = counts.iter().fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
            if cost * near >= tiled {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The rows within twice the radius of a position, and those in the leaves that tiles would read.
    fn rows_met(&self, own: usize, k: usize) -> (usize, usize) {
        let home = self.leaf_of(own as u32);
        let distances_in = |leaf: usize| {
            let rows = &self.rows[self.span(leaf)];
            let mut distances = vec![0.0; rows.len()];
            self.space.distances(self.rows[own], rows, &mut distances);
            distances
        };
        let radius_among = |distances: &mut [f64]| {
            *distances.select_nth_unstable_by(k.min(distances.len() - 1), f64::total_cmp).1
        };
        let ((low, high), reach) =
            (self.corners(home), self.reach(radius_among(&mut distances_in(home))));
        let leaves = self.leaves(0..self.len()).filter(|leaf| self.gap(leaf.0, low, high) <= reach);
        let mut distances = Vec::from_iter(leaves.flat_map(|leaf| distances_in(leaf.0)));
        let length = |distance| self.gauge.length(self.reach(distance));
        let twice = 2.0 * length(radius_among(&mut distances));
        (distances.iter().filter(|&&distance| length(distance) <= twice).count(), distances.len())
    }
}
