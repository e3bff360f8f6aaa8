//! How the distances within clusters rank against those between them.

use std::ops::RangeInclusive;

use super::slab::{Ranker, Slab};
use super::values::{PairValues, Side};
use crate::distance::Accuracy;
use crate::error::Result;
use crate::runtime::forced;
use crate::runtime::simd::*;
use crate::stats::Clustering;

/// Ranking takes a pass for each slab, so beyond one slab its time grows as n⁴.
const MOST_RANKED_ROWS: usize = 100_000;
/// The most distances that are held at once.
const SLAB: usize = 32_000_000;

/// Of all (within, between) pairs of distances: those where the within one is smaller, or larger.
#[derive(Clone, Copy, Default)]
pub struct Concordance {
    pub concordant: u128,
    pub discordant: u128,
}

impl Clustering<'_, '_> {
    pub fn concordance(&self) -> Result<Concordance> {
        let count = || {
            let pairs = PairValues::new(
                self.job,
                self.data()?.space()?,
                &self.partition,
                Accuracy::Exact,
                MOST_RANKED_ROWS,
            )?;
            Ok(if pairs.count(Side::Within) <= pairs.count(Side::Between) {
                let [concordant, discordant] = compare(&pairs, Side::Within, Side::Between)?;
                Concordance { concordant, discordant }
            } else {
                let [discordant, concordant] = compare(&pairs, Side::Between, Side::Within)?;
                Concordance { concordant, discordant }
            })
        };
        self.cache.concordance.get(count).copied()
    }
}

/// How often a distance of `held` is smaller than one of `streamed`, and how often larger.
fn compare(pairs: &PairValues, held: Side, streamed: Side) -> Result<[u128; 2]> {
    let (count, others) = (pairs.count(held), pairs.count(streamed));
    let is_below = |pairs: &PairValues| -> Result<Option<bool>> {
        let (own, other) = (extent(pairs, held)?, extent(pairs, streamed)?);
        let is_below = own.end() < other.start();
        Ok((is_below || other.end() < own.start()).then_some(is_below))
    };
    // Where the sides overlap, a few rows usually show it and spare a pass.
    if count > 1 << 16
        && is_below(&pairs.thinned(8))?.is_some()
        && let Some(is_below) = is_below(pairs)?
    {
        let all = count as u128 * others as u128;
        return Ok(if is_below { [all, 0] } else { [0, all] });
    }
    if let Some(levels) = pairs.levels()? {
        let (mut totals, mut below) = ([0; 2], 0);
        for counts in levels.values() {
            let [own, tied] = [held, streamed].map(|side| counts[side as usize]);
            let sides = [others - below - tied, below];
            totals = [0, 1].map(|at| totals[at] + own as u128 * sides[at] as u128);
            below += tied;
        }
        return Ok(totals);
    }
    let size = if forced::shortcut(true) { SLAB } else { 1000 };
    // A slab stores a pair of rows once, whatever their weights.
    let stored = pairs.unweighted();
    let len = stored.count(held);
    let ranks: Vec<usize> = (size..len).step_by(size).collect();
    let mut tops = if ranks.is_empty() { Vec::new() } else { stored.select(&[held], &ranks)? };
    tops.push(f64::MAX);
    tops.dedup();
    let (mut totals, mut bottom) = ([0; 2], 0.0);
    for top in tops {
        let slab = Slab::collect(pairs, held, bottom..=top, size.min(len))?;
        let (_, workers) = pairs.scan(&[streamed], |ranker: &mut Ranker, line| {
            ranker.rank(&slab, line);
            [0.0; 2]
        })?;
        for [smaller, larger] in pairs.job.map(workers, |ranker| Ok(ranker.finish(&slab)))? {
            totals = [totals[0] + smaller, totals[1] + larger];
        }
        bottom = top.next_up();
    }
    Ok(totals)
}

fn extent(pairs: &PairValues, side: Side) -> Result<RangeInclusive<f64>> {
    let widen = |a: (f64, f64), b: (f64, f64)| (smaller(a.0, b.0), larger(a.1, b.1));
    let (_, workers) = pairs.scan(&[side], |seen: &mut Option<(f64, f64)>, line| {
        let extent = vectorized!(simd => (least(simd, line.values), greatest(simd, line.values)));
        *seen = Some(widen(seen.unwrap_or(extent), extent));
        [0.0; 2]
    })?;
    let (low, high) = workers.into_iter().flatten().fold((f64::INFINITY, 0.0), widen);
    Ok(low..=high)
}
