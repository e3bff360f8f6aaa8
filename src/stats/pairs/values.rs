//! The distances of all pairs as two streams, within and between clusters, and their order
//! statistics. Nothing here holds all of them.

use std::ops::{Range, RangeInclusive};

use crate::data::{Partition, Row};
use crate::distance::{Accuracy, Reducer, Space, Tile, reduce_pairs};
use crate::error::Result;
use crate::require;
use crate::runtime::simd::*;
use crate::runtime::{Job, spans};

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Within,
    Between,
}

pub const BOTH: &[Side] = &[Side::Within, Side::Between];

pub struct PairValues<'a> {
    pub job: &'a Job,
    space: &'a dyn Space,
    accuracy: Accuracy,
    /// Sorted by cluster, each as often as its weight says.
    rows: Vec<Row>,
    /// For each position, where its cluster ends.
    ends: Vec<usize>,
}

impl<'a> PairValues<'a> {
    /// Refuses more than `limit` rows.
    pub fn new(
        job: &'a Job,
        space: &'a dyn Space,
        partition: &Partition,
        accuracy: Accuracy,
        limit: usize,
    ) -> Result<Self> {
        let n = partition.size();
        require!(
            n <= limit as f64,
            "it ranks all pairs, so it takes at most {limit} rows, not {n}; score a sample"
        );
        let (members, mut rows, mut ends) = (partition.members(), Vec::new(), Vec::new());
        for cluster in 0..partition.k() {
            for &row in members.of(cluster) {
                let weight = partition.weights.of(row as usize);
                require!(
                    weight.fract() == 0.0,
                    "it counts pairs, so sample_weight must be whole; row {row} has {weight}"
                );
                rows.resize(rows.len() + weight as usize, row);
            }
            ends.resize(rows.len(), rows.len());
        }
        Ok(Self { job, space, accuracy, rows, ends })
    }

    pub fn count(&self, side: Side) -> usize {
        let n = self.rows.len();
        (0..n)
            .map(|at| if side == Side::Within { self.ends[at] - at - 1 } else { n - self.ends[at] })
            .sum()
    }

    /// Shows `take` the distances of some `sides`, in pieces, with its thread's state. Returns
    /// the sums of what `take` returned, in a fixed order, and the states.
    pub fn scan<W: Send + Default>(
        &self,
        sides: &[Side],
        take: impl Fn(&mut W, Side, &[f64]) -> [f64; 2] + Sync,
    ) -> Result<([f64; 2], Vec<W>)> {
        let reducer = Scan { ends: &self.ends, sides, take, worker: std::marker::PhantomData };
        let reduced = reduce_pairs(self.job, self.space, &self.rows, self.accuracy, &reducer)?;
        Ok((
            reduced.blocks.iter().fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]),
            reduced.workers,
        ))
    }

    /// The distances at some rising `ranks`, counted from 0.
    ///
    /// Non-negative floats sort as their bits do. Each pass narrows the range of bits around each
    /// rank by a histogram, until so few values are in it that they can be collected.
    pub fn select(&self, sides: &[Side], ranks: &[usize]) -> Result<Vec<f64>> {
        let count = sides.iter().map(|&side| self.count(side)).sum();
        let mut windows = vec![Window::new(
            0..=f64::MAX.to_bits(),
            self.typical(),
            count,
            ranks.iter().copied().enumerate().collect(),
        )];
        let mut found = vec![0.0; ranks.len()];
        while !windows.is_empty() {
            let (_, mut workers) = self.scan(sides, |seen: &mut Vec<Seen>, _, values| {
                seen.resize_with(windows.len(), Seen::default);
                windows.iter().zip(seen).for_each(|(window, seen)| window.look(values, seen));
                [0.0; 2]
            })?;
            workers.retain(|seen| !seen.is_empty());
            let mut narrower = Vec::new();
            for (at, window) in windows.iter().enumerate() {
                window.narrow(workers.iter().map(|seen| &seen[at]), &mut found, &mut narrower);
            }
            windows = narrower;
        }
        Ok(found)
    }

    /// A range of bits that holds most distances, going by a few of them.
    fn typical(&self) -> RangeInclusive<u64> {
        let n = self.rows.len();
        let partners = spans(0..n, n.div_ceil(32))
            .flat_map(|span| [(span.start, span.end - 1), (span.start, n - 1 - span.start)]);
        let distances = partners
            .map(|(i, j)| self.space.distance(self.rows[i], self.rows[j]))
            .filter(|&distance| distance > 0.0);
        let (low, high) = distances.fold((f64::MAX, 0.0), |(low, high), distance| {
            (smaller(low, distance), larger(high, distance))
        });
        (smaller(low, high) / 8.0).to_bits()..=(high * 2.0).to_bits()
    }
}

/// Calls `take` with each of the values that lie in `range`.
#[inline(always)]
pub fn each_within<S: Simd>(
    simd: S,
    values: &[f64],
    range: &RangeInclusive<f64>,
    mut take: impl FnMut(f64),
) {
    for values in values.chunks(64) {
        let (chunks, rest) = values.as_chunks::<LANES>();
        let mut mask = 0;
        for (at, chunk) in chunks.iter().enumerate() {
            let chunk = load(simd, chunk);
            mask |= (chunk.simd_ge(*range.start()) & chunk.simd_le(*range.end())).to_bitmask()
                << (at * LANES);
        }
        for (at, value) in (chunks.len() * LANES..).zip(rest) {
            mask |= u64::from(range.contains(value)) << at;
        }
        for at in set_bits(mask) {
            take(values[at]);
        }
    }
}

