//! Some of one side's distances, sorted, and the counts of those below and above the other side's.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::grid::{Grid, REGION_BITS};
use super::values::{Line, PairValues, Side};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{memory, threads};

/// Values whose places are looked up together.
const BUNCH: usize = 64;

/// The held distances in one range of values.
pub struct Slab {
    /// Those below the top of the range, sorted, then a vector of infinities.
    values: Vec<f64>,
    /// How many equal the top. Any number may, so they are only counted.
    at_top: usize,
    /// From the smallest value to the largest.
    range: RangeInclusive<f64>,
    grid: Grid,
    /// Where each cell starts in `values`.
    starts: Vec<u32>,
    /// If rows have weights, the pairs that lie before each place, and at last all of them.
    before: Vec<usize>,
}

impl Slab {
    pub fn collect(
        pairs: &PairValues,
        side: Side,
        range: RangeInclusive<f64>,
        most: usize,
    ) -> Result<Self> {
        let (all, top) =
            (Mutex::new(memory::reserve(most + LANES, "a slab of distances")?), *range.end());
        let (_, workers) = pairs.scan(&[side], |(found, at_top): &mut (Vec<f64>, usize), line| {
            vectorized!(simd => each_within(simd, line.values, &range, |_, value| if value < top { found.push(value) } else { *at_top += 1 }));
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
        memory::probe(
            if pairs.is_weighted() { 24 } else { 8 } * values.len(),
            "the distances that wait to be ranked",
        )?;
        let grid = Grid::new(&values, 0);
        let starts = grid.starts(pairs.job, &values)?;
        let mut slab = Self { grid, values, at_top, range: low..=high, starts, before: Vec::new() };
        slab.values.extend([f64::INFINITY; LANES]);
        if pairs.is_weighted() {
            slab.before = slab.weigh(pairs, side)?;
        }
        Ok(slab)
    }

    /// A second pass adds each pair's weight at the first place of its value.
    fn weigh(&self, pairs: &PairValues, side: Side) -> Result<Vec<usize>> {
        let len = self.values.len() - LANES + 2;
        let mut weights = memory::reserve(len, "the weights of a slab of distances")?;
        weights.resize_with(len, AtomicUsize::default);
        pairs.scan(&[side], |(): &mut (), line| {
            let (mut values, mut counts, mut places) = ([0.0; BUNCH], [0; BUNCH], [[0; 2]; BUNCH]);
            vectorized!(simd => for (first, all) in (0..).step_by(BUNCH).zip(line.values.chunks(BUNCH)) {
                let mut len = 0;
                for at in set_bits(within(simd, all, &self.range)) {
                    (values[len], counts[len], len) = (all[at], line.count(first + at), len + 1);
                }
                let places = self.all_places(simd, &values[..len], &mut places);
                places.iter().for_each(|places| memory::prefetch_index(&weights, places[0] + 1));
                for (places, &count) in places.iter().zip(&counts) {
                    weights[places[0] + 1].fetch_add(count, Relaxed);
                }
            });
            [0.0; 2]
        })?;
        let mut total = 0;
        let add = |weight: AtomicUsize| {
            total += weight.into_inner();
            total
        };
        Ok(weights.into_iter().map(add).collect())
    }

    /// [`Self::places`] of a bunch. It fetches ahead in two steps: first the values' cells, and then
    /// the places that the cells name.
    #[inline(always)]
    fn all_places<'o, S: Simd>(
        &self,
        simd: S,
        values: &[f64],
        out: &'o mut [[usize; 2]; BUNCH],
    ) -> &'o [[usize; 2]] {
        let out = &mut out[..values.len()];
        for ([cell, _], &value) in out.iter_mut().zip(values) {
            *cell = self.grid.cell(value);
            memory::prefetch_index(&self.starts, *cell);
        }
        for start in out.iter().map(|&[cell, _]| self.starts[cell] as usize) {
            memory::prefetch_index(&self.values, start);
            memory::prefetch_index(&self.values, start + LANES - 1);
        }
        for (out, &value) in out.iter_mut().zip(values) {
            *out = self.places(simd, value, out[0]);
        }
        out
    }

