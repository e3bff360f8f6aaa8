//! The minimum spanning tree, by Borůvka's algorithm.

use std::hint::select_unpredictable;

use super::forest::Forest;
use crate::data::Row;
use crate::distance::{Distinct, Space};
use crate::error::Result;
use crate::runtime::math::sortable;
use crate::runtime::{Job, forced, spans, tabulate};
use crate::spatial::{Edge, EdgeOrder, Goal, Neighbors, Tree, bridges, links, links_pay};

/// Listed neighbours of each row. Fewer take more searches, and more take longer to find.
const NEIGHBORS: usize = 6;

/// The tree's edges between `rows`, in no particular order. Ties go by `ranks`, or else by the
/// rows' numbers, and `rows` must be sorted in that order.
pub fn spanning_edges(
    job: &Job,
    space: &dyn Space,
    rows: &[Row],
    ranks: Option<&[u32]>,
) -> Result<Vec<Edge>> {
    let distinct = Distinct::new(job, space, rows)?;
    let mut edges = match along_line(job, space, &distinct.rows)? {
        Some(edges) => edges,
        None => {
            let tree = Tree::new(job, space, &distinct.rows)?.suited(job, 2 * NEIGHBORS)?;
            let ranks = ranks
                .map(|ranks| tree.rows.iter().map(|&row| ranks[row as usize]).collect::<Vec<_>>());
            let ranks = ranks.as_ref().unwrap_or(&tree.rows);
            spanning_edges_by(job, &tree, ranks, &Neighbors::of_all(job, &tree, ranks, NEIGHBORS)?)?
        }
    };
    edges.extend(distinct.copies.iter().map(|&(first, copy)| Edge::sorted(first, copy, 0.0)));
    Ok(edges)
}

/// With one feature, each distinct row joins the next, unless the one after that is no farther.
fn along_line(job: &Job, space: &dyn Space, rows: &[Row]) -> Result<Option<Vec<Edge>>> {
    let Some(dense) = space.coordinates().filter(|dense| forced::shortcut(true) && dense.p == 1)
    else {
        return Ok(None);
    };
    let mut line: Vec<_> = rows.iter().map(|&row| (sortable(dense.value(row, 0)), row)).collect();
    job.sort_by(&mut line, |a, b| a.0.cmp(&b.0))?;
    let edge = |a: (i64, Row), b: (i64, Row)| Edge::sorted(a.1, b.1, space.distance(a.1, b.1));
    let edges: Vec<Edge> = line.array_windows().map(|&[a, b]| edge(a, b)).collect();
    let is_unique = line
        .array_windows()
        .zip(edges.array_windows())
        .all(|(&[a, _, c], [left, right])| edge(a, c).weight > left.weight.max(right.weight));
    Ok(is_unique.then_some(edges))
}

/// [`spanning_edges`] from the tree's `neighbors`. `ranks` are by position.
pub fn spanning_edges_by(
    job: &Job,
    tree: &Tree,
    ranks: &[u32],
    neighbors: &Neighbors,
) -> Result<Vec<Edge>> {
    let mut edges = boruvka(job, &EdgeOrder::by_distance(tree, ranks), Some(neighbors))?;
    let row = |position: u32| tree.rows[position as usize];
    job.update(&mut edges, |edge| *edge = Edge::sorted(row(edge.a), row(edge.b), edge.weight))?;
    Ok(edges)
}

/// The tree's edges between positions, in an `order` by reachability.
pub fn reachability_edges(job: &Job, order: &EdgeOrder) -> Result<Vec<Edge>> {
    boruvka(job, order, Neighbors::by_reachability(job, order, NEIGHBORS)?.as_ref())
}

/// The tree's edges between positions. Each round joins groups by their first outgoing edge.
/// `neighbors`, sorted in the same `order`, answer most of that without a search.
fn boruvka(job: &Job, order: &EdgeOrder, neighbors: Option<&Neighbors>) -> Result<Vec<Edge>> {
    let n = order.tree.len();
    let mut forest = Forest::new(n);
    let mut lists = neighbors.map(|neighbors| Lists::new(job, neighbors, &forest)).transpose()?;
    // No edge that leaves a group from here, and is not on the list, weighs less than this.
    let mut floors =
        tabulate(n, |q| if neighbors.is_some() { f64::INFINITY } else { order.core(q as u32) });
    let mut best = tabulate(n, |_| Edge::NONE);
    while forest.count > 1 {
        if let Some(lists) = &mut lists {
            lists.propose(job, order, &forest, &mut floors, &mut best)?;
        }
        let (groups, count) = (&forest.groups[..], forest.count);
        if let Some((queries, resting)) = doubtful(job, groups, &floors, &mut best)? {
            if links_pay(order.tree, groups, count, &queries) {
                forest.edges.extend(links(job, order, groups, count)?);
                break;
            }
            bridges(job, order, groups, &queries, Goal::First, &mut best)?;
            best[resting] = Edge::NONE;
        }
        forest.join(job, &best)?;
        best.truncate(forest.count);
        best.fill(Edge::NONE);
    }
    Ok(forest.edges)
}

