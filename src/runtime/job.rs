//! Parallel loops that can be cancelled and watched.
//!
//! They use the rayon pool that the caller is running in. Outside a pool they stay on the calling
//! thread, so rayon's global pool, which hangs after `fork`, is never started.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::error::{Error, Result};

/// The state that one call shares with whoever waits for it.
#[derive(Default)]
pub struct Job {
    cancelled: AtomicBool,
    planned: AtomicUsize,
    done: AtomicUsize,
}

impl Job {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails once the job is cancelled. Long loops call it every few milliseconds.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn plan(&self, steps: usize) {
        self.planned.fetch_add(steps, Relaxed);
    }

    pub fn advance(&self, steps: usize) {
        self.done.fetch_add(steps, Relaxed);
    }

    /// The steps done, and the steps planned so far.
    pub fn progress(&self) -> (usize, usize) {
        (self.done.load(Relaxed), self.planned.load(Relaxed))
    }

    /// Runs `task` on every item in parallel. Results keep the items' order, and the error is
    /// that of the first item to have one, so neither depends on the number of threads.
    pub fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if rayon::current_thread_index().is_none() {
            // Only small calls run outside a pool, and nobody watches those.
            return items.into_iter().map(task).collect();
        }
        let items: Vec<I> = items.into_iter().collect();
        self.plan(items.len());
        let step = |item| {
            self.check()?;
            task(item).inspect(|_| self.advance(1))
        };
        if items.len() < 2 || threads() == 1 {
            return items.into_iter().map(step).collect();
        }
        let results: Vec<_> = items.into_par_iter().with_max_len(1).map(step).collect();
        results.into_iter().collect()
    }

    /// An unstable sort. The standard one is about twice as fast as rayon's, so threads only
    /// share out the halves, until those are short enough not to hold up a cancellation.
    pub fn sort_by<T: Send + Copy>(
        &self,
        items: &mut [T],
        order: impl Fn(&T, &T) -> Ordering + Sync + Copy,
    ) -> Result<()> {
        self.check()?;
        if items.len() < 1 << 16 {
            items.sort_unstable_by(order);
            return Ok(());
        }
        let mut sample: Vec<T> = items.iter().copied().step_by(items.len() / 255).collect();
        let pivot = *sample.select_nth_unstable_by(127, order).1;
        let middle = divide(items, |item| order(item, &pivot).is_lt(), order);
        let (low, high) = items.split_at_mut(middle);
        let order = &order;
        let (low, high) = join(|| self.sort_by(low, *order), || self.sort_by(high, *order));
        low.and(high)
    }
}

/// Moves the items that are low to the front, and returns their number. If that leaves a side
/// nearly empty, it halves them by `order` instead, which takes a few times as long.
pub fn divide<T>(
    items: &mut [T],
    is_low: impl Fn(&T) -> bool,
    order: impl Fn(&T, &T) -> Ordering,
) -> usize {
    let (len, mut middle) = (items.len(), 0);
    for at in 0..len {
        let is_low = is_low(&items[at]);
        items.swap(at, middle);
        middle += usize::from(is_low);
    }
    if middle.min(len - middle) <= len / 8 {
        middle = len / 2;
        items.select_nth_unstable_by(middle, order);
    }
    middle
}

/// How many threads the running code may use.
pub fn threads() -> usize {
    rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads())
}

pub fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    if threads() > 1 { rayon::join(a, b) } else { (a(), b()) }
}

/// `range` cut into consecutive pieces of `len`, the last one shorter.
pub fn spans(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let end = range.end;
    range.step_by(len).map(move |start| start..end.min(start + len))
}
