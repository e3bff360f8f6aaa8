//! DBCV's terms: the sparsest place inside each cluster, and the densest between two.

use foldhash::HashMap;

use super::cores::core_distances;
use crate::data::Row;
use crate::distance::{Distinct, Space};
use crate::error::{Result, undefined};
use crate::graph::reachability_edges;
use crate::require;
use crate::runtime::Job;
use crate::spatial::{Edge, EdgeOrder, Goal, Tree, closest_pairs};
use crate::stats::Clustering;

pub struct Reach {
    pub cluster: usize,
    pub sparseness: f64,
    pub separation: f64,
    /// The largest ratio of a row's core distance to one of its positive distances.
    pub stretch: f64,
}

impl Reach {
    pub fn score(&self) -> f64 {
        let (gap, sparse) = (self.separation, self.sparseness);
        if gap == sparse { 0.0 } else { (gap - sparse) / gap.max(sparse) }
    }
}

/// What is kept of one cluster's reachability tree.
pub(crate) struct Skeleton {
    pub sparseness: f64,
    /// The inner rows, with their cores.
    pub inner: Vec<(Row, f64)>,
    pub stretch: f64,
}

impl Clustering<'_, '_> {
    /// The terms of each cluster that is not noise and has two rows or more.
    pub fn reachability(&self) -> Result<Vec<Reach>> {
        let (job, data) = (self.job, self.data()?);
        let dimension = self.options.dimension.or(data.source.p());
        require!(
            dimension.is_some(),
            "with precomputed distances it needs dimension=, the number of features"
        );
        let (space, ranks) = (data.space()?, self.shared.ranks(data)?);
        self.reach_terms(self.dense_clusters()?, |rows| {
            let mut rows = rows.to_vec();
            rows.sort_unstable_by_key(|&row| ranks[row as usize]);
            let (cores, stretch) =
                core_distances(job, space, &rows, -(dimension.unwrap_or(1) as f64))?;
            let (sparseness, inner) = skeleton(job, space, &rows, &cores, ranks)?;
            Ok(Skeleton { sparseness, inner, stretch })
        })
    }

    /// The clusters that DBCV scores.
    pub(crate) fn dense_clusters(&self) -> Result<Vec<usize>> {
        let members = self.partition.members();
        let clusters: Vec<usize> = (0..self.k())
            .filter(|&c| !self.partition.is_noise(c) && members.of(c).len() > 1)
            .collect();
        if clusters.len() < 2 {
            return undefined(format!(
                "it needs 2 clusters of 2 or more rows apart from noise, and there are {}",
                clusters.len()
            ));
        }
        Ok(clusters)
    }

    /// The terms of two or more `clusters`, given a way to make the skeleton of a cluster's rows.
    pub(crate) fn reach_terms(
        &self,
        clusters: Vec<usize>,
        skeleton: impl Fn(&[Row]) -> Result<Skeleton> + Sync,
    ) -> Result<Vec<Reach>> {
        let (job, space, members) = (self.job, self.data()?.space()?, self.partition.members());
        let skeletons = job.map(&clusters, |&cluster| skeleton(members.of(cluster)))?;
        let mut inner: HashMap<Row, (u32, f64)> = HashMap::default();
        for (group, skeleton) in (0..).zip(&skeletons) {
            inner.extend(skeleton.inner.iter().map(|&(row, core)| (row, (group, core))));
        }
        let rows: Vec<Row> = skeletons
            .iter()
            .flat_map(|skeleton| skeleton.inner.iter().map(|node| node.0))
            .collect();
        let tree = Tree::of_groups(job, space, &rows, |row| inner[&row].0)?;
        let (groups, cores): (Vec<u32>, Vec<f64>) = tree.rows.iter().map(|row| inner[row]).unzip();
        let order = EdgeOrder::by_reachability(&tree, &tree.rows, &cores);
        let bridges = closest_pairs(job, &order, &groups, clusters.len(), Goal::Lightest)?;
        let terms = clusters.into_iter().zip(skeletons).zip(bridges);
        Ok(terms
            .map(|((cluster, Skeleton { sparseness, stretch, .. }), bridge)| Reach {
                cluster,
                sparseness,
                separation: bridge.weight,
                stretch,
            })
            .collect())
    }
}

/// A cluster's sparseness, and the inner rows of its reachability tree with their cores.
/// `rows` and `cores` are in the order of `ranks`.
fn skeleton(
    job: &Job,
    space: &dyn Space,
    rows: &[Row],
    cores: &[f64],
    ranks: &[u32],
) -> Result<(f64, Vec<(Row, f64)>)> {
    let distinct = Distinct::new(job, space, rows)?;
    let tree = Tree::new(job, space, &distinct.rows)?;
    let place =
        |row: Row| rows.partition_point(|&other| ranks[other as usize] < ranks[row as usize]);
    let places: Vec<u32> = tree.rows.iter().map(|&row| place(row) as u32).collect();
    let cores: Vec<f64> = places.iter().map(|&place| cores[place as usize]).collect();
    let order = EdgeOrder::by_reachability(&tree, &places, &cores);
    let edges = reachability_edges(job, &order)?;

    let (mut degrees, mut firsts) = (vec![0; tree.len()], vec![Edge::NONE; tree.len()]);
    for edge in edges.iter().flat_map(|&edge| [edge, Edge { a: edge.b, b: edge.a, ..edge }]) {
        degrees[edge.a as usize] += 1;
        if order.is_less(&edge, &firsts[edge.a as usize]) {
            firsts[edge.a as usize] = edge;
        }
    }
    // A copy is a leaf. It hangs from its original, unless that has an edge which comes before.
    let mut copies = vec![0; rows.len()];
    distinct.copies.iter().for_each(|&(original, _)| copies[place(original)] += 1);
    for (own, first) in firsts.iter().enumerate() {
        let comes_before = first.weight == cores[own] && cores[first.b as usize] < cores[own];
        degrees[if comes_before { first.b as usize } else { own }] += copies[places[own] as usize];
    }

    Ok(inner_part(&edges, &degrees, &tree.rows, &cores))
}

/// A tree's sparseness, and its inner rows with their cores. All but `edges` are by position.
pub(crate) fn inner_part(
    edges: &[Edge],
    degrees: &[usize],
    rows: &[Row],
    cores: &[f64],
) -> (f64, Vec<(Row, f64)>) {
    let is_inner = |position: u32| degrees[position as usize] > 1;
    let heaviest =
        |edges: &mut dyn Iterator<Item = &Edge>| edges.map(|edge| edge.weight).reduce(f64::max);
    let between_inner =
        heaviest(&mut edges.iter().filter(|edge| is_inner(edge.a) && is_inner(edge.b)));
    let sparseness = between_inner.or(heaviest(&mut edges.iter())).unwrap_or(0.0);
    let none_is_inner = !(0..rows.len() as u32).any(is_inner);
    let nodes = (0..rows.len()).filter(|&at| none_is_inner || is_inner(at as u32));
    (sparseness, nodes.map(|at| (rows[at], cores[at])).collect())
}
