//! Dense coordinates under a native metric.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::blanks::Blanked;
use super::metric::{PLAIN_POWERS, bray_curtis};
use super::panel::{ByDifferences, ByProducts};
use super::rounded::{ByRounding, Rounder};
use super::sharpening::Sharpening;
use super::slices::{BySlices, MOST_WHOLE, Method, SLICE_BYTES};
use super::term::Term;
use super::whole::{REACH, Wholes, is_whole};
use super::{
    Accuracy, CLOSE_ERROR, Comparable, Coordinates, Metric, Panel, STRIP, SUM_ERROR, Space,
};
use crate::data::{Block, Points, Real, Row, Values, widened, with_block};
use crate::error::Result;
use crate::runtime::math::{arcs, power};
use crate::runtime::simd::*;
use crate::runtime::{Job, forced, memory, spans};

/// Above this many features, dot products beat differences.
const FEW_FEATURES: usize = 8;
/// The size of a panel that leaves room for its rows in the L2 cache.
const PANEL_BYTES: usize = 600_000;

enum Rows<'a> {
    Single(Cow<'a, [f32]>),
    Double(Cow<'a, [f64]>),
}

/// Embedded rows in row-major order: the user's own array, if it is that already.
pub struct Dense<'a> {
    rows: Rows<'a>,
    pub metric: Metric,
    pub p: usize,
    /// No coordinate is larger.
    magnitude: f64,
    /// Which rows are zero under the cosine, or empty if none is.
    blank: Vec<bool>,
    /// Each row's sum, under Bray–Curtis.
    sums: Vec<f64>,
    single: bool,
    /// Whether the rows are long enough to be taken by slices.
    are_long: bool,
    wholes: Option<Wholes>,
    /// Whether tiles come from totals that are small whole numbers, and so exact.
    counts: bool,
}

impl<'a> Dense<'a> {
    pub fn new(job: &Job, points: &Points<'a>, metric: Metric) -> Result<Self> {
        let (magnitude, p) = (points.magnitude(job)?, metric.width(points.p)?);
        let mut blank = Vec::new();
        let rows = match points.values {
            _ if metric.embeds() => Rows::Double(copy(job, points, metric, &mut blank)?.into()),
            Values::Single(view) => Rows::Single(match view.to_slice() {
                Some(values) => values.into(),
                None => copy(job, points, metric, &mut blank)?.into(),
            }),
            Values::Double(view) if view.is_standard_layout() => {
                Rows::Double(view.to_slice().unwrap_or_default().into())
            }
            _ => Rows::Double(copy(job, points, metric, &mut blank)?.into()),
        };
        let magnitude = if metric.embeds() { 1.0 } else { magnitude };
        let single = matches!(points.values, Values::Single(_));
        // A pass over so few rows has hardly any tiles to share.
        let are_few = !single && points.n <= panel_len(SLICE_BYTES);
        let mut dense = Self {
            rows,
            metric,
            p,
            magnitude,
            blank,
            sums: Vec::new(),
            single,
            are_long: p > MOST_WHOLE || (are_few && p >= MOST_WHOLE / 2),
            wholes: None,
            counts: metric.term() == Term::Unequal,
        };
        if metric == Metric::BrayCurtis {
            dense.sums = with_block!(dense.block(), values => {
                values.chunks_exact(p).map(|row| row.iter().copied().map(widened).sum()).collect()
            });
        }
        Ok(dense)
    }

    /// The same rows, with exact tiles if its `points` are small whole numbers.
    pub fn with_wholes(mut self, job: &Job, points: &Points) -> Result<Self> {
        // Short rows of floats sum more quickly as they are, since their roots take half the time.
        let most_plain = if self.single { 4 * FEW_FEATURES } else { FEW_FEATURES };
        if forced::shortcut(self.p > most_plain && points.n > 4 * STRIP) {
            self.wholes = Wholes::new(job, points, &self)?;
            let adds_gaps =
                matches!(self.metric, Metric::Manhattan | Metric::Chebyshev | Metric::Gower);
            self.counts |= self.wholes.is_some()
                || (adds_gaps && self.magnitude * (self.p as f64) < REACH && points.all(is_whole));
        }
        Ok(self)
    }

    /// About how many pairs of long rows a sum takes in the time of one pair of doubles.
    pub fn speed(&self) -> usize {
        self.wholes.as_ref().map_or(1 + usize::from(self.single), Wholes::speed)
    }

