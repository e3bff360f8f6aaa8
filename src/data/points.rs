//! The n × p table of coordinates, read where it lies.

use std::cmp::Ordering;
use std::ops::{Range, RangeInclusive};

use ndarray::{ArrayBase, ArrayView2, Ix2, ViewRepr};

use super::{Csr, MAX_ROWS, Real, Row, spell};
use crate::ensure;
use crate::error::Result;
use crate::runtime::math::sortable;
use crate::runtime::memory::prefetch;
use crate::runtime::simd::*;
use crate::runtime::{Job, Lazy, spans};

/// Where the largest magnitude may lie: within it, fourth powers are ordinary doubles.
const MAGNITUDES: RangeInclusive<f64> = 1e-70..=1e70;
/// Values in one block of rows, which should stay in the L1 cache.
const BLOCK_VALUES: usize = 2048;

/// `ArrayView2`, spelled out so that it is covariant in its lifetime.
type View<'a, T> = ArrayBase<ViewRepr<&'a T>, Ix2, T>;

#[derive(Clone, Copy)]
pub enum Values<'a> {
    Single(View<'a, f32>),
    Double(View<'a, f64>),
    Sparse(Csr<'a>),
}

impl<'a> Values<'a> {
    /// Whole rows of `p` doubles.
    pub fn of(values: &'a [f64], p: usize) -> Self {
        Self::Double(ArrayView2::from_shape((values.len() / p, p), values).expect("the rows fit"))
    }
}

pub struct Points<'a> {
    pub values: Values<'a>,
    pub n: usize,
    pub p: usize,
    /// What errors call the table.
    name: &'static str,
    magnitude: Lazy<f64>,
}

impl<'a> Points<'a> {
    /// Checks the shape. The values are checked by [`Self::magnitude`].
    pub fn new(name: &'static str, values: Values<'a>) -> Result<Self> {
        let (n, p) = match values {
            Values::Single(view) => view.dim(),
            Values::Double(view) => view.dim(),
            Values::Sparse(csr) => (csr.n(), csr.p),
        };
        ensure!(n > 0 && p > 0, "{name} has shape ({n}, {p}); it needs a row and a column");
        ensure!(n <= MAX_ROWS, "{name} has {n} rows; the limit is {MAX_ROWS}");
        Ok(Self { values, n, p, name, magnitude: Lazy::default() })
    }

    /// Some rows as row-major doubles: the array's own memory if it is that already.
    pub fn read<'s>(&'s self, rows: Range<usize>, buffer: &'s mut Vec<f64>) -> &'s [f64] {
        let len = rows.len() * self.p;
        if let Values::Double(view) = self.values
            && let Some(all) = view.to_slice()
        {
            return &all[rows.start * self.p..][..len];
        }
        buffer.resize(len + LANES, 0.0);
        match self.values {
            Values::Single(view) => widen(view, rows, buffer),
            Values::Double(view) => widen(view, rows, buffer),
            Values::Sparse(csr) => csr.expand(rows, buffer),
        }
        &buffer[..len]
    }

    #[inline]
    pub fn value(&self, row: Row, feature: usize) -> f64 {
        match self.values {
            Values::Single(view) => view[[row as usize, feature]].into(),
            Values::Double(view) => view[[row as usize, feature]],
            Values::Sparse(csr) => {
                let (columns, values) = csr.row(row as usize);
                columns.binary_search(&(feature as u32)).map_or(0.0, |at| values[at])
            }
        }
    }

    /// Some rows that need not be adjacent, as row-major doubles.
    pub fn gather<'s>(&self, rows: &[Row], buffer: &'s mut Vec<f64>) -> &'s mut [f64] {
        let len = rows.len() * self.p;
        buffer.resize(len + LANES, 0.0);
        match self.values {
            Values::Single(view) => copy_rows(view, rows.iter().map(|&row| row as usize), buffer),
            Values::Double(view) => copy_rows(view, rows.iter().map(|&row| row as usize), buffer),
            Values::Sparse(csr) => (rows.iter().zip(buffer.chunks_exact_mut(self.p)))
                .for_each(|(&row, out)| csr.expand(row as usize..row as usize + 1, out)),
        }
        &mut buffer[..len]
    }

    /// Each row's place in the lexicographic order, which breaks ties whatever the rows' order.
    pub fn ranks(&self, job: &Job) -> Result<Vec<u32>> {
        match self.values {
            Values::Single(view) => {
                ranks(job, self.n, |i| view[[i, 0]].into(), |i, j| compare(view, i, j))
            }
            Values::Double(view) => {
                ranks(job, self.n, |i| view[[i, 0]], |i, j| compare(view, i, j))
            }
            Values::Sparse(csr) => ranks(
                job,
                self.n,
                |_| 0.0,
                |i, j| {
                    csr.pairs(i, j, csr.values)
                        .find(|(a, b)| a != b)
                        .and_then(|(a, b)| a.partial_cmp(&b))
                },
            ),
        }
    }

    /// How many rows to [`Self::read`] at a time.
    pub fn block_len(&self) -> usize {
        (BLOCK_VALUES / self.p).max(1).next_multiple_of(8)
    }

    /// How many accumulators [`Self::fold`] makes.
    pub fn chunks(&self, min_rows: usize) -> usize {
        let most = if matches!(self.values, Values::Sparse(_)) { 4 } else { 64 };
        (self.n / min_rows.max(8 * self.block_len())).clamp(1, most)
    }

    /// Folds the rows, block by block, into one accumulator for each of a few fixed chunks.
    /// Merged in order, they give the same bits for any number of threads. `min_rows` keeps
    /// large accumulators from outweighing their chunk.
    pub fn fold<A: Send>(
        &self,
        job: &Job,
        min_rows: usize,
        start: impl Fn() -> Result<A> + Sync,
        add: impl Fn(&mut A, Range<usize>, &[f64]) -> Result<()> + Sync,
    ) -> Result<Vec<A>> {
        job.map(spans(0..self.n, self.n.div_ceil(self.chunks(min_rows))), |chunk| {
            let (mut total, mut buffer) = (start()?, Vec::new());
            for rows in spans(chunk, self.block_len()) {
                job.check()?;
                add(&mut total, rows.clone(), self.read(rows, &mut buffer))?;
            }
            Ok(total)
        })
    }

    /// One value for each row, written block by block. `write` also gets a scratch buffer.
    pub fn map(
        &self,
        job: &Job,
        write: impl Fn(Range<usize>, &[f64], &mut [f64], &mut Vec<f64>) -> Result<()> + Sync,
    ) -> Result<Vec<f64>> {
        let (mut values, block) = (vec![0.0; self.n], self.block_len());
        let len = (self.n / 64).max(8 * block);
        job.map(spans(0..self.n, len).zip(values.chunks_mut(len)), |(chunk, out)| {
            let (mut buffer, mut scratch) = (Vec::new(), Vec::new());
            spans(chunk, block).zip(out.chunks_mut(block)).try_for_each(|(rows, out)| {
                job.check()?;
                write(rows.clone(), self.read(rows, &mut buffer), out, &mut scratch)
            })
        })?;
        Ok(values)
    }

    /// The largest absolute value. Fails if a value is not finite, or the scale is extreme.
    pub fn magnitude(&self, job: &Job) -> Result<f64> {
        let name = self.name;
        let scan = || {
            let largest = match self.values {
                Values::Sparse(csr) => self.check_block(csr.values, |at| csr.locate(at))?,
                _ => {
                    let add = |largest: &mut f64, rows: Range<usize>, block: &[f64]| {
                        let locate = |at| (rows.start + at / self.p, at % self.p);
                        *largest = largest.max(self.check_block(block, locate)?);
                        Ok(())
                    };
                    self.fold(job, 1, || Ok(0.0), add)?.into_iter().fold(0.0, f64::max)
                }
            };
            ensure!(
                largest == 0.0 || MAGNITUDES.contains(&largest),
                "the largest magnitude in {name} is {largest:e}; rescale it to between {:e} and {:e}",
                MAGNITUDES.start(),
                MAGNITUDES.end()
            );
            Ok(largest)
        };
        self.magnitude.get(scan).copied()
    }

    /// Validates the values at no cost, given the size of sums that took in every one of them.
    pub fn vouch(&self, job: &Job, size: f64) -> Result<()> {
        let ordinary = MAGNITUDES.start() * 1e10..MAGNITUDES.end() * 1e-10;
        if ordinary.contains(&size) { Ok(()) } else { self.magnitude(job).map(drop) }
    }

    fn check_block(&self, block: &[f64], locate: impl Fn(usize) -> (usize, usize)) -> Result<f64> {
        // As integers, infinity and NaN sort above every finite magnitude.
        let bits = vectorized!(_ => {
            let mut largest = 0;
            for value in block {
                largest = value.abs().to_bits().max(largest);
            }
            largest
        });
        let largest = f64::from_bits(bits);
        if !largest.is_finite() {
            let at = block.iter().take_while(|value| value.is_finite()).count();
            let (row, column) = locate(at);
            ensure!(
                false,
                "{} contains {} at row {row}, column {column}",
                self.name,
                spell(block[at])
            );
        }
        Ok(largest)
    }
}

