//! NumPy arrays, borrowed in place for the length of a call.

use ndarray::{Ix1, Ix2};
use numpy::{
    Element, PyArray, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn,
};
use numpy::{PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use super::call::{Run, call};
use super::remote::Remote;
use crate::data::{Block, Csr, Dissimilarities, Labels, Points, Values};
use crate::distance::{Dataset, Metric, Source, Whitening};
use crate::error::Result;
use crate::runtime::memory;

/// The array, if it has this element type and dimension. Unlike `extract`, a miss builds no error.
fn borrow<'py, T: Element, D: ndarray::Dimension>(
    object: &Bound<'py, PyAny>,
) -> Option<PyReadonlyArray<'py, T, D>> {
    object.cast::<PyArray<T, D>>().ok()?.try_readonly().ok()
}

/// The same for an aligned array that is of no subclass, which could hide a mask.
fn plain<'a, 'py, T: Element, D: ndarray::Dimension>(
    object: &'a Bound<'py, PyAny>,
) -> Option<&'a Bound<'py, PyArray<T, D>>> {
    object.cast_exact::<PyArray<T, D>>().ok().filter(|array| array.is_aligned())
}

/// Whether it is a dense [`Table`] as it is. Asked in Python, that takes a tenth of a small call.
#[pyfunction]
pub fn is_table(object: &Bound<PyAny>) -> bool {
    plain::<f64, Ix2>(object).is_some() || plain::<f32, Ix2>(object).is_some()
}

/// Whether it is a [`LabelArray`] as it is.
#[pyfunction]
pub fn is_codes(object: &Bound<PyAny>) -> bool {
    plain::<i64, Ix1>(object).is_some_and(|array| array.is_c_contiguous())
        || plain::<i32, Ix1>(object).is_some_and(|array| array.is_c_contiguous())
}

/// The elements of a C-ordered array. NumPy's `as_slice` would take Fortran order too.
pub fn slice<'a, T: Element, D: ndarray::Dimension>(
    array: &'a PyReadonlyArray<T, D>,
) -> PyResult<&'a [T]> {
    if !array.is_c_contiguous() {
        return Err(PyTypeError::new_err("expected a C-contiguous array"));
    }
    Ok(array.as_slice()?)
}

pub fn optional_slice<'a>(array: &'a Option<PyReadonlyArray1<f64>>) -> PyResult<Option<&'a [f64]>> {
    array.as_ref().map(slice).transpose()
}

/// `(p, values, columns, starts)`.
#[derive(FromPyObject)]
pub struct CsrArrays<'py>(
    usize,
    PyReadonlyArray1<'py, f64>,
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, usize>,
);

impl CsrArrays<'_> {
    pub fn view(&self) -> PyResult<Csr<'_>> {
        Ok(Csr::new(self.0, slice(&self.1)?, slice(&self.2)?, slice(&self.3)?)?)
    }
}

/// The same for a graph of neighbours, in either precision.
#[derive(FromPyObject)]
pub struct GraphArrays<'py>(
    usize,
    Entries<'py>,
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, usize>,
);

#[derive(FromPyObject)]
enum Entries<'py> {
    Double(PyReadonlyArray1<'py, f64>),
    Single(PyReadonlyArray1<'py, f32>),
}

impl GraphArrays<'_> {
    pub fn view(&self) -> PyResult<(usize, Block<'_>, &[u32], &[usize])> {
        let entries = match &self.1 {
            Entries::Double(entries) => Block::Double(slice(entries)?),
            Entries::Single(entries) => Block::Single(slice(entries)?),
        };
        Ok((self.0, entries, slice(&self.2)?, slice(&self.3)?))
    }
}

/// A table of numbers.
pub enum Table<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
    Sparse(CsrArrays<'py>),
}

impl<'py> FromPyObject<'_, 'py> for Table<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let dense = borrow(&object).map(Self::Double).or_else(|| borrow(&object).map(Self::Single));
        dense.map_or_else(|| Ok(Self::Sparse(object.extract()?)), Ok)
    }
}

impl Table<'_> {
    pub fn values(&self) -> PyResult<Values<'_>> {
        Ok(match self {
            Self::Single(array) => Values::Single(array.as_array()),
            Self::Double(array) => Values::Double(array.as_array()),
            Self::Sparse(arrays) => Values::Sparse(arrays.view()?),
        })
    }

    pub fn points(&self, name: &'static str) -> PyResult<Points<'_>> {
        Ok(Points::new(name, self.values()?)?)
    }
}

