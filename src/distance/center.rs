//! The origin and the unit in which a panel multiplies rows.

use super::Coordinates;
use crate::data::{Block, Real, Row, widened, with_block};
use crate::runtime::math::flushed;
use crate::runtime::simd::*;

pub struct Center {
    point: Vec<f64>,
    /// The same, if rows can be centred without leaving single precision.
    single: Vec<f32>,
    /// A power of two that brings the coordinates into the range of the products.
    pub scale: f64,
}

impl Center {
    /// For products in `E`. In each feature it is the median of three medians of three of the
    /// `rows`, which a few outliers do not move.
    pub fn new<E: Real>(all: Coordinates, rows: &[Row]) -> Self {
        let Coordinates { values, p, magnitude, .. } = all;
        let median = |[a, b, c]: [f64; 3]| larger(smaller(a, b), smaller(larger(a, b), c));
        let mut point = vec![0.0; p];
        vectorized!(_ => with_block!(values, values => {
            let row = |at: usize| &values[all.span(rows[(2 * at + 1) * rows.len() / 18])][..point.len()];
            let [a, b, c, d, e, f, g, h, i] = std::array::from_fn(row);
            for (at, out) in point.iter_mut().enumerate() {
                let of = |[a, b, c]: [&[_]; 3]| median([widened(a[at]), widened(b[at]), widened(c[at])]);
                *out = median([of([a, d, g]), of([b, e, h]), of([c, f, i])]);
            }
        }));
        let is_single = size_of::<E>() == 4;
        let exponent = magnitude.max(1e-100).log2().ceil();
        let stays = is_single && matches!(values, Block::Single(_)) && exponent.abs() < 64.0;
        let single = if stays { point.iter().map(|&x| x as f32).collect() } else { Vec::new() };
        Self { point, single, scale: if is_single { (40.0 - exponent).exp2() } else { 1.0 } }
    }

    /// Writes a row's offset from it, times the scale and a power of two. Returns the squared norm
    /// of that, to within p/16 + 16 roundings of `E`.
    #[inline(always)]
    pub fn offsets<S: Simd, E: Real>(
        &self,
        simd: S,
        row: Block,
        factor: f64,
        out: &mut [E],
    ) -> f64 {
        let scale = self.scale * factor;
        match row {
            Block::Single(values) if size_of::<E>() == 4 && !self.single.is_empty() => {
                write::<S, f32x16<S>, E>(simd, values, &self.single, scale, out)
            }
            block => with_block!(block, values => {
                write::<S, f64x8<S>, E>(simd, values, &self.point, scale, out)
            }),
        }
    }
}

/// (`values` − `center`) · `scale`, worked out in the precision of `V`.
#[inline(always)]
fn write<S: Simd, V: SimdFloat<S, Element: Real>, E: Real>(
    simd: S,
    values: &[impl Real],
    center: &[V::Element],
    scale: f64,
    out: &mut [E],
) -> f64 {
    // Smaller offsets change a square by far less than its users allow for underflow.
    let least = if size_of::<E>() == 4 { 1e-19 } else { 1e-160 } / scale.abs();
    let leasts = V::splat(simd, Real::narrow(least));
    let (whole, factor) =
        (values.len() - values.len() % V::LEN, V::splat(simd, Real::narrow(scale)));
    let mut sums = [V::splat(simd, Real::narrow(0.0)); 2];
    let chunks = values.chunks_exact(V::LEN).zip(center.chunks_exact(V::LEN));
    for ((values, center), out) in chunks.zip(out.chunks_exact_mut(V::LEN)) {
        let values = V::from_fn(
            simd,
            #[inline(always)]
            |lane| Real::narrow(values[lane].into()),
        );
        let offsets = flushed(values - V::from_slice(simd, center), leasts) * factor;
        // Two chains in turn hide the latency.
        sums = [sums[1], offsets.mul_add(offsets, sums[0])];
        out.iter_mut()
            .zip(offsets.as_slice())
            .for_each(|(out, &offset)| *out = Real::narrow(offset.into()));
    }
    let mut norm: f64 = (sums[0] + sums[1]).reduce_sum().into();
    for ((&value, &center), out) in
        values[whole..].iter().zip(&center[whole..]).zip(&mut out[whole..])
    {
        let gap = widened(value) - widened(center);
        let offset = if gap.abs() < least { 0.0 } else { gap } * scale;
        (*out, norm) = (Real::narrow(offset), norm + offset * offset);
    }
    norm
}
