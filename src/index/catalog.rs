//! What is known about each index. It drives scoring, sweeps, the manual and the property tests.

use strum::{EnumString, IntoStaticStr, VariantNames};

use super::{crisp, external, fuzzy, hierarchy};
use crate::data::Labels;
use crate::ensure;
use crate::error::{Error, Result};
use crate::stats::{Clustering, Contingency, Diameter, Fuzzy, Merge, Needs, Options};

#[derive(Clone, Copy, PartialEq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Crisp,
    Fuzzy,
    Hierarchy,
    External,
}

/// Some related entries, and their name.
type Family = (&'static str, &'static [Entry]);

impl Kind {
    fn families(self) -> &'static [Family] {
        match self {
            Self::Crisp => crisp::FAMILIES,
            Self::Fuzzy => &[("fuzzy", fuzzy::ENTRIES)],
            Self::Hierarchy => &[("hierarchy", hierarchy::ENTRIES)],
            Self::External => &[("external", external::ENTRIES)],
        }
    }
}

/// How a sweep reads the index's curve over k.
#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Best {
    Max,
    Min,
    /// The knee of a rising curve. At a fixed k, higher is better.
    KneeRising,
    KneeFalling,
    /// The highest point above a falling trend.
    Peak,
    /// The lowest point below a rising trend.
    Dip,
    /// The k just before the merge at which it changes most steeply.
    Jump,
    /// The k at which it has just fallen by the most.
    Drop,
    /// The last k before the value first falls below 1.
    BeforeOne,
    /// A term of another index, which picks nothing by itself.
    None,
}

/// How time grows with the rows (n), the features (p) and the clusters (k).
#[derive(Clone, Copy, PartialEq, IntoStaticStr)]
pub enum Cost {
    #[strum(serialize = "n")]
    Linear,
    #[strum(serialize = "n + k²")]
    Gaps,
    #[strum(serialize = "nk")]
    Centers,
    #[strum(serialize = "np²")]
    Covariance,
    /// n log n in a few dimensions, and up to n² in many.
    #[strum(serialize = "n log n to n²")]
    Search,
    #[strum(serialize = "n²")]
    Quadratic,
    #[strum(serialize = "n² log n")]
    Ranked,
}

impl Cost {
    /// Roughly the nanoseconds on one core, to decide whether threads are worth waking.
    pub fn work(self, n: usize, p: usize) -> f64 {
        let (n, p) = (n as f64, p as f64);
        let pairs = n * n * (0.25 + p / 100.0);
        match self {
            Self::Linear | Self::Gaps => n * (4.0 + p / 2.0),
            Self::Centers => n * (20.0 + 2.0 * p) + n * n / 50.0,
            Self::Covariance => n * (4.0 + p * (2.0 + p / 8.0)) + p * p * p,
            Self::Search => pairs + 500.0 * n,
            Self::Quadratic => pairs,
            Self::Ranked => n * n * (3.0 + p / 25.0),
        }
    }
}

/// Which `sample_weight` an index takes.
#[derive(Clone, Copy, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Weighting {
    Any,
    /// None between 0 and 1.
    Counts,
    Whole,
    None,
}

/// What one clustering contributes to an index that compares several.
#[derive(Clone, Copy)]
pub struct Terms {
    pub k: usize,
    pub values: [f64; 4],
}

#[derive(Clone, Copy)]
pub enum Formula {
    Crisp(fn(&Clustering) -> Result<f64>),
    /// A clustering's terms, and then its value from those and the terms of all that are compared.
    Compared(fn(&Clustering) -> Result<[f64; 4]>, fn(&Terms, &[Terms], &Options) -> Result<f64>),
    Fuzzy(fn(&Fuzzy) -> Result<f64>),
    /// NaN where it is undefined, which is a matter of course for small merges.
    Hierarchy(fn(&Merge, &Options) -> f64),
    External(fn(&Contingency) -> Result<f64>),
}

pub struct Entry {
    pub name: &'static str,
    pub formula: Formula,
    /// The formula in the manual's notation.
    pub definition: &'static str,
    /// When to use it and how to read it.
    pub about: &'static str,
    pub source: &'static str,
    pub best: Best,
    pub range: (f64, f64),
    pub cost: Cost,
    /// Whether it is defined only on coordinates under the Euclidean metric.
    pub euclidean: bool,
    pub weights: Weighting,
    /// Whether scaling the data leaves it unchanged.
    pub scale_free: bool,
    /// Whether it compares distances, so that rounding can move it where those tie.
    pub compares: bool,
    pub least_clusters: usize,
    pub needs: Needs,
    /// Its default number of neighbours, or 0 if it uses none.
    pub neighbors: usize,
    /// Whether it is only another name for the entry before it.
    pub alias: bool,
}

