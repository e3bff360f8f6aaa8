//! What is kept of rows that come in batches. Its size does not depend on their number.

use std::sync::Arc;

use super::{Clustering, Densities, Moments};
use crate::ensure;
use crate::error::Result;
use crate::runtime::{Job, memory};
use crate::stats::matrices::{Factor, Matrix};

/// The first pass.
#[derive(Clone)]
pub struct Summary {
    pub moments: Moments,
    /// Each cluster's scatter matrix, or nothing. A merge copies only those that it changes.
    pub scatters: Vec<Arc<Matrix>>,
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
            let rows = Some(members().of(cluster));
            moments.scatter(c.job, points, c.partition.by_row(), rows).map(Arc::new)
        })?;
        Ok(Self { moments, scatters, least_weight: c.partition.weights.least() })
    }

    /// Both together. The other's cluster i becomes cluster `places[i]`, which may be a new one.
    pub fn merged(&self, job: &Job, other: &Self, places: &[usize]) -> Result<Self> {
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
        let sums = job.map(other.scatters.iter().enumerate(), |(from, scatter)| {
            let cluster = places[from];
            let Some(known) = self.scatters.get(cluster) else { return Ok(scatter.clone()) };
            let (own, new) = (moments.sizes[cluster], added.sizes[from]);
            let ends = added.mean(from).iter().zip(moments.mean(cluster));
            let step = Vec::from_iter(ends.map(|(to, from)| to - from));
            pooled(known, scatter, &step, own * new / (own + new)).map(Arc::new)
        })?;
        if !sums.is_empty() {
            merged.scatters.resize(k, Arc::default());
        }
        places.iter().zip(sums).for_each(|(&cluster, sum)| merged.scatters[cluster] = sum);
        places
            .iter()
            .enumerate()
            .for_each(|(from, &cluster)| moments.absorb(cluster, &added, from));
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

    /// The same for the scatter matrices, which take much longer than the rest.
    pub fn supply_scatters(&self, c: &Clustering) -> Result<()> {
        if let [first, others @ ..] = &self.scatters[..] {
            let within = others.iter().fold(Matrix::clone(first), |sum, other| sum + &**other);
            c.cache.within_scatter.set(within);
            let log_det = |scatter: &Arc<_>| Ok(Factor::new(scatter).map(|root| root.log_det()));
            c.cache.cluster_log_dets.set(c.job.map(&self.scatters, log_det)?);
        }
        Ok(())
    }
}

/// The scatter of two sets of rows together, whose means are a `step` apart.
fn pooled(a: &Matrix, b: &Matrix, step: &[f64], weight: f64) -> Result<Matrix> {
    let (p, mut sum) = (step.len(), memory::reserve(a.len(), "a scatter matrix")?);
    let columns = a.as_slice().chunks(p).zip(b.as_slice().chunks(p));
    for ((a, b), &along) in columns.zip(step) {
        sum.extend(a.iter().zip(b).zip(step).map(|((a, b), step)| a + (b + step * along * weight)));
    }
    Ok(Matrix::from_vec(p, p, sum))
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
