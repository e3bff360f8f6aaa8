//! A few features of every row at a time.

use crate::data::{Points, Values, with_block};
use crate::runtime::memory::prefetch_index;
use crate::runtime::simd::*;

pub struct Columns<'a> {
    points: &'a Points<'a>,
    origin: &'a [f64],
    /// The feature that comes next.
    first: usize,
    /// Each sparse row's entries that are still to come.
    entries: Vec<(&'a [u32], &'a [f64])>,
}

impl<'a> Columns<'a> {
    pub fn new(points: &'a Points<'a>, origin: &'a [f64], first: usize) -> Self {
        let mut entries = Vec::new();
        if let Values::Sparse(csr) = points.values {
            entries.extend((0..points.n).map(|row| csr.row(row)).map(|(features, values)| {
                let start = features.partition_point(|&f| (f as usize) < first);
                (&features[start..], &values[start..])
            }));
        }
        Self { points, origin, first, entries }
    }

    /// Writes each row's offsets from the origin in the next `W` features. Past the last are zeros.
    pub fn read<const W: usize>(&mut self, out: &mut [[f64; W]]) {
        let (points, first, p) = (self.points, self.first, self.points.p);
        let origin = &self.origin[first..p.min(first + W)];
        self.first += W;
        if let Some(block) = points.in_place(0..points.n) {
            with_block!(block, values => vectorized!(simd => {
                let is_real = lane_numbers(simd).simd_lt(origin.len() as f64);
                let (origin, zero) = (padded(simd, origin), f64x8::splat(simd, 0.0));
                for (at, out) in (first..).step_by(p).zip(out) {
                    prefetch_index(values, at + 16 * p + W - 1);
                    let offsets = is_real.select(padded(simd, &values[at..]) - origin, zero);
                    out.copy_from_slice(&offsets.as_slice()[..W]);
                }
            }));
        } else if let Values::Sparse(_) = points.values {
            out.fill(std::array::from_fn(|f| origin.get(f).map_or(0.0, |x| -x)));
            for ((features, values), out) in self.entries.iter_mut().zip(out) {
                let count = features.iter().take_while(|&&f| (f as usize) < first + W).count();
                (0..count).for_each(|at| out[features[at] as usize - first] += values[at]);
                (*features, *values) = (&features[count..], &values[count..]);
            }
        } else {
            for (row, out) in (0..).zip(out) {
                let value = |f| origin.get(f).map_or(0.0, |x| points.value(row, first + f) - x);
                *out = std::array::from_fn(value);
            }
        }
    }
}
