//! Silhouette sums by eight clusters at a time: along sorted features, or from sums of directions.

use std::ops::Range;

use super::groups::sums_to_groups;
use super::widths::width_from_sum;
use crate::data::{Csr, LEFT_OUT, Partition, Points, Row};
use crate::distance::{Metric, Sparse};
use crate::error::Result;
use crate::runtime::math::sortable;
use crate::runtime::simd::*;
use crate::runtime::{Job, Octet, memory, spans, tabulate, threads};

/// A mean cosine distance below this has lost too many digits to the subtraction from 1.
const CANCELLED: f64 = 1e-5;
/// The rows of a task.
const RUN: usize = 1 << 11;

/// A row's sum of distances to its own cluster, and its least mean distance to another.
type Found = (f64, f64);
const NOTHING: Found = (0.0, f64::INFINITY);

#[inline(always)]
fn note((own, nearest): &mut Found, partition: &Partition, code: u32, cluster: usize, sum: f64) {
    if cluster == code as usize {
        *own = sum
    } else {
        *nearest = smaller(*nearest, sum / partition.sizes[cluster])
    }
}

/// From `sums(clusters)`, which gives each row's sums for up to eight clusters, in lanes.
fn by_lanes(
    job: &Job,
    partition: &Partition,
    sums: impl Fn(Range<usize>) -> Result<Vec<Octet>> + Sync,
) -> Result<Vec<Found>> {
    let mut found = memory::filled(NOTHING, partition.codes.len(), "the silhouettes")?;
    for groups in spans(0..partition.k(), LANES).collect::<Vec<_>>().chunks(threads()) {
        let sums = job.map(groups.iter().cloned(), &sums)?;
        job.map((0..).step_by(RUN).zip(found.chunks_mut(RUN)), |(first, found)| {
            for (clusters, sums) in groups.iter().zip(&sums) {
                let rows = sums[first..].iter().zip(&partition.codes[first..]);
                for (found, (sums, &code)) in found.iter_mut().zip(rows) {
                    for (cluster, sum) in clusters.clone().zip(sums.0) {
                        note(found, partition, code, cluster, sum);
                    }
                }
            }
            Ok(())
        })?;
    }
    Ok(found)
}

fn widths(partition: &Partition, found: &[Found]) -> Vec<f64> {
    tabulate(found.len(), |row| {
        let (own, nearest) = found[row];
        partition
            .of(row)
            .map_or(f64::NAN, |(cluster, _)| width_from_sum(partition.sizes[cluster], own, nearest))
    })
}

