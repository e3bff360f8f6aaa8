//! Indices of fuzzy partitions.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::{Run, call};
use super::inputs::{Input, Table, optional_slice};
use super::options::options;
use super::results::{Named, Outcome, named};
use crate::data::{Memberships, Weights};
use crate::distance::Dataset;
use crate::index::{self, Cost, Kind, Request};
use crate::runtime::Job;
use crate::stats::Fuzzy;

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
        let weights = Weights::new(weights, memberships.table.n)?;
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
    let reads_rows =
        request.entries.iter().any(|entry| entry.euclidean || entry.cost == Cost::Quadratic);
    let reading = (n * k) as f64;
    let cells = match input {
        Some(input) => input.call(
            py,
            run,
            |n, p| if reads_rows { request.work(n, p).max((n * p * k) as f64) } else { reading },
            |data| task(data.job, Some(data)),
        ),
        None => call(py, run, reading, |job| task(job, None)),
    };
    Ok(named(&request, cells?, Outcome::from))
}
