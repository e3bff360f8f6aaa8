//! The coordinates in which means are kept.

use std::ops::Range;

use crate::data::{Block, Partition, Points, Row, Values};
use crate::distance::Metric;
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::simd::*;

/// A feature is shifted if its values are so many times their spread.
const FAR: f64 = 256.0;

#[derive(Clone)]
pub enum Frame {
    /// From this origin. Far from zero, a mean would have no digits left for the differences.
    Shifted(Vec<f64>),
    /// The unit vectors of this metric, and one more feature that is 1 for a row without a
    /// direction. That puts it at the right distance from every row that has one.
    Embedded(Metric),
}

impl Frame {
    pub fn of(
        job: &Job,
        points: &Points,
        partition: &Partition,
        metric: Option<Metric>,
    ) -> Result<Self> {
        match metric.filter(|metric| metric.embeds()) {
            Some(metric) => Ok(Self::Embedded(metric)),
            None => Self::near(job, points, |row| partition.of(row).is_some()),
        }
    }

    pub fn width(&self, p: usize) -> usize {
        p + usize::from(matches!(self, Self::Embedded(_)))
    }

    /// The median of a few of the rows that count, in those features where that is far beyond
    /// their spread, and where no row is so near zero that the shift would round it.
    pub fn near(job: &Job, points: &Points, counts: impl Fn(usize) -> bool + Sync) -> Result<Self> {
        let (n, p, mut buffer) = (points.n, points.p, Vec::new());
        let next =
            |from: usize| (from..n).chain(0..from).find(|&row| counts(row)).unwrap_or(0) as Row;
        let sample = points.gather(&[0, n / 4, n / 2, n - n / 4 - 1, n - 1].map(next), &mut buffer);
        let origin = |f: usize| {
            let mut values = [0, 1, 2, 3, 4].map(|row| sample[row * p + f]);
            values.sort_unstable_by(f64::total_cmp);
            let [_, low, median, high, _] = values;
            let is_far = median.abs() > FAR * (high - low)
                && (low < high || !has_wide_steps(points, f, median, &counts));
            if is_far { median } else { 0.0 }
        };
        let mut origin: Vec<f64> = (0..p).map(origin).collect();
        if origin.iter().any(|&origin| origin != 0.0) {
            rounded_features(job, points, &origin, counts)?
                .into_iter()
                .for_each(|f| origin[f] = 0.0);
        }
        Ok(Self::Shifted(origin))
    }

    /// How far its origin is from zero, as a sum over the features.
    pub fn offset(&self) -> f64 {
        let Self::Shifted(origin) = self else { return 0.0 };
        vectorized!(simd => sum_of(simd, origin, origin, |x, _| x.abs()))
    }

    /// Whether it leaves the rows as they are.
    fn is_plain(&self) -> bool {
        matches!(self, Self::Shifted(origin) if vectorized!(_ => origin.iter().fold(0, |bits, x| bits | x.to_bits())) == 0)
    }

    /// Some rows in this frame, as doubles.
    pub fn read<'s>(
        &self,
        points: &'s Points,
        rows: Range<usize>,
        buffer: &'s mut Vec<f64>,
    ) -> Result<&'s [f64]> {
        let p = points.p;
        match self {
            _ if self.is_plain() => return Ok(points.read(rows, buffer)),
            Self::Shifted(_) => {
                let copy = points.copy(rows, buffer);
                self.shift(copy);
                return Ok(copy);
            }
            Self::Embedded(metric) => {
                let mut plain = Vec::new();
                let block = points.read(rows.clone(), &mut plain).chunks_exact(p);
                buffer.resize(rows.len() * (p + 1), 0.0);
                for ((number, row), out) in rows.zip(block).zip(buffer.chunks_exact_mut(p + 1)) {
                    out[p] = f64::from(!metric.embed(number, row, &mut out[..p])?);
                }
            }
        }
        Ok(buffer)
    }

    /// The same in either precision.
    pub fn block<'s>(
        &self,
        points: &'s Points,
        rows: Range<usize>,
        buffer: &'s mut Vec<f64>,
    ) -> Result<Block<'s>> {
        match self.is_plain() {
            true => Ok(points.block(rows, buffer)),
            false => self.read(points, rows, buffer).map(Block::Double),
        }
    }

    /// Any rows in a shifted frame.
    pub fn gather<'s>(&self, points: &Points, rows: &[Row], buffer: &'s mut Vec<f64>) -> &'s [f64] {
        let block = points.gather(rows, buffer);
        self.shift(block);
        block
    }

    /// Moves rows to the origin of a shifted frame.
    pub fn shift(&self, rows: &mut [f64]) {
        if let Self::Shifted(origin) = self
            && !self.is_plain()
        {
            vectorized!(simd => for row in rows.chunks_exact_mut(origin.len()) {
                subtract(simd, row, origin);
            });
        }
    }
}

/// Whether a feature's other values lie well apart from a common one, as counts and ratings do, by
/// some rows from all over. A constant does not, since its means must come out exact.
fn has_wide_steps(points: &Points, f: usize, common: f64, counts: impl Fn(usize) -> bool) -> bool {
    const PRIME: usize = 2_654_435_761;
    const OTHERS: usize = 8;
    let rows = (0..points.n.min(128)).map(|at| at * PRIME % points.n).filter(|&row| counts(row));
    let gaps = rows.map(|row| (points.value(row as Row, f) - common).abs());
    let others = gaps.filter(|&gap| gap > 0.0).take(OTHERS);
    others.take_while(|gap| FAR * gap >= common.abs()).count() == OTHERS
}

/// The features in which a row that counts would lose digits by moving to `origin`, with repeats.
fn rounded_features(
    job: &Job,
    points: &Points,
    origin: &[f64],
    counts: impl Fn(usize) -> bool + Sync,
) -> Result<Vec<usize>> {
    let rounds = |x: f64, origin: f64| (x - origin + origin - x).abs() > 1e-12 * x.abs();
    if let Values::Sparse(csr) = points.values {
        // A zero moves exactly.
        let feature = |at: usize| csr.columns[at] as usize;
        let entries = (0..points.n).filter(|&row| counts(row)).flat_map(|row| csr.span(row));
        return Ok(entries
            .filter(|&at| rounds(csr.values[at], origin[feature(at)]))
            .map(feature)
            .collect());
    }
    let (p, origins) = (points.p, origin.repeat(points.block_len().min(points.n)));
    let sift = |(origins, found): &mut (Vec<f64>, Vec<usize>),
                rows: Range<usize>,
                buffer: &mut Vec<f64>| {
        let block = points.read(rows.clone(), buffer);
        if vectorized!(simd => sum_of(simd, block, &origins[..block.len()], |x, origin| f64::from(rounds(x, origin))))
            > 0.0
        {
            for (at, &x) in block.iter().enumerate() {
                if rounds(x, origins[at]) && counts(rows.start + at / p) {
                    origins[at % p..].iter_mut().step_by(p).for_each(|origin| *origin = 0.0);
                    found.push(at % p);
                }
            }
        }
        Ok(())
    };
    let chunks = points.fold(job, 1, || Ok((origins.clone(), Vec::new())), sift)?;
    Ok(chunks.into_iter().flat_map(|chunk| chunk.1).collect())
}
