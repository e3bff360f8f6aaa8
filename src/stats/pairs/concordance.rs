//! How the distances within clusters rank against those between them.

use std::ops::RangeInclusive;
use std::sync::{Mutex, PoisonError};

use super::values::{BOTH, PairValues, Side, each_within};
use crate::distance::Accuracy;
use crate::error::{Result, undefined};
use crate::runtime::math::SHIFT;
use crate::runtime::simd::*;
use crate::runtime::{forced, memory, threads};
use crate::stats::Clustering;

/// Ranking takes a pass for each slab, so beyond one slab its time grows as n⁴.
const MOST_RANKED_ROWS: usize = 100_000;
const MOST_SELECTED_ROWS: usize = 10_000_000;
/// Cells of a slab that fit in the L2 cache together, as a power of two.
const REGION_BITS: u32 = 14;
/// The most distances that are held at once.
const SLAB: usize = 32_000_000;

/// Of all (within, between) pairs of distances: those where the within one is smaller, or larger.
#[derive(Clone, Copy, Default)]
pub struct Concordance {
    pub concordant: u128,
    pub discordant: u128,
}

impl Clustering<'_, '_> {
    /// How far the sum of the within distances is above the least that so many distances can
    /// have, and below the most.
    pub fn within_margins(&self) -> Result<[f64; 2]> {
        let pairs = PairValues::new(
            self.job,
            self.data()?.space()?,
            &self.partition,
            Accuracy::Sum,
            MOST_SELECTED_ROWS,
        )?;
        let (within, between) = (pairs.count(Side::Within), pairs.count(Side::Between));
        let cuts = pairs.select(BOTH, &[within - 1, between])?;
        // Each margin is what the pairs on the wrong side of its cut overshoot by, so nothing cancels.
        let (margins, _) = pairs.scan(BOTH, |(): &mut (), side, values| {
            let sign = if side == Side::Within { 1.0 } else { -1.0 };
            vectorized!(simd => [
                sum_of(simd, values, values, |value, _| larger(sign * (value - cuts[0]), 0.0)),
                sum_of(simd, values, values, |value, _| larger(sign * (cuts[1] - value), 0.0)),
            ])
        })?;
        if margins[0] + margins[1] <= 1e-7 * within as f64 * cuts[0] {
            return undefined("all distances are equal");
        }
        Ok(margins)
    }

    pub fn concordance(&self) -> Result<Concordance> {
        let count = || {
            let pairs = PairValues::new(
                self.job,
                self.data()?.space()?,
                &self.partition,
                Accuracy::Exact,
                MOST_RANKED_ROWS,
            )?;
            Ok(if pairs.count(Side::Within) <= pairs.count(Side::Between) {
                let [concordant, discordant] = compare(&pairs, Side::Within, Side::Between)?;
                Concordance { concordant, discordant }
            } else {
                let [discordant, concordant] = compare(&pairs, Side::Between, Side::Within)?;
                Concordance { concordant, discordant }
            })
        };
        self.cache.concordance.get(count).copied()
    }
}

/// How often a distance of `held` is smaller than one of `streamed`, and how often larger.
fn compare(pairs: &PairValues, held: Side, streamed: Side) -> Result<[u128; 2]> {
    let (count, others) = (pairs.count(held), pairs.count(streamed));
    if count > 1 << 16 {
        let (own, other) = (extent(pairs, held)?, extent(pairs, streamed)?);
        if own.end() < other.start() || other.end() < own.start() {
            let all = count as u128 * others as u128;
            return Ok(if own.end() < other.start() { [all, 0] } else { [0, all] });
        }
    }
    let size = if forced::shortcut(true) { SLAB } else { 1000 };
    let ranks: Vec<usize> = (size..count).step_by(size).collect();
    let mut tops = if ranks.is_empty() { Vec::new() } else { pairs.select(&[held], &ranks)? };
    tops.push(f64::MAX);
    tops.dedup();
    let (mut totals, mut bottom) = ([0; 2], 0.0);
    for top in tops {
        let slab = Slab::collect(pairs, held, bottom..=top, size.min(count))?;
        let (_, workers) = pairs.scan(&[streamed], |ranker: &mut Ranker, _, values| {
            ranker.rank(&slab, values);
            [0.0; 2]
        })?;
        for mut ranker in workers {
            (0..ranker.waiting.len()).for_each(|region| ranker.flush(&slab, region));
            totals = [totals[0] + ranker.totals[0], totals[1] + ranker.totals[1]];
        }
        bottom = top.next_up();
    }
    Ok(totals)
}

fn extent(pairs: &PairValues, side: Side) -> Result<RangeInclusive<f64>> {
    let widen = |a: (f64, f64), b: (f64, f64)| (smaller(a.0, b.0), larger(a.1, b.1));
    let (_, workers) = pairs.scan(&[side], |seen: &mut Option<(f64, f64)>, _, values| {
        let extent = vectorized!(simd => (least(simd, values), greatest(simd, values)));
        *seen = Some(widen(seen.unwrap_or(extent), extent));
        [0.0; 2]
    })?;
    let (low, high) = workers.into_iter().flatten().fold((f64::INFINITY, 0.0), widen);
    Ok(low..=high)
}

/// The held distances in one range of values.
struct Slab {
    /// Those below the top of the range, sorted, then a vector of infinities.
    values: Vec<f64>,
    /// How many equal the top. Any number may, so they are only counted.
    at_top: usize,
    /// From the smallest value to the largest.
    range: RangeInclusive<f64>,
    /// Equal cells of the range, and where each starts in `values`.
    scale: f64,
    starts: Vec<u32>,
}

