//! When many labelings share a pass over the pairs, and what each takes from it.

use fastrand::Rng;

use super::records::Records;
use super::refinement::{Piece, Refinement};
use crate::data::{Row, by_labels};
use crate::distance::{Accuracy, Dataset, Metric, Space, Tile, WHOLE_LEN, reduce_pairs};
use crate::error::Result;
use crate::runtime::forced;
use crate::stats::{Clustering, Needs};

/// The most bytes of sums for all the rows at once, unless that is under 256 sums for each.
const BUDGET: usize = 1 << 27;
/// The most clusters of all the labelings in a pass.
const MOST_CLUSTERS: usize = 1 << 14;
/// The most in one labeling whose sums are weighed by a table of the gaps between its means.
const MOST_TABULATED: usize = 256;

/// Fills the caches of the clusterings with what would take each a pass of its own.
pub fn share_pairs(data: &Dataset, clusterings: &[Clustering]) -> Result<()> {
    let lacking = lacking_sums(data, clusterings);
    let first = |most: usize| {
        let totals = lacking.iter().scan(0, |total, c| {
            *total += c.k();
            Some(*total)
        });
        &lacking[..totals.take_while(|&total| total <= most).count()]
    };
    let all = first(MOST_CLUSTERS);
    let few = first((BUDGET / 8 / data.n()).clamp(256, MOST_CLUSTERS));
    let few = if forced::shortcut(few.len() > 1 && saves(data, few, 1.0)?) { few } else { &[] };
    let (others, passes) = (&all[few.len()..], if few.is_empty() { 2.0 } else { 1.0 });
    let by_blocks = forced::is_auto() && saves(data, others, passes)?;
    let sharing = if by_blocks { all } else { few };
    if !sharing.is_empty() {
        share_sums(data, sharing, by_blocks)?;
        share_squares(sharing)?;
    }
    share_extremes(data, clusterings)
}

/// Those that would take their sums from a pass, by rising k.
fn lacking_sums<'c, 'a, 'd>(
    data: &Dataset,
    clusterings: &'c [Clustering<'a, 'd>],
) -> Vec<&'c Clustering<'a, 'd>> {
    let lacks = |c: &&Clustering| {
        let needs = c.shared.needs;
        (needs.contains(Needs::SUMS) || c.needs_pairs_for_widths())
            && !needs.contains(Needs::FARTHEST)
            && c.k() > 1
            && forced::shortcut(burden(data, c) < 0.7)
            && (c.k() <= MOST_TABULATED || !needs.contains(Needs::HUBERT))
    };
    let mut lacking = Vec::from_iter(clusterings.iter().filter(lacks));
    lacking.sort_by_key(|clustering| clustering.k());
    lacking
}

/// What a labeling adds to a shared pass, as a share of that: many sums leave the caches.
fn burden(data: &Dataset, clustering: &Clustering) -> f64 {
    clustering.k() as f64 / (400 + 10 * data.source.p().unwrap_or(100).min(400)) as f64
}

