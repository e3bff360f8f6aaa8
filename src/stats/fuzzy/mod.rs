//! A fuzzy partition of a data set, with each statistic computed when a formula first asks.

mod cmeans;
mod ellipsoids;
mod pages;

pub use cmeans::CMeans;

use std::ops::Range;

use self::ellipsoids::Ellipsoids;
use self::pages::Pages;
use super::{Centers, Clustering, Frame, Moments, Needs, Options, Shared};
use crate::data::{Labels, Memberships, Noise, Partition, Points, Weights};
use crate::distance::Dataset;
use crate::error::{Error, Result, undefined};
use crate::runtime::math::sum_of_logs;
use crate::runtime::simd::*;
use crate::runtime::{Job, Lazy, add_up, forced};
use crate::stats::matrices::Matrix;
use crate::stats::means::centers::Gaps;
use crate::{ensure, require};

pub struct FuzzyCenters {
    /// With Σuᵐ as their sizes.
    pub clusters: Moments,
    /// The mean of X, in their frame.
    mean: Vec<f64>,
    /// The objective from the same pass, unless too many of its digits cancel.
    objective: Option<f64>,
}

impl FuzzyCenters {
    /// A centre, or after the last, the mean of X.
    fn of(&self, cluster: usize) -> &[f64] {
        if cluster < self.clusters.k() { self.clusters.mean(cluster) } else { &self.mean }
    }
}

/// Σuᵐ‖x − vⱼ‖, the same of the squares, and Σ‖x − v‖ about the mean of X.
#[derive(Clone, Copy)]
pub struct Spread {
    pub distances: f64,
    pub squares: f64,
    pub overall: f64,
}

pub struct Fuzzy<'a, 'd> {
    job: &'a Job,
    data: Option<&'a Dataset<'d>>,
    memberships: &'a Points<'a>,
    /// Their Σu², without weights.
    squares: f64,
    given_centers: Option<&'a Points<'a>>,
    /// Fukuyama and Sugeno's A.
    pub norm: Option<Matrix>,
    pub weights: Weights<'a>,
    pub options: &'a Options,
    centers: Lazy<FuzzyCenters>,
    masses: Lazy<Vec<f64>>,
    gaps: Lazy<Gaps>,
    spread: Lazy<Spread>,
    ellipsoids: Lazy<Ellipsoids>,
    central: Lazy<Vec<f64>>,
}

impl<'a, 'd> Fuzzy<'a, 'd> {
    pub fn new(
        job: &'a Job,
        data: Option<&'a Dataset<'d>>,
        Memberships { table: memberships, squares }: &'a Memberships<'a>,
        centers: Option<&'a Points<'a>>,
        norm: Option<&Points>,
        weights: Weights<'a>,
        options: &'a Options,
    ) -> Result<Self> {
        ensure!(weights.least().is_finite(), "sample_weight is 0 for every row");
        if let Some(points) = data.and_then(|data| data.points().ok()) {
            for (name, table, rows) in [("centers", centers, memberships.p), ("A", norm, points.p)]
            {
                let Some(table) = table else { continue };
                ensure!(
                    (table.n, table.p) == (rows, points.p),
                    "{name} has shape ({}, {}); expected ({rows}, {})",
                    table.n,
                    table.p,
                    points.p
                );
                table.magnitude(job)?;
            }
        }
        Ok(Self {
            job,
            data,
            memberships,
            squares: *squares,
            given_centers: centers,
            norm: norm.map(|norm| {
                Matrix::from_row_slice(norm.n, norm.p, norm.read(0..norm.n, &mut Vec::new()))
            }),
            weights,
            options,
            centers: Lazy::default(),
            masses: Lazy::default(),
            gaps: Lazy::default(),
            spread: Lazy::default(),
            ellipsoids: Lazy::default(),
            central: Lazy::default(),
        })
    }

    pub fn k(&self) -> usize {
        self.memberships.p
    }

    /// The total weight.
    pub fn n(&self) -> f64 {
        self.weights.0.map_or(self.memberships.n as f64, |weights| weights.iter().sum())
    }

    fn data(&self) -> Result<&'a Dataset<'d>> {
        self.data.ok_or_else(|| Error::Unsupported("it needs X as well as the memberships".into()))
    }

    fn points(&self) -> Result<&'a Points<'a>> {
        require!(
            self.data()?.is_euclidean(),
            "it is only defined for the Euclidean metric, on coordinates"
        );
        self.data()?.points()
    }

    /// The weighted Σu².
    pub fn sum_of_squares(&self) -> Result<f64> {
        Ok(if self.weights.0.is_some() { self.masses()?.iter().sum() } else { self.squares })
    }

    /// The weighted Σ u log u.
    pub fn sum_of_logs(&self) -> Result<f64> {
        let add =
            |(total, weighted): &mut (f64, Vec<f64>), rows: Range<usize>, buffer: &mut Vec<f64>| {
                let block = self.memberships.read(rows.clone(), buffer);
                let mut factors = block;
                if let Some(weights) = self.weights.0 {
                    block.clone_into(weighted);
                    for (row, weight) in weighted.chunks_exact_mut(self.k()).zip(&weights[rows]) {
                        row.iter_mut().for_each(|value| *value *= weight);
                    }
                    factors = weighted;
                }
                *total += vectorized!(simd => sum_of_logs(simd, factors, block));
                Ok(())
            };
        let chunks = self.memberships.fold(self.job, 1, || Ok((0.0, Vec::new())), add)?;
        Ok(chunks.iter().map(|chunk| chunk.0).sum())
    }

