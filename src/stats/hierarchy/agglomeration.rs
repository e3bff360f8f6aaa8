//! Single linkage and Ward's method, as far as the statistics need them.

use super::ward::ward_costs;
use crate::data::{Branch, Linkage, Points, Row, Step, Values};
use crate::distance::{Dense, Metric};
use crate::error::Result;
use crate::graph::spanning_edges;
use crate::runtime::Job;
use crate::spatial::{Edge, UnionFind};

/// The hierarchy of a spanning tree. Edges of equal weight keep their order.
pub fn single_linkage(mut edges: Vec<Edge>) -> Linkage {
    edges.sort_by(|a, b| a.weight.total_cmp(&b.weight));
    let n = edges.len() + 1;
    let mut sets = UnionFind::new(n);
    let mut clusters: Vec<_> = (0..n as Row).map(|row| Branch { row, size: 1 }).collect();
    let step = |Edge { a, b, weight }| {
        let [left, right] = [a, b].map(|end| clusters[sets.find(end) as usize]);
        let step = Step { left, right, height: weight };
        sets.union(a, b);
        clusters[sets.find(a) as usize] = step.merged();
        step
    };
    Linkage(edges.into_iter().map(step).collect())
}

/// Of each merge by single linkage, its height and the size of its smaller part. Then what each
/// of Ward's merges adds to the sum of squares, in rising order.
pub type Agglomerated = [Vec<f64>; 3];

/// Both hierarchies of some `rows` of `p` features, in time that grows as their number squared.
pub fn agglomerate(job: &Job, rows: &[f64], p: usize) -> Result<Agglomerated> {
    let (n, points) = (rows.len() / p, Points::new("X", Values::of(rows, p))?);
    let (space, all) =
        (Dense::new(job, &points, Metric::Euclidean)?, (0..n as Row).collect::<Vec<_>>());
    let Linkage(steps) = single_linkage(spanning_edges(job, &space, &all, None)?);
    let parts = steps.iter().map(|step| f64::from(step.left.size.min(step.right.size)));
    Ok([steps.iter().map(|step| step.height).collect(), parts.collect(), ward_costs(rows, p)])
}
