//! The tile engine: every unordered pair of some rows, once.
//!
//! The rows are cut into blocks. Each block meets all blocks in order, one at a time: a reducer
//! needs no merging, and its sums do not depend on the threads. A tile is due once it is the turn
//! of both its blocks, and any worker may take it.
//!
//! If all start at the first block, the pass is a wave, and only a few are packed at a time. But a
//! wave takes long to reach all workers. So a small pass goes in rounds, as a tournament does: each
//! block starts at another, and goes on from the last to the first.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aligned_vec::{AVec, avec};

use super::{Accuracy, Panel, STRIP, Space, Tile, stride};
use crate::data::Row;
use crate::error::Result;
use crate::runtime::{Job, alone, spans, threads};

/// Blocks for each worker that may be packed as columns at once.
const OPEN: usize = 3;
/// With more rows, a wave keeps enough workers busy.
const MOST_IN_ROUNDS: usize = 6144;
/// In place of the turn of a block that a worker has as its columns.
const TAKEN: usize = usize::MAX;
/// The most rows in a block under [`Reducer::WHOLE_TILES`].
pub const WHOLE_LEN: usize = 192;

pub trait Reducer: Sync {
    /// What is kept for a block of positions.
    type Block: Send;
    /// What is kept for a thread: scratch, or results whose order does not matter. A thread's
    /// next tile may be of any blocks.
    type Worker: Send + Default;
    /// Whether a tile must span a whole block, not a strip for the L1 cache.
    const WHOLE_TILES: bool = false;

    /// Whether a block meets itself before the others, to learn what it wants of them.
    const OWN_TILE_FIRST: bool = false;

    /// Whether each block must meet the others from the first on.
    const FROM_FIRST: bool = Self::OWN_TILE_FIRST;

    /// Whether it keeps nothing for a tile's rows. No block of columns then waits for another.
    const COLUMNS_ONLY: bool = false;

    fn block(&self, positions: Range<usize>) -> Self::Block;

    fn wants(&self, _rows: &Range<usize>, _columns: &Range<usize>) -> bool {
        true
    }

    /// `rows` is `None` under [`Self::COLUMNS_ONLY`], and where a block meets itself. There, the
    /// columns before the tile's first row hold arbitrary numbers.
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
    // Enough blocks to share among threads. Their number must not change the sums, but what passes
    // a screen is settled exactly.
    let (blocks, most) = match accuracy.is_screen() {
        true => (16 * threads(), space.screen_len()),
        false => (96, space.block_len()),
    };
    let most = if R::WHOLE_TILES { most.min(WHOLE_LEN) } else { most };
    let least = if space.fills_whole_tiles() {
        most
    } else if space.has_long_rows() {
        96
    } else {
        192
    };
    let len = (among.len() / blocks).next_multiple_of(48).max(least).min(most);
    let slot = |span: Range<usize>| {
        let (state, panel) = (Mutex::new(reducer.block(span.clone())), Mutex::new(None));
        Ok(Slot { span, state, panel, turn: AtomicUsize::new(0) })
    };
    let slots = job.map(spans(among.clone(), len), slot)?;
    job.plan(slots.len() * (slots.len() + 1) / 2);
    let (oldest, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let is_whole = R::WHOLE_TILES || space.fills_whole_tiles();
    let height = if is_whole { len.min(among.len()).next_multiple_of(STRIP) } else { STRIP };
    let pass = Pass { job, space, rows, accuracy, height, reducer, slots, oldest, failed };
    let is_split = space.splits_tiles() && pass.slots.len() < 8 * threads();
    let crew = if is_split { 1 } else { threads().min(pass.slots.len().div_ceil(2)) };
    let taken = AtomicUsize::new(0);
    // A screen has as many blocks as its threads need.
    let is_small = !accuracy.is_screen() && among.len() <= MOST_IN_ROUNDS;
    let in_rounds = is_small && space.panels_stay_cached(among.len()) && !R::FROM_FIRST;
    let work = || match (R::COLUMNS_ONLY, in_rounds) {
        (true, _) => pass.work_by_columns(&taken),
        (false, true) => pass.work_in_rounds(&taken),
        (false, false) => pass.work_as_wave(crew),
    };
    // A worker that waited for help with its tile could start another, which would wait for it.
    let workers = job.map(0..crew, |_| if crew == 1 { work() } else { alone(work) })?;
    let state = |slot: Slot<_>| slot.state.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Reduced { blocks: pass.slots.into_iter().map(state).collect(), workers })
}

