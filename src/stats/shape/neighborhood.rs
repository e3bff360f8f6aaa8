//! The graph of nearest neighbours, found here or given by the user.

use std::ops::Range;

use super::lists::{Lists, chunks, holds};
use super::nearest::Nearest;
use crate::data::{LEFT_OUT, Row};
use crate::error::Result;
use crate::runtime::memory::{self, prefetch_index};
use crate::runtime::{Job, Lazy, spans, tabulate};
use crate::stats::{Clustering, Needs};

/// All is by position, in the order of the search: neighbours then lie close together in memory.
pub struct Neighborhood {
    rows: Vec<Row>,
    lists: Lists,
    undirected: Lazy<Undirected>,
}

/// The graph that joins two rows where either lists the other.
struct Undirected {
    /// For each neighbour, whether it comes earlier and has listed this edge already.
    is_repeat: Vec<bool>,
    degrees: Vec<u32>,
}

impl Neighborhood {
    /// Where the first `k` of a position's neighbours are, or as many as it has.
    #[inline(always)]
    fn span(&self, position: usize, k: usize) -> Range<usize> {
        let span = &self.lists.spans[position];
        span.start..span.start + k.min(span.end - span.start)
    }

    /// A call has just one `k`.
    fn undirected(&self, job: &Job, k: usize) -> Result<&Undirected> {
        self.undirected.get(|| {
            let (n, others) = (self.rows.len(), &self.lists.others);
            let start =
                |own: usize| self.lists.spans.get(own).map_or(others.len(), |span| span.start);
            let mut is_repeat = memory::zeroed(others.len(), "the neighbours")?;
            let mut rest = &mut is_repeat[..];
            let parts = chunks(n).map(|chunk| {
                let len = start(chunk.end) - start(chunk.start);
                (chunk, rest.split_off_mut(..len).unwrap_or_default())
            });
            job.map(parts, |(chunk, flags)| {
                let (first, mut due) = (start(chunk.start), Vec::new());
                for run in spans(chunk, 128) {
                    due.resize(start(run.end) - start(run.start), (0, 0));
                    self.each_repeat(run, k, &mut due, |at, is_repeat| {
                        flags[at - first] = is_repeat
                    });
                }
                Ok(())
            })?;
            let mut degrees = vec![0; n];
            for own in 0..n {
                let (span, mut count) = (self.span(own, k), 0);
                for (&other, &is_repeat) in others[span.clone()].iter().zip(&is_repeat[span]) {
                    degrees[other as usize] += u32::from(!is_repeat);
                    count += u32::from(!is_repeat);
                }
                degrees[own] += count;
            }
            Ok(Undirected { is_repeat, degrees })
        })
    }

    /// Says of each earlier neighbour of a `run` of positions whether it lists that position. They
    /// are first gathered in `due`, since a user's lists lie all over memory and are fetched ahead.
    fn each_repeat(
        &self,
        run: Range<usize>,
        k: usize,
        due: &mut [(u32, usize)],
        mut take: impl FnMut(usize, bool),
    ) {
        let (Lists { spans, others, .. }, mut count) = (&self.lists, 0);
        for own in run {
            for at in self.span(own, k) {
                due[count] = (own as u32, at);
                count += usize::from((others[at] as usize) < own);
            }
        }
        let other = |place: usize| others[due[place.min(count - 1)].1] as usize;
        vectorized!(simd => for (place, &(own, at)) in due[..count].iter().enumerate() {
            prefetch_index(spans, other(place + 32));
            let ahead = self.span(other(place + 16), k);
            prefetch_index(others, ahead.start);
            prefetch_index(others, ahead.end.saturating_sub(1));
            take(at, holds(simd, others, self.span(others[at] as usize, k), own));
        });
    }
}

/// One row's neighbours.
pub struct List<'a> {
    position: usize,
    cluster: u32,
    others: &'a [u32],
    /// By position.
    clusters: &'a [u32],
    /// They rise. Without [`Needs::NEIGHBOR_DISTANCES`] they may be missing.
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
            let (lists, rows) = if let Some(graph) = shared.graph {
                let with_distances = shared.needs.contains(Needs::NEIGHBOR_DISTANCES)
                    || self.options.n_neighbors.is_some();
                (Lists::given(graph, data, &self.partition, with_distances)?, data.rows())
            } else {
                let Nearest { rows, neighbors, .. } = self.nearest(shared.n_neighbors)?;
                (Lists::found(neighbors, rows.len()), rows)
            };
            Ok(Neighborhood { rows, lists, undirected: Lazy::default() })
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
        self.job.map(chunks(clusters.len()), |chunk| {
            let mut total = start();
            for position in chunk.filter(|&position| clusters[position] != LEFT_OUT) {
                let span = graph.span(position, k);
                let others = &graph.lists.others[span.clone()];
                let distances = graph.lists.distances.get(span).unwrap_or_default();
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
        let Undirected { is_repeat, degrees } =
            graph.undirected(self.job, self.n_neighbors(default))?;
        self.count_by_cluster(default, |list| {
            let edges = list.are_inside().zip(&is_repeat[graph.lists.spans[list.position].start..]);
            let inner = edges.map(|(is_inside, is_repeat)| usize::from(is_inside & !is_repeat));
            Counts { inside: 2 * inner.sum::<usize>(), all: degrees[list.position] as usize }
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
