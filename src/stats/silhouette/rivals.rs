//! The silhouette's b, without a row's distances to the clusters that cannot be its nearest.
//!
//! The mean distance to a cluster is at least the distance to its mean, and at most the root of the
//! mean square. Where those leave a doubt, a sketch of the cluster gives a higher floor.

use super::groups::sums_to_groups;
use super::sketch::Sketches;
use crate::data::Row;
use crate::error::Result;
use crate::runtime::forced;
use crate::runtime::simd::*;
use crate::stats::{Centers, Clustering};

/// Rows that are tried first, to learn how much the bounds would save.
const TRIAL: usize = 96;
/// The cost above which the pass over all pairs is quicker, as a share of that pass.
const MOST_COST: f64 = 0.85;

/// In pairs: what it takes to ask about a cluster for one row, and to start on the rows that ask.
const QUERY_COST: usize = 25;
const PANEL_COST: usize = 2000;

/// What is known of the clusters before any pair is visited.
pub struct Rivals {
    /// The work that is left, as a share of the pass over all pairs.
    pub cost: f64,
    centers: Centers,
    variances: Vec<f64>,
    /// A bound on the rounding of a mean.
    slack: f64,
    sketches: Sketches,
    /// Rows that are taken together, so that those that ask about one cluster fill a panel.
    chunk_len: usize,
}

/// A row by its place among those at hand, and its squared distance to a cluster's mean.
pub type Query = (usize, f64);

impl Clustering<'_, '_> {
    /// The bounds, if they hold for the metric and save enough.
    pub(crate) fn rivals(&self) -> Result<Option<&Rivals>> {
        Ok(self.cache.rivals.get(|| self.try_bounds())?.as_ref())
    }

    fn try_bounds(&self) -> Result<Option<Rivals>> {
        let (data, members, k) = (self.data()?, self.partition.members(), self.k());
        let (n, count) = (members.rows.len() as f64, |cluster| members.of(cluster).len() as f64);
        // In pairs for each row: its own cluster, where each pair serves twice, and the passes for
        // the means.
        let fixed = (0..k).map(|c| count(c).powi(2)).sum::<f64>() / n / 2.0 + (4 * k + 60) as f64;
        let least = fixed + (0..k).map(count).fold(n, f64::min);
        let pays = |pairs: f64| forced::shortcut(pairs < MOST_COST * n / 2.0);
        // On few rows, the trial itself would be felt.
        if !(data.is_dense() && data.is_euclidean() && k > 1 && pays(least + 3.0 * TRIAL as f64)) {
            return Ok(None);
        }
        let moments = self.moments()?;
        let largest = moments.means.iter().fold(0.0, |largest, mean| larger(largest, mean.abs()));
        let mut rivals = Rivals {
            cost: 0.0,
            centers: Centers::new(&moments.means, moments.p),
            variances: (0..k).map(|cluster| moments.deviation(cluster).powi(2)).collect(),
            slack: 1e-14 * largest * (moments.p as f64).sqrt(),
            sketches: Sketches::new(self)?,
            chunk_len: ((1 << 20) / k.max(moments.p)).clamp(128, 4096),
        };
        let rows: Vec<Row> =
            members.rows.iter().copied().step_by(members.rows.len().div_ceil(TRIAL)).collect();
        // A distance varies about as much as one feature does, which gives a guess of its mean.
        let share = 1.0 - 0.7 / moments.p as f64;
        let guess = |cluster: usize, queries: &[Query]| {
            Ok(queries
                .iter()
                .map(|query| (query.1 + share * rivals.variances[cluster]).sqrt())
                .collect())
        };
        let pairs = fixed + self.challenge(&rivals, &rows, guess)?.1 as f64 / rows.len() as f64;
        rivals.cost = pairs / (n / 2.0);
        Ok(pays(pairs).then_some(rivals))
    }

