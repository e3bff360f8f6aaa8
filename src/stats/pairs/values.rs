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

/// The most total weight, whose pairs can be counted in 64 bits.
const MOST_WEIGHT: f64 = 4e9;

#[derive(Clone)]
pub struct PairValues<'a> {
    pub job: &'a Job,
    space: &'a dyn Space,
    accuracy: Accuracy,
    /// Sorted by cluster.
    rows: &'a [Row],
    /// For each position, where its cluster ends.
    ends: Vec<usize>,
    /// By position, if any row counts more than once.
    weights: Option<Vec<f64>>,
}

/// Some distances from one row.
pub struct Line<'a> {
    pub side: Side,
    pub values: &'a [f64],
    /// Each counts as often as the first times its own entry, or else once.
    pub weights: Option<(usize, &'a [f64])>,
}

impl Line<'_> {
    #[inline(always)]
    pub fn count(&self, at: usize) -> usize {
        self.weights.map_or(1, |(own, others)| own * others[at] as usize)
    }

    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S, term: impl Fn(f64) -> f64) -> f64 {
        match self.weights {
            Some((own, others)) => {
                own as f64 * sum_of(simd, self.values, others, |value, weight| weight * term(value))
            }
            None => sum_of(simd, self.values, self.values, |value, _| term(value)),
        }
    }
}

impl<'a> PairValues<'a> {
    /// Refuses more than `limit` rows.
    pub fn new(
        job: &'a Job,
        space: &'a dyn Space,
        partition: &'a Partition,
        accuracy: Accuracy,
        limit: usize,
    ) -> Result<Self> {
        let (members, total) = (partition.members(), partition.size());
        let (rows, n) = (&members.rows[..], members.rows.len());
        require!(
            n <= limit,
            "it ranks all pairs, so it takes at most {limit} rows, not {n}; score a sample"
        );
        require!(
            total <= MOST_WEIGHT,
            "it counts pairs, so sample_weight must sum to at most {MOST_WEIGHT:e}, not {total:e}"
        );
        let weight = |&row: &Row| partition.weights.of(row as usize);
        for (row, weight) in
            partition.weights.0.iter().flat_map(|_| rows).map(|row| (row, weight(row)))
        {
            require!(
                weight.fract() == 0.0,
                "it counts pairs, so sample_weight must be whole; row {row} has {weight}"
            );
        }
        let mut ends = Vec::with_capacity(n);
        (0..partition.k()).map(|c| members.span(c).end).for_each(|end| ends.resize(end, end));
        let weights = (total > n as f64).then(|| rows.iter().map(weight).collect());
        Ok(Self { job, space, accuracy, rows, ends, weights })
    }

    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// The same rows, each counted once.
    pub fn unweighted(&self) -> Self {
        Self { weights: None, ..self.clone() }
    }

    pub fn count(&self, side: Side) -> usize {
        let (mut start, mut total, mut within) = (0, 0, 0);
        while let Some(&end) = self.ends.get(start) {
            let weigh = |weights: &Vec<f64>| weights[start..end].iter().sum::<f64>() as usize;
            let size = self.weights.as_ref().map_or(end - start, weigh);
            (start, total, within) = (end, total + size, within + pairs_among(size));
        }
        if side == Side::Within { within } else { pairs_among(total) - within }
    }

