//! The smallest separation of two clusters against the largest diameter.

use super::prelude::*;
use crate::graph::Proximity;
use crate::stats::{Diameter, Separation};

const DUNN: Entry = Entry {
    source: "Pal and Biswas 1997",
    cost: Cost::Search,
    euclidean: false,
    compares: true,
    needs: Needs::CLOSEST,
    ..Entry::USUAL
};
const TOUCHING: &str = "each cluster is a single point, and two of them coincide";

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "dunn",
        formula: Crisp(|c| dunn(c, c.options.separation, c.options.diameter)),
        definition: "the smallest separation of two clusters ÷ the largest diameter",
        about: "Above 1, every gap is wider than every cluster. One stray row can ruin it; other separations and diameters are sturdier.",
        source: "Dunn 1974; Bezdek and Pal 1998",
        compares: false,
        needs: Needs::EXTREMES,
        ..DUNN
    },
    Entry {
        name: "dunn_mst",
        formula: Crisp(|c| dunn(c, Separation::Single, Diameter::Mst)),
        definition: "Dunn, with the longest edge of a cluster's minimum spanning tree as its diameter",
        about: "For clusters of any shape. Above 1, the gaps between clusters are wider than any inside one.",
        ..DUNN
    },
    Entry {
        name: "dunn_rng",
        formula: Crisp(|c| dunn(c, Separation::Single, Diameter::Rng)),
        definition: "the same on the relative neighbourhood graph",
        about: "Also counts the holes inside a cluster.",
        ..DUNN
    },
    Entry {
        name: "dunn_gabriel",
        formula: Crisp(|c| dunn(c, Separation::Single, Diameter::Gabriel)),
        definition: "the same on the Gabriel graph",
        about: "The strictest of the three. In many dimensions it nears the plain index.",
        euclidean: true,
        ..DUNN
    },
    Entry {
        name: "crisp_xie_beni",
        formula: Crisp(|c| {
            ratio(c.moments()?.within_ss() / c.n(), c.closest_pair()?.powi(2), TOUCHING)
        }),
        definition: "(SSW/n) ÷ the square of the closest pair in different clusters",
        about: "Only for clusters that do not touch. With means for the closest pair it is ray_turi.",
        source: "Xie and Beni 1991, as in Desgraupes 2013",
        best: Best::Min,
        cost: Cost::Search,
        needs: Needs::CLOSEST,
        ..Entry::USUAL
    },
];

fn dunn(c: &Clustering, kind: Separation, size: Diameter) -> Result<f64> {
    ratio(separation(c, kind)?, diameter(c, size)?, TOUCHING)
}

fn separation(c: &Clustering, kind: Separation) -> Result<f64> {
    let (k, sizes) = (c.k(), &c.partition.sizes);
    let least = |value: &dyn Fn(usize, usize) -> f64| {
        min((0..k).flat_map(|i| (0..i).map(move |j| value(i, j))))
    };
    Ok(match kind {
        Separation::Single => c.closest_pair()?,
        Separation::Centroid => c.gaps()?.min(),
        Separation::Complete => {
            let farthest = c.linkages(Fold::Max, Fold::Max)?;
            least(&|i, j| farthest[i * k + j])
        }
        Separation::Average => {
            let sums = c.linkages(Fold::Sum, Fold::Sum)?;
            least(&|i, j| sums[i * k + j] / (sizes[i] * sizes[j]))
        }
        Separation::Hausdorff => {
            let directed = c.linkages(Fold::Min, Fold::Max)?;
            least(&|i, j| directed[i * k + j].max(directed[j * k + i]))
        }
        Separation::Scatter => {
            let spreads = c.spreads()?;
            least(&|i, j| (sizes[i] * spreads[i] + sizes[j] * spreads[j]) / (sizes[i] + sizes[j]))
        }
    })
}

fn diameter(c: &Clustering, kind: Diameter) -> Result<f64> {
    let longest = |graph| c.longest_edges(graph).map(|edges| max(edges.iter().copied()));
    match kind {
        Diameter::Complete => c.largest_diameter(),
        Diameter::Centroid => Ok(2.0 * max(c.spreads()?.iter().copied())),
        Diameter::Mst => longest(Proximity::Mst),
        Diameter::Rng => longest(Proximity::Rng),
        Diameter::Gabriel => longest(Proximity::Gabriel),
        Diameter::Average => {
            c.require_counts()?;
            let (sums, members) = (&c.profile(Fold::Sum)?.own, c.partition.members());
            let average = |(i, size): (usize, &f64)| {
                if *size > 1.0 {
                    c.total(sums, members.span(i)) / (size * (size - 1.0))
                } else {
                    0.0
                }
            };
            Ok(max(c.partition.sizes.iter().enumerate().map(average)))
        }
    }
}
