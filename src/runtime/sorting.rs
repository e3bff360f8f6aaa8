//! Sorting, and dividing in two, among threads.

use std::cmp::Ordering;

use super::{Job, join, spans, threads};
use crate::error::Result;

/// Fewer items are sorted by one thread, too quickly to hold up a cancellation.
const SHORT: usize = 1 << 16;

impl Job {
    /// An unstable sort. The standard one is about twice as fast as rayon's, so threads only
    /// share out the halves. Where equal items end up depends on the threads.
    pub fn sort_by<T: Send + Sync + Copy>(
        &self,
        items: &mut [T],
        order: impl Fn(&T, &T) -> Ordering + Sync + Copy,
    ) -> Result<()> {
        self.sort_in_pieces(items, (items.len() / threads()).max(SHORT), order)
    }

    fn sort_in_pieces<T: Send + Sync + Copy>(
        &self,
        items: &mut [T],
        piece: usize,
        order: impl Fn(&T, &T) -> Ordering + Sync + Copy,
    ) -> Result<()> {
        self.check()?;
        if items.len() < SHORT {
            items.sort_unstable_by(order);
            return Ok(());
        }
        let mut sample: Vec<T> = items.iter().copied().step_by(items.len() / 255).collect();
        let pivot = *sample.select_nth_unstable_by(127, order).1;
        let middle = self.divide(
            items,
            (piece, items.len() / 8),
            |item| order(item, &pivot).is_lt(),
            order,
        )?;
        let (low, high) = items.split_at_mut(middle);
        let order = &order;
        let sort = |items| self.sort_in_pieces(items, piece, *order);
        let (low, high) = join(|| sort(low), || sort(high));
        low.and(high)
    }

    /// Moves the items that are low to the front, and returns their number. If that leaves a side
    /// with no more than `few`, it halves them by `order` instead, which takes a few times as long.
    /// A task takes at least a `piece` of them.
    pub fn divide<T: Send>(
        &self,
        items: &mut [T],
        (piece, few): (usize, usize),
        is_low: impl Fn(&T) -> bool + Sync,
        order: impl Fn(&T, &T) -> Ordering,
    ) -> Result<usize> {
        let len = items.len();
        let mut middle;
        if len < 2 * piece {
            middle = partition(items, &is_low);
        } else {
            let piece = len.div_ceil(len / piece);
            let counts =
                self.map(items.chunks_mut(piece), |items| Ok(partition(items, &is_low)))?;
            middle = counts.iter().sum();
            let pieces = spans(0..len, piece).zip(counts);
            let early =
                pieces.clone().flat_map(|(span, low)| span.start + low..span.end.min(middle));
            let late = pieces.flat_map(|(span, low)| span.start.max(middle)..span.start + low);
            early.zip(late).for_each(|(high, low)| items.swap(high, low));
        }
        if middle.min(len - middle) <= few {
            middle = len / 2;
            items.select_nth_unstable_by(middle, order);
        }
        Ok(middle)
    }
}

fn partition<T>(items: &mut [T], is_low: &impl Fn(&T) -> bool) -> usize {
    let mut middle = 0;
    for at in 0..items.len() {
        let is_low = is_low(&items[at]);
        items.swap(at, middle);
        middle += usize::from(is_low);
    }
    middle
}
