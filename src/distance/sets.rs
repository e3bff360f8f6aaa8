//! Dense rows under a Boolean metric, with a bit for each feature.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::{Accuracy, Boolean, Comparable, Panel, Space, stride};
use crate::data::{Points, Row};
use crate::error::Result;
use crate::runtime::math::to_floats;
use crate::runtime::simd::*;
use crate::runtime::{Job, memory, spans};

/// The columns whose counts are kept in registers. A line's stride is a multiple of it.
const GROUP: usize = 16;

/// For each row, a set of features.
pub struct Sets {
    bits: Vec<u64>,
    /// Of a row.
    words: usize,
}

impl Sets {
    /// The features whose values are members.
    pub fn new(job: &Job, points: &Points, is_member: impl Fn(f64) -> bool + Sync) -> Result<Self> {
        let (words, block) = (points.p.div_ceil(64), points.block_len());
        let mut bits = memory::filled(0, points.n * words, "a bit for each value of X")?;
        let chunks = spans(0..points.n, 16 * block).zip(bits.chunks_mut(16 * block * words));
        job.map(chunks, |(chunk, bits)| {
            let mut buffer = Vec::new();
            for (rows, bits) in spans(chunk, block).zip(bits.chunks_mut(block * words)) {
                let rows = points.read(rows, &mut buffer).chunks_exact(points.p);
                vectorized!(_ => for (row, bits) in rows.zip(bits.chunks_exact_mut(words)) {
                    for (values, word) in row.chunks(64).zip(bits) {
                        for (at, &value) in values.iter().enumerate() {
                            *word |= u64::from(is_member(value)) << at;
                        }
                    }
                });
            }
            Ok(())
        })?;
        Ok(Self { bits, words })
    }

    #[inline(always)]
    fn row(&self, row: Row) -> &[u64] {
        &self.bits[row as usize * self.words..][..self.words]
    }

    /// How many features are in both sets.
    pub fn shared(&self, i: Row, j: Row) -> f64 {
        let mut count = 0;
        vectorized!(_ => for (a, b) in self.row(i).iter().zip(self.row(j)) {
            count += (a & b).count_ones();
        });
        count.into()
    }

    /// Some rows, packed to be compared with many others.
    pub fn columns(&self, columns: &[Row]) -> SetColumns<'_> {
        let mut bits = vec![[0; GROUP]; columns.len().div_ceil(GROUP) * self.words];
        for (at, &column) in columns.iter().enumerate() {
            for (out, &word) in bits[at / GROUP * self.words..].iter_mut().zip(self.row(column)) {
                out[at % GROUP] = word;
            }
        }
        SetColumns { sets: self, bits }
    }
}

pub struct SetColumns<'a> {
    sets: &'a Sets,
    /// For each group of columns, each word of them all.
    bits: Vec<[u64; GROUP]>,
}

impl SetColumns<'_> {
    /// Writes a line of [`Sets::shared`]. It may leave out the first `skip` columns.
    pub fn shared(&self, row: Row, skip: usize, line: &mut [f64]) {
        let (row, lines) = (self.sets.row(row), line.as_chunks_mut::<GROUP>().0);
        vectorized!(simd => for (group, out) in self.bits.chunks_exact(row.len()).zip(lines).skip(skip / GROUP) {
            let mut counts = [u64x8::splat(simd, 0); GROUP / LANES];
            for (&own, others) in row.iter().zip(group) {
                for (counts, others) in counts.iter_mut().zip(others.as_chunks::<LANES>().0) {
                    *counts += (u64x8::from_slice(simd, others) & own).count_ones();
                }
            }
            for (counts, out) in counts.into_iter().zip(out.as_chunks_mut::<LANES>().0) {
                store(to_floats(counts), out);
            }
        });
    }
}

pub struct BySets {
    sets: Sets,
    metric: Boolean,
    p: f64,
    sizes: Vec<f64>,
    is_coarse: bool,
}

impl BySets {
    pub fn new(job: &Job, points: &Points, metric: Boolean) -> Result<Self> {
        let sets = Sets::new(job, points, |value| value != 0.0)?;
        let sizes = Vec::from_iter((0..points.n as Row).map(|row| sets.shared(row, row)));
        let is_coarse = metric.is_coarse(points.p, &sizes);
        Ok(Self { sets, metric, p: points.p as f64, sizes, is_coarse })
    }
}

impl Space for BySets {
    fn distance(&self, i: Row, j: Row) -> f64 {
        let sizes = [i, j].map(|row| self.sizes[row as usize]);
        if i == j { 0.0 } else { self.metric.distance(self.sets.shared(i, j), sizes, self.p) }
    }

    fn panel<'s>(&'s self, columns: &'s [Row], _: Accuracy) -> Box<dyn Panel + 's> {
        let sizes = columns.iter().map(|&column| self.sizes[column as usize]).collect();
        Box::new(SetPanel { space: self, columns, packed: self.sets.columns(columns), sizes })
    }

    fn has_exact_tiles(&self) -> bool {
        true
    }

    fn has_coarse_screens(&self) -> bool {
        self.is_coarse
    }

    fn comparable(&self) -> Option<&dyn Comparable> {
        self.metric.joins_copies().then_some(self)
    }
}

impl Comparable for BySets {
    fn width(&self) -> usize {
        self.sets.words
    }

    fn hashes(&self, rows: &[Row]) -> Vec<u64> {
        rows.iter().map(|&row| FixedState::default().hash_one(self.sets.row(row))).collect()
    }

    fn are_copies(&self, i: Row, j: Row) -> bool {
        self.sets.row(i) == self.sets.row(j)
    }
}

struct SetPanel<'a> {
    space: &'a BySets,
    columns: &'a [Row],
    packed: SetColumns<'a>,
    sizes: Vec<f64>,
}

impl Panel for SetPanel<'_> {
    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (BySets { metric, p, sizes, .. }, width) = (self.space, self.columns.len());
        for (&row, line) in rows.iter().zip(out.chunks_exact_mut(stride(width))) {
            self.packed.shared(row, skip, line);
            let (own, others) = (sizes[row as usize], (&self.columns[skip..], &self.sizes[skip..]));
            metric.finish_line((row, own), others, *p, &mut line[skip..width]);
        }
        Ok(())
    }
}
