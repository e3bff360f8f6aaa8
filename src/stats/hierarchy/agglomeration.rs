//! Single linkage and Ward's method, as far as the statistics need them.

use crate::data::{Branch, Linkage, Points, Row, Step, Values};
use crate::distance::{Dense, Metric};
use crate::error::Result;
use crate::graph::spanning_edges;
use crate::runtime::simd::*;
use crate::runtime::{Job, Octet};
use crate::spatial::{Edge, UnionFind};

/// The hierarchy of a spanning tree. Edges of equal weight keep their order.
pub fn single_linkage(mut edges: Vec<Edge>) -> Linkage {
    edges.sort_by(|a, b| a.weight.total_cmp(&b.weight));
    let n = edges.len() + 1;
    let mut sets = UnionFind::new(n);
    let mut clusters: Vec<_> = (0..n as Row).map(|row| Branch { row, size: 1 }).collect();
    let step = |Edge { a, b, weight }| {
        let [left, right] = [a, b].map(|end| clusters[sets.find(end) as usize]);
        let step = Step { left, right, height: weight };
        sets.union(a, b);
        clusters[sets.find(a) as usize] = step.merged();
        step
    };
    Linkage(edges.into_iter().map(step).collect())
}

/// Of each merge by single linkage, its height and the size of its smaller part. Then what each
/// of Ward's merges adds to the sum of squares, in rising order.
pub type Agglomerated = [Vec<f64>; 3];

/// Both hierarchies of some `rows` of `p` features, in time that grows as their number squared.
pub fn agglomerate(job: &Job, rows: &[f64], p: usize) -> Result<Agglomerated> {
    let (n, points) = (rows.len() / p, Points::new("X", Values::of(rows, p))?);
    let (space, all) =
        (Dense::new(job, &points, Metric::Euclidean)?, (0..n as Row).collect::<Vec<_>>());
    let Linkage(steps) = single_linkage(spanning_edges(job, &space, &all, None)?);
    let parts = steps.iter().map(|step| f64::from(step.left.size.min(step.right.size)));
    Ok([steps.iter().map(|step| step.height).collect(), parts.collect(), ward_costs(rows, p)])
}

/// Follows nearest neighbours until two clusters are each other's, and merges those.
fn ward_costs(rows: &[f64], p: usize) -> Vec<f64> {
    let (mut clusters, mut chain, mut merged) = (Clusters::new(rows, p), Vec::new(), Vec::new());
    let mut costs = vec![0.0; clusters.sizes.len()];
    while clusters.len > 1 {
        if chain.is_empty() {
            chain.push(0);
        }
        let own = chain[chain.len() - 1];
        let (nearest, cost) = clusters.nearest(own, &mut costs);
        match chain[..] {
            [.., before, _] if costs[before] == cost => {
                let (kept, gone) = (own.min(before), own.max(before));
                clusters.merge(kept, gone);
                chain.retain(|&cluster| cluster != kept && cluster != gone);
                chain
                    .iter_mut()
                    .filter(|cluster| **cluster == clusters.len)
                    .for_each(|moved| *moved = gone);
                merged.push(cost);
            }
            _ => chain.push(nearest),
        }
    }
    merged.sort_unstable_by(f64::total_cmp);
    merged
}

struct Clusters {
    len: usize,
    p: usize,
    /// For every eight clusters, each feature of their means.
    means: Vec<Octet>,
    sizes: Vec<f64>,
}

impl Clusters {
    fn new(rows: &[f64], p: usize) -> Self {
        let len = rows.len() / p;
        let (means, sizes) = (
            vec![Octet::default(); len.div_ceil(LANES) * p],
            vec![1.0; len.next_multiple_of(LANES)],
        );
        let mut clusters = Self { len, p, means, sizes };
        rows.iter().enumerate().for_each(|(at, &value)| *clusters.mean(at / p, at % p) = value);
        clusters
    }

    fn mean(&mut self, cluster: usize, feature: usize) -> &mut f64 {
        &mut self.means[cluster / LANES * self.p + feature].0[cluster % LANES]
    }

    /// Writes the cost of merging `own` with each cluster, and returns the cheapest.
    fn nearest(&self, own: usize, costs: &mut [f64]) -> (usize, f64) {
        vectorized!(simd => {
            let (point, size) = (&self.means[own / LANES * self.p..][..self.p], self.sizes[own]);
            let groups = self.means.chunks_exact(self.p).zip(self.sizes.as_chunks::<LANES>().0).take(self.len.div_ceil(LANES));
            for ((means, sizes), out) in groups.zip(costs.as_chunks_mut::<LANES>().0) {
                let (mut squares, sizes) = (f64x8::splat(simd, 0.0), load(simd, sizes));
                for (means, point) in means.iter().zip(point) {
                    let gaps = load(simd, &means.0) - point.0[own % LANES];
                    squares = gaps.mul_add(gaps, squares);
                }
                store(sizes * size / (sizes + size) * squares, out);
            }
            costs[own] = f64::INFINITY;
            let cost = least(simd, &costs[..self.len]);
            (costs.iter().take_while(|&&other| other != cost).count(), cost)
        })
    }

    /// The last cluster takes the place of the one that is `gone`.
    fn merge(&mut self, kept: usize, gone: usize) {
        self.len -= 1;
        self.sizes[kept] += self.sizes[gone];
        let share = self.sizes[gone] / self.sizes[kept];
        for f in 0..self.p {
            let step = *self.mean(gone, f) - *self.mean(kept, f);
            *self.mean(kept, f) += step * share;
            *self.mean(gone, f) = *self.mean(self.len, f);
        }
        self.sizes[gone] = self.sizes[self.len];
    }
}
