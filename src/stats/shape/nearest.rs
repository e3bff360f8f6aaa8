//! The search for the nearest neighbours of the rows that are kept.

use crate::data::{Row, places};
use crate::distance::{Dataset, Distinct, Metric};
use crate::error::Result;
use crate::graph::spanning_edges_by;
use crate::runtime::{memory, tabulate};
use crate::spatial::{Edge, Neighbors, Tree};
use crate::stats::Clustering;

/// Everything is by position: first the tree's, and then those of the copies that it leaves out.
pub struct Nearest<'a> {
    pub tree: Tree<'a>,
    pub rows: Vec<Row>,
    pub ranks: Vec<u32>,
    pub neighbors: Neighbors,
}

impl Clustering<'_, '_> {
    /// Ties go by the rows' ranks. Copies after the first k + 1 are thus nobody's neighbours, and
    /// have the list of the last of those.
    pub(super) fn nearest(&self, k: usize) -> Result<Nearest<'_>> {
        let (job, data, mut searched) = (self.job, self.data()?, self.ranked_rows()?);
        let (by_row, mut spare) = (self.shared.ranks(data)?, Vec::new());
        let copies = copies(data, &searched)?;
        for set in copies.chunk_by(|a, b| a.0 == b.0).filter(|set| set.len() > k && k > 0) {
            spare.extend(set[k..].iter().map(|copy| (copy.1, set[k - 1].1)));
        }
        if !spare.is_empty() {
            let mut is_spare = vec![false; data.n()];
            spare.iter().for_each(|copy| is_spare[copy.0 as usize] = true);
            searched.retain(|&row| !is_spare[row as usize]);
        }
        let tree = Tree::new(job, data.space()?, &searched)?.suited(job, k)?;
        let rows: Vec<Row> =
            tree.rows.iter().copied().chain(spare.iter().map(|copy| copy.0)).collect();
        let ranks = tabulate(rows.len(), |at| by_row[rows[at] as usize]);
        let mut neighbors = Neighbors::of_all(job, &tree, &ranks[..tree.len()], k)?;
        if !spare.is_empty() {
            let positions = places(&tree.rows, data.n());
            memory::grow(
                &mut neighbors.others,
                spare.len() * k,
                "the lists of nearest neighbours",
            )?;
            memory::grow(
                &mut neighbors.distances,
                spare.len() * k,
                "the lists of nearest neighbours",
            )?;
            for start in spare.iter().map(|copy| positions[copy.1 as usize] as usize * k) {
                neighbors.others.extend_from_within(start..start + k);
                neighbors.distances.extend_from_within(start..start + k);
            }
        }
        Ok(Nearest { tree, rows, ranks, neighbors })
    }

    /// [`Self::spanning_tree`], without a second search for neighbours.
    pub(super) fn spanning_tree_by(&self, nearest: &Nearest) -> Result<&[Edge]> {
        let Nearest { tree, rows, ranks, neighbors } = nearest;
        let build = || {
            let mut edges = spanning_edges_by(self.job, tree, &ranks[..tree.len()], neighbors)?;
            for copy in tree.len()..rows.len() {
                let (others, distances) = neighbors.of(copy);
                edges.push(Edge::sorted(rows[others[0] as usize], rows[copy], distances[0]));
            }
            Ok(edges)
        };
        Ok(self.of_kept_rows().spanning_tree.get(build)?)
    }
}

/// [`Distinct::copies`] of the `ranked` rows, set by set, whether they are dense or sparse.
fn copies(data: &Dataset, ranked: &[Row]) -> Result<Vec<(Row, Row)>> {
    let (space, Ok(points)) = (data.space()?, data.points()) else { return Ok(Vec::new()) };
    let is_boolean = matches!(data.metric(), Some(Metric::Boolean(_)));
    if is_boolean || space.coordinates().is_some_and(|dense| dense.metric.embeds()) {
        let mut copies = Distinct::new(data.job, space, ranked)?.copies;
        copies.sort_by_key(|copy| copy.0);
        return Ok(copies);
    }
    // Unless different rows are embedded alike, copies follow each other.
    let repeats = tabulate(ranked.len(), |at| {
        at > 0 && points.compare(ranked[at - 1] as usize, ranked[at] as usize).is_none()
    });
    let (mut copies, mut first) = (Vec::new(), 0);
    for (&row, repeats) in ranked.iter().zip(repeats) {
        if repeats { copies.push((first, row)) } else { first = row }
    }
    Ok(copies)
}
