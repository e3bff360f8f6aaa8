//! Indices of a fuzzy partition.

use super::catalog::Formula::Fuzzy as Of;
use super::catalog::{Best, Cost, Entry, INF, Weighting};
use super::{IDENTICAL, max, mean, min, ratio};
use crate::error::Result;
use crate::stats::Fuzzy;

const MEMBERSHIPS: Entry = Entry {
    range: (0.0, 1.0),
    cost: Cost::Centers,
    euclidean: false,
    least_clusters: 1,
    ..Entry::USUAL
};
const GEOMETRIC: Entry = Entry { best: Best::Min, cost: Cost::Centers, ..Entry::USUAL };
const GATH_GEVA: Entry = Entry {
    source: "Gath and Geva 1989",
    cost: Cost::Covariance,
    scale_free: false,
    least_clusters: 1,
    ..Entry::USUAL
};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "partition_coefficient",
        formula: Of(partition_coefficient),
        definition: "Σu²/n",
        about: "1 for a crisp partition, 1/k for one that says nothing. It drifts down with k, so look for a peak above that trend.",
        source: "Bezdek 1974",
        best: Best::Peak,
        ..MEMBERSHIPS
    },
    Entry {
        name: "modified_partition_coefficient",
        formula: Of(|f| {
            Ok(1.0 - (1.0 - partition_coefficient(f)?) * f.k() as f64 / (f.k() - 1) as f64)
        }),
        definition: "1 − (1 − partition_coefficient)·k/(k − 1)",
        about: "The same from 0 to 1 at every k, so its maximum can be taken.",
        source: "Davé 1996",
        least_clusters: 2,
        ..MEMBERSHIPS
    },
    Entry {
        name: "partition_entropy",
        formula: Of(|f| Ok(-f.sum_of_logs()? / f.n() / f.options.base.ln())),
        definition: "−Σ u log u/n",
        about: "0 for a crisp partition, log k for one that says nothing. Look for a dip below its rising trend.",
        source: "Bezdek 1975",
        best: Best::Dip,
        range: (0.0, INF),
        ..MEMBERSHIPS
    },
    Entry {
        name: "xie_beni",
        formula: Of(|f| ratio(f.objective()?, f.n() * f.gaps()?.min().powi(2), IDENTICAL)),
        definition: "Σ uᵐ‖x − vⱼ‖²/(n·D_min²)",
        about: "Compactness over separation, and the usual choice for fuzzy c-means. It falls towards 0 as k nears n, so search only below that.",
        source: "Xie and Beni 1991",
        ..GEOMETRIC
    },
    Entry {
        name: "kwon",
        formula: Of(|f| {
            ratio(f.objective()? + center_variance(f)?, f.gaps()?.min().powi(2), IDENTICAL)
        }),
        definition: "(Σ uᵐ‖x − vⱼ‖² + β)/D_min²; β is the mean of ‖vⱼ − v‖²",
        about: "Xie–Beni with a term that stops its fall at large k.",
        source: "Kwon 1998",
        ..GEOMETRIC
    },
    Entry {
        name: "fukuyama_sugeno",
        formula: Of(fukuyama_sugeno),
        definition: "Σ uᵐ(‖x − vⱼ‖²_A − ‖vⱼ − v‖²_A)",
        about: "Within less between scatter. Very negative is good; it tends to pick too many clusters.",
        source: "Fukuyama and Sugeno 1989",
        range: (-INF, INF),
        scale_free: false,
        least_clusters: 1,
        ..GEOMETRIC
    },
    Entry {
        name: "pbmf",
        formula: Of(pbmf),
        definition: "(Σ‖x − v‖·D_max/(k Σ uᵐ‖x − vⱼ‖))²",
        about: "The fuzzy form of pbm.",
        source: "Pakhira, Bandyopadhyay and Maulik 2004",
        best: Best::Max,
        scale_free: false,
        ..GEOMETRIC
    },
    Entry {
        name: "pcaes",
        formula: Of(pcaes),
        definition: "Σⱼ (aⱼ/min a − exp(−minₗ ‖vⱼ − vₗ‖²/β)); aⱼ = Σᵢ uᵢⱼ²",
        about: "Asks that each cluster be both crisp and away from the others.",
        source: "Wu and Yang 2005",
        best: Best::Max,
        ..GEOMETRIC
    },
    Entry {
        name: "fuzzy_silhouette",
        formula: Of(fuzzy_silhouette),
        definition: "the mean silhouette of the likeliest clusters, weighted by (largest u − second)^α",
        about: "The silhouette, with the rows in overlaps counting less.",
        source: "Campello and Hruschka 2006",
        range: (-1.0, 1.0),
        cost: Cost::Quadratic,
        euclidean: false,
        weights: Weighting::Counts,
        ..Entry::USUAL
    },
    Entry {
        name: "fuzzy_hypervolume",
        formula: Of(|f| Ok(log_hypervolume(f)?.exp())),
        definition: "ΣVⱼ",
        about: "The room that the clusters' ellipsoids take. For clusters of differing shapes, such as a Gaussian mixture's.",
        best: Best::Min,
        ..GATH_GEVA
    },
    Entry {
        name: "log_fuzzy_hypervolume",
        formula: Of(log_hypervolume),
        definition: "log ΣVⱼ",
        about: "The same for many dimensions, where the volume leaves the range of a double.",
        best: Best::Min,
        range: (-INF, INF),
        ..GATH_GEVA
    },
    Entry {
        name: "average_partition_density",
        formula: Of(|f| {
            Ok(mean(
                f.central()?
                    .iter()
                    .zip(&f.ellipsoids()?.log_volumes)
                    .map(|(mass, log_volume)| (mass.ln() - log_volume).exp()),
            ))
        }),
        definition: "mean of Sⱼ/Vⱼ",
        about: "How crowded the core of the average cluster is. Beyond a few dimensions, pass radius=\"auto\".",
        compares: true,
        ..GATH_GEVA
    },
    Entry {
        name: "partition_density",
        formula: Of(|f| Ok((f.central()?.iter().sum::<f64>().ln() - log_hypervolume(f)?).exp())),
        definition: "ΣSⱼ/ΣVⱼ",
        about: "The same over all cores together, so one tiny dense cluster does not decide.",
        compares: true,
        ..GATH_GEVA
    },
];

