//! The squared distances that k-means asks for again and again: from the same rows to new centres.

use std::ops::Range;

use super::centers::{Centers, by_columns};
use super::stored::StoredRows;
use crate::data::{Block, Points, Row, Values, with_block};
use crate::distance::kernels::Pair;
use crate::distance::{Accuracy, Coordinates, Rounder, STRIP, Scale, stride};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, forced, memory, spans};

/// Which squares of a row must be right. The others may be too low, but not so low as to matter.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    /// Those below a limit for each row.
    Below(&'a [f64]),
    Least,
    /// None, but the least must be in the right place. It may be too high.
    Place,
}

pub struct Assigner<'a> {
    job: &'a Job,
    points: &'a Points<'a>,
    pub form: Form<'a>,
}

/// How the rows are kept.
pub enum Form<'a> {
    Plain,
    /// Long, dense rows are rounded once, for a screen.
    Rounded(RoundedRows),
    Stored(StoredRows<'a>),
}

pub struct RoundedRows {
    rounder: Rounder,
    pairs: Vec<Pair>,
    scales: Vec<Scale>,
}

impl<'a> Assigner<'a> {
    /// Also checks the values.
    pub fn new(job: &'a Job, points: &'a Points<'a>) -> Result<Self> {
        let magnitude = points.magnitude(job)?;
        let is_dense = !matches!(points.values, Values::Sparse(_));
        let pays = is_dense && points.p >= Rounder::FEATURES.start;
        let form = match StoredRows::new(points) {
            Some(stored) => Form::Stored(stored),
            None if forced::shortcut(pays) && points.p < Rounder::FEATURES.end => {
                Form::Rounded(RoundedRows::new(job, points, magnitude)?)
            }
            None => Form::Plain,
        };
        Ok(Self { job, points, form })
    }

    /// Calls `take` with up to eight of some rising `rows`, and a vector of squares for each centre.
    #[inline(always)]
    pub fn each_eight<S: Simd>(
        &self,
        simd: S,
        sides: (&[Row], &[f64]),
        wanted: Wanted,
        take: impl FnMut(&[Row], &[f64x8<S>]),
    ) -> Result<()> {
        match &self.form {
            Form::Plain => self.by_differences(simd, sides, take),
            Form::Rounded(rounded) => self.by_screen(simd, rounded, sides, wanted, take),
            Form::Stored(stored) => stored.each_eight(simd, self.job, sides, take),
        }
    }

    #[inline(always)]
    fn by_differences<S: Simd>(
        &self,
        simd: S,
        (rows, centers): (&[Row], &[f64]),
        mut take: impl FnMut(&[Row], &[f64x8<S>]),
    ) -> Result<()> {
        let (points, mut buffer) = (self.points, Vec::new());
        let packed = Centers::new(centers, points.p);
        for rows in rows.chunks(points.block_len()) {
            self.job.check()?;
            let block = match as_span(rows) {
                Some(span) => points.read(span, &mut buffer),
                None => points.gather(rows, &mut buffer),
            };
            packed.each_eight(
                simd,
                block,
                #[inline(always)]
                |eight, squares| take(&rows[eight], squares),
            );
        }
        Ok(())
    }

