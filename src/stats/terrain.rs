//! The density of the data as a landscape: how deep a valley lies between any two rows.

use std::f64::consts::PI;

use statrs::function::gamma::ln_gamma;

use super::scatter::Factor;
use super::{Clustering, Neighborhood};
use crate::data::{Linkage, Points, Row, Step};
use crate::error::{Result, undefined};
use crate::runtime::Job;
use crate::spatial::{Edge, UnionFind};

/// The neighbours from which a row's density is read.
const NEIGHBORS: usize = 10;
/// An edge is a pass at least this many times as high as it is long.
const GAP: f64 = 1.5;
/// The most intrinsic dimensions, where the number of features is unknown.
const MOST_DIMENSIONS: usize = 50;
/// A Gaussian's least variance, as a share of the feature's.
const RIDGE: f64 = 1e-4;
/// With more features than this, Gaussians are only diagonal.
const MOST_FULL_FEATURES: usize = 50;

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
        let (job, space, rows, ranks) =
            (c.job, c.data()?.space()?, c.ranked_rows()?, c.shared.ranks(c.data()?)?);
        let mut places = vec![0; ranks.len()];
        (0..).zip(&rows).for_each(|(place, &row)| places[row as usize] = place);
        let (graph, tree) =
            (Neighborhood::search(job, space, &rows, ranks, NEIGHBORS)?, c.spanning_tree()?);
        let near = |place: usize| graph.of(rows[place] as usize, NEIGHBORS);

        let mut lengths: Vec<f64> =
            tree.iter().map(|edge| edge.weight).filter(|&length| length > 0.0).collect();
        lengths.sort_unstable_by(f64::total_cmp);
        let grain = if lengths.is_empty() {
            1.0
        } else {
            (lengths[(lengths.len() - 1) / 2] + lengths[lengths.len() / 2]) / 2.0
        };
        let dimension = intrinsic_dimension(
            (0..rows.len()).map(|place| near(place).1),
            features.unwrap_or(MOST_DIMENSIONS),
        );

        // Copies would be infinitely dense, so they are spaced like the data's grain.
        let own_spacing =
            |distances: &[f64]| {
                (distances.iter().sum::<f64>() / distances.len() as f64)
                    .max(if distances[0] > 0.0 { 0.0 } else { GAP * grain })
            };
        let own: Vec<f64> = (0..rows.len()).map(|place| own_spacing(near(place).1)).collect();
        let smooth = |place: usize| {
            let mut values: Vec<f64> = near(place)
                .0
                .iter()
                .map(|&other| own[places[other as usize] as usize])
                .chain([own[place]])
                .collect();
            // Sorted, so that equal neighbourhoods tie exactly.
            values.sort_unstable_by(f64::total_cmp);
            values.iter().sum::<f64>() / values.len() as f64
        };
        let spacings: Vec<f64> = (0..rows.len()).map(smooth).collect();

        let to_neighbors = (0..rows.len()).flat_map(|place| {
            near(place)
                .0
                .iter()
                .zip(near(place).1)
                .map(move |(&other, &length)| (place, other, length))
        });
        let on_tree =
            tree.iter().map(|edge| (places[edge.a as usize] as usize, edge.b, edge.weight));
        let edges = to_neighbors
            .chain(on_tree)
            .map(|(a, b, length)| Edge::sorted(a as u32, places[b as usize], length));
        let (linkage, mean, squares) = by_depth(valleys(job, edges, spacings, dimension)?);
        let (order, joins) = linkage.leaves();
        let log_radius =
            |place| near(place).1.last().map_or(grain, |radius| radius.max(grain)).ln();
        Ok(Self {
            order: order.into_iter().map(|place| rows[place as usize]).collect(),
            depths: joins.into_iter().map(|join| linkage.0[join as usize].height - mean).collect(),
            squares,
            log_radius: (0..rows.len()).map(log_radius).sum::<f64>() / rows.len() as f64,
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

/// Levina and Bickel's estimate, from the rows that have no copy.
fn intrinsic_dimension<'a>(distances: impl Iterator<Item = &'a [f64]>, most: usize) -> f64 {
    let (mut sum, mut count) = (0.0, 0);
    for (last, nearer) in
        distances.filter(|distances| distances[0] > 0.0).filter_map(<[f64]>::split_last)
    {
        sum += nearer.iter().map(|distance| (last / distance).ln()).sum::<f64>();
        count += nearer.len();
    }
    if count == 0 {
        most.clamp(1, 2) as f64
    } else {
        (count as f64 / sum).min(most as f64).max(1.0)
    }
}

/// Joins the rows from dense to sparse. Each joining edge comes back with its depth as its weight:
/// 1 − ∛(the density at the pass ÷ that at the lower of the two peaks).
fn valleys(
    job: &Job,
    edges: impl Iterator<Item = Edge>,
    mut peaks: Vec<f64>,
    dimension: f64,
) -> Result<Vec<Edge>> {
    let height =
        |edge: &Edge| (GAP * edge.weight).max(peaks[edge.a as usize]).max(peaks[edge.b as usize]);
    let mut passes: Vec<(u64, u64, u32, u32)> = edges
        .map(|edge| (height(&edge).to_bits(), edge.weight.to_bits(), edge.a, edge.b))
        .collect();
    job.sort_by(&mut passes, Ord::cmp)?;
    let (mut sets, mut valleys) = (UnionFind::new(peaks.len()), Vec::with_capacity(peaks.len()));
    for (height, _, a, b) in passes {
        let roots = [sets.find(a) as usize, sets.find(b) as usize];
        if sets.union(a, b) {
            let [first, second] = roots.map(|root| peaks[root]);
            valleys.push(Edge {
                a,
                b,
                weight: 1.0 - (first.max(second) / f64::from_bits(height)).powf(dimension / 3.0),
            });
            peaks[sets.find(a) as usize] = first.min(second);
        }
    }
    Ok(valleys)
}

/// The single-linkage hierarchy of a tree, with the mean and the sum of squares of its heights over pairs.
fn by_depth(mut edges: Vec<Edge>) -> (Linkage, f64, f64) {
    edges.sort_by(|a, b| a.weight.total_cmp(&b.weight));
    let n = edges.len() + 1;
    let (mut sets, mut clusters) =
        (UnionFind::new(n), (0..n).map(|row| (row, 1)).collect::<Vec<_>>());
    let mut linkage = Linkage(Vec::with_capacity(n));
    for Edge { a, b, weight } in edges {
        let [left, right] = [a, b].map(|end| clusters[sets.find(end) as usize]);
        sets.union(a, b);
        clusters[sets.find(a) as usize] = (n + linkage.0.len(), left.1 + right.1);
        linkage.0.push(Step {
            children: [left.0, right.0],
            height: weight,
            size: left.1 + right.1,
        });
    }
    let (mean, squares) = linkage.heights_over_pairs();
    (linkage, mean, squares)
}

/// Each feature's least variance in a Gaussian: [`RIDGE`] of its own, or that of rounding to its
/// finest step. It is 0 for a constant feature.
pub fn ridges(job: &Job, points: &Points, rows: &[Row]) -> Result<Vec<f64>> {
    points.magnitude(job)?;
    job.map(0..points.p, |f| {
        let mut values: Vec<f64> = rows.iter().map(|&row| points.value(row, f)).collect();
        job.sort_by(&mut values, f64::total_cmp)?;
        let step = values
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .filter(|&step| step > 0.0)
            .reduce(f64::min);
        let (n, offsets) =
            (values.len() as f64, values.iter().map(|value| value - values[values.len() / 2]));
        let mean = offsets.clone().sum::<f64>() / n;
        let variance = offsets.map(|offset| (offset - mean).powi(2)).sum::<f64>() / n;
        Ok(step.map_or(0.0, |step| (RIDGE * variance).max(step * step / 12.0)))
    })
}

impl Clustering<'_, '_> {
    pub fn terrain(&self) -> Result<&Terrain> {
        self.of_kept_rows().terrain.get(|| {
            let data = self.data()?;
            let features = if data.is_dense() {
                Some(self.varying_features()?.len().max(1))
            } else {
                data.source.p()
            };
            Terrain::new(self, features)
        })
    }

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

    /// The correlation over pairs of the valley between two rows, and their being in different clusters.
    pub fn valley(&self) -> Result<f64> {
        let (terrain, pairs) = (self.terrain()?, self.pair_counts());
        if terrain.squares == 0.0 {
            return undefined("the density has no valley");
        }
        let spread = (pairs.within * pairs.between / pairs.total() * terrain.squares).sqrt();
        Ok(-terrain.within(&self.partition.codes, self.k()) / spread)
    }

    /// The mean log determinant of a row's Gaussian, with its number of parameters: for diagonal
    /// covariances, and if there are few features, for full ones.
    pub fn gaussian_models(&self) -> Result<Vec<(f64, f64)>> {
        let (moments, ridges, features, members) =
            (self.moments()?, self.ridges()?, self.varying_features()?, self.partition.members());
        let (p, sizes) = (features.len() as f64, &moments.sizes);
        let diagonal = |c: usize| {
            features
                .iter()
                .map(|&f| (moments.squares_of(c)[f] / sizes[c] + ridges[f]).ln())
                .sum::<f64>()
        };
        let full = |c: usize| {
            let scatter =
                moments.scatter(self.job, self.points()?, &self.partition, Some(members.of(c)))?;
            let mut covariance =
                scatter.select_rows(&features).select_columns(&features) / sizes[c];
            features.iter().enumerate().for_each(|(at, &f)| covariance[(at, at)] += ridges[f]);
            Ok(Factor::new(&covariance).map_or_else(|| diagonal(c), |factor| factor.log_det()))
        };
        let mean = |log_dets: Vec<f64>| {
            log_dets.iter().zip(sizes).map(|(log_det, size)| log_det * size).sum::<f64>() / self.n()
        };
        let mut models = vec![(mean((0..self.k()).map(diagonal).collect()), 2.0 * p + 1.0)];
        if features.len() <= MOST_FULL_FEATURES && moments.p <= super::scatter::MOST_FEATURES {
            models.push((mean(self.job.map(0..self.k(), full)?), p * (p + 3.0) / 2.0 + 1.0));
        }
        Ok(models)
    }
}
