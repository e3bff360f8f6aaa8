//! How many threads a call gets, and the pools that hold them.
//!
//! The locks here are only taken with the GIL held, so `fork` never finds one locked.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// threadpoolctl's limit, or 0 for none.
static LIMIT: AtomicUsize = AtomicUsize::new(0);
/// The pools that no call is using, and the process that they belong to.
static IDLE: Mutex<(u32, Vec<ThreadPool>)> = Mutex::new((0, Vec::new()));
static CORES: Mutex<Option<(Instant, usize)>> = Mutex::new(None);
const MOST_IDLE: usize = 4;

fn from_environment() -> Option<usize> {
    let read = |name| {
        std::env::var(name).ok()?.split(',').next()?.trim().parse().ok().filter(|&count| count > 0)
    };
    ["RAYON_NUM_THREADS", "OMP_NUM_THREADS"].into_iter().filter_map(read).min()
}

/// The threads for `n_jobs`, where −1 is all, −2 all but one, and so on. Affinity, container
/// quotas and threadpoolctl bound it. The environment bounds it unless it is a positive number.
#[pyfunction]
pub fn thread_count(py: Python, n_jobs: Option<isize>) -> usize {
    recent_thread_count(py, n_jobs, Duration::ZERO)
}

/// The same by cores that were counted at most `age` ago. Reading the quota takes 30 µs.
pub fn recent_thread_count(_: Python, n_jobs: Option<isize>, age: Duration) -> usize {
    let counted = &mut *CORES.lock().unwrap_or_else(PoisonError::into_inner);
    counted.take_if(|(when, _)| when.elapsed() >= age);
    let count = || (Instant::now(), std::thread::available_parallelism().map_or(1, usize::from));
    let cores = counted.get_or_insert_with(count).1;
    let allowed = Some(LIMIT.load(Relaxed))
        .filter(|&limit| limit > 0)
        .map_or(cores, |limit| limit.min(cores));
    let default = from_environment().map_or(allowed, |count| count.min(allowed));
    match n_jobs {
        Some(count @ 1..) => count.unsigned_abs().min(allowed),
        Some(count) => (default + 1).saturating_sub(count.unsigned_abs()).clamp(1, default),
        None => default,
    }
}

/// threadpoolctl restores a limit by setting the count that it read, so the count that there would
/// be anyway means no limit.
#[pyfunction]
pub fn set_thread_limit(py: Python, limit: usize) {
    LIMIT.store(0, Relaxed);
    LIMIT.store(if limit == thread_count(py, None) { 0 } else { limit }, Relaxed);
}

/// A pool for one call alone, so that calls from several Python threads do not queue up.
pub fn borrow_pool(_: Python, threads: usize) -> Result<ThreadPool> {
    let (owner, idle) = &mut *IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    if std::mem::replace(owner, std::process::id()) != *owner {
        // After a fork the threads are gone, and dropping their pools would touch their locks.
        std::mem::forget(std::mem::take(idle));
    }
    if let Some(at) = idle.iter().position(|pool| pool.current_num_threads() == threads) {
        return Ok(idle.remove(at));
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|at| format!("clusval-{at}"))
        .build();
    pool.map_err(|error| Error::Memory(format!("{threads} threads cannot be started: {error}")))
}

pub fn return_pool(_: Python, pool: ThreadPool) {
    let (_, idle) = &mut *IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    idle.insert(0, pool);
    idle.truncate(MOST_IDLE);
}
