//! When many labelings share a pass over the pairs, and what each takes from it.

use fastrand::Rng;

use super::profile::Profile;
use super::records::Records;
use super::refinement::{CHUNK, ClusterSums};
use crate::data::{LEFT_OUT, Row, by_labels, places};
use crate::distance::{Accuracy, Dataset, Metric, Space, reduce_pairs};
use crate::error::Result;
use crate::runtime::forced;
use crate::runtime::simd::*;
use crate::stats::{Clustering, Needs};

/// The most bytes of sums in one pass.
const BUDGET: usize = 1 << 27;
/// Beyond this many clusters, a labeling is quicker in a pass of its own.
const MOST_CLUSTERS: usize = 128;

/// Fills the caches of the clusterings with what would take each a pass of its own.
pub fn share_pairs(data: &Dataset, clusterings: &[Clustering]) -> Result<()> {
    let mut rest = &lacking_sums(clusterings)?[..];
    while !rest.is_empty() {
        let mut sums = 0;
        let fits = |clustering: &&&Clustering| {
            sums += clustering.k() * data.n();
            sums * 8 <= BUDGET.max(2048 * data.n())
        };
        let batch = rest.split_off(..rest.iter().take_while(fits).count()).unwrap_or_default();
        if forced::shortcut(batch.len() > 1) {
            share_sums(data, batch)?;
            share_squares(batch)?;
        }
    }
    share_extremes(data, clusterings)
}

/// Those that would take their sums from a pass, by rising k.
fn lacking_sums<'c, 'a, 'd>(
    clusterings: &'c [Clustering<'a, 'd>],
) -> Result<Vec<&'c Clustering<'a, 'd>>> {
    let needs_all = |c: &Clustering| c.shared.needs.contains(Needs::SUMS);
    let lacks = |c: &&Clustering| {
        (needs_all(c) || c.needs_pairs_for_widths() || c.reads_lines_for_widths())
            && !c.shared.needs.contains(Needs::FARTHEST)
            && (2..=MOST_CLUSTERS).contains(&c.k())
    };
    let (mut lacking, mut apart) = (Vec::from_iter(clusterings.iter().filter(lacks)), 0.0);
    lacking.sort_by_key(|clustering| clustering.k());
    // A few labelings may get their widths more quickly each by its bounds, or along a matrix's lines.
    for c in &lacking {
        apart += match needs_all(c) {
            true => 1.0,
            false if c.reads_lines_for_widths() => 0.2,
            false => c.rivals()?.map_or(1.0, |rivals| rivals.cost),
        };
        if apart >= 1.0 {
            break;
        }
    }
    Ok(if forced::shortcut(apart >= 1.0) { lacking } else { Vec::new() })
}

/// Those that drop no noise and still need their extremes, if the searches of their clusters
/// would together take longer than a pass.
fn lacking_extremes<'c, 'a, 'd>(
    data: &Dataset,
    clusterings: impl IntoIterator<Item = &'c Clustering<'a, 'd>>,
) -> Result<Vec<&'c Clustering<'a, 'd>>> {
    let lacks = |c: &&Clustering| {
        c.shared.needs.contains(Needs::EXTREMES | Needs::MANY)
            && !c.partition.drops_noise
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

fn share_sums(data: &Dataset, clusterings: &[&Clustering]) -> Result<()> {
    let (space, partitions) =
        (data.space()?, Vec::from_iter(clusterings.iter().map(|c| &c.partition)));
    let rows = by_labels(partitions.iter().copied());
    let lacking = lacking_extremes(data, clusterings.iter().copied())?;
    let records = Records::new(space, &rows, lacking);
    let sums = ClusterSums::new(data.job, space, &rows, &partitions, &|tile| records.note(tile))?;
    records.supply();
    let supply = |(at, c): (usize, &&Clustering)| {
        profile(c, &sums, at).map(|own| c.cache.shared_sums.set(own))
    };
    data.job.map(clusterings.iter().enumerate(), supply).map(drop)
}

/// What the fold of sums would give the `labeling` in a pass of its own.
fn profile(c: &Clustering, all: &ClusterSums, labeling: usize) -> Result<Profile> {
    let (partition, members) = (&c.partition, &c.partition.members().rows);
    let (positions, zeros) = (places(members, partition.codes.len()), vec![0.0; members.len()]);
    let mut profile =
        Profile { own: zeros.clone(), foreign: zeros.clone(), nearest: zeros, links: vec![0.0] };
    let moments = c.shared.needs.contains(Needs::HUBERT).then(|| c.moments()).transpose()?;
    let gaps = moments
        .map(|moments| moments.map_gaps(c.job, Metric::Euclidean, |_, gaps| Ok(gaps.to_vec())));
    let gaps = gaps.transpose()?;
    vectorized!(_ => for (rows, sums) in all.chunks(labeling) {
        let mut codes = [LEFT_OUT; CHUNK];
        codes.iter_mut().zip(rows).for_each(|(code, &row)| *code = partition.codes[row as usize]);
        let (mut foreign, mut nearest) = ([0.0; CHUNK], [f64::INFINITY; CHUNK]);
        for ((cluster, sums), size) in (0..).zip(sums).zip(&partition.sizes) {
            for at in 0..CHUNK {
                let is_own = codes[at] == cluster;
                foreign[at] += if is_own { 0.0 } else { sums[at] };
                nearest[at] = smaller(nearest[at], if is_own { f64::INFINITY } else { sums[at] * size.recip() });
            }
        }
        for (at, &row) in rows.iter().enumerate() {
            let Some((own, weight)) = partition.of(row as usize) else { continue };
            let position = positions[row as usize] as usize;
            profile.own[position] = sums[own][at];
            (profile.foreign[position], profile.nearest[position]) = (foreign[at], nearest[at]);
            if let Some(gaps) = &gaps {
                let terms = sums.iter().zip(&gaps[own]).map(|(sums, gap)| sums[at] * gap);
                profile.links[0] += weight * terms.sum::<f64>();
            }
        }
    });
    Ok(profile)
}

/// The sum of all squared distances is the same for labelings that drop no noise.
fn share_squares(clusterings: &[&Clustering]) -> Result<()> {
    let lacks =
        |c: &&&Clustering| c.shared.needs.contains(Needs::SQUARES) && !c.partition.drops_noise;
    let mut lacking = clusterings.iter().filter(lacks);
    if let Some(first) = lacking.next() {
        let total = first.sum_of_squares()?;
        lacking.for_each(|c| c.cache.sum_of_squares.set(total));
    }
    Ok(())
}

/// A pass for the extremes alone.
fn share_extremes(data: &Dataset, clusterings: &[Clustering]) -> Result<()> {
    let lacking = lacking_extremes(data, clusterings)?;
    if lacking.is_empty() {
        return Ok(());
    }
    let (space, rows) = (data.space()?, by_labels(lacking.iter().map(|c| &c.partition)));
    let records = Records::new(space, &rows, lacking);
    reduce_pairs(data.job, space, &rows, Accuracy::Sum, &records)?;
    records.supply();
    Ok(())
}
