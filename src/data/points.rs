//! The n × p table of coordinates, read where it lies.

use std::ops::{Range, RangeInclusive};
use std::slice::SliceIndex;

use ndarray::{ArrayBase, ArrayView2, Ix2, ViewRepr};

use super::layouts::{copy_rows, widen};
use super::{Csr, MAX_ROWS, Real, Row, spell};
use crate::ensure;
use crate::error::Result;
use crate::runtime::simd::{LANES, all_pass};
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

/// Whole rows in row-major order.
#[derive(Clone, Copy)]
pub enum Block<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

impl Block<'_> {
    #[inline(always)]
    pub fn part<I>(self, span: I) -> Self
    where
        I: SliceIndex<[f32], Output = [f32]> + SliceIndex<[f64], Output = [f64]>,
    {
        match self {
            Self::Single(values) => Self::Single(&values[span]),
            Self::Double(values) => Self::Double(&values[span]),
        }
    }
}

/// Runs the body with `$values` as the block's slice of `f32` or `f64`.
macro_rules! with_block {
    ($block:expr, $values:ident => $body:expr) => {
        match $block {
            $crate::data::Block::Single($values) => $body,
            $crate::data::Block::Double($values) => $body,
        }
    };
}
pub(crate) use with_block;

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

    /// Some rows in the array's own memory, if that is row-major.
    pub fn in_place(&self, rows: Range<usize>) -> Option<Block<'a>> {
        let span = rows.start * self.p..rows.end * self.p;
        match self.values {
            Values::Single(view) => view.to_slice().map(|all| Block::Single(&all[span])),
            Values::Double(view) => view.to_slice().map(|all| Block::Double(&all[span])),
            Values::Sparse(_) => None,
        }
    }

    /// The same, or else a copy.
    pub fn block<'s>(&'s self, rows: Range<usize>, buffer: &'s mut Vec<f64>) -> Block<'s> {
        self.in_place(rows.clone()).unwrap_or_else(|| Block::Double(self.read(rows, buffer)))
    }

    /// Some rows as row-major doubles: the array's own memory if it is that already.
    pub fn read<'s>(&'s self, rows: Range<usize>, buffer: &'s mut Vec<f64>) -> &'s [f64] {
        match self.in_place(rows.clone()) {
            Some(Block::Double(values)) => values,
            _ => self.copy(rows, buffer),
        }
    }

    /// The same, but always in the buffer.
    pub fn copy<'s>(&self, rows: Range<usize>, buffer: &'s mut Vec<f64>) -> &'s mut [f64] {
        let len = rows.len() * self.p;
        buffer.resize(len + LANES, 0.0);
        match self.values {
            Values::Single(view) => widen(view, rows, buffer),
            Values::Double(view) => widen(view, rows, buffer),
            Values::Sparse(csr) => csr.expand(rows, buffer),
        }
        &mut buffer[..len]
    }

    #[inline(always)]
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

    /// How many rows to [`Self::read`] at a time.
    pub fn block_len(&self) -> usize {
        (BLOCK_VALUES / self.p).max(1).next_multiple_of(8)
    }

    /// How many accumulators [`Self::fold`] makes.
    pub fn chunks(&self, min_rows: usize) -> usize {
        let most = if matches!(self.values, Values::Sparse(_)) { 4 } else { 64 };
        (self.n / min_rows.max(8 * self.block_len())).clamp(1, most)
    }

    /// Those few fixed runs of rows. Merged in order, their totals have the same bits for any number
    /// of threads. `min_rows` keeps large totals from outweighing their chunk.
    pub fn chunk_spans(&self, min_rows: usize) -> impl Iterator<Item = Range<usize>> {
        spans(0..self.n, self.n.div_ceil(self.chunks(min_rows)))
    }

    /// Folds the rows of each chunk, block by block. `add` gets a buffer to read them into.
    pub fn fold<A: Send>(
        &self,
        job: &Job,
        min_rows: usize,
        start: impl Fn() -> Result<A> + Sync,
        add: impl Fn(&mut A, Range<usize>, &mut Vec<f64>) -> Result<()> + Sync,
    ) -> Result<Vec<A>> {
        job.map(self.chunk_spans(min_rows), |chunk| {
            let (mut total, mut buffer) = (start()?, Vec::new());
            for rows in spans(chunk, self.block_len()) {
                job.check()?;
                add(&mut total, rows, &mut buffer)?;
            }
            Ok(total)
        })
    }

    /// One value for each row, written block by block. `write` also gets a buffer.
    pub fn map(
        &self,
        job: &Job,
        write: impl Fn(Range<usize>, &mut [f64], &mut Vec<f64>) -> Result<()> + Sync,
    ) -> Result<Vec<f64>> {
        let (mut values, block) = (vec![0.0; self.n], self.block_len());
        let len = (self.n / 64).max(8 * block);
        job.map(spans(0..self.n, len).zip(values.chunks_mut(len)), |(chunk, out)| {
            let mut buffer = Vec::new();
            spans(chunk, block).zip(out.chunks_mut(block)).try_for_each(|(rows, out)| {
                job.check()?;
                write(rows, out, &mut buffer)
            })
        })?;
        Ok(values)
    }

    /// Whether every value passes a quick `test`.
    pub fn all(&self, test: impl Fn(f64) -> bool) -> bool {
        let mut buffer = Vec::new();
        spans(0..self.n, self.block_len()).all(|rows| all_pass(self.read(rows, &mut buffer), &test))
    }

    /// The largest absolute value. Fails if a value is not finite, or the scale is extreme.
    pub fn magnitude(&self, job: &Job) -> Result<f64> {
        let name = self.name;
        let scan = || {
            let largest = match self.values {
                Values::Sparse(csr) => self.check_block(csr.values, |at| csr.locate(at))?,
                _ if let Some(largest) = self.largest_by_columns(job)? => largest,
                _ => {
                    let add = |largest: &mut f64, rows: Range<usize>, buffer: &mut Vec<f64>| {
                        let locate = |at| (rows.start + at / self.p, at % self.p);
                        let found = with_block!(self.block(rows.clone(), buffer), values => self.check_block(values, locate));
                        *largest = largest.max(found?);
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

    /// The same from a column-major array in its own order, if all its values are finite.
    fn largest_by_columns(&self, job: &Job) -> Result<Option<f64>> {
        let columns = match self.values {
            Values::Single(view) => view.reversed_axes().to_slice().map(Block::Single),
            Values::Double(view) => view.reversed_axes().to_slice().map(Block::Double),
            Values::Sparse(_) => None,
        };
        let Some(columns) = columns else { return Ok(None) };
        let parts = with_block!(columns, values => {
            job.map(values.chunks(1 << 16), |part| Ok(Real::largest_magnitude(part)))
        })?;
        Ok(Some(f64::largest_magnitude(&parts)).filter(|largest| largest.is_finite()))
    }

    /// Validates the values at no cost, given the size of sums that took in every one of them.
    pub fn vouch(&self, job: &Job, size: f64) -> Result<()> {
        let ordinary = MAGNITUDES.start() * 1e10..MAGNITUDES.end() * 1e-10;
        if ordinary.contains(&size) { Ok(()) } else { self.magnitude(job).map(drop) }
    }

    fn check_block<T: Real>(
        &self,
        block: &[T],
        locate: impl Fn(usize) -> (usize, usize),
    ) -> Result<f64> {
        let largest = T::largest_magnitude(block);
        if !largest.is_finite() {
            let at = block.iter().take_while(|&&value| value.into().is_finite()).count();
            let (row, column) = locate(at);
            ensure!(
                false,
                "{} contains {} at row {row}, column {column}",
                self.name,
                spell(block[at].into())
            );
        }
        Ok(largest)
    }
}
