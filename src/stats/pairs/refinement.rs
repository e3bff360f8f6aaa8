//! Each row's sums of distances to the clusters of many labelings, from one pass over the pairs.
//!
//! Rows with the same label in every labeling form a cell. A tile is first summed over its cells,
//! and each labeling then adds up cells, not rows.

use std::ops::Range;

use aligned_vec::{AVec, avec};

use crate::data::{LEFT_OUT, Partition, Row};
use crate::distance::{Accuracy, Reducer, Space, Tile, reduce_pairs};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, memory};

/// Vectors that are summed side by side, and the positions that they cover.
const VECTORS: usize = 4;
pub const CHUNK: usize = VECTORS * LANES;

pub struct ClusterSums<'a> {
    rows: &'a [Row],
    /// Where each labeling's clusters start among those of all, and where the last one's end.
    offsets: Vec<usize>,
    blocks: Vec<Block>,
}

impl<'a> ClusterSums<'a> {
    /// `rows` are sorted by their labels. `also` sees each tile.
    pub fn new(
        job: &Job,
        space: &dyn Space,
        rows: &'a [Row],
        partitions: &[&Partition],
        also: &(dyn Fn(&Tile) + Sync),
    ) -> Result<Self> {
        let mut offsets = vec![0];
        partitions
            .iter()
            .for_each(|partition| offsets.push(offsets[offsets.len() - 1] + partition.k()));
        let clusters = offsets[partitions.len()];
        memory::probe(8 * clusters * rows.len(), "the sums for all clusters of all labelings")?;
        let reducer = Refinement { rows, partitions, offsets: &offsets, clusters, also };
        let blocks = reduce_pairs(job, space, rows, Accuracy::Sum, &reducer)?.blocks;
        Ok(Self { rows, offsets, blocks })
    }

    /// A few rows at a time, with their sums for each cluster of one `labeling`.
    pub fn chunks(&self, labeling: usize) -> impl Iterator<Item = (&[Row], &[[f64; CHUNK]])> {
        let (offsets, all) = (&self.offsets, self.offsets[self.offsets.len() - 1]);
        self.blocks.iter().flat_map(move |block| {
            let sums = block.sums.as_chunks().0.chunks(all);
            let own = sums.map(move |sums| &sums[offsets[labeling]..offsets[labeling + 1]]);
            self.rows[block.span.clone()].chunks(CHUNK).zip(own)
        })
    }
}

struct Refinement<'a> {
    rows: &'a [Row],
    partitions: &'a [&'a Partition<'a>],
    /// Where each labeling's clusters start among the `clusters` of all.
    offsets: &'a [usize],
    clusters: usize,
    /// What else is to see each tile.
    also: &'a (dyn Fn(&Tile) + Sync),
}

/// How the rows of a block add up to clusters.
struct Plan {
    /// For each row: its cell, its weight, and 0 if it starts the cell or else 1.
    steps: Vec<(u8, f64, f64)>,
    /// Each cluster that has rows here, with the number of its cells.
    clusters: Vec<(u32, u32)>,
    /// Those cells, cluster after cluster.
    cells: Vec<u8>,
}

struct Block {
    span: Range<usize>,
    plan: Plan,
    /// By chunk of positions, then cluster, then position.
    sums: AVec<f64>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Cell([f64; CHUNK]);

/// One for each value of a `u8`, so that indexing needs no check. A block has fewer rows.
type Cells = [Cell; 256];

impl Reducer for Refinement<'_> {
    type Block = Block;
    type Worker = Vec<Cell>;
    const WHOLE_TILES: bool = true;

