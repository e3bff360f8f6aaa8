//! Distances to and between the clusters' means.

use std::ops::Range;

use super::sparse::SparseRows;
use crate::data::{Block, LEFT_OUT, Partition, Points, Row, Values, with_block};
use crate::distance::kernels::Columns;
use crate::distance::{Accuracy, Dense, Metric, STRIP, Space, Term, stride};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, Tally, add_up, memory, spans, threads};
use crate::stats::Moments;

/// A few points, packed to be compared with many rows.
pub struct Centers {
    packed: Columns<f64>,
    count: usize,
    p: usize,
}

impl Centers {
    pub fn new(values: &[f64], p: usize) -> Self {
        let count = values.len() / p;
        let packed = Columns::pack(count, p, |at, out| out.copy_from_slice(&values[at * p..][..p]));
        Self { packed, count, p }
    }

    /// Calls `take` with each row's index in the block, and its squared distances to the centres.
    #[inline(always)]
    pub fn each(&self, block: &[f64], mut take: impl FnMut(usize, &mut [f64])) {
        self.each_padded(
            block,
            #[inline(always)]
            |at, line| take(at, &mut line[..self.count]),
        );
    }

    /// The same, with each line padded to whole vectors by finite values.
    #[inline(always)]
    pub fn each_padded(&self, block: &[f64], mut take: impl FnMut(usize, &mut [f64])) {
        let stride = stride(self.count);
        self.each_strip(
            block,
            #[inline(always)]
            |rows, squares| {
                for (r, row) in rows.enumerate() {
                    take(row, &mut squares[r * stride..][..stride]);
                }
            },
        );
    }

    /// Calls `take` with up to eight rows, and for each centre a vector of their squared distances.
    #[inline(always)]
    pub fn each_eight<S: Simd>(
        &self,
        simd: S,
        block: &[f64],
        mut take: impl FnMut(Range<usize>, &[f64x8<S>]),
    ) {
        let mut vectors = vec![[f64x8::splat(simd, 0.0); LANES]; self.count.div_ceil(LANES)];
        self.each_strip(
            block,
            #[inline(always)]
            |rows, squares| take(rows, by_columns(simd, squares, self.count, &mut vectors)),
        );
    }

    #[inline(always)]
    fn each_strip(&self, block: &[f64], mut take: impl FnMut(Range<usize>, &mut [f64])) {
        let (stride, len) = (stride(self.count), STRIP * self.p);
        let (mut squares, mut padded) = (vec![0.0; STRIP * stride], Vec::new());
        for (first, strip) in (0..).step_by(STRIP).zip(block.chunks(len)) {
            if strip.len() < len {
                padded.extend_from_slice(strip);
                padded.resize(len, 0.0);
            }
            self.packed.totals(
                Term::FusedSquare,
                if padded.is_empty() { strip } else { &padded },
                0,
                &mut squares,
            );
            take(
                first..first + if padded.is_empty() { STRIP } else { strip.len() / self.p },
                &mut squares,
            );
        }
    }
}

/// A vector for each of the `count` columns of a strip's lines.
#[inline(always)]
pub(super) fn by_columns<'v, S: Simd>(
    simd: S,
    lines: &[f64],
    count: usize,
    vectors: &'v mut [[f64x8<S>; LANES]],
) -> &'v mut [f64x8<S>] {
    for (first, vectors) in (0..).step_by(LANES).zip(&mut *vectors) {
        *vectors = load_transposed(simd, &lines[first..], stride(count));
    }
    &mut vectors.as_flattened_mut()[..count]
}

/// The distances between the means of different clusters, summarized for each.
pub struct Gaps {
    pub nearest: Vec<f64>,
    pub farthest: Vec<f64>,
    pub sums: Vec<f64>,
    /// Over all pairs of rows, the distance between their means.
    pub weighted_sum: f64,
}

impl Gaps {
    pub fn min(&self) -> f64 {
        self.nearest.iter().copied().fold(f64::INFINITY, f64::min)
    }

    pub fn max(&self) -> f64 {
        self.farthest.iter().copied().fold(0.0, f64::max)
    }
}

impl Moments {
    /// Each row's distance to its cluster's mean, or 0 if it is left out.
    pub fn radii(&self, job: &Job, points: &Points, partition: &Partition) -> Result<Vec<f64>> {
        let sparse = SparseRows::new(job, points, &self.frame)?;
        points.map(job, self.radii_writer(points, sparse, partition))
    }

