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
    let text = |at: usize| Some((values[at].cast_exact::<PyString>().ok()?.to_string_lossy(), at));
    let mut texts = Vec::from_iter((0..values.len()).filter_map(text));
    // Their starts decide most comparisons, without a visit to each object.
    let start = |text: &str| {
        (0..16).fold(0, |start, at| start << 8 | u128::from(*text.as_bytes().get(at).unwrap_or(&0)))
    };
    texts.sort_by_cached_key(|text| start(&text.0));
    texts.chunk_by_mut(|a, b| start(&a.0) == start(&b.0)).for_each(<[_]>::sort_unstable);
    texts.into_iter().map(|text| text.1).collect()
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