fn partition_coefficient(f: &Fuzzy) -> Result<f64> {
    Ok(f.sum_of_squares()? / f.n())
}

fn center_variance(f: &Fuzzy) -> Result<f64> {
    Ok(f.offsets()?.norm_squared() / f.k() as f64)
}

fn fukuyama_sugeno(f: &Fuzzy) -> Result<f64> {
    let (offsets, sizes) = (f.offsets()?, &f.centers()?.clusters.sizes);
    let (within, mapped) = match &f.norm {
        Some(norm) => {
            let all: Vec<usize> = (0..norm.nrows()).collect();
            (
                f.scatters(0..f.k(), &all)?.iter().map(|scatter| norm.dot(scatter)).sum(),
                norm * &offsets,
            )
        }
        None => (f.objective()?, offsets.clone()),
    };
    Ok(within
        - (0..f.k()).map(|j| sizes[j] * offsets.column(j).dot(&mapped.column(j))).sum::<f64>())
}

fn pbmf(f: &Fuzzy) -> Result<f64> {
    let spread = f.spread()?;
    Ok(ratio(spread.overall * f.gaps()?.max(), f.k() as f64 * spread.distances, IDENTICAL)?.powi(2))
}

fn pcaes(f: &Fuzzy) -> Result<f64> {
    let (masses, variance) = (f.masses()?, center_variance(f)?);
    let least = min(masses.iter().copied());
    let term = |(&mass, gap): (&f64, &f64)| {
        Ok(ratio(mass, least, "a cluster has no members")?
            - (-ratio(gap * gap, variance, "the centres coincide")?).exp())
    };
    masses.iter().zip(&f.gaps()?.nearest).map(term).sum()
}

fn fuzzy_silhouette(f: &Fuzzy) -> Result<f64> {
    let (widths, leads) = f.widths_and_leads()?;
    let alpha = f.options.alpha.unwrap_or(1.0);
    let weights = leads.iter().enumerate().map(|(row, lead)| f.weights.of(row) * lead.powf(alpha));
    let (sum, total) = weights
        .zip(widths)
        .filter(|row| row.0 > 0.0)
        .fold((0.0, 0.0), |(sum, total), (weight, width)| (sum + weight * width, total + weight));
    ratio(sum, total, "no row has a single likeliest cluster")
}

fn log_hypervolume(f: &Fuzzy) -> Result<f64> {
    let logs = &f.ellipsoids()?.log_volumes;
    let largest = max(logs.iter().copied());
    Ok(largest + logs.iter().map(|log| (log - largest).exp()).sum::<f64>().ln())
}
