//! The correlation of distances with the heights at which a hierarchy joins the pairs.

use std::ops::Range;

use crate::data::{Dissimilarities, Linkage, Real, Row, places};
use crate::distance::{Accuracy, Dataset, Reducer, Source, Tile, reduce_pairs};
use crate::error::{Result, undefined};
use crate::runtime::simd::*;
use crate::runtime::{Job, spans};

pub fn cophenetic_correlation(data: &Dataset, linkage: &Linkage) -> Result<f64> {
    let (pairs, steps) = ((data.n() * (data.n() - 1) / 2) as f64, &linkage.0);
    let (mean, height_squares) = linkage.heights_over_pairs();
    let (rows, joins) = linkage.leaves();
    let heights: Vec<f64> = steps.iter().map(|step| step.height - mean).collect();
    let (job, space) = (data.job, data.space()?);
    let parts = match &data.source {
        Source::Single(matrix) => sums_by_rows(job, matrix, (&rows, &joins), &heights)?,
        Source::Double(matrix) => sums_by_rows(job, matrix, (&rows, &joins), &heights)?,
        _ => {
            let joins =
                joins.iter().map(|&merge| (merge.into(), heights[merge as usize])).collect();
            let blocks = reduce_pairs(job, space, &rows, Accuracy::Sum, &Heights { joins })?.blocks;
            blocks.into_iter().map(|block| block.sums).collect()
        }
    };
    let [sum, squares, products] =
        [0, 1, 2].map(|at| parts.iter().map(|sums| sums[at]).sum::<f64>());
    let own_squares = squares - sum * sum / pairs;
    if own_squares <= 1e-12 * squares || height_squares == 0.0 {
        return undefined("all distances, or all heights, are equal");
    }
    Ok(products / own_squares.sqrt() / height_squares.sqrt())
}

/// Σd, Σd² and Σdh for bands of a matrix. In the order of the leaves, each entry would miss the cache.
fn sums_by_rows<T: Real>(
    job: &Job,
    matrix: &Dissimilarities<T>,
    (rows, joins): (&[Row], &[u32]),
    heights: &[f64],
) -> Result<Vec<[f64; 3]>> {
    let (n, leaves) = (matrix.n, places(rows, matrix.n));
    job.map(spans(0..n, 64), |band| {
        let (mut sums, mut latest) = ([0.0; 3], vec![0; n]);
        for i in band {
            let (own, mut before, mut after) = (leaves[i] as usize, 0, 0);
            for (out, &join) in latest[..own].iter_mut().zip(joins).rev() {
                before = join.max(before);
                *out = before;
            }
            for (out, &join) in latest[own + 1..].iter_mut().zip(&joins[own..]) {
                after = join.max(after);
                *out = after;
            }
            let mut line = [0.0; 3];
            for (&entry, &leaf) in matrix.after(i).iter().zip(&leaves[i + 1..]) {
                let (d, h) = (larger(entry.into(), 0.0), heights[latest[leaf as usize] as usize]);
                line = [line[0] + d, line[1] + d * d, line[2] + d * h];
            }
            sums = [0, 1, 2].map(|at| sums[at] + line[at]);
        }
        Ok(sums)
    })
}

/// A merge's number, and its height less the mean.
type Join = (f64, f64);
const NO_JOIN: Join = (-1.0, 0.0);

#[inline(always)]
fn later(a: Join, b: Join) -> Join {
    if a.0 > b.0 { a } else { b }
}

/// Two leaves meet at the latest of the merges between them.
struct Heights {
    joins: Vec<Join>,
}

struct Block {
    first: usize,
    /// Σd, Σd² and Σdh.
    sums: [f64; 3],
    ahead: Ahead,
    /// For each row, the latest merge up to the last column that it has met.
    passed: Vec<Join>,
}

/// The numbers and the heights of the latest merges between the first column and each.
type Ahead = (Vec<f64>, Vec<f64>);

impl Heights {
    fn look_ahead(&self, columns: &Range<usize>) -> Ahead {
        let (mut numbers, mut heights, mut latest) =
            (vec![NO_JOIN.0; columns.len()], vec![NO_JOIN.1; columns.len()], NO_JOIN);
        for at in 1..columns.len() {
            latest = later(latest, self.joins[columns.start + at - 1]);
            (numbers[at], heights[at]) = latest;
        }
        (numbers, heights)
    }
}

impl Reducer for Heights {
    type Block = Block;
    type Worker = ();
    const FROM_FIRST: bool = true;

    fn block(&self, span: Range<usize>) -> Block {
        let (ahead, passed) = (self.look_ahead(&span), vec![NO_JOIN; span.len()]);
        Block { first: span.start, sums: [0.0; 3], ahead, passed }
    }

    fn visit(
        &self,
        tile: &Tile,
        rows: Option<&mut Block>,
        block: &mut Block,
        _: &mut (),
    ) -> Result<()> {
        // A block's own strip looks ahead from its end, and takes the pairs within it one by one.
        let (columns, sums) = (tile.columns_from(tile.rows.end), &mut block.sums);
        let ((numbers, heights), passed) = match rows {
            Some(rows) => (&block.ahead, &mut rows.passed[tile.rows.start - rows.first..]),
            None => {
                (&self.look_ahead(&columns), &mut block.passed[tile.rows.start - block.first..])
            }
        };
        let mut line_heights = vec![0.0; columns.len()];
        for (i, passed) in tile.rows.clone().zip(passed) {
            for (&distance, &join) in
                tile.part(i, i + 1..columns.start).iter().zip(&self.joins[i..])
            {
                *passed = later(*passed, join);
                *sums = [
                    sums[0] + distance,
                    sums[1] + distance * distance,
                    sums[2] + distance * passed.1,
                ];
            }
            let Some(last) = columns.len().checked_sub(1) else { continue };
            let (own, line) =
                (later(*passed, self.joins[columns.start - 1]), tile.part(i, columns.clone()));
            vectorized!(simd => {
                for ((out, &number), &height) in line_heights.iter_mut().zip(numbers).zip(heights) {
                    *out = if own.0 > number { own.1 } else { height };
                }
                *sums = [sums[0] + sum(simd, line), sums[1] + dot(simd, line, line), sums[2] + dot(simd, line, &line_heights)];
            });
            *passed = later(own, (numbers[last], heights[last]));
        }
        Ok(())
    }
}
