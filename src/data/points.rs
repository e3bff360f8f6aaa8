//! The n × p table of coordinates, read where it lies.

use std::ops::{Range, RangeInclusive};

use ndarray::{ArrayBase, ArrayView2, Ix2, ViewRepr};

use super::layouts::{copy_rows, widen};
use super::{Csr, MAX_ROWS, Row, spell};
use crate::ensure;
use crate::error::Result;
use crate::runtime::simd::LANES;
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
