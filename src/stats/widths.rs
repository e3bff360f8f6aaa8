//! Silhouette widths without visiting the pairs, for the metrics that allow it.

use super::{Clustering, Fold, Frame, Moments, Needs};
use crate::data::{Csr, Dissimilarities, Partition, Points, Real, Row, Values};
use crate::distance::{Dataset, Metric, Source, Sparse};
use crate::error::Result;
use crate::runtime::math::sortable;
use crate::runtime::simd::*;
use crate::runtime::{Job, forced, memory, spans};

/// (b − a)/max(a, b), and 0 for a row that is alone in its cluster or where a = b.
#[inline(always)]
pub fn width(size: f64, a: f64, b: f64) -> f64 {
    if size > 1.0 && a != b { (b - a) / larger(a, b) } else { 0.0 }
}

/// The width of a row from the sum of its distances within its cluster, and b.
#[inline(always)]
pub fn width_from_sum(size: f64, own_sum: f64, nearest: f64) -> f64 {
    width(size, own_sum / (size - 1.0), nearest)
}

#[derive(Clone, Copy)]
pub enum Shortcut<'a> {
    Means(&'a Points<'a>, Metric),
    Directions(&'a Points<'a>, Csr<'a>),
    Prefixes(&'a Points<'a>),
    /// Not fewer pairs, but a matrix is much quicker to read along its rows than by clusters.
    Lines(&'a Source<'a>),
}

impl<'a> Shortcut<'a> {
    pub fn choose(data: &'a Dataset, k: usize) -> Option<Self> {
        let is_square = match &data.source {
            Source::Single(matrix) => matrix.line(0).is_some(),
            Source::Double(matrix) => matrix.line(0).is_some(),
            _ => false,
        };
        if is_square {
            return forced::shortcut(true).then_some(Self::Lines(&data.source));
        }
        let (points, metric, n) = (data.points().ok()?, data.metric()?, data.n());
        let (shortcut, pays) = match (points.values, metric) {
            (Values::Sparse(csr), Metric::Cosine) => {
                (Self::Directions(points, csr), k < n / 4 && csr.p < 1 << 22)
            }
            (Values::Sparse(_), _) => return None,
            (_, Metric::SqEuclidean | Metric::Cosine | Metric::Correlation) => {
                (Self::Means(points, metric), k < n / 4)
            }
            (_, Metric::Manhattan) => (Self::Prefixes(points), n > 1000 + 32 * k),
            (_, Metric::Euclidean | Metric::Chebyshev) if points.p == 1 => {
                (Self::Prefixes(points), n > 300 + 16 * k)
            }
            _ => return None,
        };
        forced::shortcut(pays).then_some(shortcut)
    }

    /// The widths by row.
    pub fn widths(self, job: &Job, partition: &Partition) -> Result<Vec<f64>> {
        match self {
            Self::Lines(Source::Single(matrix)) => by_lines(job, matrix, partition),
            Self::Lines(Source::Double(matrix)) => by_lines(job, matrix, partition),
            Self::Lines(_) => unreachable!("only a matrix has lines"),
            Self::Means(points, metric) => {
                Moments::new(job, points, partition, Frame::of(points, Some(metric)))?
                    .widths(job, points, partition)
            }
            Self::Directions(points, csr) => {
                points.magnitude(job).and_then(|_| by_directions(job, csr, partition))
            }
            Self::Prefixes(points) => {
                points.magnitude(job).and_then(|_| by_prefixes(job, points, partition))
            }
        }
    }
}

impl Moments {
    /// Widths under the squared distance in the frame. Its mean over a cluster is that to the
    /// cluster's mean, plus the cluster's variance.
    pub fn widths(&self, job: &Job, points: &Points, partition: &Partition) -> Result<Vec<f64>> {
        let variances: Vec<f64> =
            (0..self.k()).map(|cluster| self.cluster_ss(cluster) / self.sizes[cluster]).collect();
        self.map_own_and_nearest(job, points, partition, &variances, |cluster, own, nearest| {
            width_from_sum(self.sizes[cluster], own * self.sizes[cluster], nearest)
        })
    }
}

