//! Two labelings against each other.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use super::call::{Run, call};
use super::inputs::{LabelArray, optional_slice};
use super::results::{Named, Outcome, Vector, named};
use crate::error::{Error, Result, choice};
use crate::index::{self, Cell, Kind, Request};
use crate::stats::{Contingency, PairCounts};

/// A contingency table.
#[pyclass(frozen, module = "clusval_rs._clusval_rs")]
pub struct Table {
    table: crate::stats::Table,
    run: Run,
}

type Cells<'py> = (Vector<'py, isize>, Vector<'py, isize>, Vector<'py, f64>);

impl Table {
    /// Only the mean over shuffles visits the empty cells too.
    fn call<T: Send>(
        &self,
        py: Python,
        shuffles: bool,
        task: impl FnOnce(&Contingency) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (height, width) = self.shape();
        let cells = if shuffles {
            10.0 * height as f64 * width as f64
        } else {
            self.table.cells.len() as f64
        };
        call(py, self.run, 20.0 * cells, |job| task(&Contingency::new(job, &self.table)))
    }

    fn values(&self, py: Python, request: &Request) -> PyResult<Vec<Cell>> {
        let shuffles = request.entries.iter().any(|entry| entry.name == "adjusted_mutual_info");
        self.call(py, shuffles, |table| index::score_external(request, table))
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
        let table = call(py, run, truth.len() as f64, |job| {
            crate::stats::Table::new(job, truth, predicted, weights)
        })?;
        Ok(Self { table, run })
    }

    #[staticmethod]
    fn given(py: Python, counts: super::inputs::Table) -> PyResult<Self> {
        let (counts, run) = (counts.points("contingency")?, Run::default());
        let work = 4.0 * counts.n as f64 * counts.p as f64;
        Ok(Self {
            table: call(py, run, work, |job| crate::stats::Table::given(job, &counts))?,
            run,
        })
    }

    fn shape(&self) -> (usize, usize) {
        self.table.sizes.each_ref().map(Vec::len).into()
    }

    /// The row, the column and the count of each cell that is not empty.
    fn cells<'py>(&self, py: Python<'py>) -> Cells<'py> {
        let (rows, columns, counts): (Vec<_>, Vec<_>, Vec<_>) = self
            .table
            .cells
            .iter()
            .map(|cell| (cell.0 as isize, cell.1 as isize, cell.2))
            .collect();
        (rows.into_pyarray(py), columns.into_pyarray(py), counts.into_pyarray(py))
    }

    /// The pairs together in neither, the prediction only, the truth only, and both.
    fn pair_counts(&self) -> [u128; 4] {
        let PairCounts { both, true_only, predicted_only, neither } = self.table.pair_counts();
        [neither, predicted_only, true_only, both]
    }

    fn score(&self, py: Python, names: Option<Vec<PyBackedStr>>) -> PyResult<Named<Outcome>> {
        let request = Request::new(Kind::External, names.as_deref(), true)?;
        Ok(named(&request, self.values(py, &request)?, Outcome::from))
    }

    fn score_one(&self, py: Python, name: &str) -> PyResult<f64> {
        let request = Request::new(Kind::External, Some(&[name]), true)?;
        Ok(self.values(py, &request)?.swap_remove(0).map_err(Error::Undefined)?)
    }

    fn scaled_mutual_info(
        &self,
        py: Python,
        average_method: &str,
        adjusted: bool,
    ) -> PyResult<f64> {
        let mean = choice("average_method", average_method)?;
        self.call(py, adjusted, |table| {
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
