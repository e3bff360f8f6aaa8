//! Silhouette sums by eight clusters at a time: along sorted features, or from sums of directions.

use super::groups::sums_to_groups;
use super::widths::width_from_sum;
use crate::data::{Csr, Partition, Points, Row};
use crate::distance::{Metric, Sparse};
use crate::error::Result;
use crate::runtime::math::sortable;
use crate::runtime::simd::*;
use crate::runtime::{Job, Octet, memory, spans, threads};

/// A mean cosine distance below this has lost too many digits to the subtraction from 1.
const CANCELLED: f64 = 1e-5;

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
    sums: impl Fn(std::ops::Range<usize>) -> Result<Vec<Octet>> + Sync,
) -> Result<Vec<Found>> {
    let mut found = vec![NOTHING; partition.codes.len()];
    for groups in spans(0..partition.k(), LANES).collect::<Vec<_>>().chunks(threads()) {
        for (clusters, sums) in groups.iter().zip(job.map(groups.iter().cloned(), &sums)?) {
            for ((found, sums), &code) in found.iter_mut().zip(sums).zip(&partition.codes) {
                for (cluster, sum) in clusters.clone().zip(sums.0) {
                    note(found, partition, code, cluster, sum);
                }
            }
        }
    }
    Ok(found)
}

fn widths(partition: &Partition, found: Vec<Found>) -> Vec<f64> {
    let width = |(row, (own, nearest))| {
        partition
            .of(row)
            .map_or(f64::NAN, |(cluster, _)| width_from_sum(partition.sizes[cluster], own, nearest))
    };
    found.into_iter().enumerate().map(width).collect()
}

/// The cosine on sparse rows: the similarities to a cluster add up to that with its rows' sum.
pub fn by_directions(job: &Job, csr: Csr, partition: &Partition) -> Result<Vec<f64>> {
    let (units, members) = (Sparse::new(csr, Metric::Cosine)?, partition.members());
    let mut found = by_lanes(job, partition, |clusters| {
        let (mut totals, mut sizes) =
            (memory::filled(Octet::default(), csr.p, "the clusters' directions")?, [0.0; LANES]);
        for (lane, cluster) in clusters.clone().enumerate() {
            sizes[lane] = partition.sizes[cluster];
            for &row in members.of(cluster) {
                let ((features, values), weight) =
                    (units.row(row), partition.weights.of(row as usize));
                features
                    .iter()
                    .zip(values)
                    .for_each(|(&f, value)| totals[f as usize].0[lane] += weight * value);
            }
        }
        let mut sums = vec![Octet::default(); csr.n()];
        vectorized!(simd => for (row, Octet(out)) in (0..).zip(&mut sums) {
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
    Ok(widths(partition, found))
}

/// Manhattan: along each sorted feature, a row's sum follows from the weight and sum below it.
pub fn by_prefixes(job: &Job, points: &Points, partition: &Partition) -> Result<Vec<f64>> {
    let members = partition.members();
    memory::probe(points.n * (16 * points.p + 24 + 64 * threads()), "the sorted features")?;
    let features = job.map(0..points.p, |f| {
        let mut sorted: Vec<(f64, Row, u32)> = members
            .rows
            .iter()
            .map(|&row| (points.value(row, f), row, partition.codes[row as usize]))
            .collect();
        sorted.sort_unstable_by_key(|item| sortable(item.0));
        Ok(sorted)
    })?;
    let found = by_lanes(job, partition, |clusters| {
        let mut sums = vec![Octet::default(); points.n];
        for sorted in &features {
            job.check()?;
            vectorized!(simd => {
                sweep(simd, sorted.iter(), clusters.start, partition, &mut sums);
                sweep(simd, sorted.iter().rev(), clusters.start, partition, &mut sums);
            });
        }
        Ok(sums)
    })?;
    Ok(widths(partition, found))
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
