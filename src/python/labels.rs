//! Numbers for labels of any type.

use foldhash::HashMap;
use numpy::{IntoPyArray, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::inputs::{LabelArray, slice};
use super::results::Vector;
use crate::data::Encoded;
use crate::runtime::Job;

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

/// The places of the strings among some objects, in their order.
#[pyfunction]
pub fn order_texts(values: Vec<Bound<PyAny>>) -> Vec<usize> {
    let key = |at: usize| {
        let text = values[at].cast_exact::<PyString>().ok()?.to_string_lossy();
        // The starts decide most comparisons, without a visit to each object.
        let start = std::array::from_fn(|byte| *text.as_bytes().get(byte).unwrap_or(&0));
        Some((u128::from_be_bytes(start), text, at))
    };
    let mut keys = Vec::from_iter((0..values.len()).filter_map(key));
    keys.sort_unstable();
    keys.into_iter().map(|key| key.2).collect()
}

/// The distinct whole numbers in rising order, how often each occurs, and each row's place among them.
#[pyfunction]
pub fn distinct<'py>(
    py: Python<'py>,
    labels: LabelArray,
) -> PyResult<(Vec<i64>, Vec<usize>, Vector<'py, u32>)> {
    let labels = labels.view()?;
    let Encoded { codes, names, sizes } = py.detach(|| labels.encode(&Job::default()))?;
    Ok((names, sizes, codes.into_pyarray(py)))
}
