//! The density of the data as a landscape: how deep a valley lies between any two rows.

use std::f64::consts::PI;

use statrs::function::gamma::ln_gamma;

use crate::data::{Linkage, Row, Step};
use crate::error::{Result, undefined};
use crate::runtime::{Job, join};
use crate::spatial::{Edge, UnionFind};
use crate::stats::{Clustering, Neighborhood};

/// The neighbours from which a row's density is read.
const NEIGHBORS: usize = 10;
/// An edge is a pass at least this many times as high as it is long.
const GAP: f64 = 1.5;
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
        let (job, space, rows, ranks) =
            (c.job, c.data()?.space()?, c.ranked_rows()?, c.shared.ranks(c.data()?)?);
        let mut places = vec![0; ranks.len()];
        (0..).zip(&rows).for_each(|(place, &row)| places[row as usize] = place);
        let (graph, tree) = join(
            || Neighborhood::search(job, space, &rows, ranks, NEIGHBORS),
            || c.spanning_tree(),
        );
        let (graph, tree) = (graph?, tree?);
        let near = |place: usize| graph.of(rows[place] as usize, NEIGHBORS);

        let mut lengths: Vec<f64> =
            tree.iter().map(|edge| edge.weight).filter(|&length| length > 0.0).collect();
        lengths.sort_unstable_by_key(|length| length.to_bits());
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
            let (others, mut values) = (near(place).0, [0; NEIGHBORS + 1]);
            let around = others.iter().map(|&other| places[other as usize] as usize).chain([place]);
            values.iter_mut().zip(around).for_each(|(value, place)| *value = own[place].to_bits());
            // Sorted, so that equal neighbourhoods tie exactly. A network takes no branches.
            for round in 0..=NEIGHBORS {
                for at in (round % 2..NEIGHBORS).step_by(2) {
                    (values[at], values[at + 1]) =
                        (values[at].min(values[at + 1]), values[at].max(values[at + 1]));
                }
            }
            values.map(f64::from_bits).iter().sum::<f64>() / (others.len() + 1) as f64
        };
        let spacings: Vec<f64> = (0..rows.len()).map(smooth).collect();

        // An edge that is shorter than a row's last is on that row's list too. One mention will do.
        let lasts: Vec<f64> =
            (0..rows.len()).map(|place| near(place).1.last().copied().unwrap_or(0.0)).collect();
        let mut edges = Vec::with_capacity(NEIGHBORS * rows.len());
        for (a, (others, lengths)) in (0..).zip((0..rows.len()).map(near)) {
            let listed = others
                .iter()
                .zip(lengths)
                .map(|(&other, &length)| (places[other as usize], length));
            let new = listed.filter(|&(b, length)| (a < b) | (length >= lasts[b as usize]));
            edges.extend(new.map(|(b, length)| Edge::sorted(a, b, length)));
        }
        let on_tree = tree.iter().map(|edge| {
            Edge::sorted(places[edge.a as usize], places[edge.b as usize], edge.weight)
        });
        edges.extend(
            on_tree
                .filter(|edge| edge.weight >= lasts[edge.a as usize].max(lasts[edge.b as usize])),
        );
        let (linkage, mean, squares) = by_depth(valleys(job, edges, spacings, dimension)?);
        let (order, joins) = linkage.leaves();
        let log_radius = |place: usize| lasts[place].max(grain).ln();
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
        let ratios = nearer.iter().map(|distance| last / distance);
        let product: f64 = ratios.clone().product();
        sum += if product.is_finite() { product.ln() } else { ratios.map(f64::ln).sum() };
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
fn valleys(job: &Job, edges: Vec<Edge>, mut peaks: Vec<f64>, dimension: f64) -> Result<Vec<Edge>> {
    let height =
        |edge: &Edge| (GAP * edge.weight).max(peaks[edge.a as usize]).max(peaks[edge.b as usize]);
    let key =
        |edge: &Edge| u128::from(height(edge).to_bits()) << 64 | u128::from(edge.weight.to_bits());
    let mut passes: Vec<(u128, u32, u32)> =
        edges.iter().map(|edge| (key(edge), edge.a, edge.b)).collect();
    job.sort_by(&mut passes, |a, b| a.0.cmp(&b.0))?;
    passes.chunk_by_mut(|a, b| a.0 == b.0).for_each(<[_]>::sort_unstable);
    let (mut sets, mut valleys) = (UnionFind::new(peaks.len()), Vec::with_capacity(peaks.len()));
    for (key, a, b) in passes {
        let roots = [sets.find(a) as usize, sets.find(b) as usize];
        if sets.union(a, b) {
            let [first, second] = roots.map(|root| peaks[root]);
            valleys.push(Edge {
                a,
                b,
                weight: 1.0
                    - (first.max(second) / f64::from_bits((key >> 64) as u64))
                        .powf(dimension / 3.0),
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

    /// The correlation over pairs of the valley between two rows, and their being in different clusters.
    pub fn valley(&self) -> Result<f64> {
        let (terrain, pairs) = (self.terrain()?, self.pair_counts());
        if terrain.squares == 0.0 {
            return undefined("the density has no valley");
        }
        let spread = (pairs.within * pairs.between / pairs.total() * terrain.squares).sqrt();
        Ok(-terrain.within(&self.partition.codes, self.k()) / spread)
    }
}
