//! Sparse rows under a native metric, at a cost that follows the stored entries.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::dense::fitting_len;
use super::metric::bray_curtis;
use super::postings::{Postings, overlap};
use super::term::Term;
use super::whole::{REACH, is_whole};
use super::{Accuracy, Comparable, Metric, Panel, STRIP, Space, stride};
use crate::data::{Csr, Row};
use crate::error::Result;
use crate::runtime::simd::least;
use crate::runtime::{Job, forced, memory, spans};

/// A total below this share of both rows' own has lost too many digits.
const CANCELLED: f64 = 1.0 / 4096.0;
/// A feature that one row in so many has is quicker to take in full, zeros included.
const FREQUENT: usize = 8;
const MOST_FREQUENT: usize = 1024;
/// The rows that a task prepares.
const RUN: usize = 1024;

pub struct Sparse<'a> {
    csr: Csr<'a>,
    metric: Metric,
    /// The stored entries, embedded, and their features.
    values: Cow<'a, [f64]>,
    features: Cow<'a, [u32]>,
    /// How many of the first features are frequent.
    frequent: usize,
    /// Each row's total against a row of zeros.
    norms: Vec<f64>,
    /// Under the correlation, what centring adds to all of a row's entries, zeros included.
    shifts: Vec<f64>,
    is_coarse: bool,
}

/// The stored entries as parts of unit vectors, and under the correlation each row's shift.
fn embedded(job: &Job, csr: Csr, metric: Metric) -> Result<(Vec<f64>, Vec<f64>)> {
    memory::probe(size_of_val(csr.values), "a copy of the sparse rows")?;
    let mut values = vec![0.0; csr.values.len()];
    let mut rest = &mut values[..];
    let mut outs =
        Vec::from_iter((0..csr.n()).filter_map(|row| rest.split_off_mut(..csr.span(row).len())));
    let shifts = job.map((0..).step_by(RUN).zip(outs.chunks_mut(RUN)), |(first, outs)| {
        let mut shifts = Vec::new();
        for (row, out) in (first..).zip(outs) {
            match metric {
                Metric::Correlation => shifts.push(standardize(row, csr.row(row).1, csr.p, out)?),
                _ => _ = metric.embed(row, csr.row(row).1, out)?,
            }
        }
        Ok(shifts)
    })?;
    Ok((values, shifts.concat()))
}

impl<'a> Sparse<'a> {
    pub fn new(job: &Job, csr: Csr<'a>, metric: Metric) -> Result<Self> {
        let (values, shifts) = match metric.embeds() {
            true => embedded(job, csr, metric).map(|(values, shifts)| (values.into(), shifts))?,
            false => (Cow::from(csr.values), Vec::new()),
        };
        let norms = job.map(spans(0..csr.n(), RUN), |rows| {
            let mut zeros = Vec::new();
            let norm = |row| {
                zeros.resize(csr.span(row).len(), 0.0);
                metric.term().total(&values[csr.span(row)], &zeros, zeros.len())
            };
            Ok(Vec::from_iter(rows.map(norm)))
        })?;
        let norms = norms.concat();
        let is_coarse = match metric {
            Metric::Boolean(metric) => metric.is_coarse(csr.p, &norms),
            Metric::Hamming => true,
            Metric::Euclidean | Metric::SqEuclidean | Metric::Manhattan => {
                values.iter().copied().all(is_whole) && norms.iter().all(|&norm| norm < REACH)
            }
            _ => false,
        };
        let features = csr.columns.into();
        Ok(Self { csr, metric, values, features, frequent: 0, norms, shifts, is_coarse })
    }

    /// Numbers the features anew, the frequent ones first. In text, those few words make up most
    /// of what any two rows share.
    pub fn with_frequent_first(mut self) -> Result<Self> {
        let has_room = self.csr.p + MOST_FREQUENT < u32::MAX as usize;
        if !(self.is_indexed() && has_room && forced::shortcut(self.csr.n() > 16 * FREQUENT)) {
            return Ok(self);
        }
        memory::probe(32 * self.values.len(), "a copy of the sparse rows")?;
        let mut counts: HashMap<u32, usize> = HashMap::default();
        self.features.iter().for_each(|&feature| *counts.entry(feature).or_default() += 1);
        let mut frequent =
            Vec::from_iter(counts.into_iter().filter(|found| found.1 * FREQUENT >= self.csr.n()));
        if frequent.is_empty() {
            return Ok(self);
        }
        frequent.sort_unstable_by_key(|&(feature, count)| (Reverse(count), feature));
        frequent.truncate(MOST_FREQUENT);
        frequent.sort_unstable();
        let numbers: HashMap<u32, u32> = frequent.iter().map(|found| found.0).zip(0..).collect();
        let renumber = |f: &u32| numbers.get(f).copied().unwrap_or(f + numbers.len() as u32);
        let mut rare = Vec::new();
        for span in (0..self.csr.n()).map(|row| self.csr.span(row)) {
            let features = &mut self.features.to_mut()[span.clone()];
            let values = &mut self.values.to_mut()[span];
            for at in 0..features.len() {
                let (entry, place) = ((renumber(&features[at]), values[at]), at - rare.len());
                match (entry.0 as usize) < numbers.len() {
                    true => (features[place], values[place]) = entry,
                    false => rare.push(entry),
                }
            }
            for (at, entry) in (features.len() - rare.len()..).zip(rare.drain(..)) {
                (features[at], values[at]) = entry;
            }
        }
        Ok(Self { frequent: numbers.len(), ..self })
    }

