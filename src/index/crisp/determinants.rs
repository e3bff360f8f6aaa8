//! Scatter matrices, which see clusters that are long or slanted.

use super::prelude::*;
use crate::stats::matrices::{DEPENDENT, Matrix, log_det_above_identity};
use crate::stats::spectrum::eigenvalues;

const RISING: Entry = Entry {
    source: "Friedman and Rubin 1967",
    best: Best::KneeRising,
    cost: Cost::Covariance,
    least_clusters: 1,
    ..Entry::USUAL
};
const FALLING: Entry = Entry { best: Best::KneeFalling, scale_free: false, ..RISING };

const DET_RATIO: Entry = Entry {
    name: "det_ratio",
    formula: Crisp(|c| Ok(log_det_ratio(c)?.exp())),
    definition: "det T/det W",
    about: "For clusters of one elliptical shape. No linear map of the features changes it.",
    range: (1.0, INF),
    ..RISING
};
const KSQ_DET_W: Entry = Entry {
    name: "ksq_det_w",
    formula: Crisp(|c| Ok((2.0 * (c.k() as f64).ln() + c.within_factor()?.log_det()).exp())),
    definition: "k² det W",
    about: "Stays level on uniform data, and drops at a k that fits.",
    source: "Marriott 1971",
    ..FALLING
};
const TRACE_WIB: Entry = Entry {
    name: "trace_wib",
    formula: Crisp(|c| Ok(c.within_factor()?.whiten(c.moments()?.between_root()).norm_squared())),
    definition: "tr(W⁻¹B)",
    about: "The separation of the means in units of the clusters' common shape.",
    ..RISING
};

pub const ENTRIES: &[Entry] = &[
    DET_RATIO,
    Entry { name: "rubin", about: "NbClust's name for det_ratio.", alias: true, ..DET_RATIO },
    Entry {
        name: "log_det_ratio",
        formula: Crisp(|c| Ok(c.n() * log_det_ratio(c)?)),
        definition: "n log(det T/det W)",
        about: "The log likelihood ratio for Gaussians of one covariance.",
        source: "Scott and Symons 1971",
        ..RISING
    },
    KSQ_DET_W,
    Entry { name: "marriott", about: "NbClust's name for ksq_det_w.", alias: true, ..KSQ_DET_W },
    TRACE_WIB,
    Entry { name: "friedman", about: "NbClust's name for trace_wib.", alias: true, ..TRACE_WIB },
    Entry {
        name: "scott_symons",
        formula: Crisp(scott_symons),
        definition: "Σ nᵢ log det(Wᵢ/nᵢ)",
        about: "For clusters that each have their own elliptical shape, and more than p rows.",
        source: "Scott and Symons 1971",
        range: (-INF, INF),
        ..FALLING
    },
    Entry {
        name: "trace_cov_w",
        formula: Crisp(trace_cov_w),
        definition: "the sum of the sample variances of the columns of W",
        about: "An elbow curve of NbClust's, rarely better than SSW.",
        source: "Milligan and Cooper 1985",
        ..FALLING
    },
    Entry {
        name: "cubic_clustering_criterion",
        formula: Crisp(cubic_clustering_criterion),
        definition: "log((1 − E R²)/(1 − R²))·√(nq/2)/(0.001 + E R²)^1.2, with E R² that of k cubes in a uniform box of q dimensions",
        about: "R² against what uniform data would give. A peak above 2 or 3 speaks for clusters.",
        source: "Sarle 1983",
        range: (-INF, INF),
        cost: Cost::Covariance,
        weights: Weighting::Counts,
        ..Entry::USUAL
    },
];

/// det T/det W = det(I + W⁻¹B), which is taken in k or p dimensions, whichever are fewer.
fn log_det_ratio(c: &Clustering) -> Result<f64> {
    log_det_above_identity(c.job, c.within_factor()?.whiten(c.moments()?.between_root()))
}

fn scott_symons(c: &Clustering) -> Result<f64> {
    let p = c.moments()?.p as f64;
    let term =
        |(cluster, log_det): (usize, &Option<f64>)| match (log_det, c.partition.sizes[cluster]) {
            (Some(log_det), size) => Ok(size * (log_det - p * size.ln())),
            (None, _) => undefined(format!(
                "the scatter matrix of cluster {} is singular",
                c.partition.names[cluster]
            )),
        };
    c.cluster_log_dets()?.iter().enumerate().map(term).sum()
}

fn trace_cov_w(c: &Clustering) -> Result<f64> {
    let within = c.within_scatter()?;
    let p = within.nrows() as f64;
    ratio(p * within.row_variance().sum(), p - 1.0, "there is only 1 feature")
}

fn cubic_clustering_criterion(c: &Clustering) -> Result<f64> {
    let (moments, n, k) = (c.moments()?, c.n(), c.k() as f64);
    let root = moments.between_root();
    let total: Matrix = c.within_scatter()? + &root * root.transpose();
    let sides: Vec<f64> =
        eigenvalues(c.job, total)?.iter().map(|squares| (squares / (n - 1.0)).sqrt()).collect();
    // The side of a cube, if k of them fill the first q axes.
    let cube = |q: usize| {
        ((sides[..q].iter().map(|side| side.ln()).sum::<f64>() - k.ln()) / q as f64).exp()
    };
    let fits =
        |&q: &usize| sides[q - 1].powi(2) > DEPENDENT * sides[0].powi(2) && sides[q - 1] >= cube(q);
    let Some(q) = (1..=sides.len().min(c.k() - 1)).rev().find(fits) else {
        return undefined(IDENTICAL);
    };
    let cubes: Vec<f64> = sides.iter().map(|side| side / cube(q)).collect();
    let lost: f64 = cubes
        .iter()
        .enumerate()
        .map(|(axis, u)| if axis < q { 1.0 } else { u * u } / (n + u))
        .sum();
    let unexplained =
        lost / cubes.iter().map(|u| u * u).sum::<f64>() * (n - k).powi(2) / n * (1.0 + 4.0 / n);
    let gain = (unexplained * moments.total_ss() / moments.within_ss()).ln();
    Ok(gain * (n * q as f64 / 2.0).sqrt() / (1.001 - unexplained).powf(1.2))
}