    /// Each cluster's Σu².
    pub fn masses(&self) -> Result<&[f64]> {
        let add = |sums: &mut Vec<f64>, rows: Range<usize>, buffer: &mut Vec<f64>| {
            let block = self.memberships.read(rows.clone(), buffer);
            for (row, values) in rows.zip(block.chunks_exact(self.k())) {
                let weight = self.weights.of(row);
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value * value);
            }
            Ok(())
        };
        Ok(self.masses.get(|| {
            self.memberships.fold(self.job, 1, || Ok(vec![0.0; self.k()]), add).map(add_up)
        })?)
    }

    /// Σ uᵐ‖x − vⱼ‖², which fuzzy c-means minimises.
    pub fn objective(&self) -> Result<f64> {
        self.centers()?.objective.map_or_else(|| Ok(self.spread()?.squares), Ok)
    }

    fn pages<'s>(&'s self, frame: &'s Frame) -> Result<Pages<'s>> {
        let (job, memberships, weights) = (self.job, self.memberships, self.weights);
        Ok(Pages { job, points: self.points()?, frame, memberships, weights, m: self.options.m })
    }

    pub fn centers(&self) -> Result<&FuzzyCenters> {
        self.centers.get(|| {
            let points = self.points()?;
            let (k, p) = (self.k(), points.p);
            let frame = Frame::near(self.job, points, |row| self.weights.of(row) > 0.0)?;
            let mut sums = self.pages(&frame)?.sums()?;
            let mut means: Vec<f64> =
                sums.rows.iter().enumerate().map(|(at, sum)| sum / sums.sizes[at / p]).collect();
            let mean = means.split_off(k * p);
            points.vouch(self.job, frame.offset() + (sums.norms[k] / sums.sizes[k]).sqrt())?;
            if let Some(centers) = self.given_centers {
                means = centers.read(0..k, &mut Vec::new()).to_vec();
                frame.shift(&mut means);
            } else if let Some(empty) = sums.sizes[..k].iter().position(|&size| size == 0.0) {
                return undefined(format!("cluster {empty} has no members, and so no centre"));
            }
            let objective = Some(sums.objective(&means))
                .filter(|&objective| forced::shortcut(true) && objective > 1e-3 * sums.norm());
            sums.sizes.truncate(k);
            let clusters = Moments { frame, p, sizes: sums.sizes, means, squares: Vec::new() };
            Ok(FuzzyCenters { clusters, mean, objective })
        })
    }

    pub fn gaps(&self) -> Result<&Gaps> {
        self.gaps.get(|| self.centers()?.clusters.gaps(self.job))
    }

    /// Each centre's offset from the mean of X, as columns.
    pub fn offsets(&self) -> Result<Matrix> {
        let FuzzyCenters { clusters, mean, .. } = self.centers()?;
        Ok(Matrix::from_fn(clusters.p, self.k(), |f, cluster| clusters.mean(cluster)[f] - mean[f]))
    }

    pub fn spread(&self) -> Result<Spread> {
        let spread = || {
            let (FuzzyCenters { clusters, mean, .. }, k) = (self.centers()?, self.k());
            let (centers, pages) = (
                Centers::new(&[&clusters.means[..], mean].concat(), clusters.p),
                self.pages(&clusters.frame)?,
            );
            let sums = pages.fold((pages.short_len(), 3), |_| Ok((vec![0.0; 3], ())), |sums, (), page| {
                vectorized!(simd => {
                    let [mut distances, mut squares, mut overall] = [f64x8::splat(simd, 0.0); 3];
                    centers.each_padded(page.points, #[inline(always)] |row, line| for panel in 0..page.powers.panels() {
                        let (powers, square) = (load(simd, &page.powers.panel(panel)[row].0), load(simd, &line[panel * LANES..]));
                        let (is_cluster, length) = (lane_numbers(simd).simd_lt((k - panel * LANES) as f64), square.sqrt());
                        distances = is_cluster.select(powers.mul_add(length, distances), distances);
                        squares = is_cluster.select(powers.mul_add(square, squares), squares);
                        overall = is_cluster.select(overall, powers.mul_add(length, overall));
                    });
                    for (sum, part) in sums.iter_mut().zip([distances, squares, overall]) {
                        *sum += part.reduce_sum();
                    }
                });
                Ok(())
            })?;
            Ok(Spread { distances: sums[0], squares: sums[1], overall: sums[2] })
        };
        self.spread.get(spread).copied()
    }

    /// Each row's silhouette in its likeliest cluster, and that membership's lead over the next.
    pub fn widths_and_leads(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        let (data, mut buffer) = (self.data()?, Vec::new());
        // A tie goes to the centre that is first by its coordinates, not by its column.
        let is_before =
            |a: usize, b: usize| self.centers().is_ok_and(|centers| centers.of(a) < centers.of(b));
        let harden = |row: usize| {
            let values = self.memberships.read(row..row + 1, &mut buffer);
            let beats = |a: usize, b: usize| {
                values[a] > values[b] || (values[a] == values[b] && is_before(a, b))
            };
            let best =
                (1..values.len()).fold(0, |best, at| if beats(at, best) { at } else { best });
            let second =
                values[..best].iter().chain(&values[best + 1..]).copied().fold(0.0, f64::max);
            (best as i32, values[best] - second)
        };
        let (labels, leads): (Vec<i32>, Vec<f64>) = (0..data.n()).map(harden).unzip();
        let partition = Partition::new(
            self.job,
            Labels::Narrow(&labels),
            data.n(),
            Noise::Cluster,
            self.weights,
        )?;
        let shared = Shared::new(Needs::WIDTHS, 0, None);
        let clustering = Clustering::new(self.job, Some(data), partition, self.options, &shared);
        clustering.require_counts()?;
        clustering.require_clusters(2)?;
        Ok((clustering.widths()?.to_vec(), leads))
    }
}
