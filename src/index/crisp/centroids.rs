//! The clusters' spread against the distances between their means.

use super::prelude::*;
use crate::distance::Metric;
use crate::graph::Proximity;
use crate::runtime::simd::{greatest, larger};
use crate::stats::Options;

const LOW: Entry = Entry { best: Best::Min, cost: Cost::Gaps, ..Entry::USUAL };
const ON_GRAPH: Entry =
    Entry { source: "Pal and Biswas 1997", cost: Cost::Search, compares: true, ..LOW };
const SD: Entry =
    Entry { source: "Halkidi, Vazirgiannis and Batistakis 2000", best: Best::None, ..LOW };
const S_DBW: Entry =
    Entry { source: "Halkidi and Vazirgiannis 2001", cost: Cost::Centers, compares: true, ..LOW };
const COINCIDE: &str = "the means coincide";

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "davies_bouldin",
        formula: Crisp(|c| {
            davies_bouldin(
                c,
                &c.power_spreads(c.options.q)?,
                Metric::parse("minkowski", c.options.p)?,
            )
        }),
        definition: "mean over i of maxⱼ (sᵢ + sⱼ)/‖vᵢ − vⱼ‖",
        about: "How much each cluster overlaps its worst neighbour. Below about 0.5, round clusters are well apart.",
        source: "Davies and Bouldin 1979",
        ..LOW
    },
    Entry {
        name: "davies_bouldin_mst",
        formula: Crisp(|c| davies_bouldin(c, c.longest_edges(Proximity::Mst)?, Metric::Euclidean)),
        definition: "Davies–Bouldin, with sᵢ the longest edge of the cluster's minimum spanning tree",
        about: "For long or bent clusters: it asks that a cluster has no gap, not that it is small.",
        ..ON_GRAPH
    },
    Entry {
        name: "davies_bouldin_rng",
        formula: Crisp(|c| davies_bouldin(c, c.longest_edges(Proximity::Rng)?, Metric::Euclidean)),
        definition: "the same on the relative neighbourhood graph",
        about: "Also counts the holes inside a cluster.",
        ..ON_GRAPH
    },
    Entry {
        name: "davies_bouldin_gabriel",
        formula: Crisp(|c| {
            davies_bouldin(c, c.longest_edges(Proximity::Gabriel)?, Metric::Euclidean)
        }),
        definition: "the same on the Gabriel graph",
        about: "The strictest of the three. In many dimensions its sᵢ nears the diameter.",
        ..ON_GRAPH
    },
    Entry {
        name: "davies_bouldin_star",
        formula: Crisp(davies_bouldin_star),
        definition: "mean over i of maxⱼ (sᵢ + sⱼ) / minⱼ ‖vᵢ − vⱼ‖",
        about: "Davies–Bouldin with the widest and the nearest neighbour taken separately.",
        source: "Kim and Ramakrishna 2005",
        ..LOW
    },
    Entry {
        name: "sd",
        formula: Compared(|c| Ok([sd_scatter(c)?, sd_separation(c)?, 0.0, 0.0]), sd),
        definition: "α·sd_scatter + sd_separation; α is sd_separation of the clustering with the most clusters",
        about: "For choosing k among several clusterings. Alone it needs alpha=.",
        best: Best::Min,
        scale_free: false,
        ..SD
    },
    Entry {
        name: "sd_scatter",
        formula: Crisp(sd_scatter),
        definition: "mean of ‖σ(Cᵢ)‖/‖σ(X)‖",
        about: "The compactness term of SD and S_Dbw. Small means tight clusters.",
        cost: Cost::Linear,
        ..SD
    },
    Entry {
        name: "sd_separation",
        formula: Crisp(sd_separation),
        definition: "(D_max/D_min) Σᵢ 1/Σⱼ ‖vᵢ − vⱼ‖",
        about: "SD's other term. It shoots up once two means come close.",
        scale_free: false,
        ..SD
    },
    Entry {
        name: "s_dbw",
        formula: Crisp(|c| Ok(sd_scatter(c)? + c.options.weight * s_dbw_density(c)?)),
        definition: "sd_scatter + weight·s_dbw_density",
        about: "Wants tight clusters with empty space between them. Meant for a few features of like range.",
        ..S_DBW
    },
    Entry {
        name: "s_dbw_density",
        formula: Crisp(s_dbw_density),
        definition: "mean over pairs of clusters of the rows near their midpoint ÷ those near the denser mean (at least 1); near is within √(Σ‖σ(Cᵢ)‖)/k",
        about: "0 when nothing lies between the clusters, and about 1 when one cluster was cut in two.",
        best: Best::None,
        ..S_DBW
    },
    Entry {
        name: "ray_turi",
        formula: Crisp(|c| {
            ratio(c.moments()?.within_ss() / c.n(), c.gaps()?.min().powi(2), COINCIDE)
        }),
        definition: "(SSW/n)/D_min²",
        about: "Judges by the two closest means, so it leans to few clusters.",
        source: "Ray and Turi 1999",
        ..LOW
    },
    Entry {
        name: "pbm",
        formula: Crisp(|c| {
            Ok(ratio(c.overall_spread()? * c.gaps()?.max(), d_index(c)? * c.k() as f64, IDENTICAL)?
                .powi(2))
        }),
        definition: "((Σ‖x − v‖/Σ‖x − vₓ‖)·D_max/k)²",
        about: "Peaks where one more cluster no longer shrinks the distances to the means in proportion.",
        source: "Pakhira, Bandyopadhyay and Maulik 2004",
        best: Best::Max,
        scale_free: false,
        ..LOW
    },
    Entry {
        name: "d_index",
        formula: Crisp(d_index),
        definition: "(1/n) Σ‖x − vₓ‖",
        about: "An elbow curve that minds outliers less than SSW does.",
        source: "Lebart, Morineau and Piron 2000",
        best: Best::KneeFalling,
        scale_free: false,
        least_clusters: 1,
        ..Entry::USUAL
    },
    Entry {
        name: "score_function",
        formula: Crisp(score_function),
        definition: "1 − exp(−exp(Σ nᵢ‖vᵢ − v‖/(nk) − Σ sᵢ))",
        about: "Bounded, and defined at k = 1. It saturates unless the features are scaled to about 1.",
        source: "Saitta, Raphael and Smith 2007",
        range: (0.0, 1.0),
        scale_free: false,
        least_clusters: 1,
        ..Entry::USUAL
    },
    Entry {
        name: "cs",
        formula: Crisp(cs),
        definition: "Σᵢ mean over Cᵢ of the largest distance within Cᵢ ÷ Σᵢ minⱼ ‖vᵢ − vⱼ‖",
        about: "Meant for clusters of unequal size and density.",
        source: "Chou, Su and Lai 2004",
        cost: Cost::Quadratic,
        needs: Needs::OWN_FARTHEST,
        ..LOW
    },
    Entry {
        name: "cop",
        formula: Crisp(cop),
        definition: "(1/n) Σ nᵢsᵢ / (the least, over rows outside Cᵢ, of their largest distance to it)",
        about: "Scores each cluster by itself, so it suits picking clusters out of a hierarchy.",
        source: "Gurrutxaga et al. 2010",
        cost: Cost::Quadratic,
        needs: Needs::FARTHEST,
        ..LOW
    },
];

