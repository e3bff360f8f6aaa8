//! Values that threads share.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::Result;

/// A result that is computed when it is first asked for.
pub struct Lazy<T>(OnceLock<Result<T>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Lazy<T> {
    /// `compute` runs outside the lock: under it, parallel work could steal a task that asks for
    /// the same value, and deadlock.
    pub fn get(&self, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
        let result = self.0.get().unwrap_or_else(|| {
            let computed = compute();
            self.0.get_or_init(|| computed)
        });
        result.as_ref().map_err(Clone::clone)
    }

    /// The value, if it is there already.
    pub fn peek(&self) -> Option<&T> {
        self.0.get()?.as_ref().ok()
    }

    pub fn is_set(&self) -> bool {
        self.0.get().is_some()
    }

    /// Supplies the value, unless it is already there.
    pub fn set(&self, value: T) {
        self.0.get_or_init(|| Ok(value));
    }
}

/// The best distance that any thread has found. Non-negative floats sort as their bits do.
pub struct Bound(AtomicU64);

impl Bound {
    pub fn new(value: f64) -> Self {
        Self(AtomicU64::new(value.to_bits()))
    }

    #[inline]
    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    /// Returns whether it moved, as does [`Self::raise`].
    #[inline]
    pub fn lower(&self, value: f64) -> bool {
        value < self.get() && value.to_bits() < self.0.fetch_min(value.to_bits(), Relaxed)
    }

    #[inline]
    pub fn raise(&self, value: f64) -> bool {
        value > self.get() && value.to_bits() > self.0.fetch_max(value.to_bits(), Relaxed)
    }
}
