//! The lightest edge that leaves each group: the step of Borůvka's algorithm, and the gap
//! between clusters.

use super::{Edge, Groups, Seeker, Tree};
use crate::error::Result;
use crate::runtime::simd::{larger, smaller};
use crate::runtime::{Bound, Job};

/// A strict order on the edges between the positions of a tree.
///
/// An edge weighs its distance, or with core distances the largest of that and its two cores.
/// Equal weights go by the smaller core, the distance, the lower rank and the higher rank.
pub struct EdgeOrder<'a> {
    pub tree: &'a Tree<'a>,
    pub ranks: &'a [u32],
    /// By position, and the least under each node.
    cores: Option<(&'a [f64], Vec<f64>)>,
}

impl<'a> EdgeOrder<'a> {
    pub fn by_distance(tree: &'a Tree<'a>, ranks: &'a [u32]) -> Self {
        Self { tree, ranks, cores: None }
    }

    pub fn by_reachability(tree: &'a Tree<'a>, ranks: &'a [u32], cores: &'a [f64]) -> Self {
        let least = tree
            .summarize(|span| cores[span].iter().copied().fold(f64::INFINITY, smaller), smaller);
        Self { tree, ranks, cores: Some((cores, least)) }
    }

    #[inline(always)]
    pub fn core(&self, position: u32) -> f64 {
        self.cores.as_ref().map_or(0.0, |cores| cores.0[position as usize])
    }

    #[inline(always)]
    pub fn edge(&self, a: u32, b: u32, distance: f64) -> Edge {
        Edge { a, b, weight: larger(distance, larger(self.core(a), self.core(b))) }
    }

    #[inline(always)]
    pub fn is_less(&self, x: &Edge, y: &Edge) -> bool {
        if x.weight == y.weight { x.exists() && self.wins_tie(x, y) } else { x.weight < y.weight }
    }

    #[inline(always)]
    pub fn lower(&self, best: &mut Edge, edge: &Edge) {
        *best = std::hint::select_unpredictable(self.is_less(edge, best), *edge, *best);
    }

    pub fn sort(&self, edges: &mut [Edge]) {
        edges.sort_unstable_by(|x, y| self.is_less(y, x).cmp(&self.is_less(x, y)));
    }

    /// Lowers each group's edge in `best` to the first of the `edges` that leave from it.
    pub fn keep_first<'e>(
        &self,
        edges: impl Iterator<Item = &'e Edge>,
        groups: &[u32],
        best: &mut [Edge],
    ) {
        edges.for_each(|edge| self.lower(&mut best[groups[edge.a as usize] as usize], edge));
    }

    fn wins_tie(&self, x: &Edge, y: &Edge) -> bool {
        let low_core = |edge: &Edge| smaller(self.core(edge.a), self.core(edge.b));
        let rest = |edge: &Edge| {
            let (a, b) = (edge.a as usize, edge.b as usize);
            let distance = self.cores.as_ref().map(|_| self.tree.distance(a, b));
            (distance, self.ranks[a].min(self.ranks[b]), self.ranks[a].max(self.ranks[b]))
        };
        low_core(x) < low_core(y) || (low_core(x) == low_core(y) && rest(x) < rest(y))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// The first edge of each group in the order.
    First,
    /// An edge of least weight for each group.
    Lightest,
    /// An edge of least weight among all groups. The other groups' edges mean nothing.
    LightestOfAll,
}

/// Improves `best`, which is by group, with the edges that leave from `queries`.
pub fn bridges(
    job: &Job,
    order: &EdgeOrder,
    groups: &[u32],
    queries: &[u32],
    goal: Goal,
    best: &mut [Edge],
) -> Result<()> {
    let (tree, groups) = (order.tree, Groups::new(order.tree, groups));
    let bounds: Vec<Bound> = best.iter().map(|edge| Bound::new(edge.weight)).collect();
    // A few queries go first, so that the others start with bounds that are nearly tight.
    let scouts: Vec<u32> =
        queries.iter().copied().step_by(512).filter(|_| tree.is_narrow()).collect();
    for queries in [&scouts[scouts.len().min(1)..], queries] {
        let found = job.map(tree.tasks(queries), |task| {
            let (queries, edges) = (&queries[task.clone()], vec![Edge::NONE; task.len()]);
            let mut seeker =
                Bridges { order, groups: groups.of, queries, goal, bounds: &bounds, edges };
            tree.search(job, queries, Some(&groups), &mut seeker)?;
            Ok(seeker.edges.iter().copied().filter(Edge::exists).collect::<Vec<_>>())
        })?;
        order.keep_first(found.iter().flatten(), groups.of, best);
    }
    Ok(())
}

/// For each of `count` groups, its edge to another that meets the `goal`.
pub fn closest_pairs(
    job: &Job,
    order: &EdgeOrder,
    groups: &[u32],
    count: usize,
    goal: Goal,
) -> Result<Vec<Edge>> {
    let (queries, mut best) =
        ((0..groups.len() as u32).collect::<Vec<_>>(), vec![Edge::NONE; count]);
    bridges(job, order, groups, &queries, goal, &mut best)?;
    Ok(best)
}

struct Bridges<'a> {
    order: &'a EdgeOrder<'a>,
    groups: &'a [u32],
    queries: &'a [u32],
    goal: Goal,
    /// The least weight found so far in each group, by any thread.
    bounds: &'a [Bound],
    edges: Vec<Edge>,
}

impl Bridges<'_> {
    #[inline(always)]
    fn bound(&self, query: usize) -> &Bound {
        let group = self.groups[self.queries[query] as usize];
        &self.bounds[if self.goal == Goal::LightestOfAll { 0 } else { group as usize }]
    }
}

impl Seeker for Bridges<'_> {
    #[inline(always)]
    fn radius(&self, query: usize) -> f64 {
        let (bound, core) = (self.bound(query).get(), self.order.core(self.queries[query]));
        if core < bound || (core == bound && self.goal == Goal::First) { bound } else { -1.0 }
    }

    #[inline(always)]
    fn offer(&mut self, query: usize, other: usize, distance: f64) {
        let edge = self.order.edge(self.queries[query], other as u32, distance);
        if edge.weight <= self.bound(query).get() && self.order.is_less(&edge, &self.edges[query]) {
            self.edges[query] = edge;
            self.bound(query).lower(edge.weight);
        }
    }

    #[inline(always)]
    fn wants(&self, query: usize, node: usize) -> bool {
        let own = self.queries[query];
        // With one bound for all, a pair need be seen from only one of its ends.
        if self.goal == Goal::LightestOfAll && self.order.tree.span(node).end <= own as usize {
            return false;
        }
        let Some((cores, least)) = &self.order.cores else { return true };
        let (core, least, found) = (cores[own as usize], least[node], self.edges[query]);
        // Once an edge weighs just the query's core, only a smaller core can beat it.
        let ceiling = if found.weight == core { cores[found.b as usize] } else { f64::INFINITY };
        larger(core, least) <= self.bound(query).get() && least <= ceiling
    }
}
