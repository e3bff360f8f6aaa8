//! Rows moved near zero and into the range of a precision, ready for dot products.

use super::Dense;
use super::dense::Rows;
use crate::data::{Real, Row};
use crate::runtime::simd::*;

pub struct Shift {
    /// A power of two, so that it rounds nothing.
    pub scale: f64,
    /// What is subtracted after scaling. It is single if the rows and the results both are.
    single: Vec<f32>,
    double: Vec<f64>,
}

impl Shift {
    /// To the mean of a few of `rows`, for results of type `E`.
    pub fn new<E: Real>(dense: &Dense, rows: &[Row]) -> Self {
        let (is_single, mean) = (size_of::<E>() == 4, dense.mean(rows, 16).into_iter());
        let exponent = 40.0 - dense.magnitude.max(1e-100).log2().ceil();
        if is_single && matches!(dense.rows, Rows::Single(_)) {
            let scale = exponent.min(127.0).exp2();
            return Self {
                scale,
                single: mean.map(|x| (x * scale) as f32).collect(),
                double: Vec::new(),
            };
        }
        let scale = if is_single { exponent.exp2() } else { 1.0 };
        Self { scale, single: Vec::new(), double: mean.map(|x| x * scale).collect() }
    }

    /// Writes a shifted row, and returns its squared norm.
    #[inline(always)]
    pub fn apply<S: Simd, E: Real>(&self, simd: S, dense: &Dense, row: Row, out: &mut [E]) -> f64 {
        let (span, scale) = (row as usize * dense.p..(row as usize + 1) * dense.p, self.scale);
        match &dense.rows {
            Rows::Single(values) if size_of::<E>() == 4 => {
                shifted(simd, &values[span], &self.single, scale, out)
            }
            Rows::Single(values) => shifted(simd, &values[span], &self.double, scale, out),
            Rows::Double(values) => shifted(simd, &values[span], &self.double, scale, out),
        }
    }
}

/// Works in the precision of `shift`.
#[inline(always)]
fn shifted<S: Simd, T: Real, W: Real, E: Real>(
    simd: S,
    values: &[T],
    shift: &[W],
    scale: f64,
    out: &mut [E],
) -> f64 {
    let (len, scale) = (W::Native::<S>::LEN, W::narrow(scale));
    let mut sums = [W::Native::<S>::splat(simd, W::default()); 4];
    let whole = values.len() - values.len() % len;
    for ((values, shift), out) in
        values.chunks_exact(len).zip(shift.chunks_exact(len)).zip(out.chunks_exact_mut(len))
    {
        let values = W::Native::<S>::from_fn(simd, |lane| W::narrow(values[lane].into()));
        let offsets = values * scale - W::Native::<S>::from_slice(simd, shift);
        // Chains in turn hide the latency.
        sums = [sums[1], sums[2], sums[3], offsets.mul_add(offsets, sums[0])];
        out.iter_mut()
            .zip(offsets.as_slice())
            .for_each(|(out, &offset)| *out = E::narrow(offset.into()));
    }
    let mut norm: f64 = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum().into();
    for ((&value, &shift), out) in
        values[whole..].iter().zip(&shift[whole..]).zip(&mut out[whole..])
    {
        let offset: f64 = value.into() * scale.into() - shift.into();
        (*out, norm) = (E::narrow(offset), norm + offset * offset);
    }
    norm
}
