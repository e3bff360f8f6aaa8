//! Allocations that fail with an error. An ordinary one would abort the process.

pub use prefetch_index::prefetch_index;

use super::append;
use crate::error::{Error, Result};

/// An empty vector with room for `len` items. `what` names them in the error.
pub fn reserve<T>(len: usize, what: &str) -> Result<Vec<T>> {
    let mut items = Vec::new();
    grow(&mut items, len, what)?;
    Ok(items)
}

/// Makes room for `more` items.
pub fn grow<T>(items: &mut Vec<T>, more: usize, what: &str) -> Result<()> {
    items.try_reserve(more).map_err(|_| too_many::<T>(items.len() as f64 + more as f64, what))
}

fn too_many<T>(len: f64, what: &str) -> Error {
    let gigabytes = len * size_of::<T>() as f64 / 1e9;
    Error::Memory(format!("{what} would take {gigabytes:.2} GB, which cannot be allocated"))
}

/// Zeros for threads to overwrite. Fresh pages are zero already, so this saves a pass over them.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize, what: &str) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| too_many::<T>(len as f64, what))
}

/// `len` copies of `value`. Unlike [`zeroed`], all threads map its pages, and each only once even
/// if it is read before it is written.
pub fn filled<T: Copy + Send + Sync>(value: T, len: usize, what: &str) -> Result<Vec<T>> {
    let mut items = reserve(len, what)?;
    append(&mut items, len, |_| value);
    Ok(items)
}

/// The parts one after the other. Each is freed once it is copied.
pub fn concat<T>(parts: Vec<Vec<T>>, what: &str) -> Result<Vec<T>> {
    let (len, mut parts) = (parts.iter().map(Vec::len).sum::<usize>(), parts.into_iter());
    let mut items = parts.next().unwrap_or_default();
    let more = len - items.len();
    grow(&mut items, more, what)?;
    parts.for_each(|part| items.extend(part));
    Ok(items)
}

/// Fails unless `bytes` could be allocated now. It stands guard over many smaller allocations.
pub fn probe(bytes: usize, what: &str) -> Result<()> {
    // A process without this much to spare is lost anyway, and small calls must stay quick.
    if bytes < 1 << 20 {
        return Ok(());
    }
    reserve::<u8>(bytes, what).map(|room| drop(std::hint::black_box(room)))
}

/// Starts to bring the values into the cache.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    let mut at = 0;
    while at < values.len() {
        prefetch_index(values, at);
        at += 64 / size_of::<T>();
    }
    prefetch_index(values, values.len().saturating_sub(1));
}

/// Starts to bring in `len` values that a pass will reach a little after those at `start`. A loop
/// that does much for each value otherwise reads memory at half its speed.
#[inline(always)]
pub fn read_ahead<T>(values: &[T], start: usize, len: usize) {
    let mut at = 0;
    while at < len {
        prefetch_index(values, start + at + 4096 / size_of::<T>());
        at += 64 / size_of::<T>();
    }
}
