//! The profiles of a user's matrix, which is read in its own order.
//!
//! Sorted by cluster, rows would use one entry of each cache line that they fetch. Here a band of
//! rows keeps a running value for every cluster instead, and reads the upper triangle along its
//! lines: first the entries above the band, and then those to its right.

use std::ops::Range;

use super::fold::Fold;
use super::profile::{Filed, Link, Profile};
use crate::data::{Dissimilarities, Partition, Real, Row};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, Octet, memory, spans};

/// The most clusters of which each band may keep a table of all pairs.
const MOST_TABULATED: usize = 64;
/// The running values of a band, which should stay in the L2 cache.
const RUNNING: usize = 1 << 15;
/// Entries of a line that are folded one way before the next way, from the L1 cache.
const STRETCH: usize = 256;

pub fn can_serve(folds: &[(Fold, Link)], k: usize) -> bool {
    folds.iter().all(|fold| match fold.1 {
        Link::None => true,
        Link::Table(_) => k <= MOST_TABULATED,
        Link::Total(_) | Link::Least(_) => false,
    })
}

pub fn by_bands<T: Real>(
    job: &Job,
    matrix: &Dissimilarities<T>,
    partition: &Partition,
    folds: &[(Fold, Link)],
) -> Result<Vec<Profile>> {
    let (n, k) = (matrix.n, partition.k());
    // Rows that are left out go to a spare slot. An odd number of slots spreads over the cache.
    let slots = (k + 1) | 1;
    let sources = (0..n).map(|row| partition.of(row).unwrap_or((k, 0.0))).collect();
    let pass = Pass { matrix, partition, sources, slots };
    let len = (RUNNING / slots / folds.len()).min(n / 16).clamp(32, 512) / LANES * LANES;
    let bands = job.map(spans(0..n, len), |band| {
        let table = |fold: &(Fold, Link)| {
            let empty = Octet([fold.0.empty(); LANES]);
            Ok((fold.0, memory::filled(empty, slots * band.len().div_ceil(LANES), "the sums")?))
        };
        let mut tables = folds.iter().map(table).collect::<Result<Vec<_>>>()?;
        vectorized!(simd => pass.above(simd, band.clone(), &mut tables));
        vectorized!(simd => pass.beside(simd, band.clone(), &mut tables));
        let close = |(&fold, table): (_, Table)| pass.close(band.clone(), fold, &table.1);
        Ok(Vec::from_iter(folds.iter().zip(tables).map(close)))
    })?;
    let assemble = |(at, &(_, link)): (usize, &(Fold, Link))| {
        let by_position = |part: fn(&Profile) -> &Vec<f64>| {
            let value = |&row: &Row| part(&bands[row as usize / len][at])[row as usize % len];
            partition.members().rows.iter().map(value).collect()
        };
        let mut links = bands[0][at].links.clone();
        if let Link::Table(outer) = link {
            for band in &bands[1..] {
                for (total, &value) in links.iter_mut().zip(&band[at].links) {
                    *total = outer.include(*total, value, 1.0);
                }
            }
        }
        Profile {
            own: by_position(|band| &band.own),
            foreign: by_position(|band| &band.foreign),
            nearest: by_position(|band| &band.nearest),
            links,
        }
    };
    Ok(folds.iter().enumerate().map(assemble).collect())
}

/// A fold's running values, by eight rows of a band and then by slot.
type Table = (Fold, Vec<Octet>);

struct Pass<'a, T> {
    matrix: &'a Dissimilarities<'a, T>,
    partition: &'a Partition<'a>,
    /// Each row's slot and weight.
    sources: Vec<(usize, f64)>,
    slots: usize,
}

