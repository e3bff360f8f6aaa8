//! The features that a sparse row shares with each column of a panel.

use std::hint::select_unpredictable;

use aligned_vec::{AVec, avec};

use super::term::Term;
use super::{STRIP, stride};
use crate::data::{Csr, Row};

/// Columns whose totals stay in registers while a row's frequent features pass.
const CHUNK: usize = 32;
/// Most buckets have no more entries than this.
const BURST: usize = 8;

/// By how much a feature's term is less than its two terms against zero. It is 0 if either is.
#[inline(always)]
pub fn overlap(term: Term, a: f64, b: f64) -> f64 {
    match term {
        Term::Square => 2.0 * a * b,
        Term::Absolute => a.abs() + b.abs() - (a - b).abs(),
        Term::Unequal => f64::from(a != 0.0) + f64::from(b != 0.0) - f64::from(a != b),
        Term::Relative if a == 0.0 || b == 0.0 => 0.0,
        Term::Relative => 2.0 - (a - b).abs() / (a.abs() + b.abs()),
        _ => unreachable!("the other terms are not indexed"),
    }
}

pub struct Postings<'a> {
    csr: Csr<'a>,
    stride: usize,
    /// How many of the first features are held in full: by chunk, then feature, then column.
    frequent: usize,
    table: AVec<[f64; CHUNK]>,
    rare: Buckets,
}

impl<'a> Postings<'a> {
    pub fn new(csr: Csr<'a>, columns: &[Row], frequent: usize) -> Self {
        let (mut table, mut rare) =
            (avec![[0.0; CHUNK]; columns.len().div_ceil(CHUNK) * frequent], Vec::new());
        for (at, &column) in columns.iter().enumerate() {
            let (features, values) = csr.row(column as usize);
            for (&feature, &value) in features.iter().zip(values) {
                match (feature as usize) < frequent {
                    true => table[at / CHUNK * frequent + feature as usize][at % CHUNK] = value,
                    false => rare.push((feature, at as u32, value)),
                }
            }
        }
        Self {
            csr,
            stride: stride(columns.len()),
            frequent,
            table,
            rare: Buckets::new(rare, csr.p + frequent),
        }
    }

    /// Subtracts each [`overlap`] from the lines of up to a strip of rows, in the features' order.
    pub fn subtract(&mut self, term: Term, rows: &[Row], out: &mut [f64]) {
        vectorized!(_ => match term {
            Term::Square => self.subtract_as(Term::Square, rows, out),
            Term::Absolute => self.subtract_as(Term::Absolute, rows, out),
            Term::Unequal => self.subtract_as(Term::Unequal, rows, out),
            _ => self.subtract_as(Term::Relative, rows, out),
        });
    }

    #[inline(always)]
    fn subtract_as(&mut self, term: Term, rows: &[Row], out: &mut [f64]) {
        let mut heads = [(&[][..], &[][..]); STRIP];
        for (head, (features, values)) in
            heads.iter_mut().zip(rows.iter().map(|&row| self.csr.row(row as usize)))
        {
            *head =
                (&features[..features.partition_point(|&f| (f as usize) < self.frequent)], values);
        }
        for (first, table) in (0..).step_by(CHUNK).zip(self.table.chunks(self.frequent.max(1))) {
            for ((features, values), line) in
                heads.iter().zip(out.chunks_exact_mut(self.stride)).take(rows.len())
            {
                // A line may end in half a chunk.
                let halves = line[first..].as_chunks_mut::<{ CHUNK / 2 }>().0;
                let (last, mut totals) = (halves.len().min(2) - 1, [0.0; CHUNK]);
                totals[..CHUNK / 2].copy_from_slice(&halves[0]);
                totals[CHUNK / 2..].copy_from_slice(&halves[last]);
                for (&feature, &a) in features.iter().zip(*values) {
                    for (total, &b) in totals.iter_mut().zip(&table[feature as usize]) {
                        *total -= overlap(term, a, b);
                    }
                }
                halves[last].copy_from_slice(&totals[CHUNK / 2..]);
                halves[0].copy_from_slice(&totals[..CHUNK / 2]);
            }
        }
        for ((&row, head), line) in rows.iter().zip(heads).zip(out.chunks_exact_mut(self.stride)) {
            let (features, values) = self.csr.row(row as usize);
            self.rare.subtract(term, (&features[head.0.len()..], &values[head.0.len()..]), line);
        }
    }
}

/// Entries by their features. A burst fits after any.
struct Buckets {
    hash: Hash,
    starts: Vec<u32>,
    features: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
    /// Scratch: the columns that a row meets, and its overlaps with them.
    met: Vec<u32>,
    overlaps: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Hash {
    /// A bucket for each feature, so that a row reads them in order.
    Identity,
    /// Into so many buckets. It spreads features that follow each other at any step.
    Fibonacci(usize),
}

impl Hash {
    #[inline(always)]
    fn of(self, feature: u32) -> usize {
        match self {
            Self::Identity => feature as usize,
            Self::Fibonacci(buckets) => {
                (feature.wrapping_mul(0x9E37_79B9) as usize * buckets) >> 32
            }
        }
    }
}

impl Buckets {
    /// From (feature, column, value), with features below `p`.
    fn new(entries: Vec<(u32, u32, f64)>, p: usize) -> Self {
        let (buckets, len) = (p.min(4 * entries.len() + 1), entries.len() + BURST);
        let hash = if buckets == p { Hash::Identity } else { Hash::Fibonacci(buckets) };
        let mut starts = vec![0; buckets + 1];
        entries.iter().for_each(|entry| starts[hash.of(entry.0)] += 1);
        (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        let (mut features, mut columns, mut values) = (vec![0; len], vec![0; len], vec![0.0; len]);
        for entry in entries {
            let start = &mut starts[hash.of(entry.0)];
            *start -= 1;
            let at = *start as usize;
            (features[at], columns[at], values[at]) = entry;
        }
        Self { hash, starts, features, columns, values, met: Vec::new(), overlaps: Vec::new() }
    }

    /// The lengths of buckets are unpredictable, so it lists whole bursts, and counts what is there.
    #[inline(always)]
    fn subtract(&mut self, term: Term, row: (&[u32], &[f64]), line: &mut [f64]) {
        let (hash, mut count) = (self.hash, 0);
        for (&feature, &a) in row.0.iter().zip(row.1) {
            let bucket = hash.of(feature);
            let (mut at, end) = (self.starts[bucket] as usize, self.starts[bucket + 1] as usize);
            loop {
                if self.met.len() < count + BURST {
                    self.met.resize(2 * (count + BURST), 0);
                    self.overlaps.resize(2 * (count + BURST), 0.0);
                }
                let (features, values) =
                    (&self.features[at..][..BURST], &self.values[at..][..BURST]);
                let mut overlaps = [0.0; BURST];
                for lane in 0..BURST {
                    let b = select_unpredictable(features[lane] == feature, values[lane], 0.0);
                    overlaps[lane] = overlap(term, a, b);
                }
                self.overlaps[count..][..BURST].copy_from_slice(&overlaps);
                self.met[count..][..BURST].copy_from_slice(&self.columns[at..][..BURST]);
                (count, at) = (count + BURST.min(end - at), at + BURST);
                if at >= end {
                    break;
                }
            }
        }
        for (&column, overlap) in self.met[..count].iter().zip(&self.overlaps) {
            line[column as usize] -= overlap;
        }
    }
}