    fn entries(&self) -> Csr<'_> {
        self.csr.with_entries(&self.features, &self.values)
    }

    pub fn row(&self, row: Row) -> (&[u32], &[f64]) {
        self.entries().row(row as usize)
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
            Metric::BrayCurtis => bray_curtis(total, &self.norms, i, j),
            Metric::Boolean(metric) if i != j => {
                let [a, b] = [i, j].map(|row| self.norms[row as usize]);
                metric.distance((a + b - total) / 2.0, [a, b], self.csr.p as f64)
            }
            metric => metric.finish_gaps(total, self.csr.p, || {
                self.entries().pairs(i as usize, j as usize).map(|(a, b)| a - b)
            }),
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
        let pairs = || self.entries().pairs(i as usize, j as usize);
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

    fn has_coarse_screens(&self) -> bool {
        self.is_coarse
    }

    fn panel<'s>(&'s self, columns: &'s [Row], _: Accuracy) -> Box<dyn Panel + 's> {
        let postings =
            self.is_indexed().then(|| Postings::new(self.entries(), columns, self.frequent));
        let norms = columns.iter().map(|&column| self.norms[column as usize]).collect();
        let shifts = columns
            .iter()
            .filter_map(|&column| self.shifts.get(column as usize))
            .copied()
            .collect();
        let has_blanks = columns.iter().any(|&column| self.is_blank(column));
        Box::new(SparsePanel { sparse: self, columns, norms, shifts, has_blanks, postings })
    }

    fn block_len(&self) -> usize {
        fitting_len(8 * self.frequent.max(1)).clamp(192, 1536)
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

/// Starts each pair at the sum of its two norms, and corrects that where they share a feature.
struct SparsePanel<'a> {
    sparse: &'a Sparse<'a>,
    columns: &'a [Row],
    norms: Vec<f64>,
    shifts: Vec<f64>,
    has_blanks: bool,
    postings: Option<Postings<'a>>,
}

impl Panel for SparsePanel<'_> {
    fn fill_after(&mut self, _skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (sparse, width, stride) = (self.sparse, self.columns.len(), stride(self.columns.len()));
        for (rows, out) in rows.chunks(STRIP).zip(out.chunks_mut(STRIP * stride)) {
            vectorized!(_ => for (&row, line) in rows.iter().zip(out.chunks_exact_mut(stride)) {
                let (norm, own, p) = (sparse.norms[row as usize], sparse.shift(row), sparse.csr.p as f64);
                line.iter_mut().zip(&self.norms).for_each(|(total, other)| *total = norm + other);
                for (total, other) in line.iter_mut().zip(&self.shifts) {
                    *total -= (own - other) * (own - other) * p;
                }
            });
            if let Some(postings) = &mut self.postings {
                postings.subtract(sparse.metric.term(), rows, out);
            }
            for (&row, line) in rows.iter().zip(out.chunks_exact_mut(stride)) {
                self.finish(row, &mut line[..width]);
            }
        }
        Ok(())
    }
}

impl SparsePanel<'_> {
    /// Turns a line of totals into distances. Those that have cancelled are taken again.
    fn finish(&self, row: Row, line: &mut [f64]) {
        let sparse = self.sparse;
        let floor = match self.postings {
            Some(_) => CANCELLED * sparse.norms[row as usize],
            None => f64::INFINITY,
        };
        if vectorized!(simd => least(simd, line)) < floor {
            for (total, &column) in line.iter_mut().zip(self.columns).filter(|pair| *pair.0 < floor)
            {
                *total = sparse.total(row, column);
            }
        }
        if let Metric::Boolean(metric) = sparse.metric {
            let own = sparse.norms[row as usize];
            vectorized!(_ => for (total, size) in line.iter_mut().zip(&self.norms) {
                *total = (own + size - *total) / 2.0;
            });
            return metric.finish_line(
                (row, own),
                (self.columns, &self.norms),
                sparse.csr.p as f64,
                line,
            );
        }
        let has_blanks = self.has_blanks || sparse.is_blank(row);
        if has_blanks || !sparse.metric.finish_line(line, sparse.csr.p) {
            for (total, &column) in line.iter_mut().zip(self.columns) {
                *total = sparse.finish(*total, row, column);
            }
        }
    }
}
