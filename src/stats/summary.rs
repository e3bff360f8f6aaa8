//! What is kept of rows that come in batches. Its size does not depend on their number.

use super::{Clustering, Densities, Moments};
use crate::ensure;
use crate::error::Result;
use crate::runtime::memory;
use crate::stats::matrices::{Factor, Matrix};

/// The first pass.
#[derive(Clone)]
pub struct Summary {
    pub moments: Moments,
    /// Each cluster's scatter matrix, or nothing.
    pub scatters: Vec<Matrix>,
    pub least_weight: f64,
}

/// The second pass: a batch's part of the statistics that need the final means. Parts add up.
#[derive(Clone, Default)]
pub struct SecondLook {
    pub spreads: Vec<f64>,
    pub overall_spread: f64,
    pub densities: Densities,
    pub silhouette: f64,
}

impl Summary {
    /// Under the Euclidean metric, or one whose silhouette follows from the means.
    pub fn new(c: &Clustering, covariance: bool) -> Result<Self> {
        let (data, members) = (c.data()?, || c.partition.members());
        let points = data.points()?;
        let moments = Moments::new(c.job, points, &c.partition, data.metric())?;
        let clusters = if covariance { 0..c.k() } else { 0..0 };
        let scatters = c.job.map(clusters, |cluster| {
            moments.scatter(c.job, points, c.partition.by_row(), Some(members().of(cluster)))
        })?;
        Ok(Self { moments, scatters, least_weight: c.partition.weights.least() })
    }

    /// Both together. The other's cluster i becomes cluster `places[i]`, which may be a new one.
    pub fn merged(&self, other: &Self, places: &[usize]) -> Result<Self> {
        let (p, mut merged, mut added) = (self.moments.p, self.clone(), other.moments.clone());
        ensure!(added.p == p, "the batch has {} features, but earlier ones had {p}", added.p);
        ensure!(
            places.len() == added.k() && self.scatters.is_empty() == other.scatters.is_empty(),
            "the summaries do not match"
        );
        merged.moments.share_frame(&mut added);
        let (moments, k) = (
            &mut merged.moments,
            places.iter().fold(self.moments.k(), |k, place| k.max(place + 1)),
        );
        moments.sizes.resize(k, 0.0);
        moments.means.resize(k * p, 0.0);
        moments.squares.resize(k * p, 0.0);
        for (from, &cluster) in places.iter().enumerate() {
            if let Some(scatter) = other.scatters.get(from) {
                while merged.scatters.len() < k {
                    let zeros = memory::filled(0.0, p * p, "a scatter matrix")?;
                    merged.scatters.push(Matrix::from_vec(p, p, zeros));
                }
                let step =
                    Matrix::from_fn(p, 1, |f, _| added.mean(from)[f] - moments.mean(cluster)[f]);
                let (own, new) = (moments.sizes[cluster], added.sizes[from]);
                merged.scatters[cluster] +=
                    scatter + &step * (own * new / (own + new)) * step.transpose();
            }
            moments.absorb(cluster, &added, from);
        }
        merged.least_weight = self.least_weight.min(other.least_weight);
        Ok(merged)
    }

    /// `batch` must have this summary's clusters and sizes: a mean over them is then its part.
    pub fn look(
        &self,
        batch: &Clustering,
        (with_overall, with_densities): (bool, bool),
    ) -> Result<SecondLook> {
        let (data, mut look) = (batch.data()?, SecondLook::default());
        let (points, moments) = (data.points()?, &self.moments);
        ensure!(
            moments.frame.width(points.p) == moments.p,
            "the batch has {} features, unlike the first pass",
            points.p
        );
        points.magnitude(batch.job)?;
        if !data.is_euclidean() {
            look.silhouette = batch.mean(&moments.widths(batch.job, points, &batch.partition)?);
            return Ok(look);
        }
        batch.cache.moments.set(moments.clone());
        look.spreads = batch.spreads()?.to_vec();
        if with_overall {
            look.overall_spread = batch.overall_spread()?;
        }
        if with_densities {
            look.densities = batch.densities()?.clone();
        }
        Ok(look)
    }

    /// Hands what is known to a clustering that has no rows.
    pub fn supply(&self, look: Option<&SecondLook>, c: &Clustering) {
        c.cache.moments.set(self.moments.clone());
        if let Some(within) = self.scatters.iter().cloned().reduce(|a, b| a + b) {
            c.cache.within_scatter.set(within);
            c.cache.cluster_log_dets.set(
                self.scatters
                    .iter()
                    .map(|scatter| Factor::new(scatter).map(|factor| factor.log_det()))
                    .collect(),
            );
        }
        match look {
            Some(look) if look.spreads.is_empty() => c.cache.silhouette.set(look.silhouette),
            Some(look) => {
                c.cache.spreads.set(look.spreads.clone());
                c.cache.overall_spread.set(look.overall_spread);
                c.cache.densities.set(look.densities.clone());
            }
            None => {}
        }
    }
}

impl SecondLook {
    pub fn plus(mut self, other: Self) -> Self {
        self.spreads.iter_mut().zip(&other.spreads).for_each(|(sum, part)| *sum += part);
        self.overall_spread += other.overall_spread;
        self.silhouette += other.silhouette;
        for (&pair, counts) in &other.densities.counts {
            let sums = self.densities.counts.entry(pair).or_default();
            *sums = [sums[0] + counts[0], sums[1] + counts[1]];
        }
        self
    }
}
