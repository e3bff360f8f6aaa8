//! Graphs, VAT, and what the tests of structure need.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray3, PyReadwriteArray1};
use pyo3::prelude::*;

use super::call::{Run, call};
use super::inputs::{CsrArrays, Input, slice};
use super::results::Vector;
use crate::data::Row;
use crate::distance::{Dataset, fill_square};
use crate::ensure;
use crate::error::{Result, choice};
use crate::graph::{Graph, Vat};
use crate::index::Cost;
use crate::runtime::{append, memory};
use crate::{spatial, stats};

pub fn search_work(n: usize, p: usize) -> f64 {
    Cost::Search.work(n, p)
}

fn check_rows(data: &Dataset, rows: &[Row]) -> Result<()> {
    ensure!(
        rows.iter().all(|&row| (row as usize) < data.n()),
        "a row number is beyond the {} rows of X",
        data.n()
    );
    Ok(())
}

/// The number of rows, the edges' ends in pairs, and their weights.
#[pyfunction]
pub fn graph<'py>(
    py: Python<'py>,
    input: Input,
    kind: &str,
    run: Run,
) -> PyResult<(usize, Vector<'py, i64>, Vector<'py, f64>)> {
    let kind = choice("kind", kind)?;
    let (n, ends, weights) = input.call(py, run, search_work, |data| {
        memory::probe(data.n().saturating_mul(200), "the working memory")?;
        let Graph(edges) = Graph::new(data, kind)?;
        let (mut ends, mut weights) = (
            memory::reserve(edges.len(), "the edges")?,
            memory::reserve(edges.len(), "the edges")?,
        );
        append(&mut ends, edges.len(), |at| [edges[at].a, edges[at].b].map(i64::from));
        append(&mut weights, edges.len(), |at| edges[at].weight);
        Ok((data.n(), ends.into_flattened(), weights))
    })?;
    Ok((n, ends.into_pyarray(py), weights.into_pyarray(py)))
}

#[pyfunction]
pub fn vat<'py>(
    py: Python<'py>,
    input: Input,
    run: Run,
) -> PyResult<(Vector<'py, u32>, Vector<'py, f64>)> {
    let Vat { order, weights } = input.call(py, run, search_work, |data| {
        memory::probe(data.n().saturating_mul(200), "the working memory")?;
        Vat::new(data)
    })?;
    Ok((order.into_pyarray(py), weights.into_pyarray(py)))
}

#[pyfunction]
pub fn vat_pixels(weights: PyReadonlyArray1<f64>, size: usize) -> PyResult<Vec<usize>> {
    Ok(Vat::pixels(slice(&weights)?, size))
}

/// Fills `out`, a flat square, with the distances among `rows`.
#[pyfunction]
pub fn distance_matrix(
    py: Python,
    input: Input,
    rows: PyReadonlyArray1<u32>,
    mut out: PyReadwriteArray1<f64>,
    run: Run,
) -> PyResult<()> {
    let (rows, out) = (slice(&rows)?, out.as_slice_mut()?);
    input.call(
        py,
        run,
        |_, p| (rows.len() * rows.len() * (8 + p) / 8) as f64,
        |data| {
            check_rows(data, rows)?;
            fill_square(data.job, data.space()?, rows, out)
        },
    )
}

/// Fills `out`, a flat square, with the iVAT matrix of the joining `weights`.
#[pyfunction]
pub fn minimax_matrix(
    py: Python,
    weights: PyReadonlyArray1<f64>,
    mut out: PyReadwriteArray1<f64>,
    run: Run,
) -> PyResult<()> {
    let (weights, out) = (slice(&weights)?, out.as_slice_mut()?);
    call(py, run, out.len() as f64, |job| Vat::minimax(job, weights, out))
}

#[pyfunction]
pub fn nearest_distances<'py>(
    py: Python<'py>,
    input: Input,
    queries: PyReadonlyArray1<u32>,
    count: usize,
    run: Run,
) -> PyResult<Vector<'py, f64>> {
    let queries = slice(&queries)?;
    let distances = input.call(
        py,
        run,
        |n, p| (n * (100 + queries.len() * p / 100)) as f64,
        |data| {
            check_rows(data, queries)?;
            Ok(Vec::from_iter(
                spatial::nearest_rows(data, queries, count)?.iter().map(|found| found.1),
            ))
        },
    );
    Ok(distances?.into_pyarray(py))
}

/// [`stats::agglomerate`] of each sample in a stack, one after the other.
#[pyfunction]
pub fn agglomerate<'py>(
    py: Python<'py>,
    samples: PyReadonlyArray3<f64>,
    run: Run,
) -> PyResult<Vector<'py, f64>> {
    let ((count, n, p), values) = (samples.as_array().dim(), slice(&samples)?);
    let merges = call(py, run, count as f64 * Cost::Search.work(n, p), |job| {
        ensure!(n > 1 && p > 0, "a sample needs two rows and a column");
        job.map(values.chunks(n * p), |rows| Ok(stats::agglomerate(job, rows, p)?.concat()))
    })?;
    Ok(merges.concat().into_pyarray(py))
}

#[pyfunction]
pub fn crowds_at_peaks(
    py: Python,
    input: Input,
    sizes: Vec<usize>,
    run: Run,
) -> PyResult<Vec<usize>> {
    input.call(py, run, search_work, |data| stats::crowds_at_peaks(data, &sizes))
}

#[pyfunction]
pub fn traded<'py>(
    py: Python<'py>,
    rows: CsrArrays,
    seed: u64,
) -> PyResult<(Vector<'py, u32>, Vector<'py, f64>)> {
    let csr = rows.view()?;
    let work = 100.0 * csr.values.len() as f64;
    let (columns, values) = call(py, Run::ALONE, work, |job| stats::traded(job, csr, seed))?;
    Ok((columns.into_pyarray(py), values.into_pyarray(py)))
}
