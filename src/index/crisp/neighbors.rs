//! Whether rows share a cluster with their nearest neighbours.

use super::prelude::*;
use crate::runtime::add_up;
use crate::stats::{Counts, Options, OrderedAverage};

const NEIGHBORS: Entry = Entry {
    range: (0.0, 1.0),
    cost: Cost::Search,
    euclidean: false,
    weights: Weighting::None,
    compares: true,
    neighbors: FEW,
    ..Entry::USUAL
};
const GAGOLEWSKI: Entry =
    Entry { source: "Gagolewski, Bartoszuk and Cena 2021", neighbors: MANY, ..NEIGHBORS };
const CVNN: Entry = Entry {
    source: "Liu et al. 2013; Halkidi, Vazirgiannis and Hennig 2015",
    best: Best::None,
    neighbors: FEWEST,
    ..NEIGHBORS
};

/// The numbers of neighbours that the sources use.
const FEWEST: usize = 5;
const FEW: usize = 10;
const MANY: usize = 25;

const NO_EDGES: &str = "no row has a neighbour";

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "connectivity",
        formula: Crisp(connectivity),
        definition: "Σ over rows and j of 1/j where the j-th neighbour is in another cluster",
        about: "0 when no cut passes between neighbours. It rises with k and n, so pair it with a measure of compactness.",
        source: "Handl and Knowles 2005",
        best: Best::Min,
        range: (0.0, INF),
        needs: Needs::NEIGHBOR_DISTANCES,
        ..NEIGHBORS
    },
    Entry {
        name: "wcnn",
        formula: Crisp(wcnn),
        definition: "the share of neighbours that are in the row's own cluster",
        about: "Near 1 for clusters of any shape that are apart. Merging clusters never lowers it.",
        ..GAGOLEWSKI
    },
    Entry {
        name: "dunn_owa",
        formula: Crisp(dunn_owa),
        definition: "an ordered average of the distances to neighbours in other clusters ÷ one of those in the own; ∞ if none is in another",
        about: "A Dunn index that a few stray rows do not ruin. By default, a soft minimum of the gaps.",
        range: (0.0, INF),
        scale_free: false,
        needs: Needs::NEIGHBOR_DISTANCES,
        ..GAGOLEWSKI
    },
    Entry {
        name: "cvnn",
        formula: Compared(|c| Ok([cvnn_separation(c)?, c.mean_distance_within()?, 0.0, 0.0]), cvnn),
        definition: "cvnn_separation + cvnn_compactness, each divided by its largest value among the clusterings compared",
        about: "For choosing among several clusterings: small clusters that do not cut between neighbours.",
        best: Best::Min,
        range: (0.0, 2.0),
        cost: Cost::Quadratic,
        needs: Needs::OWN_SUMS,
        ..CVNN
    },
    Entry {
        name: "cvnn_separation",
        formula: Crisp(cvnn_separation),
        definition: "the largest share, over clusters, of its rows' neighbours that are outside it",
        about: "0 when every cluster keeps its neighbours to itself.",
        ..CVNN
    },
    Entry {
        name: "cvnn_compactness",
        formula: Crisp(|c| c.mean_distance_within()),
        definition: "the mean within distance",
        about: "How small the clusters are, in the data's units.",
        range: (0.0, INF),
        cost: Cost::Quadratic,
        weights: Weighting::Counts,
        scale_free: false,
        compares: false,
        needs: Needs::OWN_SUMS,
        neighbors: 0,
        ..CVNN
    },
    Entry {
        name: "modularity",
        formula: Crisp(|c| {
            Ok(edge_shares(c)?
                .iter()
                .map(|(inner, all)| inner - c.options.resolution * all * all)
                .sum())
        }),
        definition: "Σᵢ (the share of the graph's edges inside Cᵢ − resolution·(its share of the edge ends)²)",
        about: "What Leiden and Louvain maximise. On a neighbour graph it keeps rising past the visible clusters.",
        source: "Newman and Girvan 2004",
        range: (-0.5, 1.0),
        ..NEIGHBORS
    },
    Entry {
        name: "conductance",
        formula: Crisp(conductance),
        definition: "mean over clusters of the edges that leave it ÷ the edge ends on its smaller side",
        about: "The chance that a step on the neighbour graph leaves a cluster. Near 0 is good.",
        source: "Kannan, Vempala and Vetta 2004",
        best: Best::Min,
        ..NEIGHBORS
    },
];

fn connectivity(c: &Clustering) -> Result<f64> {
    // How often the neighbour at each place is outside.
    let cuts = c.fold_neighbors(FEW, Vec::new, |cuts: &mut Vec<usize>, list| {
        cuts.resize(cuts.len().max(list.distances.len()), 0);
        cuts.iter_mut()
            .zip(list.are_inside())
            .for_each(|(cut, inside)| *cut += usize::from(!inside));
    })?;
    Ok(add_up(cuts).into_iter().zip(1..).map(|(count, j)| count as f64 / f64::from(j)).sum())
}

fn wcnn(c: &Clustering) -> Result<f64> {
    let counts = c.neighbor_counts(MANY)?;
    let total = |part: fn(&Counts) -> usize| counts.iter().map(part).sum::<usize>() as f64;
    ratio(total(|counts| counts.inside), total(|counts| counts.all), NO_EDGES)
}

fn dunn_owa(c: &Clustering) -> Result<f64> {
    let start = || [c.options.numerator, c.options.denominator].map(OrderedAverage::new);
    let chunks = c.fold_neighbors(MANY, start, |[between, inside], list| {
        for (is_inside, &distance) in list.are_inside().zip(list.distances) {
            between.offer(distance, !is_inside);
            inside.offer(distance, is_inside);
        }
    })?;
    let [mut between, mut inside] = start();
    for [more_between, more_inside] in chunks {
        between.merge(more_between);
        inside.merge(more_inside);
    }
    if between.is_empty() {
        return Ok(INF);
    }
    match between.finish().zip(inside.finish()) {
        Some((between, inside)) => ratio(between, inside, "the neighbours coincide"),
        None => undefined("no row has a neighbour in its own cluster"),
    }
}

fn cvnn_separation(c: &Clustering) -> Result<f64> {
    let share = |Counts { inside, all }| (all - inside) as f64 / all.max(1) as f64;
    Ok(max(c.neighbor_counts(FEWEST)?.into_iter().map(share)))
}

fn cvnn(own: &Terms, all: &[Terms], _: &Options) -> Result<f64> {
    if all.len() < 2 {
        return undefined(
            "it is relative to the other clusterings compared; use score_many, select or sweep",
        );
    }
    let share = |at: usize| {
        if own.values[at] == 0.0 {
            0.0
        } else {
            own.values[at] / max(all.iter().map(|terms| terms.values[at]))
        }
    };
    Ok(share(0) + share(1))
}

/// Each cluster's share of the edge ends of the undirected graph: on inner edges, and on all.
fn edge_shares(c: &Clustering) -> Result<Vec<(f64, f64)>> {
    let ends = c.edge_ends(FEW)?;
    let total: usize = ends.iter().map(|ends| ends.all).sum();
    let share = |count: usize| ratio(count as f64, total as f64, NO_EDGES);
    ends.iter().map(|ends| Ok((share(ends.inside)?, share(ends.all)?))).collect()
}

fn conductance(c: &Clustering) -> Result<f64> {
    let shares = edge_shares(c)?
        .into_iter()
        .map(|(inner, all)| ratio(all - inner, all.min(1.0 - all), "a cluster has no edges"));
    Ok(shares.sum::<Result<f64>>()? / c.k() as f64)
}
