//! The gaps between clusters, and their diameters.

use std::ops::Range;

use super::fold::Fold;
use super::profile::{Link, profiles};
use crate::data::Row;
use crate::distance::{Accuracy, Distinct, SUM_ERROR};
use crate::error::Result;
use crate::graph::{Proximity, longest_edge, spanning_edges};
use crate::runtime::Bound;
use crate::runtime::simd::larger;
use crate::spatial::{Edge, EdgeOrder, Goal, Tree, bridges, farthest_pair};
use crate::stats::{Clustering, Needs};

impl Clustering<'_, '_> {
    /// The distance of the closest two rows in different clusters.
    pub fn closest_pair(&self) -> Result<f64> {
        let search = || {
            if self.shares_closest_pair() {
                let code = |row: Row| self.partition.codes[row as usize];
                let cut = self.spanning_tree()?.iter().filter(|edge| code(edge.a) != code(edge.b));
                return Ok(cut.map(|edge| edge.weight).fold(f64::INFINITY, f64::min));
            }
            let mut rows = self.partition.members().rows.clone();
            if let Some(foreign) = self.rough_gaps()? {
                let limit = foreign.iter().copied().fold(f64::INFINITY, f64::min) * self.doubt()?;
                rows = rows
                    .into_iter()
                    .zip(foreign)
                    .filter(|row| *row.1 <= limit)
                    .map(|row| row.0)
                    .collect();
            }
            Ok(self
                .bridges(&rows, |_| true, Goal::LightestOfAll)?
                .iter()
                .map(|edge| edge.weight)
                .fold(f64::INFINITY, f64::min))
        };
        self.cache.closest_pair.get(search).copied()
    }

    /// Whether it is an edge of a spanning tree that many labelings have in common.
    pub(super) fn shares_closest_pair(&self) -> bool {
        self.shared.needs.contains(Needs::MANY) && !self.partition.drops_noise
    }

    /// By position, the least distance to another cluster, if a pass has noted it. That leaves only
    /// a few rows to search.
    fn rough_gaps(&self) -> Result<Option<&[f64]>> {
        Ok(self.planned_profile(Fold::Min)?.map(|profile| &profile.foreign[..]))
    }

    /// By what factor two equal distances may differ in a pass.
    fn doubt(&self) -> Result<f64> {
        Ok(1.0 + self.data()?.space()?.sum_error())
    }

    /// The minimum spanning tree of the rows that are kept. Ties go by the coordinates.
    pub(crate) fn spanning_tree(&self) -> Result<&[Edge]> {
        let build = || {
            let data = self.data()?;
            spanning_edges(
                self.job,
                data.space()?,
                &self.ranked_rows()?,
                Some(self.shared.ranks(data)?),
            )
        };
        Ok(self.of_kept_rows().spanning_tree.get(build)?)
    }

    /// For each cluster, an edge from one of its `rows` to the cluster `b`. Only the rows that
    /// `may_start` are searched from.
    fn bridges(
        &self,
        rows: &[Row],
        may_start: impl Fn(Row) -> bool,
        goal: Goal,
    ) -> Result<Vec<Edge>> {
        let code = |row: Row| self.partition.codes[row as usize];
        let tree =
            Tree::of_groups(self.job, self.data()?.space()?, rows, code)?.suited(self.job, 1)?;
        let groups: Vec<u32> = tree.rows.iter().copied().map(code).collect();
        let queries: Vec<u32> =
            (0..).zip(&tree.rows).filter(|row| may_start(*row.1)).map(|row| row.0).collect();
        let mut edges = vec![Edge::NONE; self.k()];
        bridges(
            self.job,
            &EdgeOrder::by_distance(&tree, &groups),
            &groups,
            &queries,
            goal,
            &mut edges,
        )?;
        edges
            .iter_mut()
            .filter(|edge| edge.exists())
            .for_each(|edge| edge.b = groups[edge.b as usize]);
        Ok(edges)
    }