/// Writes consecutive rows, and maybe a vector more.
fn widen<T: Real>(view: ArrayView2<T>, rows: Range<usize>, out: &mut [f64]) {
    let (n, p) = view.dim();
    if let Some(all) = view.to_slice() {
        return vectorized!(_ => for (out, &value) in out.iter_mut().zip(&all[rows.start * p..rows.end * p]) {
            *out = value.into();
        });
    }
    let Some(all) = view.reversed_axes().to_slice() else { return copy_rows(view, rows, out) };
    // Frames are column-major. The last features go first, since they spill into the next row.
    vectorized!(simd => for first in (0..p).step_by(LANES).rev() {
        for strip in spans(rows.clone(), LANES) {
            let mut columns = [f64x8::splat(simd, 0.0); LANES];
            for (f, column) in (first..).zip(&mut columns) {
                *column = padded(simd, &all[f.min(p - 1) * n + strip.start..]);
            }
            for (row, values) in strip.zip(transposed(columns)) {
                store(values, &mut out[(row - rows.start) * p + first..]);
            }
        }
    });
}

/// Writes any rows, and maybe a vector more.
fn copy_rows<T: Real>(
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

fn compare<T: Real>(view: ArrayView2<T>, i: usize, j: usize) -> Option<Ordering> {
    let mut pairs = (0..view.ncols()).map(|f| (view[[i, f]].into(), view[[j, f]].into()));
    pairs.find(|(a, b)| a != b).and_then(|(a, b): (f64, f64)| a.partial_cmp(&b))
}

fn ranks(
    job: &Job,
    n: usize,
    first: impl Fn(usize) -> f64,
    compare: impl Fn(usize, usize) -> Option<Ordering> + Sync,
) -> Result<Vec<u32>> {
    // Whole numbers sort quickest. The first feature's leading bits settle most places.
    let mask = n.next_power_of_two() as i64 - 1;
    let mut order: Vec<i64> =
        (0..n).map(|row| sortable(first(row) + 0.0) & !mask | row as i64).collect();
    job.sort_by(&mut order, i64::cmp)?;
    let whole = |a: &i64, b: &i64| {
        compare((a & mask) as usize, (b & mask) as usize).unwrap_or(Ordering::Equal).then(a.cmp(b))
    };
    for tied in order.chunk_by_mut(|a, b| a & !mask == b & !mask).filter(|run| run.len() > 1) {
        job.sort_by(tied, whole)?;
    }
    let mut ranks = vec![0; n];
    (0..).zip(order).for_each(|(rank, key)| ranks[(key & mask) as usize] = rank);
    Ok(ranks)
}
