//! Each row's sums of distances to the clusters of many labelings, from a pass that they share.

use std::ops::Range;

use aligned_vec::{AVec, avec};

use super::cells::{CHUNK, Cells, Plan};
use super::profile::Profile;
use crate::data::{LEFT_OUT, Partition, Row, places};
use crate::distance::{Accuracy, Reducer, STRIP, Space, Tile, WHOLE_LEN, reduce_pairs, stride};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, memory, spans, threads};

const SUMS: &str = "the sums for all clusters of all labelings";

type Gaps = Vec<Vec<f64>>;

pub struct Refinement<'a> {
    space: &'a dyn Space,
    rows: &'a [Row],
    partitions: &'a [&'a Partition<'a>],
    /// Where each labeling's clusters start among the `clusters` of all, and the last one's end.
    offsets: Vec<usize>,
    clusters: usize,
    /// For each labeling, those between its means if its link is wanted.
    gaps: &'a [Gaps],
    also: &'a (dyn Fn(&Tile) + Sync),
}

pub struct Block {
    plan: Plan,
    /// By chunk of rows, then cluster, then row.
    sums: AVec<f64>,
}

impl<'a> Refinement<'a> {
    /// Within a block, `rows` are sorted by their labels. `also` sees each pair in a tile, above
    /// the diagonal.
    pub fn new(
        space: &'a dyn Space,
        rows: &'a [Row],
        partitions: &'a [&'a Partition<'a>],
        gaps: &'a [Gaps],
        also: &'a (dyn Fn(&Tile) + Sync),
    ) -> Self {
        let (mut offsets, mut clusters) = (vec![0], 0);
        for partition in partitions {
            clusters += partition.k();
            offsets.push(clusters);
        }
        Self { space, rows, partitions, offsets, clusters, gaps, also }
    }

    /// For each block, a piece for each labeling, from a pass that holds the sums of all the rows.
    pub fn at_once(&self, job: &Job) -> Result<Vec<Vec<Piece>>> {
        memory::probe(8 * self.clusters * self.rows.len(), SUMS)?;
        let blocks = reduce_pairs(job, self.space, self.rows, Accuracy::Sum, self)?.blocks;
        job.map(blocks, |block| Ok(self.pieces(block.plan.span, &block.sums)))
    }

    /// The same from each pair twice. A thread then holds the sums of only one block.
    pub fn by_blocks(&self, job: &Job) -> Result<Vec<Vec<Piece>>> {
        let (space, len) = (self.space, self.space.block_len().min(WHOLE_LEN));
        memory::probe(8 * self.clusters * len * threads(), SUMS)?;
        let plans = job.map(spans(0..self.rows.len(), len), |span| Ok(self.plan(span)))?;
        job.map(&plans, |Plan { span: columns, .. }| {
            let (mut panel, stride) =
                (space.panel(&self.rows[columns.clone()], Accuracy::Sum), stride(columns.len()));
            let mut values = avec![0.0; len.next_multiple_of(STRIP) * stride];
            let (mut sums, mut cells) = (self.zeros(columns), Cells::default());
            for plan in &plans {
                job.check()?;
                panel.fill(&self.rows[plan.span.clone()], &mut values)?;
                let (rows, columns) = (plan.span.clone(), columns.clone());
                let tile = Tile { rows, columns, stride, values: &values, panel: &*panel };
                if tile.rows.start <= tile.columns.start {
                    (self.also)(&tile);
                }
                plan.add_down(&tile, &mut sums, &mut cells);
            }
            Ok(self.pieces(columns.clone(), &sums))
        })
    }

    /// What each labeling keeps of a block's finished `sums`.
    fn pieces(&self, span: Range<usize>, sums: &[f64]) -> Vec<Piece> {
        let (rows, chunks) = (&self.rows[span], sums.as_chunks().0.chunks(self.clusters));
        let piece = |at: usize| {
            let own = chunks.clone().map(|sums| &sums[self.offsets[at]..self.offsets[at + 1]]);
            Piece::new(self.partitions[at], &self.gaps[at], rows, own)
        };
        (0..self.partitions.len()).map(piece).collect()
    }

