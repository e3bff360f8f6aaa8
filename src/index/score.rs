//! Runs a request: checks what each entry takes, shares the work, and applies the formulas.

use super::catalog::{Cost, Entry, Formula, Request, Terms, Weighting};
use super::copies::Merged;
use crate::data::{Adjacency, Labels, Linkage, Noise, Partition, Weights};
use crate::distance::Dataset;
use crate::error::{Error, Result, undefined};
use crate::require;
use crate::runtime::{memory, spans};
use crate::stats::{Clustering, Contingency, Fuzzy, Merges, Needs, Options, Shared, share_pairs};

/// A value, or the reason why there is none.
pub type Cell<T = f64> = std::result::Result<T, String>;

/// Labelings that are alive at once.
const BATCH: usize = 64;

/// Labelings of one data set, and how to take them.
#[derive(Clone, Copy)]
pub struct Labelings<'a, 'd> {
    pub data: &'a Dataset<'d>,
    pub labels: &'a [Labels<'a>],
    pub noise: Noise,
    pub weights: Weights<'a>,
    pub graph: Option<Adjacency<'a>>,
    pub options: &'a Options,
}

impl<'a, 'd> Labelings<'a, 'd> {
    fn shared(&self, needs: Needs, n_neighbors: usize) -> Result<Shared<'a>> {
        memory::probe(
            self.data.n().saturating_mul(if needs.is_empty() { 24 } else { 96 }),
            "the working memory",
        )?;
        Ok(Shared::new(needs, n_neighbors, self.graph))
    }

    fn clustering<'s>(&self, at: usize, shared: &'s Shared<'s>) -> Result<Clustering<'s, 'd>>
    where
        'a: 's,
    {
        let partition = Partition::new(
            self.data.job,
            self.labels[at],
            self.data.n(),
            self.noise,
            self.weights,
        )?;
        Ok(Clustering::new(self.data.job, Some(self.data), partition, self.options, shared))
    }

    /// Runs `task` on the first labeling.
    pub fn with_first<T>(
        &self,
        needs: Needs,
        task: impl FnOnce(&Clustering) -> Result<T>,
    ) -> Result<T> {
        task(&self.clustering(0, &self.shared(needs, 0)?)?)
    }

    /// The same rows and labels, with the weights of any `merged` copies.
    pub(super) fn weighted<'s>(&self, merged: Option<&'s Merged>) -> Labelings<'s, 'd>
    where
        'a: 's,
    {
        Labelings { weights: merged.map_or(self.weights, Merged::weights), ..*self }
    }

    fn needs(&self, entries: impl Iterator<Item = &'static Entry>) -> Needs {
        entries
            .filter(|entry| !entry.euclidean || self.data.is_euclidean())
            .fold(Needs::empty(), |needs, entry| needs | entry.needs(self.options))
    }

    /// For each entry, a cell for each labeling.
    pub fn score(&self, request: &Request) -> Result<Vec<Vec<Cell>>> {
        let entries = || request.entries.iter().copied();
        let gaining = || entries().filter(|entry| Merged::may_serve(entry));
        let counts_pairs = gaining().any(|entry| entry.weights == Weighting::Whole);
        let merged =
            gaining().next().map(|_| Merged::new(self, self.needs(gaining()), counts_pairs));
        let Some(merged) = merged.transpose()?.flatten() else { return self.score_rows(request) };
        let (served, others) = entries().partition(|entry| merged.serves(entry));
        let score = |labelings: Labelings, entries: Vec<_>| match entries.is_empty() {
            true => Ok(Vec::new()),
            false => labelings.score_rows(&Request { entries, ..*request }),
        };
        let mut columns = [score(*self, others)?, score(self.weighted(Some(&merged)), served)?]
            .map(Vec::into_iter);
        let column = |entry| columns[usize::from(merged.serves(entry))].next();
        Ok(entries().filter_map(column).collect())
    }

    fn score_rows(&self, request: &Request) -> Result<Vec<Vec<Cell>>> {
        let (job, entries) = (self.data.job, &request.entries);
        let needs = self.needs(entries.iter().copied());
        let wanted = |entry: &&Entry| {
            if entry.neighbors > 0 {
                self.options.n_neighbors.unwrap_or(entry.neighbors)
            } else {
                0
            }
        };
        let needs = if self.labels.len() > 4 { needs | Needs::MANY } else { needs };
        let shared = self.shared(needs, entries.iter().map(wanted).max().unwrap_or(0))?;
        let light = self.data.n() <= 100_000 && !request.has(Cost::Ranked);

        let mut terms = Vec::with_capacity(self.labels.len());
        for batch in spans(
            0..self.labels.len(),
            if needs.intersects(Needs::WIDTHS | Needs::SUMS) || light { BATCH } else { 1 },
        ) {
            let mut clusterings = job.map(batch, |at| self.clustering(at, &shared))?;
            if clusterings.len() > 1 {
                share_pairs(self.data, &clusterings)?;
            }
            // The first labeling builds what all share. Small ones can then run side by side.
            let rest = clusterings.split_off(if light { 1 } else { clusterings.len() });
            for clustering in clusterings {
                terms.push(all_terms(request, &clustering)?);
            }
            terms.extend(job.map(rest, |clustering| all_terms(request, &clustering))?);
        }
        finish(request, &terms, self.options)
    }
}

