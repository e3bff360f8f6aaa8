//! The two ways to fill a tile from dense coordinates: by differences, and by products.

use super::ahead::Ahead;
use super::center::Center;
use super::kernels::{Columns, Multiplied, Products};
use super::term::Term;
use super::{Accuracy, Coordinates, Dense, Metric, Panel, STRIP, Space, stride};
use crate::data::Row;
use crate::error::Result;
use crate::runtime::simd::*;

/// Subtracts feature by feature: right for every metric, and fastest in few dimensions.
pub struct ByDifferences<'a> {
    dense: &'a Dense<'a>,
    columns: &'a [Row],
    accuracy: Accuracy,
    term: Term,
    packed: Columns<f64>,
    strip: Vec<f64>,
}

impl<'a> ByDifferences<'a> {
    pub fn new(dense: &'a Dense, columns: &'a [Row], accuracy: Accuracy, term: Term) -> Self {
        let packed = Columns::pack(columns.len(), dense.p, |j, out| dense.load(columns[j], out));
        Self { dense, columns, accuracy, term, packed, strip: vec![0.0; STRIP * dense.p] }
    }
}

impl Panel for ByDifferences<'_> {
    fn expect(&mut self, rows: &[Row]) {
        self.dense.prefetch(rows);
    }

    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (dense, term, stride) = (self.dense, self.term, stride(self.columns.len()));
        for (rows, out) in rows.chunks(STRIP).zip(out.chunks_exact_mut(STRIP * stride)) {
            for (r, &row) in rows.iter().enumerate() {
                dense.load(row, &mut self.strip[r * dense.p..]);
            }
            if !self.accuracy.is_screen() && dense.metric == Metric::Euclidean {
                self.packed.lengths(term == Term::Square, &self.strip, skip, out);
                continue;
            }
            self.packed.totals(term, &self.strip, skip, out);
            if !dense.holds_squares(self.accuracy) {
                for (&row, line) in rows.iter().zip(out.chunks_exact_mut(stride)) {
                    dense.finish_line(
                        row,
                        &self.columns[skip..],
                        &mut line[skip..self.columns.len()],
                    );
                }
            }
        }
        Ok(())
    }

    fn limit(&self, distance: f64) -> f64 {
        let is_squared = self.dense.holds_squares(self.accuracy);
        let limit = if is_squared { self.dense.metric.squared(distance) } else { distance };
        loosen(limit, self.accuracy, 1e-10)
    }
}

pub fn loosen(limit: f64, accuracy: Accuracy, error: f64) -> f64 {
    limit * if accuracy == Accuracy::Far { 1.0 - error } else { 1.0 + error }
}

/// Columns for |a − b|² = |a|² + |b|² − 2a·b, which takes half the arithmetic, but cancels.
///
/// Both sides are centred amid the columns, so neighbours have small norms. As
/// |b|² ≤ 2|a|² + 2|a − b|², the error is bounded by the row's norm and the result alone. A screen
/// allows for it, and a sum recomputes the pairs that it could spoil.
pub struct Factors<'a, E> {
    all: Coordinates<'a>,
    accuracy: Accuracy,
    /// Whether lines hold the roots of the squares.
    root: bool,
    center: Center,
    packed: Columns<E>,
    column_norms: Vec<E>,
    strip: Vec<E>,
}

impl<'a, E: Multiplied> Factors<'a, E> {
    const IS_SINGLE: bool = size_of::<E>() == 4;
    /// A square below this share of its row's norm has lost too many digits for a sum.
    const CANCELLED: f64 = if Self::IS_SINGLE { 1.0 / 64.0 } else { 1.0 / 4096.0 };
    /// Squares this small may have underflowed.
    const TINY: f64 = if Self::IS_SINGLE { 1e-28 } else { 1e-290 };

    pub fn new(all: Coordinates<'a>, columns: &[Row], accuracy: Accuracy, root: bool) -> Self {
        let center = Center::new::<E>(all, columns);
        let mut column_norms = vec![E::default(); stride(columns.len())];
        let packed = Columns::pack(columns.len(), all.p, |j, out| {
            let norm = vectorized!(simd => center.offsets(simd, all.row(columns[j]), -2.0, out));
            column_norms[j] = E::narrow(norm / 4.0);
        });
        let strip = vec![E::default(); STRIP * all.p];
        Self { all, accuracy, root, center, packed, column_norms, strip }
    }

