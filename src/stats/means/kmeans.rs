//! k-means, for the sweeps and the criteria that fit it dozens of times.

use fastrand::Rng;

use super::assignment::{Assigner, Form, Wanted, two_least};
use super::momentum::Momentum;
use super::stored::StoredRows;
use super::totals::Totals;
use super::transfers::Transfers;
use crate::data::{Points, Row, Values};
use crate::ensure;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, memory, spans};

const MOST_STEPS: usize = 300;
const MOST_REGROUPINGS: usize = 10;
/// The rows of a sample, for each cluster.
const SAMPLED: usize = 1000;
/// The variance of the rows counts for at most so many times that within the clusters.
const MOST_SPREAD: f64 = 100.0;

/// Where a run stands.
pub struct Run {
    /// Flat, k × p.
    pub centers: Vec<f64>,
    /// About the variance of a feature, but for what lies far from all else.
    spread: f64,
}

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
    /// It ends once the squared moves of the centres add up to no more than `tolerance` times the
    /// spread.
    pub fn best_of(&self, runs: usize, tolerance: f64, seed: u64) -> Result<Vec<f64>> {
        let mut rng = Rng::with_seed(seed);
        if let Form::Stored(stored) = &self.assigner.form {
            return self.best_by_transfers(stored, runs, tolerance, &mut rng);
        }
        // Runs differ by more than their last steps gain, so only the best takes those.
        let rough = tolerance * (4 * self.points.p) as f64;
        let Run { mut centers, spread } = match self.best_on_sample(runs, rough, &mut rng)? {
            Some(run) => run,
            None => self.best_run(runs, rough, &mut rng)?.1,
        };
        for left in (0..=MOST_REGROUPINGS).rev() {
            let labels = self.descend(&mut centers, tolerance * spread)?;
            if left == 0 || self.k < 3 || !self.regroup(&mut centers, &labels)? {
                break;
            }
        }
        Ok(centers)
    }

    /// The same for sparse rows, of which the `tolerance` is the share that may still move.
    fn best_by_transfers(
        &self,
        rows: &StoredRows,
        runs: usize,
        tolerance: f64,
        rng: &mut Rng,
    ) -> Result<Vec<f64>> {
        let attempt = || {
            let labels = self.nearest(&self.start(rng)?.centers)?.0;
            let mut run = Transfers::new(self.job, rows, labels, self.k)?;
            run.settle(100.0 * tolerance)?;
            Ok((-run.explained(), run))
        };
        let mut best = least_of(runs, attempt)?.1;
        best.settle(tolerance)?;
        Ok(best.means())
    }

    /// The least mean square of some runs, and the run that has it.
    fn best_run(&self, runs: usize, tolerance: f64, rng: &mut Rng) -> Result<(f64, Run)> {
        least_of(runs, || {
            let mut run = self.start(rng)?;
            self.descend(&mut run.centers, tolerance * run.spread)?;
            Ok((self.mean_square(&run.centers)?, run))
        })
    }

    /// The best run on a sample of many rows, if it fits the others alike. It does not where a few
    /// distant rows matter.
    fn best_on_sample(&self, runs: usize, tolerance: f64, rng: &mut Rng) -> Result<Option<Run>> {
        let (n, size, mut buffer) = (self.points.n, SAMPLED * self.k.max(8), Vec::new());
        if n < 3 * size {
            return Ok(None);
        }
        let rows = Vec::from_iter(spans(0..n, n / size).map(|span| rng.usize(span) as Row));
        memory::probe(8 * rows.len() * self.points.p, "a sample for k-means")?;
        let values = Values::of(self.points.gather(&rows, &mut buffer), self.points.p);
        let sample = Points::new("X", values)?;
        let (square, run) =
            KMeans::new(self.job, &sample, self.k)?.best_run(runs, tolerance, rng)?;
        Ok(((self.mean_square(&run.centers)? - square).abs() <= 0.03 * square).then_some(run))
    }

    fn mean_square(&self, centers: &[f64]) -> Result<f64> {
        Ok(self.nearest(centers)?.1.iter().sum::<f64>() / self.points.n as f64)
    }

    /// Greedy k-means++ (Arthur and Vassilvitskii 2007): each centre is the best of a few rows that
    /// are drawn by their squared distance to the nearest centre so far.
    pub fn start(&self, rng: &mut Rng) -> Result<Run> {
        let (n, p, trials) = (self.points.n, self.points.p, trials(self.k));
        let mut buffer = Vec::new();
        let mut centers = self.points.gather(&[rng.usize(..n) as Row], &mut buffer).to_vec();
        let (mut nearest, mut tried) = (self.nearest(&centers)?.1, vec![0.0; n * trials]);
        let per_value = |squares: &[f64]| vectorized!(simd => sum(simd, squares)) / (n * p) as f64;
        let variance = per_value(&nearest) / 2.0;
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
        Ok(Run { centers, spread: variance.min(MOST_SPREAD * per_value(&nearest)) })
    }

    /// Lloyd's steps. A row is only looked at once the centres have moved far enough to use up its
    /// margin over the second nearest (Hamerly 2010). Returns the labels of which they are the means.
    fn descend(&self, centers: &mut [f64], tolerance: f64) -> Result<Vec<u32>> {
        let (n, p, k) = (self.points.n, self.points.p, self.k);
        // Rows start in a cluster k, which has no centre.
        let (mut labels, mut margins) = (vec![k as u32; n], vec![-1.0; n]);
        let mut totals = Totals::about(centers, k);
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

    /// Each row's nearest of some centres, and its squared distance to that.
    pub fn nearest(&self, centers: &[f64]) -> Result<(Vec<i32>, Vec<f64>)> {
        let (mut labels, mut nearest) =
            (Vec::with_capacity(self.points.n), vec![0.0; self.points.n]);
        vectorized!(simd => self.assigner.each_eight(simd, (&self.rows, centers), Wanted::Least, #[inline(always)] |rows, squares| {
            let [places, least, _] = two_least(simd, squares);
            store_some(least, &mut nearest[labels.len()..][..rows.len()]);
            labels.extend(&places.to_array().map(|place| place as i32)[..rows.len()]);
        }))?;
        Ok((labels, nearest))
    }
}

/// The attempt with the least cost, among at least one.
fn least_of<T>(count: usize, mut attempt: impl FnMut() -> Result<(f64, T)>) -> Result<(f64, T)> {
    let first = attempt()?;
    (1..count).try_fold(first, |best, _| {
        attempt().map(|other| if other.0 < best.0 { other } else { best })
    })
}

/// The rows that k-means++ tries for each centre.
fn trials(k: usize) -> usize {
    2 + (k as f64).ln() as usize
}
