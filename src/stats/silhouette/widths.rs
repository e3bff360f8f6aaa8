//! Silhouette widths, without visiting the pairs where the metric allows it.

use super::lanes::{by_directions, by_prefixes};
use super::rivals::Rivals;
use crate::data::{Csr, Partition, Points, Values};
use crate::distance::{Dataset, Metric, PARALLEL};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, forced};
use crate::spatial::FEW_FEATURES;
use crate::stats::{Clustering, Fold, Frame, Moments, Needs};

/// (b − a)/max(a, b), and 0 for a row that is alone in its cluster or where a = b.
#[inline(always)]
pub fn width(size: f64, a: f64, b: f64) -> f64 {
    if size > 1.0 && a != b { (b - a) / larger(a, b) } else { 0.0 }
}

/// The width of a row from the sum of its distances within its cluster, and b.
#[inline(always)]
pub fn width_from_sum(size: f64, own_sum: f64, nearest: f64) -> f64 {
    width(size, own_sum / (size - 1.0), nearest)
}

#[derive(Clone, Copy)]
pub enum Shortcut<'a> {
    Means(&'a Points<'a>, Metric),
    Directions(&'a Points<'a>, Csr<'a>),
    Prefixes(&'a Points<'a>),
}

impl<'a> Shortcut<'a> {
    pub fn choose(data: &'a Dataset, k: usize) -> Option<Self> {
        let (points, metric, n) = (data.points().ok()?, data.metric()?, data.n());
        let (shortcut, pays) = match (points.values, metric) {
            (Values::Sparse(csr), Metric::Cosine) => {
                (Self::Directions(points, csr), k < n / 4 && csr.p < 1 << 22)
            }
            (Values::Sparse(_), _) => return None,
            (_, Metric::SqEuclidean | Metric::Cosine | Metric::Correlation) => {
                (Self::Means(points, metric), k < n / 4)
            }
            (_, Metric::Manhattan) => (Self::Prefixes(points), n > 1000 + 32 * k),
            (_, Metric::Euclidean | Metric::Chebyshev) if points.p == 1 => {
                (Self::Prefixes(points), n > 300 + 16 * k)
            }
            _ => return None,
        };
        forced::shortcut(pays).then_some(shortcut)
    }

    /// The widths by row.
    pub fn widths(self, job: &Job, partition: &Partition) -> Result<Vec<f64>> {
        match self {
            Self::Means(points, metric) => {
                Moments::new(job, points, partition, Some(metric))?.widths(job, points, partition)
            }
            Self::Directions(points, csr) => {
                points.magnitude(job).and_then(|_| by_directions(job, csr, partition))
            }
            Self::Prefixes(points) => {
                points.magnitude(job).and_then(|_| by_prefixes(job, points, partition))
            }
        }
    }
}

impl Moments {
    /// Widths under the squared distance in the frame. Its mean over a cluster is that to the
    /// cluster's mean, plus the cluster's variance.
    pub fn widths(&self, job: &Job, points: &Points, partition: &Partition) -> Result<Vec<f64>> {
        let variances: Vec<f64> =
            (0..self.k()).map(|cluster| self.cluster_ss(cluster) / self.sizes[cluster]).collect();
        let floor = if matches!(self.frame, Frame::Embedded(_)) { PARALLEL } else { 0.0 };
        self.map_own_and_nearest(job, points, partition, &variances, |cluster, own, nearest| {
            let [own, nearest] =
                [own, nearest].map(|square| if square < floor { 0.0 } else { square });
            width_from_sum(self.sizes[cluster], own * self.sizes[cluster], nearest)
        })
    }
}

impl<'a> Clustering<'a, '_> {
    pub fn silhouette(&self) -> Result<f64> {
        self.cache.silhouette.get(|| Ok(self.mean(self.widths()?))).copied()
    }

    /// The silhouette of each row, or NaN if it is left out.
    pub fn widths(&self) -> Result<&[f64]> {
        let compute = || {
            if let Some(shortcut) = self.shortcut() {
                return shortcut.widths(self.job, &self.partition);
            }
            let sums = self.profile(Fold::Sum)?;
            let bounded = self.planned_rivals()?.map(|rivals| self.nearest_rivals(rivals));
            let bounded = bounded.transpose()?;
            let nearest = bounded.as_ref().unwrap_or(&sums.nearest);
            let (members, mut widths) =
                (self.partition.members(), vec![f64::NAN; self.partition.codes.len()]);
            for (cluster, &size) in self.partition.sizes.iter().enumerate() {
                for at in members.span(cluster) {
                    widths[members.rows[at] as usize] =
                        width_from_sum(size, sums.own[at], nearest[at]);
                }
            }
            Ok(widths)
        };
        Ok(self.cache.widths.get(compute)?)
    }

    fn shortcut(&self) -> Option<Shortcut<'a>> {
        Shortcut::choose(self.data?, self.k())
    }

    pub(crate) fn has_linear_widths(&self) -> bool {
        matches!(self.shortcut(), Some(Shortcut::Means(..) | Shortcut::Directions(..)))
    }

    pub(crate) fn needs_pairs_for_widths(&self) -> bool {
        self.shared.needs.contains(Needs::WIDTHS)
            && !self.cache.shared_sums.is_set()
            && self.shortcut().is_none()
    }

    /// The bounds for the widths, unless another index needs all the pairs anyway.
    pub(crate) fn planned_rivals(&self) -> Result<Option<&Rivals>> {
        let needs = self.shared.needs;
        // In many dimensions, a search for the closest pair would visit them too.
        let searches_all = needs.contains(Needs::CLOSEST)
            && self.data()?.source.p().is_none_or(|p| p > FEW_FEATURES);
        let visits_all = searches_all || needs.intersects(Needs::SUMS | Needs::FARTHEST);
        if self.needs_pairs_for_widths() && !visits_all { self.rivals() } else { Ok(None) }
    }
}
