//! The origin and the unit in which a panel multiplies rows.

use std::ops::Range;

use crate::data::{Block, Real, Row, widened, with_block};
use crate::runtime::memory;
use crate::runtime::simd::*;

/// Row-major rows, none of whose coordinates is larger than the `magnitude`.
#[derive(Clone, Copy)]
pub struct Coordinates<'a> {
    pub values: Block<'a>,
    pub p: usize,
    /// From the start of a row to that of the next.
    step: usize,
    magnitude: f64,
}

impl<'a> Coordinates<'a> {
    #[inline(always)]
    pub fn new(values: Block<'a>, p: usize, magnitude: f64) -> Self {
        Self { values, p, step: p, magnitude }
    }

    /// The same rows in some of their features.
    pub fn slice(self, features: Range<usize>) -> Self {
        let values = match self.values {
            Block::Single(values) => Block::Single(&values[features.start..]),
            Block::Double(values) => Block::Double(&values[features.start..]),
        };
        Self { values, p: features.len(), ..self }
    }

    #[inline(always)]
    pub fn load(&self, row: Row, out: &mut [f64]) {
        with_block!(self.values, values => {
            let values = &values[row as usize * self.step..][..self.p];
            // For a short row, a call to `memcpy` would cost more than the copy.
            if self.p <= 4 {
                (0..4).filter(|&f| f < self.p).for_each(|f| out[f] = widened(values[f]));
            } else {
                out.iter_mut().zip(values).for_each(|(out, &value)| *out = widened(value));
            }
        });
    }

    pub(super) fn bytes(&self, row: Row) -> &'a [u8] {
        with_block!(self.values, values => bytemuck::cast_slice(&values[row as usize * self.step..][..self.p]))
    }

    /// The hardware follows a longer row by itself.
    #[inline(always)]
    pub fn prefetch(&self, row: Row) {
        with_block!(self.values, values => {
            memory::prefetch(&values[row as usize * self.step..][..self.p.min(1024)]);
        });
    }
}

pub struct Center {
    point: Vec<f64>,
    /// That of the rows.
    step: usize,
    /// The same, if rows can be centred without leaving single precision.
    single: Vec<f32>,
    /// A power of two that brings the coordinates into the range of the products.
    pub scale: f64,
}

impl Center {
    /// For products in `E`. In each feature it is the median of three medians of three of the
    /// `rows`, which a few outliers do not move.
    pub fn new<E: Real>(all: Coordinates, rows: &[Row]) -> Self {
        let Coordinates { values, p, step, magnitude } = all;
        let median = |[a, b, c]: [f64; 3]| larger(smaller(a, b), smaller(larger(a, b), c));
        let mut point = vec![0.0; p];
        vectorized!(_ => with_block!(values, values => {
            let row = |at: usize| &values[rows[(2 * at + 1) * rows.len() / 18] as usize * step..][..point.len()];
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
        Self { point, step, single, scale: if is_single { (40.0 - exponent).exp2() } else { 1.0 } }
    }

    /// Writes a row's offset from it, times the scale and a power of two. Returns the squared norm
    /// of that, to within p/16 + 16 roundings of `E`.
    #[inline(always)]
    pub fn offsets<S: Simd, E: Real>(
        &self,
        simd: S,
        (values, row): (Block, Row),
        factor: f64,
        out: &mut [E],
    ) -> f64 {
        let (p, scale) = (self.point.len(), self.scale * factor);
        match values {
            Block::Single(values) if size_of::<E>() == 4 && !self.single.is_empty() => {
                write::<S, f32x16<S>>(
                    simd,
                    &values[row as usize * self.step..][..p],
                    &self.single,
                    scale,
                    out,
                )
            }
            block => with_block!(block, values => {
                write::<S, f64x8<S>>(simd, &values[row as usize * self.step..][..p], &self.point, scale, out)
            }),
        }
    }
}

/// (`values` − `center`) · `scale`, worked out in the precision of `V`.
#[inline(always)]
fn write<S: Simd, V: SimdFloat<S, Element: Real>>(
    simd: S,
    values: &[impl Real],
    center: &[V::Element],
    scale: f64,
    out: &mut [impl Real],
) -> f64 {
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
        let offsets = (values - V::from_slice(simd, center)) * factor;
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
        let offset = (widened(value) - widened(center)) * scale;
        (*out, norm) = (Real::narrow(offset), norm + offset * offset);
    }
    norm
}