    /// How many of its values are smaller than one within its range, and how many are not larger.
    #[inline(always)]
    fn places<S: Simd>(&self, simd: S, value: f64, cell: usize) -> [usize; 2] {
        let (start, end) = (self.starts[cell] as usize, self.starts[cell + 1] as usize);
        let [smaller, not_larger] = if end - start <= LANES {
            let next = load(simd, &self.values[start..]);
            [
                next.simd_lt(value).to_bitmask().count_ones() as usize,
                next.simd_le(value).to_bitmask().count_ones() as usize,
            ]
        } else if self.values[start] == self.values[end - 1] {
            [self.values[start] < value, self.values[start] <= value]
                .map(|all| usize::from(all) * (end - start))
        } else {
            let values = &self.values[start..end];
            [
                values.partition_point(|&other| other < value),
                values.partition_point(|&other| other <= value),
            ]
        };
        [
            start + smaller,
            start + not_larger + if value == *self.range.end() { self.at_top } else { 0 },
        ]
    }

    /// How many pairs its values stand for.
    #[inline(always)]
    fn pairs(&self) -> usize {
        self.before.last().copied().unwrap_or(self.values.len() - LANES + self.at_top)
    }
}

/// One thread's count of the slab's values below and above the streamed ones.
#[derive(Default)]
pub struct Ranker {
    totals: [u128; 2],
    /// For each region of the slab.
    queues: Vec<Queue>,
}

/// Values that wait until enough of them can share the cost of bringing their region into the cache.
struct Queue {
    values: Vec<f64>,
    /// How many pairs each stands for, if rows have weights.
    counts: Vec<usize>,
}

impl Ranker {
    pub fn rank(&mut self, slab: &Slab, line: &Line) {
        if self.queues.is_empty() {
            let start = |region: usize| {
                slab.starts[(region << REGION_BITS).min(slab.starts.len() - 1)] as usize
            };
            let queue = |region| {
                let room = 64 + (start(region + 1) - start(region)) / threads().max(2);
                Queue { values: Vec::with_capacity(room), counts: Vec::new() }
            };
            self.queues = (0..=slab.starts.len() >> REGION_BITS).map(queue).collect();
        }
        let (low, high) = slab.range.clone().into_inner();
        vectorized!(simd => {
            each_within(simd, line.values, &slab.range, #[inline(always)] |at, value| {
                let queue = &mut self.queues[slab.grid.cell(value) >> REGION_BITS];
                if queue.values.len() == queue.values.capacity() {
                    queue.flush(slab, &mut self.totals);
                }
                queue.values.push(value);
                if line.weights.is_some() {
                    queue.counts.push(line.count(at));
                }
            });
            self.totals[0] += line.count_where(simd, |value| value > high) * slab.pairs() as u128;
            self.totals[1] += line.count_where(simd, |value| value < low) * slab.pairs() as u128;
        });
    }

    /// The pairs in which the slab's value is the smaller, and those in which it is the larger.
    pub fn finish(mut self, slab: &Slab) -> [u128; 2] {
        self.queues.iter_mut().for_each(|queue| queue.flush(slab, &mut self.totals));
        self.totals
    }
}

impl Queue {
    #[inline(never)]
    fn flush(&mut self, slab: &Slab, totals: &mut [u128; 2]) {
        let mut places = [[0; 2]; BUNCH];
        vectorized!(simd => for (first, values) in (0..).step_by(BUNCH).zip(self.values.chunks(BUNCH)) {
            let places = slab.all_places(simd, values, &mut places);
            if self.counts.is_empty() {
                totals[0] += places.iter().map(|places| places[0]).sum::<usize>() as u128;
                totals[1] += places.iter().map(|places| slab.pairs() - places[1]).sum::<usize>() as u128;
                continue;
            }
            let before = |place: usize| slab.before[place.min(slab.before.len() - 1)];
            for (&[smaller, not_larger], &count) in places.iter().zip(&self.counts[first..]) {
                totals[0] += count as u128 * before(smaller) as u128;
                totals[1] += count as u128 * (slab.pairs() - before(not_larger)) as u128;
            }
        });
        self.values.clear();
        self.counts.clear();
    }
}