impl Slab {
    fn collect(
        pairs: &PairValues,
        side: Side,
        range: RangeInclusive<f64>,
        most: usize,
    ) -> Result<Self> {
        let (all, top) =
            (Mutex::new(memory::reserve(most + LANES, "a slab of distances")?), *range.end());
        let (_, workers) = pairs.scan(&[side], |(found, at_top): &mut (Vec<f64>, usize), _, values| {
            vectorized!(simd => each_within(simd, values, &range, |value| if value < top { found.push(value) } else { *at_top += 1 }));
            if found.len() > 1 << 15 {
                all.lock().unwrap_or_else(PoisonError::into_inner).append(found);
            }
            [0.0; 2]
        })?;
        let (mut values, mut at_top) =
            (all.into_inner().unwrap_or_else(PoisonError::into_inner), 0);
        for (found, count) in workers {
            values.extend(found);
            at_top += count;
        }
        pairs.job.sort_by(&mut values, |a, b| a.to_bits().cmp(&b.to_bits()))?;
        let low = values.first().copied().unwrap_or(top);
        let high = values.last().copied().filter(|_| at_top == 0).unwrap_or(top);
        let cells = values.len() + 1;
        let scale = if high > low { (cells as f64 / (high - low)).min(f64::MAX) } else { 0.0 };
        memory::probe(8 * cells, "the distances that wait to be ranked")?;
        let starts = memory::filled(0, cells + 2, "the index of a slab of distances")?;
        let mut slab = Self { values, at_top, range: low..=high, scale, starts };
        for at in 0..slab.values.len() {
            let cell = slab.cell(slab.values[at]);
            slab.starts[cell + 1] = at as u32 + 1;
        }
        (1..cells + 2)
            .for_each(|cell| slab.starts[cell] = slab.starts[cell].max(slab.starts[cell - 1]));
        slab.values.extend([f64::INFINITY; LANES]);
        Ok(slab)
    }

    fn len(&self) -> usize {
        self.values.len() - LANES + self.at_top
    }

    #[inline(always)]
    fn cell(&self, value: f64) -> usize {
        ((value - self.range.start()) * self.scale + SHIFT).to_bits() as u32 as usize
    }
}

/// One thread's count of the slab's values below and above the streamed ones.
#[derive(Default)]
struct Ranker {
    totals: [u128; 2],
    /// For each region of the slab, the values that fall in it. They wait until enough of them
    /// can share the cost of bringing it into the cache.
    waiting: Vec<Vec<f64>>,
}

impl Ranker {
    fn rank(&mut self, slab: &Slab, values: &[f64]) {
        if self.waiting.is_empty() {
            let start = |region: usize| {
                slab.starts[(region << REGION_BITS).min(slab.starts.len() - 1)] as usize
            };
            let room = |region| {
                Vec::with_capacity(64 + (start(region + 1) - start(region)) / threads().max(2))
            };
            self.waiting = (0..=slab.starts.len() >> REGION_BITS).map(room).collect();
        }
        let mut inside = 0;
        let above = vectorized!(simd => {
            each_within(simd, values, &slab.range, #[inline(always)] |value| {
                let region = slab.cell(value) >> REGION_BITS;
                if self.waiting[region].len() == self.waiting[region].capacity() {
                    self.flush(slab, region);
                }
                self.waiting[region].push(value);
                inside += 1;
            });
            sum_of(simd, values, values, |value, _| f64::from(value > *slab.range.end())) as usize
        });
        self.totals[0] += (above * slab.len()) as u128;
        self.totals[1] += ((values.len() - above - inside) * slab.len()) as u128;
    }

    #[inline(never)]
    fn flush(&mut self, slab: &Slab, region: usize) {
        let waiting = &mut self.waiting[region];
        let (mut smaller, mut not_larger) = (0, 0);
        vectorized!(simd => for (at, &value) in waiting.iter().enumerate() {
            // Fetch ahead in two steps: first a value's cell, then the place that the cell names.
            if let Some(&[soon, .., later]) = waiting.get(at + 16..at + 32) {
                memory::prefetch_index(&slab.starts, slab.cell(later));
                let start = slab.starts[slab.cell(soon)] as usize;
                memory::prefetch_index(&slab.values, start);
                memory::prefetch_index(&slab.values, start + LANES - 1);
            }
            let cell = slab.cell(value);
            let (start, end) = (slab.starts[cell] as usize, slab.starts[cell + 1] as usize);
            if end - start <= LANES {
                let next = load(simd, &slab.values[start..]);
                smaller += start + next.simd_lt(value).to_bitmask().count_ones() as usize;
                not_larger += start + next.simd_le(value).to_bitmask().count_ones() as usize;
            } else if slab.values[start] == slab.values[end - 1] {
                smaller += if slab.values[start] < value { end } else { start };
                not_larger += if slab.values[start] <= value { end } else { start };
            } else {
                smaller += start + slab.values[start..end].partition_point(|&other| other < value);
                not_larger += start + slab.values[start..end].partition_point(|&other| other <= value);
            }
            not_larger += if value == *slab.range.end() { slab.at_top } else { 0 };
        });
        self.totals[0] += smaller as u128;
        self.totals[1] += (waiting.len() * slab.len() - not_larger) as u128;
        waiting.clear();
    }
}
