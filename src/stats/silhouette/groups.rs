//! Sums of distances from some rows to groups of others.

use crate::data::Row;
use crate::distance::{Accuracy, STRIP, Space, stride};
use crate::error::Result;
use crate::runtime::{Job, memory, spans};
use crate::stats::pairs::fold::down;
use crate::stats::{Clustering, Fold};

/// For each of the `queries`, at most a panel of them, the weighted sum of its distances to
/// each group of rows. `take` gets the groups in order.
pub fn sums_to_groups<'a>(
    job: &Job,
    space: &dyn Space,
    queries: &[Row],
    groups: impl Iterator<Item = &'a [Row]>,
    weight: impl Fn(Row) -> f64,
    mut take: impl FnMut(usize, &[f64]),
) -> Result<()> {
    let (mut panel, stride) = (space.panel(queries, Accuracy::Sum), stride(queries.len()));
    let (mut lines, mut sums) =
        (aligned_vec::avec![0.0; space.strip_len() * stride], vec![0.0; stride]);
    for (group, rows) in groups.enumerate() {
        sums.fill(0.0);
        for strip in spans(0..rows.len(), space.strip_len()) {
            job.check()?;
            let (ahead, strip) = (&rows[strip.end..], &rows[strip]);
            panel.expect(&ahead[..strip.len().min(ahead.len())]);
            panel.fill(strip, &mut lines)?;
            vectorized!(simd => for (rows, lines) in strip.chunks(STRIP).zip(lines.chunks(STRIP * stride)) {
                let mut weights = [0.0; STRIP];
                weights.iter_mut().zip(rows).for_each(|(out, &row)| *out = weight(row));
                down(simd, Fold::Sum, (lines, stride), &weights[..rows.len()], &mut sums);
            });
        }
        take(group, &sums[..queries.len()]);
    }
    Ok(())
}

impl Clustering<'_, '_> {
    /// For each of the first `count` rows, its weighted sum of distances to each cluster.
    pub fn cluster_sums(&self, count: usize) -> Result<Vec<f64>> {
        let (space, mut rows, k) = (self.data()?.space()?, self.data()?.rows(), self.k());
        rows.truncate(count);
        let (mut sums, len) =
            (memory::zeroed(rows.len() * k, "the sums of distances")?, space.block_len());
        self.job.map(rows.chunks(len).zip(sums.chunks_mut(len * k.max(1))), |(queries, out)| {
            let groups = (0..k).map(|cluster| self.partition.members().of(cluster));
            let weight = |row| self.partition.weights.of(row as usize);
            sums_to_groups(self.job, space, queries, groups, weight, |cluster, sums| {
                out.chunks_exact_mut(k).zip(sums).for_each(|(out, &sum)| out[cluster] = sum);
            })
        })?;
        Ok(sums)
    }
}
