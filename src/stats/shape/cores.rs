//! DBCV's core distances: power means, whose powers can leave the range of a double.

use std::ops::Range;

use foldhash::HashMap;

use crate::data::Row;
use crate::distance::{Accuracy, Distinct, Reducer, STRIP, Space, Tile, reduce_pairs};
use crate::error::Result;
use crate::runtime::math::power;
use crate::runtime::simd::*;
use crate::runtime::{Job, forced};

/// Up to this exponent, one scale serves distances that differ by a factor of 10⁷.
const LOW_EXPONENT: f64 = 64.0;

/// With fewer, a search for copies would be felt.
const MANY_ROWS: usize = 256;

/// A relative difference between cores that rounding can explain.
const ROUNDING: f64 = 1e-14;

/// The power mean of this `order` of each row's distances to the others. Where the order is
/// negative, the second value is the stretch.
pub(crate) fn core_distances(
    job: &Job,
    space: &dyn Space,
    rows: &[Row],
    order: f64,
) -> Result<(Vec<f64>, f64)> {
    let (exponent, inverse) = (order.abs(), order < 0.0);
    let powers = Powers { exponent, inverse, negligible: 1e-280_f64.powf(exponent.recip()) };
    let sums = powers.sums(job, space, rows)?;
    let core = |&(largest, sum): &(f64, f64)| {
        let ratio = (sum / (rows.len() - 1) as f64).powf(order.recip());
        match largest {
            0.0 => 0.0,
            _ if inverse => ratio / largest,
            _ => ratio * largest,
        }
    };
    let mut cores: Vec<f64> = sums.iter().map(core).map(snapped).collect();
    // Cores that are equal on paper, as by symmetry, must tie however they were summed.
    let mut order: Vec<usize> = (0..cores.len()).collect();
    order.sort_unstable_by(|&a, &b| cores[a].total_cmp(&cores[b]));
    for &[lower, upper] in order.array_windows() {
        if cores[upper] <= cores[lower] * (1.0 + ROUNDING) {
            cores[upper] = cores[lower];
        }
    }
    let stretch = sums.iter().zip(&cores).map(|(sum, core)| sum.0 * core).fold(0.0, larger);
    Ok((cores, stretch))
}

/// Among whole numbers a core can equal a distance on paper, and must then tie with it. So one that
/// is nearly the root of a number of few digits becomes that root.
fn snapped(core: f64) -> f64 {
    const DROPPED: u64 = 1 << 26;
    let root = f64::from_bits(((core * core).to_bits() + DROPPED / 2) & !(DROPPED - 1)).sqrt();
    if (root - core).abs() <= ROUNDING * core { root } else { core }
}

#[derive(Clone, Copy)]
struct Powers {
    exponent: f64,
    /// Whether a term is 1/distance, or the distance itself.
    inverse: bool,
    /// Powers of smaller ratios would be subnormal, which is slow.
    negligible: f64,
}

impl Powers {
    /// For each row, its largest term, and the sum of the powers of its terms relative to that.
    fn sums(self, job: &Job, space: &dyn Space, rows: &[Row]) -> Result<Vec<(f64, f64)>> {
        let distinct =
            forced::shortcut(rows.len() > MANY_ROWS).then(|| Distinct::new(job, space, rows));
        let Some(distinct) = distinct.transpose()?.filter(|found| !found.copies.is_empty()) else {
            return self.weighted_sums(job, space, rows, &vec![1.0; rows.len() + LANES]);
        };
        let mut places: HashMap<Row, usize> = distinct.rows.iter().copied().zip(0..).collect();
        let mut counts = vec![1.0; distinct.rows.len() + LANES];
        for (first, copy) in distinct.copies {
            counts[places[&first]] += 1.0;
            places.insert(copy, places[&first]);
        }
        let sums = self.weighted_sums(job, space, &distinct.rows, &counts)?;
        Ok(rows.iter().map(|row| sums[places[row]]).collect())
    }

    /// The same where each row stands for some copies. A vector fits after any of the `counts`.
    fn weighted_sums(
        self,
        job: &Job,
        space: &dyn Space,
        rows: &[Row],
        counts: &[f64],
    ) -> Result<Vec<(f64, f64)>> {
        if forced::shortcut(self.exponent <= LOW_EXPONENT) && !space.is_remote() {
            let span = space.distance(rows[0], rows[rows.len() - 1]).max(1e-300);
            // Hardly any row's largest term is much below that of this distance.
            let scale = 1e-3 * if self.inverse { span } else { span.recip() };
            let relative = |(largest, sum): (f64, f64)| {
                let power = (largest * scale).powf(self.exponent);
                let is_in_range = (1e-250..1e280).contains(&power);
                (is_in_range || largest == 0.0).then_some((largest, sum / power))
            };
            let pass =
                reduce_pairs(job, space, rows, Accuracy::Fine, &InOneScale(self, scale, counts))?;
            if let Some(sums) =
                pass.blocks.into_iter().flat_map(Sums::by_row).map(relative).collect()
            {
                return Ok(sums);
            }
        }
        let pass = reduce_pairs(job, space, rows, Accuracy::Fine, &InOwnScales(self, counts))?;
        Ok(pass.blocks.into_iter().flat_map(Sums::by_row).collect())
    }

