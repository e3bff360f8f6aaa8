//! Order statistics of the distances, without holding them.

use std::ops::RangeInclusive;

use super::values::{Line, PairValues, Side};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{forced, spans};

impl PairValues<'_> {
    /// The distances at some `ranks`, counted from 0.
    ///
    /// Non-negative floats sort as their bits do. Each pass narrows the range of bits around each
    /// rank by a histogram, until so few values are in it that they can be collected.
    pub fn select(&self, sides: &[Side], ranks: &[usize]) -> Result<Vec<f64>> {
        let count = sides.iter().map(|&side| self.count(side)).sum();
        let mut sought: Vec<_> = ranks.iter().copied().enumerate().collect();
        sought.sort_unstable_by_key(|&(_, rank)| rank);
        let mut windows = vec![Window::new(0..=f64::MAX.to_bits(), self.typical(), count, sought)];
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
    /// (which result, its rank within the window), by rising rank.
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
        let collects = count <= if forced::shortcut(true) { COLLECTED } else { 16 };
        Self { bits, base: *binned.start(), shift, collects, ranks }
    }

    fn look(&self, line: &Line, seen: &mut Seen) {
        let values = line.values;
        let range = f64::from_bits(*self.bits.start())..=f64::from_bits(*self.bits.end());
        let takes_all = range == (0.0..=f64::MAX) && line.weights.is_none();
        if self.collects && takes_all {
            return seen.values.extend_from_slice(values);
        }
        if self.collects {
            return vectorized!(simd => each_within(simd, values, &range, #[inline(always)] |at, value| (0..line.count(at)).for_each(|_| seen.values.push(value))));
        }
        seen.counts.resize(BINS, 0);
        let counts = &mut seen.counts[..BINS];
        let bin = |value: f64| {
            ((value.to_bits().saturating_sub(self.base) >> self.shift) as usize).min(BINS - 1)
        };
        let (mut low, mut high) = seen.extent.unwrap_or((u64::MAX, 0));
        vectorized!(simd => if takes_all {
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
            let mut values = Vec::from_iter(seen.map(|seen| &seen.values[..])).concat();
            let mut done = 0;
            for &(result, rank) in &self.ranks {
                let above = &mut values[done..];
                found[result] =
                    *above.select_nth_unstable_by_key(rank - done, |value| value.to_bits()).1;
                done = rank;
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
