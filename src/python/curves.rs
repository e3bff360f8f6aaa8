//! The measures of a curve that knee detection reads.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::call::{Run, call};
use super::inputs::slice;
use super::results::Vector;
use crate::ensure;
use crate::error::Result;
use crate::stats::curves::Curve;

type Values<'py> = PyReadonlyArray1<'py, f64>;

fn measure<T: Send>(py: Python, x: Values, y: Values, task: fn(&Curve) -> T) -> PyResult<T> {
    let (x, y) = (slice(&x)?, slice(&y)?);
    call(py, Run::default(), 100.0 * x.len() as f64, |_| -> Result<T> {
        ensure!(x.len() == y.len() && x.len() >= 3, "a curve needs three points");
        Ok(task(&Curve { x, y }))
    })
}

#[pyfunction]
pub fn distance_from_power_law(py: Python, x: Values, y: Values) -> PyResult<f64> {
    measure(py, x, y, |curve| curve.distance_from_power_law())
}

/// The noise, and the corners of the lower hull that are deeper than it.
#[pyfunction]
pub fn noise_and_corners<'py>(
    py: Python<'py>,
    x: Values,
    y: Values,
) -> PyResult<(f64, Vector<'py, isize>)> {
    let (noise, corners) = measure(py, x, y, |curve| {
        let noise = curve.noise();
        (noise, curve.corners(noise))
    })?;
    Ok((noise, corners.into_iter().map(usize::cast_signed).collect::<Vec<_>>().into_pyarray(py)))
}
