//! How far the distances within clusters are from being the smallest of all, and the largest.
//!
//! Either way one side should lie below a cut and the other above it. The margin is what the pairs
//! on the wrong side overshoot by, so nothing cancels. Given a narrow bracket around the cut, one
//! pass finds both the cut and the margin.

use std::ops::RangeInclusive;

use super::values::{BOTH, Line, PairValues, Side};
use crate::distance::Accuracy;
use crate::error::{Result, undefined};
use crate::runtime::forced;
use crate::runtime::simd::*;
use crate::stats::Clustering;

const MOST_ROWS: usize = 10_000_000;
/// With fewer rows a sample saves nothing, and with more its brackets hold too much.
const SAMPLED: RangeInclusive<usize> = 400..=400_000;
/// The standard errors that a bracket reaches to each side of a sample's cut.
const REACH: f64 = 4.0;
/// The most distances that are kept from a bracket.
const MOST_KEPT: usize = 1 << 22;

/// The cut and the margin where the within distances should be low, and where they should be high.
type Margins = [(f64, f64); 2];

impl Clustering<'_, '_> {
    /// How far the sum of the within distances is above the least that so many distances can
    /// have, and below the most.
    pub fn within_margins(&self) -> Result<[f64; 2]> {
        let space = self.data()?.space()?;
        let pairs = PairValues::new(self.job, space, &self.partition, Accuracy::Sum, MOST_ROWS)?;
        let (within, between) = (pairs.count(Side::Within), pairs.count(Side::Between));
        let mut found = None;
        if forced::shortcut(SAMPLED.contains(&pairs.rows.len())) && !pairs.is_weighted() {
            let brackets = pairs.brackets(within as f64 / (within + between) as f64)?;
            found = pairs.margins_in(&brackets)?;
        }
        let [(cut, above), (_, below)] = match found {
            Some(found) => found,
            None => pairs.margins_at(&pairs.select(BOTH, &[within - 1, between])?)?,
        };
        if above + below <= 1e-7 * within as f64 * cut {
            return undefined("all distances are equal");
        }
        Ok([above, below])
    }
}

impl PairValues<'_> {
    fn margins_at(&self, cuts: &[f64]) -> Result<Margins> {
        let (sums, _) = self.scan(BOTH, |(): &mut (), line| {
            let is_within = line.side == Side::Within;
            vectorized!(simd => [
                overshoot(simd, line, is_within, cuts[0]),
                overshoot(simd, line, !is_within, cuts[1]),
            ])
        })?;
        Ok([(cuts[0], sums[0]), (cuts[1], sums[1])])
    }

    /// It is `None` if a bracket misses its cut, or holds too much.
    fn margins_in(&self, [lower, upper]: &[Bracket; 2]) -> Result<Option<Margins>> {
        let (sums, workers) = self.scan(BOTH, |seen: &mut [Seen; 2], line| {
            let is_within = line.side == Side::Within;
            vectorized!(simd => [
                lower.look(simd, line, is_within, &mut seen[0]),
                upper.look(simd, line, !is_within, &mut seen[1]),
            ])
        })?;
        let seen = |at: usize| workers.iter().map(move |seen| &seen[at]);
        Ok(lower.settle(sums[0], seen(0)).zip(upper.settle(sums[1], seen(1))).map(Into::into))
    }

    /// They very likely hold the cuts that have this `share` of the distances below, and above.
    fn brackets(&self, share: f64) -> Result<[Bracket; 2]> {
        let sample = self.in_random_groups(96 * (self.rows.len() / 3000).max(1));
        let count = sample.count(Side::Within) as f64;
        let reach = REACH * ((count * share * (1.0 - share)).sqrt() + 1.0);
        let ranks = [share * count, (1.0 - share) * count].map(|cut| [cut - reach, cut + reach]);
        let ranks = ranks.as_flattened();
        let known = Vec::from_iter(ranks.iter().map(|rank| rank.min(count - 1.0) as usize));
        let found = sample.select(&[Side::Within], &known)?;
        let edge = |at: usize| match ranks[at] {
            ..0.0 => 0.0,
            rank if rank >= count => f64::MAX,
            _ => found[at],
        };
        Ok([0, 2].map(|at| Bracket { start: edge(at), end: edge(at + 1) }))
    }
}

/// The sum of what distances exceed the `cut` by, if they should be low, or else fall short by.
#[inline(always)]
fn overshoot<S: Simd>(simd: S, line: &Line, is_low: bool, cut: f64) -> f64 {
    let sign = if is_low { 1.0 } else { -1.0 };
    line.sum(simd, |value| larger(sign * (value - cut), 0.0))
}

struct Bracket {
    start: f64,
    end: f64,
}

