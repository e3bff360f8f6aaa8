//! The distances of all pairs as two streams, within and between clusters. Nothing here holds
//! all of them.

use std::borrow::Cow;
use std::ops::Range;

use crate::data::{Partition, Row};
use crate::distance::{Accuracy, Reducer, Space, Tile, reduce_pairs};
use crate::error::Result;
use crate::require;
use crate::runtime::Job;
use crate::runtime::simd::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Within,
    Between,
}

pub const BOTH: &[Side] = &[Side::Within, Side::Between];

/// The most total weight, whose pairs can be counted in 64 bits.
const MOST_WEIGHT: f64 = 4e9;

#[derive(Clone)]
pub struct PairValues<'a> {
    pub job: &'a Job,
    pub space: &'a dyn Space,
    accuracy: Accuracy,
    pub rows: Vec<Row>,
    /// Whether the rows are in their own order, which only a scan sees. Else they go by cluster.
    is_mixed: bool,
    /// For each position, where its cluster ends among the rows by cluster.
    ends: Vec<usize>,
    /// By position, if any row counts more than once.
    weights: Option<Vec<f64>>,
}

/// Some distances from one row.
pub struct Line<'a> {
    pub side: Side,
    pub values: &'a [f64],
    /// Each counts as often as the first times its own entry, or else once.
    pub weights: Option<(usize, &'a [f64])>,
}

impl Line<'_> {
    #[inline(always)]
    pub fn count(&self, at: usize) -> usize {
        self.weights.map_or(1, |(own, others)| own * others[at] as usize)
    }

    /// How many pairs have a distance that passes the `test`.
    #[inline(always)]
    pub fn count_where<S: Simd>(&self, simd: S, test: impl Fn(f64) -> bool) -> u128 {
        let (own, values) = (self.weights.map_or(1, |weights| weights.0), self.values);
        let others = match self.weights {
            Some((_, others)) => {
                sum_of(simd, values, others, |value, weight| if test(value) { weight } else { 0.0 })
            }
            None => sum_of(simd, values, values, |value, _| f64::from(test(value))),
        };
        own as u128 * others as u64 as u128
    }

    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S, term: impl Fn(f64) -> f64) -> f64 {
        match self.weights {
            Some((own, others)) => {
                own as f64 * sum_of(simd, self.values, others, |value, weight| weight * term(value))
            }
            None => sum_of(simd, self.values, self.values, |value, _| term(value)),
        }
    }
}

impl<'a> PairValues<'a> {
    /// Refuses more than `limit` rows.
    pub fn new(
        job: &'a Job,
        space: &'a dyn Space,
        partition: &'a Partition,
        accuracy: Accuracy,
        limit: usize,
    ) -> Result<Self> {
        let (members, total) = (partition.members(), partition.size());
        let (rows, n) = (&members.rows[..], members.rows.len());
        require!(
            n <= limit,
            "it ranks all pairs, so it takes at most {limit} rows, not {n}; score a sample"
        );
        require!(
            total <= MOST_WEIGHT,
            "it counts pairs, so sample_weight must sum to at most {MOST_WEIGHT:e}, not {total:e}"
        );
        let weight = |&row: &Row| partition.weights.of(row as usize);
        for row in rows {
            let weight = weight(row);
            require!(
                weight.fract() == 0.0,
                "it counts pairs, so sample_weight must be whole; row {row} has {weight}"
            );
        }
        let weights = (total > n as f64).then(|| rows.iter().map(weight).collect());
        let end = |&row: &Row| members.span(partition.codes[row as usize] as usize).end;
        Ok(Self {
            job,
            space,
            accuracy,
            rows: rows.to_vec(),
            is_mixed: false,
            ends: rows.iter().map(end).collect(),
            weights,
        })
    }

    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// The same rows, each counted once.
    pub fn unweighted(&self) -> Self {
        Self { weights: None, ..self.clone() }
    }

    /// The rows dealt into clusters of `len`, whose own pairs are a sample of all. As every row is
    /// in equally many, it is about as good as so many independent draws.
    pub fn in_random_groups(&self, len: usize) -> Self {
        let (n, mut rows) = (self.rows.len(), self.rows.clone());
        fastrand::Rng::with_seed(0).shuffle(&mut rows);
        let ends = (0..n).map(|at| (at + 1).next_multiple_of(len).min(n)).collect();
        Self { rows, ends, weights: None, ..*self }
    }

    /// One in `step` of the rows, taken two at a time so that small clusters keep some pairs.
    pub fn thinned(&self, step: usize) -> Self {
        let kept: Vec<usize> = (0..self.rows.len()).filter(|at| at / 2 % step == 0).collect();
        let rows = kept.iter().map(|&at| self.rows[at]).collect();
        let ends = kept.iter().map(|&at| kept.partition_point(|&other| other < self.ends[at]));
        Self { rows, ends: ends.collect(), weights: None, ..*self }
    }

