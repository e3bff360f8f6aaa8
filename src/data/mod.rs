//! Validated inputs.

mod dissimilarities;
mod labels;
mod layouts;
mod linkage;
mod memberships;
mod partition;
mod points;
mod ranks;
mod sparse;

pub use dissimilarities::Dissimilarities;
pub use labels::{Encoded, Label, Labels, extent};
pub use linkage::{Linkage, Step};
pub use memberships::Memberships;
pub use partition::{LEFT_OUT, Members, Noise, Partition, Weights};
pub use points::{Points, Values};
pub use ranks::places;
pub use sparse::Csr;

/// The number of a row of the data.
pub type Row = u32;

/// The most rows that any input may have.
pub const MAX_ROWS: usize = Row::MAX as usize - 1;

/// What arrays hold: `f32` or `f64`.
pub trait Real: fearless_simd::SimdFloatElement + Into<f64> + Send + Sync + 'static {
    const EPSILON: f64;
    fn narrow(value: f64) -> Self;
}

impl Real for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }
}

/// A value that is not finite, in the words that scikit-learn's users match.
fn spell(value: f64) -> &'static str {
    if value.is_nan() { "NaN" } else { "infinity" }
}
