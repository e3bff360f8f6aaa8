//! Which rows belong to which cluster, and how much each counts.

use std::ops::Range;
use std::sync::OnceLock;

use strum::{EnumString, VariantNames};

use super::{Encoded, Labels, Row};
use crate::ensure;
use crate::error::Result;
use crate::runtime::{Job, tally};

/// The code of a row that is in no cluster: dropped noise, or of weight zero.
pub const LEFT_OUT: u32 = u32::MAX;
pub const NOISE_LABEL: i64 = -1;

/// What the label −1 means.
#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Noise {
    Cluster,
    Drop,
    Singletons,
}

/// How many times each row counts.
#[derive(Clone, Copy, Default)]
pub struct Weights<'a>(pub Option<&'a [f64]>);

impl<'a> Weights<'a> {
    pub fn new(weights: Option<&'a [f64]>, n: usize) -> Result<Self> {
        if let Some(weights) = weights {
            let len = weights.len();
            ensure!(len == n, "sample_weight has {len} entries but there are {n} rows");
            let is_valid = |&weight: &f64| (weight == 0.0) | (1e-100..=1e15).contains(&weight);
            if !vectorized!(_ => weights.iter().fold(true, |all, weight| all & is_valid(weight))) {
                for (row, weight) in weights.iter().enumerate() {
                    ensure!(
                        is_valid(weight),
                        "sample_weight is {weight:?} at row {row}; expected 0, or from 1e-100 to 1e15"
                    );
                }
            }
        }
        Ok(Self(weights))
    }

    /// The least weight above zero.
    pub fn least(&self) -> f64 {
        let Some(weights) = self.0 else { return 1.0 };
        // As integers they sort alike, and a zero less one comes last.
        let below = |weight: &f64| weight.abs().to_bits().wrapping_sub(1);
        let none = below(&f64::INFINITY);
        f64::from_bits(vectorized!(_ => weights.iter().map(below).fold(none, u64::min)) + 1)
    }

    fn has_zero(&self) -> bool {
        let weights = self.0.unwrap_or_default();
        vectorized!(_ => weights.iter().fold(false, |any, &weight| any | (weight == 0.0)))
    }

    #[inline(always)]
    pub fn of(&self, row: usize) -> f64 {
        self.0.map_or(1.0, |weights| weights[row])
    }
}

pub struct Partition<'a> {
    /// Each row's cluster, or [`LEFT_OUT`].
    pub codes: Vec<u32>,
    /// Each cluster's label.
    pub names: Vec<i64>,
    /// Each cluster's total weight.
    pub sizes: Vec<f64>,
    pub weights: Weights<'a>,
    /// Whether it may leave out other rows than those of weight zero.
    pub drops_noise: bool,
    counts: Vec<usize>,
    members: OnceLock<Members>,
}

impl<'a> Partition<'a> {
    pub fn new(
        job: &Job,
        labels: Labels,
        n: usize,
        noise: Noise,
        weights: Weights<'a>,
    ) -> Result<Self> {
        ensure!(labels.len() == n, "labels has {} entries but X has {n} rows", labels.len());
        let mut encoded = labels.encode(job)?;
        let noisy =
            encoded.names.binary_search(&NOISE_LABEL).ok().filter(|_| noise != Noise::Cluster);
        if noisy.is_some() || weights.has_zero() {
            encoded = regroup(encoded, noisy, noise, weights);
        }
        let Encoded { codes, names, sizes: counts } = encoded;
        let mut sizes: Vec<f64> = counts.iter().map(|&count| count as f64).collect();
        if let Some(weights) = weights.0 {
            let k = names.len();
            sizes = tally(k + 1, n, |row| (k.min(codes[row] as usize), weights[row]));
            sizes.truncate(k);
        }
        let drops_noise = noisy.is_some() && noise == Noise::Drop;
        Ok(Self { codes, names, sizes, weights, drops_noise, counts, members: OnceLock::new() })
    }

    /// Clusters 0..k of these sizes, whose rows are elsewhere.
    pub fn without_rows(sizes: &[f64], weights: Weights<'a>) -> Self {
        let (names, counts) = ((0..sizes.len() as i64).collect(), vec![0; sizes.len()]);
        Self {
            codes: Vec::new(),
            names,
            sizes: sizes.to_vec(),
            weights,
            drops_noise: false,
            counts,
            members: OnceLock::new(),
        }
    }

