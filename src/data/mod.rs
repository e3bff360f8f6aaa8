//! Validated inputs.

mod adjacency;
mod dissimilarities;
mod labels;
mod layouts;
mod linkage;
mod memberships;
mod partition;
mod points;
mod ranks;
mod sparse;

pub use adjacency::Adjacency;
pub use dissimilarities::{Dissimilarities, as_distance};
pub use labels::{Encoded, Label, Labels, extent};
pub use linkage::{Branch, Linkage, Step};
pub use memberships::Memberships;
pub use partition::{LEFT_OUT, Members, NOISE_LABEL, Noise, Partition, Weights, by_labels};
pub(crate) use points::with_block;
pub use points::{Block, Points, Values};
pub use ranks::places;
pub use sparse::Csr;

/// The number of a row of the data.
pub type Row = u32;

/// The most rows that any input may have.
pub const MAX_ROWS: usize = Row::MAX as usize - 1;

/// What arrays hold: `f32` or `f64`.
pub trait Real:
    fearless_simd::SimdFloatElement + bytemuck::Zeroable + Into<f64> + Send + Sync + 'static
{
    const EPSILON: f64;
    fn narrow(value: f64) -> Self;
    /// It is not finite if any of the values is not.
    fn largest_magnitude(values: &[Self]) -> f64;
}

macro_rules! real {
    ($($float:ident),+) => {$(
        impl Real for $float {
            const EPSILON: f64 = $float::EPSILON as f64;

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as Self
            }

            fn largest_magnitude(values: &[Self]) -> f64 {
                // As integers, infinity and NaN sort above every finite magnitude.
                let bits = vectorized!(_ => {
                    let mut largest = 0;
                    for value in values {
                        largest = value.abs().to_bits().max(largest);
                    }
                    largest
                });
                Self::from_bits(bits).into()
            }
        }
    )+};
}
real!(f32, f64);

#[inline(always)]
pub fn widened(value: impl Real) -> f64 {
    value.into()
}

/// A value that is not finite, in the words that scikit-learn's users match.
fn spell(value: f64) -> &'static str {
    if value.is_nan() { "NaN" } else { "infinity" }
}
