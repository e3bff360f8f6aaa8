//! The clusterers that sweeps come with.

use fastrand::Rng;
use numpy::{IntoPyArray, PyReadonlyArray2, PyReadwriteArray1};
use pyo3::prelude::*;

use super::call::{Run, call};
use super::inputs::{Input, slice};
use super::results::Vector;
use crate::data::{Points, Values};
use crate::distance::Dataset;
use crate::ensure;
use crate::stats::{CMeans, KMeans, Mixture, Runs};

/// The flat centres, the labels and the sum of squares of the best of some runs, on one thread.
#[pyfunction]
pub fn kmeans<'py>(
    py: Python<'py>,
    input: Input,
    k: usize,
    runs: usize,
    tolerance: f64,
    seed: u64,
) -> PyResult<(Vector<'py, f64>, Vector<'py, i32>, f64)> {
    let task = |data: &Dataset| {
        let kmeans = KMeans::new(data.job, data.points()?, k)?;
        let centers = kmeans.best_of(runs, tolerance, seed)?;
        Ok((kmeans.nearest(&centers)?, centers))
    };
    let work = |n, p| (n * runs) as f64 * k as f64 * (10.0 + p as f64);
    let ((labels, squares), centers) = input.call(py, Run::ALONE, work, task)?;
    Ok((centers.into_pyarray(py), labels.into_pyarray(py), squares.iter().sum()))
}

/// The flat centres that k-means++ picks among the rows.
#[pyfunction]
pub fn kmeans_start<'py>(
    py: Python<'py>,
    input: Input,
    k: usize,
    seed: u64,
) -> PyResult<Vector<'py, f64>> {
    let task =
        |data: &Dataset| KMeans::new(data.job, data.points()?, k)?.start(&mut Rng::with_seed(seed));
    let work = |n, p| n as f64 * k as f64 * (3.0 + p as f64 / 4.0);
    Ok(input.call(py, Run::default(), work, task)?.centers.into_pyarray(py))
}

/// The mean log likelihood of the `held` rows, under the Gaussians that fit the other `rows` best.
/// Each row of `starts` holds flat centres. It takes one thread.
#[pyfunction]
pub fn held_out_likelihood(
    py: Python,
    rows: PyReadonlyArray2<f64>,
    held: PyReadonlyArray2<f64>,
    starts: PyReadonlyArray2<f64>,
) -> PyResult<f64> {
    let [p, other_p, width] = [&rows, &held, &starts].map(|array| array.as_array().ncols());
    let (rows, held, starts) = (slice(&rows)?, slice(&held)?, slice(&starts)?);
    call(py, Run::ALONE, (5 * rows.len() * starts.len()) as f64, |job| {
        ensure!(p > 0 && p == other_p && width % p == 0, "the features do not match");
        ensure!(!starts.is_empty(), "there is no start");
        let runs = |values| Points::new("X", Values::of(values, p)).map(|rows| Runs::new(&rows));
        Mixture::best_of(job, &runs(rows)?, starts.chunks(width))?.log_likelihood(job, &runs(held)?)
    })
}

/// Fuzzy c-means from these flat `centers`, in place. See [`CMeans::run`].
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
            CMeans { job: data.job, points, centers, memberships, m }.run(most, tolerance)
        },
    )
}