    /// About what a row takes in the panel of a sum.
    fn row_bytes(&self) -> usize {
        (8 * self.p).div_ceil(self.speed())
    }

    /// All the rows.
    #[inline(always)]
    pub(super) fn block(&self) -> Block<'_> {
        match &self.rows {
            Rows::Single(values) => Block::Single(values),
            Rows::Double(values) => Block::Double(values),
        }
    }

    #[inline(always)]
    pub(super) fn as_coordinates(&self) -> Coordinates<'_> {
        Coordinates::new(self.block(), self.p, self.magnitude)
    }

    #[inline(always)]
    pub fn value(&self, row: Row, feature: usize) -> f64 {
        with_block!(self.block(), values => widened(values[row as usize * self.p + feature]))
    }

    #[inline(always)]
    pub fn load(&self, row: Row, out: &mut [f64]) {
        self.as_coordinates().load(row, out);
    }

    /// The mean of some rows, or of a few thousand of them.
    pub fn mean(&self, rows: &[Row]) -> Vec<f64> {
        let rows = rows.iter().step_by((rows.len() / 4096).max(1));
        let (mut mean, share) = (vec![0.0; self.p], (rows.len() as f64).recip());
        vectorized!(_ => with_block!(self.block(), values => for &row in rows {
            for (mean, &value) in mean.iter_mut().zip(&values[row as usize * self.p..][..self.p]) {
                *mean += widened(value) * share;
            }
        }));
        mean
    }

    /// Writes the corners of the box around some rows.
    pub fn enclose(&self, mut rows: impl Iterator<Item = Row>, low: &mut [f64], high: &mut [f64]) {
        low.fill(f64::INFINITY);
        high.fill(f64::NEG_INFINITY);
        // Four rows at a time share the loads and stores of the corners.
        vectorized!(_ => with_block!(self.block(), values => while let Some(first) = rows.next() {
            let p = low.len().min(high.len());
            let row = |row: Option<Row>| &values[row.unwrap_or(first) as usize * self.p..][..p];
            let (a, b, c, d) = (row(None), row(rows.next()), row(rows.next()), row(rows.next()));
            for f in 0..p {
                let least = smaller(smaller(a[f], b[f]), smaller(c[f], d[f]));
                let most = larger(larger(a[f], b[f]), larger(c[f], d[f]));
                (low[f], high[f]) = (smaller(low[f], widened(least)), larger(high[f], widened(most)));
            }
        }));
    }

    #[inline(always)]
    fn finish(&self, total: f64, i: Row, j: Row) -> f64 {
        match self.metric {
            Metric::Cosine if i != j && (self.is_blank(i) || self.is_blank(j)) => 1.0,
            Metric::BrayCurtis => bray_curtis(total, &self.sums, i, j),
            metric => metric.finish_gaps(total, self.p, || {
                (0..self.p).map(|f| self.value(i, f) - self.value(j, f))
            }),
        }
    }

    /// Turns a line of totals into distances.
    pub(super) fn finish_line(&self, row: Row, columns: &[Row], line: &mut [f64]) {
        if self.blank.is_empty() && self.metric.finish_line(line, self.p) {
            return;
        }
        match self.metric {
            Metric::Haversine => vectorized!(simd => for totals in line.chunks_mut(LANES) {
                store_some(arcs(padded(simd, totals)), totals);
            }),
            // A pair's root must not depend on the others in its line, or ties would split.
            Metric::Minkowski(exponent) => {
                vectorized!(simd => for (totals, columns) in line.chunks_mut(LANES).zip(columns.chunks(LANES)) {
                    let (old, plain) = (padded(simd, totals), PLAIN_POWERS);
                    let others = !(old.simd_ge(plain.start) & old.simd_lt(plain.end)).to_bitmask();
                    store_some(power(old, exponent.recip()), totals);
                    for at in set_bits(others & ((1 << totals.len()) - 1)) {
                        totals[at] = self.finish(old[at], row, columns[at]);
                    }
                })
            }
            _ => line
                .iter_mut()
                .zip(columns)
                .for_each(|(total, &j)| *total = self.finish(*total, row, j)),
        }
    }

    fn term_for(&self, accuracy: Accuracy) -> Term {
        match self.metric.term() {
            Term::Square if accuracy != Accuracy::Exact => Term::FusedSquare,
            term => term,
        }
    }

    /// Whether tiles hold squares, which is enough for a screen.
    pub(super) fn holds_squares(&self, accuracy: Accuracy) -> bool {
        accuracy.is_screen() && self.metric.term() == Term::Square
    }

    /// Whether screens multiply integers.
    fn is_rounded(&self) -> bool {
        cfg!(target_arch = "x86_64") && Rounder::FEATURES.contains(&self.p)
    }

    pub(super) fn is_blank(&self, row: Row) -> bool {
        self.blank.get(row as usize) == Some(&true)
    }

    /// Whether the distance rises with the squared Euclidean distance between the coordinates.
    pub fn is_euclidean(&self) -> bool {
        self.metric.term() == Term::Square && self.blank.is_empty()
    }
}