    fn zeros(&self, span: &Range<usize>) -> AVec<f64> {
        avec![0.0; span.len().next_multiple_of(CHUNK) * self.clusters]
    }

    fn plan(&self, span: Range<usize>) -> Plan {
        Plan::new(self.rows, span, self.partitions, &self.offsets)
    }
}

impl Reducer for Refinement<'_> {
    type Block = Block;
    type Worker = Cells;
    const WHOLE_TILES: bool = true;

    fn block(&self, span: Range<usize>) -> Block {
        Block { sums: self.zeros(&span), plan: self.plan(span) }
    }

    fn visit(
        &self,
        tile: &Tile,
        rows: Option<&mut Block>,
        columns: &mut Block,
        cells: &mut Cells,
    ) -> Result<()> {
        (self.also)(tile);
        let plan = rows.as_ref().map_or(&columns.plan, |rows| &rows.plan);
        plan.add_down(tile, &mut columns.sums, cells);
        if let Some(rows) = rows {
            columns.plan.add_across(tile, &mut rows.sums, cells);
        }
        Ok(())
    }
}

/// What a block of rows adds to the [`Profile`] of one labeling's sums.
pub struct Piece {
    /// For each row: own, foreign and nearest.
    folds: Vec<[f64; 3]>,
    link: f64,
}

impl Piece {
    /// For each chunk of the `rows`, `sums` has those to each cluster.
    fn new<'s>(
        partition: &Partition,
        gaps: &Gaps,
        rows: &[Row],
        sums: impl Iterator<Item = &'s [[f64; CHUNK]]>,
    ) -> Self {
        let (mut folds, mut link) = (Vec::with_capacity(rows.len()), 0.0);
        vectorized!(_ => for (rows, sums) in rows.chunks(CHUNK).zip(sums) {
            let mut codes = [LEFT_OUT; CHUNK];
            codes.iter_mut().zip(rows).for_each(|(code, &row)| *code = partition.codes[row as usize]);
            let (mut foreign, mut nearest) = ([0.0; CHUNK], [f64::INFINITY; CHUNK]);
            for ((cluster, sums), size) in (0..).zip(sums).zip(&partition.sizes) {
                for at in 0..CHUNK {
                    let is_own = codes[at] == cluster;
                    foreign[at] += if is_own { 0.0 } else { sums[at] };
                    nearest[at] = smaller(nearest[at], if is_own { f64::INFINITY } else { sums[at] * size.recip() });
                }
            }
            for (at, &row) in rows.iter().enumerate() {
                let kept = partition.of(row as usize);
                folds.push([kept.map_or(0.0, |(own, _)| sums[own][at]), foreign[at], nearest[at]]);
                if let Some((own, weight)) = kept && let Some(gaps) = gaps.get(own) {
                    link += weight * sums.iter().zip(gaps).map(|(sums, gap)| sums[at] * gap).sum::<f64>();
                }
            }
        });
        Self { folds, link }
    }

    /// What the fold of sums would give the labeling in a pass of its own.
    pub fn join<'p>(
        partition: &Partition,
        rows: &[Row],
        pieces: impl Iterator<Item = &'p Self> + Clone,
    ) -> Profile {
        let members = &partition.members().rows;
        let positions = places(members, partition.codes.len());
        let [mut own, mut foreign, mut nearest] = [(); 3].map(|()| vec![0.0; members.len()]);
        for (&row, folds) in rows.iter().zip(pieces.clone().flat_map(|piece| &piece.folds)) {
            if partition.of(row as usize).is_some() {
                let at = positions[row as usize] as usize;
                [own[at], foreign[at], nearest[at]] = *folds;
            }
        }
        Profile { own, foreign, nearest, links: vec![pieces.map(|piece| piece.link).sum()] }
    }
}
