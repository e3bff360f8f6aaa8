//! A screen that multiplies 16-bit integers, of which x86 takes twice as many at once as floats.
//!
//! As in `ByProducts`, squared distances come from products, but each centred row is a step times
//! a vector of whole numbers. Rounding moves such a vector by at most √p/2, and so a product by at
//! most √p·`NORM` + p/4.

use super::ahead::Ahead;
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

pub struct Rounder {
    center: Center,
    /// 1 where values must not be too high, and −1 where not too low.
    side: f64,
    /// What rounding may add to a product.
    slack: f64,
    p: usize,
    /// The length of a rounded row.
    pub pairs: usize,
}

/// What is known of a rounded row.
#[derive(Clone, Copy, Default)]
pub struct Scale {
    /// A bound on its squared norm, and how far off that may be.
    norm: f64,
    error: f64,
    step: f64,
}

/// Rounded rows, side by side.
pub struct Strip {
    pub pairs: Vec<Pair>,
    pub scales: [Scale; STRIP],
    /// Scratch, of an even length.
    offsets: Vec<f32>,
}

/// The same, wherever they lie.
pub type Rounded<'a> = (&'a [Pair], &'a [Scale; STRIP]);

impl Strip {
    pub fn rows(&self) -> Rounded<'_> {
        (&self.pairs, &self.scales)
    }
}

pub struct RoundedColumns {
    packed: Columns<Pair>,
    /// The parts of each column's [`Scale`], padded like a line.
    norms: Vec<f64>,
    errors: Vec<f64>,
    steps: Vec<f64>,
}

impl Rounder {
    /// With fewer features the rounding costs more than it saves, and with more it is too coarse.
    pub const FEATURES: std::ops::Range<usize> = 48..1 << 14;

    /// For floors under [`Accuracy::Near`], and otherwise for ceilings. It is centred amid some
    /// `rows`, but the magnitude must cover all that are to come.
    pub fn new(all: Coordinates, rows: &[Row], accuracy: Accuracy) -> Self {
        let p = all.p as f64;
        Self {
            center: Center::new::<f32>(all, rows),
            side: if accuracy == Accuracy::Near { 1.0 } else { -1.0 },
            // The fiftieth more covers the roundings of floats.
            slack: 1.02 * (p.sqrt() * NORM + p / 4.0),
            p: all.p,
            pairs: all.p.div_ceil(2),
        }
    }

    pub fn columns(&self, values: Block, columns: &[Row]) -> RoundedColumns {
        let mut offsets = vec![0.0; 2 * self.pairs];
        let [mut norms, mut errors, mut steps] = [(); 3].map(|()| vec![0.0; stride(columns.len())]);
        let packed = Columns::pack(columns.len(), self.pairs, |j, out| {
            let scale = self.round((values, columns[j]), &mut offsets, out);
            (norms[j], errors[j], steps[j]) = (scale.norm, scale.error, scale.step);
        });
        RoundedColumns { packed, norms, errors, steps }
    }

    pub fn empty_strip(&self) -> Strip {
        let [pairs, offsets] = [STRIP, 2].map(|count| vec![0.0; count * self.pairs]);
        Strip { pairs, scales: Default::default(), offsets }
    }

    /// Rounds up to [`STRIP`] rows.
    pub fn load(&self, values: Block, rows: &[Row], strip: &mut Strip) {
        let places = strip.pairs.chunks_exact_mut(self.pairs).zip(&mut strip.scales);
        for (&row, (out, scale)) in rows.iter().zip(places) {
            *scale = self.round((values, row), &mut strip.offsets, out);
        }
    }

    /// Writes a line of bounds for each row of the strip. It may leave out the first `skip` columns.
    pub fn fill(
        &self,
        (pairs, scales): Rounded,
        columns: &RoundedColumns,
        ahead: Option<&mut Ahead>,
        skip: usize,
        out: &mut [f64],
    ) {
        let products = RoundedProducts {
            norms: [&scales.map(|scale| scale.norm), &columns.norms],
            steps: [&scales.map(|scale| -2.0 * scale.step), &columns.steps],
            slack: (self.side * self.slack) as i32,
        };
        columns.packed.rounded_products(products, ahead, pairs, skip, out);
    }

    /// How far the bound for a row and a column may be from their squared distance.
    #[inline(always)]
    pub fn doubt(&self, row: Scale, columns: &RoundedColumns, column: usize) -> f64 {
        4.0 * self.slack * row.step * columns.steps[column] + row.error + columns.errors[column]
    }

    /// Writes a centred row in whole steps.
    fn round(&self, (values, row): (Block, Row), offsets: &mut [f32], out: &mut [Pair]) -> Scale {
        let (share, unit) =
            ((out.len() / 8 + 16) as f64 * f64::from(f32::EPSILON), self.center.scale.recip());
        let row = values.part(row as usize * self.p..(row as usize + 1) * self.p);
        vectorized!(simd => {
            let (offsets, out) = (&mut *offsets, bytemuck::cast_slice_mut::<Pair, i16>(out));
            let norm = self.center.offsets(simd, row, 1.0, offsets);
            let step = (norm + TINY).sqrt() * NORM.recip();
            let steps = step.recip() as f32;
            for (out, offset) in out.iter_mut().zip(offsets) {
                *out = (*offset * steps + SHIFT).to_bits() as i16;
            }
            let error = share * norm + TINY;
            Scale { norm: (norm - self.side * error) * unit * unit, error: 2.0 * error * unit * unit, step: step * unit }
        })
    }
}

pub struct ByRounding<'a> {
    dense: &'a Dense<'a>,
    accuracy: Accuracy,
    rounder: Rounder,
    columns: RoundedColumns,
    strip: Strip,
    ahead: Ahead<'a>,
}

impl<'a> ByRounding<'a> {
    pub fn new(dense: &'a Dense, columns: &[Row], accuracy: Accuracy) -> Self {
        let rounder = Rounder::new(dense.as_coordinates(), columns, accuracy);
        let (columns, strip) = (rounder.columns(dense.block(), columns), rounder.empty_strip());
        Self { dense, accuracy, rounder, columns, strip, ahead: Ahead::new(dense.as_coordinates()) }
    }
}

impl Panel for ByRounding<'_> {
    fn expect(&mut self, rows: &[Row]) {
        self.ahead.expect(rows);
    }

    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let strips = out.chunks_exact_mut(STRIP * self.columns.norms.len());
        for (rows, out) in rows.chunks(STRIP).zip(strips) {
            self.rounder.load(self.dense.block(), rows, &mut self.strip);
            self.rounder.fill(self.strip.rows(), &self.columns, self.ahead.pending(), skip, out);
        }
        Ok(())
    }

    fn limit(&self, distance: f64) -> f64 {
        loosen(self.dense.metric.squared(distance), self.accuracy, 1e-10)
    }
}