    /// A bound on the error of a square of `p` features, relative to the sum of itself and its
    /// row's norm.
    pub fn error(p: usize) -> f64 {
        4.0 * (p + 8) as f64 * E::EPSILON
    }

    /// Writes the lines of a strip. Returns for each the value below which it needs a [`repair`].
    pub fn fill(
        &mut self,
        rows: &[Row],
        ahead: Option<&mut Ahead>,
        skip: usize,
        out: &mut [f64],
    ) -> [f64; STRIP] {
        let (p, root, mut norms) = (self.all.p, self.root, [0.0; STRIP]);
        let scale = self.center.scale.powi(if root { 1 } else { 2 }).recip();
        let slack = match self.accuracy {
            Accuracy::Near => -1.0,
            Accuracy::Far => 1.0,
            _ => 0.0,
        };
        vectorized!(simd => for (r, &row) in rows.iter().enumerate() {
            let out = &mut self.strip[r * p..][..p];
            norms[r] = self.center.offsets(simd, self.all.row(row), 1.0, out);
        });
        let row_norms =
            &norms.map(|norm| E::narrow(norm + slack * (Self::error(p) * norm + Self::TINY)));
        let products = Products { row_norms, column_norms: &self.column_norms, root, scale };
        E::products(&self.packed, products, ahead, &self.strip, skip, out);
        let floors = norms.map(|norm| Self::CANCELLED * norm + Self::TINY);
        floors.map(|floor| scale * if root { floor.sqrt() } else { floor })
    }
}

/// Recomputes by differences the squares of a line, or their roots, that are below `floor`.
#[cold]
pub fn repair(
    dense: &Dense,
    (row, columns): (Row, &[Row]),
    floor: f64,
    root: bool,
    line: &mut [f64],
) {
    let (mut others, mut squares) = ([0; 64], [0.0; 64]);
    for (line, columns) in line.chunks_mut(64).zip(columns.chunks(64)) {
        let mut low = vectorized!(simd => within(simd, line, &(f64::MIN..=floor)));
        let mut count = 0;
        for at in set_bits(low) {
            if columns[at] == row {
                (line[at], low) = (0.0, low ^ 1 << at);
            } else {
                (others[count], count) = (columns[at], count + 1);
            }
        }
        dense.totals(row, &others[..count], &mut squares);
        if root {
            vectorized!(_ => squares[..count].iter_mut().for_each(|square| *square = square.sqrt()));
        }
        set_bits(low).zip(&squares).for_each(|(at, &value)| line[at] = value);
    }
}

/// The [`Factors`] of whole rows.
pub struct ByProducts<'a, E> {
    dense: &'a Dense<'a>,
    columns: &'a [Row],
    factors: Factors<'a, E>,
    ahead: Ahead<'a>,
}

impl<'a, E: Multiplied> ByProducts<'a, E> {
    pub fn new(dense: &'a Dense, columns: &'a [Row], accuracy: Accuracy) -> Self {
        let root = !accuracy.is_screen() && dense.metric == Metric::Euclidean;
        let factors = Factors::new(dense.as_coordinates(), columns, accuracy, root);
        Self { dense, columns, factors, ahead: Ahead::new(dense.as_coordinates()) }
    }
}

impl<E: Multiplied> Panel for ByProducts<'_, E> {
    fn expect(&mut self, rows: &[Row]) {
        self.ahead.expect(rows);
    }

    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (dense, width, stride) = (self.dense, self.columns.len(), stride(self.columns.len()));
        let (columns, root) = (&self.columns[skip..], self.factors.root);
        for (rows, out) in rows.chunks(STRIP).zip(out.chunks_exact_mut(STRIP * stride)) {
            let floors = self.factors.fill(rows, self.ahead.pending(), skip, out);
            if self.factors.accuracy.is_screen() {
                continue;
            }
            vectorized!(simd => for ((&row, floor), line) in rows.iter().zip(floors).zip(out.chunks_exact_mut(stride)) {
                let line = &mut line[skip..width];
                if least(simd, line) < floor {
                    repair(dense, (row, columns), floor, root, line);
                }
                if !root {
                    dense.finish_line(row, columns, line);
                }
            });
        }
        Ok(())
    }

    fn limit(&self, distance: f64) -> f64 {
        let Dense { metric, p, .. } = *self.dense;
        loosen(metric.squared(distance), self.factors.accuracy, Factors::<E>::error(p))
    }
}
