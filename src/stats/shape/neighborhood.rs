//! The graph of nearest neighbours, found here or given by the user.

use std::ops::Range;

use super::nearest::Nearest;
use crate::data::{Csr, LEFT_OUT, Row};
use crate::distance::Dataset;
use crate::ensure;
use crate::error::Result;
use crate::runtime::{Job, Lazy, memory, spans, tabulate};
use crate::spatial::Neighbors;
use crate::stats::Clustering;

/// Each row's neighbours and their distances, nearest first. All is by position, in the order of
/// the search: neighbours then lie close together in memory.
pub struct Neighborhood {
    rows: Vec<Row>,
    /// Where each list starts, and where the last one ends.
    starts: Vec<usize>,
    others: Vec<u32>,
    distances: Vec<f64>,
    undirected: Lazy<Undirected>,
}

/// The graph that joins two rows where either lists the other.
struct Undirected {
    /// For each neighbour, whether its own list lacks the row.
    is_one_way: Vec<bool>,
    degrees: Vec<u32>,
}

impl Neighborhood {
    fn found(Nearest { rows, neighbors, .. }: Nearest) -> Self {
        let Neighbors { k, others, distances } = neighbors;
        let starts = tabulate(rows.len() + 1, |position| position * k);
        Self { rows, starts, others, distances, undirected: Lazy::default() }
    }

    /// The stored entries of a sparse matrix of distances, between the rows that are `kept`.
    fn given(graph: Csr, data: &Dataset, kept: impl Fn(usize) -> bool) -> Result<Self> {
        let n = data.n();
        ensure!(
            (graph.n(), graph.p) == (n, n),
            "neighbors has shape ({}, {}); expected ({n}, {n})",
            graph.n(),
            graph.p
        );
        let mut entries = memory::reserve(graph.values.len(), "the neighbours")?;
        let mut starts = vec![0];
        for row in 0..n {
            let (others, distances) = graph.row(row);
            for (&other, &distance) in others.iter().zip(distances) {
                ensure!(
                    (0.0..f64::INFINITY).contains(&distance),
                    "neighbors contains {distance} at row {row}, column {other}; expected a distance"
                );
                if other as usize != row && kept(row) && kept(other as usize) {
                    entries.push((other, distance));
                }
            }
            starts.push(entries.len());
        }
        let (mut others, mut distances): (Vec<Row>, Vec<f64>) = entries.into_iter().unzip();
        // Such a matrix only says which rows are neighbours, as scikit-learn's does by default.
        let space =
            distances.iter().all(|&entry| entry == 1.0).then(|| data.space()).transpose()?;
        let mut list = Vec::new();
        for (row, &[start, end]) in (0..).zip(starts.array_windows()) {
            data.job.check()?;
            let (others, distances) = (&mut others[start..end], &mut distances[start..end]);
            if let Some(space) = space {
                space.distances(row, others, distances);
                space.check()?;
            }
            list.extend(others.iter().copied().zip(distances.iter().copied()));
            list.sort_by(|a, b| a.1.total_cmp(&b.1));
            list.drain(..).enumerate().for_each(|(at, entry)| (others[at], distances[at]) = entry);
        }
        Ok(Self {
            rows: (0..n as Row).collect(),
            starts,
            others,
            distances,
            undirected: Lazy::default(),
        })
    }

    /// Where the first `k` of a position's neighbours are, or as many as it has.
    #[inline(always)]
    fn span(&self, position: usize, k: usize) -> Range<usize> {
        let start = self.starts[position];
        start..start + k.min(self.starts[position + 1] - start)
    }

    fn chunks(&self) -> impl Iterator<Item = Range<usize>> {
        spans(0..self.rows.len(), (self.rows.len() / 64).max(512))
    }

    /// A call has just one `k`.
    fn undirected(&self, job: &Job, k: usize) -> Result<&Undirected> {
        self.undirected.get(|| {
            let mut is_one_way = memory::filled(false, self.others.len(), "the neighbours")?;
            let mut rest = &mut is_one_way[..];
            let parts = self.chunks().map(|chunk| {
                let len = self.starts[chunk.end] - self.starts[chunk.start];
                (chunk, rest.split_off_mut(..len).unwrap_or_default())
            });
            job.map(parts, |(chunk, flags)| {
                for own in chunk.clone() {
                    let flags = &mut flags[self.starts[own] - self.starts[chunk.start]..];
                    for (flag, &other) in flags.iter_mut().zip(&self.others[self.span(own, k)]) {
                        *flag = !holds(&self.others[self.span(other as usize, k)], own as u32);
                    }
                }
                Ok(())
            })?;
            let mut degrees = tabulate(self.rows.len(), |own| self.span(own, k).len() as u32);
            for (&other, &is_one_way) in self.others.iter().zip(&is_one_way) {
                degrees[other as usize] += u32::from(is_one_way);
            }
            Ok(Undirected { is_one_way, degrees })
        })
    }
}

