//! Indices of crisp and hierarchical clusterings.

use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::Run;
use super::inputs::{Input, LabelArray, slice};
use super::keywords::Keywords;
use super::options::options;
use super::results::{Named, Outcome, Vector, named};
use crate::data::Linkage;
use crate::distance::Dataset;
use crate::error::Error;
use crate::index::{self, Cost, Kind, Labelings, Request};
use crate::stats::{self, Needs};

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
    let work = |_, p| labels.iter().map(|labels| request.work_on(labels, p)).sum();
    let cells =
        keywords.call(py, (&input, &labels, run), work, |labelings| labelings.score(&request))?;
    Ok(named(&request, cells, |cells| cells.into_iter().map(Outcome::from).collect()))
}

#[pyfunction]
pub fn score_one(
    py: Python,
    name: &str,
    input: Input,
    labels: LabelArray,
    keywords: Keywords,
    run: Run,
) -> PyResult<f64> {
    let request = Request::new(Kind::Crisp, Some(&[name]), true)?;
    let task = |labelings: &Labelings| {
        labelings.score(&request)?.swap_remove(0).swap_remove(0).map_err(Error::Undefined)
    };
    let labels = labels.view()?;
    keywords.call(py, (&input, &[labels], run), |_, p| request.work_on(&labels, p), task)
}

#[pyfunction]
pub fn silhouette_samples<'py>(
    py: Python<'py>,
    input: Input,
    labels: LabelArray,
    keywords: Keywords,
    run: Run,
) -> PyResult<Vector<'py, f64>> {
    let work = |n, p| Cost::Quadratic.work(n, p);
    let widths =
        keywords.call(py, (&input, &[labels.view()?], run), work, index::silhouette_samples);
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
    let work = |n, p| Cost::Quadratic.work(n, p);
    let table = keywords.call(py, (&input, &[labels.view()?], run), work, index::describe)?;
    Ok((table.labels, table.nearest, table.columns))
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
