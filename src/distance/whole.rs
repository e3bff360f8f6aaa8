//! Rows of small whole numbers: pixels, counts, ratings, one-hot categories.
//!
//! Their products in 16-bit integers are exact, and so are counts of bits. One quick kernel then
//! serves every accuracy, and the many ties of such rows need not be measured again.

use super::kernels::{Columns, Pair, WholeProducts};
use super::panel::loosen;
use super::sets::{SetColumns, Sets};
use super::{Accuracy, Dense, Metric, Panel, STRIP, stride};
use crate::data::{Points, Row, widened, with_block};
use crate::error::Result;
use crate::runtime::math::SHIFT;
use crate::runtime::simd::*;
use crate::runtime::{Job, forced, memory, spans};

/// Below this squared distance from an origin, every feature fits in 16 bits, and every squared
/// distance between rows in 31.
pub const REACH: f64 = (1 << 29) as f64;
/// More rows than this take no pass over all pairs, and may be mapped from a file: too many to copy.
const MOST_COPIED: usize = 1 << 18;

#[inline(always)]
pub fn is_whole(value: f64) -> bool {
    value.trunc() == value
}

#[inline(always)]
pub fn is_binary(value: f64) -> bool {
    (value == 0.0) | (value == 1.0)
}

pub struct Wholes {
    rows: Rows,
    metric: Metric,
    /// Each row's product with itself.
    norms: Vec<i32>,
}

enum Rows {
    /// From the first row.
    Offsets(Offsets),
    /// Of 0 and 1. Their Manhattan distance is the squared Euclidean one.
    Bits(Sets),
}

struct Offsets {
    pairs: Vec<Pair>,
    /// Of a row.
    len: usize,
}

impl Wholes {
    /// `None` unless all the rows are such.
    pub fn new(job: &Job, points: &Points, dense: &Dense) -> Result<Option<Self>> {
        let metric = dense.metric;
        let is_square = matches!(metric, Metric::Euclidean | Metric::SqEuclidean);
        let counts = metric == Metric::Manhattan || (is_square && forced::shortcut(dense.p > 24));
        if counts && points.all(is_binary) {
            let sets = Sets::new(job, points, |value| value != 0.0)?;
            let norms = (0..points.n as Row).map(|row| sets.shared(row, row) as i32).collect();
            return Ok(Some(Self { rows: Rows::Bits(sets), metric, norms }));
        }
        // Elsewhere, integers multiply no faster than doubles.
        let offsets = if is_square && forced::shortcut(cfg!(target_arch = "x86_64")) {
            Offsets::new(job, dense, points.n)?
        } else {
            None
        };
        Ok(offsets.map(|(offsets, norms)| Self { rows: Rows::Offsets(offsets), metric, norms }))
    }

    /// [`Dense::speed`].
    pub fn speed(&self) -> usize {
        if matches!(self.rows, Rows::Bits(_)) { 10 } else { 3 }
    }

    pub fn prefetch(&self, rows: &[Row]) {
        if let Rows::Offsets(offsets) = &self.rows {
            rows.iter()
                .for_each(|&row| memory::prefetch(&offsets.row(row)[..offsets.len.min(1024)]));
        }
    }

    pub fn panel(&self, columns: &[Row], accuracy: Accuracy) -> Box<dyn Panel + '_> {
        let mut norms = Vec::from_iter(columns.iter().map(|&column| self.norms[column as usize]));
        norms.resize(stride(columns.len()), 0);
        let packed = match &self.rows {
            Rows::Bits(sets) => Packed::Bits(sets.columns(columns)),
            Rows::Offsets(offsets) => {
                let copy = |j, out: &mut [Pair]| out.copy_from_slice(offsets.row(columns[j]));
                let strip = vec![0.0; STRIP * offsets.len];
                Packed::Offsets(offsets, Columns::pack(columns.len(), offsets.len, copy), strip)
            }
        };
        Box::new(ByWholes { wholes: self, accuracy, packed, norms })
    }
}

