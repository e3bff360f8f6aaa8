//! Rows of an array of any layout and precision, written out as row-major doubles.

use std::ops::Range;

use ndarray::ArrayView2;

use super::Real;
use crate::runtime::memory::{prefetch, prefetch_index, read_ahead};
use crate::runtime::simd::*;
use crate::runtime::spans;

/// Writes consecutive rows, and maybe a vector more.
pub fn widen<T: Real>(view: ArrayView2<T>, rows: Range<usize>, out: &mut [f64]) {
    let (n, p) = view.dim();
    if let Some(all) = view.to_slice() {
        let values = &all[rows.start * p..rows.end * p];
        return vectorized!(_ => for (out, values) in out.chunks_mut(128).zip(values.chunks(128)) {
            read_ahead(values, 0, 128);
            for (out, &value) in out.iter_mut().zip(values) {
                *out = value.into();
            }
        });
    }
    let Some(all) = view.reversed_axes().to_slice() else { return copy_rows(view, rows, out) };
    // Frames are column-major. The last features go first, since they spill into the next row.
    vectorized!(simd => for first in (0..p).step_by(LANES).rev() {
        for strip in spans(rows.clone(), LANES) {
            let mut columns = [f64x8::splat(simd, 0.0); LANES];
            for (f, column) in (first..).zip(&mut columns) {
                let at = f.min(p - 1) * n + strip.start;
                prefetch_index(all, at + 512 / size_of::<T>());
                *column = padded(simd, &all[at..]);
            }
            for (row, &values) in strip.zip(&transposed(columns)) {
                store(values, &mut out[(row - rows.start) * p + first..]);
            }
        }
    });
}

/// Writes any rows, and maybe a vector more.
pub fn copy_rows<T: Real>(
    view: ArrayView2<T>,
    rows: impl Iterator<Item = usize> + Clone,
    out: &mut [f64],
) {
    let p = view.ncols();
    if let Some(all) = view.to_slice() {
        if all.len() > 1 << 18 {
            rows.clone().for_each(|row| prefetch(&all[row * p..][..p]));
        }
        return vectorized!(simd => for (at, row) in rows.enumerate() {
            for first in (0..p).step_by(LANES) {
                store(padded(simd, &all[row * p + first..]), &mut out[at * p + first..]);
            }
        });
    }
    vectorized!(_ => for (row, out) in rows.zip(out.chunks_exact_mut(p)) {
        match view.row(row).to_slice() {
            Some(values) => out.iter_mut().zip(values).for_each(|(out, &value)| *out = value.into()),
            None => out.iter_mut().enumerate().for_each(|(f, out)| *out = view[[row, f]].into()),
        }
    });
}
