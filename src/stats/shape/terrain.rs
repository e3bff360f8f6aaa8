//! The density of the data as a landscape: how deep a valley lies between any two rows.

use std::f64::consts::PI;

use statrs::function::gamma::ln_gamma;

use super::nearest::Nearest;
use super::valleys::{Landscape, NEIGHBORS};
use crate::data::{Row, Values, places};
use crate::error::{Result, undefined};
use crate::runtime::{Job, tabulate};
use crate::spatial::{Edge, Neighbors};
use crate::stats::Clustering;
use crate::stats::hierarchy::agglomeration::single_linkage;

/// The most intrinsic dimensions, where the number of features is unknown.
const MOST_DIMENSIONS: usize = 50;

pub struct Terrain {
    /// The rows in an order in which the valley between two is the deepest one passed on the way.
    order: Vec<Row>,
    /// The valley after each of them, less the mean over all pairs.
    depths: Vec<f64>,
    /// The sum over pairs of the squares of that.
    squares: f64,
    /// The mean log distance to the last neighbour.
    log_radius: f64,
}

impl Terrain {
    fn new(c: &Clustering, features: Option<usize>) -> Result<Self> {
        let nearest = c.nearest(NEIGHBORS)?;
        let (job, links) = (c.job, c.spanning_tree_by(&nearest)?);
        let Nearest { rows, neighbors, .. } = &nearest;
        let positions = places(rows, c.data()?.n());
        let by_position = |edge: &Edge| Edge {
            a: positions[edge.a as usize],
            b: positions[edge.b as usize],
            ..*edge
        };
        let grain = median_length(links);
        let landscape = Landscape::new(job, &nearest, grain)?;
        let dimension = intrinsic_dimension(job, neighbors, features.unwrap_or(MOST_DIMENSIONS))?;
        let linkage = single_linkage(landscape.valleys(links.iter().map(by_position), dimension)?);
        let ((mean, squares), (order, joins)) = (linkage.heights_over_pairs(), linkage.leaves());
        let [log_radii] =
            sum_over_lists(job, neighbors, |list| [list[list.len() - 1].max(grain).ln()])?;
        Ok(Self {
            order: tabulate(order.len(), |at| rows[order[at] as usize]),
            depths: tabulate(joins.len(), |at| linkage.0[joins[at] as usize].height - mean),
            squares,
            log_radius: log_radii / rows.len() as f64,
        })
    }

    /// The log likelihood of a row without any model: minus Kozachenko and Leonenko's entropy.
    pub fn log_likelihood(&self, p: f64) -> f64 {
        let n = self.order.len();
        let harmonic: f64 = (NEIGHBORS.min(n - 1)..n).map(|j| (j as f64).recip()).sum();
        -harmonic - (p / 2.0 * PI.ln() - ln_gamma(p / 2.0 + 1.0)) - p * self.log_radius
    }

    /// The sum of the depths over the pairs within clusters.
    fn within(&self, codes: &[u32], k: usize) -> f64 {
        // Both kinds of stack hold the valleys that no later one is as deep as.
        let mut deepest: Vec<(usize, f64)> = Vec::new();
        // For each cluster: its last place, and (valley, rows behind it, the running sum of both).
        let mut clusters = vec![(usize::MAX, Vec::<(f64, f64, f64)>::new()); k];
        let mut total = 0.0;
        for (place, &row) in self.order.iter().enumerate() {
            let (last, stack) = &mut clusters[codes[row as usize] as usize];
            if *last < place {
                let (depth, mut count) =
                    (deepest[deepest.partition_point(|valley| valley.0 < *last)].1, 1.0);
                while let Some(shallower) = stack.pop_if(|valley| valley.0 <= depth) {
                    count += shallower.1;
                }
                let sum = stack.last().map_or(0.0, |valley| valley.2) + depth * count;
                stack.push((depth, count, sum));
                total += sum;
            }
            *last = place;
            if let Some(&depth) = self.depths.get(place) {
                while deepest.pop_if(|valley| valley.1 <= depth).is_some() {}
                deepest.push((place, depth));
            }
        }
        total
    }
}

/// The sums of some `terms` of the distances to each row's neighbours.
fn sum_over_lists<const N: usize>(
    job: &Job,
    neighbors: &Neighbors,
    terms: impl Fn(&[f64]) -> [f64; N] + Sync,
) -> Result<[f64; N]> {
    let add = |a: [f64; N], b: [f64; N]| std::array::from_fn(|at| a[at] + b[at]);
    let sums = job.map(neighbors.distances.chunks(neighbors.k << 12), |lists| {
        Ok(lists.chunks_exact(neighbors.k).map(&terms).fold([0.0; N], add))
    })?;
    Ok(sums.into_iter().fold([0.0; N], add))
}

/// Levina and Bickel's estimate, from the rows that have no copy.
fn intrinsic_dimension(job: &Job, neighbors: &Neighbors, most: usize) -> Result<f64> {
    let [sum, count] = sum_over_lists(job, neighbors, |distances| match distances {
        [nearer @ .., last] if distances[0] > 0.0 => {
            let ratios = nearer.iter().map(|distance| last / distance);
            let product: f64 = ratios.clone().product();
            let sum = if product.is_finite() { product.ln() } else { ratios.map(f64::ln).sum() };
            [sum, nearer.len() as f64]
        }
        _ => [0.0; 2],
    })?;
    Ok(if count == 0.0 { most.clamp(1, 2) as f64 } else { (count / sum).min(most as f64).max(1.0) })
}

/// Of the edges that have a length, or 1 if none has.
fn median_length(edges: &[Edge]) -> f64 {
    let mut lengths: Vec<f64> =
        edges.iter().map(|edge| edge.weight).filter(|&length| length > 0.0).collect();
    let len = lengths.len();
    let mut at =
        |place: usize| *lengths.select_nth_unstable_by_key(place, |length| length.to_bits()).1;
    if len == 0 { 1.0 } else { (at((len - 1) / 2) + at(len / 2)) / 2.0 }
}

impl Clustering<'_, '_> {
    pub fn terrain(&self) -> Result<&Terrain> {
        self.of_kept_rows().terrain.get(|| {
            let data = self.data()?;
            let features = match data.points().map(|points| points.values) {
                Ok(Values::Sparse(csr)) => Some(csr.count_varying(&self.kept_rows())),
                Ok(_) => Some(self.varying_features()?.len()),
                Err(_) => data.source.p(),
            };
            Terrain::new(self, features)
        })
    }

    /// The correlation over pairs of the valley between two rows, and their being in different clusters.
    pub fn valley(&self) -> Result<f64> {
        let (terrain, pairs) = (self.terrain()?, self.pair_counts());
        if terrain.squares == 0.0 {
            return undefined("the density has no valley");
        }
        let spread = (pairs.within * pairs.between / pairs.total() * terrain.squares).sqrt();
        let valley = || Ok(-terrain.within(&self.partition.codes, self.k()) / spread);
        self.cache.valley.get(valley).copied()
    }
}
