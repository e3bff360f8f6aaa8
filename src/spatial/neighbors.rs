//! The k nearest neighbours of every row of a tree.

use std::ops::Range;

use foldhash::HashMap;

use super::shortlist::Keys;
use super::{Seeker, Tree};
use crate::data::{Row, places};
use crate::distance::{Accuracy, Dataset, Distinct};
use crate::ensure;
use crate::error::Result;
use crate::runtime::math::pair_key;
use crate::runtime::simd::LANES;
use crate::runtime::{Job, Octet, memory, tabulate};

/// Longer lists are quicker to keep in pools.
const MOST_LISTED: usize = 128;

/// `k` positions and distances for each query, nearest first.
pub struct Neighbors {
    pub k: usize,
    pub others: Vec<u32>,
    pub distances: Vec<f64>,
}

impl Neighbors {
    /// Equal distances go by `ranks`, which is by position. A row's copies take time in
    /// proportion to their number, so callers leave out most of them.
    pub fn of_all(job: &Job, tree: &Tree, ranks: &[u32], k: usize) -> Result<Self> {
        let positions: Vec<u32> = (0..tree.len() as u32).collect();
        Self::find(job, tree, &positions, ranks, k.min(tree.len() - 1))
    }

    /// The neighbours of some rising positions.
    fn find(job: &Job, tree: &Tree, queries: &[u32], ranks: &[u32], k: usize) -> Result<Self> {
        let (len, keys) = (queries.len() * k, Keys::among(tree.len()));
        let is_listed =
            queries.len() == tree.len() && tree.root == 0 && (1..=MOST_LISTED).contains(&k);
        let (by_tiles, by_leaves) =
            (is_listed && tree.suits_tiles(), is_listed && tree.suits_leaves());
        // Where nearly every list ends in a tie, its keys can break those by themselves.
        let is_coarse = (by_tiles && tree.space.has_coarse_screens())
            || (by_leaves && tree.has_coarse_totals());
        let ranked = is_coarse.then(|| by_rank(job, ranks)).transpose()?;
        let listed = match ranked {
            Some(_) => k,
            // One more shows a tie with the last.
            None if tree.is_narrow() => k + 1,
            // In many dimensions, the screen's error spans several neighbours.
            None => k + 2 + (k + 8) * tree.p.min(4096).isqrt() / 96,
        };
        memory::probe(
            12 * len + usize::from(by_tiles) * 16 * listed * tree.len(),
            "the lists of nearest neighbours",
        )?;
        let places = ranked.as_ref().map(|ranked| places(ranked, ranked.len()));
        let tiled = by_tiles
            .then(|| tree.shortlists_by_tiles(job, keys, listed, Vec::new(), places.as_deref()))
            .transpose()?;
        let (mut others, mut distances) = (vec![0; len], vec![0.0; len]);
        let mut rest = (others.as_mut_slice(), distances.as_mut_slice());
        let tasks = tree.tasks(queries).into_iter().filter(|_| k > 0).map(|task| {
            let others = rest.0.split_off_mut(..task.len() * k).unwrap_or_default();
            let distances = rest.1.split_off_mut(..task.len() * k).unwrap_or_default();
            (task, Lists { k, ranks, others, distances })
        });
        job.map(tasks, |(task, mut lists)| {
            let (queries, mut unsure) = (&queries[task], Vec::new());
            lists.distances.fill(f64::INFINITY);
            let screen = by_tiles.then(|| tree.space.panel(&tree.rows[..1], Accuracy::Near));
            let limit = |radius| {
                screen.as_ref().map_or_else(|| tree.reach(radius), |screen| screen.limit(radius))
            };
            let mut take = |query: usize, shortlists: &[Octet], lane: usize| {
                let found = shortlists.iter().map(|place| keys.split(place.0[lane % LANES]));
                let own = (query, queries[query] as usize);
                match &ranked {
                    Some(ranked) => {
                        lists.start(tree, own, found.map(|found| ranked[found.1] as usize))
                    }
                    None => unsure.extend(lists.settle(tree, own, found, limit)),
                }
            };
            if let Some(tiled) = &tiled {
                for (query, own) in queries.iter().map(|&own| own as usize).enumerate() {
                    take(query, &tiled[own / LANES * listed..][..listed], own);
                }
            } else if by_leaves {
                let take = |group: Range<usize>, shortlists: &[Octet]| {
                    group.enumerate().for_each(|(lane, query)| take(query, shortlists, lane));
                };
                tree.shortlists_by_leaves(
                    job,
                    queries,
                    (keys, k, listed),
                    places.as_deref(),
                    take,
                )?;
            } else if k > MOST_LISTED {
                tree.long_lists(job, (queries, ranks), lists.others, lists.distances)?;
            } else {
                return tree.search(job, queries, None, &mut lists);
            }
            lists.search_again(job, tree, queries, unsure)
        })?;
        Ok(Self { k, others, distances })
    }

    #[inline(always)]
    pub fn of(&self, query: usize) -> (&[u32], &[f64]) {
        (&self.others[query * self.k..][..self.k], &self.distances[query * self.k..][..self.k])
    }
}

/// The positions in the order of their `ranks`.
fn by_rank(job: &Job, ranks: &[u32]) -> Result<Vec<u32>> {
    let mut keys = tabulate(ranks.len(), |position| pair_key(ranks[position], position as u32));
    job.sort_by(&mut keys, u64::cmp)?;
    Ok(tabulate(keys.len(), |at| keys[at] as u32))
}