    fn block(&self, span: Range<usize>) -> Block {
        let (mut steps, mut firsts) = (Vec::new(), Vec::<usize>::new());
        for row in self.rows[span.clone()].iter().map(|&row| row as usize) {
            let agrees =
                |&first: &usize| self.partitions.iter().all(|p| p.codes[first] == p.codes[row]);
            let continues = firsts.last().is_some_and(agrees);
            firsts.extend((!continues).then_some(row));
            steps.push((
                (firsts.len() - 1) as u8,
                self.partitions[0].weights.of(row),
                f64::from(continues),
            ));
        }
        // Padding goes to a cell that no cluster has.
        steps.resize(span.len().next_multiple_of(LANES), (u8::MAX, 0.0, 0.0));
        let mut links = Vec::new();
        for (partition, &offset) in self.partitions.iter().zip(self.offsets) {
            let codes = (0..=u8::MAX).zip(&firsts).map(|(cell, &row)| (partition.codes[row], cell));
            links.extend(
                codes
                    .filter(|link| link.0 != LEFT_OUT)
                    .map(|(code, cell)| (offset as u32 + code, cell)),
            );
        }
        links.sort_unstable();
        let clusters =
            links.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.len() as u32)).collect();
        let plan = Plan { steps, clusters, cells: links.into_iter().map(|link| link.1).collect() };
        Block { sums: avec![0.0; span.len().next_multiple_of(CHUNK) * self.clusters], span, plan }
    }

    fn visit(
        &self,
        tile: &Tile,
        rows: Option<&mut Block>,
        columns: &mut Block,
        cells: &mut Vec<Cell>,
    ) -> Result<()> {
        (self.also)(tile);
        cells.resize(256, Cell([0.0; CHUNK]));
        let cells: &mut Cells = cells.first_chunk_mut().expect("they were just made");
        let len = self.clusters * CHUNK;
        vectorized!(simd => {
            let plan = rows.as_ref().map_or(&columns.plan, |rows| &rows.plan);
            for (chunk, sums) in columns.sums.chunks_exact_mut(len).enumerate() {
                plan.prefetch(sums);
                let mut totals = [f64x8::splat(simd, 0.0); VECTORS];
                for (line, step) in tile.values.chunks_exact(tile.stride).zip(&plan.steps) {
                    for (v, total) in totals.iter_mut().enumerate() {
                        // Past the end of the line, any values will do.
                        let at = (chunk * CHUNK + v * LANES).min(tile.stride - LANES);
                        add_to_cell(load(simd, &line[at..]), step, v, total, cells);
                    }
                }
                plan.distribute(simd, cells, sums);
            }
            // Only the last block is short, and that never supplies the rows.
            for (chunk, sums) in rows.into_iter().flat_map(|rows| rows.sums.chunks_exact_mut(len)).enumerate() {
                columns.plan.prefetch(sums);
                let mut totals = [f64x8::splat(simd, 0.0); VECTORS];
                for (first, steps) in (0..).step_by(LANES).zip(columns.plan.steps.as_chunks::<LANES>().0) {
                    for (v, total) in totals.iter_mut().enumerate() {
                        let line = (chunk * CHUNK + v * LANES).min(tile.rows.len() - LANES);
                        let block = load_transposed(simd, &tile.values[line * tile.stride + first..], tile.stride);
                        for at in 0..LANES {
                            add_to_cell(block[at], &steps[at], v, total, cells);
                        }
                    }
                }
                columns.plan.distribute(simd, cells, sums);
            }
        });
        Ok(())
    }
}

/// Continues or restarts a running `total`, without a branch: cells can be as short as one row.
#[inline(always)]
fn add_to_cell<S: Simd>(
    distances: f64x8<S>,
    step: &(u8, f64, f64),
    v: usize,
    total: &mut f64x8<S>,
    cells: &mut Cells,
) {
    let &(cell, weight, keep) = step;
    *total = total.mul_add(keep, distances * weight);
    store(*total, &mut cells[usize::from(cell)].0[v * LANES..]);
}

impl Plan {
    /// The sums were last written long ago, often by another core.
    #[inline(always)]
    fn prefetch(&self, sums: &[f64]) {
        for &(cluster, _) in &self.clusters {
            memory::prefetch(&sums[cluster as usize * CHUNK..][..CHUNK]);
        }
    }

    #[inline(always)]
    fn distribute<S: Simd>(&self, simd: S, cells: &Cells, sums: &mut [f64]) {
        let mut rest = self.cells.as_slice();
        for &(cluster, count) in &self.clusters {
            let sums = &mut sums[cluster as usize * CHUNK..][..CHUNK];
            let mut totals = [f64x8::splat(simd, 0.0); VECTORS];
            for &cell in rest.split_off(..count as usize).unwrap_or_default() {
                for (v, total) in totals.iter_mut().enumerate() {
                    *total += load(simd, &cells[cell as usize].0[v * LANES..]);
                }
            }
            for (v, total) in totals.into_iter().enumerate() {
                store(load(simd, &sums[v * LANES..]) + total, &mut sums[v * LANES..]);
            }
        }
    }
}