    pub fn count(&self, side: Side) -> usize {
        let (mut start, mut total, mut within) = (0, 0, 0);
        while let Some(&end) = self.ends.get(start) {
            let weigh = |weights: &Vec<f64>| weights[start..end].iter().sum::<f64>() as usize;
            let size = self.weights.as_ref().map_or(end - start, weigh);
            (start, total, within) = (end, total + size, within + pairs_among(size));
        }
        if side == Side::Within { within } else { pairs_among(total) - within }
    }

    /// Shows `take` the distances of some `sides`, in pieces, with its thread's state. Returns
    /// the sums of what `take` returned, in a fixed order, and the states.
    pub fn scan<W: Send + Default>(
        &self,
        sides: &[Side],
        take: impl Fn(&mut W, &Line) -> [f64; 2] + Sync,
    ) -> Result<([f64; 2], Vec<W>)> {
        let mixes = self.space.favors_own_order() && sides.contains(&Side::Between);
        let pairs = &if mixes { Cow::Owned(self.in_own_order()) } else { Cow::Borrowed(self) };
        let reducer = Scan { pairs, sides, take, worker: std::marker::PhantomData };
        let reduced = reduce_pairs(self.job, self.space, &pairs.rows, self.accuracy, &reducer)?;
        Ok((
            reduced.blocks.iter().fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]),
            reduced.workers.into_iter().map(|worker| worker.0).collect(),
        ))
    }

    fn in_own_order(&self) -> Self {
        let mut order = Vec::from_iter(0..self.rows.len());
        order.sort_unstable_by_key(|&at| self.rows[at]);
        let reorder = |weights: &Vec<f64>| order.iter().map(|&at| weights[at]).collect();
        Self {
            rows: order.iter().map(|&at| self.rows[at]).collect(),
            is_mixed: true,
            ends: order.iter().map(|&at| self.ends[at]).collect(),
            weights: self.weights.as_ref().map(reorder),
            ..*self
        }
    }
}

fn pairs_among(count: usize) -> usize {
    count * count.saturating_sub(1) / 2
}

/// The values whose cluster is the `own` before the others, and how many those are.
fn own_first<'a>(
    values: &[f64],
    clusters: &[usize],
    own: usize,
    out: &'a mut Vec<f64>,
) -> (&'a [f64], usize) {
    out.resize(out.len().max(values.len()), 0.0);
    let out = &mut out[..values.len()];
    let (mut front, mut back) = (0, values.len());
    for (&value, &cluster) in values.iter().zip(clusters) {
        // Written to both ends, since a branch could not be predicted.
        (out[front], out[back - 1]) = (value, value);
        front += usize::from(cluster == own);
        back -= usize::from(cluster != own);
    }
    (out, front)
}

struct Scan<'a, F, W> {
    pairs: &'a PairValues<'a>,
    sides: &'a [Side],
    take: F,
    worker: std::marker::PhantomData<fn() -> W>,
}

impl<W: Send + Default, F: Fn(&mut W, &Line) -> [f64; 2] + Sync> Reducer for Scan<'_, F, W> {
    type Block = [f64; 2];
    /// With scratch for distances and their weights.
    type Worker = (W, [Vec<f64>; 2]);
    const COLUMNS_ONLY: bool = true;

    fn block(&self, _: Range<usize>) -> [f64; 2] {
        [0.0; 2]
    }

    fn wants(&self, rows: &Range<usize>, columns: &Range<usize>) -> bool {
        self.pairs.is_mixed
            || self.sides.iter().any(|side| match side {
                Side::Within => self.pairs.ends[rows.end - 1] > columns.start,
                Side::Between => self.pairs.ends[rows.start] < columns.end,
            })
    }

    fn visit(
        &self,
        tile: &Tile,
        _: Option<&mut [f64; 2]>,
        sums: &mut [f64; 2],
        (worker, scratch): &mut Self::Worker,
    ) -> Result<()> {
        let mut show = |line: Line| {
            let [a, b] = (self.take)(worker, &line);
            *sums = [sums[0] + a, sums[1] + b];
        };
        for i in tile.rows.clone() {
            let (end, weights) = (self.pairs.ends[i], self.pairs.weights.as_ref());
            let own = weights.map_or(1, |weights| weights[i] as usize);
            let (later, mut values) = (tile.columns_from(i + 1), tile.part(i, i + 1..usize::MAX));
            let mut weights = weights.map(|weights| &weights[later.clone()]);
            let mut middle = end.clamp(later.start, later.end) - later.start;
            if self.pairs.is_mixed {
                let (ends, [for_values, for_weights]) = (&self.pairs.ends[later], &mut *scratch);
                (values, middle) = own_first(values, ends, end, for_values);
                weights = weights.map(|weights| own_first(weights, ends, end, for_weights).0);
            }
            for &side in self.sides {
                let part = if side == Side::Within { 0..middle } else { middle..values.len() };
                if !part.is_empty() {
                    let weights = weights.map(|weights| (own, &weights[part.clone()]));
                    show(Line { side, values: &values[part], weights });
                }
                if own > 1 && side == Side::Within && tile.columns.contains(&i) {
                    // The pairs of the row's copies.
                    show(Line { side, values: &[0.0], weights: Some((pairs_among(own), &[1.0])) });
                }
            }
        }
        Ok(())
    }
}
