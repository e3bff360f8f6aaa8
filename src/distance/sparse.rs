//! Sparse rows under a native metric, at a cost that follows the stored entries.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::kernels::Term;
use super::metric::{PLAIN_POWERS, bray_curtis, rescaled};
use super::{Accuracy, Comparable, Metric, Panel, Space, stride};
use crate::data::{Csr, Row};
use crate::error::Result;
use crate::runtime::simd::least;

/// A total below this share of both rows' own has lost too many digits.
const CANCELLED: f64 = 1.0 / 4096.0;

pub struct Sparse<'a> {
    csr: Csr<'a>,
    metric: Metric,
    /// The stored entries, embedded.
    values: Cow<'a, [f64]>,
    /// Each row's total against a row of zeros.
    norms: Vec<f64>,
    /// Under the correlation, what centring adds to all of a row's entries, zeros included.
    shifts: Vec<f64>,
}

impl<'a> Sparse<'a> {
    pub fn new(csr: Csr<'a>, metric: Metric) -> Result<Self> {
        let (mut values, mut shifts) = (Cow::from(csr.values), Vec::new());
        for row in (0..csr.n()).filter(|_| metric.embeds()) {
            let (stored, out) = (csr.row(row).1, &mut values.to_mut()[csr.span(row)]);
            match metric {
                Metric::Correlation => shifts.push(standardize(row, stored, csr.p, out)?),
                _ => _ = metric.embed(row, stored, out)?,
            }
        }
        let mut zeros = Vec::new();
        let norm = |row| {
            zeros.resize(csr.span(row).len(), 0.0);
            metric.term().total(&values[csr.span(row)], &zeros, zeros.len())
        };
        Ok(Self { csr, metric, norms: (0..csr.n()).map(norm).collect(), values, shifts })
    }

    pub fn row(&self, row: Row) -> (&[u32], &[f64]) {
        let span = self.csr.span(row as usize);
        (&self.csr.columns[span.clone()], &self.values[span])
    }

    /// Whether the term has an [`overlap`].
    fn is_indexed(&self) -> bool {
        matches!(self.metric.term(), Term::Square | Term::Absolute | Term::Unequal | Term::Relative)
    }

    /// Whether it is zero under the cosine, and so 1 from every other row.
    #[inline(always)]
    pub fn is_blank(&self, row: Row) -> bool {
        self.metric == Metric::Cosine && self.norms[row as usize] == 0.0
    }

    fn shift(&self, row: Row) -> f64 {
        self.shifts.get(row as usize).copied().unwrap_or(0.0)
    }

    #[inline(always)]
    fn finish(&self, total: f64, i: Row, j: Row) -> f64 {
        match self.metric {
            _ if i != j && (self.is_blank(i) || self.is_blank(j)) => 1.0,
            Metric::Minkowski(exponent) if !PLAIN_POWERS.contains(&total) => {
                let pairs = self.csr.pairs(i as usize, j as usize, &self.values);
                rescaled(exponent, pairs.map(|(a, b)| a - b))
            }
            Metric::BrayCurtis => bray_curtis(total, &self.norms, i, j),
            Metric::Boolean(metric) if i != j => {
                let [a, b] = [i, j].map(|row| self.norms[row as usize]);
                metric.distance((a + b - total) / 2.0, [a, b], self.csr.p as f64)
            }
            metric => metric.finish(total, self.csr.p),
        }
    }
}

impl Space for Sparse<'_> {
    fn distance(&self, i: Row, j: Row) -> f64 {
        self.finish(self.total(i, j), i, j)
    }

    /// Where it can, by the same steps as a panel.
    fn total(&self, i: Row, j: Row) -> f64 {
        let (term, [a, b]) = (self.metric.term(), [i, j].map(|row| self.norms[row as usize]));
        let pairs = || self.csr.pairs(i as usize, j as usize, &self.values);
        let (shift, p) = (self.shift(i) - self.shift(j), self.csr.p as f64);
        if a == b && self.are_copies(i, j) {
            return 0.0;
        }
        if self.is_indexed() {
            let start = a + b - shift * shift * p;
            let total = pairs().fold(start, |total, (a, b)| total - overlap(term, a, b));
            if total >= CANCELLED * a.min(b) {
                return total;
            }
        }
        let (a, b): (Vec<f64>, Vec<f64>) = pairs().map(|(a, b)| (a + shift, b)).unzip();
        term.total(&a, &b, a.len()) + shift * shift * (p - a.len() as f64)
    }

    fn has_exact_tiles(&self) -> bool {
        true
    }

    fn panel<'s>(&'s self, columns: &'s [Row], _: Accuracy) -> Box<dyn Panel + 's> {
        let postings = self.is_indexed().then(|| Postings::new(self, columns));
        let norms = columns.iter().map(|&column| self.norms[column as usize]).collect();
        let shifts = columns
            .iter()
            .filter_map(|&column| self.shifts.get(column as usize))
            .copied()
            .collect();
        Box::new(SparsePanel { sparse: self, columns, norms, shifts, postings })
    }

    fn block_len(&self) -> usize {
        1536
    }

    fn comparable(&self) -> Option<&dyn Comparable> {
        match self.metric {
            Metric::Boolean(metric) if !metric.joins_copies() => None,
            _ => Some(self),
        }
    }
}