/// For each of the `queries`, the nearest other of the first `count` rows, and its distance.
pub fn nearest_rows(data: &Dataset, queries: &[Row], count: usize) -> Result<Vec<(Row, f64)>> {
    ensure!((1..=data.n()).contains(&count), "count is {count} but X has {} rows", data.n());
    let (job, space, all) = (data.job, data.space()?, data.rows());
    let (mut hosts, guests) = all.split_at(count);
    // Only copies that are common slow a search by more than it takes to find them.
    let sample: Vec<Row> = hosts.iter().copied().step_by(16).collect();
    let has_copies = !Distinct::new(job, space, &sample)?.copies.is_empty();
    let (distinct, mut twins) =
        (has_copies.then(|| Distinct::new(job, space, hosts)).transpose()?, HashMap::default());
    if let Some(Distinct { rows, copies }) = &distinct {
        hosts = rows;
        twins.extend(copies.iter().flat_map(|&(first, copy)| [(first, copy), (copy, first)]));
    }
    let tree = Tree::with_guests(job, space, hosts, guests)?;
    let positions = places(&tree.rows, data.n());
    let searched = queries.iter().filter(|row| !twins.contains_key(row));
    let mut sorted: Vec<u32> = searched.map(|&row| positions[row as usize]).collect();
    sorted.sort_unstable();
    sorted.dedup();
    let found = Neighbors::find(job, &tree, &sorted, &tree.rows, 1)?;
    let nearest = |row: &Row| {
        let at = sorted.partition_point(|&other| other < positions[*row as usize]);
        twins.get(row).map_or_else(
            || (tree.rows[found.others[at] as usize], found.distances[at]),
            |&twin| (twin, 0.0),
        )
    };
    Ok(queries.iter().map(nearest).collect())
}

struct Lists<'a> {
    k: usize,
    ranks: &'a [u32],
    others: &'a mut [u32],
    distances: &'a mut [f64],
}

impl Lists<'_> {
    /// Fills a query's list with the first of some positions, as they come.
    #[inline(always)]
    fn start(
        &mut self,
        tree: &Tree,
        (query, own): (usize, usize),
        found: impl Iterator<Item = usize>,
    ) {
        let span = query * self.k..(query + 1) * self.k;
        self.others[span.clone()]
            .iter_mut()
            .zip(found)
            .for_each(|(out, other)| *out = other as u32);
        tree.distances(own, &self.others[span.clone()], &mut self.distances[span]);
    }

    /// Takes a query's shortlist of (value, position), in which a row within some distance has
    /// at most the `limit` of it. Returns the query if a row that is not listed may belong.
    #[inline(always)]
    fn settle(
        &mut self,
        tree: &Tree,
        (query, own): (usize, usize),
        found: impl Iterator<Item = (f64, usize)>,
        limit: impl Fn(f64) -> f64,
    ) -> Option<usize> {
        let (k, mut found) = (self.k, found);
        self.start(tree, (query, own), found.by_ref().map(|found| found.1));
        if !self.distances[query * k..][..k].is_sorted_by(|a, b| a < b) {
            for at in query * k + 1..(query + 1) * k {
                self.insert(query, at - query * k, self.others[at] as usize, self.distances[at]);
            }
        }
        for (value, other) in found {
            if value == f64::INFINITY || value > limit(self.radius(query)) {
                return None;
            }
            self.insert(query, k, other, tree.distance(own, other));
        }
        Some(query)
    }

    /// Puts a row in its place among the first `at` of a query's list.
    #[inline(always)]
    fn insert(&mut self, query: usize, mut at: usize, other: usize, distance: f64) {
        let others = &mut self.others[query * self.k..][..self.k];
        let distances = &mut self.distances[query * self.k..][..self.k];
        while at > 0
            && (distance < distances[at - 1]
                || (distance == distances[at - 1]
                    && self.ranks[other] < self.ranks[others[at - 1] as usize]))
        {
            if at < self.k {
                (others[at], distances[at]) = (others[at - 1], distances[at - 1]);
            }
            at -= 1;
        }
        if at < self.k {
            (others[at], distances[at]) = (other as u32, distance);
        }
    }

    /// Searches for the `tied` queries by the rule.
    fn search_again(
        &mut self,
        job: &Job,
        tree: &Tree,
        queries: &[u32],
        tied: Vec<usize>,
    ) -> Result<()> {
        let k = self.k;
        if tied.is_empty() {
            return Ok(());
        }
        // Starting just beyond the last distance, that search meets hardly more than it keeps.
        let beyond =
            |&query: &usize| std::iter::repeat_n(self.distances[(query + 1) * k - 1].next_up(), k);
        let (mut others, mut distances) =
            (vec![0; tied.len() * k], tied.iter().flat_map(beyond).collect::<Vec<_>>());
        let mut again = Lists { others: &mut others, distances: &mut distances, ..*self };
        tree.search(
            job,
            &tied.iter().map(|&query| queries[query]).collect::<Vec<_>>(),
            None,
            &mut again,
        )?;
        for (query, (others, distances)) in
            tied.into_iter().zip(others.chunks(k).zip(distances.chunks(k)))
        {
            self.others[query * k..][..k].copy_from_slice(others);
            self.distances[query * k..][..k].copy_from_slice(distances);
        }
        Ok(())
    }
}

impl Seeker for Lists<'_> {
    #[inline(always)]
    fn radius(&self, query: usize) -> f64 {
        self.distances[(query + 1) * self.k - 1]
    }

    #[inline(always)]
    fn offer(&mut self, query: usize, other: usize, distance: f64) {
        self.insert(query, self.k, other, distance);
    }
}