impl<T: Real> Pass<'_, T> {
    /// Takes the distances to the rows before each eight.
    #[inline(always)]
    fn above<S: Simd>(&self, simd: S, band: Range<usize>, tables: &mut [Table]) {
        let entries = |other: usize| {
            let first = (other + 1).next_multiple_of(LANES).clamp(band.start, band.end);
            let line = self.matrix.after(other);
            (first, &line[first - other - 1..band.end - other - 1])
        };
        for (other, &(slot, weight)) in self.sources[..band.end].iter().enumerate() {
            let ((first, values), ahead) =
                (entries(other), entries((other + 4).min(band.end - 1)).1);
            let start = (first - band.start) / LANES * self.slots + slot;
            for (fold, table) in &mut *tables {
                let (whole, rest) = values.as_chunks::<LANES>();
                for (at, values) in whole.iter().enumerate() {
                    memory::prefetch_index(ahead, at * LANES);
                    add(*fold, &mut table[start + at * self.slots], padded(simd, values), weight);
                }
                if !rest.is_empty() {
                    let last = &mut table[start + whole.len() * self.slots];
                    add(*fold, last, padded(simd, rest), weight);
                }
            }
        }
    }

    /// Takes those among each eight, and to the rows after them.
    #[inline(always)]
    fn beside<S: Simd>(&self, simd: S, band: Range<usize>, tables: &mut [Table]) {
        let (n, mut columns) = (self.matrix.n, [f64x8::splat(simd, 0.0); STRETCH]);
        for (at, rows) in spans(band, LANES).enumerate() {
            for stretch in std::iter::once(rows.clone()).chain(spans(rows.end..n, STRETCH)) {
                if stretch == rows {
                    for (other, column) in stretch.clone().zip(&mut columns) {
                        let row = |lane: usize| (rows.start + lane).min(n - 1) as Row;
                        *column =
                            f64x8::from_fn(simd, |lane| self.matrix.get(row(lane), other as Row));
                    }
                } else {
                    let line = |row: usize| &self.matrix.after(row)[stretch.start - row - 1..];
                    let lines: [_; LANES] = std::array::from_fn(|lane| line(rows.start + lane));
                    for (first, out) in
                        (0..stretch.len()).step_by(LANES).zip(columns.as_chunks_mut().0)
                    {
                        unrolled!(lane => {
                            memory::prefetch_index(lines[lane], first + 512 / size_of::<T>());
                            out[lane] = padded(simd, &lines[lane][first..]);
                        });
                        *out = transposed(*out);
                    }
                }
                for (fold, table) in &mut *tables {
                    let table = &mut table[at * self.slots..][..self.slots];
                    for (&column, &(slot, weight)) in
                        columns.iter().zip(&self.sources[stretch.clone()])
                    {
                        add(*fold, &mut table[slot], column, weight);
                    }
                }
            }
        }
    }

    /// The profile of a band, by row.
    fn close(&self, band: Range<usize>, (fold, link): (Fold, Link), table: &[Octet]) -> Profile {
        let (sizes, mut profile) = (&self.partition.sizes, Profile::default());
        if let Link::Table(outer) = link {
            profile.links = vec![outer.empty(); sizes.len() * sizes.len()];
        }
        for (sources, totals) in self.sources[band].chunks(LANES).zip(table.chunks(self.slots)) {
            vectorized!(simd => {
                let clusters = f64x8::from_fn(simd, |lane| sources.get(lane).map_or(0, |own| own.0) as f64);
                let mut filed = Filed::empty(simd, fold);
                for (cluster, (totals, size)) in totals.iter().zip(sizes).enumerate() {
                    filed.add(fold, load(simd, &totals.0), clusters.simd_eq(cluster as f64), size.recip());
                }
                filed.append_to(&mut profile);
            });
            let Link::Table(outer) = link else { continue };
            for (lane, &(own, weight)) in sources.iter().enumerate() {
                let cells = profile.links.chunks_mut(sizes.len()).nth(own).unwrap_or_default();
                for (other, cell) in cells.iter_mut().enumerate().filter(|cell| cell.0 != own) {
                    *cell = outer.include(*cell, totals[other].0[lane], weight);
                }
            }
        }
        profile
    }
}

/// Rounding below zero counts as zero.
#[inline(always)]
fn add<S: Simd>(fold: Fold, totals: &mut Octet, distances: f64x8<S>, weight: f64) {
    let simd = distances.simd;
    let weights = f64x8::splat(simd, weight);
    store(fold.add(load(simd, &totals.0), distances.max(0.0), weights), &mut totals.0);
}
