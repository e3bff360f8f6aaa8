//! The silhouette of large data, from samples, with a confidence interval.

use super::groups::sums_to_groups;
use super::rivals::Rivals;
use super::tails::Tail;
use super::widths::width;
use crate::error::Result;
use crate::runtime::forced;
use crate::runtime::simd::*;
use crate::stats::Clustering;

/// The fewest independent replicates.
const REPLICATES: usize = 16;
/// Student's 98.75% point for that many. It is wider than a 95% interval needs, which pays for
/// stopping as soon as the interval is tight.
const QUANTILE: f64 = 2.49;
/// The parts of a cluster's sample, each of which also stands for the cluster alone.
const PARTS: usize = 4;
/// So many rows of a rare kind may be due in a sample that shows none of them.
const UNSEEN: f64 = 3.5;

impl Clustering<'_, '_> {
    /// The silhouette, and the half width of its 95% interval, which is at most `tolerance`.
    ///
    /// Each replicate scores rows from all over against a sample of every cluster. A sample
    /// biases the nearest mean distance, and one a quarter the size at least twice as much, so
    /// the difference between the two bounds the bias. Where that is too large the samples grow,
    /// and otherwise the replicates multiply, until the exact value would be as cheap.
    pub fn estimate_silhouette(&self, tolerance: f64, seed: u64) -> Result<(f64, f64)> {
        let (n, mut rng) = (self.n(), fastrand::Rng::with_seed(seed));
        // Where a row is dear to score, a small first round finds out how many it takes.
        let price = self.k() * self.data()?.source.p().unwrap_or(100);
        let (mut scored, mut sampled) = (((768 << 8) / price).clamp(192, 768), 128);
        let (mut replicates, mut tails) = (Vec::new(), Vec::new());
        while !self.has_linear_widths() {
            let more = replicates.len().max(REPLICATES);
            let references: f64 =
                self.partition.sizes.iter().map(|size| size.min(sampled as f64)).sum();
            let queries: f64 =
                self.partition.sizes.iter().map(|&size| self.queries(size, scored)).sum();
            let cost = more as f64 * queries * references;
            if !forced::shortcut(self.is_worth_sampling(cost)?) || cost > 1e3 * n * n {
                break;
            }
            if tails.is_empty() {
                tails = self.tails(sampled, rng.u64(..))?;
            }
            let seeds: Vec<u64> = (0..more).map(|_| rng.u64(..)).collect();
            replicates
                .extend(self.job.map(seeds, |seed| self.replicate(scored, sampled, &tails, seed))?);
            let count = replicates.len() as f64;
            let [value, rough] =
                [0, 1].map(|at| replicates.iter().map(|pair| pair[at]).sum::<f64>() / count);
            let variance = replicates.iter().map(|pair| (pair[0] - value).powi(2)).sum::<f64>()
                / (count - 1.0);
            let unseen = UNSEEN * (1.0 + value.abs()) / (count * scored as f64);
            let (bias, error) =
                ((rough - value).abs(), unseen.hypot(QUANTILE * (variance / count).sqrt()));
            if bias + error <= tolerance {
                return Ok((value, bias + error));
            }
            if bias > tolerance / 2.0 {
                (scored, sampled) = ((scored / 2).max(96), 4 * sampled);
                replicates.clear();
            }
        }
        Ok((self.silhouette()?, 0.0))
    }

