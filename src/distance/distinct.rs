//! Copies of a point, set aside so that searches do not pay for their ties.

use hashbrown::hash_table::{Entry, HashTable};

use super::Space;
use crate::data::Row;
use crate::error::Result;
use crate::runtime::Job;

/// Rows whose table fits in the L2 cache.
const SHARD: usize = 1 << 15;

/// Rows whose copies can be found. Those are 0 apart, and equally far from every other row.
pub trait Comparable: Sync {
    /// The values in a typical row.
    fn width(&self) -> usize;
    /// Copies have equal hashes.
    fn hashes(&self, rows: &[Row]) -> Vec<u64>;
    fn are_copies(&self, i: Row, j: Row) -> bool;
}

pub struct Distinct {
    /// The first of each set of equal rows, in the order given.
    pub rows: Vec<Row>,
    /// Every other row, as (the first row equal to it, itself). Equal ones keep their order.
    pub copies: Vec<(Row, Row)>,
}

impl Distinct {
    /// Unless rows are [`Comparable`], every one counts as distinct.
    pub fn new(job: &Job, space: &dyn Space, rows: &[Row]) -> Result<Self> {
        let Some(table) = space.comparable() else {
            return Ok(Self { rows: rows.to_vec(), copies: Vec::new() });
        };
        // Rows are dealt into shards by their hash, so that each table fits in the cache.
        let shards = rows.len().div_ceil(SHARD).clamp(1, 256).next_power_of_two();
        let len = (SHARD / table.width().div_ceil(4)).max(rows.len() / 256).max(1);
        let dealt = job.map(rows.chunks(len).enumerate(), |(chunk, rows)| {
            let mut dealt = vec![Vec::new(); shards];
            for (at, hash) in ((chunk * len) as u32..).zip(table.hashes(rows)) {
                dealt[(hash >> 32) as usize & (shards - 1)].push((hash, at));
            }
            Ok(dealt)
        })?;
        let found = job.map(0..shards, |shard| {
            let (mut seen, mut copies) =
                (HashTable::with_capacity(rows.len() / shards), Vec::new());
            for &(hash, at) in dealt.iter().flat_map(|dealt| &dealt[shard]) {
                let equal = |other: &(u64, u32)| {
                    other.0 == hash && table.are_copies(rows[at as usize], rows[other.1 as usize])
                };
                match seen.entry(hash, equal, |other| other.0) {
                    Entry::Occupied(first) => copies.push((first.get().1, at)),
                    Entry::Vacant(place) => _ = place.insert((hash, at)),
                }
            }
            Ok(copies)
        })?;
        let (mut is_copy, mut copies) = (vec![false; rows.len()], Vec::new());
        for (first, copy) in found.into_iter().flatten() {
            is_copy[copy as usize] = true;
            copies.push((rows[first as usize], rows[copy as usize]));
        }
        Ok(Self {
            rows: rows.iter().zip(is_copy).filter(|row| !row.1).map(|row| *row.0).collect(),
            copies,
        })
    }
}
