//! Data beyond n², or beyond memory: estimates, summaries of batches, and pairs of blocks.

use numpy::{IntoPyArray, ToPyArray};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};

use super::call::{Run, call};
use super::inputs::{Input, LabelArray};
use super::keywords::Keywords;
use super::options::options;
use super::results::{Named, Outcome, Vector, named};
use crate::data::{Partition, Weights};
use crate::distance::Metric;
use crate::ensure;
use crate::error::Result;
use crate::index::{self, Cost, Kind, Request};
use crate::stats::matrices::Matrix;
use crate::stats::{self, Clustering, Densities, Frame, Moments, Needs, SecondLook, Shared};

/// The value and the half width of its interval.
#[pyfunction]
pub fn estimate_silhouette(
    py: Python,
    input: Input,
    labels: LabelArray,
    tolerance: f64,
    seed: u64,
    keywords: Keywords,
    run: Run,
) -> PyResult<(f64, f64)> {
    keywords.call_on_one(
        py,
        (&input, &labels, run),
        ("silhouette", Needs::WIDTHS, Cost::Quadratic),
        |c| {
            c.require_clusters(2)?;
            c.estimate_silhouette(tolerance, seed)
        },
    )
}

/// The closest pair in different clusters (infinite if there is none), and the farthest in one.
#[pyfunction]
pub fn extremes(
    py: Python,
    input: Input,
    labels: LabelArray,
    keywords: Keywords,
    run: Run,
) -> PyResult<(f64, f64)> {
    keywords.call_on_one(py, (&input, &labels, run), ("dunn", Needs::EXTREMES, Cost::Search), |c| {
        Ok((if c.k() > 1 { c.closest_pair()? } else { f64::INFINITY }, c.largest_diameter()?))
    })
}

/// The clusters' labels, and for each of the first `count` rows its weighted sum of distances to
/// each cluster. Give those rows a weight of 0 to keep them out of the clusters.
#[pyfunction]
pub fn cluster_sums<'py>(
    py: Python<'py>,
    input: Input,
    labels: LabelArray,
    count: usize,
    keywords: Keywords,
    run: Run,
) -> PyResult<(Vec<i64>, Vector<'py, f64>)> {
    let (names, sums) = keywords.call_on_one(
        py,
        (&input, &labels, run),
        ("silhouette", Needs::empty(), Cost::Quadratic),
        |c| Ok((c.partition.names.clone(), c.cluster_sums(count)?)),
    )?;
    Ok((names, sums.into_pyarray(py)))
}

/// `(origin, sizes, means, squares, scatters, least weight)`, with the tables as little-endian
/// doubles. Users pickle this, so a change needs a new format and a migration in `_summary.py`. The
/// origin is `None` for rows that were scaled to unit length.
type SummaryState<Table> = (Option<Vec<f64>>, Table, Table, Table, Table, f64);
/// `(spreads, overall spread, densities, silhouette)`.
type LookState = (Vec<f64>, f64, Vec<((u32, u32), [f64; 2])>, f64);

impl From<LookState> for SecondLook {
    fn from((spreads, overall_spread, counts, silhouette): LookState) -> Self {
        Self {
            spreads,
            overall_spread,
            densities: Densities { counts: counts.into_iter().collect() },
            silhouette,
        }
    }
}

impl From<SecondLook> for LookState {
    fn from(look: SecondLook) -> Self {
        (
            look.spreads,
            look.overall_spread,
            look.densities.counts.into_iter().collect(),
            look.silhouette,
        )
    }
}

#[pyfunction]
pub fn add_looks(looks: Vec<Option<LookState>>) -> Option<LookState> {
    looks.into_iter().flatten().map(SecondLook::from).reduce(SecondLook::plus).map(Into::into)
}

fn bytes<'py>(py: Python<'py>, tables: &[&[f64]]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, 8 * tables.iter().map(|table| table.len()).sum::<usize>(), |out| {
        let (values, out) = (tables.iter().copied().flatten(), out.as_chunks_mut().0);
        out.iter_mut().zip(values).for_each(|(out, value)| *out = value.to_le_bytes());
        Ok(())
    })
}

fn doubles(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect()
}

#[pyclass(frozen, module = "clusval_rs._clusval_rs")]
pub struct Summary(stats::Summary);

#[pymethods]
impl Summary {
    #[new]
    fn new(state: SummaryState<PyBackedBytes>, metric: &str) -> PyResult<Self> {
        let restore = || -> Result<_> {
            let (origin, sizes, means, squares, scatters, least_weight) = state;
            let [sizes, means, squares] = [sizes, means, squares].map(|table| doubles(&table));
            let (k, p) = (sizes.len(), means.len() / sizes.len().max(1));
            let fits = p > 0
                && [means.len(), squares.len()] == [k * p; 2]
                && [0, 8 * k * p * p].contains(&scatters.len());
            ensure!(
                fits && origin.as_ref().is_none_or(|origin| origin.len() == p),
                "the stored summary is damaged"
            );
            let frame = origin.map_or(Frame::Embedded(Metric::parse(metric, 2.0)?), Frame::Shifted);
            let scatters = scatters
                .chunks(8 * p * p)
                .map(|table| Matrix::from_vec(p, p, doubles(table)).into())
                .collect();
            Ok(stats::Summary {
                moments: Moments { frame, p, sizes, means, squares },
                scatters,
                least_weight,
            })
        };
        Ok(Self(restore()?))
    }