    /// For each cluster that has more rows than are `sampled`.
    fn tails(&self, sampled: usize, seed: u64) -> Result<Vec<Option<Tail<'_>>>> {
        let (members, space) = (self.partition.members(), self.data()?.space()?);
        self.job.map(0..self.k(), |cluster| {
            let (rows, seed) = (members.of(cluster), seed ^ cluster as u64);
            (rows.len() > sampled).then(|| Tail::new(self.job, space, rows, seed)).transpose()
        })
    }

    /// Whether so many `pairs` are well below what the exact value takes. Its bounds are only tried
    /// where they could change the answer.
    fn is_worth_sampling(&self, pairs: f64) -> Result<bool> {
        let all = self.n() * self.n() / 2.0;
        let least = self.pair_counts().within + self.n() * self.k() as f64;
        let is_less = |rivals: &Rivals| 1.5 * pairs < rivals.cost * all;
        Ok(4.0 * pairs < all && (pairs < least || self.planned_rivals()?.is_none_or(is_less)))
    }

    /// How many rows of a cluster a replicate scores on average. Among more clusters than `scored`,
    /// a small one has only a chance.
    fn queries(&self, size: f64, scored: usize) -> f64 {
        let count = scored as f64 * (size / self.n()).max((self.k() as f64).recip());
        if count < 1.0 { count } else { (scored as f64 * size / self.n()).ceil() }
    }

    /// One estimate from about `scored` rows against `sampled` of each cluster, and the mean of
    /// the estimates against the parts of those samples.
    fn replicate(
        &self,
        scored: usize,
        sampled: usize,
        tails: &[Option<Tail>],
        seed: u64,
    ) -> Result<[f64; 2]> {
        let (members, sizes, space, n) =
            (self.partition.members(), &self.partition.sizes, self.data()?.space()?, self.n());
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut turn = rng.f64();
        let mut draw = |cluster: usize, count: usize| match members.of(cluster) {
            all if all.len() <= count => all.to_vec(),
            all => (0..count).map(|_| all[rng.usize(..all.len())]).collect(),
        };
        let (mut queries, mut shares, mut references) = (Vec::new(), Vec::new(), Vec::new());
        for (cluster, &size) in sizes.iter().enumerate() {
            let count = self.queries(size, scored);
            let drawn = draw(cluster, (turn + count) as usize);
            turn = (turn + count.fract()).fract();
            shares.extend(drawn.iter().map(|_| size / n / drawn.len() as f64 / count.min(1.0)));
            queries.extend(drawn);
            references.push(draw(cluster, sampled));
        }
        let part = |group: usize| {
            let (rows, part) = (&references[group / PARTS], group % PARTS);
            &rows[rows.len() * part / PARTS..rows.len() * (part + 1) / PARTS]
        };
        let correction = |group: usize| {
            let is_sampled = references[group / PARTS].len() < members.of(group / PARTS).len();
            let tail = tails[group / PARTS].as_ref().filter(|_| is_sampled);
            tail.map_or(0.0, |tail| tail.correction(part(group)))
        };
        let corrections = Vec::from_iter((0..PARTS * self.k()).map(correction));

        let mut totals = [0.0; 2];
        for (queries, shares) in
            queries.chunks(space.block_len()).zip(shares.chunks(space.block_len()))
        {
            // For each query: the sums to the parts, then a and b by each part and by the whole.
            let mut found = vec![([0.0; PARTS], [(0.0, f64::INFINITY); PARTS + 1]); queries.len()];
            sums_to_groups(
                self.job,
                space,
                queries,
                (0..PARTS * self.k()).map(part),
                |_| 1.0,
                |group, sums| {
                    let (cluster, count) = (group / PARTS, references[group / PARTS].len() as f64);
                    for (((parts, means), &sum), &row) in found.iter_mut().zip(sums).zip(queries) {
                        parts[group % PARTS] = larger(sum + corrections[group], 0.0);
                        for (at, (a, b)) in
                            means.iter_mut().enumerate().filter(|_| group % PARTS == PARTS - 1)
                        {
                            let is_whole = at == PARTS || count == sizes[cluster];
                            let mean = if is_whole {
                                parts.iter().sum::<f64>()
                            } else {
                                parts[at] * PARTS as f64
                            } / count;
                            if self.partition.codes[row as usize] as usize == cluster {
                                *a = mean
                            } else {
                                *b = smaller(*b, mean)
                            }
                        }
                    }
                },
            )?;
            for (((_, means), share), &row) in found.into_iter().zip(shares).zip(queries) {
                let size = sizes[self.partition.codes[row as usize] as usize];
                let widths = means.map(|(a, b)| share * width(size, a * size / (size - 1.0), b));
                totals = [
                    totals[0] + widths[PARTS],
                    totals[1] + widths[..PARTS].iter().sum::<f64>() / PARTS as f64,
                ];
            }
        }
        Ok(totals)
    }
}
