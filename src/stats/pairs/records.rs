//! The closest pair and the largest diameter of many labelings, from one pass over the pairs.
//!
//! Few distances of a tile are short or long enough for any of the labelings that could count
//! them. Only those are looked at labeling by labeling.

use std::ops::{Range, RangeInclusive};

use crate::data::{Row, by_labels};
use crate::distance::{Accuracy, Dataset, Reducer, SUM_ERROR, Space, Tile, reduce_pairs};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Bound, forced};
use crate::stats::{Clustering, Needs};

/// With fewer features, searches prune enough to beat a pass: one that is made anyway, or a new one.
const FEATURES_TO_JOIN: usize = 9;
const FEATURES_TO_PASS: usize = 48;

/// Gives their extremes to those clusterings whose searches would together take more than a pass.
pub fn share_extremes(data: &Dataset, clusterings: &[Clustering]) -> Result<()> {
    let lacking = lacking(data, clusterings, FEATURES_TO_PASS)?;
    let within = |c: &&Clustering| c.pair_counts().within / c.pair_counts().total();
    if lacking.is_empty() || !forced::shortcut(lacking.iter().map(within).sum::<f64>() >= 1.0) {
        return Ok(());
    }
    let rows = by_labels(data.rows(), lacking.iter().map(|c| &c.partition));
    let records = Records::new(data.space()?, &rows, lacking);
    reduce_pairs(data.job, records.space, &rows, Accuracy::Sum, &records)?;
    records.supply();
    Ok(())
}

/// Those that keep every row and still need their extremes, unless rows have too few features.
fn lacking<'c, 'a, 'd>(
    data: &Dataset,
    clusterings: impl IntoIterator<Item = &'c Clustering<'a, 'd>>,
    features: usize,
) -> Result<Vec<&'c Clustering<'a, 'd>>> {
    let lacks = |c: &&Clustering| {
        c.shared.needs.contains(Needs::EXTREMES | Needs::MANY)
            && c.partition.is_whole()
            && !c.cache.closest_pair.is_set()
    };
    let lacking = Vec::from_iter(clusterings.into_iter().filter(lacks));
    let is_wide = |space: &dyn Space| space.coordinates().is_none_or(|dense| dense.p >= features);
    let pays = !lacking.is_empty() && forced::shortcut(is_wide(data.space()?));
    Ok(if pays { lacking } else { Vec::new() })
}

pub struct Records<'c, 'a, 'd> {
    space: &'c dyn Space,
    rows: &'c [Row],
    clusterings: Vec<&'c Clustering<'a, 'd>>,
    /// By position, then labeling.
    codes: Vec<u32>,
    /// For each labeling, the least distance between clusters so far, and the largest within one.
    records: Vec<[Bound; 2]>,
}

