//! Indices of one merge of a hierarchy, in which K and L become M.

use std::f64::consts::PI;

use statrs::function::beta::checked_beta_reg;

use super::catalog::Formula::Hierarchy as Of;
use super::catalog::{Best, Entry, INF, Weighting};
use crate::stats::Merge;

const MERGE: Entry =
    Entry { source: "Sharma 1996", best: Best::Jump, weights: Weighting::None, ..Entry::USUAL };
const TEST: Entry = Entry { source: "Duda and Hart 1973", best: Best::None, ..MERGE };

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "rmsstd",
        formula: Of(|m, _| ((m.apart + m.loss) / (m.p * (m.size - 1.0))).sqrt()),
        definition: "√(tr W_M/(p(n_M − 1)))",
        about: "The spread of the new cluster. It jumps when unlike clusters are joined.",
        scale_free: false,
        ..MERGE
    },
    Entry {
        name: "semipartial_r_squared",
        formula: Of(|m, _| m.lost_share),
        definition: "(tr W_M − tr W_K − tr W_L)/SST",
        about: "The share of the variance that this merge gives up. Stop before it jumps.",
        range: (0.0, 1.0),
        ..MERGE
    },
    Entry {
        name: "r_squared",
        formula: Of(|m, _| m.remaining_share),
        definition: "1 − SSW/SST after the merge",
        about: "The share that the clusters still explain. Stop before it falls steeply.",
        range: (0.0, 1.0),
        ..MERGE
    },
    Entry {
        name: "cluster_distance",
        formula: Of(|m, _| m.height),
        definition: "the merge's height",
        about: "How far apart the two were, by the linkage's own measure. Stop before it jumps.",
        scale_free: false,
        ..MERGE
    },
    Entry {
        name: "duda_hart",
        formula: Of(|m, _| m.apart / (m.apart + m.loss)),
        definition: "(tr W_K + tr W_L)/tr W_M",
        about: "Below duda_hart_critical, K and L are distinct clusters and should stay apart.",
        range: (0.0, 1.0),
        ..TEST
    },
    Entry {
        name: "duda_hart_critical",
        formula: Of(|m, options| {
            1.0 - 2.0 / (PI * m.p)
                - options.z * (2.0 * (1.0 - 8.0 / (PI * PI * m.p)) / (m.size * m.p)).sqrt()
        }),
        definition: "1 − 2/(πp) − z·√(2(1 − 8/(π²p))/(n_M·p))",
        about: "What duda_hart rarely falls below when M is one round Gaussian.",
        range: (-INF, 1.0),
        ..TEST
    },
    Entry {
        name: "pseudo_t2",
        formula: Of(|m, _| m.loss / (m.apart / (m.size - 2.0))),
        definition: "(tr W_M − tr W_K − tr W_L)/((tr W_K + tr W_L)/(n_M − 2))",
        about: "Large when the two were distinct. Stop before a spike.",
        best: Best::Jump,
        ..TEST
    },
    Entry {
        name: "beale",
        formula: Of(|m, _| beale(m)),
        definition: "((tr W_M − tr W_K − tr W_L)/(tr W_K + tr W_L)) / (((n_M − 1)/(n_M − 2))·2^(2/p) − 1)",
        about: "An F statistic for two clusters against one.",
        source: "Beale 1969",
        ..TEST
    },
    Entry {
        name: "beale_pvalue",
        formula: Of(|m, _| beale_pvalue(m)),
        definition: "the upper tail of beale under F(p, (n_M − 2)p)",
        about: "Small when K and L should stay apart.",
        source: "Beale 1969",
        range: (0.0, 1.0),
        ..TEST
    },
];

fn beale(m: &Merge) -> f64 {
    m.loss / m.apart / ((m.size - 1.0) / (m.size - 2.0) * (2.0 / m.p).exp2() - 1.0)
}

fn beale_pvalue(m: &Merge) -> f64 {
    if m.size == 2.0 {
        return f64::NAN;
    }
    let (a, b, x) =
        ((m.size - 2.0) * m.p / 2.0, m.p / 2.0, 1.0 / (1.0 + beale(m) / (m.size - 2.0)));
    if b.fract() != 0.0 || b > 16.0 {
        return checked_beta_reg(a, b, x).unwrap_or(f64::NAN);
    }
    // For a whole b, the incomplete beta function is a short sum.
    let series = (1..b as u32)
        .rev()
        .map(f64::from)
        .fold(1.0, |sum, j| 1.0 + sum * ((a + j - 1.0) / j * (1.0 - x)));
    (series * x.powf(a)).clamp(0.0, 1.0)
}