/// Aligned, so that workers on neighbouring blocks share no cache line.
#[repr(align(128))]
struct Slot<'a, B> {
    span: Range<usize>,
    state: Mutex<B>,
    /// Its rows as columns, while it sweeps past the earlier blocks.
    panel: Mutex<Option<Box<dyn Panel + 'a>>>,
    /// The block that it meets next in a wave, or else its next round.
    turn: AtomicUsize,
}

/// Nobody waits for it: the turns already keep the workers apart.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Pass<'a, R: Reducer> {
    job: &'a Job,
    space: &'a dyn Space,
    rows: &'a [Row],
    accuracy: Accuracy,
    /// The rows that are filled at once.
    height: usize,
    reducer: &'a R,
    slots: Vec<Slot<'a, R::Block>>,
    /// The first block that has not met itself yet.
    oldest: AtomicUsize,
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

impl<R: Reducer> Pass<'_, R> {
    fn work_as_wave(&self, crew: usize) -> Result<R::Worker> {
        let alarm = Alarm(&self.failed);
        let (mut worker, mut values, mut last) = (R::Worker::default(), self.tile(), 0);
        while !self.failed.load(Ordering::Relaxed) {
            let oldest = self.oldest.load(Ordering::Relaxed);
            let open = oldest..self.slots.len().min(oldest + OPEN * crew);
            if open.is_empty() {
                break;
            }
            // It keeps to the columns that it has in its cache. Near the end, the tile with the
            // longest chain after it goes first, so that all workers finish together.
            let stays = crew == 1 || open.end < self.slots.len();
            let own = self.due(last).filter(|_| stays);
            let due = own.or_else(|| match stays {
                true => open.filter_map(|block| self.due(block)).next(),
                false => {
                    open.filter_map(|block| self.due(block)).min_by_key(|tile| tile.0 + tile.1)
                }
            });
            let Some((other, block)) = due else {
                match self.space.is_remote() {
                    true => std::thread::sleep(Duration::from_micros(200)),
                    false => std::thread::yield_now(),
                }
                continue;
            };
            let turn = &self.slots[block].turn;
            if turn.compare_exchange(other, TAKEN, Ordering::Acquire, Ordering::Relaxed).is_ok() {
                self.step(other, block, &mut values, &mut worker)?;
                last = block;
            }
        }
        std::mem::forget(alarm);
        Ok(worker)
    }

    /// In round r, the blocks meet whose numbers add up to r, in a circle. It counts the tiles as
    /// `taken`, from the middle outwards, so that each waits only for those of a round ago.
    fn work_in_rounds(&self, taken: &AtomicUsize) -> Result<R::Worker> {
        let (alarm, count) = (Alarm(&self.failed), self.slots.len());
        let (mut worker, mut values) = (R::Worker::default(), self.tile());
        loop {
            // Every two rounds have one tile more than there are blocks.
            let ticket = taken.fetch_add(1, Ordering::Relaxed);
            let (middle, at) = (ticket / (count + 1), ticket % (count + 1));
            let (round, step) = match at.checked_sub(count / 2 + 1) {
                None => (2 * middle, at),
                Some(step) => (2 * middle + 1, step),
            };
            if round >= count {
                break;
            }
            let blocks = [middle + count - step, round - middle + step].map(|at| at % count);
            let turns = blocks.map(|block| &self.slots[block].turn);
            while turns.iter().any(|turn| turn.load(Ordering::Acquire) < round) {
                if self.failed.load(Ordering::Relaxed) {
                    return Ok(worker);
                }
                std::thread::yield_now();
            }
            let [a, b] = blocks;
            self.meet(a.min(b), a.max(b), &mut values, &mut worker)?;
            turns.iter().for_each(|turn| turn.store(round + 1, Ordering::Release));
            self.job.advance(1);
        }
        std::mem::forget(alarm);
        Ok(worker)
    }

    /// Takes whole blocks of columns, the longest sweeps first, and counts them as `taken`.
    fn work_by_columns(&self, taken: &AtomicUsize) -> Result<R::Worker> {
        let alarm = Alarm(&self.failed);
        let (mut worker, mut values) = (R::Worker::default(), self.tile());
        while !self.failed.load(Ordering::Relaxed)
            && let Some(block) =
                self.slots.len().checked_sub(taken.fetch_add(1, Ordering::Relaxed) + 1)
        {
            for other in 0..=block {
                self.meet(other, block, &mut values, &mut worker)?;
            }
            lock(&self.slots[block].panel).take();
            self.job.advance(block + 1);
        }
        std::mem::forget(alarm);
        Ok(worker)
    }

    fn tile(&self) -> AVec<f64> {
        avec![0.0; self.height * stride(self.slots.first().map_or(0, |slot| slot.span.len()))]
    }

    /// The rows' block and the columns' block of the next tile of these columns, if it is due.
    fn due(&self, block: usize) -> Option<(usize, usize)> {
        let turn = |block: usize| self.slots[block].turn.load(Ordering::Acquire);
        let other = turn(block);
        (other <= block && turn(other) == block).then_some((other, block))
    }

    fn step(
        &self,
        other: usize,
        block: usize,
        values: &mut [f64],
        worker: &mut R::Worker,
    ) -> Result<()> {
        if R::OWN_TILE_FIRST && other == 0 {
            self.meet(block, block, values, worker)?;
        }
        if !R::OWN_TILE_FIRST || other < block {
            self.meet(other, block, values, worker)?;
        }
        if other == block {
            lock(&self.slots[block].panel).take();
            self.oldest.store(block + 1, Ordering::Relaxed);
            self.job.advance(block + 1);
        } else {
            self.slots[other].turn.store(block + 1, Ordering::Release);
        }
        self.slots[block].turn.store(other + 1, Ordering::Release);
        Ok(())
    }

    /// Shows the reducer the tiles of `other` as rows against `block` as columns.
    fn meet(
        &self,
        other: usize,
        block: usize,
        values: &mut [f64],
        worker: &mut R::Worker,
    ) -> Result<()> {
        let (own, slot, height) = (&self.slots[block], &self.slots[other], self.height);
        let (columns, stride) = (&own.span, stride(own.span.len()));
        if !self.reducer.wants(&slot.span, columns) {
            return Ok(());
        }
        let (mut panel, mut own) = (lock(&own.panel), lock(&own.state));
        let pack = || self.space.panel(&self.rows[columns.clone()], self.accuracy);
        let panel = panel.get_or_insert_with(pack).as_mut();
        let mut state = (other < block && !R::COLUMNS_ONLY).then(|| lock(&slot.state));
        for rows in spans(slot.span.clone(), height) {
            self.job.check()?;
            let ahead = &self.rows[rows.end..];
            panel.expect(&ahead[..height.min(ahead.len())]);
            let skip = rows.start.saturating_sub(columns.start);
            panel.fill_after(skip, &self.rows[rows.clone()], values)?;
            let shown = if R::WHOLE_TILES { height } else { STRIP };
            for (rows, values) in spans(rows, shown).zip(values.chunks(shown * stride)) {
                let tile = Tile { rows, columns: columns.clone(), stride, values, panel };
                self.reducer.visit(&tile, state.as_deref_mut(), &mut own, worker)?;
            }
        }
        Ok(())
    }
}