    /// 0 for a copy and for padding.
    #[inline(always)]
    fn terms<S: Simd>(self, distances: f64x8<S>) -> f64x8<S> {
        let counts = distances.simd_gt(1e-300) & distances.simd_lt(f64::INFINITY);
        let terms = if self.inverse { distances.recip() } else { distances };
        counts.select(terms, f64x8::splat(distances.simd, 0.0))
    }

    #[inline(always)]
    fn of<S: Simd>(self, ratios: f64x8<S>) -> f64x8<S> {
        power(ratios.max(self.negligible), self.exponent)
    }
}

/// For each row of a block, its largest term and its sum of powers. A vector fits after any row.
struct Sums {
    span: Range<usize>,
    largest: Vec<f64>,
    sums: Vec<f64>,
}

impl Sums {
    fn new(span: Range<usize>) -> Self {
        let zeros = vec![0.0; span.len() + LANES];
        Self { span, largest: zeros.clone(), sums: zeros }
    }

    fn by_row(self) -> impl Iterator<Item = (f64, f64)> {
        self.largest.into_iter().zip(self.sums).take(self.span.len())
    }
}

/// All terms are multiplied by one number, so a pair's power serves both its rows. The last
/// part is the rows' counts.
struct InOneScale<'a>(Powers, f64, &'a [f64]);

impl Reducer for InOneScale<'_> {
    type Block = Sums;
    /// What a tile adds to its columns' sums. One long chain of additions would round too often.
    type Worker = Vec<f64>;

    fn block(&self, span: Range<usize>) -> Sums {
        Sums::new(span)
    }

    fn visit(
        &self,
        tile: &Tile,
        mut rows: Option<&mut Sums>,
        columns: &mut Sums,
        added: &mut Vec<f64>,
    ) -> Result<()> {
        added.resize(columns.sums.len(), 0.0);
        vectorized!(simd => for row in tile.rows.clone() {
            let (&Self(powers, scale, counts), line) = (self, tile.part(row, row + 1..usize::MAX));
            let (first, zero) = (columns.span.len() - line.len(), f64x8::splat(simd, 0.0));
            let mut places = (columns.largest[first..].as_chunks_mut::<LANES>().0.iter_mut())
                .zip(added[first..].as_chunks_mut::<LANES>().0)
                .zip(counts[columns.span.start + first..].as_chunks::<LANES>().0);
            let own_count = counts[row];
            let ((whole, rest), mut own_largest, mut own_sums) = (line.as_chunks::<LANES>(), zero, zero);
            let last = (!rest.is_empty()).then(|| padded(simd, rest).to_array());
            for part in [whole, last.as_slice()] {
                for (distances, ((largest, sums), counts)) in part.iter().zip(&mut places) {
                    let terms = powers.terms(load(simd, distances));
                    let raised = powers.of(terms * scale);
                    store(load(simd, largest).max(terms), largest);
                    store(raised.mul_add(own_count, load(simd, sums)), sums);
                    (own_largest, own_sums) = (own_largest.max(terms), raised.mul_add(load(simd, counts), own_sums));
                }
            }
            let Sums { span, largest, sums } = rows.as_deref_mut().unwrap_or(columns);
            largest[row - span.start] = larger(largest[row - span.start], own_largest.reduce_max());
            sums[row - span.start] += own_sums.reduce_sum();
        });
        vectorized!(_ => for (sum, added) in columns.sums.iter_mut().zip(added) {
            *sum += std::mem::take(added);
        });
        Ok(())
    }
}

/// Each row's terms are relative to its largest so far, so no power overflows.
struct InOwnScales<'a>(Powers, &'a [f64]);

impl InOwnScales<'_> {
    /// Adds the terms of the eight rows from `others` to the eight from `position`.
    #[inline(always)]
    fn add<S: Simd>(
        &self,
        simd: S,
        block: &mut Sums,
        [position, others]: [usize; 2],
        terms: [f64x8<S>; LANES],
    ) {
        let local = position - block.span.start;
        let (old, mut sums) =
            (load(simd, &block.largest[local..]), load(simd, &block.sums[local..]));
        let mut new = old;
        for terms in terms {
            new = new.max(terms);
        }
        let scale = new.max(1e-300).recip();
        if new.simd_gt(old).any_true() {
            sums *= new.simd_gt(old).select(self.0.of(old * scale), f64x8::splat(simd, 1.0));
            store(new, &mut block.largest[local..]);
        }
        let mut added = f64x8::splat(simd, 0.0);
        for (terms, &count) in terms.into_iter().zip(&self.1[others..][..LANES]) {
            added = self.0.of(terms * scale).mul_add(count, added);
        }
        store(sums + added, &mut block.sums[local..]);
    }
}

impl Reducer for InOwnScales<'_> {
    type Block = Sums;
    type Worker = ();

    fn block(&self, span: Range<usize>) -> Sums {
        Sums::new(span)
    }

    fn visit(
        &self,
        tile: &Tile,
        mut rows: Option<&mut Sums>,
        columns: &mut Sums,
        _: &mut (),
    ) -> Result<()> {
        vectorized!(simd => for top in tile.rows.clone().step_by(STRIP) {
            for left in tile.columns_from(top).step_by(LANES) {
                let mut terms = tile.square(simd, top, left);
                for terms in &mut terms {
                    *terms = self.0.terms(*terms);
                }
                self.add(simd, columns, [left, top], terms);
                if left > top {
                    self.add(simd, rows.as_deref_mut().unwrap_or(columns), [top, left], transposed(terms));
                }
            }
        });
        Ok(())
    }
}