/// The cosine on sparse rows: the similarities to a cluster add up to that with its rows' sum.
pub fn by_directions(job: &Job, csr: Csr, partition: &Partition) -> Result<Vec<f64>> {
    let (units, members) = (Sparse::new(job, csr, Metric::Cosine)?, partition.members());
    let mut found = by_lanes(job, partition, |clusters| {
        let (mut totals, mut sizes) =
            (memory::filled(Octet::default(), csr.p, "the clusters' directions")?, [0.0; LANES]);
        sizes[..clusters.len()].copy_from_slice(&partition.sizes[clusters.clone()]);
        // In the order of the rows, which is that of the memory.
        for (row, &code) in (0..).zip(&partition.codes) {
            if clusters.contains(&(code as usize)) {
                let ((features, values), weight) =
                    (units.row(row), partition.weights.of(row as usize));
                for (&f, value) in features.iter().zip(values) {
                    totals[f as usize].0[code as usize % LANES] += weight * value;
                }
            }
        }
        let mut sums = memory::filled(Octet::default(), csr.n(), "the sums of distances")?;
        job.map((0..).step_by(RUN).zip(sums.chunks_mut(RUN)), |(first, sums)| {
            vectorized!(simd => for (row, Octet(out)) in (first..).zip(sums) {
                let ((features, values), mut similarity) = (units.row(row), f64x8::splat(simd, 0.0));
                for (&f, &value) in features.iter().zip(values) {
                    similarity = load(simd, &totals[f as usize].0).mul_add(value, similarity);
                }
                // What is left of a cluster of copies is rounding.
                let sums = load(simd, &sizes) - similarity;
                store(sums.simd_gt(load(simd, &sizes) * 1e-13).select(sums, f64x8::splat(simd, 0.0)), out);
                // A zero row is at distance 1 from every row but itself and its copies.
                let own = (partition.codes[row as usize] as usize).wrapping_sub(clusters.start);
                if own < LANES && units.is_blank(row) {
                    out[own] -= partition.weights.of(row as usize);
                }
            });
            Ok(())
        })?;
        Ok(sums)
    })?;
    // Rows that are nearly parallel to two clusters are measured pair by pair.
    let is_doubtful = |&row: &Row| {
        let ((own, nearest), size) =
            (found[row as usize], partition.sizes[partition.codes[row as usize] as usize]);
        size > 1.0 && own < CANCELLED * size && nearest < CANCELLED
    };
    let doubtful: Vec<Row> = members.rows.iter().copied().filter(is_doubtful).collect();
    let again = job.map(doubtful.chunks(256), |rows| {
        let (mut found, clusters) =
            (vec![NOTHING; rows.len()], (0..partition.k()).map(|cluster| members.of(cluster)));
        let weight = |row| partition.weights.of(row as usize);
        sums_to_groups(job, &units, rows, clusters, weight, |cluster, sums| {
            for ((found, &sum), &row) in found.iter_mut().zip(sums).zip(rows) {
                note(found, partition, partition.codes[row as usize], cluster, sum);
            }
        })?;
        Ok(found)
    })?;
    doubtful.into_iter().zip(again.concat()).for_each(|(row, exact)| found[row as usize] = exact);
    Ok(widths(partition, &found))
}

/// Manhattan: along each sorted feature, a row's sum follows from the weight and sum below it.
pub fn by_prefixes(job: &Job, points: &Points, partition: &Partition) -> Result<Vec<f64>> {
    memory::probe(points.n * (16 * points.p + 24 + 64 * threads()), "the sorted features")?;
    let features = job.map(0..points.p, |f| {
        let item = |row: usize| (points.value(row as Row, f), row as Row, partition.codes[row]);
        let mut sorted = tabulate(points.n, item);
        sorted.retain(|item| item.2 != LEFT_OUT);
        // Weights must be added in one order, whatever the threads do with ties.
        match partition.weights.0 {
            None => job.sort_by(&mut sorted, |a, b| sortable(a.0).cmp(&sortable(b.0)))?,
            Some(_) => sorted.sort_unstable_by_key(|item| sortable(item.0)),
        }
        Ok(sorted)
    })?;
    let found = by_lanes(job, partition, |clusters| {
        let mut sums = memory::filled(Octet::default(), points.n, "the sums of distances")?;
        for sorted in &features {
            job.check()?;
            vectorized!(simd => {
                sweep(simd, sorted.iter(), clusters.start, partition, &mut sums);
                sweep(simd, sorted.iter().rev(), clusters.start, partition, &mut sums);
            });
        }
        Ok(sums)
    })?;
    Ok(widths(partition, &found))
}

/// Adds each row's distances to the rows passed before it. Only gaps are added, so nothing cancels.
#[inline(always)]
fn sweep<'a, S: Simd>(
    simd: S,
    sorted: impl Iterator<Item = &'a (f64, Row, u32)> + Clone,
    first_cluster: usize,
    partition: &Partition,
    sums: &mut [Octet],
) {
    let clusters = f64x8::from_fn(simd, |lane| (first_cluster + lane) as f64);
    let (mut passed, mut behind, mut last) =
        (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0), 0.0);
    let mut ahead = sorted.clone().skip(24);
    for &(value, row, cluster) in sorted {
        ahead.next().inspect(|next| memory::prefetch_index(&*sums, next.1 as usize));
        behind = passed.mul_add((value - last).abs(), behind);
        last = value;
        let sums = &mut sums[row as usize].0;
        store(load(simd, sums) + behind, sums);
        passed = clusters
            .simd_eq(f64::from(cluster))
            .select(passed + partition.weights.of(row as usize), passed);
    }
}
