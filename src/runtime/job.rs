//! Parallel loops that can be cancelled and watched.
//!
//! They use the rayon pool that the caller is running in. Outside a pool they stay on the calling
//! thread, so rayon's global pool, which hangs after `fork`, is never started.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::error::{Error, Result};

/// So many quick steps are worth a task.
const RUN: usize = 1 << 14;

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

    /// Applies a quick `change` to every item.
    pub fn update<T: Send>(&self, items: &mut [T], change: impl Fn(&mut T) + Sync) -> Result<()> {
        let of_run = |items: &mut [T]| {
            items.iter_mut().for_each(&change);
            Ok(())
        };
        self.map(items.chunks_mut(RUN), of_run).map(drop)
    }
}

/// `item` of each of `0..len`, where that is quick.
pub fn tabulate<T: Send>(len: usize, item: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let mut items = Vec::new();
    append(&mut items, len, item);
    items
}

/// [`tabulate`] at the end of some `items`. The first write to a page of memory costs more than
/// most items do, so threads share even those that are constants.
pub fn append<T: Send>(items: &mut Vec<T>, len: usize, item: impl Fn(usize) -> T + Sync) {
    if len >= 2 * RUN && threads() > 1 {
        items.par_extend((0..len).into_par_iter().with_min_len(RUN).map(&item));
    } else {
        items.extend((0..len).map(item));
    }
}

thread_local! {
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
}

/// How many threads the running code may use.
pub fn threads() -> usize {
    let index = rayon::current_thread_index().filter(|_| !IS_ALONE.get());
    index.map_or(1, |_| rayon::current_num_threads())
}

/// Runs all of `task` on this thread, which meanwhile takes up no other.
pub fn alone<T>(task: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_ALONE.set(self.0);
        }
    }
    let _restore = Restore(IS_ALONE.replace(true));
    task()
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
