//! A hierarchy: the merges that join n rows into one cluster.

use super::{Row, places};
use crate::ensure;
use crate::error::{Error, Result};
use crate::runtime::memory::prefetch_index;

/// A cluster within a hierarchy.
#[derive(Clone, Copy)]
pub struct Branch {
    /// The first of its leaves, which stands for it.
    pub row: Row,
    pub size: u32,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub left: Branch,
    pub right: Branch,
    pub height: f64,
}

impl Step {
    pub fn merged(&self) -> Branch {
        Branch { row: self.left.row, size: self.left.size + self.right.size }
    }

    /// The pairs of rows that it joins.
    pub fn pairs(&self) -> f64 {
        f64::from(self.left.size) * f64::from(self.right.size)
    }
}

pub struct Linkage(pub Vec<Step>);

impl Linkage {
    /// A pass starts to fetch what it needs so many merges ahead, since they read anywhere.
    pub const AHEAD: usize = 24;

    /// From SciPy's form: four numbers for each merge of `n` rows, and merge i makes cluster n + i.
    pub fn new(values: &[f64], n: usize) -> Result<Self> {
        let merges = values.as_chunks::<4>().0;
        ensure!(n > 1, "a hierarchy needs 2 rows, and X has {n}");
        ensure!(
            merges.len() == n - 1,
            "linkage has {} merges but X has {n} rows; expected {}",
            merges.len(),
            n - 1
        );
        // A cluster that has been merged is left with a size of 0.
        let (mut clusters, mut steps) = (Vec::with_capacity(2 * n), Vec::with_capacity(n));
        clusters.extend((0..n as Row).map(|row| Branch { row, size: 1 }));
        for (at, &[a, b, height, count]) in merges.iter().enumerate() {
            for &child in &merges[(at + Self::AHEAD).min(n - 2)][..2] {
                prefetch_index(&clusters, child as u32 as usize);
            }
            let mut take = |child: f64| match clusters.get_mut(child as i64 as usize) {
                Some(cluster) if cluster.size > 0 && child == child as i64 as f64 => {
                    Ok(std::mem::replace(cluster, Branch { row: 0, size: 0 }))
                }
                _ => Err(Error::Invalid(format!(
                    "row {at} of linkage joins cluster {child}, which does not exist at that point"
                ))),
            };
            let step = Step { left: take(a)?, right: take(b)?, height };
            ensure!(
                (0.0..f64::INFINITY).contains(&height),
                "row {at} of linkage has height {height}"
            );
            let size = step.merged().size;
            ensure!(
                count == f64::from(size),
                "row {at} of linkage counts {count} rows, but joins {size}"
            );
            clusters.push(step.merged());
            steps.push(step);
        }
        Ok(Self(steps))
    }

    /// Over all pairs of rows, the mean height at which they meet, and the sum of squares about it.
    pub fn heights_over_pairs(&self) -> (f64, f64) {
        let (steps, first) = (&self.0, self.0[0].height);
        let sum = |value: &dyn Fn(f64) -> f64| {
            steps.iter().map(|step| step.pairs() * value(step.height)).sum::<f64>()
        };
        let mean = first + sum(&|height| height - first) / sum(&|_| 1.0);
        (mean, sum(&|height| (height - mean).powi(2)))
    }

    /// The rows in the order of a dendrogram's leaves, and the merge that joins each to the next.
    pub fn leaves(&self) -> (Vec<Row>, Vec<u32>) {
        let (mut positions, mut joins) = (vec![0; self.0.len() + 1], vec![0; self.0.len()]);
        for (merge, Step { left, right, .. }) in self.0.iter().enumerate().rev() {
            let middle = positions[left.row as usize] + left.size;
            (positions[right.row as usize], joins[middle as usize - 1]) = (middle, merge as u32);
        }
        (places(&positions, positions.len()), joins)
    }
}
