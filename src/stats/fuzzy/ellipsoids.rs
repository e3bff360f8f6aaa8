//! The fuzzy covariances, their volumes, and the rows that lie within them.

use nalgebra::SymmetricEigen;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::Fuzzy;
use crate::error::{Result, undefined};
use crate::runtime::Sheet;
use crate::stats::Radius;
use crate::stats::scatter::{DEPENDENT, Factor, Matrix, symmetric, zeros};

/// Each cluster's Fⱼ, within the subspace that X spans.
pub struct Ellipsoids {
    factors: Vec<Factor>,
    /// log Vⱼ.
    pub log_volumes: Vec<f64>,
    dimension: usize,
}

impl Fuzzy<'_, '_> {
    /// Σuᵐ(x − v)(x − v)ᵀ for each centre, and then the scatter of X.
    pub fn scatters(&self) -> Result<&[Matrix]> {
        let scatters = || {
            let centers = self.centers()?;
            let (p, pages) = (centers.clusters.p, self.pages(&centers.clusters.frame)?);
            let start = |len| {
                Ok((
                    (0..=self.k()).map(|_| zeros(p)).collect::<Result<_>>()?,
                    [Sheet::zeros(len, p)?, Sheet::zeros(len, p)?, Sheet::zeros(len, p)?],
                ))
            };
            let sums = pages.fold(
                Sheet::DEPTH,
                start,
                |scatters, [points, offsets, weighted], page| {
                    page.copy_to(points);
                    for (cluster, scatter) in scatters.iter_mut().enumerate() {
                        self.job.check()?;
                        offsets.center(points, centers.of(cluster));
                        weighted.scale(offsets, page.powers.column(cluster));
                        scatter.add_product(weighted, offsets, true);
                    }
                    Ok(())
                },
            )?;
            self.job.map(sums, |sum| symmetric(&sum))
        };
        Ok(self.scatters.get(scatters)?)
    }

    pub fn ellipsoids(&self) -> Result<&Ellipsoids> {
        self.ellipsoids.get(|| {
            let (scatters, sizes) = (self.scatters()?, &self.centers()?.clusters.sizes);
            let unused = null_space(&scatters[self.k()]);
            let dimension = unused.nrows() - unused.ncols();
            let each = self.job.map(0..self.k(), |cluster| {
                // Any variance along the unused directions makes F regular, and divides out again.
                let (mut covariance, mut added) = (&scatters[cluster] / sizes[cluster], 0.0);
                let (variances, mut scaled) = (covariance.diagonal(), unused.clone());
                for mut direction in scaled.column_iter_mut() {
                    let natural = direction.component_mul(&direction).dot(&variances);
                    let variance = natural.max(1e-6 * variances.max());
                    direction *= variance.sqrt();
                    added += variance.ln();
                }
                if !unused.is_empty() {
                    covariance += &scaled * scaled.transpose();
                }
                match Factor::new(&covariance) {
                    Some(factor) => Ok(((factor.log_det() - added) / 2.0, factor)),
                    None => {
                        undefined(format!("the fuzzy covariance of cluster {cluster} is singular"))
                    }
                }
            })?;
            let (log_volumes, factors) = each.into_iter().unzip();
            Ok(Ellipsoids { factors, log_volumes, dimension })
        })
    }

    /// Sⱼ: each cluster's sum of the memberships within the Mahalanobis radius.
    pub fn central(&self) -> Result<&[f64]> {
        let count = || {
            let (centers, ellipsoids, k) =
                (&self.centers()?.clusters, self.ellipsoids()?, self.k());
            let limit = match self.options.radius {
                Radius::Fixed(radius) => radius * radius,
                Radius::Auto => ChiSquared::new(ellipsoids.dimension as f64)
                    .map_or(0.0, |chi| chi.inverse_cdf(0.5)),
            };
            let whitenings = self.job.map(&ellipsoids.factors, Factor::whitening)?;
            let start = |len| {
                Ok((
                    vec![0.0; k],
                    (
                        [Sheet::zeros(len, centers.p)?, Sheet::zeros(len, centers.p)?],
                        vec![0.0; len],
                    ),
                ))
            };
            self.pages(&centers.frame)?.fold(
                Sheet::DEPTH,
                start,
                |sums, ([points, offsets], norms), page| {
                    page.copy_to(points);
                    for (cluster, (total, whitening)) in
                        sums.iter_mut().zip(&whitenings).enumerate()
                    {
                        self.job.check()?;
                        offsets.center(points, centers.mean(cluster));
                        offsets.transformed_norms(whitening, norms);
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

/// An orthonormal basis of the directions in which a scatter matrix has no variance.
fn null_space(scatter: &Matrix) -> Matrix {
    let p = scatter.nrows();
    if Factor::new(scatter).is_some() {
        return Matrix::zeros(p, 0);
    }
    // Correlations put features of any scale on one footing.
    let scales = scatter.diagonal().map(|squares| if squares > 0.0 { squares.sqrt() } else { 1.0 });
    let eigen = SymmetricEigen::new(Matrix::from_fn(p, p, |f, g| {
        scatter[(f, g)] / (scales[f] * scales[g])
    }));
    let unused: Vec<usize> = (0..p).filter(|&at| eigen.eigenvalues[at] <= DEPENDENT).collect();
    let directions =
        Matrix::from_fn(p, unused.len(), |f, at| eigen.eigenvectors[(f, unused[at])] / scales[f]);
    if unused.is_empty() { directions } else { directions.qr().q() }
}