    fn state<'py>(&self, py: Python<'py>) -> PyResult<SummaryState<Bound<'py, PyBytes>>> {
        let Moments { sizes, means, squares, .. } = &self.0.moments;
        let [sizes, means, squares] = [sizes, means, squares].map(|table| bytes(py, &[table]));
        let scatters = Vec::from_iter(self.0.scatters.iter().map(|scatter| scatter.as_slice()));
        Ok((self.origin(), sizes?, means?, squares?, bytes(py, &scatters)?, self.0.least_weight))
    }

    fn origin(&self) -> Option<Vec<f64>> {
        if let Frame::Shifted(origin) = &self.0.moments.frame { Some(origin.clone()) } else { None }
    }

    /// The clusters' sizes, their means from the origin, and each feature's sums of squares.
    fn moments<'py>(&self, py: Python<'py>) -> [Vector<'py, f64>; 3] {
        let Moments { sizes, means, squares, .. } = &self.0.moments;
        [sizes, means, squares].map(|table| table.to_pyarray(py))
    }

    /// The labels that have rows in a batch, and its summary if there are any.
    #[staticmethod]
    fn of(
        py: Python,
        input: Input,
        labels: LabelArray,
        covariance: bool,
        keywords: Keywords,
        run: Run,
    ) -> PyResult<(Vec<i64>, Option<Self>)> {
        let cost = if covariance { Cost::Covariance } else { Cost::Linear };
        keywords.call_on_one(py, (&input, &labels, run), ("summary", Needs::empty(), cost), |c| {
            let summary = stats::Summary::new(c, covariance)?;
            Ok((c.partition.names.clone(), (c.k() > 0).then_some(Self(summary))))
        })
    }

    fn merged(&self, py: Python, other: &Self, places: Vec<usize>, run: Run) -> PyResult<Self> {
        let scatters = other.0.scatters.iter().map(|scatter| scatter.len()).sum::<usize>();
        let work = 2 * (self.0.moments.means.len() + other.0.moments.means.len() + scatters);
        call(py, run, work as f64, |job| self.0.merged(job, &other.0, &places).map(Self))
    }

    /// A batch's part of the second pass. Its labels are this summary's clusters, or −1 for none.
    /// `extras` ask for the overall spread, and for the densities.
    fn look(
        &self,
        py: Python,
        input: Input,
        labels: LabelArray,
        extras: (bool, bool),
        keywords: Keywords,
        run: Run,
    ) -> PyResult<LookState> {
        let look = keywords.call_on_one(
            py,
            (&input, &labels, run),
            ("summary", Needs::empty(), Cost::Centers),
            |c| {
                let partition = c.partition.within(&self.0.moments.sizes)?;
                self.0.look(
                    &Clustering::new(c.job, Some(c.data()?), partition, c.options, c.shared),
                    extras,
                )
            },
        )?;
        Ok(look.into())
    }

    /// `look` is the sum of the second pass, if there was one.
    fn score(
        &self,
        py: Python,
        names: Option<Vec<String>>,
        look: Option<LookState>,
        keywords: Option<Bound<PyDict>>,
        run: Run,
    ) -> PyResult<Named<Outcome>> {
        let (request, options) = (
            Request::new(Kind::Crisp, names.as_deref(), names.is_some())?,
            options(keywords.as_ref())?,
        );
        let look = look.map(SecondLook::from);
        let (moments, least) = (&self.0.moments, [self.0.least_weight]);
        let (k, p, with_scatters) = (moments.k(), moments.p, request.has(Cost::Covariance));
        let factors = if with_scatters { self.0.scatters.len() } else { 0 };
        let work = request.work(k, p)
            + request.work_on_gaps(|| k, p)
            + factors as f64 * Cost::Covariance.work(0, p);
        let cells = call(py, run, work, |job| {
            let partition = Partition::without_rows(
                &moments.sizes,
                Weights((least[0] < 1.0).then_some(&least)),
            );
            let shared = Shared::new(Needs::empty(), 0, None);
            let clustering = Clustering::new(job, None, partition, &options, &shared);
            self.0.supply(look.as_ref(), &clustering);
            if with_scatters {
                self.0.supply_scatters(&clustering)?;
            }
            index::score_clustering(&request, &clustering)
        })?;
        Ok(named(&request, cells, Outcome::from))
    }
}
