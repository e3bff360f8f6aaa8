//! Each row's own cluster against the nearest other.

use super::prelude::*;
use crate::stats::width;

const SILHOUETTE: Entry = Entry { range: (-1.0, 1.0), weights: Weighting::Counts, ..Entry::USUAL };

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "silhouette",
        formula: Crisp(|c| c.silhouette()),
        definition: "mean of (b − a)/max(a, b); a is the mean distance to the own cluster, b to the nearest other; 0 for a row alone",
        about: "The usual first look at round clusters. Near 1 they are far apart, near 0 they touch, and below 0 rows are in the wrong one.",
        source: "Rousseeuw 1987",
        cost: Cost::Quadratic,
        euclidean: false,
        needs: Needs::WIDTHS,
        ..SILHOUETTE
    },
    Entry {
        name: "simplified_silhouette",
        formula: Crisp(|c| {
            Ok(c.mean(
                &c.map_mean_distances(|cluster, a, b| width(c.partition.sizes[cluster], a, b))?,
            ))
        }),
        definition: "the silhouette, with a and b the distances to the own mean and the nearest other",
        about: "A linear-time stand-in for the silhouette on k-means results. It runs higher.",
        source: "Hruschka et al. 2004",
        cost: Cost::Centers,
        ..SILHOUETTE
    },
    Entry {
        name: "medoid_silhouette",
        formula: Crisp(|c| {
            Ok(c.mean(
                &c.map_medoid_distances(|cluster, a, b| width(c.partition.sizes[cluster], a, b))?,
            ))
        }),
        definition: "the silhouette, with a and b the distances to the own medoid and the nearest other",
        about: "The counterpart for k-medoids, under any metric.",
        source: "Van der Laan, Pollard and Bryan 2003",
        cost: Cost::Quadratic,
        euclidean: false,
        compares: true,
        needs: Needs::OWN_SUMS,
        ..SILHOUETTE
    },
    Entry {
        name: "wemmert_gancarski",
        formula: Crisp(wemmert_gancarski),
        definition: "(1/n) Σᵢ max(0, nᵢ − Σ ‖x − vᵢ‖ / minⱼ ‖x − vⱼ‖)",
        about: "Like the simplified silhouette, but a bad cluster counts as 0, not against the others.",
        source: "Wemmert and Gançarski, as in Desgraupes 2013",
        range: (0.0, 1.0),
        cost: Cost::Centers,
        ..Entry::USUAL
    },
];

fn wemmert_gancarski(c: &Clustering) -> Result<f64> {
    let ratios = c.map_mean_distances(|_, own, nearest| own / nearest)?;
    let means = c.cluster_means(|row| ratios[row]);
    if means.iter().any(|mean| mean.is_nan()) {
        return undefined("a row lies on two means at once");
    }
    Ok(means
        .iter()
        .zip(&c.partition.sizes)
        .map(|(mean, size)| size * (1.0 - mean).max(0.0))
        .sum::<f64>()
        / c.n())
}
