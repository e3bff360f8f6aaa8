//! Two labelings against each other.

use foldhash::HashMap;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::call::{Run, call};
use super::inputs::{LabelArray, optional_slice, slice};
use super::scores::{Named, Outcome, Vector, named};
use crate::error::{Result, choice};
use crate::index::{self, Kind, Request};
use crate::stats::{Contingency, PairCounts};

/// Numbers the distinct rows of a table of bytes, which is how NumPy holds strings. Returns each
/// row's number, and the first row that has each.
#[pyfunction]
pub fn factorize<'py>(
    py: Python<'py>,
    bytes: PyReadonlyArray2<u8>,
) -> PyResult<(Vector<'py, i64>, Vec<usize>)> {
    let (width, bytes) = (bytes.shape()[1].max(1), slice(&bytes)?);
    let (mut seen, mut firsts) = (HashMap::default(), Vec::new());
    let mut code = |(row, text)| {
        *seen.entry(text).or_insert_with(|| {
            firsts.push(row);
            firsts.len() as i64 - 1
        })
    };
    let codes: Vec<i64> = py.detach(|| bytes.chunks(width).enumerate().map(&mut code).collect());
    Ok((codes.into_pyarray(py), firsts))
}

/// The same for a list of hashable objects, with the distinct ones in place of their first rows.
#[pyfunction]
pub fn factorize_objects<'py>(
    values: Bound<'py, PyList>,
) -> PyResult<(Vector<'py, i64>, Bound<'py, PyList>)> {
    let seen = PyDict::new(values.py());
    let code = |value: Bound<PyAny>| match seen.get_item(&value)? {
        Some(code) => code.extract(),
        None => seen.set_item(value, seen.len()).map(|()| seen.len() as i64 - 1),
    };
    let codes = values.iter().map(code).collect::<PyResult<Vec<i64>>>()?;
    Ok((codes.into_pyarray(values.py()), seen.keys()))
}

/// A contingency table.
#[pyclass(frozen, module = "clusval_rs._clusval_rs")]
pub struct Table {
    table: crate::stats::Table,
    run: Run,
}

type Cells<'py> = (Vector<'py, u32>, Vector<'py, u32>, Vector<'py, f64>);

impl Table {
    fn call<T: Send>(
        &self,
        py: Python,
        task: impl FnOnce(&Contingency) -> Result<T> + Send,
    ) -> PyResult<T> {
        let [height, width] = self.table.sizes.each_ref().map(Vec::len);
        call(py, self.run, 200.0 * height as f64 * width as f64, |job| {
            task(&Contingency::new(job, &self.table))
        })
    }
}

#[pymethods]
impl Table {
    #[new]
    fn new(
        py: Python,
        truth: LabelArray,
        predicted: LabelArray,
        weights: Option<PyReadonlyArray1<f64>>,
        run: Run,
    ) -> PyResult<Self> {
        let (truth, predicted, weights) =
            (truth.view()?, predicted.view()?, optional_slice(&weights)?);
        let table = call(py, run, 2.0 * truth.len() as f64, |job| {
            crate::stats::Table::new(job, truth, predicted, weights)
        })?;
        Ok(Self { table, run })
    }

    /// The row, the column and the count of each cell that is not empty.
    fn cells<'py>(&self, py: Python<'py>) -> Cells<'py> {
        let (rows, columns, counts): (Vec<_>, Vec<_>, Vec<_>) =
            self.table.cells.iter().copied().collect();
        (rows.into_pyarray(py), columns.into_pyarray(py), counts.into_pyarray(py))
    }

    /// The pairs together in neither, the prediction only, the truth only, and both.
    fn pair_counts(&self) -> [u128; 4] {
        let PairCounts { both, true_only, predicted_only, neither } = self.table.pair_counts();
        [neither, predicted_only, true_only, both]
    }

    fn score(&self, py: Python, names: Option<Vec<String>>) -> PyResult<Named<Outcome>> {
        let request = Request::new(Kind::External, names.as_deref(), true)?;
        Ok(named(
            &request,
            self.call(py, |table| index::score_external(&request, table))?,
            Outcome::from,
        ))
    }

    fn scaled_mutual_info(
        &self,
        py: Python,
        average_method: &str,
        adjusted: bool,
    ) -> PyResult<f64> {
        let mean = choice("average_method", average_method)?;
        self.call(py, |table| {
            if adjusted {
                index::adjusted_mutual_info(table, mean)
            } else {
                index::normalized_mutual_info(table, mean)
            }
        })
    }

    fn v_measure(&self, beta: f64) -> (f64, f64, f64) {
        index::v_measure(&self.table, beta).into()
    }
}