pub enum LabelArray<'py> {
    Narrow(PyReadonlyArray1<'py, i32>),
    Wide(PyReadonlyArray1<'py, i64>),
}

impl<'py> FromPyObject<'_, 'py> for LabelArray<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = borrow(&object).map(Self::Wide).or_else(|| borrow(&object).map(Self::Narrow));
        array.ok_or_else(|| PyTypeError::new_err("expected a vector of int32 or int64"))
    }
}

impl LabelArray<'_> {
    pub fn view(&self) -> PyResult<Labels<'_>> {
        Ok(match self {
            Self::Narrow(array) => Labels::Narrow(slice(array)?),
            Self::Wide(array) => Labels::Wide(slice(array)?),
        })
    }
}

/// `(rows, root, images, errors)`.
#[derive(FromPyObject)]
pub struct WhiteningArrays<'py>(
    Table<'py>,
    PyReadonlyArray1<'py, f64>,
    Table<'py>,
    PyReadonlyArray1<'py, f64>,
);

/// Data with its metric, from `(values, metric, Minkowski's exponent)`.
pub enum Input<'py> {
    Points(Table<'py>, Metric),
    Single(PyReadonlyArrayDyn<'py, f32>),
    Double(PyReadonlyArrayDyn<'py, f64>),
    Whitened(Box<WhiteningArrays<'py>>, Metric),
    Incomplete(Table<'py>),
    Remote(Remote),
}

impl<'py> FromPyObject<'_, 'py> for Input<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (values, metric, exponent): (Bound<PyAny>, PyBackedStr, f64) = object.extract()?;
        Ok(match &*metric {
            "precomputed" => borrow(&values).map_or_else(
                || values.extract().map(Self::Double),
                |single| Ok(Self::Single(single)),
            )?,
            "whitened" => {
                Self::Whitened(Box::new(values.extract()?), Metric::parse("minkowski", exponent)?)
            }
            "nan_euclidean" => Self::Incomplete(values.extract()?),
            "remote" => Self::Remote(Remote::new(&values)?),
            name => Self::Points(values.extract()?, Metric::parse(name, exponent)?),
        })
    }
}

impl Input<'_> {
    fn source(&self) -> PyResult<Source<'_>> {
        Ok(match self {
            Self::Points(table, metric) => Source::Points(table.points("X")?, *metric),
            Self::Single(matrix) => {
                Source::Single(Dissimilarities::new(slice(matrix)?, matrix.shape())?)
            }
            Self::Double(matrix) => {
                Source::Double(Dissimilarities::new(slice(matrix)?, matrix.shape())?)
            }
            Self::Whitened(arrays, norm) => Source::Whitened(Whitening {
                rows: arrays.0.points("X")?,
                norm: *norm,
                root: slice(&arrays.1)?,
                images: arrays.2.points("the whitened X")?,
                errors: slice(&arrays.3)?,
            }),
            Self::Incomplete(table) => Source::Incomplete(table.points("X")?),
            Self::Remote(remote) => Source::Remote { space: remote, n: remote.n, p: remote.p },
        })
    }

    /// Runs `task` on the data. `work` estimates its nanoseconds from n and p.
    pub fn call<T: Send>(
        &self,
        py: Python,
        run: Run,
        work: impl FnOnce(usize, usize) -> f64,
        task: impl FnOnce(&Dataset) -> Result<T> + Send,
    ) -> PyResult<T> {
        let source = self.source()?;
        let work = if let Self::Remote(_) = self {
            f64::INFINITY
        } else {
            work(source.n(), source.p().unwrap_or(64))
        };
        call(py, run, work, |job| {
            memory::probe(source.n().saturating_mul(16), "the working memory")?;
            let data = Dataset::new(job, source);
            let result = task(&data);
            data.check().and(result)
        })
    }
}

/// Checks all the values, for callers that go on with a sample of them.
#[pyfunction]
pub fn validate(py: Python, input: Input, run: Run) -> PyResult<()> {
    input.call(
        py,
        run,
        |n, p| (n * p) as f64,
        |data| match data.points() {
            Ok(points) => points.magnitude(data.job).map(drop),
            Err(_) => data.space().map(drop),
        },
    )
}