impl<'c, 'a, 'd> Records<'c, 'a, 'd> {
    /// For a pass under [`Accuracy::Sum`] that is made anyway, over `rows` sorted by their labels.
    pub fn joining(
        data: &'c Dataset,
        rows: &'c [Row],
        clusterings: &[&'c Clustering<'a, 'd>],
    ) -> Result<Self> {
        let lacking = lacking(data, clusterings.iter().copied(), FEATURES_TO_JOIN)?;
        Ok(Self::new(data.space()?, rows, lacking))
    }

    fn new(
        space: &'c dyn Space,
        rows: &'c [Row],
        clusterings: Vec<&'c Clustering<'a, 'd>>,
    ) -> Self {
        let of_row = |&row: &Row| clusterings.iter().map(move |c| c.partition.codes[row as usize]);
        let codes = rows.iter().flat_map(of_row).collect();
        let records = clusterings.iter().map(|_| [f64::INFINITY, 0.0].map(Bound::new)).collect();
        Self { space, rows, clusterings, codes, records }
    }

    pub fn supply(self) {
        for (clustering, [closest, widest]) in self.clusterings.into_iter().zip(self.records) {
            clustering.cache.closest_pair.set(closest.get());
            clustering.cache.largest_diameter.set(widest.get());
        }
    }

    pub fn note(&self, tile: &Tile) {
        if self.records.is_empty() {
            return;
        }
        vectorized!(simd => {
            let kinds = self.kinds_of_pairs(tile);
            let mut limits = self.limits(&kinds);
            for i in tile.rows.clone() {
                let line = tile.part(i, i + 1..usize::MAX);
                for (first, values) in (tile.columns.end - line.len()..).step_by(64).zip(line.chunks(64)) {
                    let outside = !within(simd, values, &limits.dull) & u64::MAX >> (64 - values.len());
                    for (j, value) in set_bits(outside).map(|at| (first + at, values[at])) {
                        if limits.are_passed(value, self.codes_of(i), self.codes_of(j)) {
                            self.settle(i, j, value);
                            limits = self.limits(&kinds);
                        }
                    }
                }
            }
        });
    }

    #[inline(always)]
    fn codes_of(&self, position: usize) -> &[u32] {
        &self.codes[position * self.records.len()..][..self.records.len()]
    }

    /// For each labeling, whether the tile may have pairs between clusters, and within one.
    #[inline(always)]
    fn kinds_of_pairs(&self, tile: &Tile) -> Vec<[bool; 2]> {
        let (count, firsts) = (self.records.len(), self.codes_of(tile.rows.start));
        let (mut differences, mut sets) = (vec![0; count], [vec![0_u64; count], vec![0; count]]);
        for (span, sets) in [&tile.rows, &tile.columns].into_iter().zip(&mut sets) {
            for codes in span.clone().map(|position| self.codes_of(position)) {
                for at in 0..count {
                    differences[at] |= codes[at] ^ firsts[at];
                    sets[at] |= 1 << (codes[at] % u64::BITS);
                }
            }
        }
        (0..count).map(|at| [differences[at] != 0, sets[0][at] & sets[1][at] != 0]).collect()
    }

    fn limits(&self, kinds: &[[bool; 2]]) -> Limits {
        let error = if self.space.has_exact_tiles() { 0.0 } else { SUM_ERROR };
        let limits = |([closest, widest], &[between, within]): (&[Bound; 2], &[bool; 2])| {
            (
                if between { closest.get() * (1.0 + error) } else { 0.0 },
                if within { widest.get() * (1.0 - error) } else { f64::INFINITY },
            )
        };
        let (lows, highs): (Vec<_>, Vec<_>) = self.records.iter().zip(kinds).map(limits).unzip();
        let dull = lows.iter().copied().fold(0.0, larger)
            ..=highs.iter().copied().fold(f64::INFINITY, smaller);
        Limits { lows, highs, dull }
    }

    fn settle(&self, i: usize, j: usize, value: f64) {
        let distance = self.space.settle(value, self.rows[i], self.rows[j]);
        let labels = self.codes_of(i).iter().zip(self.codes_of(j));
        for ([closest, widest], (a, b)) in self.records.iter().zip(labels) {
            if a == b { widest.raise(distance) } else { closest.lower(distance) }
        }
    }
}

/// For each labeling, the values of a tile below and above which a pair may set its records.
struct Limits {
    lows: Vec<f64>,
    highs: Vec<f64>,
    /// The values that set none in any.
    dull: RangeInclusive<f64>,
}

impl Limits {
    #[inline(always)]
    fn are_passed(&self, value: f64, a: &[u32], b: &[u32]) -> bool {
        let mut any = false;
        for ((a, b), (&low, &high)) in a.iter().zip(b).zip(self.lows.iter().zip(&self.highs)) {
            any |= ((a != b) & (value < low)) | ((a == b) & (value > high));
        }
        any
    }
}

impl Reducer for Records<'_, '_, '_> {
    type Block = ();
    type Worker = ();
    const WHOLE_TILES: bool = true;
    const COLUMNS_ONLY: bool = true;

    fn block(&self, _: Range<usize>) {}

    fn visit(&self, tile: &Tile, _: Option<&mut ()>, _: &mut (), _: &mut ()) -> Result<()> {
        self.note(tile);
        Ok(())
    }
}
