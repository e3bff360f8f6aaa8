//! Sums by slot.

use std::ops::AddAssign;

/// How many accumulators each of `slots` should have, for so many `items`. Additions to one place
/// wait for each other, which takes longer than the rest where labels are sorted or few.
pub fn ways(slots: usize, items: usize) -> usize {
    if slots <= 2048 && items >= 16 * slots.max(16) { 4 } else { 1 }
}

/// A sum for each slot, kept in several [`ways`].
#[derive(Default)]
pub struct Tally<T> {
    sums: Vec<T>,
    slots: usize,
    /// Where the table of each of four items in turn starts.
    starts: [usize; 4],
}

impl<T: AddAssign + Copy + Default> Tally<T> {
    pub fn new(slots: usize, items: usize) -> Self {
        Self::with_ways(slots, ways(slots, items))
    }

    pub fn with_ways(slots: usize, ways: usize) -> Self {
        let starts = std::array::from_fn(|at| (at & (ways - 1)) * slots);
        Self { sums: vec![T::default(); slots * ways], slots, starts }
    }

    /// `item` gives the slot and the value of each of `count`.
    #[inline(always)]
    pub fn add(&mut self, count: usize, item: impl Fn(usize) -> (usize, T)) {
        let (sums, starts) = (&mut self.sums[..], self.starts);
        let mut add = |at: usize, start: usize| {
            let (slot, value) = item(at);
            sums[start + slot] += value;
        };
        for first in (0..count - count % 4).step_by(4) {
            (0..4).for_each(|way| add(first + way, starts[way]));
        }
        (count - count % 4..count).for_each(|at| add(at, 0));
    }

    pub fn into_sums(mut self) -> Vec<T> {
        let (first, others) = self.sums.split_at_mut(self.slots);
        for other in others.chunks(self.slots.max(1)) {
            first.iter_mut().zip(other).for_each(|(sum, &other)| *sum += other);
        }
        self.sums.truncate(self.slots);
        self.sums
    }
}

/// A whole [`Tally`] at once.
#[inline(always)]
pub fn tally<T: AddAssign + Copy + Default>(
    slots: usize,
    count: usize,
    item: impl Fn(usize) -> (usize, T),
) -> Vec<T> {
    let mut sums = Tally::new(slots, count);
    sums.add(count, item);
    sums.into_sums()
}

/// The sums, slot by slot, of the totals of some chunks. Those may lack their last slots.
pub fn add_up<T: AddAssign>(chunks: Vec<Vec<T>>) -> Vec<T> {
    let add = |mut total: Vec<T>, mut chunk: Vec<T>| {
        total.extend(chunk.drain(total.len().min(chunk.len())..));
        total.iter_mut().zip(chunk).for_each(|(total, part)| *total += part);
        total
    };
    chunks.into_iter().reduce(add).unwrap_or_default()
}
