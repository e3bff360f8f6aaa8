//! What only the modules that stand in for other packages need.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::call::Run;
use super::inputs::{Input, LabelArray, slice};
use super::results::Vector;
use super::structure::search_work;
use crate::compat::{self, Method, Statistic, Ties, prim};
use crate::data::{Noise, Row, Weights};
use crate::ensure;
use crate::error::{Result, choice};
use crate::index::{Cost, Labelings};
use crate::runtime;
use crate::spatial;
use crate::stats::{Clustering, Needs, Options};

fn linear_work(n: usize, p: usize) -> f64 {
    (n * (10 + p)) as f64
}

fn quadratic_work(n: usize, p: usize) -> f64 {
    Cost::Quadratic.work(n, p)
}

/// Runs `task` on one labeling. `name` starts its errors.
fn on_clustering<T: Send>(
    py: Python,
    (input, labels, run): (Input, LabelArray, Run),
    (name, work): (&str, impl FnOnce(usize, usize) -> f64),
    task: impl FnOnce(&Clustering) -> Result<T> + Send,
) -> PyResult<T> {
    let (labels, options) = (&[labels.view()?], &Options::default());
    input.call(py, run, work, |data| {
        let (noise, weights) = (Noise::Cluster, Weights(None));
        let labelings = Labelings { data, labels, noise, weights, graph: None, options };
        // This costs nothing unless the task asks for the pairs.
        labelings.with_first(Needs::SUMS, task).map_err(|error| error.naming(name))
    })
}

/// For each cluster but noise: its score, separation, sparseness and stretch.
#[pyfunction]
pub fn dbcv_by_row(
    py: Python,
    input: Input,
    labels: LabelArray,
    dimension: Option<f64>,
    run: Run,
) -> PyResult<Vec<(f64, f64, f64, f64)>> {
    on_clustering(py, (input, labels, run), ("validity_index", quadratic_work), |c| {
        let terms = c.reachability_by_row(dimension)?;
        Ok(terms.iter().map(|r| (r.score(), r.separation, r.sparseness, r.stretch)).collect())
    })
}

/// Several statistics in one call, so that they share the means and the pairs.
#[pyfunction]
pub fn cluster_statistics<'py>(
    py: Python<'py>,
    input: Input,
    labels: LabelArray,
    names: Vec<String>,
    run: Run,
) -> PyResult<Vec<Vector<'py, f64>>> {
    let wanted: Vec<Statistic> =
        names.iter().map(|name| choice("statistic", name)).collect::<Result<_>>()?;
    let work = |n, p| wanted.iter().map(|each| each.cost().work(n, p)).fold(0.0, f64::max);
    let found: Vec<_> = on_clustering(py, (input, labels, run), ("the index", work), |c| {
        wanted.iter().map(|each| each.of(c)).collect()
    })?;
    Ok(found.into_iter().map(|values| values.into_pyarray(py)).collect())
}

/// Each cluster's sum of distances to its mean.
#[pyfunction]
pub fn radius_sums(py: Python, input: Input, labels: LabelArray, run: Run) -> PyResult<Vec<f64>> {
    on_clustering(py, (input, labels, run), ("cop", linear_work), |c| {
        Ok(c.spreads()?.iter().zip(&c.partition.sizes).map(|(mean, size)| mean * size).collect())
    })
}

/// Each cluster's diameter, and its least single and complete linkage to another.
#[pyfunction]
pub fn matrix_links(
    py: Python,
    input: Input,
    labels: LabelArray,
    run: Run,
) -> PyResult<Vec<(f64, f64, f64)>> {
    on_clustering(py, (input, labels, run), ("the linkages", |n, _| n as f64 * n as f64), |c| {
        Ok(c.matrix_links()?.iter().map(|l| (l.diameter, l.single, l.complete)).collect())
    })
}

/// The scatter term, the means, and the rows nearest to them.
#[pyfunction]
pub fn scatter_and_centers<'py>(
    py: Python<'py>,
    input: Input,
    labels: LabelArray,
    method: &str,
    run: Run,
) -> PyResult<(f64, Vector<'py, f64>, Vector<'py, Row>)> {
    let method: Method = choice("method", method)?;
    let (scatter, means, rows) =
        on_clustering(py, (input, labels, run), ("the scatter", linear_work), |c| {
            ensure!(c.k() > 1, "Only one cluster!");
            Ok((c.deviation_scatter(method)?, c.plain_means()?, c.central_rows()?))
        })?;
    Ok((scatter, means.into_pyarray(py), rows.into_pyarray(py)))
}

#[pyfunction]
pub fn density_between(
    py: Python,
    input: Input,
    labels: LabelArray,
    centers: PyReadonlyArray1<f64>,
    method: &str,
    run: Run,
) -> PyResult<f64> {
    let (centers, method) = (slice(&centers)?, choice("method", method)?);
    let work = |n, p| linear_work(n, p) + n as f64 * centers.len() as f64;
    on_clustering(py, (input, labels, run), ("S_Dbw", work), |c| c.density_between(centers, method))
}

#[pyfunction]
pub fn center_separation(py: Python, centers: Input, run: Run) -> PyResult<f64> {
    centers.call(py, run, quadratic_work, |centers| {
        compat::center_separation(centers).map_err(|error| error.naming("SD"))
    })
}

/// For each row after the first `count`, the nearest of those.
#[pyfunction]
pub fn nearest_rows(py: Python, input: Input, count: usize, run: Run) -> PyResult<Vec<Row>> {
    input.call(py, run, search_work, |data| {
        let found =
            spatial::nearest_rows(data, &Vec::from_iter(count as Row..data.n() as Row), count)?;
        Ok(found.into_iter().map(|found| found.0).collect())
    })
}

/// The lower and the higher row of the farthest pair.
#[pyfunction]
pub fn farthest_rows(py: Python, input: Input, run: Run) -> PyResult<(Row, Row)> {
    input.call(py, run, search_work, |data| {
        let floor = runtime::Bound::new(0.0);
        let pair = spatial::farthest_pair(data.job, data.space()?, &data.rows(), &floor)?;
        Ok(pair.map_or((0, 0), |pair| (pair.a, pair.b)))
    })
}

/// VAT's order and joining weights from a chosen row, with the oldest neighbour first under ties.
#[pyfunction]
pub fn vat_from<'py>(
    py: Python<'py>,
    input: Input,
    start: usize,
    run: Run,
) -> PyResult<(Vector<'py, Row>, Vector<'py, f64>)> {
    let joints = input.call(py, run, quadratic_work, |data| {
        ensure!(start < data.n(), "start is {start} but X has {} rows", data.n());
        let cores = vec![0.0; data.n()];
        prim(data.job, data.space()?, &data.rows(), &cores, start, Ties::OldestNeighbor)
    })?;
    let order: Vec<Row> = joints.iter().map(|joint| joint.at as Row).collect();
    let weights: Vec<f64> = joints[1..].iter().map(|joint| joint.weight).collect();
    Ok((order.into_pyarray(py), weights.into_pyarray(py)))
}
