//! Switches with which tests and benchmarks force a kernel or an algorithm.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use strum::{EnumString, FromRepr, VariantNames};

/// The widest instruction set that may be used.
#[derive(Clone, Copy, PartialEq, EnumString, FromRepr, VariantNames)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Kernel {
    Best,
    Avx2,
    Baseline,
}

#[derive(Clone, Copy, PartialEq, EnumString, FromRepr, VariantNames)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Route {
    /// Whatever suits the size of the input.
    Auto,
    /// The general algorithm, on tiles.
    Plain,
    /// Every shortcut that is valid, even where it does not pay.
    Fast,
}

static KERNEL: AtomicU8 = AtomicU8::new(0);
static ROUTE: AtomicU8 = AtomicU8::new(0);

pub fn force(kernel: Kernel, route: Route) {
    KERNEL.store(kernel as u8, Relaxed);
    ROUTE.store(route as u8, Relaxed);
}

#[inline]
pub fn kernel() -> Kernel {
    Kernel::from_repr(KERNEL.load(Relaxed)).unwrap_or(Kernel::Best)
}

/// Whether to take a valid shortcut, given whether it `pays` on this input.
pub fn shortcut(pays: bool) -> bool {
    match Route::from_repr(ROUTE.load(Relaxed)) {
        Some(Route::Plain) => false,
        Some(Route::Fast) => true,
        _ => pays,
    }
}

/// Whether to take a route for small inputs, which would hide the others from tests that force them.
pub fn is_auto() -> bool {
    ROUTE.load(Relaxed) == Route::Auto as u8
}
