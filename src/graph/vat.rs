//! VAT: the rows in the order of Prim's algorithm, which draws clusters as diagonal blocks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::spanning_edges;
use crate::data::Row;
use crate::distance::Dataset;
use crate::error::Result;
use crate::runtime::memory::prefetch_index;
use crate::runtime::{Bound, Job, spans};
use crate::spatial::{Edge, farthest_pair};

pub struct Vat {
    pub order: Vec<Row>,
    /// The distance at which each row but the first joined those before it.
    pub weights: Vec<f64>,
}

impl Vat {
    pub fn new(data: &Dataset) -> Result<Self> {
        let (job, space, rows) = (data.job, data.space()?, data.rows());
        let start = farthest_pair(job, space, &rows, &Bound::new(0.0))?.map_or(0, |pair| pair.a);
        // Prim only ever takes edges of the minimum spanning tree, so it can walk on that.
        let edges = spanning_edges(job, space, &rows, None)?;
        // Edge e has the ends 2e and 2e + 1. One more end, at the start, is the way in.
        let ends = edges.iter().flat_map(|edge| [edge.a, edge.b]).chain([start]);
        let (entrance, next) = (2 * edges.len(), rings(ends, rows.len()));
        let mut vat =
            Self { order: Vec::with_capacity(rows.len()), weights: Vec::with_capacity(rows.len()) };
        let mut frontier = BinaryHeap::from([Reverse((0, start, entrance))]);
        while let Some(Reverse((weight, row, arrival))) = frontier.pop() {
            job.check()?;
            vat.weights.extend((row != start).then(|| f64::from_bits(weight)));
            vat.order.push(row);
            let mut end = next[arrival];
            while end != arrival {
                let Edge { a, b, weight } = edges[end / 2];
                frontier.push(Reverse((weight.to_bits(), [b, a][end % 2], end ^ 1)));
                end = next[end];
            }
        }
        Ok(vat)
    }

    /// Fills the iVAT matrix: the largest of the joining `weights` between each two positions.
    pub fn minimax(job: &Job, weights: &[f64], out: &mut [f64]) -> Result<()> {
        let n = weights.len() + 1;
        let band = |(positions, out): (std::ops::Range<usize>, &mut [f64])| {
            // Each line is the last one, raised on the left by the weight between them. On the
            // right it is lower only up to the next weight that is as large.
            let mut line = vec![0.0_f64; n];
            for (i, out) in positions.clone().zip(out.chunks_mut(n)) {
                let (fresh, mut largest) = (i == positions.start, 0.0_f64);
                for j in (0..i).rev() {
                    largest = largest.max(weights[j]);
                    if !fresh && j + 1 < i && line[j] >= largest {
                        break;
                    }
                    line[j] = largest;
                }
                (line[i], largest) = (0.0, 0.0);
                for j in i + 1..n {
                    largest = largest.max(weights[j - 1]);
                    if !fresh && line[j] == largest {
                        break;
                    }
                    line[j] = largest;
                }
                out.copy_from_slice(&line);
            }
            Ok(())
        };
        job.map(spans(0..n, 64).zip(out.chunks_mut(64 * n)), band).map(drop)
    }

    /// One position for each of `size` pixels: the one most cut off from the pixels on both
    /// sides, so that a block smaller than a pixel still shows, or else the middle one.
    pub fn pixels(weights: &[f64], size: usize) -> Vec<usize> {
        let n = weights.len() + 1;
        let size = size.min(n);
        let edge = |pixel: usize| (pixel.min(size) * n).div_ceil(size);
        let running_max = |largest: &mut f64, &weight: &f64| {
            *largest = largest.max(weight);
            Some(*largest)
        };
        let choose = |pixel: usize| {
            let (first, last) = (edge(pixel.saturating_sub(1)), edge(pixel + 2) - 1);
            let (between, outside) =
                (&weights[first..last], |is_end| if is_end { f64::INFINITY } else { 0.0 });
            let (before, after) = (outside(first == 0), outside(last == n - 1));
            let left: Vec<f64> = [before].iter().chain(between).scan(0.0, running_max).collect();
            let right: Vec<f64> =
                [after].iter().chain(between.iter().rev()).scan(0.0, running_max).collect();
            let middle = (edge(pixel) + edge(pixel + 1)) / 2;
            let key = |&at: &usize| {
                (left[at - first].min(right[last - at]).to_bits(), Reverse(at.abs_diff(middle)))
            };
            (edge(pixel)..edge(pixel + 1)).max_by_key(key)
        };
        (0..size).filter_map(choose).collect()
    }
}

/// For each of some `ends` of edges, the next at the same one of `n` rows, in a ring. Near edges
/// are found together, so a walk by their numbers stays in the cache, unlike one by rows.
fn rings(ends: impl Iterator<Item = Row> + Clone, n: usize) -> Vec<usize> {
    let (mut firsts, mut next) = (vec![usize::MAX; n], Vec::with_capacity(2 * n));
    let mut ahead = ends.clone().skip(32);
    for (end, row) in ends.enumerate() {
        ahead.next().inspect(|&row| prefetch_index(&firsts, row as usize));
        let first = &mut firsts[row as usize];
        *first = end.min(*first);
        next.push(end);
        next.swap(*first, end);
    }
    next
}