    /// These rows as part of a larger partition, with the labels as its clusters.
    pub fn within(&self, sizes: &[f64]) -> Result<Self> {
        let mut whole = Self::without_rows(sizes, self.weights);
        for (&name, &count) in self.names.iter().zip(&self.counts) {
            ensure!(
                (0..sizes.len() as i64).contains(&name),
                "the batch has a label that the first pass did not"
            );
            whole.counts[name as usize] = count;
        }
        whole.codes = self
            .codes
            .iter()
            .map(|&code| self.names.get(code as usize).map_or(LEFT_OUT, |&name| name as u32))
            .collect();
        Ok(whole)
    }

    pub fn k(&self) -> usize {
        self.names.len()
    }

    /// The total weight, which is n in the formulas.
    pub fn size(&self) -> f64 {
        self.sizes.iter().sum()
    }

    /// Whether every row is in a cluster.
    pub fn is_whole(&self) -> bool {
        self.counts.iter().sum::<usize>() == self.codes.len()
    }

    pub fn is_noise(&self, cluster: usize) -> bool {
        self.names[cluster] == NOISE_LABEL
    }

    /// The cluster and the weight of a row, unless it is left out.
    #[inline(always)]
    pub fn of(&self, row: usize) -> Option<(usize, f64)> {
        let code = self.codes[row];
        if code == LEFT_OUT { None } else { Some((code as usize, self.weights.of(row))) }
    }

    /// Each row's cluster and weight.
    pub fn by_row(&self) -> (&[u32], Weights<'a>) {
        (&self.codes, self.weights)
    }

    pub fn members(&self) -> &Members {
        self.members.get_or_init(|| {
            let mut starts = vec![0; self.k() + 1];
            for (cluster, count) in self.counts.iter().enumerate() {
                starts[cluster + 1] = starts[cluster] + count;
            }
            let (mut next, mut rows) = (starts.clone(), vec![0; starts[self.k()]]);
            for (row, &code) in (0..).zip(&self.codes).filter(|row| *row.1 != LEFT_OUT) {
                rows[next[code as usize]] = row;
                next[code as usize] += 1;
            }
            Members { rows, starts }
        })
    }
}

/// Applies the rule for the `noisy` cluster, and leaves out rows of weight zero.
fn regroup(old: Encoded, noisy: Option<usize>, noise: Noise, weights: Weights) -> Encoded {
    let Encoded { mut codes, mut names, mut sizes } = old;
    sizes.fill(0);
    for (row, code) in codes.iter_mut().enumerate() {
        let is_noise = noisy == Some(*code as usize);
        if weights.of(row) == 0.0 || (is_noise && noise == Noise::Drop) {
            *code = LEFT_OUT;
        } else if is_noise {
            *code = names.len() as u32;
            names.push(NOISE_LABEL);
            sizes.push(1);
        } else {
            sizes[*code as usize] += 1;
        }
    }
    let kept: Vec<usize> = (0..sizes.len()).filter(|&cluster| sizes[cluster] > 0).collect();
    let mut renumbered = vec![LEFT_OUT; sizes.len()];
    for (code, &cluster) in (0..).zip(&kept) {
        renumbered[cluster] = code;
    }
    for code in codes.iter_mut().filter(|code| **code != LEFT_OUT) {
        *code = renumbered[*code as usize];
    }
    let (names, sizes) = kept.iter().map(|&cluster| (names[cluster], sizes[cluster])).unzip();
    Encoded { codes, names, sizes }
}

/// The rows sorted by cluster. An index into `rows` is called a position.
pub struct Members {
    pub rows: Vec<Row>,
    starts: Vec<usize>,
}

impl Members {
    #[inline]
    pub fn span(&self, cluster: usize) -> Range<usize> {
        self.starts[cluster]..self.starts[cluster + 1]
    }

    pub fn of(&self, cluster: usize) -> &[Row] {
        &self.rows[self.span(cluster)]
    }
}

/// The rows that any partition keeps, by their cluster in the first, then in the second, and so on.
pub fn by_labels<'p>(
    partitions: impl DoubleEndedIterator<Item = &'p Partition<'p>> + Clone,
) -> Vec<Row> {
    let n = partitions.clone().next().map_or(0, |partition| partition.codes.len());
    let is_kept =
        |&row: &Row| partitions.clone().any(|partition| partition.of(row as usize).is_some());
    let mut rows = Vec::from_iter((0..n as Row).filter(is_kept));
    for partition in partitions.rev() {
        let mut buckets = vec![Vec::new(); partition.k() + 1];
        rows.iter().for_each(|&row| {
            buckets[partition.k().min(partition.codes[row as usize] as usize)].push(row)
        });
        rows = buckets.concat();
    }
    rows
}
