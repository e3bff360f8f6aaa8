//! The keywords that say how to take a labeling.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::Run;
use super::inputs::{GraphArrays, Input, LabelArray, optional_slice};
use super::options::options;
use crate::data::{Adjacency, Labels, Weights};
use crate::error::{Result, choice};
use crate::index::{Cost, Labelings};
use crate::stats::{Clustering, Needs};

/// `(noise, sample_weight, neighbors, options)`.
#[derive(FromPyObject)]
pub struct Keywords<'py>(
    pyo3::pybacked::PyBackedStr,
    Option<PyReadonlyArray1<'py, f64>>,
    Option<GraphArrays<'py>>,
    Option<Bound<'py, PyDict>>,
);

impl Keywords<'_> {
    pub fn call<T: Send>(
        &self,
        py: Python,
        (input, labels, run): (&Input, &[Labels], Run),
        work: impl FnOnce(usize, usize) -> f64,
        task: impl FnOnce(&Labelings) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (noise, weights) = (choice("noise", &self.0)?, optional_slice(&self.1)?);
        let (graph, options) =
            (self.2.as_ref().map(GraphArrays::view).transpose()?, &options(self.3.as_ref())?);
        input.call(py, run, work, |data| {
            task(&Labelings {
                data,
                labels,
                noise,
                weights: Weights::new(weights, data.n())?,
                graph: graph.map(|parts| Adjacency::new(parts, data.n())).transpose()?,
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
