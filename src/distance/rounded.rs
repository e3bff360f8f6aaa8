//! A screen that multiplies 16-bit integers, of which x86 takes twice as many at once as floats.

use super::center::Center;
use super::kernels::{Columns, Pair, RoundedProducts};
use super::panel::loosen;
use super::{Accuracy, Coordinates, Dense, Panel, STRIP, stride};
use crate::data::{Block, Row};
use crate::error::Result;

/// The norm to which rows are scaled. Every feature then fits in 16 bits, and every product in 32.
const NORM: f64 = 32_760.0;
/// Squares this small may have underflowed.
const TINY: f64 = 1e-28;
/// Adding this to a small number rounds it, and leaves that in the low bits.
const SHIFT: f32 = (3 << 22) as f32;

/// Bounds on the squared distances to some columns. As in `ByProducts` they come from products,
/// but each centred row is a step times a vector of whole numbers.
///
/// Rounding moves such a vector by at most √p/2, and so a product by at most √p·`NORM` + p/4.
pub struct Rounded {
    p: usize,
    rounder: Rounder,
    packed: Columns<Pair>,
    column_norms: Vec<f64>,
    column_steps: Vec<f64>,
}

impl Rounded {
    /// With fewer features the rounding costs more than it saves, and with more it is too coarse.
    pub const FEATURES: std::ops::Range<usize> = 48..1 << 14;

    /// Floors for [`Accuracy::Near`], and otherwise ceilings. The magnitude must also cover the
    /// rows that are to come.
    pub fn new(all: Coordinates, columns: &[Row], accuracy: Accuracy) -> Self {
        let (pairs, side) =
            (all.p.div_ceil(2), if accuracy == Accuracy::Near { 1.0 } else { -1.0 });
        let rounder = Rounder { center: Center::new::<f32>(all, columns), side };
        let [mut column_norms, mut column_steps] =
            [(); 2].map(|()| vec![0.0; stride(columns.len())]);
        let mut offsets = vec![0.0; 2 * pairs];
        let packed = Columns::pack(columns.len(), pairs, |j, out| {
            (column_norms[j], column_steps[j]) =
                rounder.round((all.values, columns[j]), &mut offsets, out);
        });
        Self { p: all.p, rounder, packed, column_norms, column_steps }
    }

    /// The scratch that [`Self::fill`] needs: a row of offsets, and a strip of pairs.
    pub fn scratch(&self) -> Vec<f32> {
        vec![0.0; (2 + STRIP) * self.p.div_ceil(2)]
    }

    /// As [`Panel::fill_after`], for some `rows` of a block.
    pub fn fill(
        &self,
        skip: usize,
        (values, rows): (Block, &[Row]),
        scratch: &mut [f32],
        out: &mut [f64],
    ) {
        let p = self.p;
        let (offsets, strip) = scratch.split_at_mut(p.next_multiple_of(2));
        // The fiftieth more covers the roundings of floats.
        let slack = (self.rounder.side * 1.02 * ((p as f64).sqrt() * NORM + p as f64 / 4.0)) as i32;
        for (rows, out) in
            rows.chunks(STRIP).zip(out.chunks_exact_mut(STRIP * self.column_norms.len()))
        {
            let (mut row_norms, mut row_steps) = ([0.0; STRIP], [0.0; STRIP]);
            for (r, (&row, out)) in
                rows.iter().zip(strip.chunks_exact_mut(p.div_ceil(2))).enumerate()
            {
                let (norm, step) = self.rounder.round((values, row), offsets, out);
                (row_norms[r], row_steps[r]) = (norm, -2.0 * step);
            }
            let (norms, steps) =
                ([&row_norms, &self.column_norms[..]], [&row_steps, &self.column_steps[..]]);
            self.packed.rounded_products(RoundedProducts { norms, steps, slack }, strip, skip, out);
        }
    }
}

pub struct ByRounding<'a> {
    dense: &'a Dense<'a>,
    accuracy: Accuracy,
    rounded: Rounded,
    scratch: Vec<f32>,
}

impl<'a> ByRounding<'a> {
    pub fn new(dense: &'a Dense, columns: &[Row], accuracy: Accuracy) -> Self {
        let rounded = Rounded::new(dense.as_coordinates(), columns, accuracy);
        Self { dense, accuracy, scratch: rounded.scratch(), rounded }
    }
}

impl Panel for ByRounding<'_> {
    fn fill(&mut self, rows: &[Row], out: &mut [f64]) -> Result<()> {
        self.fill_after(0, rows, out)
    }

    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        self.rounded.fill(skip, (self.dense.block(), rows), &mut self.scratch, out);
        Ok(())
    }

    fn limit(&self, distance: f64) -> f64 {
        let Dense { metric, p, .. } = *self.dense;
        loosen(metric.squared(distance, p), self.accuracy, 1e-10)
    }
}

struct Rounder {
    center: Center,
    /// 1 where values must not be too high, and −1 where not too low.
    side: f64,
}

impl Rounder {
    /// Writes a centred row in whole steps. Returns a bound on its squared norm, and the step.
    /// `offsets` is scratch of an even length.
    fn round(&self, row: (Block, Row), offsets: &mut [f32], out: &mut [Pair]) -> (f64, f64) {
        let (error, unit) =
            ((out.len() / 8 + 16) as f64 * f64::from(f32::EPSILON), self.center.scale.recip());
        vectorized!(simd => {
            let (offsets, out) = (&mut *offsets, bytemuck::cast_slice_mut::<Pair, i16>(out));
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