    /// Shows `take` the distances of some `sides`, in pieces, with its thread's state. Returns
    /// the sums of what `take` returned, in a fixed order, and the states.
    pub fn scan<W: Send + Default>(
        &self,
        sides: &[Side],
        take: impl Fn(&mut W, &Line) -> [f64; 2] + Sync,
    ) -> Result<([f64; 2], Vec<W>)> {
        let reducer = Scan { pairs: self, sides, take, worker: std::marker::PhantomData };
        let reduced = reduce_pairs(self.job, self.space, self.rows, self.accuracy, &reducer)?;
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
            let (_, mut workers) = self.scan(sides, |seen: &mut Vec<Seen>, line| {
                seen.resize_with(windows.len(), Seen::default);
                windows.iter().zip(seen).for_each(|(window, seen)| window.look(line, seen));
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

fn pairs_among(count: usize) -> usize {
    count * count.saturating_sub(1) / 2
}

/// Calls `take` with the place of each of the values that lie in `range`, and the value.
#[inline(always)]
pub fn each_within<S: Simd>(
    simd: S,
    values: &[f64],
    range: &RangeInclusive<f64>,
    mut take: impl FnMut(usize, f64),
) {
    for (first, values) in (0..).step_by(64).zip(values.chunks(64)) {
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
            take(first + at, values[at]);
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
    /// The least and the greatest bits, so that a run of ties is not narrowed bit by bit.
    extent: Option<(u64, u64)>,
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

    fn look(&self, line: &Line, seen: &mut Seen) {
        let values = line.values;
        let range = f64::from_bits(*self.bits.start())..=f64::from_bits(*self.bits.end());
        if self.collects {
            return vectorized!(simd => each_within(simd, values, &range, #[inline(always)] |at, value| (0..line.count(at)).for_each(|_| seen.values.push(value))));
        }
        seen.counts.resize(BINS, 0);
        let counts = &mut seen.counts[..BINS];
        let bin = |value: f64| {
            ((value.to_bits().saturating_sub(self.base) >> self.shift) as usize).min(BINS - 1)
        };
        let (mut low, mut high) = seen.extent.unwrap_or((u64::MAX, 0));
        vectorized!(simd => if range == (0.0..=f64::MAX) && line.weights.is_none() {
            let mut bins = [0; 64];
            for values in values.chunks(bins.len()) {
                for (out, &value) in bins.iter_mut().zip(values) {
                    *out = bin(value);
                }
                for &bin in &bins[..values.len()] {
                    counts[bin % BINS] += 1;
                }
            }
            (low, high) = self.bits.clone().into_inner();
        } else {
            each_within(simd, values, &range, #[inline(always)] |at, value| {
                counts[bin(value)] += line.count(at);
                (low, high) = (low.min(value.to_bits()), high.max(value.to_bits()));
            });
        });
        seen.extent = Some((low, high));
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
        let extents = seen.clone().filter_map(|seen| seen.extent);
        let (least, most) = extents.fold((u64::MAX, 0), |a, b| (a.0.min(b.0), a.1.max(b.1)));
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
            let low = if bin == 0 { least } else { edge(bin).max(least) };
            let high = if bin == BINS - 1 { most } else { (edge(bin + 1) - 1).min(most) };
            if low == high {
                ranks.iter().for_each(|&(result, _)| found[result] = f64::from_bits(low));
            } else {
                narrower.push(Self::new(low..=high, low..=high, count, ranks));
            }
        }
    }
}

struct Scan<'a, F, W> {
    pairs: &'a PairValues<'a>,
    sides: &'a [Side],
    take: F,
    worker: std::marker::PhantomData<fn() -> W>,
}

impl<W: Send + Default, F: Fn(&mut W, &Line) -> [f64; 2] + Sync> Reducer for Scan<'_, F, W> {
    type Block = [f64; 2];
    type Worker = W;

    fn block(&self, _: Range<usize>) -> [f64; 2] {
        [0.0; 2]
    }

    fn wants(&self, rows: &Range<usize>, columns: &Range<usize>) -> bool {
        self.sides.iter().any(|side| match side {
            Side::Within => self.pairs.ends[rows.end - 1] > columns.start,
            Side::Between => self.pairs.ends[rows.start] < columns.end,
        })
    }

    fn visit(
        &self,
        tile: &Tile,
        _: Option<&mut [f64; 2]>,
        sums: &mut [f64; 2],
        worker: &mut W,
    ) -> Result<()> {
        let mut show = |line: Line| {
            let [a, b] = (self.take)(worker, &line);
            *sums = [sums[0] + a, sums[1] + b];
        };
        for i in tile.rows.clone() {
            let (end, weights) = (self.pairs.ends[i], self.pairs.weights.as_ref());
            let own = weights.map_or(1, |weights| weights[i] as usize);
            for &side in self.sides {
                let among = if side == Side::Within { i + 1..end } else { end..usize::MAX };
                let (first, values) = (tile.columns_from(among.start).start, tile.part(i, among));
                if !values.is_empty() {
                    let weights = weights.map(|weights| (own, &weights[first..][..values.len()]));
                    show(Line { side, values, weights });
                }
                if own > 1 && side == Side::Within && tile.columns.contains(&i) {
                    // The pairs of the row's copies.
                    show(Line { side, values: &[0.0], weights: Some((pairs_among(own), &[1.0])) });
                }
            }
        }
        Ok(())
    }
}
