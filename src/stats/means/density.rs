//! The counts behind S_Dbw: points near two clusters' means, and near the midpoint between them.

use std::collections::BTreeMap;

use crate::data::{Partition, Points, Row};
use crate::distance::{CLOSE_ERROR, Metric};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, add_up};
use crate::stats::Moments;

/// Weights of points, which add up over batches of rows. Most are zero, and are not stored.
#[derive(Clone, Default)]
pub struct Densities {
    /// For (i, j): the points of i near the midpoint of the two means, and those near j's mean.
    pub counts: BTreeMap<(u32, u32), [f64; 2]>,
}

impl Densities {
    /// `radii` are the rows' distances to their own means.
    pub fn new(
        job: &Job,
        points: &Points,
        partition: &Partition,
        moments: &Moments,
        radii: &[f64],
    ) -> Result<Self> {
        let k = moments.k();
        let radius =
            (0..k).map(|cluster| moments.variance_norm(cluster)).sum::<f64>().sqrt() / k as f64;
        let members = partition.members();
        let counts = moments.map_gaps(job, Metric::Euclidean, |own, gaps| {
            let (rows, mean) = (members.of(own), moments.mean(own));
            let widen = |(low, high), &row: &u32| (smaller(low, radii[row as usize]), larger(high, radii[row as usize]));
            let (innermost, outermost) = rows.iter().fold((f64::INFINITY, 0.0), widen);
            let slack = radius + CLOSE_ERROR * (radius + outermost);
            // A point can be near a target only if both are about as far from the point's mean.
            let both = |other: usize| [(gaps[other] / 2.0, other, 0), (gaps[other], other, 1)];
            let meets = |gap: f64| rows.iter().fold(false, |meets, &row| meets | ((radii[row as usize] - gap).abs() <= slack));
            let is_in_reach = |gap: f64| if rows.len() <= 16 { meets(gap) } else { (innermost - slack..=outermost + slack).contains(&gap) };
            let mut targets: Vec<_> = (0..k).flat_map(both).filter(|target| is_in_reach(target.0)).collect();
            targets.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let mut places = Vec::with_capacity(targets.len() * moments.p);
            for &(_, other, kind) in &targets {
                let ends = mean.iter().zip(moments.mean(other));
                places.extend(ends.map(|(own, &other)| if kind == 0 { (own + other) / 2.0 } else { other }));
            }
            let count_near = |rows: &[Row]| {
                let (mut counts, mut buffer) = (vec![0.0; targets.len()], Vec::new());
                // The weight that counts for all the targets before each.
                let mut before = vec![0.0; targets.len() + 1];
                for rows in rows.chunks(points.block_len()) {
                    job.check()?;
                    let (mut asked, mut spans) = (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()));
                    for &row in rows {
                        let distance = radii[row as usize];
                        // The row is surely near the targets that are this near its mean.
                        let sure = radius * (1.0 - 2.0 * CLOSE_ERROR) - distance;
                        let first = targets.partition_point(|target| target.0 < larger(sure, distance - slack));
                        if sure > 0.0 {
                            before[first] += partition.weights.of(row as usize);
                        }
                        let end = targets.partition_point(|target| target.0 <= distance + slack);
                        if first < end {
                            asked.push(row);
                            spans.push(first..end);
                        }
                    }
                    let block = moments.frame.gather(points, &asked, &mut buffer);
                    vectorized!(simd => for ((point, &row), span) in block.chunks_exact(moments.p).zip(&asked).zip(spans) {
                        let (places, weight) = (places[span.start * moments.p..].chunks_exact(moments.p), partition.weights.of(row as usize));
                        for (place, count) in places.zip(&mut counts[span]) {
                            *count += f64::from(squared_distance(simd, point, place) <= radius * radius) * weight;
                        }
                    });
                }
                let mut later = 0.0;
                for (count, weight) in counts.iter_mut().zip(&before[1..]).rev() {
                    later += weight;
                    *count += later;
                }
                Ok(counts)
            };
            let counts = add_up(job.map(rows.chunks(1 << 13), count_near)?);
            Ok(targets.into_iter().zip(counts).filter(|found| found.1 > 0.0).collect::<Vec<_>>())
        })?;
        let mut densities = Self::default();
        for (own, found) in (0..).zip(counts) {
            for ((_, other, kind), count) in found {
                densities.counts.entry((own, other as u32)).or_default()[kind] = count;
            }
        }
        Ok(densities)
    }

    /// Over all pairs of clusters, the density at the midpoint against that at the denser mean.
    pub fn sum_of_ratios(&self) -> f64 {
        let get = |i, j| self.counts.get(&(i, j)).copied().unwrap_or_default();
        let at_mean = |i, j| get(i, i)[1] + get(j, i)[1];
        let pairs = self.counts.iter().filter(|((i, j), _)| i != j);
        pairs
            .map(|(&(i, j), counts)| counts[0] / at_mean(i, j).max(at_mean(j, i)).max(1.0))
            .fold(0.0, |a, b| a + b)
    }
}