/// A cell for each entry, from one clustering alone.
pub fn score_clustering(request: &Request, clustering: &Clustering) -> Result<Vec<Cell>> {
    Ok(finish(request, &[all_terms(request, clustering)?], clustering.options)?.concat())
}

fn all_terms(request: &Request, clustering: &Clustering) -> Result<Vec<Cell<Terms>>> {
    request.entries.iter().map(|entry| cell(request, entry, terms(entry, clustering))).collect()
}

fn terms(entry: &Entry, clustering: &Clustering) -> Result<Terms> {
    if entry.euclidean {
        clustering.require_euclidean()?;
    }
    if clustering.partition.weights.0.is_some() {
        require!(
            entry.weights != Weighting::None,
            "it does not take sample_weight, since it reads the density from the spacing of the rows"
        );
        if entry.weights != Weighting::Any {
            clustering.require_counts()?;
        }
    }
    clustering.require_clusters(entry.least_clusters)?;
    let values = match entry.formula {
        Formula::Crisp(formula) => [formula(clustering)?; 4],
        Formula::Compared(terms, _) => terms(clustering)?,
        _ => unreachable!("a request holds one kind"),
    };
    Ok(Terms { k: clustering.k(), values })
}

/// From each labeling's terms for all entries, to each entry's cells for all labelings.
fn finish(
    request: &Request,
    terms: &[Vec<Cell<Terms>>],
    options: &Options,
) -> Result<Vec<Vec<Cell>>> {
    let column = |(at, entry): (usize, &&Entry)| {
        let is_compared = matches!(entry.formula, Formula::Compared(..));
        let all: Vec<Terms> = terms
            .iter()
            .filter(|_| is_compared)
            .filter_map(|terms| terms[at].clone().ok())
            .collect();
        let value = |own: &Terms| match entry.formula {
            Formula::Compared(_, combine) => combine(own, &all, options),
            _ => Ok(own.values[0]),
        };
        terms
            .iter()
            .map(|terms| {
                terms[at].as_ref().map_or_else(
                    |reason| Ok(Err(reason.clone())),
                    |own| number(request, entry, value(own)),
                )
            })
            .collect()
    };
    request.entries.iter().enumerate().map(column).collect()
}

/// Sorts a formula's error into one that fails the call, and one that only empties the cell.
fn cell<T>(request: &Request, entry: &Entry, result: Result<T>) -> Result<Cell<T>> {
    match result.map_err(|error| error.naming(entry.name)) {
        Err(Error::Undefined(reason)) => Ok(Err(reason)),
        Err(Error::Unsupported(reason) | Error::Memory(reason)) if !request.strict => {
            Ok(Err(reason))
        }
        result => result.map(Ok),
    }
}

/// Like [`cell`], and no NaN gets by without a reason.
fn number(request: &Request, entry: &Entry, result: Result<f64>) -> Result<Cell> {
    let checked = result.and_then(|value| {
        if value.is_nan() { undefined("a term is 0/0 or ∞ − ∞") } else { Ok(value + 0.0) }
    });
    cell(request, entry, checked)
}

pub fn score_fuzzy(request: &Request, fuzzy: &Fuzzy) -> Result<Vec<Cell>> {
    let value = |entry: &Entry| match entry.formula {
        _ if fuzzy.k() < entry.least_clusters => undefined("there is only 1 cluster"),
        Formula::Fuzzy(formula) => formula(fuzzy),
        _ => unreachable!("a request holds one kind"),
    };
    request.entries.iter().map(|entry| number(request, entry, value(entry))).collect()
}

pub fn score_external(request: &Request, table: &Contingency) -> Result<Vec<Cell>> {
    let value = |entry: &Entry| match entry.formula {
        Formula::External(formula) => formula(table),
        _ => unreachable!("a request holds one kind"),
    };
    request.entries.iter().map(|entry| number(request, entry, value(entry))).collect()
}

/// For each entry, a value for each merge.
pub fn score_hierarchy(
    request: &Request,
    data: &Dataset,
    linkage: &Linkage,
    options: &Options,
) -> Result<Vec<Vec<f64>>> {
    const CHUNK: usize = 1024;
    let (merges, len) = (Merges::new(data.job, data.points()?, linkage)?, linkage.0.len());
    let mut columns: Vec<Vec<f64>> = request.entries.iter().map(|_| vec![0.0; len]).collect();
    let mut chunks: Vec<_> = columns.iter_mut().map(|column| column.chunks_mut(CHUNK)).collect();
    let pieces = spans(0..len, CHUNK)
        .map(|span| (span, chunks.iter_mut().flat_map(Iterator::next).collect::<Vec<_>>()));
    data.job.map(pieces, |(span, pieces)| {
        let merges: Vec<_> = span.map(|at| merges.get(at)).collect();
        for (entry, out) in request.entries.iter().zip(pieces) {
            let Formula::Hierarchy(formula) = entry.formula else {
                unreachable!("a request holds one kind")
            };
            out.iter_mut().zip(&merges).for_each(|(out, merge)| *out = formula(merge, options));
        }
        Ok(())
    })?;
    Ok(columns)
}
