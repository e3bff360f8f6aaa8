//! k-means, for the sweeps and the criteria that fit it dozens of times.

use fastrand::Rng;

use crate::data::{Points, Row};
use crate::ensure;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, memory, spans};
use crate::stats::Centers;

const MOST_STEPS: usize = 300;
const MOST_REGROUPINGS: usize = 10;

pub struct KMeans<'a> {
    pub job: &'a Job,
    pub points: &'a Points<'a>,
    pub k: usize,
}

impl KMeans<'_> {
    /// The k × p centres of the run that ends with the least sum of squares, regrouped while that
    /// helps. A run ends once the squared moves of the centres add up to no more than `tolerance`.
    pub fn best_of(&self, runs: usize, tolerance: f64, seed: u64) -> Result<Vec<f64>> {
        let (mut rng, mut best) = (Rng::with_seed(seed), (f64::INFINITY, Vec::new(), Vec::new()));
        for _ in 0..runs {
            let mut centers = self.start(&mut rng)?;
            let labels = self.descend(&mut centers, tolerance)?;
            let total: f64 = self.nearest(&centers)?.iter().sum();
            if total < best.0 {
                best = (total, centers, labels);
            }
        }
        let (_, mut centers, mut labels) = best;
        for _ in 0..MOST_REGROUPINGS {
            if self.k < 3 || !self.regroup(&mut centers, &labels)? {
                break;
            }
            labels = self.descend(&mut centers, tolerance)?;
        }
        Ok(centers)
    }

    /// Greedy k-means++ (Arthur and Vassilvitskii 2007): each centre is the best of a few rows that
    /// are drawn by their squared distance to the nearest centre so far.
    pub fn start(&self, rng: &mut Rng) -> Result<Vec<f64>> {
        let (n, p, trials) = (self.points.n, self.points.p, 2 + (self.k as f64).ln() as usize);
        ensure!((1..=n).contains(&self.k), "{} clusters cannot be made of {n} rows", self.k);
        self.points.magnitude(self.job)?;
        memory::probe(8 * n * (4 + trials) + 40 * self.k * p, "k-means")?;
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
            let packed = Centers::new(drawn, p);
            self.each_block(|first, block| vectorized!(simd => packed.each_eight(simd, block, #[inline(always)] |rows, squares| {
                let rows = first + rows.start..first + rows.end;
                let old = padded(simd, &nearest[rows.clone()]);
                for (trial, squares) in squares.iter().enumerate() {
                    store_some(squares.min(old), &mut tried[trial * n..][rows.clone()]);
                }
            })))?;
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
        let (mut sums, mut counts, mut losses) =
            (vec![0.0; (k + 1) * p], vec![0.0; k + 1], vec![0.0; k + 1]);
        let (mut doubtful, mut buffer) = (vec![0; n], Vec::new());
        for _ in 0..MOST_STEPS {
            let (packed, mut count) = (Centers::new(centers, p), 0);
            for (row, (margin, &label)) in (0..).zip(margins.iter_mut().zip(&labels)) {
                (*margin, doubtful[count]) = (*margin - losses[label as usize], row);
                count += usize::from(*margin < 0.0);
            }
            for rows in doubtful[..count].chunks(self.points.block_len()) {
                self.job.check()?;
                let block = self.points.gather(rows, &mut buffer);
                vectorized!(simd => packed.each_eight(simd, block, #[inline(always)] |eight, squares| {
                    let [places, nearest, second] = two_least(simd, squares);
                    let found = places.to_array().into_iter().zip((second.sqrt() - nearest.sqrt()).to_array());
                    for (at, (place, margin)) in eight.zip(found) {
                        let (row, new) = (rows[at] as usize, place as u32);
                        let old = std::mem::replace(&mut labels[row], new);
                        margins[row] = margin;
                        if old != new {
                            for (cluster, sign) in [(old as usize, -1.0), (new as usize, 1.0)] {
                                counts[cluster] += sign;
                                sums[cluster * p..].iter_mut().zip(&block[at * p..][..p]).for_each(|(sum, x)| *sum += sign * x);
                            }
                        }
                    }
                }));
            }
            let mut moves = vec![0.0_f64; k];
            for (at, center) in
                centers.iter_mut().enumerate().filter(|(at, _)| counts[at / p] > 0.0)
            {
                let mean = sums[at] / counts[at / p];
                moves[at / p] += (mean - std::mem::replace(center, mean)).powi(2);
            }
            if moves.iter().sum::<f64>() <= tolerance {
                break;
            }
            let farthest = moves.iter().copied().fold(0.0, larger).sqrt();
            losses
                .iter_mut()
                .zip(moves)
                .for_each(|(loss, square)| *loss = square.sqrt() + farthest);
        }
        Ok(labels)
    }

    /// Each row's squared distance to the nearest of some centres.
    fn nearest(&self, centers: &[f64]) -> Result<Vec<f64>> {
        let (packed, mut nearest) =
            (Centers::new(centers, self.points.p), vec![0.0; self.points.n]);
        self.each_block(|first, block| {
            vectorized!(simd => packed.each_eight(simd, block, #[inline(always)] |rows, squares| {
                store_some(two_least(simd, squares)[1], &mut nearest[first..][rows]);
            }))
        })?;
        Ok(nearest)
    }

    /// Gives `take` the first row of each block, and its values.
    pub(super) fn each_block(&self, mut take: impl FnMut(usize, &[f64])) -> Result<()> {
        let mut buffer = Vec::new();
        for rows in spans(0..self.points.n, self.points.block_len()) {
            self.job.check()?;
            take(rows.start, self.points.read(rows, &mut buffer));
        }
        Ok(())
    }
}

/// In each lane: the first place of the least value, that value, and the next.
#[inline(always)]
fn two_least<S: Simd>(simd: S, vectors: &[f64x8<S>]) -> [f64x8<S>; 3] {
    let (zero, none) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, f64::INFINITY));
    let [mut at, mut places, mut least, mut second] = [zero, zero, none, none];
    for &values in vectors {
        (places, at) = (values.simd_lt(least).select(at, places), at + 1.0);
        (least, second) = (values.min(least), values.max(least).min(second));
    }
    [places, least, second]
}