/// Whether some clusterings would save more than so many `passes` by sharing them. Apart, each may
/// get its widths by its bounds, or read a matrix by bands.
fn saves(data: &Dataset, clusterings: &[&Clustering], passes: f64) -> Result<bool> {
    let mut saved = 0.0;
    for c in clusterings {
        saved += if data.space()?.favors_own_order() {
            0.4
        } else if c.shared.needs.contains(Needs::SUMS) {
            1.0
        } else {
            c.rivals()?.map_or(1.0, |rivals| rivals.cost)
        };
        saved -= burden(data, c);
        if saved > passes {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Those that drop no noise and still need their extremes, if the searches of their clusters
/// would together take longer than a pass.
fn lacking_extremes<'c, 'a, 'd>(
    data: &Dataset,
    clusterings: impl IntoIterator<Item = &'c Clustering<'a, 'd>>,
) -> Result<Vec<&'c Clustering<'a, 'd>>> {
    let lacks = |c: &&Clustering| {
        c.shared.needs.contains(Needs::EXTREMES)
            && c.shares_closest_pair()
            && !c.cache.closest_pair.is_set()
    };
    let lacking = Vec::from_iter(clusterings.into_iter().filter(lacks));
    let within = |c: &&Clustering| c.pair_counts().within / c.pair_counts().total();
    let pays = lacking.iter().map(within).sum::<f64>() >= 1.0 && !searches_prune(data)?;
    Ok(if forced::shortcut(pays) { lacking } else { Vec::new() })
}

/// They do where the longest distances stand out from the usual ones, as in few dimensions.
fn searches_prune(data: &Dataset) -> Result<bool> {
    let Some(dense) = data.space()?.coordinates().filter(|dense| dense.is_euclidean()) else {
        return Ok(false);
    };
    let (mut rng, rows) = (Rng::with_seed(0), 0..data.n() as Row);
    let mut squares = [(); 200].map(|()| dense.total(rng.u32(rows.clone()), rng.u32(rows.clone())));
    squares.sort_unstable_by(f64::total_cmp);
    Ok(squares[190] > 1.55 * squares[100])
}

/// Rows that are sorted by their labels. Those of a matrix stay in their stretch of it, so that a
/// tile uses all of the cache lines that it fetches.
fn in_order(space: &dyn Space, mut rows: Vec<Row>) -> Vec<Row> {
    if space.favors_own_order() {
        rows.sort_by_key(|&row| row as usize / WHOLE_LEN);
    }
    rows
}

fn share_sums(data: &Dataset, clusterings: &[&Clustering], by_blocks: bool) -> Result<()> {
    let (job, space) = (data.job, data.space()?);
    let partitions = Vec::from_iter(clusterings.iter().map(|c| &c.partition));
    let rows = in_order(space, by_labels(partitions.iter().copied()));
    let records = Records::new(space, &rows, lacking_extremes(data, clusterings.iter().copied())?);
    let gaps = job.map(clusterings, |c| match c.shared.needs.contains(Needs::HUBERT) {
        true => c.moments()?.map_gaps(job, Metric::Euclidean, |_, gaps| Ok(gaps.to_vec())),
        false => Ok(Vec::new()),
    })?;
    let note = |tile: &Tile| records.note(tile);
    let pass = Refinement::new(space, &rows, &partitions, &gaps, &note);
    let blocks = if by_blocks { pass.by_blocks(job) } else { pass.at_once(job) }?;
    records.supply();
    let supply = |(at, c): (usize, &&Clustering)| {
        let pieces = blocks.iter().map(|pieces| &pieces[at]);
        c.cache.shared_sums.set(Piece::join(&c.partition, &rows, pieces));
        Ok(())
    };
    job.map(clusterings.iter().enumerate(), supply).map(drop)
}

/// The sums of all distances and of their squares are the same for labelings that drop no noise.
fn share_squares(clusterings: &[&Clustering]) -> Result<()> {
    let lacks =
        |c: &&&Clustering| c.shared.needs.contains(Needs::SQUARES) && !c.partition.drops_noise;
    let mut lacking = clusterings.iter().filter(lacks);
    if let Some(first) = lacking.next() {
        let total = first.power_sums()?;
        lacking.for_each(|c| c.cache.power_sums.set(total));
    }
    Ok(())
}

/// A pass for the extremes alone.
fn share_extremes(data: &Dataset, clusterings: &[Clustering]) -> Result<()> {
    let lacking = lacking_extremes(data, clusterings)?;
    if lacking.is_empty() {
        return Ok(());
    }
    let space = data.space()?;
    let rows = in_order(space, by_labels(lacking.iter().map(|c| &c.partition)));
    let records = Records::new(space, &rows, lacking);
    reduce_pairs(data.job, space, &rows, Accuracy::Sum, &records)?;
    records.supply();
    Ok(())
}
