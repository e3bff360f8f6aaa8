//! What calls return.

use numpy::PyArray1;
use pyo3::prelude::*;

use crate::index::{Cell, Request};

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;
/// Each index's name, with its value or the reason why it has none.
pub type Named<T> = Vec<(&'static str, T)>;

#[derive(IntoPyObject)]
pub enum Outcome {
    Value(f64),
    Reason(String),
}

impl From<Cell> for Outcome {
    fn from(cell: Cell) -> Self {
        cell.map_or_else(Self::Reason, Self::Value)
    }
}

pub fn named<T, U>(request: &Request, results: Vec<T>, convert: impl FnMut(T) -> U) -> Named<U> {
    request.entries.iter().map(|entry| entry.name).zip(results.into_iter().map(convert)).collect()
}
