//! The terms of S_Dbw and SD as the s-dbw package has them: about any centres, and with
//! standard deviations in place of variances.

use std::ops::Range;

use strum::{EnumString, VariantNames};

use crate::data::Row;
use crate::distance::{Accuracy, Dataset, Reducer, Tile, reduce_pairs};
use crate::ensure;
use crate::error::{Result, undefined};
use crate::runtime::simd::*;
use crate::stats::{Clustering, Frame};

/// The normal quantile of a 95% confidence interval, as the papers round it.
const Z: f64 = 1.96;
/// The weight of the clusters' sizes, against their densities, in Tong and Tan's margin point.
const LAMBDA: f64 = 0.7;

/// Whose S_Dbw: Halkidi and Vazirgiannis 2001, Kim and Lee 2003, or Tong and Tan 2009.
#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
pub enum Method {
    Halkidi,
    Kim,
    Tong,
}

impl Clustering<'_, '_> {
    /// The means in the coordinates of the data, k × p.
    pub fn plain_means(&self) -> Result<Vec<f64>> {
        let moments = self.moments()?;
        let mut means = moments.means.clone();
        if let Frame::Shifted(origin) = &moments.frame {
            means.iter_mut().zip(origin.iter().cycle()).for_each(|(mean, origin)| *mean += origin);
        }
        Ok(means)
    }

    /// Each cluster's lowest row among those nearest to its mean.
    pub fn central_rows(&self) -> Result<Vec<Row>> {
        let (radii, members) = (self.radii()?, self.partition.members());
        let nearer = |a: &&Row, b: &&Row| radii[**a as usize].total_cmp(&radii[**b as usize]);
        Ok((0..self.k()).filter_map(|c| members.of(c).iter().min_by(nearer).copied()).collect())
    }

    pub fn deviation_scatter(&self, method: Method) -> Result<f64> {
        let (moments, n) = (self.moments()?, self.n());
        if moments.total_ss() == 0.0 {
            return undefined("all rows are identical");
        }
        let share = |c: usize| match method {
            Method::Halkidi => 1.0,
            Method::Kim | Method::Tong => (n - moments.sizes[c]) / n,
        };
        let sum: f64 = (0..self.k()).map(|c| share(c) * moments.deviation(c)).sum();
        let count = self.k() - usize::from(method == Method::Tong);
        Ok(sum / (moments.total_ss() / n).sqrt() / count as f64)
    }

    /// The mean over pairs of clusters of the density between their `centers`, k × p, against
    /// that at the denser centre.
    pub fn density_between(&self, centers: &[f64], method: Method) -> Result<f64> {
        let (moments, points, k) = (self.moments()?, self.points()?, self.k());
        let (p, sizes, members) = (moments.p, &moments.sizes, self.partition.members());
        ensure!(centers.len() == k * p, "expected {k} centres of {p} features");
        let radius = (0..k).map(|c| moments.deviation(c)).sum::<f64>().sqrt() / k as f64;
        let sigmas: Vec<f64> = moments
            .squares
            .iter()
            .enumerate()
            .map(|(at, ss)| (ss / sizes[at / p]).sqrt())
            .collect();
        // How many rows of `block` are in the region that lies `share` of the way from i to j.
        let count = |block: &[f64], i: usize, j: usize, share: f64, place: &mut Vec<f64>| {
            let ends = centers[i * p..][..p].iter().zip(&centers[j * p..]);
            place.clear();
            place.extend(ends.map(|(from, to)| from + share * (to - from)));
            let rows = block.chunks_exact(p);
            if method == Method::Halkidi {
                return vectorized!(simd => {
                    rows.filter(|row| squared_distance(simd, row, place).sqrt() <= radius).count()
                }) as f64;
            }
            let scale = Z / 2.0 / (if i == j { sizes[i] } else { sizes[i] + sizes[j] }).sqrt();
            let reach = |f: usize| scale * (sigmas[i * p + f] + sigmas[j * p + f]);
            rows.filter(|row| (0..p).all(|f| (row[f] - place[f]).abs() <= reach(f))).count() as f64
        };
        let map_blocks = |task: &(dyn Fn(usize, &[f64]) -> Result<f64> + Sync)| {
            self.job.map(0..k, |own| {
                let (blocks, mut buffer) = (members.of(own).chunks(1024), Vec::new());
                blocks.map(|rows| task(own, points.gather(rows, &mut buffer))).sum::<Result<f64>>()
            })
        };

        let peaks = map_blocks(&|own, block| Ok(count(block, own, own, 0.0, &mut Vec::new())))?;
        if peaks.iter().filter(|&&peak| peak == 0.0).count() > 1 {
            // The package's words, which its users' code may match.
            return undefined("The density for two or more clusters to equal zero.");
        }
        let share = |i: usize, j: usize| match method {
            Method::Halkidi | Method::Kim => 0.5,
            Method::Tong => {
                LAMBDA * sizes[i] / (sizes[i] + sizes[j])
                    + (1.0 - LAMBDA) * peaks[j] / (peaks[i] + peaks[j])
            }
        };
        let ratios = map_blocks(&|i, block| {
            let (mut sum, mut place) = (0.0, Vec::new());
            for j in (0..k).filter(|&j| j != i) {
                self.job.check()?;
                sum += count(block, i, j, share(i, j), &mut place) / peaks[i].max(peaks[j]);
            }
            Ok(sum)
        })?;
        Ok(2.0 * ratios.iter().sum::<f64>() / (k * (k - 1)) as f64)
    }
}

/// SD's separation of some centres, in which those that coincide are not the closest pair.
pub fn center_separation(centers: &Dataset) -> Result<f64> {
    let (job, space) = (centers.job, centers.space()?);
    let spokes = reduce_pairs(job, space, &centers.rows(), Accuracy::Exact, &Spokes)?;
    let spokes = || spokes.blocks.iter().flat_map(|block| &block.1);
    let longest = spokes().map(|spoke| spoke.longest).fold(0.0, larger);
    if longest == 0.0 {
        return undefined("the centres of all clusters coincide");
    }
    let shortest = spokes().map(|spoke| spoke.shortest).fold(f64::INFINITY, smaller);
    Ok(longest / shortest * spokes().map(|spoke| spoke.sum.recip()).sum::<f64>())
}

/// The positive distances from one row to the others.
#[derive(Clone)]
struct Spoke {
    shortest: f64,
    longest: f64,
    sum: f64,
}

impl Spoke {
    fn add(&mut self, distance: f64) {
        if distance > 0.0 {
            self.shortest = smaller(self.shortest, distance);
            self.longest = larger(self.longest, distance);
            self.sum += distance;
        }
    }
}

struct Spokes;

impl Reducer for Spokes {
    /// The first position, and a spoke for each.
    type Block = (usize, Vec<Spoke>);
    type Worker = ();

    fn block(&self, span: Range<usize>) -> Self::Block {
        (span.start, vec![Spoke { shortest: f64::INFINITY, longest: 0.0, sum: 0.0 }; span.len()])
    }

    fn visit(
        &self,
        tile: &Tile,
        mut rows: Option<&mut Self::Block>,
        columns: &mut Self::Block,
        _: &mut (),
    ) -> Result<()> {
        for row in tile.rows.clone() {
            for (column, &distance) in
                tile.columns_from(row + 1).zip(tile.part(row, row + 1..usize::MAX))
            {
                columns.1[column - columns.0].add(distance);
                let (first, spokes) = rows.as_deref_mut().unwrap_or(columns);
                spokes[row - *first].add(distance);
            }
        }
        Ok(())
    }
}
