//! The tile engine: every unordered pair of some rows, once.
//!
//! The rows are cut into blocks. A worker takes the next block as its columns, and sweeps it past
//! all earlier blocks, one step behind the worker before it. So each block meets all blocks in
//! order, one at a time: a reducer needs no merging, and its sums do not depend on the threads.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aligned_vec::avec;

use super::{Accuracy, Panel, STRIP, Space, stride};
use crate::data::Row;
use crate::error::Result;
use crate::runtime::{Job, spans, threads};

/// The most blocks that one worker has in hand.
const MOST_SWEEPS: usize = 3;

/// Distances between two ranges of positions in the list of rows.
pub struct Tile<'a> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub stride: usize,
    /// A line for each row, padded to a multiple of [`STRIP`] lines.
    pub values: &'a [f64],
    pub panel: &'a dyn Panel,
}

impl Tile<'_> {
    /// The distances from the row at `position` to the columns, with their padding.
    #[inline(always)]
    pub fn line(&self, position: usize) -> &[f64] {
        &self.values[(position - self.rows.start) * self.stride..][..self.stride]
    }

    /// The distances from the row at `position` to the columns that are in `among`.
    #[inline(always)]
    pub fn part(&self, position: usize, among: Range<usize>) -> &[f64] {
        let local = |at: usize| at.clamp(self.columns.start, self.columns.end) - self.columns.start;
        &self.line(position)[local(among.start)..local(among.end.max(among.start))]
    }
}

pub trait Reducer: Sync {
    /// What is kept for a block of positions.
    type Block: Send;
    /// What is kept for a thread: scratch, or results whose order does not matter.
    type Worker: Send + Default;
    /// Whether a tile must span a whole block, of at most 192 rows, not a strip for the L1 cache.
    const WHOLE_TILES: bool = false;

    /// Whether a block meets itself before the others, to learn what it wants of them.
    const OWN_TILE_FIRST: bool = false;

    fn block(&self, positions: Range<usize>) -> Self::Block;

    fn wants(&self, _rows: &Range<usize>, _columns: &Range<usize>) -> bool {
        true
    }

    /// `rows` is `None` where a block meets itself. That tile holds both orders of each pair.
    fn visit(
        &self,
        tile: &Tile,
        rows: Option<&mut Self::Block>,
        columns: &mut Self::Block,
        worker: &mut Self::Worker,
    ) -> Result<()>;
}

pub struct Reduced<R: Reducer> {
    pub blocks: Vec<R::Block>,
    pub workers: Vec<R::Worker>,
}

pub fn reduce_pairs<R: Reducer>(
    job: &Job,
    space: &dyn Space,
    rows: &[Row],
    accuracy: Accuracy,
    reducer: &R,
) -> Result<Reduced<R>> {
    reduce_among(job, space, (rows, 0..rows.len()), accuracy, reducer)
}

/// The same for the pairs among some of the positions.
pub fn reduce_among<R: Reducer>(
    job: &Job,
    space: &dyn Space,
    (rows, among): (&[Row], Range<usize>),
    accuracy: Accuracy,
    reducer: &R,
) -> Result<Reduced<R>> {
    // Enough blocks to share among threads, whose number must not change the sums.
    let most = if R::WHOLE_TILES { 192 } else { usize::MAX };
    let least = if space.is_remote() { usize::MAX } else { 192 };
    let len = (among.len() / 24).next_multiple_of(48).max(least).min(space.block_len()).min(most);
    let slot = |span: Range<usize>| {
        Ok(Slot { state: Mutex::new(reducer.block(span.clone())), met: AtomicUsize::new(0), span })
    };
    let slots = job.map(spans(among.clone(), len), slot)?;
    job.plan(slots.len() * (slots.len() + 1) / 2);
    let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let is_whole = R::WHOLE_TILES || space.is_remote();
    let height = if is_whole { len.min(among.len()).next_multiple_of(STRIP) } else { STRIP };
    let pass = Pass { job, space, rows, accuracy, height, reducer, slots, next, failed };
    let crew = threads().min(pass.slots.len().div_ceil(2));
    let workers = job.map(0..crew, |_| pass.work(crew))?;
    let state = |slot: Slot<_>| slot.state.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Reduced { blocks: pass.slots.into_iter().map(state).collect(), workers })
}

struct Slot<B> {
    span: Range<usize>,
    state: Mutex<B>,
    /// How many blocks this one has met.
    met: AtomicUsize,
}