    #[inline(always)]
    fn by_screen<S: Simd>(
        &self,
        simd: S,
        RoundedRows { rounder, pairs, scales }: &RoundedRows,
        (rows, centers): (&[Row], &[f64]),
        wanted: Wanted,
        mut take: impl FnMut(&[Row], &[f64x8<S>]),
    ) -> Result<()> {
        let (points, k, mut buffer) = (self.points, centers.len() / self.points.p, Vec::new());
        let columns = rounder.columns(Block::Double(centers), &Vec::from_iter(0..k as Row));
        let (mut strip, mut lines) = (rounder.empty_strip(), vec![0.0; STRIP * stride(k)]);
        let mut vectors = vec![[f64x8::splat(simd, 0.0); LANES]; k.div_ceil(LANES)];
        let pairs_of = |row: Row| &pairs[row as usize * rounder.pairs..][..rounder.pairs];
        for span in spans(0..rows.len(), STRIP) {
            self.job.check()?;
            let (eight, ahead) = (&rows[span.clone()], &rows[span.end..]);
            let rounded = match as_span(eight).and_then(|span| scales[span].as_array()) {
                Some(scales) => (&pairs[eight[0] as usize * rounder.pairs..], scales),
                None => {
                    let places = strip.pairs.chunks_exact_mut(rounder.pairs).zip(&mut strip.scales);
                    for (r, (&row, (out, scale))) in eight.iter().zip(places).enumerate() {
                        out.copy_from_slice(pairs_of(row));
                        *scale = scales[row as usize];
                        ahead.get(r).inspect(|&&next| memory::prefetch(pairs_of(next)));
                    }
                    strip.rows()
                }
            };
            rounder.fill(rounded, &columns, None, 0, &mut lines);
            let squares = by_columns(simd, &lines, k, &mut vectors);
            // A floor up to its row's limit is replaced by the square.
            let mut limits = [f64::NEG_INFINITY; LANES];
            if let Wanted::Below(all) = wanted {
                limits.iter_mut().zip(eight).for_each(|(limit, &row)| *limit = all[row as usize]);
            } else {
                let [places, floors, seconds] =
                    two_least(simd, squares).map(|found| found.to_array());
                for r in 0..eight.len() {
                    let place = places[r] as usize;
                    let ceiling = floors[r] + rounder.doubt(rounded.1[r], &columns, place);
                    match wanted {
                        Wanted::Place if ceiling < seconds[r] => squares[place][r] = ceiling,
                        _ => limits[r] = ceiling,
                    }
                }
            }
            let (limits, p) = (load(simd, &limits), points.p);
            for (squares, center) in squares.iter_mut().zip(centers.chunks_exact(p)) {
                for r in set_bits(squares.simd_le(limits).to_bitmask()) {
                    let row = eight[r] as usize;
                    squares[r] = with_block!(points.block(row..row + 1, &mut buffer), point => {
                        partial_sums(simd, p, point, [center], #[inline(always)] |sums, a, b| (a - b).mul_add(a - b, sums))[0].reduce_sum()
                    });
                }
            }
            take(eight, squares);
        }
        Ok(())
    }
}

impl RoundedRows {
    fn new(job: &Job, points: &Points, magnitude: f64) -> Result<Self> {
        let (n, p, mut buffer) = (points.n, points.p, Vec::new());
        let sample = Vec::from_iter((0..n as Row).step_by(n.div_ceil(9)));
        let values = Block::Double(points.gather(&sample, &mut buffer));
        let firsts = Vec::from_iter(0..sample.len().max(STRIP) as Row);
        let rounder = Rounder::new(
            Coordinates::new(values, p, magnitude),
            &firsts[..sample.len()],
            Accuracy::Near,
        );
        let mut pairs = memory::reserve(n * rounder.pairs, "a rounded copy of X")?;
        let (mut scales, mut strip) = (Vec::with_capacity(n), rounder.empty_strip());
        for rows in spans(0..n, STRIP) {
            job.check()?;
            rounder.load(
                points.block(rows.clone(), &mut buffer),
                &firsts[..rows.len()],
                &mut strip,
            );
            pairs.extend(&strip.pairs[..rows.len() * rounder.pairs]);
            scales.extend(&strip.scales[..rows.len()]);
        }
        Ok(Self { rounder, pairs, scales })
    }
}

/// Some rising `rows`, if none is missing between them.
#[inline(always)]
fn as_span(rows: &[Row]) -> Option<Range<usize>> {
    Some(rows[0] as usize..rows[rows.len() - 1] as usize + 1)
        .filter(|span| span.len() == rows.len())
}

/// In each lane: the first place of the least value, that value, and the next.
#[inline(always)]
pub fn two_least<S: Simd>(simd: S, vectors: &[f64x8<S>]) -> [f64x8<S>; 3] {
    let (zero, none) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, f64::INFINITY));
    let [mut at, mut places, mut least, mut second] = [zero, zero, none, none];
    for &values in vectors {
        (places, at) = (values.simd_lt(least).select(at, places), at + 1.0);
        (least, second) = (values.min(least), values.max(least).min(second));
    }
    [places, least, second]
}
