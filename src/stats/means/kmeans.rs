//! k-means, for the sweeps and the criteria that fit it dozens of times.

use fastrand::Rng;

use super::assignment::{Assigner, Wanted, two_least};
use super::momentum::Momentum;
use crate::data::{Points, Row, Values};
use crate::ensure;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, memory, spans};

const MOST_STEPS: usize = 300;
const MOST_REGROUPINGS: usize = 10;
/// The rows of a sample, for each cluster.
const SAMPLED: usize = 1000;

pub struct KMeans<'a> {
    pub(super) job: &'a Job,
    pub(super) points: &'a Points<'a>,
    pub(super) k: usize,
    assigner: Assigner<'a>,
    /// All of them.
    rows: Vec<Row>,
}

impl<'a> KMeans<'a> {
    pub fn new(job: &'a Job, points: &'a Points<'a>, k: usize) -> Result<Self> {
        let (n, p) = (points.n, points.p);
        ensure!((1..=n).contains(&k), "{k} clusters cannot be made of {n} rows");
        memory::probe(8 * n * (7 + trials(k)) + 56 * k * p, "k-means")?;
        let assigner = Assigner::new(job, points)?;
        Ok(Self { job, points, k, assigner, rows: (0..n as Row).collect() })
    }

    /// The k × p centres of the run with the least sum of squares, regrouped while that helps.
    /// It ends once the squared moves of the centres add up to no more than `tolerance`.
    pub fn best_of(&self, runs: usize, tolerance: f64, seed: u64) -> Result<Vec<f64>> {
        let mut rng = Rng::with_seed(seed);
        // Runs differ by more than their last steps gain, so only the best takes those.
        let rough = tolerance * (4 * self.points.p) as f64;
        let mut centers = match self.best_on_sample(runs, rough, &mut rng)? {
            Some(centers) => centers,
            None => self.best_run(runs, rough, &mut rng)?.1,
        };
        for left in (0..=MOST_REGROUPINGS).rev() {
            let labels = self.descend(&mut centers, tolerance)?;
            if left == 0 || self.k < 3 || !self.regroup(&mut centers, &labels)? {
                break;
            }
        }
        Ok(centers)
    }

    /// The least mean square of some runs, and its centres.
    fn best_run(&self, runs: usize, tolerance: f64, rng: &mut Rng) -> Result<(f64, Vec<f64>)> {
        let mut best = (f64::INFINITY, Vec::new());
        for _ in 0..runs {
            let mut centers = self.start(rng)?;
            self.descend(&mut centers, tolerance)?;
            let square = self.mean_square(&centers)?;
            if square < best.0 {
                best = (square, centers);
            }
        }
        Ok(best)
    }

    /// The centres of the best run on a sample of many rows, if they fit the others alike. They
    /// do not where a few distant rows matter.
    fn best_on_sample(
        &self,
        runs: usize,
        tolerance: f64,
        rng: &mut Rng,
    ) -> Result<Option<Vec<f64>>> {
        let (n, size, mut buffer) = (self.points.n, SAMPLED * self.k.max(8), Vec::new());
        if n < 3 * size {
            return Ok(None);
        }
        let rows = Vec::from_iter(spans(0..n, n / size).map(|span| rng.usize(span) as Row));
        memory::probe(8 * rows.len() * self.points.p, "a sample for k-means")?;
        let values = Values::of(self.points.gather(&rows, &mut buffer), self.points.p);
        let sample = Points::new("X", values)?;
        let (square, centers) =
            KMeans::new(self.job, &sample, self.k)?.best_run(runs, tolerance, rng)?;
        Ok(((self.mean_square(&centers)? - square).abs() <= 0.03 * square).then_some(centers))
    }

    fn mean_square(&self, centers: &[f64]) -> Result<f64> {
        Ok(self.nearest(centers)?.iter().sum::<f64>() / self.points.n as f64)
    }

