//! Sums by slot.

use std::ops::AddAssign;

/// How many accumulators each of `slots` should have, for so many `items`. Additions to one place
/// wait for each other, which takes longer than the rest where labels are sorted or few.
pub fn ways(slots: usize, items: usize) -> usize {
    if slots <= 2048 && items >= 64 * slots { 4 } else { 1 }
}

/// The sum of the values in each slot. `item` gives the slot and the value of each of `count`.
#[inline(always)]
pub fn tally<T: AddAssign + Copy + Default>(
    slots: usize,
    count: usize,
    item: impl Fn(usize) -> (usize, T),
) -> Vec<T> {
    let ways = ways(slots, count);
    let mut sums = vec![T::default(); slots * ways];
    for at in 0..count {
        let (slot, value) = item(at);
        sums[(at & (ways - 1)) * slots + slot] += value;
    }
    merge_ways(sums, ways)
}

/// The sum of `ways` tables that lie one after the other.
pub fn merge_ways<T: AddAssign + Copy>(mut sums: Vec<T>, ways: usize) -> Vec<T> {
    let slots = sums.len() / ways;
    let (first, others) = sums.split_at_mut(slots);
    for other in others.chunks(slots.max(1)) {
        first.iter_mut().zip(other).for_each(|(sum, &other)| *sum += other);
    }
    sums.truncate(slots);
    sums
}

/// The sums, slot by slot, of the totals of some chunks.
pub fn add_up<T: AddAssign>(chunks: Vec<Vec<T>>) -> Vec<T> {
    let add = |mut total: Vec<T>, chunk: Vec<T>| {
        total.iter_mut().zip(chunk).for_each(|(total, part)| *total += part);
        total
    };
    chunks.into_iter().reduce(add).unwrap_or_default()
}