impl<B> Slot<B> {
    fn lock(&self) -> MutexGuard<'_, B> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Pass<'a, R: Reducer> {
    job: &'a Job,
    space: &'a dyn Space,
    rows: &'a [Row],
    accuracy: Accuracy,
    /// The rows of a tile.
    height: usize,
    reducer: &'a R,
    slots: Vec<Slot<R::Block>>,
    /// The first block that no worker has taken.
    next: AtomicUsize,
    /// Set when a worker gives up, so that the others do not wait for it.
    failed: AtomicBool,
}

/// Sets the flag unless it is forgotten: on an error or a panic.
struct Alarm<'a>(&'a AtomicBool);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A block that a worker is sweeping past the earlier ones.
struct Sweep<'a, B> {
    block: usize,
    state: MutexGuard<'a, B>,
    panel: Option<Box<dyn Panel + 'a>>,
    /// The block to meet next.
    next: usize,
}

impl<R: Reducer> Pass<'_, R> {
    fn work(&self, crew: usize) -> Result<R::Worker> {
        let alarm = Alarm(&self.failed);
        let (mut worker, len) =
            (R::Worker::default(), self.slots.first().map_or(0, |slot| slot.span.len()));
        let (mut values, mut sweeps) =
            (avec![0.0; self.height * stride(len)], Vec::<Sweep<_>>::new());
        while !self.failed.load(Ordering::Relaxed) {
            let is_due = |sweep: &Sweep<_>| {
                sweep.next == sweep.block
                    || self.slots[sweep.next].met.load(Ordering::Acquire) == sweep.block
            };
            // The newest first, since the next worker is waiting for that.
            if let Some(at) = sweeps.iter().rposition(is_due) {
                self.step(&mut sweeps[at], &mut values, &mut worker)?;
                if sweeps[at].next > sweeps[at].block {
                    self.job.advance(sweeps.remove(at).next);
                }
                continue;
            }
            // Held up by a slower worker, it takes more blocks, but not so late as to finish last.
            let is_early =
                self.next.load(Ordering::Relaxed) + MOST_SWEEPS * crew < self.slots.len();
            if sweeps.is_empty() || (sweeps.len() < MOST_SWEEPS && is_early) {
                let block = self.next.fetch_add(1, Ordering::Relaxed);
                match self.slots.get(block) {
                    Some(slot) => {
                        sweeps.push(Sweep { block, state: slot.lock(), panel: None, next: 0 })
                    }
                    None if sweeps.is_empty() => break,
                    None => {}
                }
            } else if self.space.is_remote() {
                std::thread::sleep(Duration::from_micros(200));
            } else {
                std::thread::yield_now();
            }
        }
        std::mem::forget(alarm);
        Ok(worker)
    }

    fn step<'s>(
        &'s self,
        sweep: &mut Sweep<'s, R::Block>,
        values: &mut [f64],
        worker: &mut R::Worker,
    ) -> Result<()> {
        if R::OWN_TILE_FIRST && sweep.next == 0 {
            self.meet(sweep, sweep.block, values, worker)?;
        }
        if !R::OWN_TILE_FIRST || sweep.next < sweep.block {
            self.meet(sweep, sweep.next, values, worker)?;
        }
        self.slots[sweep.next].met.store(sweep.block + 1, Ordering::Release);
        sweep.next += 1;
        Ok(())
    }

    /// Shows the reducer the tiles of the sweep's block against `other`.
    fn meet<'s>(
        &'s self,
        sweep: &mut Sweep<'s, R::Block>,
        other: usize,
        values: &mut [f64],
        worker: &mut R::Worker,
    ) -> Result<()> {
        let (columns, slot, height) =
            (&self.slots[sweep.block].span, &self.slots[other], self.height);
        if !self.reducer.wants(&slot.span, columns) {
            return Ok(());
        }
        let pack = || self.space.panel(&self.rows[columns.clone()], self.accuracy);
        let (panel, stride) =
            (sweep.panel.get_or_insert_with(pack).as_mut(), stride(columns.len()));
        let mut state = (other < sweep.block).then(|| slot.lock());
        for rows in spans(slot.span.clone(), height) {
            self.job.check()?;
            let ahead = &self.rows[rows.end..];
            self.space.prefetch(&ahead[..height.min(ahead.len())]);
            panel.fill(&self.rows[rows.clone()], values)?;
            let tile = Tile { rows, columns: columns.clone(), stride, values, panel };
            self.reducer.visit(&tile, state.as_deref_mut(), &mut sweep.state, worker)?;
        }
        Ok(())
    }
}
