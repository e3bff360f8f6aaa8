//! The gaps between clusters, and their diameters.

use super::profile::{Fold, Link, Profile, profiles};
use super::{Clustering, Needs};
use crate::data::Row;
use crate::distance::{Accuracy, SUM_ERROR};
use crate::error::Result;
use crate::graph::{Proximity, longest_edge, spanning_edges};
use crate::runtime::Bound;
use crate::spatial::{Edge, EdgeOrder, Goal, Tree, closest_pairs, farthest_pair};

impl Clustering<'_, '_> {
    /// The distance of the closest two rows in different clusters.
    pub fn closest_pair(&self) -> Result<f64> {
        let search = || {
            if self.shared.needs.contains(Needs::MANY) && self.partition.is_whole() {
                let code = |row: Row| self.partition.codes[row as usize];
                let cut = self.spanning_tree()?.iter().filter(|edge| code(edge.a) != code(edge.b));
                return Ok(cut.map(|edge| edge.weight).fold(f64::INFINITY, f64::min));
            }
            let mut rows = self.partition.members().rows.clone();
            // A pass over the pairs that is made anyway leaves only a few rows to search.
            if let Some(Profile { foreign, .. }) = self.planned_profile(Fold::Min)? {
                let limit =
                    foreign.iter().copied().fold(f64::INFINITY, f64::min) * (1.0 + SUM_ERROR);
                rows = rows
                    .into_iter()
                    .zip(foreign)
                    .filter(|row| *row.1 <= limit)
                    .map(|row| row.0)
                    .collect();
            }
            Ok(self
                .bridges(&rows, Goal::LightestOfAll)?
                .iter()
                .map(|edge| edge.weight)
                .fold(f64::INFINITY, f64::min))
        };
        self.cache.closest_pair.get(search).copied()
    }

    /// The minimum spanning tree of the rows that are kept. Ties go by the coordinates.
    pub(super) fn spanning_tree(&self) -> Result<&[Edge]> {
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

    /// For each cluster, an edge from one of its `rows` to the cluster `b`.
    pub fn bridges(&self, rows: &[Row], goal: Goal) -> Result<Vec<Edge>> {
        let tree = Tree::new(self.job, self.data()?.space()?, rows)?;
        let groups: Vec<u32> =
            tree.rows.iter().map(|&row| self.partition.codes[row as usize]).collect();
        let mut edges = closest_pairs(
            self.job,
            &EdgeOrder::by_distance(&tree, &tree.rows),
            &groups,
            self.k(),
            goal,
        )?;
        edges
            .iter_mut()
            .filter(|edge| edge.exists())
            .for_each(|edge| edge.b = groups[edge.b as usize]);
        Ok(edges)
    }

    /// The distance of the farthest two rows in one cluster.
    pub fn largest_diameter(&self) -> Result<f64> {
        let search = || {
            let (members, space, floor) =
                (self.partition.members(), self.data()?.space()?, Bound::new(0.0));
            let known = self.planned_profile(Fold::Max)?.map(|profile| &profile.own);
            let limit = known
                .map_or(0.0, |own| own.iter().copied().fold(0.0, f64::max) * (1.0 - SUM_ERROR));
            self.job.map(0..self.k(), |cluster| {
                let far_enough =
                    members.span(cluster).filter(|&at| known.is_none_or(|own| own[at] >= limit));
                let rows: Vec<Row> = far_enough.map(|at| members.rows[at]).collect();
                farthest_pair(self.job, space, &rows, &floor)
            })?;
            Ok(floor.get())
        };
        self.cache.largest_diameter.get(search).copied()
    }

    /// Each cluster's largest distance.
    pub fn diameters(&self) -> Result<Vec<f64>> {
        let (members, space) = (self.partition.members(), self.data()?.space()?);
        self.job.map(0..self.k(), |cluster| {
            Ok(farthest_pair(self.job, space, members.of(cluster), &Bound::new(0.0))?
                .map_or(0.0, |pair| pair.weight))
        })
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
        Ok(profiles(self.job, self.data()?.space()?, &self.partition, accuracy, &folds, true)?
            .swap_remove(0)
            .links)
    }
}
