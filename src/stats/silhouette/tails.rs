//! What a cluster's outliers add to every mean distance to it, which a sample would usually miss.
//!
//! A row's excess is how far it lies beyond the usual distances from some pivot. By the triangle
//! inequality, a distance to that row less its excess is of the usual size. So a sample only has to
//! estimate that part, and one pass gives the mean excess exactly.

use fastrand::Rng;

use crate::data::Row;
use crate::distance::Space;
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::simd::larger;

/// The rows that show what is usual.
const PILOT: usize = 64;
/// The rows of one task.
const CHUNK: usize = 1 << 13;

pub struct Tail<'a> {
    space: &'a dyn Space,
    pivot: Row,
    /// About nine rows in ten are this near to the pivot.
    reach: f64,
    mean_excess: f64,
}

impl<'a> Tail<'a> {
    pub fn new(job: &Job, space: &'a dyn Space, rows: &[Row], seed: u64) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let [pivot, pilot @ ..] = [(); PILOT + 1].map(|()| rows[rng.usize(..rows.len())]);
        let mut distances = [0.0; PILOT];
        space.distances(pivot, &pilot, &mut distances);
        let reach = *distances.select_nth_unstable_by(PILOT * 9 / 10, f64::total_cmp).1;
        let tail = Self { space, pivot, reach, mean_excess: 0.0 };
        let totals = job.map(rows.chunks(CHUNK), |rows| Ok(tail.excess(rows)))?;
        space.check()?;
        Ok(Self { mean_excess: totals.iter().sum::<f64>() / rows.len() as f64, ..tail })
    }

    /// What to add to a sum of distances to a `sample` of the cluster.
    pub fn correction(&self, sample: &[Row]) -> f64 {
        self.mean_excess * sample.len() as f64 - self.excess(sample)
    }

    fn excess(&self, rows: &[Row]) -> f64 {
        let len = self.space.strip_len().max(16);
        let (mut distances, mut total) = (vec![0.0; len], 0.0);
        let mut ahead = rows.chunks(len).skip(1);
        for rows in rows.chunks(len) {
            self.space.prefetch(ahead.next().unwrap_or_default());
            let distances = &mut distances[..rows.len()];
            self.space.distances(self.pivot, rows, distances);
            total +=
                distances.iter().map(|distance| larger(distance - self.reach, 0.0)).sum::<f64>();
        }
        total
    }
}
