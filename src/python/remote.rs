//! Distances that a Python function computes, block by block.

use std::sync::{Arc, OnceLock};

use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::data::Row;
use crate::distance::{Accuracy, Panel, Space, stride};
use crate::error::{Error, Result};

pub struct Remote {
    /// From the numbers of some rows and columns to their block of distances.
    block: Py<PyAny>,
    pub n: usize,
    pub p: usize,
    failure: OnceLock<Error>,
}

impl Remote {
    pub fn new(block: &Bound<PyAny>) -> PyResult<Self> {
        let (n, p) = block.getattr("shape")?.extract()?;
        Ok(Self { block: block.clone().unbind(), n, p, failure: OnceLock::new() })
    }

    fn fetch(&self, rows: &[Row], columns: &[Row], out: &mut [f64]) -> Result<()> {
        self.check()?;
        let fetched = Python::attach(|py| -> PyResult<()> {
            let block = self
                .block
                .bind(py)
                .call1((PyArray1::from_slice(py, rows), PyArray1::from_slice(py, columns)))?;
            let block: PyReadonlyArray2<f64> = block.extract()?;
            for (line, out) in
                block.as_array().rows().into_iter().zip(out.chunks_mut(stride(columns.len())))
            {
                out.iter_mut().zip(line).for_each(|(out, &distance)| *out = distance);
            }
            Ok(())
        });
        fetched
            .map_err(|error| self.failure.get_or_init(|| Error::Callback(Arc::new(error))).clone())
    }
}

impl Space for Remote {
    fn distance(&self, i: Row, j: Row) -> f64 {
        let mut distance = [0.0];
        self.fetch(&[i], &[j], &mut distance).map_or(0.0, |()| distance[0])
    }

    fn distances(&self, row: Row, others: &[Row], out: &mut [f64]) {
        if !others.is_empty() && self.fetch(&[row], others, out).is_err() {
            out.fill(0.0);
        }
    }

    fn panel<'s>(&'s self, columns: &'s [Row], _: Accuracy) -> Box<dyn Panel + 's> {
        Box::new((self, columns))
    }

    fn block_len(&self) -> usize {
        480
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

impl Panel for (&Remote, &[Row]) {
    fn fill_after(&mut self, _skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        self.0.fetch(rows, self.1, out)
    }
}
