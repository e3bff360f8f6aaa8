//! Indices of crisp, fuzzy and hierarchical clusterings.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::{Run, call};
use super::inputs::{CsrArrays, Input, LabelArray, Table, optional_slice, slice};
use super::options::options;
use crate::data::{Labels, Linkage, Memberships, Weights};
use crate::distance::Dataset;
use crate::ensure;
use crate::error::{Error, Result, choice};
use crate::index::{self, Cell, Cost, Kind, Labelings, Request};
use crate::runtime::Job;
use crate::stats::{self, Clustering, Fuzzy, Needs};

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;
/// Each index's name, with its value or the reason why it has none.
pub type Named<T> = Vec<(&'static str, T)>;

#[derive(IntoPyObject)]
pub enum Outcome {
    Value(f64),
    Reason(String),
}

impl From<Cell> for Outcome {
    fn from(cell: Cell) -> Self {
        cell.map_or_else(Self::Reason, Self::Value)
    }
}

pub fn named<T, U>(request: &Request, results: Vec<T>, convert: impl FnMut(T) -> U) -> Named<U> {
    request.entries.iter().map(|entry| entry.name).zip(results.into_iter().map(convert)).collect()
}

/// `(noise, sample_weight, neighbors, options)`.
#[derive(FromPyObject)]
pub struct Keywords<'py>(
    pyo3::pybacked::PyBackedStr,
    Option<PyReadonlyArray1<'py, f64>>,
    Option<CsrArrays<'py>>,
    Option<Bound<'py, PyDict>>,
);

impl Keywords<'_> {
    fn call<T: Send>(
        &self,
        py: Python,
        (input, labels, run): (&Input, &[Labels], Run),
        work: impl FnOnce(usize, usize) -> f64,
        task: impl FnOnce(&Labelings) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (noise, weights) = (choice("noise", &self.0)?, optional_slice(&self.1)?);
        let (graph, options) =
            (self.2.as_ref().map(CsrArrays::view).transpose()?, &options(self.3.as_ref())?);
        input.call(py, run, work, |data| {
            task(&Labelings {
                data,
                labels,
                noise,
                weights: Weights::new(weights, data.n())?,
                graph,
                options,
            })
        })
    }

    /// Runs a task on one labeling. `name` starts its errors.
    pub fn call_on_one<T: Send>(
        &self,
        py: Python,
        (input, labels, run): (&Input, &LabelArray, Run),
        (name, needs, cost): (&str, Needs, Cost),
        task: impl FnOnce(&Clustering) -> Result<T> + Send,
    ) -> PyResult<T> {
        let work = |n, p| cost.work(n, p);
        self.call(py, (input, &[labels.view()?], run), work, |labelings| {
            labelings.with_first(needs, task).map_err(|error| error.naming(name))
        })
    }
}

#[pyfunction]
pub fn score(
    py: Python,
    input: Input,
    labelings: Vec<LabelArray>,
    names: Option<Vec<String>>,
    strict: bool,
    keywords: Keywords,
    run: Run,
) -> PyResult<Named<Vec<Outcome>>> {
    let request = Request::new(Kind::Crisp, names.as_deref(), strict)?;
    let labels = labelings.iter().map(LabelArray::view).collect::<PyResult<Vec<_>>>()?;
    let work = |n, p| request.work(n, p) * labels.len() as f64;
    let cells =
        keywords.call(py, (&input, &labels, run), work, |labelings| labelings.score(&request))?;
    Ok(named(&request, cells, |cells| cells.into_iter().map(Outcome::from).collect()))
}

#[pyfunction]
pub fn score_one(
    py: Python,
    input: Input,
    labels: LabelArray,
    name: &str,
    keywords: Keywords,
    run: Run,
) -> PyResult<f64> {
    let request = Request::new(Kind::Crisp, Some(&[name]), true)?;
    let task = |labelings: &Labelings| {
        labelings.score(&request)?.swap_remove(0).swap_remove(0).map_err(Error::Undefined)
    };
    keywords.call(py, (&input, &[labels.view()?], run), |n, p| request.work(n, p), task)
}

#[pyfunction]
pub fn silhouette_samples<'py>(
    py: Python<'py>,
    input: Input,
    labels: LabelArray,
    keywords: Keywords,
    run: Run,
) -> PyResult<Vector<'py, f64>> {
    let widths = keywords.call_on_one(
        py,
        (&input, &labels, run),
        ("silhouette", Needs::WIDTHS, Cost::Quadratic),
        |c| {
            c.require_counts()?;
            c.require_clusters(2)?;
            Ok(c.widths()?.to_vec())
        },
    );
    Ok(widths?.into_pyarray(py))
}

#[pyfunction]
pub fn dbcv_scores(
    py: Python,
    input: Input,
    labels: LabelArray,
    keywords: Keywords,
    run: Run,
) -> PyResult<(f64, Vec<(i64, f64)>)> {
    keywords.call_on_one(
        py,
        (&input, &labels, run),
        ("dbcv", Needs::empty(), Cost::Quadratic),
        index::dbcv_scores,
    )
}

