//! The graph of nearest neighbours, found here or given by the user.

use super::nearest::Nearest;
use crate::data::{Csr, LEFT_OUT, Row};
use crate::ensure;
use crate::error::Result;
use crate::runtime::{Job, Lazy, memory, spans};
use crate::spatial::Neighbors;
use crate::stats::Clustering;

/// Each row's neighbours and their distances, nearest first.
pub struct Neighborhood {
    /// Where each row's list starts, and its length.
    lists: Vec<(usize, usize)>,
    others: Vec<Row>,
    distances: Vec<f64>,
    undirected: Lazy<Vec<(Row, Row)>>,
}

impl Neighborhood {
    /// By row, out of `n` in all.
    fn found(Nearest { rows, neighbors, .. }: Nearest, n: usize) -> Self {
        let (Neighbors { k, mut others, distances }, mut lists) = (neighbors, vec![(0, 0); n]);
        others.iter_mut().for_each(|other| *other = rows[*other as usize]);
        rows.iter().enumerate().for_each(|(at, &row)| lists[row as usize] = (at * k, k));
        Self { lists, others, distances, undirected: Lazy::default() }
    }

    /// The stored entries of a sparse matrix of distances, between the rows that are `kept`.
    pub fn given(graph: Csr, n: usize, kept: impl Fn(usize) -> bool) -> Result<Self> {
        ensure!(
            (graph.n(), graph.p) == (n, n),
            "neighbors has shape ({}, {}); expected ({n}, {n})",
            graph.n(),
            graph.p
        );
        let (mut lists, mut entries) =
            (Vec::with_capacity(n), memory::reserve(graph.values.len(), "the neighbours")?);
        for row in 0..n {
            let (start, (others, distances)) = (entries.len(), graph.row(row));
            for (&other, &distance) in others.iter().zip(distances) {
                ensure!(
                    (0.0..f64::INFINITY).contains(&distance),
                    "neighbors contains {distance} at row {row}, column {other}; expected a distance"
                );
                if other as usize != row && kept(row) && kept(other as usize) {
                    entries.push((other, distance));
                }
            }
            entries[start..].sort_by(|a: &(Row, f64), b| a.1.total_cmp(&b.1));
            lists.push((start, entries.len() - start));
        }
        let (others, distances) = entries.into_iter().unzip();
        Ok(Self { lists, others, distances, undirected: Lazy::default() })
    }

    /// At most `k` of a row's neighbours.
    #[inline(always)]
    pub fn of(&self, row: usize, k: usize) -> (&[Row], &[f64]) {
        let (start, len) = self.lists[row];
        (&self.others[start..][..len.min(k)], &self.distances[start..][..len.min(k)])
    }

    /// Each pair once where either row is among the other's `k` nearest. A call has just one `k`.
    pub fn undirected(&self, job: &Job, k: usize) -> Result<&[(Row, Row)]> {
        let edges = |rows: std::ops::Range<usize>| {
            let most = rows.clone().map(|row| self.of(row, k).0.len()).sum();
            let (mut edges, mut count) = (vec![(0, 0); most], 0);
            // Which edges are new is unpredictable, so every one is written, and those are counted.
            for row in rows.map(|row| row as Row) {
                for &other in self.of(row as usize, k).0 {
                    let theirs = self.of(other as usize, k).0;
                    let is_mutual = theirs.iter().fold(false, |found, &own| found | (own == row));
                    edges[count] = (row, other);
                    count += usize::from((row < other) | !is_mutual);
                }
            }
            edges.truncate(count);
            Ok(edges)
        };
        Ok(self.undirected.get(|| Ok(job.map(spans(0..self.lists.len(), 512), edges)?.concat()))?)
    }
}

/// From a row to one of its neighbours.
pub struct Link {
    /// The row's cluster, and whether the neighbour is in it too.
    pub cluster: usize,
    pub is_inside: bool,
    /// 0 for the nearest.
    pub place: usize,
    pub distance: f64,
}

impl Clustering<'_, '_> {
    /// The neighbours among the rows that are not left out.
    pub fn neighborhood(&self) -> Result<&Neighborhood> {
        self.of_kept_rows().neighborhood.get(|| {
            let (data, shared) = (self.data()?, self.shared);
            match shared.graph {
                Some(graph) => Neighborhood::given(graph, data.n(), |row| {
                    self.partition.codes[row] != LEFT_OUT
                }),
                None => Ok(Neighborhood::found(self.nearest(shared.n_neighbors)?, data.n())),
            }
        })
    }

    /// How many neighbours an index with this `default` uses. A user's graph is taken whole.
    pub fn n_neighbors(&self, default: usize) -> usize {
        self.options.n_neighbors.unwrap_or(if self.shared.graph.is_some() {
            usize::MAX
        } else {
            default
        })
    }

    pub fn each_neighbor(&self, default: usize, mut take: impl FnMut(Link)) -> Result<()> {
        let (graph, k, codes) =
            (self.neighborhood()?, self.n_neighbors(default), &self.partition.codes);
        for (row, &code) in codes.iter().enumerate() {
            let (others, distances) = graph.of(row, k);
            for (place, (&other, &distance)) in others.iter().zip(distances).enumerate() {
                take(Link {
                    cluster: code as usize,
                    is_inside: codes[other as usize] == code,
                    place,
                    distance,
                });
            }
        }
        Ok(())
    }
}
