//! The search for the nearest neighbours of the rows that are kept.

use crate::data::{Row, places};
use crate::error::Result;
use crate::graph::spanning_edges_by;
use crate::runtime::memory;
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
    /// Ties go by the rows' ranks, in which copies follow each other. Those after the first k + 1
    /// are thus nobody's neighbours, and have the list of the copy before them.
    pub(super) fn nearest(&self, k: usize) -> Result<Nearest<'_>> {
        let (job, data, ranked) = (self.job, self.data()?, self.ranked_rows()?);
        let (points, by_row) = (data.points().ok(), self.shared.ranks(data)?);
        let (mut searched, mut spare) = (Vec::with_capacity(ranked.len()), Vec::new());
        for (at, &row) in ranked.iter().enumerate() {
            match points.filter(|_| at > k) {
                Some(points)
                    if points.compare(row as usize, ranked[at - k - 1] as usize).is_none() =>
                {
                    spare.push((row, searched[searched.len() - 1]));
                }
                _ => searched.push(row),
            }
        }
        let tree = Tree::new(job, data.space()?, &searched)?;
        let rows: Vec<Row> =
            tree.rows.iter().copied().chain(spare.iter().map(|copy| copy.0)).collect();
        let ranks: Vec<u32> = rows.iter().map(|&row| by_row[row as usize]).collect();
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
        // Different rows can be embedded alike, and a list that is full of those is in no order.
        let is_full = |position| neighbors.of(position).1[neighbors.k - 1] == 0.0;
        if tree.space.coordinates().is_some_and(|dense| dense.metric.embeds())
            && (0..tree.len()).any(is_full)
        {
            return self.spanning_tree();
        }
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
