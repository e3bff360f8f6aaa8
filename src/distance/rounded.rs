//! A screen that multiplies 16-bit integers, of which x86 takes twice as many at once as floats.

use super::center::Center;
use super::kernels::{Columns, Pair, RoundedProducts};
use super::panel::loosen;
use super::{Accuracy, Dense, Panel, STRIP, stride};
use crate::data::Row;
use crate::error::Result;

/// The norm to which rows are scaled. Every feature then fits in 16 bits, and every product in 32.
const NORM: f64 = 32_760.0;
/// Squares this small may have underflowed.
const TINY: f64 = 1e-28;
/// Adding this to a small number rounds it, and leaves that in the low bits.
const SHIFT: f32 = (3 << 22) as f32;

/// Like `ByProducts`, but each centred row is a step times a vector of whole numbers.
///
/// Rounding moves such a vector by at most √p/2, and so a product by at most √p·`NORM` + p/4.
pub struct ByRounding<'a> {
    dense: &'a Dense<'a>,
    rounder: Rounder<'a>,
    accuracy: Accuracy,
    packed: Columns<Pair>,
    column_norms: Vec<f64>,
    column_steps: Vec<f64>,
    strip: Vec<Pair>,
}

impl<'a> ByRounding<'a> {
    /// With fewer features the rounding costs more than it saves, and with more it is too coarse.
    pub const FEATURES: std::ops::Range<usize> = 48..1 << 14;

    pub fn new(dense: &'a Dense, columns: &[Row], accuracy: Accuracy) -> Self {
        let (pairs, side) =
            (dense.p.div_ceil(2), if accuracy == Accuracy::Near { 1.0 } else { -1.0 });
        let (center, offsets) = (Center::new::<f32>(dense, columns), vec![0.0; 2 * pairs]);
        let mut rounder = Rounder { center, side, offsets };
        let [mut column_norms, mut column_steps] =
            [(); 2].map(|()| vec![0.0; stride(columns.len())]);
        let packed = Columns::pack(columns.len(), pairs, |j, out| {
            (column_norms[j], column_steps[j]) = rounder.round(columns[j], out);
        });
        Self {
            dense,
            rounder,
            accuracy,
            packed,
            column_norms,
            column_steps,
            strip: vec![0.0; STRIP * pairs],
        }
    }
}

impl Panel for ByRounding<'_> {
    fn fill(&mut self, rows: &[Row], out: &mut [f64]) -> Result<()> {
        self.fill_after(0, rows, out)
    }

    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let p = self.dense.p;
        // The fiftieth more covers the roundings of floats.
        let slack = (self.rounder.side * 1.02 * ((p as f64).sqrt() * NORM + p as f64 / 4.0)) as i32;
        for (rows, out) in
            rows.chunks(STRIP).zip(out.chunks_exact_mut(STRIP * self.column_norms.len()))
        {
            let (mut row_norms, mut row_steps) = ([0.0; STRIP], [0.0; STRIP]);
            for (r, (&row, out)) in
                rows.iter().zip(self.strip.chunks_exact_mut(p.div_ceil(2))).enumerate()
            {
                let (norm, step) = self.rounder.round(row, out);
                (row_norms[r], row_steps[r]) = (norm, -2.0 * step);
            }
            let (norms, steps) =
                ([&row_norms, &self.column_norms[..]], [&row_steps, &self.column_steps[..]]);
            self.packed.rounded_products(
                RoundedProducts { norms, steps, slack },
                &self.strip,
                skip,
                out,
            );
        }
        Ok(())
    }

    fn limit(&self, distance: f64) -> f64 {
        let Dense { metric, p, .. } = *self.dense;
        loosen(metric.squared(distance, p), self.accuracy, 1e-10)
    }
}

struct Rounder<'a> {
    center: Center<'a>,
    /// 1 where values must not be too high, and −1 where not too low.
    side: f64,
    /// Of an even length.
    offsets: Vec<f32>,
}

impl Rounder<'_> {
    /// Writes a centred row in whole steps. Returns a bound on its squared norm, and the step.
    fn round(&mut self, row: Row, out: &mut [Pair]) -> (f64, f64) {
        let (error, unit) =
            ((out.len() / 8 + 16) as f64 * f64::from(f32::EPSILON), self.center.scale.recip());
        vectorized!(simd => {
            let (offsets, out) = (&mut self.offsets[..], bytemuck::cast_slice_mut::<Pair, i16>(out));
            let norm = self.center.offsets(simd, row, 1.0, offsets);
            let step = (norm + TINY).sqrt() * NORM.recip();
            let steps = step.recip() as f32;
            for (out, offset) in out.iter_mut().zip(offsets) {
                *out = (*offset * steps + SHIFT).to_bits() as i16;
            }
            ((norm - self.side * (error * norm + TINY)) * unit * unit, step * unit)
        })
    }
}
