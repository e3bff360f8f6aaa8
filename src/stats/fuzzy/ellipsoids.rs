//! The fuzzy covariances, their volumes, and the rows that lie within them.

use std::ops::Range;

use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::Fuzzy;
use crate::error::{Result, undefined};
use crate::runtime::simd::*;
use crate::runtime::{Sheet, forced};
use crate::stats::Radius;
use crate::stats::matrices::{Factor, Matrix, Span, restricted};
use crate::stats::scatter::{symmetric, zeros};

/// So few features would leave most of a sheet empty.
const FEW_FEATURES: usize = 4;

/// Each cluster's Fⱼ, within the subspace that X spans.
pub struct Ellipsoids {
    factors: Vec<Factor>,
    /// log Vⱼ.
    pub log_volumes: Vec<f64>,
    /// Those that the factors are in.
    features: Vec<usize>,
}

impl Fuzzy<'_, '_> {
    /// Σuᵐ(x − v)(x − v)ᵀ in some `features`, for some centres. After the last comes X's own.
    pub fn scatters(&self, clusters: Range<usize>, features: &[usize]) -> Result<Vec<Matrix>> {
        let (centers, p) = (self.centers()?, features.len());
        if p <= FEW_FEATURES && forced::shortcut(true) {
            return self.scatters_by_lanes(clusters, features);
        }
        let means: Vec<_> =
            clusters.clone().map(|cluster| pick(centers.of(cluster), features)).collect();
        let start = |len| {
            Ok((
                clusters.clone().map(|_| zeros(p)).collect::<Result<_>>()?,
                ([Sheet::zeros(len, p)?, Sheet::zeros(len, p)?], Vec::new()),
            ))
        };
        let sums = self.pages(&centers.clusters.frame)?.fold(
            (Sheet::DEPTH, clusters.len() * p * p),
            start,
            |scatters, ([points, offsets], roots), page| {
                vectorized!(simd => points.fill(simd, page.powers.rows, #[inline(always)] |row, first| page.features(simd, features, row, first)));
                for ((cluster, mean), scatter) in clusters.clone().zip(&means).zip(scatters) {
                    self.job.check()?;
                    roots.clear();
                    roots.extend(page.powers.column(cluster));
                    vectorized!(_ => roots.iter_mut().for_each(|power: &mut f64| *power = power.sqrt()));
                    offsets.center(points, mean, roots);
                    scatter.add_product(offsets, offsets, true);
                }
                Ok(())
            },
        )?;
        self.job.map(sums, |sum| symmetric(&sum))
    }

    /// The same with a cluster in each lane.
    fn scatters_by_lanes(&self, clusters: Range<usize>, features: &[usize]) -> Result<Vec<Matrix>> {
        let (centers, p) = (self.centers()?, features.len());
        let (pages, width) =
            (self.pages(&centers.clusters.frame)?, (self.k() + 1).next_multiple_of(LANES));
        let means: Vec<Vec<f64>> = features
            .iter()
            .map(|&f| (0..width).map(|cluster| centers.of(cluster)[f]).collect())
            .collect();
        let start = |_| Ok((vec![0.0; p * p * width], ()));
        let sums = pages.fold((Sheet::DEPTH, p * p * width), start, |sums, (), page| {
            vectorized!(simd => for (f, g) in (0..p).flat_map(|f| (0..=f).map(move |g| (f, g))) {
                for first in (0..width).step_by(LANES) {
                    let (a, b) = ((features[f], load(simd, &means[f][first..])), (features[g], load(simd, &means[g][first..])));
                    let sums = &mut sums[(f * p + g) * width + first..];
                    // Two chains in turn hide the latency.
                    let mut totals = [load(simd, sums), f64x8::splat(simd, 0.0)];
                    for (powers, row) in page.powers.panel(first / LANES).iter().zip(page.points.chunks_exact(centers.clusters.p)) {
                        totals = [totals[1], ((a.1 - row[a.0]) * load(simd, &powers.0)).mul_add(b.1 - row[b.0], totals[0])];
                    }
                    store(totals[0] + totals[1], sums);
                }
            });
            Ok(())
        })?;
        let scatter = |cluster| {
            Matrix::from_fn(p, p, |f, g| sums[(f.max(g) * p + f.min(g)) * width + cluster])
        };
        Ok(clusters.map(scatter).collect())
    }

    pub fn ellipsoids(&self) -> Result<&Ellipsoids> {
        self.ellipsoids.get(|| {
            let (centers, k) = (&self.centers()?.clusters, self.k());
            let all: Vec<usize> = (0..centers.p).collect();
            // With few rows most features are dependent, and the clusters wait to leave those out.
            let first = if self.memberships.n > centers.p { 0 } else { k };
            let mut scatters = self.scatters(first..k + 1, &all)?;
            let Span { features, log_stretch } = Span::new(self.job, &scatters.remove(k - first))?;
            if features.is_empty() {
                return undefined("all the rows are identical");
            }
            if scatters.is_empty() {
                scatters = self.scatters(0..k, &features)?;
            }
            let each = self.job.map(scatters.into_iter().enumerate(), |(cluster, scatter)| {
                let scatter = restricted(scatter, &features);
                match Factor::new(&(scatter / centers.sizes[cluster])) {
                    Some(factor) => Ok((factor.log_det() / 2.0 + log_stretch, factor)),
                    None => {
                        undefined(format!("the fuzzy covariance of cluster {cluster} is singular"))
                    }
                }
            })?;
            let (log_volumes, factors) = each.into_iter().unzip();
            Ok(Ellipsoids { factors, log_volumes, features })
        })
    }

    /// Sⱼ: each cluster's sum of the memberships within the Mahalanobis radius.
    pub fn central(&self) -> Result<&[f64]> {
        let count = || {
            let (centers, ellipsoids, k) =
                (&self.centers()?.clusters, self.ellipsoids()?, self.k());
            let (features, p) = (&ellipsoids.features, ellipsoids.features.len());
            let limit = match self.options.radius {
                Radius::Fixed(radius) => radius * radius,
                Radius::Auto => ChiSquared::new(p as f64).map_or(0.0, |chi| chi.inverse_cdf(0.5)),
            };
            let whitenings =
                self.job.map(ellipsoids.factors.iter().enumerate(), |(cluster, factor)| {
                    let whitening = factor.whitening()?;
                    Ok((whitening.combine(&pick(centers.mean(cluster), features)), whitening))
                })?;
            let start = |len| Ok((vec![0.0; k], (Sheet::zeros(p, len)?, vec![0.0; len])));
            self.pages(&centers.frame)?.fold(
                (Sheet::DEPTH, k),
                start,
                |sums, (points, norms), page| {
                    vectorized!(simd => points.fill_transposed(simd, page.powers.rows, #[inline(always)] |row, first| page.features(simd, features, row, first)));
                    for (cluster, (total, (center, whitening))) in
                        sums.iter_mut().zip(&whitenings).enumerate()
                    {
                        self.job.check()?;
                        points.transformed_norms(whitening, center, limit, norms);
                        let inside = norms
                            .iter()
                            .zip(page.powers.column(k))
                            .zip(page.memberships.chunks_exact(k));
                        *total += inside
                            .map(|((&norm, weight), row)| {
                                f64::from(norm < limit) * weight * row[cluster]
                            })
                            .sum::<f64>();
                    }
                    Ok(())
                },
            )
        };
        Ok(self.central.get(count)?)
    }
}

fn pick(values: &[f64], features: &[usize]) -> Vec<f64> {
    features.iter().map(|&f| values[f]).collect()
}