    /// Each row's least mean distance to another cluster, by position among the members.
    pub(super) fn nearest_rivals(&self, rivals: &Rivals) -> Result<Vec<f64>> {
        let (members, space) = (self.partition.members(), self.data()?.space()?);
        let found = self.job.map(members.rows.chunks(rivals.chunk_len), |rows| {
            let measure = |cluster: usize, queries: &[Query]| {
                let (group, size) = (members.of(cluster), self.partition.sizes[cluster]);
                let means = self.job.map(queries.chunks(space.block_len()), |queries| {
                    let columns: Vec<Row> = queries.iter().map(|query| rows[query.0]).collect();
                    let (weight, mut means) =
                        (|row| self.partition.weights.of(row as usize), Vec::new());
                    let take = |_, sums: &[f64]| means.extend(sums.iter().map(|sum| sum / size));
                    sums_to_groups(self.job, space, &columns, [group].into_iter(), weight, take)?;
                    Ok(means)
                })?;
                Ok(means.concat())
            };
            Ok(self.challenge(rivals, rows, measure)?.0)
        })?;
        Ok(found.concat())
    }

    /// Each row's least mean distance by `measure`: first to the cluster with the lowest ceiling,
    /// then to any whose floor is below that. Also returns the work in pairs.
    fn challenge(
        &self,
        rivals: &Rivals,
        rows: &[Row],
        measure: impl Fn(usize, &[Query]) -> Result<Vec<f64>> + Sync,
    ) -> Result<(Vec<f64>, usize)> {
        let (moments, k, mut buffer) = (self.moments()?, self.k(), Vec::new());
        let block = moments.frame.gather(self.points()?, rows, &mut buffer);
        let reach = |distance: f64| distance * (1.0 + 1e-9) + rivals.slack;
        let (mut favourites, mut others) = (vec![Vec::new(); k], vec![Vec::new(); k]);
        let mut ceilings = vec![0.0; k];
        vectorized!(simd => rivals.centers.each(block, #[inline(always)] |at, squares| {
            squares[self.partition.codes[rows[at] as usize] as usize] = f64::INFINITY;
            for ((ceiling, square), variance) in ceilings.iter_mut().zip(&*squares).zip(&rivals.variances) {
                *ceiling = square + variance;
            }
            let lowest = least(simd, &ceilings);
            let (limit, mut is_open) = (reach(lowest.sqrt()).powi(2), true);
            for (cluster, &square) in squares.iter().enumerate().filter(|mean| *mean.1 <= limit) {
                let is_favourite = ceilings[cluster] == lowest && std::mem::take(&mut is_open);
                (if is_favourite { &mut favourites } else { &mut others })[cluster].push((at, square));
            }
        }));
        let (mut nearest, mut work) = (vec![f64::INFINITY; rows.len()], 0);
        for lists in [favourites, others] {
            let asked = lists.into_iter().enumerate().filter(|list| !list.1.is_empty());
            let found = self.job.map(asked, |(cluster, mut queries)| {
                let limit = |query: &Query| reach(nearest[query.0]);
                let (count, mut work) =
                    (self.partition.members().of(cluster).len(), queries.len() * QUERY_COST);
                queries.retain(|query| query.1 <= limit(query).powi(2));
                // In the first round there is nothing to beat.
                if queries.first().is_some_and(|query| limit(query).is_finite())
                    && let Some(sketch) = rivals.sketches.get(self, cluster)?
                {
                    work += queries.len() * rivals.sketches.cost;
                    let mut floors =
                        sketch.floors(self.job, (block, moments.p), &queries)?.into_iter();
                    queries.retain(|query| floors.next() <= Some(limit(query)));
                }
                // A chunk starts one panel for them, which also reads the whole cluster.
                let starts =
                    rows.len() as f64 / rivals.chunk_len.min(self.partition.codes.len()) as f64;
                work += queries.len() * count
                    + (starts.min(queries.len() as f64) * (PANEL_COST + 12 * count) as f64)
                        as usize;
                Ok((measure(cluster, &queries)?, queries, work))
            })?;
            for (means, queries, more) in found {
                queries
                    .into_iter()
                    .zip(means)
                    .for_each(|((at, _), mean)| nearest[at] = smaller(nearest[at], mean));
                work += more;
            }
        }
        Ok((nearest, work))
    }
}