impl Space for Dense<'_> {
    fn distance(&self, i: Row, j: Row) -> f64 {
        self.finish(self.total(i, j), i, j)
    }

    fn distances(&self, row: Row, others: &[Row], out: &mut [f64]) {
        let ((fours, rest), term, p) = (others.as_chunks::<4>(), self.metric.term(), self.p);
        // Up to here, `totals` adds the features in the same order.
        if p <= 4 && self.metric == Metric::Euclidean {
            self.totals(row, others, out);
            return self.finish_line(row, others, &mut out[..others.len()]);
        }
        let (whole, last) = out[..others.len()].as_chunks_mut::<4>();
        with_block!(self.block(), values => {
            let from = |row: Row| &values[row as usize * p..];
            whole.iter_mut().zip(fours).for_each(|(out, four)| *out = term.totals(from(row), four.map(from), p));
        });
        last.iter_mut().zip(rest).for_each(|(out, &other)| *out = self.total(row, other));
        out.iter_mut().zip(others).for_each(|(out, &other)| *out = self.finish(*out, row, other));
    }

    fn total(&self, i: Row, j: Row) -> f64 {
        let row = |row: Row| row as usize * self.p..;
        with_block!(self.block(), values => self.metric.term().total(&values[row(i)], &values[row(j)], self.p))
    }

    fn totals(&self, row: Row, others: &[Row], out: &mut [f64]) {
        debug_assert!(self.metric.term() == Term::Square);
        let p = self.p;
        vectorized!(simd => with_block!(self.block(), values => {
            let from = |row: Row| &values[row as usize * p..];
            squared_distances(simd, p, &mut out[..others.len()], #[inline(always)] |at| (from(others[at]), from(row)));
        }));
    }

    fn panel<'s>(&'s self, columns: &'s [Row], accuracy: Accuracy) -> Box<dyn Panel + 's> {
        if let Some(wholes) = &self.wholes {
            return wholes.panel(columns, accuracy);
        }
        let products = match accuracy {
            Accuracy::Fine | Accuracy::Exact => false,
            Accuracy::Sum | Accuracy::Near | Accuracy::Far => self.metric.term() == Term::Square,
            Accuracy::Close => self.metric.term() == Term::Square && self.p >= 4,
        };
        let method = if !(products && forced::shortcut(self.p > FEW_FEATURES)) {
            Method::Differences(self.term_for(accuracy))
        } else if accuracy == Accuracy::Close || (accuracy == Accuracy::Sum && !self.single) {
            Method::DoubleProducts
        } else {
            Method::SingleProducts
        };
        let panel: Box<dyn Panel> = match method {
            _ if self.splits_tiles() => {
                Box::new(BySlices { dense: self, columns, accuracy, method })
            }
            Method::Differences(term) => {
                Box::new(ByDifferences::new(self, columns, accuracy, term))
            }
            Method::DoubleProducts => Box::new(ByProducts::<f64>::new(self, columns, accuracy)),
            _ if !accuracy.is_screen() => Box::new(ByProducts::<f32>::new(self, columns, accuracy)),
            _ if self.is_rounded() => {
                Box::new(Sharpening::new(self, columns, accuracy, ByRounding::new))
            }
            _ => Box::new(Sharpening::new(self, columns, accuracy, ByProducts::<f32>::new)),
        };
        let is_blanked = accuracy.is_screen() && !self.blank.is_empty();
        if is_blanked { Box::new(Blanked::new(self, columns, panel)) } else { panel }
    }

    fn prefetch(&self, rows: &[Row]) {
        if let Some(wholes) = &self.wholes {
            return wholes.prefetch(rows);
        }
        let all = self.as_coordinates();
        rows.iter().for_each(|&row| all.prefetch(row));
    }

    fn block_len(&self) -> usize {
        panel_len(if self.splits_tiles() { SLICE_BYTES } else { self.row_bytes() })
    }

    fn splits_tiles(&self) -> bool {
        self.are_long && self.wholes.is_none()
    }

    fn favors_passes(&self) -> bool {
        self.splits_tiles() && self.has_close_sums()
    }

    fn has_long_rows(&self) -> bool {
        self.row_bytes() > 2500
    }

    fn screen_len(&self) -> usize {
        match self.metric.term() == Term::Square && self.wholes.is_none() && !self.splits_tiles() {
            true => panel_len(self.p * if self.is_rounded() { 2 } else { 4 }),
            false => self.block_len(),
        }
    }

    fn has_exact_tiles(&self) -> bool {
        self.counts || self.metric.term() == Term::Largest
    }

    fn sum_error(&self) -> f64 {
        match self.has_exact_tiles() {
            true => 0.0,
            false if self.single && self.metric.term() == Term::Square => SUM_ERROR,
            false => CLOSE_ERROR,
        }
    }

    fn ceiling(&self) -> f64 {
        let is_signed =
            || with_block!(self.block(), values => values.iter().any(|&value| value < 0.0));
        if self.metric == Metric::Cosine && !is_signed() { 1.0 } else { f64::INFINITY }
    }

    fn settle_screened(&self, value: f64, i: Row, j: Row) -> f64 {
        if self.wholes.is_some() { self.finish(value, i, j) } else { self.settle(value, i, j) }
    }

    fn has_coarse_screens(&self) -> bool {
        self.counts
    }

    fn panels_stay_cached(&self, rows: usize) -> bool {
        self.splits_tiles() || rows * self.row_bytes() <= 16 * PANEL_BYTES
    }

    fn coordinates(&self) -> Option<&Dense<'_>> {
        self.blank.is_empty().then_some(self)
    }
}

