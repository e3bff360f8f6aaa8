//! Adds a tile of distances to the sums for the clusters of many labelings.
//!
//! Rows with the same label in every labeling form a cell. A tile is first summed over its cells,
//! and each labeling then adds up cells, not rows.

use std::ops::Range;

use crate::data::{LEFT_OUT, Partition, Row};
use crate::distance::Tile;
use crate::runtime::memory;
use crate::runtime::simd::*;

/// Vectors that are summed side by side, and the positions that they cover. With more, the cells
/// of a block would not fit in the L1 cache.
const VECTORS: usize = 2;
pub const CHUNK: usize = VECTORS * LANES;
/// Cells past those of any block: one that padding is written to, and one that stays zero.
const PADDING: u8 = u8::MAX;
const EMPTY: u8 = u8::MAX - 1;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Cell([f64; CHUNK]);

/// One for each value of a `u8`, so that indexing needs no check. A block has fewer rows.
pub struct Cells(Box<[Cell; 256]>);

impl Default for Cells {
    fn default() -> Self {
        Self(Box::new([Cell([0.0; CHUNK]); 256]))
    }
}

/// How the rows of a block add up to clusters.
pub struct Plan {
    pub span: Range<usize>,
    /// For each row: its cell, its weight, and 0 if it starts the cell or else 1.
    steps: Vec<(u8, f64, f64)>,
    /// Each cluster that has rows here, with the number of its pairs of cells.
    clusters: Vec<(u32, u32)>,
    /// Those pairs, cluster after cluster. Two at a time, they hide the latency of an addition.
    pairs: Vec<[u8; 2]>,
}

impl Plan {
    /// For a `span` of the `rows`. Each labeling's clusters are numbered from its offset.
    pub fn new(
        rows: &[Row],
        span: Range<usize>,
        partitions: &[&Partition],
        offsets: &[usize],
    ) -> Self {
        let (mut steps, mut firsts) = (Vec::new(), Vec::<usize>::new());
        for row in rows[span.clone()].iter().map(|&row| row as usize) {
            let agrees = |&first: &usize| partitions.iter().all(|p| p.codes[first] == p.codes[row]);
            let continues = firsts.last().is_some_and(agrees);
            firsts.extend((!continues).then_some(row));
            let cell = (firsts.len() - 1) as u8;
            steps.push((cell, partitions[0].weights.of(row), f64::from(continues)));
        }
        steps.resize(span.len().next_multiple_of(LANES), (PADDING, 0.0, 0.0));
        let mut links = Vec::new();
        for (partition, &offset) in partitions.iter().zip(offsets) {
            let codes = (0..EMPTY).zip(&firsts).map(|(cell, &row)| (partition.codes[row], cell));
            let kept = codes.filter(|link| link.0 != LEFT_OUT);
            links.extend(kept.map(|(code, cell)| (offset as u32 + code, cell)));
        }
        links.sort_unstable();
        let runs = || links.chunk_by(|a, b| a.0 == b.0);
        let clusters = runs().map(|run| (run[0].0, run.len().div_ceil(2) as u32)).collect();
        let pair = |two: &[(u32, u8)]| [two[0].1, two.get(1).map_or(EMPTY, |link| link.1)];
        let pairs = runs().flat_map(|run| run.chunks(2)).map(pair).collect();
        Self { span, steps, clusters, pairs }
    }

    /// Adds a tile whose rows these are to the `sums` of its columns.
    pub fn add_down(&self, tile: &Tile, sums: &mut [f64], cells: &mut Cells) {
        let len = sums.len() / tile.columns.len().div_ceil(CHUNK);
        vectorized!(simd => {
            let (cells, values, stride) = (&mut *cells.0, tile.values, tile.stride);
            for (first, sums) in (0..).step_by(CHUNK).zip(sums.chunks_exact_mut(len)) {
                self.prefetch(sums);
                let mut totals = [f64x8::splat(simd, 0.0); VECTORS];
                for (line, &step) in values.chunks_exact(stride).zip(&self.steps) {
                    let line = &line[first..][..CHUNK];
                    for (v, total) in totals.iter_mut().enumerate() {
                        add_to_cell(load(simd, &line[v * LANES..]), step, v, total, cells);
                    }
                }
                self.distribute(simd, cells, sums);
            }
        });
    }

    /// Adds a tile whose columns these are to the `sums` of its rows. Only the last block is short,
    /// and that never supplies the rows.
    pub fn add_across(&self, tile: &Tile, sums: &mut [f64], cells: &mut Cells) {
        let len = sums.len() / (tile.rows.len() / CHUNK);
        vectorized!(simd => {
            let (cells, stride) = (&mut *cells.0, tile.stride);
            for (lines, sums) in tile.values.chunks_exact(CHUNK * stride).zip(sums.chunks_exact_mut(len)) {
                self.prefetch(sums);
                let mut totals = [f64x8::splat(simd, 0.0); VECTORS];
                for (first, &steps) in (0..).step_by(LANES).zip(self.steps.as_chunks::<LANES>().0) {
                    for (v, total) in totals.iter_mut().enumerate() {
                        let block = load_transposed(simd, &lines[v * LANES * stride + first..], stride);
                        for at in 0..LANES {
                            add_to_cell(block[at], steps[at], v, total, cells);
                        }
                    }
                }
                self.distribute(simd, cells, sums);
            }
        });
    }

    /// The sums were last written long ago, often by another core.
    #[inline(always)]
    fn prefetch(&self, sums: &[f64]) {
        for &(cluster, _) in &self.clusters {
            memory::prefetch(&sums[cluster as usize * CHUNK..][..CHUNK]);
        }
    }

    #[inline(always)]
    fn distribute<S: Simd>(&self, simd: S, cells: &[Cell; 256], sums: &mut [f64]) {
        let (mut rest, sums) = (self.pairs.as_slice(), sums.as_chunks_mut::<CHUNK>().0);
        for &(cluster, count) in &self.clusters {
            let sums = &mut sums[cluster as usize];
            let mut totals = [f64x8::splat(simd, 0.0); VECTORS];
            for pair in rest.split_off(..count as usize).unwrap_or_default() {
                let (a, b) = (&cells[usize::from(pair[0])].0, &cells[usize::from(pair[1])].0);
                for (v, total) in totals.iter_mut().enumerate() {
                    *total += load(simd, &a[v * LANES..]) + load(simd, &b[v * LANES..]);
                }
            }
            for (v, total) in totals.into_iter().enumerate() {
                store(load(simd, &sums[v * LANES..]) + total, &mut sums[v * LANES..]);
            }
        }
    }
}

/// Continues or restarts a running `total`, without a branch: cells can be as short as one row.
#[inline(always)]
fn add_to_cell<S: Simd>(
    distances: f64x8<S>,
    (cell, weight, keep): (u8, f64, f64),
    v: usize,
    total: &mut f64x8<S>,
    cells: &mut [Cell; 256],
) {
    *total = total.mul_add(keep, distances * weight);
    store(*total, &mut cells[usize::from(cell)].0[v * LANES..]);
}
