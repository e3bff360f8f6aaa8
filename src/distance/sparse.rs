//! Sparse rows under a native metric, at a cost that follows the stored entries.

use std::borrow::Cow;

use foldhash::HashMap;

use super::kernels::{Term, UNION_BASE};
use super::{Accuracy, Metric, Panel, Space, stride};
use crate::data::{Csr, Row};
use crate::error::Result;
use crate::runtime::simd::least;

/// A total below this share of its row's own has lost too many digits.
const CANCELLED: f64 = 1.0 / 4096.0;

pub struct Sparse<'a> {
    csr: Csr<'a>,
    metric: Metric,
    /// The stored entries, embedded.
    values: Cow<'a, [f64]>,
    /// Each row's total against a row of zeros.
    norms: Vec<f64>,
}

impl<'a> Sparse<'a> {
    /// Whether the metric's embedding keeps zeros where they are.
    pub fn supports(metric: Metric) -> bool {
        !matches!(metric, Metric::Correlation | Metric::Haversine)
    }

    pub fn new(csr: Csr<'a>, metric: Metric) -> Result<Self> {
        let mut values = Cow::from(csr.values);
        if metric.embeds() {
            for row in 0..csr.n() {
                metric.embed(row, csr.row(row).1, &mut values.to_mut()[csr.span(row)])?;
            }
        }
        let mut zeros = Vec::new();
        let norm = |row| {
            zeros.resize(csr.span(row).len(), 0.0);
            metric.term().total(&values[csr.span(row)], &zeros, zeros.len())
        };
        Ok(Self { csr, metric, norms: (0..csr.n()).map(norm).collect(), values })
    }

    pub fn row(&self, row: Row) -> (&[u32], &[f64]) {
        let span = self.csr.span(row as usize);
        (&self.csr.columns[span.clone()], &self.values[span])
    }

    #[inline(always)]
    fn finish(&self, total: f64, i: Row, j: Row) -> f64 {
        let is_blank = |row: Row| self.norms[row as usize] == 0.0;
        match self.metric {
            Metric::Cosine if i != j && (is_blank(i) || is_blank(j)) => 1.0,
            metric => metric.finish(total, self.csr.p),
        }
    }
}

impl Space for Sparse<'_> {
    fn distance(&self, i: Row, j: Row) -> f64 {
        self.finish(self.total(i, j), i, j)
    }

    fn total(&self, i: Row, j: Row) -> f64 {
        let (a, b): (Vec<f64>, Vec<f64>) =
            self.csr.pairs(i as usize, j as usize, &self.values).unzip();
        self.metric.term().total(&a, &b, a.len())
    }

    fn panel<'s>(&'s self, columns: &'s [Row], accuracy: Accuracy) -> Box<dyn Panel + 's> {
        let term = self.metric.term();
        // Counts are exact in any order, so those metrics keep their ties.
        let indexed = match term {
            Term::Unequal | Term::Union => true,
            Term::Square | Term::Absolute => accuracy != Accuracy::Exact,
            _ => false,
        };
        let postings = indexed.then(|| Postings::new(self, columns));
        let norms = columns.iter().map(|&column| self.norms[column as usize]).collect();
        Box::new(SparsePanel { sparse: self, columns, accuracy, norms, postings })
    }

    fn block_len(&self) -> usize {
        1536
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

    /// Subtracts `overlap(a, b)` for each feature that the row shares with a column.
    #[inline(always)]
    fn subtract(&self, row: (&[u32], &[f64]), line: &mut [f64], overlap: impl Fn(f64, f64) -> f64) {
        for (feature, &a) in row.0.iter().zip(row.1) {
            let (start, end) = self.spans.get(feature).copied().unwrap_or_default();
            for &(at, b) in &self.entries[start as usize..end as usize] {
                line[at as usize] -= overlap(a, b);
            }
        }
    }
}

/// Starts each pair at the sum of its two norms, and corrects that where they share a feature.
struct SparsePanel<'a> {
    sparse: &'a Sparse<'a>,
    columns: &'a [Row],
    accuracy: Accuracy,
    norms: Vec<f64>,
    postings: Option<Postings>,
}

impl Panel for SparsePanel<'_> {
    fn fill(&mut self, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (sparse, width) = (self.sparse, self.columns.len());
        for (&row, line) in rows.iter().zip(out.chunks_exact_mut(stride(width))) {
            let (line, norm) = (&mut line[..width], sparse.norms[row as usize]);
            let mut floor = f64::INFINITY;
            line.iter_mut().zip(&self.norms).for_each(|(total, other)| *total = norm + other);
            if let Some(postings) = &self.postings {
                let (entries, count) = (sparse.row(row), |holds: bool| f64::from(holds));
                match sparse.metric.term() {
                    Term::Square => postings.subtract(entries, line, |a, b| 2.0 * a * b),
                    Term::Absolute => {
                        postings.subtract(entries, line, |a, b| a.abs() + b.abs() - (a - b).abs())
                    }
                    Term::Unequal => postings.subtract(entries, line, |a, b| {
                        count(a != 0.0) + count(b != 0.0) - count(a != b)
                    }),
                    _ => postings.subtract(entries, line, |a, b| a * b * (2.0 * UNION_BASE + 1.0)),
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

    fn limit(&self, distance: f64) -> f64 {
        distance * if self.accuracy == Accuracy::Far { 1.0 - 1e-7 } else { 1.0 + 1e-7 }
    }
}