type Described = (Vec<i64>, Vec<i64>, Named<Vec<f64>>);

#[pyfunction]
pub fn describe(
    py: Python,
    input: Input,
    labels: LabelArray,
    keywords: Keywords,
    run: Run,
) -> PyResult<Described> {
    let table = keywords.call_on_one(
        py,
        (&input, &labels, run),
        ("describe", Needs::WIDTHS | Needs::EXTREMES, Cost::Quadratic),
        index::describe,
    )?;
    Ok((table.labels, table.nearest, table.columns))
}

/// `(memberships, centers, A, sample_weight)`.
#[derive(FromPyObject)]
pub struct FuzzyArrays<'py>(
    Table<'py>,
    Option<Table<'py>>,
    Option<Table<'py>>,
    Option<PyReadonlyArray1<'py, f64>>,
);

#[pyfunction]
pub fn score_fuzzy(
    py: Python,
    input: Option<Input>,
    arrays: FuzzyArrays,
    names: Option<Vec<String>>,
    strict: bool,
    keywords: Option<Bound<PyDict>>,
    run: Run,
) -> PyResult<Named<Outcome>> {
    let (request, options) =
        (Request::new(Kind::Fuzzy, names.as_deref(), strict)?, options(keywords.as_ref())?);
    let (values, weights) = (arrays.0.values()?, optional_slice(&arrays.3)?);
    let centers = arrays.1.as_ref().map(|table| table.points("centers")).transpose()?;
    let norm = arrays.2.as_ref().map(|table| table.points("A")).transpose()?;
    let task = |job: &Job, data: Option<&Dataset>| {
        let memberships = Memberships::new(job, values, data.map(Dataset::n))?;
        let weights = Weights::new(weights, memberships.0.n)?;
        index::score_fuzzy(
            &request,
            &Fuzzy::new(
                job,
                data,
                &memberships,
                centers.as_ref(),
                norm.as_ref(),
                weights,
                &options,
            )?,
        )
    };
    let (n, k) = arrays.0.points("memberships").map(|table| (table.n, table.p))?;
    let cells = match input {
        Some(input) => input.call(
            py,
            run,
            |n, p| request.work(n, p).max((n * p * k) as f64),
            |data| task(data.job, Some(data)),
        ),
        None => call(py, run, (4 * n * k) as f64, |job| task(job, None)),
    };
    Ok(named(&request, cells?, Outcome::from))
}

#[pyfunction]
pub fn score_hierarchy<'py>(
    py: Python<'py>,
    input: Input,
    linkage: PyReadonlyArray2<f64>,
    names: Option<Vec<String>>,
    keywords: Option<Bound<PyDict>>,
    run: Run,
) -> PyResult<Named<Vector<'py, f64>>> {
    let (request, options) =
        (Request::new(Kind::Hierarchy, names.as_deref(), true)?, options(keywords.as_ref())?);
    let linkage = slice(&linkage)?;
    let task = |data: &Dataset| {
        index::score_hierarchy(&request, data, &Linkage::new(linkage, data.n())?, &options)
    };
    let columns = input.call(py, run, |n, p| (n * (200 + p)) as f64, task)?;
    Ok(named(&request, columns, |column| column.into_pyarray(py)))
}

#[pyfunction]
pub fn cophenetic_correlation(
    py: Python,
    input: Input,
    linkage: PyReadonlyArray2<f64>,
    run: Run,
) -> PyResult<f64> {
    let linkage = slice(&linkage)?;
    input.call(
        py,
        run,
        |n, p| Cost::Quadratic.work(n, p),
        |data| {
            stats::cophenetic_correlation(data, &Linkage::new(linkage, data.n())?)
                .map_err(|error| error.naming("cophenetic_correlation"))
        },
    )
}

/// Fuzzy c-means from these flat `centers`, in place. See [`stats::CMeans::run`].
#[pyfunction]
pub fn cmeans(
    py: Python,
    input: Input,
    mut centers: PyReadwriteArray1<f64>,
    mut memberships: PyReadwriteArray1<f64>,
    m: f64,
    most: usize,
    tolerance: f64,
) -> PyResult<Option<usize>> {
    let (centers, memberships) = (centers.as_slice_mut()?, memberships.as_slice_mut()?);
    let cells = memberships.len();
    input.call(
        py,
        Run::default(),
        |_, p| (cells * (most.min(20) + 1)) as f64 * (3.0 + p as f64 / 8.0),
        |data| {
            let points = data.points()?;
            ensure!(
                centers.len() * points.n == cells * points.p,
                "X has {} features, unlike the centres",
                points.p
            );
            stats::CMeans { job: data.job, points, centers, memberships, m }.run(most, tolerance)
        },
    )
}