fn by_lines<T: Real>(
    job: &Job,
    matrix: &Dissimilarities<T>,
    partition: &Partition,
) -> Result<Vec<f64>> {
    let (members, sizes) = (partition.members(), &partition.sizes);
    let of_row = |row: usize| {
        let (Some((own, _)), Some(line)) = (partition.of(row), matrix.line(row)) else {
            return f64::NAN;
        };
        let (mut own_sum, mut nearest) = (0.0, f64::INFINITY);
        let term = |other: Row| {
            if other as usize == row {
                0.0
            } else {
                partition.weights.of(other as usize) * larger(line[other as usize].into(), 0.0)
            }
        };
        for (cluster, size) in sizes.iter().enumerate() {
            let (fours, rest) = members.of(cluster).as_chunks::<4>();
            let sums = fours
                .iter()
                .fold([0.0; 4], |sums, rows| std::array::from_fn(|at| sums[at] + term(rows[at])));
            let sum = sums.into_iter().chain(rest.iter().map(|&other| term(other))).sum();
            if cluster == own { own_sum = sum } else { nearest = smaller(nearest, sum / size) }
        }
        width_from_sum(sizes[own], own_sum, nearest)
    };
    Ok(job.map(spans(0..matrix.n, 64), |rows| Ok(rows.map(of_row).collect::<Vec<_>>()))?.concat())
}

/// Widths from `sums(clusters)`, which gives each row's sums for up to eight clusters, in lanes.
fn by_lanes(
    job: &Job,
    partition: &Partition,
    sums: impl Fn(std::ops::Range<usize>) -> Result<Vec<[f64; LANES]>> + Sync,
) -> Result<Vec<f64>> {
    // Each row's sum of distances to its own cluster, and its least mean distance to another.
    let mut found = vec![(0.0, f64::INFINITY); partition.codes.len()];
    for groups in
        spans(0..partition.k(), LANES).collect::<Vec<_>>().chunks(crate::runtime::threads())
    {
        for (clusters, sums) in groups.iter().zip(job.map(groups.iter().cloned(), &sums)?) {
            for (((own, nearest), sums), &code) in found.iter_mut().zip(sums).zip(&partition.codes)
            {
                for (cluster, sum) in clusters.clone().zip(sums) {
                    if cluster == code as usize {
                        *own = sum
                    } else {
                        *nearest = smaller(*nearest, sum / partition.sizes[cluster])
                    }
                }
            }
        }
    }
    let width = |(row, (own, nearest))| {
        partition
            .of(row)
            .map_or(f64::NAN, |(cluster, _)| width_from_sum(partition.sizes[cluster], own, nearest))
    };
    Ok(found.into_iter().enumerate().map(width).collect())
}

/// The cosine on sparse rows: the similarities to a cluster add up to that with its rows' sum.
fn by_directions(job: &Job, csr: Csr, partition: &Partition) -> Result<Vec<f64>> {
    let (units, members) = (Sparse::new(csr, Metric::Cosine)?, partition.members());
    by_lanes(job, partition, |clusters| {
        let (mut totals, mut sizes) =
            (memory::filled([0.0; LANES], csr.p, "the clusters' directions")?, [0.0; LANES]);
        for (lane, cluster) in clusters.clone().enumerate() {
            sizes[lane] = partition.sizes[cluster];
            for &row in members.of(cluster) {
                let ((features, values), weight) =
                    (units.row(row), partition.weights.of(row as usize));
                features
                    .iter()
                    .zip(values)
                    .for_each(|(&f, value)| totals[f as usize][lane] += weight * value);
            }
        }
        let mut sums = vec![[0.0; LANES]; csr.n()];
        vectorized!(simd => for (row, out) in (0..).zip(&mut sums) {
            let ((features, values), mut similarity) = (units.row(row), f64x8::splat(simd, 0.0));
            for (&f, &value) in features.iter().zip(values) {
                similarity = load(simd, &totals[f as usize]).mul_add(value, similarity);
            }
            // What is left of a cluster of copies is rounding.
            let sums = load(simd, &sizes) - similarity;
            store(sums.simd_gt(load(simd, &sizes) * 1e-13).select(sums, f64x8::splat(simd, 0.0)), out);
            // A zero row is at distance 1 from every row but itself.
            let own = (partition.codes[row as usize] as usize).wrapping_sub(clusters.start);
            if own < LANES && values.iter().all(|&value| value == 0.0) {
                out[own] -= 1.0;
            }
        });
        Ok(sums)
    })
}