    /// Writes those of some rows, with the help of a buffer.
    fn radii_writer<'a>(
        &'a self,
        points: &'a Points<'a>,
        sparse: Option<SparseRows<'a>>,
        partition: &'a Partition,
    ) -> impl Fn(Range<usize>, &mut [f64], &mut Vec<f64>) -> Result<()> + Sync {
        let sparse = sparse.map(|rows| (rows.starts(self), rows));
        let means = if sparse.is_some() { Vec::new() } else { self.padded_means() };
        move |rows, out, buffer| {
            if let Some((starts, sparse)) = &sparse {
                for (row, out) in rows.zip(out) {
                    *out = partition.of(row).map_or(0.0, |(own, _)| {
                        sparse.square(row, self.mean(own), starts[own]).sqrt()
                    });
                }
            } else {
                let block = self.frame.block(points, rows.clone(), buffer)?;
                write_radii(block, &partition.codes[rows], &means, out);
            }
            Ok(())
        }
    }

    /// Each cluster's mean of those.
    pub fn spreads(&self, job: &Job, points: &Points, partition: &Partition) -> Result<Vec<f64>> {
        let sparse = SparseRows::new(job, points, &self.frame)?;
        let (k, write) = (self.k(), self.radii_writer(points, sparse, partition));
        let start = || Ok((Tally::new(k, points.n / points.chunks(4 * k)), Vec::new()));
        let chunks = points.fold(job, 4 * k, start, |(sums, radii), rows, buffer| {
            let codes = &partition.codes[rows.clone()];
            radii.resize(rows.len(), 0.0);
            write(rows.clone(), radii, buffer)?;
            if let Some(weights) = partition.weights.0 {
                radii.iter_mut().zip(&weights[rows]).for_each(|(radius, weight)| *radius *= weight);
            }
            let radii = &radii[..codes.len()];
            // A row that is left out adds 0 to the last cluster.
            sums.add(codes.len(), |at| ((codes[at] as usize).min(k - 1), radii[at]));
            Ok(())
        })?;
        let sums = add_up(chunks.into_iter().map(|chunk| chunk.0.into_sums()).collect());
        Ok(sums.into_iter().zip(&partition.sizes).map(|(sum, size)| sum / size).collect())
    }

    /// `formula(cluster, gaps)` for each cluster, from its mean's distances to all the means.
    pub fn map_gaps<T: Send>(
        &self,
        job: &Job,
        metric: Metric,
        formula: impl Fn(usize, &mut [f64]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (k, stride) = (self.k(), stride(self.k()));

        let means =
            Dense::new(job, &Points::new("the means", Values::of(&self.means, self.p))?, metric)?;
        let all: Vec<Row> = (0..k as Row).collect();
        // Each task packs all the means, so a lone thread takes just one.
        let len = if threads() > 1 { k.div_ceil(16).max(k.min(256) / 4) } else { k };
        let height = means.strip_len().min(k.next_multiple_of(STRIP));
        let len = if means.splits_tiles() { height } else { len };
        let results = job.map(spans(0..k, len.max(1)), |clusters| {
            let (mut panel, mut gaps) =
                (means.panel(&all, Accuracy::Close), vec![0.0; height * stride]);
            let mut results = Vec::with_capacity(clusters.len());
            for strip in spans(clusters, height) {
                job.check()?;
                panel.fill(&all[strip.clone()], &mut gaps)?;
                for (cluster, gaps) in strip.zip(gaps.chunks_exact_mut(stride)) {
                    results.push(formula(cluster, &mut gaps[..k])?);
                }
            }
            Ok(results)
        })?;
        Ok(results.into_iter().flatten().collect())
    }

    pub fn gaps(&self, job: &Job) -> Result<Gaps> {
        let summaries = self.map_gaps(job, Metric::Euclidean, |cluster, gaps| {
            Ok(vectorized!(simd => {
                let nearest = least_but(simd, gaps, cluster);
                (nearest, greatest(simd, gaps), sum(simd, gaps), self.sizes[cluster] * dot(simd, gaps, &self.sizes))
            }))
        })?;
        let (nearest, farthest, sums, weighted): (_, _, _, Vec<f64>) =
            summaries.into_iter().collect();
        Ok(Gaps { nearest, farthest, sums, weighted_sum: weighted.iter().sum::<f64>() / 2.0 })
    }
}

fn write_radii(block: Block, codes: &[u32], means: &[f64], out: &mut [f64]) {
    with_block!(block, block => vectorized!(simd => {
        // Copies, since captured values would be read again after each store.
        let (p, block, codes, means) = (block.len() / codes.len(), block, &codes[..out.len()], means);
        squared_distances(simd, p, out, #[inline(always)] |row| {
            if p > LANES {
                memory::read_ahead(block, row * p, p);
            }
            (&block[row * p..], &means[if codes[row] == LEFT_OUT { 0 } else { codes[row] as usize * p }..])
        });
        for (square, &code) in out.iter_mut().zip(codes) {
            *square = if code == LEFT_OUT { 0.0 } else { square.sqrt() };
        }
    }));
}