    /// Greedy k-means++ (Arthur and Vassilvitskii 2007): each centre is the best of a few rows that
    /// are drawn by their squared distance to the nearest centre so far.
    pub fn start(&self, rng: &mut Rng) -> Result<Vec<f64>> {
        let (n, p, trials) = (self.points.n, self.points.p, trials(self.k));
        let mut buffer = Vec::new();
        let mut centers = self.points.gather(&[rng.usize(..n) as Row], &mut buffer).to_vec();
        let (mut nearest, mut tried) = (self.nearest(&centers)?, vec![0.0; n * trials]);
        for _ in 1..self.k {
            let mut total = 0.0;
            let running: Vec<f64> = nearest
                .iter()
                .map(|square| {
                    total += square;
                    total
                })
                .collect();
            let mut draw = || {
                let mark = rng.f64() * total;
                running.partition_point(|&sum| sum <= mark).min(n - 1) as Row
            };
            let drawn =
                self.points.gather(&Vec::from_iter((0..trials).map(|_| draw())), &mut buffer);
            vectorized!(simd => self.assigner.each_eight(simd, (&self.rows, drawn), Wanted::Below(&nearest), #[inline(always)] |rows, squares| {
                let rows = rows[0] as usize..rows[0] as usize + rows.len();
                let old = padded(simd, &nearest[rows.clone()]);
                for (trial, squares) in squares.iter().enumerate() {
                    store_some(squares.min(old), &mut tried[trial * n..][rows.clone()]);
                }
            }))?;
            let totals = tried.chunks(n).map(|squares| vectorized!(simd => sum(simd, squares)));
            let best =
                totals.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0);
            nearest.copy_from_slice(&tried[best * n..][..n]);
            centers.extend_from_slice(&drawn[best * p..][..p]);
        }
        Ok(centers)
    }

    /// Lloyd's steps. A row is only looked at once the centres have moved far enough to use up its
    /// margin over the second nearest (Hamerly 2010). Returns the labels of which they are the means.
    fn descend(&self, centers: &mut [f64], tolerance: f64) -> Result<Vec<u32>> {
        let (n, p, k) = (self.points.n, self.points.p, self.k);
        // Rows start in a cluster k, which has no centre.
        let (mut labels, mut margins) = (vec![k as u32; n], vec![-1.0; n]);
        let mut totals = Totals { sums: vec![0.0; (k + 1) * p], counts: vec![0.0; k + 1] };
        let (mut doubtful, mut changes, mut losses) = (vec![0; n], Vec::new(), vec![0.0; k + 1]);
        let (mut next, mut momentum) = (centers.to_vec(), Momentum::new(centers));
        for _ in 0..MOST_STEPS {
            let mut count = 0;
            for (row, (margin, &label)) in (0..).zip(margins.iter_mut().zip(&labels)) {
                (*margin, doubtful[count]) = (*margin - losses[label as usize], row);
                count += usize::from(*margin < 0.0);
            }
            changes.clear();
            vectorized!(simd => self.assigner.each_eight(simd, (&doubtful[..count], centers), Wanted::Place, #[inline(always)] |rows, squares| {
                let [places, nearest, second] = two_least(simd, squares);
                let found = places.to_array().into_iter().zip((second.sqrt() - nearest.sqrt()).to_array());
                for (&row, (place, margin)) in rows.iter().zip(found) {
                    let old = std::mem::replace(&mut labels[row as usize], place as u32);
                    margins[row as usize] = margin;
                    if old != place as u32 {
                        changes.push((row, [old, place as u32]));
                    }
                }
            }))?;
            totals.move_rows(self.job, self.points, &changes)?;
            let explained = totals.write_means(&mut next);
            if vectorized!(simd => squared_distance(simd, &next, centers)) <= tolerance {
                break;
            }
            momentum.lead(&mut next, -explained);
            let moves: Vec<f64> = (next.chunks_exact(p).zip(centers.chunks_exact(p)))
                .map(|(new, old)| vectorized!(simd => squared_distance(simd, new, old)))
                .collect();
            centers.copy_from_slice(&next);
            let farthest = moves.iter().copied().fold(0.0, larger).sqrt();
            losses
                .iter_mut()
                .zip(moves)
                .for_each(|(loss, square)| *loss = square.sqrt() + farthest);
        }
        totals.write_means(centers);
        Ok(labels)
    }

    /// Each row's squared distance to the nearest of some centres.
    fn nearest(&self, centers: &[f64]) -> Result<Vec<f64>> {
        let mut nearest = vec![0.0; self.points.n];
        vectorized!(simd => self.assigner.each_eight(simd, (&self.rows, centers), Wanted::Least, #[inline(always)] |rows, squares| {
            store_some(two_least(simd, squares)[1], &mut nearest[rows[0] as usize..][..rows.len()]);
        }))?;
        Ok(nearest)
    }
}

/// Each cluster's sum of rows, and their number.
struct Totals {
    sums: Vec<f64>,
    counts: Vec<f64>,
}

impl Totals {
    /// Moves each row from the first of two clusters to the second.
    fn move_rows(&mut self, job: &Job, points: &Points, changes: &[(Row, [u32; 2])]) -> Result<()> {
        let (p, mut buffer) = (points.p, Vec::new());
        for changes in changes.chunks(points.block_len()) {
            job.check()?;
            let rows = Vec::from_iter(changes.iter().map(|change| change.0));
            let block = points.gather(&rows, &mut buffer);
            vectorized!(_ => for (&(_, [old, new]), point) in changes.iter().zip(block.chunks_exact(p)) {
                for (cluster, sign) in [(old as usize, -1.0), (new as usize, 1.0)] {
                    self.counts[cluster] += sign;
                    self.sums[cluster * p..].iter_mut().zip(point).for_each(|(sum, x)| *sum += sign * x);
                }
            });
        }
        Ok(())
    }

    /// Writes those of the clusters that have rows. Returns by how much the sum of squares about
    /// them is below that about zero.
    fn write_means(&self, means: &mut [f64]) -> f64 {
        let p = self.sums.len() / self.counts.len();
        let clusters = means.chunks_exact_mut(p).zip(self.sums.chunks_exact(p));
        let mut explained = 0.0;
        vectorized!(simd => for ((mean, sums), &count) in clusters.zip(&self.counts) {
            if count > 0.0 {
                mean.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = sum / count);
                explained += dot(simd, mean, sums);
            }
        });
        explained
    }
}

/// The rows that k-means++ tries for each centre.
fn trials(k: usize) -> usize {
    2 + (k as f64).ln() as usize
}
