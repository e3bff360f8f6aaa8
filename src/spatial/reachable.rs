//! Each row's first few edges in an order by reachability, from one pass over tiles.
//!
//! The edges to those rows within its core distance whose cores are smaller all weigh the same,
//! and go by those cores. So one number for each other row, its key, gives the order but for ties.

use super::shortlist::Keys;
use super::{Edge, EdgeOrder, Neighbors};
use crate::distance::Accuracy;
use crate::error::Result;
use crate::runtime::simd::{LANES, larger};
use crate::runtime::{Job, spans};

impl Neighbors {
    /// Up to `k` edges for each position, with their weights as the distances. Where the screen
    /// leaves the order in doubt, a list ends in the position itself, at the last weight.
    /// `None` where searches are quicker.
    pub fn by_reachability(job: &Job, order: &EdgeOrder, k: usize) -> Result<Option<Self>> {
        let (tree, keys) = (order.tree, Keys::among(order.tree.len()));
        if !tree.suits_tiles() {
            return Ok(None);
        }
        let screen = || {
            let panel = tree.space.panel(&tree.rows[..1], Accuracy::Near);
            move |distance: f64| panel.limit(distance).next_up()
        };
        let cores = (0..tree.len() as u32).map(|own| order.core(own)).map(screen()).collect();
        let tiled = tree.shortlists_by_tiles(job, keys, k + 1, cores, None)?;
        let lists = job.map(spans(0..tree.len(), 256), |span| {
            let (limit, mut edges) = (screen(), Vec::with_capacity(span.len() * k));
            for own in span {
                let found =
                    |at: usize| keys.split(tiled[own / LANES * (k + 1) + at].0[own % LANES]);
                let (a, cutoff, start) = (own as u32, found(k).0, edges.len());
                for (_, other) in (0..k).map(found).filter(|found| found.0 < cutoff) {
                    let (b, distance) = (other as u32, tree.distance(own, other));
                    let beyond = if distance > order.core(a) { distance } else { 0.0 };
                    if limit(larger(beyond, order.core(b))) < cutoff {
                        edges.push(order.edge(a, b, distance));
                    }
                }
                order.sort(&mut edges[start..]);
                let weight = edges[start..].last().map_or(order.core(a), |edge| edge.weight);
                edges.resize(start + k, Edge { a, b: a, weight });
            }
            Ok(edges)
        })?;
        let (others, distances) = lists.iter().flatten().map(|edge| (edge.b, edge.weight)).unzip();
        Ok(Some(Self { k, others, distances }))
    }
}