impl Comparable for Sparse<'_> {
    fn width(&self) -> usize {
        1 + self.values.len() / self.csr.n()
    }

    fn hashes(&self, rows: &[Row]) -> Vec<u64> {
        let hash = |&row: &Row| {
            let (features, values) = self.row(row);
            let bits: &[u64] = bytemuck::cast_slice(values);
            FixedState::default().hash_one((features, bits, self.is_blank(row).then_some(row)))
        };
        rows.iter().map(hash).collect()
    }

    fn are_copies(&self, i: Row, j: Row) -> bool {
        self.row(i) == self.row(j) && self.shift(i) == self.shift(j) && !self.is_blank(i)
    }
}

/// Embeds the `stored` entries of a row of `p` under the correlation. Returns what a zero becomes,
/// which is left out of `out`.
fn standardize(number: usize, stored: &[f64], p: usize, out: &mut [f64]) -> Result<f64> {
    if stored.len() == p || stored.iter().all(|&value| value == 0.0) {
        // A full row has no zeros to keep, and an empty one is refused.
        return Metric::Correlation.embed(number, stored, out).map(|_| 0.0);
    }
    // One more entry has the length of all the zeros.
    let (mean, root) = (stored.iter().sum::<f64>() / p as f64, ((p - stored.len()) as f64).sqrt());
    let centered: Vec<f64> =
        stored.iter().map(|value| value - mean).chain([-mean * root]).collect();
    let mut unit = vec![0.0; centered.len()];
    Metric::Cosine.embed(number, &centered, &mut unit)?;
    let shift = unit[stored.len()] / root;
    out.iter_mut().zip(unit).for_each(|(out, value)| *out = value - shift);
    Ok(shift)
}

/// By how much a feature's term is less than its two terms against zero.
#[inline(always)]
fn overlap(term: Term, a: f64, b: f64) -> f64 {
    match term {
        Term::Square => 2.0 * a * b,
        Term::Absolute => a.abs() + b.abs() - (a - b).abs(),
        Term::Unequal => f64::from(a != 0.0) + f64::from(b != 0.0) - f64::from(a != b),
        Term::Relative if a == 0.0 || b == 0.0 => 0.0,
        Term::Relative => 2.0 - (a - b).abs() / (a.abs() + b.abs()),
        _ => unreachable!("the other terms are not indexed"),
    }
}

/// For each feature, the columns of a panel that have it.
struct Postings {
    spans: HashMap<u32, (u32, u32)>,
    entries: Vec<(u32, f64)>,
}

impl Postings {
    fn new(sparse: &Sparse, columns: &[Row]) -> Self {
        let mut all = Vec::new();
        for (at, &column) in (0..).zip(columns) {
            let (features, values) = sparse.row(column);
            all.extend(features.iter().zip(values).map(|(&feature, &value)| (feature, at, value)));
        }
        all.sort_unstable_by_key(|&(feature, at, _)| (feature, at));
        let (mut spans, mut start) = (HashMap::default(), 0);
        for run in all.chunk_by(|a, b| a.0 == b.0) {
            spans.insert(run[0].0, (start, start + run.len() as u32));
            start += run.len() as u32;
        }
        Self { spans, entries: all.into_iter().map(|(_, at, value)| (at, value)).collect() }
    }

    /// Subtracts the [`overlap`] for each feature that the row shares with a column.
    #[inline(always)]
    fn subtract(&self, row: (&[u32], &[f64]), line: &mut [f64], term: Term) {
        for (feature, &a) in row.0.iter().zip(row.1) {
            let (start, end) = self.spans.get(feature).copied().unwrap_or_default();
            for &(at, b) in &self.entries[start as usize..end as usize] {
                line[at as usize] -= overlap(term, a, b);
            }
        }
    }
}

/// Starts each pair at the sum of its two norms, and corrects that where they share a feature.
struct SparsePanel<'a> {
    sparse: &'a Sparse<'a>,
    columns: &'a [Row],
    norms: Vec<f64>,
    shifts: Vec<f64>,
    postings: Option<Postings>,
}

impl Panel for SparsePanel<'_> {
    fn fill_after(&mut self, _skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (sparse, width) = (self.sparse, self.columns.len());
        for (&row, line) in rows.iter().zip(out.chunks_exact_mut(stride(width))) {
            let (line, norm) = (&mut line[..width], sparse.norms[row as usize]);
            let mut floor = f64::INFINITY;
            line.iter_mut().zip(&self.norms).for_each(|(total, other)| *total = norm + other);
            let (own, p) = (sparse.shift(row), sparse.csr.p as f64);
            for (total, other) in line.iter_mut().zip(&self.shifts) {
                *total -= (own - other) * (own - other) * p;
            }
            if let Some(postings) = &self.postings {
                match sparse.metric.term() {
                    Term::Square => postings.subtract(sparse.row(row), line, Term::Square),
                    term => postings.subtract(sparse.row(row), line, term),
                }
                floor = CANCELLED * norm;
            }
            if vectorized!(simd => least(simd, line)) < floor {
                for (total, &column) in
                    line.iter_mut().zip(self.columns).filter(|pair| *pair.0 < floor)
                {
                    *total = sparse.total(row, column);
                }
            }
            if sparse.metric == Metric::Euclidean {
                vectorized!(_ => for total in line {
                    *total = total.sqrt();
                });
            } else {
                line.iter_mut()
                    .zip(self.columns)
                    .for_each(|(total, &j)| *total = sparse.finish(*total, row, j));
            }
        }
        Ok(())
    }
}
