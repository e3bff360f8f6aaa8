//! A way out of k-means' usual local minimum: two centres in one blob, and one between two others.

use super::kmeans::KMeans;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::spans;
use crate::stats::Centers;

/// Steps of 2-means by which a cluster's best cut is sought.
const CUTTING_STEPS: usize = 3;

/// A cluster cut in two by a plane.
#[derive(Clone)]
struct Cut {
    /// By how much the sum of squares falls.
    gain: f64,
    /// From the cluster's mean to that of the rows beyond the plane, which is across this.
    offset: Vec<f64>,
    /// The rows beyond the plane for each row before it.
    odds: f64,
}

impl KMeans<'_> {
    /// Merges pairs of clusters and cuts as many others, wherever that lowers the sum of squares.
    /// The `centers` are the means by `labels`. Returns whether any has moved.
    pub(super) fn regroup(&self, centers: &mut [f64], labels: &[u32]) -> Result<bool> {
        let (p, mut sizes) = (self.points.p, vec![0.0; self.k]);
        labels.iter().for_each(|&label| sizes[label as usize] += 1.0);
        let merges = self.merges(centers, &sizes)?;
        let mut cuts = Vec::from_iter(self.cuts(centers, labels, &sizes)?.into_iter().enumerate());
        cuts.sort_by(|a, b| b.1.gain.total_cmp(&a.1.gain));
        let mut is_moved = vec![false; self.k];
        for (c, Cut { gain, offset, odds }) in cuts {
            let mut cheaper = merges.iter().take_while(|merge| merge.0 < gain);
            let is_free = |a, b| a != c && b != c && !(is_moved[a] || is_moved[b] || is_moved[c]);
            let Some(&(_, a, b)) = cheaper.find(|merge| is_free(merge.1, merge.2)) else {
                continue;
            };
            let share = sizes[b] / (sizes[a] + sizes[b]).max(1.0);
            for (f, offset) in offset.iter().enumerate() {
                centers[a * p + f] += share * (centers[b * p + f] - centers[a * p + f]);
                centers[b * p + f] = centers[c * p + f] + offset;
                centers[c * p + f] -= odds * offset;
            }
            [is_moved[a], is_moved[b], is_moved[c]] = [true; 3];
        }
        Ok(is_moved.contains(&true))
    }

    /// Each cluster's cheapest merge, as Ward's cost and the pair, cheapest first.
    fn merges(&self, centers: &[f64], sizes: &[f64]) -> Result<Vec<(f64, usize, usize)>> {
        let (packed, mut merges) = (Centers::new(centers, self.points.p), Vec::new());
        for block in centers.chunks(LANES * self.points.p) {
            self.job.check()?;
            packed.each(block, |_, squares| {
                let a = merges.len();
                let cost =
                    |b: usize| sizes[a] * sizes[b] / (sizes[a] + sizes[b]).max(1.0) * squares[b];
                let others = (0..self.k).filter(|&b| b != a).map(|b| (cost(b), a, b));
                merges
                    .push(others.fold((f64::INFINITY, a, a), |x, y| if y.0 < x.0 { y } else { x }));
            });
        }
        merges.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(merges)
    }

    /// Each cluster's cut. The first plane passes through the mean, and faces the farthest row.
    fn cuts(&self, centers: &[f64], labels: &[u32], sizes: &[f64]) -> Result<Vec<Cut>> {
        let (k, p) = (self.k, self.points.p);
        let mut cuts = vec![Cut { gain: 0.0, offset: vec![0.0; p], odds: 1.0 }; k];
        let (mut farthest, mut planes) = (vec![0.0; k], vec![0.0; k]);
        let center = |c: usize| &centers[c * p..][..p];
        self.each_block(|first, block| {
            vectorized!(simd => for (row, &label) in block.chunks_exact(p).zip(&labels[first..]) {
                let c = label as usize;
                let square = squared_distance(simd, row, center(c));
                if square > farthest[c] {
                    farthest[c] = square;
                    cuts[c].offset.copy_from_slice(row);
                    subtract(simd, &mut cuts[c].offset, center(c));
                }
            })
        })?;
        for _ in 0..CUTTING_STEPS {
            let (mut sums, mut counts, mut offset) = (vec![0.0; k * p], vec![0.0; k], vec![0.0; p]);
            self.each_block(|first, block| vectorized!(simd => for (row, &label) in block.chunks_exact(p).zip(&labels[first..]) {
                let c = label as usize;
                offset.iter_mut().zip(row).zip(center(c)).for_each(|((out, x), mean)| *out = x - mean);
                let beyond = f64::from(dot(simd, &offset, &cuts[c].offset) > planes[c]);
                counts[c] += beyond;
                sums[c * p..].iter_mut().zip(&offset).for_each(|(sum, x)| *sum += beyond * x);
            }))?;
            for c in (0..k).filter(|&c| 0.0 < counts[c] && counts[c] < sizes[c]) {
                let offset: Vec<f64> =
                    sums[c * p..][..p].iter().map(|sum| sum / counts[c]).collect();
                let (square, odds) =
                    (offset.iter().map(|x| x * x).sum::<f64>(), counts[c] / (sizes[c] - counts[c]));
                planes[c] = square * (1.0 - odds) / 2.0;
                cuts[c] = Cut { gain: square * sizes[c] * odds, offset, odds };
            }
        }
        Ok(cuts)
    }

    /// Gives `take` the first row of each block, and its values.
    fn each_block(&self, mut take: impl FnMut(usize, &[f64])) -> Result<()> {
        let mut buffer = Vec::new();
        for rows in spans(0..self.points.n, self.points.block_len()) {
            self.job.check()?;
            take(rows.start, self.points.read(rows, &mut buffer));
        }
        Ok(())
    }
}
