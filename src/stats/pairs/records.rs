//! The closest pair and the largest diameter of many labelings, from one pass over the pairs.
//!
//! Few distances of a tile are short or long enough for any of the labelings that could count
//! them. Only those are looked at labeling by labeling.

use std::ops::{Range, RangeInclusive};

use crate::data::Row;
use crate::distance::{Reducer, Space, Tile};
use crate::error::Result;
use crate::runtime::Bound;
use crate::runtime::simd::*;
use crate::stats::Clustering;

pub struct Records<'c, 'a, 'd> {
    space: &'c dyn Space,
    rows: &'c [Row],
    clusterings: Vec<&'c Clustering<'a, 'd>>,
    /// By position, then labeling.
    codes: Vec<u32>,
    /// For each labeling, the least distance between clusters so far, and the largest within one.
    records: Vec<[Bound; 2]>,
    ceiling: f64,
}

impl<'c, 'a, 'd> Records<'c, 'a, 'd> {
    /// For a pass with the accuracy of sums, over `rows` that are mostly sorted by their labels.
    pub fn new(
        space: &'c dyn Space,
        rows: &'c [Row],
        clusterings: Vec<&'c Clustering<'a, 'd>>,
    ) -> Self {
        let of_row = |&row: &Row| clusterings.iter().map(move |c| c.partition.codes[row as usize]);
        let codes = rows.iter().flat_map(of_row).collect();
        let records = clusterings.iter().map(|_| [f64::INFINITY, 0.0].map(Bound::new)).collect();
        let ceiling = if clusterings.is_empty() { 0.0 } else { space.ceiling() };
        Self { space, rows, clusterings, codes, records, ceiling }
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
                        if limits.are_passed(value, self.codes_of(i), self.codes_of(j)) && self.settle(i, j, value) {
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
        let error = self.space.sum_error();
        let limits = |([closest, widest], &[between, within]): (&[Bound; 2], &[bool; 2])| {
            let within = within && widest.get() < self.ceiling;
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

    /// Returns false if the pair only ties with the records, or falls short of them.
    fn settle(&self, i: usize, j: usize, value: f64) -> bool {
        let distance = self.space.settle(value, self.rows[i], self.rows[j]);
        let labels = self.codes_of(i).iter().zip(self.codes_of(j));
        let mut is_new = false;
        for ([closest, widest], (a, b)) in self.records.iter().zip(labels) {
            is_new |= if a == b { widest.raise(distance) } else { closest.lower(distance) };
        }
        is_new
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