/// Leaves in `best` only edges that are sure to be their group's first. If too few are, it returns
/// the positions to search from instead, and a group that they leave out.
fn doubtful(
    job: &Job,
    groups: &[u32],
    floors: &[f64],
    best: &mut [Edge],
) -> Result<Option<(Vec<u32>, usize)>> {
    let group = |q: u32| groups[q as usize] as usize;
    let scan = |span: std::ops::Range<usize>| {
        let (mut found, mut count) = (vec![0; span.len()], 0);
        for q in span {
            found[count] = q as u32;
            count += usize::from(floors[q] <= best[groups[q] as usize].weight.min(f64::MAX));
        }
        found.truncate(count);
        Ok(found)
    };
    let mut queries = job.map(spans(0..groups.len(), 1 << 16), scan)?.concat();
    let mut doubts = vec![0_u32; best.len()];
    queries.iter().for_each(|&q| doubts[group(q)] += 1);
    if doubts.iter().filter(|&&doubts| doubts > 0).count() <= best.len() / 2 {
        queries.iter().for_each(|&q| best[group(q)] = Edge::NONE);
        return Ok(None);
    }
    // The costliest group can sit the round out: the others will reach it.
    let costliest = (0..best.len()).max_by_key(|&group| doubts[group]).unwrap_or(0);
    queries.retain(|&q| group(q) != costliest);
    Ok(Some((queries, costliest)))
}

/// The positions that still have a listed neighbour in another group.
struct Lists<'a> {
    neighbors: &'a Neighbors,
    /// By chunk of positions.
    live: Vec<Vec<u32>>,
}

impl<'a> Lists<'a> {
    fn new(job: &Job, neighbors: &'a Neighbors, forest: &Forest) -> Result<Self> {
        let live = job.map(forest.groups.chunks(forest.chunk), |all| Ok(all.to_vec()))?;
        Ok(Self { neighbors, live })
    }

    /// Offers each position's first neighbour in another group. One that has none gets a floor.
    fn propose(
        &mut self,
        job: &Job,
        order: &EdgeOrder,
        forest: &Forest,
        floors: &mut [f64],
        best: &mut [Edge],
    ) -> Result<()> {
        let (neighbors, groups, chunk) = (self.neighbors, &forest.groups[..], forest.chunk);
        let chunks = self.live.iter_mut().zip(floors.chunks_mut(chunk)).zip(forest.share(best));
        let left = job.map(chunks, |((live, floors), (first_group, best))| {
            // Which positions stay is unpredictable, so every one is written, and few are counted.
            let (mut offers, mut kept) = (vec![Edge::NONE; live.len()], 0);
            for at in 0..live.len() {
                let a = live[at];
                let ((others, distances), own) = (neighbors.of(a as usize), groups[a as usize]);
                let foreign = others
                    .iter()
                    .rev()
                    .fold(0, |mask, &b| 2 * mask + u32::from(groups[b as usize] != own));
                let first = (foreign.trailing_zeros() as usize).min(others.len() - 1);
                (offers[kept], live[kept]) =
                    (Edge { a, b: others[first], weight: distances[first] }, a);
                floors[a as usize & (chunk - 1)] =
                    select_unpredictable(foreign == 0, distances[first], f64::INFINITY);
                kept += usize::from(foreign != 0);
            }
            live.truncate(kept);
            let mut left = Vec::new();
            for offer in &offers[..kept] {
                match groups[offer.a as usize].checked_sub(first_group) {
                    Some(own) => order.lower(&mut best[own as usize], offer),
                    None => left.push(*offer),
                }
            }
            Ok(left)
        })?;
        order.keep_first(left.iter().flatten(), groups, best);
        Ok(())
    }
}
