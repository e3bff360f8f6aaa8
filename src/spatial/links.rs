//! The minimum tree over a few groups, from one pass over the pairs between them.
//!
//! In many dimensions boxes prune little, so each round of [`super::bridges`] would meet nearly
//! every such pair again, and from both its ends.

use std::ops::Range;

use foldhash::HashMap;

use super::shortlist_wide::MOST_TILED;
use super::{Edge, EdgeOrder, Tree};
use crate::data::Row;
use crate::distance::{Accuracy, Reducer, Tile, reduce_pairs};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Bound, Job, forced};

/// One row in this many goes first, so that the others meet bounds that are nearly tight.
const SCOUTS: usize = 16;
/// It keeps an edge for each pair of groups.
const MOST_GROUPS: usize = 1024;

/// Whether [`links`] beats rounds of searches, of which the first would be from some `queries`.
pub fn links_pay(tree: &Tree, groups: &[u32], count: usize, queries: &[u32]) -> bool {
    let n = groups.len();
    if tree.is_narrow() || count > MOST_GROUPS {
        return false;
    }
    let mut sizes = vec![0; count];
    groups.iter().for_each(|&group| sizes[group as usize] += 1);
    let foreign = |group: u32| n - sizes[group as usize];
    let searched: usize = queries.iter().map(|&q| foreign(groups[q as usize])).sum();
    // A pass pays for whole blocks, even where few rows are outside the largest group.
    let passed = groups.iter().copied().map(foreign).sum::<usize>() / 2 + 192 * n;
    let is_fewer = passed < searched * count.ilog2() as usize && 16 * count <= n && n <= MOST_TILED;
    forced::shortcut(is_fewer && !boxes_prune(tree, groups, queries))
}

/// Whether they would spare a few of the `queries` two in three of a sample of the other groups' rows.
fn boxes_prune(tree: &Tree, groups: &[u32], queries: &[u32]) -> bool {
    if tree.p == 0 {
        return false;
    }
    let mut balance = 0;
    for &own in queries.iter().step_by(queries.len().div_ceil(8)) {
        let sample = (0..groups.len() as u32).step_by(groups.len().div_ceil(64));
        let others = sample.filter(|&other| groups[other as usize] != groups[own as usize]);
        let distances = others.clone().map(|other| tree.distance(own as usize, other as usize));
        let reach = tree.reach(distances.fold(f64::INFINITY, smaller));
        let (low, high) = tree.corners(tree.leaf_of(own));
        let is_met = |other: u32| tree.gap(tree.leaf_of(other), low, high) <= reach;
        balance += others.map(|other| if is_met(other) { -2 } else { 1 }).sum::<i32>();
    }
    balance > 0
}

/// The edges that join all `count` groups.
pub fn links(job: &Job, order: &EdgeOrder, groups: &[u32], count: usize) -> Result<Vec<Edge>> {
    let mut members = vec![Vec::new(); count];
    (0..).zip(groups).for_each(|(position, &group)| members[group as usize].push(position));
    let bounds: Vec<Bound> = (0..count * count).map(|_| Bound::new(f64::INFINITY)).collect();
    let pass = |step: usize| {
        let positions = members.iter().flat_map(|members| members.iter().step_by(step));
        let links = Links::new(order, groups, positions.copied().collect(), (&bounds, count));
        let found = reduce_pairs(job, order.tree.space, &links.rows, Accuracy::Near, &links)?;
        Ok(links.join(found.workers.into_iter().flat_map(HashMap::into_values).collect()))
    };
    pass(SCOUTS).and_then(|_| pass(1))
}

struct Links<'a> {
    order: &'a EdgeOrder<'a>,
    groups: &'a [u32],
    /// Sorted by group, with their rows. The engine counts in places of this list.
    positions: Vec<u32>,
    rows: Vec<Row>,
    /// For each place, where its group ends, and where that does in its leaf.
    group_ends: Vec<usize>,
    piece_ends: Vec<usize>,
    /// For each group and each later one: no heavier edge between them is in the tree.
    bounds: &'a [Bound],
    count: usize,
}