    /// For each cluster, its shortest edge to another, which is `b`. Ties go to the lowest label.
    pub fn nearest_clusters(&self) -> Result<Vec<Edge>> {
        let (members, mut may_start) =
            (self.partition.members(), vec![true; self.partition.codes.len()]);
        if let Some(foreign) = self.rough_gaps()? {
            for span in (0..self.k()).map(|cluster| members.span(cluster)) {
                let limit = foreign[span.clone()].iter().copied().fold(f64::INFINITY, f64::min)
                    * self.doubt()?;
                span.for_each(|at| may_start[members.rows[at] as usize] = foreign[at] <= limit);
            }
        }
        // Copies within a cluster would only multiply the ties.
        let space = self.data()?.space()?;
        let distinct = |cluster| Ok(Distinct::new(self.job, space, members.of(cluster))?.rows);
        let rows = self.job.map(0..self.k(), distinct)?.concat();
        self.bridges(&rows, |row| may_start[row as usize], Goal::First)
    }

    /// The distance of the farthest two rows in one cluster.
    pub fn largest_diameter(&self) -> Result<f64> {
        let search = || {
            let (floor, largest) =
                (Bound::new(0.0), self.rough_diameter(0..self.partition.members().rows.len())?);
            let search = |(ceiling, cluster): (f64, usize)| match ceiling < floor.get() {
                true => Ok(()),
                false => self.raise_to_diameter(cluster, largest, &floor),
            };
            self.job.map(self.diameter_ceilings()?, search)?;
            Ok(floor.get())
        };
        self.cache.largest_diameter.get(search).copied()
    }

    /// Each cluster after a bound on its diameter, highest first. The bounds come from the radii,
    /// which a sweep takes anyway.
    fn diameter_ceilings(&self) -> Result<Vec<(f64, usize)>> {
        let (data, members) = (self.data()?, self.partition.members());
        if !(self.shared.needs.contains(Needs::MANY) && data.is_euclidean() && data.is_dense()) {
            return Ok((0..self.k()).map(|cluster| (f64::INFINITY, cluster)).collect());
        }
        let radii = self.radii()?;
        let ceiling = |cluster| {
            let radii = members.of(cluster).iter().map(|&row| radii[row as usize]);
            (2.0 * (1.0 + SUM_ERROR) * radii.fold(0.0, larger), cluster)
        };
        let mut ceilings = Vec::from_iter((0..self.k()).map(ceiling));
        ceilings.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        Ok(ceilings)
    }

    /// Each cluster's largest distance.
    pub fn diameters(&self) -> Result<Vec<f64>> {
        self.pairs()?;
        self.job.map(0..self.k(), |cluster| {
            let (floor, largest) =
                (Bound::new(0.0), self.rough_diameter(self.partition.members().span(cluster))?);
            self.raise_to_diameter(cluster, largest, &floor).map(|()| floor.get())
        })
    }

    /// The largest distance within a cluster from some positions, if a pass has noted it, or else 0.
    fn rough_diameter(&self, positions: Range<usize>) -> Result<f64> {
        Ok(self
            .planned_profile(Fold::Max)?
            .map_or(0.0, |profile| profile.own[positions].iter().copied().fold(0.0, f64::max)))
    }

    /// Searches those rows of a cluster that have about the `rough` diameter.
    fn raise_to_diameter(&self, cluster: usize, rough: f64, floor: &Bound) -> Result<()> {
        let (members, known) = (self.partition.members(), self.planned_profile(Fold::Max)?);
        let least = rough / self.doubt()?;
        let far_enough =
            members.span(cluster).filter(|&at| known.is_none_or(|known| known.own[at] >= least));
        let rows: Vec<Row> = far_enough.map(|at| members.rows[at]).collect();
        farthest_pair(self.job, self.data()?.space()?, &rows, floor).map(drop)
    }

    /// The longest edge of each cluster's own graph.
    pub fn longest_edges(&self, graph: Proximity) -> Result<&[f64]> {
        if graph == Proximity::Gabriel {
            self.require_euclidean()?;
        }
        let (members, space) = (self.partition.members(), self.data()?.space()?);
        let build = || {
            self.job.map(0..self.k(), |cluster| {
                longest_edge(self.job, space, members.of(cluster), graph)
            })
        };
        Ok(self.cache.longest_edges[graph as usize].get(build)?)
    }

    /// A k × k table: `inner` over the rows of the second cluster, then `outer` over the first.
    pub fn linkages(&self, inner: Fold, outer: Fold) -> Result<Vec<f64>> {
        let accuracy = if inner == Fold::Sum { Accuracy::Sum } else { Accuracy::Exact };
        let folds = [(inner, Link::Table(outer))];
        Ok(profiles(self.data()?, &self.partition, accuracy, &folds, true)?.swap_remove(0).links)
    }
}