/// Two clusters without any spread do not overlap, even at one place, where this takes 0 for 0/0.
#[inline(always)]
fn overlap(spread: f64, gap: f64) -> f64 {
    larger(spread / gap, 0.0)
}

fn davies_bouldin(c: &Clustering, spreads: &[f64], metric: Metric) -> Result<f64> {
    let worst = c.moments()?.map_gaps(c.job, metric, |i, gaps| {
        Ok(vectorized!(simd => {
            let own = spreads[i];
            for (gap, spread) in gaps.iter_mut().zip(spreads) {
                *gap = overlap(own + spread, *gap);
            }
            gaps[i] = 0.0;
            greatest(simd, gaps)
        }))
    });
    Ok(mean(worst?))
}

fn davies_bouldin_star(c: &Clustering) -> Result<f64> {
    let (spreads, gaps) = (c.spreads()?, &c.gaps()?.nearest);
    let widest = (0..c.k()).fold(0, |best, i| if spreads[i] > spreads[best] { i } else { best });
    let second = max((0..c.k()).filter(|&i| i != widest).map(|i| spreads[i]));
    Ok(mean((0..c.k()).map(|i| {
        overlap(spreads[i] + if i == widest { second } else { spreads[widest] }, gaps[i])
    })))
}

fn sd_scatter(c: &Clustering) -> Result<f64> {
    let (moments, n) = (c.moments()?, c.n());
    let overall =
        moments.total_squares().iter().map(|squares| (squares / n).powi(2)).sum::<f64>().sqrt();
    ratio(mean((0..c.k()).map(|cluster| moments.variance_norm(cluster))), overall, IDENTICAL)
}

fn sd_separation(c: &Clustering) -> Result<f64> {
    let gaps = c.gaps()?;
    Ok(ratio(gaps.max(), gaps.min(), COINCIDE)?
        * gaps.sums.iter().map(|sum| sum.recip()).sum::<f64>())
}

fn sd(own: &Terms, all: &[Terms], options: &Options) -> Result<f64> {
    let most = all.iter().map(|terms| terms.k).max();
    let alpha = match options.alpha {
        Some(alpha) => alpha,
        None if all.len() > 1 => {
            min(all.iter().filter(|terms| Some(terms.k) == most).map(|terms| terms.values[1]))
        }
        None => {
            return undefined(
                "alone it needs alpha=, the sd_separation of the clustering with the most clusters; score_many, select and sweep work that out",
            );
        }
    };
    Ok(alpha * own.values[0] + own.values[1])
}

fn s_dbw_density(c: &Clustering) -> Result<f64> {
    Ok(c.densities()?.sum_of_ratios() / (c.k() * (c.k() - 1) / 2) as f64)
}

fn d_index(c: &Clustering) -> Result<f64> {
    Ok(c.mean_over_clusters(c.spreads()?))
}

fn score_function(c: &Clustering) -> Result<f64> {
    let offsets: Vec<f64> = c.moments()?.squared_offsets().into_iter().map(f64::sqrt).collect();
    let between = c.mean_over_clusters(&offsets);
    Ok(-(-(between / c.k() as f64 - c.spreads()?.iter().sum::<f64>()).exp()).exp_m1())
}

fn cs(c: &Clustering) -> Result<f64> {
    let (farthest, members) = (&c.profile(Fold::Max)?.own, c.partition.members());
    let reach = (0..c.k())
        .map(|cluster| c.total(farthest, members.span(cluster)) / c.partition.sizes[cluster])
        .sum();
    ratio(reach, c.gaps()?.nearest.iter().sum(), COINCIDE)
}

fn cop(c: &Clustering) -> Result<f64> {
    let (spreads, links) = (c.spreads()?, &c.pairs()?.complete_links);
    let terms = (0..c.k()).map(|i| {
        ratio(c.partition.sizes[i] * spreads[i], links[i], "two clusters share their only point")
    });
    Ok(terms.sum::<Result<f64>>()? / c.n())
}
