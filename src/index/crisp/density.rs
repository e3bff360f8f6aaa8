//! Dense regions of any shape, with sparse ones between them.

use std::f64::consts::TAU;

use super::prelude::*;
use crate::error::Error;
use crate::stats::Options;

const DENSITY: Entry =
    Entry { euclidean: false, weights: Weighting::None, compares: true, ..Entry::USUAL };
const CDBW: Entry = Entry {
    source: "Halkidi and Vazirgiannis 2008",
    best: Best::None,
    cost: Cost::Centers,
    weights: Weighting::Counts,
    scale_free: false,
    compares: true,
    ..Entry::USUAL
};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "dbcv",
        formula: Crisp(|c| Ok(dbcv_scores(c)?.0)),
        definition: "Σ (nᵢ/n)(separationᵢ − sparsenessᵢ)/max of the two, on the clusters' reachability trees; noise counts in n",
        about: "For DBSCAN and HDBSCAN. Above 0, clusters are denser inside than between. Noise earns nothing.",
        source: "Moulavi et al. 2014",
        range: (-1.0, 1.0),
        cost: Cost::Quadratic,
        least_clusters: 0,
        ..DENSITY
    },
    Entry {
        name: "valley",
        formula: Crisp(|c| c.valley()),
        definition: "the correlation over pairs of being in different clusters, and the depth of the density valley between the two rows",
        about: "Near 1 when the borders follow the valleys and no valley lies inside a cluster. For any shape, size and density.",
        source: "this library",
        range: (-1.0, 1.0),
        cost: Cost::Search,
        ..DENSITY
    },
    Entry {
        name: "gaussian_icl",
        formula: Crisp(gaussian_icl),
        definition: "the log likelihood per row of a Gaussian for each cluster, less BIC's penalty; the best of diagonal, full and shared full covariances",
        about: "For clusters that overlap or cross, where there is no valley to see. It is defined at k = 1.",
        source: "Biernacki, Celeux and Govaert 2000",
        range: (-INF, INF),
        cost: Cost::Covariance,
        weights: Weighting::None,
        scale_free: false,
        least_clusters: 1,
        ..Entry::USUAL
    },
    Entry {
        name: "recommendation",
        formula: Compared(evidence, recommendation),
        definition: "valley·(1 − 0.4 R²) + 0.4 exp(−(30·behind + 4·misfit)/p); behind is the best gaussian_icl less the own, misfit how far that best is below a neighbour estimate",
        about: "What select and sweep choose by. Without dense Euclidean coordinates it is valley alone.",
        source: "this library",
        range: (-1.0, 1.4),
        cost: Cost::Search,
        ..DENSITY
    },
    Entry {
        name: "cdbw",
        formula: Crisp(|c| {
            c.cdbw().map(|terms| terms.cohesion * terms.separation * terms.compactness)
        }),
        definition: "cdbw_cohesion · cdbw_separation · cdbw_compactness",
        about: "Describes each cluster by several border points, so it need not be round. Best in a few dimensions.",
        best: Best::Max,
        ..CDBW
    },
    Entry {
        name: "cdbw_compactness",
        formula: Crisp(|c| Ok(c.cdbw()?.compactness)),
        definition: "the mean share of a cluster within σ of its representatives, as they shrink by 0.1 to 0.8 towards the mean, ÷ σ",
        about: "How dense the clusters are inside.",
        ..CDBW
    },
    Entry {
        name: "cdbw_cohesion",
        formula: Crisp(|c| Ok(c.cdbw()?.cohesion)),
        definition: "cdbw_compactness/(1 + its mean change from one shrinking step to the next)",
        about: "How evenly dense they are.",
        ..CDBW
    },
    Entry {
        name: "cdbw_separation",
        formula: Crisp(|c| Ok(c.cdbw()?.separation)),
        definition: "the mean gap between facing representatives of nearest clusters ÷ (1 + the density midway)",
        about: "How wide and how empty the gaps are.",
        ..CDBW
    },
];

fn gaussian_icl(c: &Clustering) -> Result<f64> {
    let (n, p) = (c.n(), c.varying_features()?.len() as f64);
    if p == 0.0 {
        return undefined(IDENTICAL);
    }
    let shares: f64 = c.partition.sizes.iter().map(|size| size / n * (size / n).ln()).sum();
    let cost = min(c
        .gaussian_models()?
        .into_iter()
        .map(|(log_det, parameters)| log_det + parameters * n.ln() / n));
    Ok(shares - (cost + p * (TAU.ln() + 1.0)) / 2.0)
}

/// The valley, R², and per feature the log likelihoods of the Gaussians and of no model.
fn evidence(c: &Clustering) -> Result<[f64; 4]> {
    let valley = match c.valley() {
        Err(Error::Undefined(_)) => 0.0,
        valley => valley?,
    };
    if !(c.data()?.is_euclidean() && c.data()?.is_dense()) {
        return Ok([valley, 0.0, -INF, 0.0]);
    }
    let (moments, icl, p) = (c.moments()?, gaussian_icl(c)?, c.varying_features()?.len() as f64);
    Ok([
        valley,
        moments.between_ss() / moments.total_ss(),
        icl / p,
        c.terrain()?.log_likelihood(p) / p,
    ])
}

/// Valleys count for less where the clusters are compact anyway. The best Gaussians earn a bonus,
/// as far as Gaussians describe the data at all.
fn recommendation(own: &Terms, all: &[Terms], _: &Options) -> Result<f64> {
    let ([valley, r_squared, icl, free], best) =
        (own.values, max(all.iter().map(|terms| terms.values[2])));
    let bonus =
        if icl > -INF { (-30.0 * (best - icl) - 4.0 * (free - best).max(0.0)).exp() } else { 0.0 };
    Ok(valley * (1.0 - 0.4 * r_squared) + 0.4 * bonus)
}

/// DBCV, and the label and score of each cluster that has one.
pub fn dbcv_scores(c: &Clustering) -> Result<(f64, Vec<(i64, f64)>)> {
    let (mut total, mut scores) = (0.0, Vec::new());
    for reach in c.reachability()? {
        let score = reach.score();
        total += score * c.partition.sizes[reach.cluster];
        scores.push((c.partition.names[reach.cluster], score));
    }
    Ok((total / c.partition.codes.len() as f64, scores))
}
