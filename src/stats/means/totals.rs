//! The means of k-means, kept up to date by the rows that change their cluster.

use crate::data::{Points, Row};
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::simd::*;

/// Each cluster's number of rows, and the sum of their offsets from an anchor. Without the anchors,
/// the rounding of a fill value such as 1e20 would outweigh all other features.
pub struct Totals {
    anchors: Vec<f64>,
    sums: Vec<f64>,
    counts: Vec<f64>,
}

impl Totals {
    pub fn about(centers: &[f64], k: usize) -> Self {
        Self { anchors: centers.to_vec(), sums: vec![0.0; centers.len()], counts: vec![0.0; k] }
    }

    /// Moves each row from the first of two clusters to the second. Cluster k stands for none.
    pub fn move_rows(
        &mut self,
        job: &Job,
        points: &Points,
        changes: &[(Row, [u32; 2])],
    ) -> Result<()> {
        let (p, mut buffer) = (points.p, Vec::new());
        for changes in changes.chunks(points.block_len()) {
            job.check()?;
            let rows = Vec::from_iter(changes.iter().map(|change| change.0));
            let block = points.gather(&rows, &mut buffer);
            vectorized!(_ => for (&(_, [old, new]), point) in changes.iter().zip(block.chunks_exact(p)) {
                for (cluster, sign) in [(old as usize, -1.0), (new as usize, 1.0)] {
                    let Some(count) = self.counts.get_mut(cluster) else { continue };
                    *count += sign;
                    let offsets = point.iter().zip(&self.anchors[cluster * p..]).map(|(x, anchor)| x - anchor);
                    self.sums[cluster * p..].iter_mut().zip(offsets).for_each(|(sum, x)| *sum += sign * x);
                }
            });
        }
        Ok(())
    }

    /// Writes those of the clusters that have rows. Returns by how much the sum of squares about
    /// them is below that about the first anchor.
    pub fn write_means(&self, means: &mut [f64]) -> f64 {
        let p = self.sums.len() / self.counts.len();
        let totals = self.sums.chunks_exact(p).zip(self.anchors.chunks_exact(p)).zip(&self.counts);
        let mut explained = 0.0;
        vectorized!(simd => for (mean, ((sums, anchor), &count)) in means.chunks_exact_mut(p).zip(totals) {
            if count > 0.0 {
                mean.iter_mut().zip(sums).zip(anchor).for_each(|((mean, sum), anchor)| *mean = anchor + sum / count);
                explained += count * squared_distance(simd, mean, &self.anchors[..p]);
            }
        });
        explained
    }
}