pub const INF: f64 = f64::INFINITY;

impl Entry {
    /// What most indices are like. An entry names only what differs.
    pub(super) const USUAL: Self = Self {
        name: "",
        formula: Formula::Crisp(|_| unreachable!("every entry has its own formula")),
        definition: "",
        about: "",
        source: "",
        best: Best::Max,
        range: (0.0, INF),
        cost: Cost::Linear,
        euclidean: true,
        weights: Weighting::Any,
        scale_free: true,
        compares: false,
        least_clusters: 2,
        needs: Needs::empty(),
        neighbors: 0,
        alias: false,
    };

    /// Dunn's needs follow its options.
    pub(super) fn needs(&self, options: &Options) -> Needs {
        if self.name == "dunn" && options.diameter == Diameter::Average {
            self.needs | Needs::OWN_SUMS
        } else {
            self.needs
        }
    }

    pub fn kind(&self) -> Kind {
        match self.formula {
            Formula::Crisp(_) | Formula::Compared(..) => Kind::Crisp,
            Formula::Fuzzy(_) => Kind::Fuzzy,
            Formula::Hierarchy(_) => Kind::Hierarchy,
            Formula::External(_) => Kind::External,
        }
    }
}

/// Every entry, with the name of its family.
pub fn catalog() -> impl Iterator<Item = (&'static str, &'static Entry)> {
    [Kind::Crisp, Kind::Fuzzy, Kind::Hierarchy, Kind::External]
        .into_iter()
        .flat_map(Kind::families)
        .flat_map(|&(family, entries)| entries.iter().map(move |entry| (family, entry)))
}

/// The indices of one call.
pub struct Request {
    pub entries: Vec<&'static Entry>,
    /// Whether an index that does not take the input fails the call, or only its own cell.
    pub strict: bool,
}

impl Request {
    /// No names at all asks for every index of the kind.
    pub fn new(kind: Kind, names: Option<&[impl AsRef<str>]>, strict: bool) -> Result<Self> {
        let families = kind.families();
        let find = |name: &str| {
            let find = |family: &'static Family| family.1.iter().find(|entry| entry.name == name);
            families.iter().find_map(find).ok_or_else(|| unknown(kind, name))
        };
        let entries: Vec<_> = match names {
            Some(names) => names.iter().map(|name| find(name.as_ref())).collect::<Result<_>>()?,
            None => families.iter().flat_map(|family| family.1).collect(),
        };
        ensure!(!entries.is_empty(), "no index was named");
        Ok(Self { entries, strict })
    }

    pub fn work(&self, n: usize, p: usize) -> f64 {
        self.entries.iter().map(|entry| entry.cost.work(n, p)).sum()
    }

    /// The same for one labeling. On few rows, the pairs of its clusters can be most of the work.
    pub fn work_on(&self, labels: &Labels, p: usize) -> f64 {
        let k = || if labels.len() < 1 << 16 { labels.most_clusters() } else { 0 };
        self.work(labels.len(), p) + self.work_on_gaps(k, p)
    }

    /// The part that the pairs of `k` clusters take.
    pub fn work_on_gaps(&self, k: impl FnOnce() -> usize, p: usize) -> f64 {
        let k = if self.has(Cost::Gaps) { k() as f64 } else { 0.0 };
        k * k * (1.0 + p as f64 / 8.0)
    }

    pub fn has(&self, cost: Cost) -> bool {
        self.entries.iter().any(|entry| entry.cost == cost)
    }
}

pub fn unknown(kind: Kind, name: &str) -> Error {
    if let Some((_, entry)) = catalog().find(|(_, entry)| entry.name == name) {
        let call = ["score", "score_fuzzy", "score_hierarchy", "compare"][entry.kind() as usize];
        return Error::Invalid(format!(
            "'{name}' is of the kind '{}'; use {call}",
            <&str>::from(entry.kind())
        ));
    }
    let lower = name.to_lowercase();
    let names = catalog().filter(|(_, entry)| entry.kind() == kind).map(|(_, entry)| entry.name);
    let mut names: Vec<_> =
        names.map(|known| (strsim::jaro_winkler(&lower, known), known)).collect();
    names.sort_by(|a, b| b.0.total_cmp(&a.0));
    let nearest: Vec<_> = names.iter().take(3).map(|name| name.1).collect();
    Error::Invalid(format!(
        "unknown index '{name}'; the nearest names are '{}', and catalog() lists all",
        nearest.join("', '")
    ))
}
