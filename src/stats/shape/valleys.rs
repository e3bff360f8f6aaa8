//! The valleys of the density, found by joining rows from dense to sparse along their neighbours.

use std::ops::Range;

use super::nearest::Nearest;
use crate::error::Result;
use crate::runtime::math::pair_key;
use crate::runtime::simd::{larger, smaller};
use crate::runtime::{Job, memory, spans, tabulate};
use crate::spatial::{Edge, Neighbors, UnionFind};

/// The neighbours from which a row's density is read.
pub const NEIGHBORS: usize = 10;
/// An edge is a pass at least this many times as high as it is long.
const GAP: f64 = 1.5;

/// Everything is by position in the tree that gave the neighbours, where near rows lie together.
pub struct Landscape<'a> {
    job: &'a Job,
    neighbors: &'a Neighbors,
    ranks: &'a [u32],
    /// The positions from here on are copies, which have the list of an earlier row.
    first_copy: usize,
    /// The mean distance to a neighbour, averaged over the neighbourhood.
    spacings: Vec<f64>,
}

/// An edge, with what orders it: the bits of its height and its length, then its ends' ranks.
#[derive(Clone, Copy)]
struct Pass {
    key: u128,
    ranks: u64,
    ends: [u32; 2],
}

impl<'a> Landscape<'a> {
    /// Copies would be infinitely dense, so they are spaced like the data's `grain`.
    pub fn new(job: &'a Job, nearest: &'a Nearest, grain: f64) -> Result<Self> {
        let Nearest { tree, ranks, neighbors, .. } = nearest;
        let own_spacing = |distances: &[f64]| {
            let least = if distances[0] > 0.0 { 0.0 } else { GAP * grain };
            (distances.iter().sum::<f64>() / distances.len() as f64).max(least)
        };
        let own = tabulate(ranks.len(), |position| own_spacing(neighbors.of(position).1));
        let smooth = |position: usize| {
            // Sorted, so that equal neighbourhoods tie exactly. Each value sinks without a branch.
            let mut values = [0.0; NEIGHBORS + 1];
            for &other in neighbors.of(position).0.iter().chain(&[position as u32]) {
                let mut value = own[other as usize];
                for place in values.iter_mut().rev() {
                    (*place, value) = (larger(*place, value), smaller(*place, value));
                }
            }
            values.iter().sum::<f64>() / (neighbors.k + 1) as f64
        };
        let spacings = job
            .map(regions(own.len()), |region| Ok(region.map(smooth).collect::<Vec<_>>()))?
            .concat();
        Ok(Self { job, neighbors, ranks, first_copy: tree.len(), spacings })
    }

    /// The edges that join the rows, each with its depth as its weight: 1 − ∛(the density at the
    /// pass ÷ that at the lower of the two peaks). `links` span the rows.
    pub fn valleys(self, links: impl Iterator<Item = Edge>, dimension: f64) -> Result<Vec<Edge>> {
        let n = self.spacings.len();
        let mut passes = self.job.map(regions(n), |region| self.passes_from(region))?;
        let unlisted =
            links.filter(|edge| edge.weight >= self.reach(edge.a).max(self.reach(edge.b)));
        passes.push(unlisted.map(|edge| self.pass(edge)).collect());
        let mut passes = memory::concat(passes, "the edges between neighbours")?;
        self.sort(&mut passes)?;

        let (mut sets, mut peaks, mut valleys) =
            (UnionFind::new(n), self.spacings, Vec::with_capacity(n));
        for Pass { key, ends: [a, b], .. } in passes {
            let [first, second] = [a, b].map(|end| peaks[sets.find(end) as usize]);
            if sets.union(a, b) {
                let height = f64::from_bits((key >> 64) as u64);
                valleys.push(Edge { a, b, weight: first.max(second) / height });
                peaks[sets.find(a) as usize] = first.min(second);
            }
        }
        self.job
            .update(&mut valleys, |edge| edge.weight = 1.0 - edge.weight.powf(dimension / 3.0))?;
        Ok(valleys)
    }

    /// The edges to the neighbours of a region, less those that close a cycle within it.
    fn passes_from(&self, region: Range<usize>) -> Result<Vec<Pass>> {
        let mut passes = Vec::with_capacity(region.len() * NEIGHBORS);
        for a in region.start as u32..region.end as u32 {
            let (others, lengths) = self.neighbors.of(a as usize);
            // An edge that is shorter than a row's last is on that row's list too.
            let new = others
                .iter()
                .zip(lengths)
                .filter(|&(&b, &length)| (a < b) | (length >= self.reach(b)));
            let new = new.map(|(&b, &weight)| self.pass(Edge { a, b, weight }));
            if (a as usize) < self.first_copy {
                passes.extend(new);
            } else {
                // The earlier row's edges come first, so a copy's second would close a cycle.
                passes.extend(new.min_by_key(|pass| (pass.key, pass.ranks)));
            }
        }
        self.sort(&mut passes)?;
        let mut sets = UnionFind::new(region.len());
        passes.retain(|pass| {
            let [a, b] = pass.ends.map(|end| end.wrapping_sub(region.start as u32));
            a.max(b) as usize >= region.len() || sets.union(a, b)
        });
        passes.shrink_to_fit();
        Ok(passes)
    }

    /// The distance to the last neighbour.
    fn reach(&self, position: u32) -> f64 {
        self.neighbors.distances[(position as usize + 1) * self.neighbors.k - 1]
    }

    fn pass(&self, Edge { a, b, weight }: Edge) -> Pass {
        let (a, b) = (a as usize, b as usize);
        let height = (GAP * weight).max(self.spacings[a]).max(self.spacings[b]);
        let (a, b) = std::hint::select_unpredictable(self.ranks[a] < self.ranks[b], (a, b), (b, a));
        let key = u128::from(height.to_bits()) << 64 | u128::from(weight.to_bits());
        let ranks = pair_key(self.ranks[a], self.ranks[b]);
        Pass { key, ranks, ends: [a as u32, b as u32] }
    }

    fn sort(&self, passes: &mut [Pass]) -> Result<()> {
        self.job.sort_by(passes, |a, b| a.key.cmp(&b.key))?;
        passes
            .chunk_by_mut(|a, b| a.key == b.key)
            .for_each(|tied| tied.sort_unstable_by_key(|pass| pass.ranks));
        Ok(())
    }
}

/// Runs of positions whose edges fit in the L2 cache.
fn regions(n: usize) -> impl Iterator<Item = Range<usize>> {
    spans(0..n, (n / 4).clamp(256, 2048))
}
