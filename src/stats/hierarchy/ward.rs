//! The costs of Ward's merges. Single precision finds each merge, and double precision prices it.

use aligned_vec::{AVec, avec};

use crate::runtime::simd::*;

/// The clusters that are compared at once: two vectors, which hide each other's waits.
const GROUP: usize = 32;

/// Follows nearest neighbours until two clusters are each other's, and merges those.
pub fn ward_costs(rows: &[f64], p: usize) -> Vec<f64> {
    let (mut clusters, mut chain, mut merged) = (Clusters::new(rows, p), Vec::new(), Vec::new());
    let mut costs = vec![0.0; clusters.weights.len()];
    while clusters.sizes.len() > 1 {
        if chain.is_empty() {
            chain.push(0);
        }
        let own = chain[chain.len() - 1];
        let nearest = clusters.nearest(own, &mut costs);
        match chain[..] {
            [.., before, _] if costs[before] == costs[nearest] => {
                let (kept, gone) = (own.min(before), own.max(before));
                merged.push(clusters.merge(kept, gone));
                chain.retain(|&cluster| cluster != kept && cluster != gone);
                let last = clusters.sizes.len();
                chain.iter_mut().filter(|at| **at == last).for_each(|moved| *moved = gone);
            }
            _ => chain.push(nearest),
        }
    }
    merged.sort_unstable_by(f64::total_cmp);
    merged
}

struct Clusters {
    p: usize,
    means: Vec<f64>,
    sizes: Vec<f64>,
    /// For every [`GROUP`], each feature of the means times `scale`. Vacant places are infinite.
    rounded: AVec<f32>,
    scale: f64,
    /// One over each size.
    weights: Vec<f32>,
}

impl Clusters {
    fn new(rows: &[f64], p: usize) -> Self {
        let (len, largest) = (rows.len() / p, rows.iter().map(|x| x.abs()).fold(1e-300, larger));
        let places = len.next_multiple_of(GROUP);
        let mut clusters = Self {
            p,
            means: rows.to_vec(),
            sizes: vec![1.0; len],
            rounded: avec![f32::INFINITY; places * p],
            scale: largest.recip(),
            weights: vec![1.0; places],
        };
        (0..len).for_each(|cluster| clusters.round(cluster));
        clusters
    }

    /// Where the rounded mean of a cluster starts. Its features are a [`GROUP`] apart.
    fn place(&self, cluster: usize) -> usize {
        cluster / GROUP * GROUP * self.p + cluster % GROUP
    }

    fn round(&mut self, cluster: usize) {
        let (place, mean) = (self.place(cluster), &self.means[cluster * self.p..][..self.p]);
        for (out, value) in self.rounded[place..].iter_mut().step_by(GROUP).zip(mean) {
            *out = (value * self.scale) as f32;
        }
        self.weights[cluster] = self.sizes[cluster].recip() as f32;
    }

    /// Writes the rounded cost of merging `own` with each cluster, and returns the cheapest.
    fn nearest(&self, own: usize, costs: &mut [f32]) -> usize {
        let costs = &mut costs[..self.sizes.len().next_multiple_of(GROUP)];
        let point = &self.rounded[own / GROUP * GROUP * self.p..][..GROUP * self.p];
        vectorized!(simd => {
            let groups = self.rounded.chunks_exact(point.len()).zip(self.weights.as_chunks::<GROUP>().0);
            for ((means, weights), out) in groups.zip(costs.as_chunks_mut::<GROUP>().0) {
                let mut squares = [f32x16::splat(simd, 0.0); 2];
                for (means, point) in means.as_chunks::<GROUP>().0.iter().zip(point.as_chunks::<GROUP>().0) {
                    for (half, squares) in squares.iter_mut().enumerate() {
                        let gaps = f32x16::from_slice(simd, &means[16 * half..][..16]) - point[own % GROUP];
                        *squares = gaps.mul_add(gaps, *squares);
                    }
                }
                for (half, squares) in squares.into_iter().enumerate() {
                    let weights = f32x16::from_slice(simd, &weights[16 * half..][..16]) + self.weights[own];
                    (squares / weights).store_slice(&mut out[16 * half..][..16]);
                }
            }
            costs[own] = f32::INFINITY;
            let (mut least, mut places) = (f32x16::splat(simd, f32::INFINITY), f32x16::splat(simd, 0.0));
            let mut numbers = f32x16::from_fn(simd, |lane| lane as f32);
            for costs in costs.as_chunks::<16>().0 {
                let costs = f32x16::from_slice(simd, costs);
                places = costs.simd_lt(least).select(numbers, places);
                (least, numbers) = (least.min(costs), numbers + 16.0);
            }
            least.simd_eq(least.reduce_min()).select(places, numbers).reduce_min() as usize
        })
    }

    /// Returns the cost. The last cluster takes the place of the one that is `gone`.
    fn merge(&mut self, kept: usize, gone: usize) -> f64 {
        let (p, last, size) = (self.p, self.sizes.len() - 1, self.sizes[kept]);
        self.sizes[kept] += self.sizes[gone];
        let (share, mut square) = (self.sizes.swap_remove(gone) / self.sizes[kept], 0.0);
        for f in 0..p {
            let gap = self.means[gone * p + f] - self.means[kept * p + f];
            self.means[kept * p + f] += gap * share;
            square += gap * gap;
        }
        self.means.copy_within(last * p..(last + 1) * p, gone * p);
        [kept, gone].into_iter().filter(|&at| at < last).for_each(|at| self.round(at));
        let vacant = self.place(last);
        self.rounded[vacant] = f32::INFINITY;
        size * share * square
    }
}
