//! The distances of pairs within clusters against those between them.

use super::prelude::*;
use crate::stats::Concordance;

const PAIRS: Entry = Entry {
    cost: Cost::Quadratic,
    euclidean: false,
    weights: Weighting::Counts,
    needs: Needs::SUMS,
    ..Entry::USUAL
};
const HUBERT: Entry = Entry {
    source: "Hubert and Arabie 1985; Halkidi, Batistakis and Vazirgiannis 2002",
    best: Best::KneeRising,
    euclidean: true,
    needs: Needs::SUMS.union(Needs::HUBERT),
    ..PAIRS
};
const RANKED: Entry = Entry {
    range: (-1.0, 1.0),
    cost: Cost::Ranked,
    weights: Weighting::Whole,
    compares: true,
    needs: Needs::empty(),
    ..PAIRS
};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "hubert_gamma",
        formula: Crisp(|c| {
            if c.k() == 1 {
                ratio(0.0, c.pair_counts().total(), "there is only 1 row")
            } else {
                Ok(hubert_sum(c)? / c.pair_counts().total())
            }
        }),
        definition: "mean over pairs of d(x, y)·‖vₓ − v_y‖",
        about: "How well the means stand in for the rows. It rises with k, so take the k after which it levels off.",
        scale_free: false,
        least_clusters: 1,
        ..HUBERT
    },
    Entry {
        name: "normalized_hubert_gamma",
        formula: Crisp(normalized_hubert_gamma),
        definition: "the correlation over pairs of d(x, y) and ‖vₓ − v_y‖",
        about: "The same without units. Near 1, the means keep the data's distances.",
        range: (-1.0, 1.0),
        needs: HUBERT.needs.union(Needs::SQUARES),
        ..HUBERT
    },
    Entry {
        name: "mcclain_rao",
        formula: Crisp(|c| {
            c.mean_distances().and_then(|means| ratio(means.within, means.between, IDENTICAL))
        }),
        definition: "mean within distance ÷ mean between distance",
        about: "Easy to read at one k, but it keeps falling as k grows.",
        source: "McClain and Rao 1975",
        best: Best::Min,
        ..PAIRS
    },
    Entry {
        name: "point_biserial",
        formula: Crisp(point_biserial),
        definition: "the correlation over pairs of d(x, y) and being in different clusters",
        about: "How much of the distances the partition accounts for. Good at finding the coarse structure.",
        source: "Milligan 1981",
        range: (-1.0, 1.0),
        needs: Needs::SUMS.union(Needs::SQUARES),
        ..PAIRS
    },
    Entry {
        name: "c_index",
        formula: Crisp(|c| c.within_margins().map(|[above, below]| above / (above + below))),
        definition: "(S_w − S_min)/(S_max − S_min): the sum of within distances, against the N_w smallest and largest of all",
        about: "0 when the pairs within clusters are exactly the closest pairs. Best among clusterings of like k.",
        source: "Hubert and Levin 1976",
        best: Best::Min,
        range: (0.0, 1.0),
        cost: Cost::Quadratic,
        compares: false,
        ..RANKED
    },
    Entry {
        name: "baker_hubert_gamma",
        formula: Crisp(|c| {
            c.concordance().and_then(|s| {
                ratio(surplus(s), (s.concordant + s.discordant) as f64, "all distances are equal")
            })
        }),
        definition: "(s⁺ − s⁻)/(s⁺ + s⁻)",
        about: "Uses only the order of the distances. 1 means that every within distance is below every between distance.",
        source: "Baker and Hubert 1975",
        ..RANKED
    },
    Entry {
        name: "g_plus",
        formula: Crisp(|c| Ok(c.concordance()?.discordant as f64 / pairs_of_pairs(c))),
        definition: "s⁻/(N_t(N_t − 1)/2)",
        about: "The share of pairs of distances in the wrong order.",
        source: "Rohlf 1974",
        best: Best::Min,
        range: (0.0, 1.0),
        ..RANKED
    },
    Entry {
        name: "tau",
        formula: Crisp(|c| {
            Ok(surplus(c.concordance()?)
                / (c.pair_counts().within * c.pair_counts().between * pairs_of_pairs(c)).sqrt())
        }),
        definition: "(s⁺ − s⁻)/√(N_w N_b N_t(N_t − 1)/2)",
        about: "Kendall's rank correlation of distance and being in different clusters. It leans to few clusters.",
        source: "Rohlf 1974; Milligan 1981",
        ..RANKED
    },
];

fn surplus(counts: Concordance) -> f64 {
    (counts.concordant as i128 - counts.discordant as i128) as f64
}

fn pairs_of_pairs(c: &Clustering) -> f64 {
    let pairs = c.pair_counts().total();
    pairs * (pairs - 1.0) / 2.0
}

/// Σ d(x, y)·‖vₓ − v_y‖ over pairs.
fn hubert_sum(c: &Clustering) -> Result<f64> {
    Ok(c.profile(Fold::Sum)?.links[0] / 2.0)
}

/// The sum of squares about the mean. What is left of equal values is rounding.
fn centered([sum, squares]: [f64; 2], count: f64) -> Result<f64> {
    let centered = squares - sum * sum / count;
    if centered > 1e-12 * squares { Ok(centered) } else { undefined("all distances are equal") }
}

fn normalized_hubert_gamma(c: &Clustering) -> Result<f64> {
    let (moments, count, sum) = (c.moments()?, c.pair_counts().total(), c.pair_sums()?.total());
    let gaps = c.gaps()?.weighted_sum;
    let (own, means) =
        (centered(c.power_sums()?, count)?, centered([gaps, c.n() * moments.between_ss()], count)?);
    Ok((hubert_sum(c)? - sum * gaps / count) / (own.sqrt() * means.sqrt()))
}

fn point_biserial(c: &Clustering) -> Result<f64> {
    let (counts, means) = (c.pair_counts(), c.mean_distances()?);
    let squares = centered(c.power_sums()?, counts.total())?;
    Ok((means.between - means.within)
        * (counts.within * counts.between / counts.total() / squares).sqrt())
}
