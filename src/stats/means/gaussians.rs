//! A Gaussian for each cluster.

use crate::data::{Labels, Noise, Partition, Points, Row, Weights};
use crate::error::Result;
use crate::runtime::simd::LANES;
use crate::runtime::{Job, spans};
use crate::stats::matrices::{Factor, Matrix, restricted};
use crate::stats::{Clustering, Moments};

/// A Gaussian's least variance, as a share of the feature's.
const RIDGE: f64 = 1e-4;
/// With more features than this, Gaussians are only diagonal.
const MOST_FULL_FEATURES: usize = 50;

/// Each feature's least variance in a Gaussian: [`RIDGE`] of its own, or that of rounding to its
/// finest step. It is 0 for a constant feature.
fn ridges(job: &Job, points: &Points, rows: &[Row]) -> Result<Vec<f64>> {
    let mut labels = vec![-1; points.n];
    rows.iter().for_each(|&row| labels[row as usize] = 0);
    let all = Partition::new(job, Labels::Narrow(&labels), points.n, Noise::Drop, Weights(None))?;
    let squares = Moments::new(job, points, &all, None)?.squares;
    // A task's features share their cache lines.
    let groups = job.map(spans(0..points.p, LANES), |features| {
        let mut found: Vec<Steps> =
            features.clone().map(|f| Steps::new(RIDGE * squares[f] / rows.len() as f64)).collect();
        for rows in rows.chunks(256) {
            job.check()?;
            for (f, steps) in features.clone().zip(&mut found).filter(|pair| squares[pair.0] > 0.0)
            {
                steps.extend(rows.iter().map(|&row| points.value(row, f)));
            }
        }
        Ok(features
            .zip(found)
            .map(|(f, steps)| if squares[f] > 0.0 { steps.ridge } else { 0.0 })
            .collect::<Vec<_>>())
    })?;
    Ok(groups.concat())
}

/// The distinct values of a feature. Only a few fit, before two are too close for the step to matter.
struct Steps {
    seen: Vec<f64>,
    /// Some of those by their hash, which spares most values the search.
    recent: [f64; 64],
    /// The variance of rounding to the finest step, but at least `least`.
    ridge: f64,
    least: f64,
}

impl Steps {
    fn new(least: f64) -> Self {
        Self { seen: Vec::new(), recent: [f64::NAN; 64], ridge: f64::INFINITY, least }
    }

    fn extend(&mut self, values: impl Iterator<Item = f64>) {
        for value in values {
            if self.ridge == self.least {
                return;
            }
            let hash = value.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58;
            if std::mem::replace(&mut self.recent[hash as usize], value) == value {
                continue;
            }
            let at = self.seen.partition_point(|&other| other < value);
            if self.seen.get(at) != Some(&value) {
                let beside = &self.seen[at.saturating_sub(1)..self.seen.len().min(at + 1)];
                let variances = beside.iter().map(|other| (other - value).powi(2) / 12.0);
                self.ridge = variances.fold(self.ridge, f64::min).max(self.least);
                self.seen.insert(at, value);
            }
        }
    }
}

impl Clustering<'_, '_> {
    fn ridges(&self) -> Result<&[f64]> {
        Ok(self
            .of_kept_rows()
            .ridges
            .get(|| ridges(self.job, self.data()?.points()?, &self.kept_rows()))?)
    }

    /// The features that are not constant.
    pub fn varying_features(&self) -> Result<Vec<usize>> {
        Ok(self
            .ridges()?
            .iter()
            .enumerate()
            .filter(|ridge| *ridge.1 > 0.0)
            .map(|ridge| ridge.0)
            .collect())
    }

    /// The mean log determinant of a row's Gaussian, with the number of parameters of all: for
    /// diagonal covariances, and if there are few features, for full ones and for one that all share.
    pub fn gaussian_models(&self) -> Result<Vec<(f64, f64)>> {
        let (moments, ridges, features, members) =
            (self.moments()?, self.ridges()?, self.varying_features()?, self.partition.members());
        let (p, k, sizes) = (features.len() as f64, self.k() as f64, &moments.sizes);
        let diagonal = |c: usize| {
            features
                .iter()
                .map(|&f| (moments.squares_of(c)[f] / sizes[c] + ridges[f]).ln())
                .sum::<f64>()
        };
        let mean = |log_dets: &[f64]| self.mean_over_clusters(log_dets);
        let diagonals = Vec::from_iter((0..self.k()).map(diagonal));
        let mut models = vec![(mean(&diagonals), k * (2.0 * p + 1.0))];
        if features.len() > MOST_FULL_FEATURES || moments.p > super::scatter::MOST_FEATURES {
            return Ok(models);
        }
        let log_det = |mut covariance: Matrix| {
            features.iter().enumerate().for_each(|(at, &f)| covariance[(at, at)] += ridges[f]);
            Factor::new(&covariance).map(|factor| factor.log_det())
        };
        let zeros = || Matrix::zeros(features.len(), features.len());
        let parts = self.job.map(spans(0..self.k(), self.k().div_ceil(64)), |clusters| {
            let (mut pooled, mut log_dets) = (zeros(), Vec::with_capacity(clusters.len()));
            for c in clusters {
                let (labels, rows) = (self.partition.by_row(), Some(members.of(c)));
                let scatter = moments.scatter(self.job, self.points()?, labels, rows)?;
                let scatter = restricted(scatter, &features);
                pooled += &scatter;
                log_dets.push(log_det(scatter / sizes[c]).unwrap_or(diagonals[c]));
            }
            Ok((pooled, log_dets))
        })?;
        let (scatters, log_dets): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let pooled = scatters.into_iter().fold(zeros(), |sum, scatter| sum + scatter) / self.n();
        let entries = p * (p + 1.0) / 2.0;
        models.push((mean(&log_dets.concat()), k * (entries + p + 1.0)));
        models.extend(log_det(pooled).map(|shared| (shared, entries + k * (p + 1.0))));
        Ok(models)
    }
}