/// Compares all of a list, since where a search would end is unpredictable.
#[inline(always)]
fn holds(list: &[u32], wanted: u32) -> bool {
    list.iter().fold(false, |found, &own| found | (own == wanted))
}

/// One row's neighbours, nearest first.
pub struct List<'a> {
    position: usize,
    cluster: u32,
    others: &'a [u32],
    /// By position.
    clusters: &'a [u32],
    pub distances: &'a [f64],
}

impl List<'_> {
    /// Whether each is in the row's cluster.
    #[inline(always)]
    pub fn are_inside(&self) -> impl Iterator<Item = bool> {
        self.others.iter().map(|&other| self.clusters[other as usize] == self.cluster)
    }
}

/// Of a cluster's neighbours, or of the ends of its edges.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub inside: usize,
    pub all: usize,
}

impl Clustering<'_, '_> {
    /// The neighbours among the rows that are not left out.
    fn neighborhood(&self) -> Result<&Neighborhood> {
        self.of_kept_rows().neighborhood.get(|| {
            let (data, shared) = (self.data()?, self.shared);
            match shared.graph {
                Some(graph) => {
                    Neighborhood::given(graph, data, |row| self.partition.codes[row] != LEFT_OUT)
                }
                None => Ok(Neighborhood::found(self.nearest(shared.n_neighbors)?)),
            }
        })
    }

    /// How many neighbours an index with this `default` uses. A user's graph is taken whole.
    fn n_neighbors(&self, default: usize) -> usize {
        self.options.n_neighbors.unwrap_or(if self.shared.graph.is_some() {
            usize::MAX
        } else {
            default
        })
    }

    /// Folds the lists of each of a few fixed chunks of rows.
    pub fn fold_neighbors<A: Send>(
        &self,
        default: usize,
        start: impl Fn() -> A + Sync,
        add: impl Fn(&mut A, List) + Sync,
    ) -> Result<Vec<A>> {
        let (graph, k) = (self.neighborhood()?, self.n_neighbors(default));
        let code = |position: usize| self.partition.codes[graph.rows[position] as usize];
        let clusters = &self.cache.placed_codes.get(|| Ok(tabulate(graph.rows.len(), code)))?[..];
        self.job.map(graph.chunks(), |chunk| {
            let mut total = start();
            for position in chunk.filter(|&position| clusters[position] != LEFT_OUT) {
                let span = graph.span(position, k);
                let (others, distances) = (&graph.others[span.clone()], &graph.distances[span]);
                add(
                    &mut total,
                    List { position, cluster: clusters[position], others, clusters, distances },
                );
            }
            Ok(total)
        })
    }

    /// For each cluster, its rows' neighbours.
    pub fn neighbor_counts(&self, default: usize) -> Result<Vec<Counts>> {
        self.count_by_cluster(default, |list| Counts {
            inside: list.are_inside().map(usize::from).sum(),
            all: list.others.len(),
        })
    }

    /// For each cluster, the ends of the edges of the undirected graph. A call has one `default`.
    pub fn edge_ends(&self, default: usize) -> Result<&[Counts]> {
        Ok(self.cache.edge_ends.get(|| self.count_edge_ends(default))?)
    }

    fn count_edge_ends(&self, default: usize) -> Result<Vec<Counts>> {
        let graph = self.neighborhood()?;
        let Undirected { is_one_way, degrees } =
            graph.undirected(self.job, self.n_neighbors(default))?;
        self.count_by_cluster(default, |list| {
            // An edge that only this row lists is counted for both its ends.
            let ends = |(is_inside, &is_one_way)| usize::from(is_inside) << u8::from(is_one_way);
            Counts {
                inside: list
                    .are_inside()
                    .zip(&is_one_way[graph.starts[list.position]..])
                    .map(ends)
                    .sum(),
                all: degrees[list.position] as usize,
            }
        })
    }

    fn count_by_cluster(
        &self,
        default: usize,
        count: impl Fn(&List) -> Counts + Sync,
    ) -> Result<Vec<Counts>> {
        let by_row = self.fold_neighbors(default, Vec::new, |rows, list| {
            rows.push((list.cluster, count(&list)))
        })?;
        let mut totals = vec![Counts::default(); self.k()];
        for (cluster, Counts { inside, all }) in by_row.into_iter().flatten() {
            totals[cluster as usize].inside += inside;
            totals[cluster as usize].all += all;
        }
        Ok(totals)
    }
}