/// Each array is by whether the distances should be low.
#[derive(Default)]
struct Seen {
    /// The pairs on the wrong side of the whole bracket.
    beyond: [usize; 2],
    /// Those at its start, and at its end: ties can be too many to keep.
    at_ends: [[usize; 2]; 2],
    /// The others in it, as their bits and then that flag.
    inside: Vec<u64>,
}

impl Bracket {
    /// Returns what the distances overshoot the whole bracket by. They must have no weights.
    #[inline(always)]
    fn look<S: Simd>(&self, simd: S, line: &Line, is_low: bool, seen: &mut Seen) -> f64 {
        let (start, end, side) = (self.start, self.end, usize::from(is_low));
        each_within(
            simd,
            line.values,
            &(start..=end),
            #[inline(always)]
            |_, value| {
                if value == start || value == end {
                    seen.at_ends[side][usize::from(value == end)] += 1;
                } else if seen.inside.len() <= MOST_KEPT {
                    seen.inside.push(value.to_bits() << 1 | u64::from(is_low));
                }
            },
        );
        let (sign, far) = if is_low { (1.0, end) } else { (-1.0, start) };
        let sum = overshoot(simd, line, is_low, far);
        if sum > 0.0 {
            seen.beyond[side] += line.count_where(simd, |value| sign * value > sign * far) as usize;
        }
        sum
    }

    /// The cut and the margin, from the `sum` of that and what the workers have `seen`.
    fn settle<'a>(
        &self,
        sum: f64,
        seen: impl Iterator<Item = &'a Seen> + Clone,
    ) -> Option<(f64, f64)> {
        let total = |count: &dyn Fn(&Seen) -> usize| seen.clone().map(count).sum::<usize>();
        if total(&|seen| seen.inside.len()) > MOST_KEPT {
            return None;
        }
        let mut inside = Vec::from_iter(seen.clone().map(|seen| &seen.inside[..])).concat();
        inside.sort_unstable();
        // Each run is a distance, whether it should be low, and how many pairs have it.
        let ties = |at: usize| {
            [false, true].map(|is_low| {
                let count = total(&|seen| seen.at_ends[usize::from(is_low)][at]);
                ([self.start, self.end][at], is_low, count)
            })
        };
        let kept = inside.iter().map(|key| (f64::from_bits(key >> 1), key & 1 == 1, 1));
        let runs = ties(0).into_iter().chain(kept).chain(ties(1));

        // At the cut, as many pairs are too high as too low.
        let [too_low, too_high] = [0, 1].map(|side| total(&|seen| seen.beyond[side]));
        let lows: usize = runs.clone().filter(|run| run.1).map(|run| run.2).sum();
        let (rank, mut passed) = ((too_high + lows).checked_sub(too_low)?, 0);
        let (cut, ..) = runs.clone().find(|run| {
            passed += run.2;
            passed >= rank
        })?;
        let wrong = |(value, is_low, count): (f64, bool, usize)| {
            count as f64 * larger(if is_low { value - cut } else { cut - value }, 0.0)
        };
        let beyond = [(self.start, false, too_low), (self.end, true, too_high)];
        Some((cut, sum + runs.chain(beyond).map(wrong).sum::<f64>()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Labels, Noise, Partition, Points, Values, Weights};
    use crate::distance::{Dense, Metric};
    use crate::runtime::Job;

    /// A sample seldom misses, so Python's tests do not get here.
    #[test]
    fn a_bracket_gives_the_margin_or_says_that_it_missed() -> Result<()> {
        let (job, mut rng) = (Job::default(), fastrand::Rng::with_seed(1));
        let labels: Vec<i32> = (0..60).map(|row| row % 3).collect();
        let values =
            Vec::from_iter(labels.iter().map(|label| f64::from(4 * label + rng.i32(0..9))));
        let dense =
            Dense::new(&job, &Points::new("X", Values::of(&values, 1))?, Metric::Euclidean)?;
        let partition =
            Partition::new(&job, Labels::Narrow(&labels), 60, Noise::Cluster, Weights(None))?;
        let pairs = PairValues::new(&job, &dense, &partition, Accuracy::Sum, 60)?.unweighted();
        let ranks = [pairs.count(Side::Within) - 1, pairs.count(Side::Between)];
        let expected = pairs.margins_at(&pairs.select(BOTH, &ranks)?)?;
        for (from, to) in (-2..=2).flat_map(|from| (from..=2).map(move |to| (from, to))) {
            let brackets = expected
                .map(|(cut, _)| Bracket { start: cut + f64::from(from), end: cut + f64::from(to) });
            assert_eq!(pairs.margins_in(&brackets)?, (from <= 0 && to >= 0).then_some(expected));
        }
        Ok(())
    }
}