impl Offsets {
    /// With their squared norms.
    fn new(job: &Job, dense: &Dense, n: usize) -> Result<Option<(Self, Vec<i32>)>> {
        let (len, mut origin) = (dense.p.div_ceil(2), vec![0.0; dense.p]);
        dense.load(0, &mut origin);
        // A few rows spare other data the copy. Probes at random places come last.
        let mut scratch = vec![0.0; len];
        let fits = |row| convert(dense, &origin, row, &mut scratch).is_some();
        if n > MOST_COPIED || !(0..n).rev().step_by(n.div_ceil(8)).all(fits) {
            return Ok(None);
        }
        let mut pairs = memory::zeroed(n * len, "a copy of X in 16 bits")?;
        let run = (1_usize << 15).div_ceil(len);
        let norms = job.map(spans(0..n, run).zip(pairs.chunks_mut(run * len)), |(rows, out)| {
            let rows = rows.zip(out.chunks_exact_mut(len));
            Ok(rows.map(|(row, out)| convert(dense, &origin, row, out)).collect::<Option<Vec<_>>>())
        })?;
        let norms: Option<Vec<_>> = norms.into_iter().collect();
        Ok(norms.map(|norms| (Self { pairs, len }, norms.concat())))
    }

    fn row(&self, row: Row) -> &[Pair] {
        &self.pairs[row as usize * self.len..][..self.len]
    }
}

/// Writes a row's offsets from the `origin`, and returns their squared norm.
fn convert(dense: &Dense, origin: &[f64], row: usize, out: &mut [Pair]) -> Option<i32> {
    vectorized!(simd => with_block!(dense.block(), values => {
        let (values, mut fits) = (&values[row * dense.p..][..dense.p], true);
        let out = bytemuck::cast_slice_mut::<Pair, i16>(out);
        for ((out, &value), origin) in out.iter_mut().zip(values).zip(origin) {
            fits &= is_whole(widened(value));
            *out = (widened(value) - origin + SHIFT).to_bits() as i16;
        }
        let [squares] = partial_sums(simd, dense.p, values, [origin], #[inline(always)] |sums, a, b| sums + (a - b) * (a - b));
        let norm = squares.reduce_sum();
        (fits && norm < REACH).then_some(norm as i32)
    }))
}

/// A screen holds the totals.
struct ByWholes<'a> {
    wholes: &'a Wholes,
    accuracy: Accuracy,
    packed: Packed<'a>,
    /// Of the columns, padded like a line.
    norms: Vec<i32>,
}

enum Packed<'a> {
    /// With room for a strip of rows.
    Offsets(&'a Offsets, Columns<Pair>, Vec<Pair>),
    Bits(SetColumns<'a>),
}

impl Panel for ByWholes<'_> {
    fn expect(&mut self, rows: &[Row]) {
        self.wholes.prefetch(rows);
    }

    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let Self { wholes, accuracy, packed, norms } = self;
        let (root, stride) =
            (wholes.metric == Metric::Euclidean && !accuracy.is_screen(), norms.len());
        for (rows, out) in rows.chunks(STRIP).zip(out.chunks_mut(STRIP * stride)) {
            // A short strip repeats its last row, so that no line holds a negative square.
            let full: [Row; STRIP] = std::array::from_fn(|at| rows[at.min(rows.len() - 1)]);
            let own = full.map(|row| wholes.norms[row as usize]);
            match packed {
                Packed::Offsets(offsets, columns, strip) => {
                    for (&row, out) in full.iter().zip(strip.chunks_exact_mut(offsets.len)) {
                        out.copy_from_slice(offsets.row(row));
                    }
                    let products = WholeProducts { norms: [&own, norms], root };
                    columns.whole_products(products, strip, skip, out);
                }
                Packed::Bits(columns) => {
                    for ((&row, own), line) in
                        rows.iter().zip(own).zip(out.chunks_exact_mut(stride))
                    {
                        columns.shared(row, skip, line);
                        vectorized!(_ => for (value, norm) in line[skip..].iter_mut().zip(&norms[skip..]) {
                            let total = f64::from(own + norm) - 2.0 * *value;
                            *value = if root { total.sqrt() } else { total };
                        });
                    }
                }
            }
        }
        Ok(())
    }

    fn limit(&self, distance: f64) -> f64 {
        let is_root = self.wholes.metric == Metric::Euclidean;
        loosen(if is_root { distance * distance } else { distance }, self.accuracy, 1e-12)
    }
}
