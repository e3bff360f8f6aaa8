//! How far the lesser peaks of the density rise above the saddles between them.

use super::agglomeration::single_linkage;
use crate::distance::Dataset;
use crate::ensure;
use crate::error::Result;
use crate::graph::reachability_edges;
use crate::spatial::{EdgeOrder, Neighbors, Tree};

/// For each of the `sizes` k, the most other rows that a lesser peak has within the radius at which
/// it joins a higher one. At the saddle that radius holds k. Only the order of the distances counts.
pub fn crowds_at_peaks(data: &Dataset, sizes: &[usize]) -> Result<Vec<usize>> {
    let (job, space, n) = (data.job, data.space()?, data.n());
    ensure!(sizes.iter().all(|k| (1..n).contains(k)), "a size is not between 1 and {}", n - 1);
    let tree = Tree::new(job, space, &data.rows())?;
    let neighbors = Neighbors::of_all(job, &tree, &tree.rows, *sizes.iter().max().unwrap_or(&1))?;
    job.map(sizes, |&k| {
        let cores: Vec<f64> = (0..n).map(|own| neighbors.of(own).1[k - 1]).collect();
        let order = EdgeOrder::by_reachability(&tree, &tree.rows, &cores);
        let (mut peaks, mut distances, mut most) = (Vec::from_iter(0..n), vec![0.0; n], 0);
        for step in single_linkage(reachability_edges(job, &order)?).0 {
            let mut pair = [step.left, step.right].map(|branch| peaks[branch.row as usize]);
            pair.sort_by(|&a, &b| cores[a].total_cmp(&cores[b]));
            let [higher, lesser] = pair;
            peaks[step.merged().row as usize] = higher;
            if cores[lesser] < step.height {
                space.distances(tree.rows[lesser], &tree.rows, &mut distances);
                most = most.max(distances.iter().filter(|&&d| d < step.height).count());
            }
        }
        Ok(most.saturating_sub(1))
    })
}