const BINS: usize = 1 << 12;
/// The most values that a window collects.
const COLLECTED: usize = 1 << 20;

/// A range of bits that holds some of the ranks that are sought.
struct Window {
    bits: RangeInclusive<u64>,
    /// Bin b starts at `base + (b << shift)`. The first and the last also take what lies beyond.
    base: u64,
    shift: u32,
    collects: bool,
    /// (which result, its rank within the window).
    ranks: Vec<(usize, usize)>,
}

#[derive(Default)]
struct Seen {
    counts: Vec<usize>,
    values: Vec<f64>,
}

impl Window {
    fn new(
        bits: RangeInclusive<u64>,
        binned: RangeInclusive<u64>,
        count: usize,
        ranks: Vec<(usize, usize)>,
    ) -> Self {
        let shift = ((binned.end() - binned.start()) / BINS as u64 + 1).next_power_of_two().ilog2();
        let collects = count <= if crate::runtime::forced::shortcut(true) { COLLECTED } else { 16 };
        Self { bits, base: *binned.start(), shift, collects, ranks }
    }

    fn look(&self, values: &[f64], seen: &mut Seen) {
        let range = f64::from_bits(*self.bits.start())..=f64::from_bits(*self.bits.end());
        if self.collects {
            return vectorized!(simd => each_within(simd, values, &range, |value| seen.values.push(value)));
        }
        seen.counts.resize(BINS, 0);
        let counts = &mut seen.counts[..BINS];
        let bin = |value: f64| {
            ((value.to_bits().saturating_sub(self.base) >> self.shift) as usize).min(BINS - 1)
        };
        vectorized!(simd => if range == (0.0..=f64::MAX) {
            let mut bins = [0; 64];
            for values in values.chunks(bins.len()) {
                for (out, &value) in bins.iter_mut().zip(values) {
                    *out = bin(value);
                }
                for &bin in &bins[..values.len()] {
                    counts[bin % BINS] += 1;
                }
            }
        } else {
            each_within(simd, values, &range, |value| counts[bin(value)] += 1);
        });
    }

    /// Settles the window's ranks, or passes them on to narrower windows.
    fn narrow<'a>(
        &self,
        seen: impl Iterator<Item = &'a Seen> + Clone,
        found: &mut [f64],
        narrower: &mut Vec<Self>,
    ) {
        if self.collects {
            let mut values: Vec<f64> = seen.flat_map(|seen| &seen.values).copied().collect();
            for &(result, rank) in &self.ranks {
                found[result] = *values.select_nth_unstable_by(rank, f64::total_cmp).1;
            }
            return;
        }
        let mut below = 0;
        for bin in 0..BINS {
            let count: usize = seen.clone().map(|seen| seen.counts[bin]).sum();
            let inside =
                self.ranks.iter().filter(|(_, rank)| (below..below + count).contains(rank));
            let ranks: Vec<_> = inside.map(|&(result, rank)| (result, rank - below)).collect();
            below += count;
            if ranks.is_empty() {
                continue;
            }
            let edge = |bin: usize| self.base + ((bin as u64) << self.shift);
            let low = if bin == 0 { *self.bits.start() } else { edge(bin) };
            let high = if bin == BINS - 1 {
                *self.bits.end()
            } else {
                (edge(bin + 1) - 1).min(*self.bits.end())
            };
            if low == high {
                ranks.iter().for_each(|&(result, _)| found[result] = f64::from_bits(low));
            } else {
                narrower.push(Self::new(low..=high, low..=high, count, ranks));
            }
        }
    }
}

struct Scan<'a, F, W> {
    ends: &'a [usize],
    sides: &'a [Side],
    take: F,
    worker: std::marker::PhantomData<fn() -> W>,
}

impl<W: Send + Default, F: Fn(&mut W, Side, &[f64]) -> [f64; 2] + Sync> Reducer for Scan<'_, F, W> {
    type Block = [f64; 2];
    type Worker = W;

    fn block(&self, _: Range<usize>) -> [f64; 2] {
        [0.0; 2]
    }

    fn wants(&self, rows: &Range<usize>, columns: &Range<usize>) -> bool {
        self.sides.iter().any(|side| match side {
            Side::Within => self.ends[rows.end - 1] > columns.start,
            Side::Between => self.ends[rows.start] < columns.end,
        })
    }

    fn visit(
        &self,
        tile: &Tile,
        _: Option<&mut [f64; 2]>,
        sums: &mut [f64; 2],
        worker: &mut W,
    ) -> Result<()> {
        for i in tile.rows.clone() {
            for &side in self.sides {
                let values = tile.part(
                    i,
                    if side == Side::Within {
                        i + 1..self.ends[i]
                    } else {
                        self.ends[i]..usize::MAX
                    },
                );
                if !values.is_empty() {
                    let [a, b] = (self.take)(worker, side, values);
                    *sums = [sums[0] + a, sums[1] + b];
                }
            }
        }
        Ok(())
    }
}