impl Comparable for Dense<'_> {
    fn width(&self) -> usize {
        self.p
    }

    fn hashes(&self, rows: &[Row]) -> Vec<u64> {
        let mut bytes = vec![[0; 8]; self.p];
        rows.iter().map(|&row| {
            with_block!(self.block(), values => for (out, &value) in bytes.iter_mut().zip(&values[row as usize * self.p..]) {
                // Adding zero makes −0 hash like 0.
                *out = (widened(value) + 0.0).to_ne_bytes();
            });
            FixedState::default().hash_one(bytes.as_flattened())
        }).collect()
    }

    fn are_copies(&self, i: Row, j: Row) -> bool {
        (0..self.p).all(|f| self.value(i, f) == self.value(j, f))
    }
}

/// The most columns that such a panel holds, as a multiple of 48.
pub(super) fn fitting_len(row_bytes: usize) -> usize {
    PANEL_BYTES / row_bytes / 48 * 48
}

/// A dense panel may be twice that. It is read in order, which even the L3 cache keeps up with,
/// while each strip of rows is fetched from memory again for each panel.
pub(super) fn panel_len(row_bytes: usize) -> usize {
    fitting_len(row_bytes.div_ceil(2)).clamp(96, 384)
}

/// The embedded rows. If some have no direction, `blank` says which.
fn copy<T: Real>(
    job: &Job,
    points: &Points,
    metric: Metric,
    blank: &mut Vec<bool>,
) -> Result<Vec<T>> {
    let (p, block) = (metric.width(points.p)?, points.block_len());
    let run = block * (points.n / block / 16).clamp(1, 16);
    let mut values = memory::zeroed(points.n * p, "a row-major copy of X")?;
    let runs = spans(0..points.n, run).zip(values.chunks_mut(run * p));
    let blanks = job.map(runs, |(rows, out)| {
        let (mut buffer, mut embedded, mut blanks) = (Vec::new(), vec![0.0; p], Vec::new());
        for (rows, out) in spans(rows, block).zip(out.chunks_mut(block * p)) {
            let read = points.read(rows.clone(), &mut buffer).chunks_exact(points.p);
            for ((number, row), out) in rows.zip(read).zip(out.chunks_exact_mut(p)) {
                if !metric.embed(number, row, &mut embedded)? {
                    blanks.push(number);
                }
                out.iter_mut().zip(&embedded).for_each(|(out, &value)| *out = T::narrow(value));
            }
        }
        Ok(blanks)
    })?;
    for row in blanks.concat() {
        blank.resize(points.n, false);
        blank[row] = true;
    }
    Ok(values)
}