impl<'a> Links<'a> {
    fn new(
        order: &'a EdgeOrder<'a>,
        groups: &'a [u32],
        positions: Vec<u32>,
        (bounds, count): (&'a [Bound], usize),
    ) -> Self {
        let (tree, mut group_ends, mut piece_ends) = (order.tree, Vec::new(), Vec::new());
        for group in positions.chunk_by(|&a, &b| groups[a as usize] == groups[b as usize]) {
            let end = group_ends.len() + group.len();
            group_ends.resize(end, end);
            for piece in tree.pieces(group, 0) {
                let end = piece_ends.len() + piece.len();
                piece_ends.resize(end, end);
            }
        }
        let rows = positions.iter().map(|&position| tree.rows[position as usize]).collect();
        Self { order, groups, positions, rows, group_ends, piece_ends, bounds, count }
    }

    /// Which of the bounds is that for the groups at two places.
    #[inline(always)]
    fn slot(&self, earlier: usize, later: usize) -> usize {
        let group = |place: usize| self.groups[self.positions[place] as usize] as usize;
        group(earlier) * self.count + group(later)
    }

    /// Kruskal's algorithm. An edge that joins two sets of groups bounds all others between them.
    fn join(&self, mut edges: Vec<Edge>) -> Vec<Edge> {
        self.order.sort(&mut edges);
        let mut sets: Vec<usize> = (0..self.count).collect();
        edges.retain(|edge| {
            let [a, b] = [edge.a, edge.b].map(|end| sets[self.groups[end as usize] as usize]);
            if a != b {
                let [first, second] =
                    [a, b].map(|set| Vec::from_iter((0..self.count).filter(|&g| sets[g] == set)));
                for &g in &second {
                    sets[g] = a;
                    for &h in &first {
                        self.bounds[g.min(h) * self.count + g.max(h)].lower(edge.weight);
                    }
                }
            }
            a != b
        });
        edges
    }
}

/// Some places, cut at their `ends`.
#[inline(always)]
fn runs(mut places: Range<usize>, ends: &[usize]) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let run = (!places.is_empty()).then(|| places.start..ends[places.start].min(places.end))?;
        places.start = run.end;
        Some(run)
    })
}

impl Reducer for Links<'_> {
    type Block = ();
    /// The first edge that it has seen for each slot.
    type Worker = HashMap<usize, Edge>;
    const COLUMNS_ONLY: bool = true;

    fn block(&self, _: Range<usize>) {}

    fn wants(&self, rows: &Range<usize>, columns: &Range<usize>) -> bool {
        let tree = self.order.tree;
        let leaf = |place: usize| tree.leaf_of(self.positions[place]);
        runs(rows.clone(), &self.piece_ends).any(|own| {
            let (low, high) = tree.corners(leaf(own.start));
            let later = columns.start.max(self.group_ends[own.start])..columns.end;
            runs(later, &self.piece_ends).any(|other| {
                let bound = self.bounds[self.slot(own.start, other.start)].get();
                tree.gap(leaf(other.start), low, high) <= tree.reach(bound)
            })
        })
    }

    fn visit(
        &self,
        tile: &Tile,
        _: Option<&mut ()>,
        _: &mut (),
        best: &mut Self::Worker,
    ) -> Result<()> {
        let space = self.order.tree.space;
        vectorized!(simd => for own in runs(tile.rows.clone(), &self.group_ends) {
            for others in runs(tile.columns_from(self.group_ends[own.start]), &self.group_ends) {
                let slot = self.slot(own.start, others.start);
                let mut limit = tile.panel.limit(self.bounds[slot].get());
                for i in own.clone() {
                    let line = tile.part(i, others.clone());
                    let (a, bound) = (self.positions[i], &self.bounds[slot]);
                    if least(simd, line) > limit || self.order.core(a) > bound.get() {
                        continue;
                    }
                    for (j, &value) in others.clone().zip(line) {
                        let b = self.positions[j];
                        if value <= limit && self.order.core(b) <= bound.get() {
                            let edge = self.order.edge(a, b, space.settle_screened(value, self.rows[i], self.rows[j]));
                            tile.panel.note_pass(edge.weight, bound.get());
                            self.order.lower(best.entry(slot).or_insert(Edge::NONE), &edge);
                            bound.lower(edge.weight);
                            limit = tile.panel.limit(bound.get());
                        }
                    }
                }
            }
        });
        Ok(())
    }
}