/// Manhattan: along each sorted feature, a row's sum follows from the weight and sum below it.
fn by_prefixes(job: &Job, points: &Points, partition: &Partition) -> Result<Vec<f64>> {
    let members = partition.members();
    memory::probe(
        points.n * (16 * points.p + 24 + 64 * crate::runtime::threads()),
        "the sorted features",
    )?;
    let features = job.map(0..points.p, |f| {
        let mut sorted: Vec<(f64, Row, u32)> = members
            .rows
            .iter()
            .map(|&row| (points.value(row, f), row, partition.codes[row as usize]))
            .collect();
        sorted.sort_unstable_by_key(|item| sortable(item.0));
        Ok(sorted)
    })?;
    by_lanes(job, partition, |clusters| {
        let mut sums = vec![[0.0; LANES]; points.n];
        for sorted in &features {
            job.check()?;
            vectorized!(simd => {
                sweep(simd, sorted.iter(), clusters.start, partition, &mut sums);
                sweep(simd, sorted.iter().rev(), clusters.start, partition, &mut sums);
            });
        }
        Ok(sums)
    })
}

/// Adds each row's distances to the rows passed before it. Only gaps are added, so nothing cancels.
#[inline(always)]
fn sweep<'a, S: Simd>(
    simd: S,
    sorted: impl Iterator<Item = &'a (f64, Row, u32)>,
    first_cluster: usize,
    partition: &Partition,
    sums: &mut [[f64; LANES]],
) {
    let clusters = f64x8::from_fn(simd, |lane| (first_cluster + lane) as f64);
    let (mut passed, mut behind, mut last) =
        (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0), 0.0);
    for &(value, row, cluster) in sorted {
        behind = passed.mul_add((value - last).abs(), behind);
        last = value;
        let sums = &mut sums[row as usize];
        store(load(simd, sums) + behind, sums);
        passed = clusters
            .simd_eq(f64::from(cluster))
            .select(passed + partition.weights.of(row as usize), passed);
    }
}

impl<'a> Clustering<'a, '_> {
    pub fn silhouette(&self) -> Result<f64> {
        self.cache.silhouette.get(|| Ok(self.mean(self.widths()?))).copied()
    }

    /// The silhouette of each row, or NaN if it is left out.
    pub fn widths(&self) -> Result<&[f64]> {
        let compute = || {
            if let Some(shortcut) = self.shortcut() {
                if let Shortcut::Lines(_) = shortcut {
                    self.data()?.space()?; // Validates the matrix.
                }
                return shortcut.widths(self.job, &self.partition);
            }
            let sums = self.profile(Fold::Sum)?;
            let (members, mut widths) =
                (self.partition.members(), vec![f64::NAN; self.partition.codes.len()]);
            for (cluster, &size) in self.partition.sizes.iter().enumerate() {
                for at in members.span(cluster) {
                    widths[members.rows[at] as usize] =
                        width_from_sum(size, sums.own[at], sums.nearest[at]);
                }
            }
            Ok(widths)
        };
        Ok(self.cache.widths.get(compute)?)
    }

    fn shortcut(&self) -> Option<Shortcut<'a>> {
        Shortcut::choose(self.data?, self.k())
    }

    pub(super) fn has_linear_widths(&self) -> bool {
        matches!(self.shortcut(), Some(Shortcut::Means(..) | Shortcut::Directions(..)))
    }

    pub(super) fn needs_pairs_for_widths(&self) -> bool {
        self.shared.needs.contains(Needs::WIDTHS) && self.shortcut().is_none()
    }

    pub(super) fn needs_pairs_for_widths_alone(&self) -> bool {
        self.needs_pairs_for_widths()
            && !self.shared.needs.intersects(Needs::SUMS | Needs::FARTHEST)
    }

    pub(super) fn supply_widths(&self, widths: Vec<f64>) {
        self.cache.widths.set(widths);
    }
}
