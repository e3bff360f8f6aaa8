//! The correlation of distances with the heights at which a hierarchy joins the pairs.

use std::ops::Range;

use crate::data::Linkage;
use crate::distance::{Accuracy, Dataset, Reducer, Tile, reduce_pairs};
use crate::error::{Result, undefined};
use crate::runtime::simd::*;

pub fn cophenetic_correlation(data: &Dataset, linkage: &Linkage) -> Result<f64> {
    let (pairs, steps) = ((data.n() * (data.n() - 1) / 2) as f64, &linkage.0);
    let (mean, height_squares) = linkage.heights_over_pairs();
    let (rows, joins) = linkage.leaves();
    let joins: Vec<Join> = joins
        .into_iter()
        .map(|merge| (f64::from(merge), steps[merge as usize].height - mean))
        .collect();
    let blocks =
        reduce_pairs(data.job, data.space()?, &rows, Accuracy::Sum, &Heights { joins })?.blocks;
    let [sum, squares, products] =
        [0, 1, 2].map(|at| blocks.iter().map(|sums| sums[at]).sum::<f64>());
    let own_squares = squares - sum * sum / pairs;
    if own_squares <= 1e-12 * squares || height_squares == 0.0 {
        return undefined("all distances, or all heights, are equal");
    }
    Ok(products / own_squares.sqrt() / height_squares.sqrt())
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

/// The latest merge between the first column, and each row before it or column after it.
#[derive(Default)]
struct Latest {
    columns: Range<usize>,
    before: Vec<Join>,
    numbers: Vec<f64>,
    heights: Vec<f64>,
}

impl Heights {
    fn look_ahead(&self, columns: Range<usize>, latest: &mut Latest) {
        let running = |latest: &mut Join, &join: &Join| {
            *latest = later(*latest, join);
            Some(*latest)
        };
        let after = [NO_JOIN].iter().chain(&self.joins[columns.start..columns.end - 1]);
        (latest.numbers, latest.heights) = after.scan(NO_JOIN, running).unzip();
    }
}

impl Reducer for Heights {
    /// Σd, Σd² and Σdh.
    type Block = [f64; 3];
    type Worker = Latest;

    fn block(&self, _: Range<usize>) -> [f64; 3] {
        [0.0; 3]
    }

    fn visit(
        &self,
        tile: &Tile,
        rows: Option<&mut [f64; 3]>,
        sums: &mut [f64; 3],
        latest: &mut Latest,
    ) -> Result<()> {
        if rows.is_some() && latest.columns != tile.columns {
            latest.columns = tile.columns.clone();
            latest.before = self.joins[..tile.columns.start].to_vec();
            (1..tile.columns.start).rev().for_each(|at| {
                latest.before[at - 1] = later(latest.before[at - 1], latest.before[at])
            });
            self.look_ahead(tile.columns.clone(), latest);
        }
        // A block's own strip looks ahead from its end, and takes the pairs within it one by one.
        let columns = tile.columns_from(tile.rows.end);
        if rows.is_none() && !columns.is_empty() {
            self.look_ahead(columns.clone(), latest);
        }
        let mut heights = vec![0.0; columns.len()];
        for i in tile.rows.clone() {
            let mut own = if rows.is_some() { latest.before[i] } else { NO_JOIN };
            let near = tile.part(i, i + 1..columns.start);
            for (&distance, &join) in near.iter().zip(&self.joins[i..]) {
                own = later(own, join);
                *sums =
                    [sums[0] + distance, sums[1] + distance * distance, sums[2] + distance * own.1];
            }
            let Some(&last) = self.joins.get(columns.start - 1) else { continue };
            let (own, line) = (later(own, last), tile.part(i, columns.clone()));
            vectorized!(simd => {
                for ((out, &number), &height) in heights.iter_mut().zip(&latest.numbers).zip(&latest.heights) {
                    *out = if own.0 > number { own.1 } else { height };
                }
                *sums = [sums[0] + sum(simd, line), sums[1] + dot(simd, line, line), sums[2] + dot(simd, line, &heights)];
            });
        }
        Ok(())
    }
}
