//! DBCV's terms as hdbscan and permetrics have them, where the order of the rows breaks ties.

use std::ops::Range;

use super::prim::{Ties, prim};
use crate::data::Row;
use crate::distance::{Accuracy, Reducer, Space, Tile, reduce_pairs};
use crate::error::{Result, undefined};
use crate::runtime::Job;
use crate::runtime::simd::*;
use crate::spatial::Edge;
use crate::stats::Clustering;
use crate::stats::cores::core_distances;
use crate::stats::reachability::{Reach, Skeleton, inner_part};

impl Clustering<'_, '_> {
    /// hdbscan's. Without a `dimension` there are no core distances, and the trees are on plain distances.
    pub fn reachability_by_row(&self, dimension: Option<f64>) -> Result<Vec<Reach>> {
        let (job, space) = (self.job, self.data()?.space()?);
        self.reach_terms(self.dense_clusters()?, |rows| {
            let (cores, stretch) = match dimension {
                Some(dimension) => core_distances(job, space, rows, -dimension)?,
                None => (vec![0.0; rows.len()], 0.0),
            };
            let (sparseness, inner) = skeleton(job, space, rows, &cores)?;
            Ok(Skeleton { sparseness, inner, stretch })
        })
    }

    /// permetrics'. Cores are power means of order +p, and noise and single rows are clusters.
    pub fn reachability_by_edge(&self) -> Result<Vec<Reach>> {
        let (job, space, p) = (self.job, self.data()?.space()?, self.points()?.p);
        if self.k() < 2 {
            return undefined("it needs 2 clusters, and there is only 1");
        }
        self.reach_terms((0..self.k()).collect(), |rows| {
            let (cores, _) = core_distances(job, space, rows, p as f64)?;
            let (mut edges, mut degrees) = (Vec::new(), vec![0; rows.len()]);
            for joint in &prim(job, space, rows, &cores, 0, Ties::LowestEdge)?[1..] {
                edges.push(Edge { a: joint.at as u32, b: joint.from as u32, weight: joint.weight });
                degrees[joint.at] += 1;
                degrees[joint.from] += 1;
            }
            let (sparseness, inner) = inner_part(&edges, &degrees, rows, &cores);
            Ok(Skeleton { sparseness, inner, stretch: 0.0 })
        })
    }
}

/// A cluster's sparseness, and the inner rows of its tree with their cores.
fn skeleton(
    job: &Job,
    space: &dyn Space,
    rows: &[Row],
    cores: &[f64],
) -> Result<(f64, Vec<(Row, f64)>)> {
    let joints = prim(job, space, rows, cores, 0, Ties::LowestRow)?;
    let reducer = LowestTied {
        positions: joints.iter().map(|joint| joint.at as f64).collect(),
        neighbors: joints.iter().map(|joint| joint.from as f64).collect(),
        cores: joints.iter().map(|joint| cores[joint.at]).collect(),
        // The package counts as tied whatever NumPy's `isclose` does.
        limits: joints.iter().map(|joint| joint.weight + (1e-8 + 1e-5 * joint.weight)).collect(),
    };
    let joined: Vec<Row> = joints.iter().map(|joint| rows[joint.at]).collect();
    let ends = reduce_pairs(job, space, &joined, Accuracy::Exact, &reducer)?.blocks.concat();
    let edges = || {
        let ends = joints.iter().zip(&ends).skip(1);
        ends.map(|(joint, &end)| (joint.at, end as usize, joint.weight))
    };

    let mut degrees = vec![0; rows.len()];
    edges().flat_map(|(a, b, _)| [a, b]).for_each(|end| degrees[end] += 1);
    let mut inner: Vec<usize> = (0..rows.len()).filter(|&at| degrees[at] > 1).collect();
    if inner.is_empty() {
        inner.push(0);
    }
    let counts = |&(a, b, _): &(_, _, f64)| inner.len() == 1 || degrees[a] > 1 && degrees[b] > 1;
    let sparseness = edges().filter(counts).map(|edge| edge.2).fold(0.0, larger);
    Ok((sparseness, inner.iter().map(|&at| (rows[at], cores[at])).collect()))
}

/// For each row, the lowest position that joined before it and is within its limit.
/// All are in the order of joining. Positions are floats, to share vectors with the distances.
struct LowestTied {
    positions: Vec<f64>,
    neighbors: Vec<f64>,
    cores: Vec<f64>,
    limits: Vec<f64>,
}

impl Reducer for LowestTied {
    type Block = Vec<f64>;
    type Worker = ();
    const COLUMNS_ONLY: bool = true;

    fn block(&self, steps: Range<usize>) -> Vec<f64> {
        self.neighbors[steps].to_vec()
    }

    fn visit(
        &self,
        tile: &Tile,
        _: Option<&mut Vec<f64>>,
        lowest: &mut Vec<f64>,
        _: &mut (),
    ) -> Result<()> {
        vectorized!(_ => for step in tile.rows.clone() {
            let later = tile.columns.start.max(step + 1)..tile.columns.end;
            let (core, position) = (self.cores[step], self.positions[step]);
            let pairs = tile.part(step, later.clone()).iter().zip(&self.limits[later.clone()]);
            let lowest = &mut lowest[later.start - tile.columns.start..];
            for (lowest, (&distance, &limit)) in lowest.iter_mut().zip(pairs) {
                let is_tied = larger(distance, core) <= limit;
                *lowest = smaller(*lowest, if is_tied { position } else { f64::INFINITY });
            }
        });
        Ok(())
    }
}
