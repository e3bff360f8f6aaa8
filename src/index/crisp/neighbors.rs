//! Whether rows share a cluster with their nearest neighbours.

use super::prelude::*;
use crate::data::Row;
use crate::runtime::Tally;
use crate::stats::{Options, Owa};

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
    let mut cut = Vec::new();
    c.each_neighbor(FEW, |link| {
        if !link.is_inside {
            cut.resize(cut.len().max(link.place + 1), 0.0);
            cut[link.place] += 1.0;
        }
    })?;
    Ok(cut.iter().zip(1..).map(|(count, j)| count / f64::from(j)).sum())
}

fn wcnn(c: &Clustering) -> Result<f64> {
    let (mut inside, mut all) = (0_usize, 0_usize);
    c.each_neighbor(MANY, |link| (inside, all) = (inside + usize::from(link.is_inside), all + 1))?;
    ratio(inside as f64, all as f64, NO_EDGES)
}

fn dunn_owa(c: &Clustering) -> Result<f64> {
    let (mut inside, mut between, options) = (Vec::new(), Vec::new(), c.options);
    c.each_neighbor(MANY, |link| match link.is_inside {
        false => between.push(link.distance),
        true => inside.extend((options.denominator != Owa::Const).then_some(link.distance)),
    })?;
    if between.is_empty() {
        return Ok(INF);
    }
    ratio(
        average(options.numerator, between)?,
        average(options.denominator, inside)?,
        "the neighbours coincide",
    )
}

fn average(owa: Owa, mut values: Vec<f64>) -> Result<f64> {
    Ok(match owa {
        Owa::Const => 1.0,
        _ if values.is_empty() => return undefined("no row has a neighbour in its own cluster"),
        Owa::Min => min(values),
        Owa::Max => max(values),
        Owa::Mean => mean(values),
        Owa::SoftMin(width) | Owa::SoftMax(width) => {
            let order = |a: &f64, b: &f64| {
                if owa == Owa::SoftMin(width) { a.total_cmp(b) } else { b.total_cmp(a) }
            };
            let count = values.len().min(3 * width);
            values.select_nth_unstable_by(count - 1, order);
            values[..count].sort_unstable_by(order);
            let weights = (0..count).map(|j| (-0.5 * (j as f64 / width as f64).powi(2)).exp());
            weights.clone().zip(values).map(|(weight, value)| weight * value).sum::<f64>()
                / weights.sum::<f64>()
        }
    })
}

fn cvnn_separation(c: &Clustering) -> Result<f64> {
    let mut counts = vec![(0_usize, 0_usize); c.k()];
    c.each_neighbor(FEWEST, |link| {
        let (outside, all) = counts[link.cluster];
        counts[link.cluster] = (outside + usize::from(!link.is_inside), all + 1);
    })?;
    Ok(max(counts.into_iter().map(|(outside, all)| outside as f64 / all.max(1) as f64)))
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
    let (edges, codes) =
        (c.neighborhood()?.undirected(c.job, c.n_neighbors(FEW))?, &c.partition.codes);
    // For each cluster, the ends of edges that leave it and of those that stay.
    let mut ends = Tally::new(2 * c.k(), edges.len());
    for side in [0, 1] {
        ends.add(edges.len(), |at| {
            let clusters = <[Row; 2]>::from(edges[at]).map(|row| codes[row as usize] as usize);
            (2 * clusters[side] + usize::from(clusters[0] == clusters[1]), 1_usize)
        });
    }
    let share = |count: usize| ratio(count as f64, 2.0 * edges.len() as f64, NO_EDGES);
    ends.into_sums()
        .chunks(2)
        .map(|ends| Ok((share(ends[1])?, share(ends[0] + ends[1])?)))
        .collect()
}

fn conductance(c: &Clustering) -> Result<f64> {
    let shares = edge_shares(c)?
        .into_iter()
        .map(|(inner, all)| ratio(all - inner, all.min(1.0 - all), "a cluster has no edges"));
    Ok(shares.sum::<Result<f64>>()? / c.k() as f64)
}
