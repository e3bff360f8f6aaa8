"""Tables of numbers, as users hold them, into what the core reads. It checks the values."""

import numbers
import sys
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _clusval_rs as core
from ._frames import column_names
from ._types import Data, Floats, RandomState

#: What an array of objects may hold.
NUMBERS = numbers.Real | Decimal | np.bool_

#: `(p, values, columns, starts)`.
type Csr = tuple[int, NDArray[Any], NDArray[np.uint32], NDArray[np.uintp]]


def is_sparse(values: Data) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(values))


def is_dask(values: Data) -> bool:
    return hasattr(type(values), "__dask_graph__") and values.__dask_graph__() is not None


def is_missing(value: object) -> bool:
    """None, NaN, NaT or pandas' NA, which alone compares to itself as neither true nor false."""
    differs = value != value
    return value is None or not isinstance(differs, bool | np.bool_) or bool(differs)


def reject_masked(values: Data, name: str) -> None:
    """Refuses what `np.asarray` would spoil: it drops a mask, and collects Dask's blocks."""
    if is_dask(values):
        raise TypeError(
            f"{name} is a Dask collection, which this call would have to gather in one place. "
            "Pass a Dask X to clusval_rs.score, or call .compute() first"
        )
    masked = sys.modules.get("numpy.ma")
    if masked is not None and masked.isMaskedArray(values) and masked.is_masked(values):
        raise ValueError(f"{name} is masked at {_place(np.argwhere(values.mask)[0])}")


def as_floats(values: Data, name: str) -> NDArray[Any]:
    """An array of float32 or float64, which is the user's own memory where it is that already."""
    reject_masked(values, name)
    given = values
    if hasattr(values, "iloc") and values.ndim == 2:
        # Left to itself, pandas makes objects of mixed or nullable columns.
        dtypes = set(values.dtypes.to_numpy())
        kinds = {dtype.kind for dtype in dtypes}
        if len(kinds) == 1 and all(isinstance(dtype, np.dtype) for dtype in dtypes):
            values = values.to_numpy()
        elif kinds <= set("biuf"):
            values = values.to_numpy(np.float64, na_value=np.nan)
    try:
        array = np.asarray(values)
        if array.dtype == object and array.ndim == 1 and all(map(_is_row, array)):
            array = np.asarray(array.tolist())  # A column of embeddings.
    except ValueError as error:
        raise ValueError(f"{name} has rows of different lengths") from error
    if array.dtype.kind not in "biuf":
        if array.dtype.kind in "US":  # NumPy makes text of a whole list that has some.
            array = np.asarray(values, dtype=object)
        return _from_objects(array, name, column_names(given))
    single = array.dtype.kind == "f" and array.itemsize == 4
    return array.astype(np.float32 if single else np.float64, copy=not array.flags.aligned)


def as_table(values: Data, name: str = "X") -> Any:
    """A two-dimensional array of floats, or the parts of a CSR matrix."""
    if core.is_table(values):
        return values
    if is_sparse(values):
        return as_csr(values, name)
    array = as_floats(values, name)
    if array.ndim != 2:
        hint = f". For one feature, pass np.reshape({name}, (-1, 1))" if array.ndim == 1 else ""
        raise ValueError(f"{name} has shape {array.shape}; expected rows and columns{hint}")
    return array


def as_dense(X: Data, name: str = "X") -> NDArray[Any]:
    table = as_table(X, name)
    if not isinstance(table, np.ndarray):
        raise TypeError(f"{name} is sparse; expected dense rows")
    return table


def as_rows(values: Data, name: str = "X") -> Any:
    """An array or a CSR matrix of floats, from which rows can be picked."""
    if not is_sparse(values):
        return as_table(values, name)
    csr = values.tocsr()
    return csr.astype(as_floats(csr.data[:0], name).dtype, copy=False)


def as_canonical(matrix: Data, name: str, *, keep_zeros: bool = False) -> Any:
    """A CSR matrix with rising columns in each row.

    Stored zeros would make copies of a row differ, but among distances they are edges.
    """
    csr = _by_rows(matrix, name)
    if not (csr.has_canonical_format and (keep_zeros or csr.data.all())):
        csr = csr.copy()
        csr.sum_duplicates()
        if not keep_zeros:
            csr.eliminate_zeros()
    return csr


def as_csr(matrix: Data, name: str) -> Csr:
    """The parts of that, as the core takes them."""
    return _parts(as_canonical(matrix, name), name, np.float64)


def as_graph(neighbors: Data) -> Csr | None:
    """The core takes its rows in any order, and in either precision."""
    if neighbors is None:
        return None
    if not is_sparse(neighbors):
        raise TypeError(f"neighbors is a {type(neighbors).__name__}; expected a sparse matrix")
    return _parts(_by_rows(neighbors, "neighbors"), "neighbors")


def without_empty_columns(rows: Any) -> tuple[Any, NDArray[np.intp]]:
    """An array or a CSR matrix in the columns that it uses, and those. The first always stays."""
    is_used = np.zeros(rows.shape[1], bool)
    is_used[:1] = is_used[rows.indices if is_sparse(rows) else rows.any(axis=0)] = True
    used = np.flatnonzero(is_used)
    return rows if len(used) == rows.shape[1] else rows[:, used], used


def as_weights(sample_weight: Data) -> Floats | None:
    if sample_weight is None:
        return None
    weights = as_floats(sample_weight, "sample_weight")
    if weights.shape not in ((weights.size,), (weights.size, 1)):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected one for each row")
    return np.ascontiguousarray(weights.ravel(), dtype=np.float64)


def as_count(value: object, name: str, low: int = 1, high: float = np.inf) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise TypeError(f"{name} is {value!r}; expected a whole number")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} is {value}; expected from {low} to {high}")
    return int(value)


def as_generator(random_state: RandomState) -> np.random.Generator:
    """As in scikit-learn, None draws on NumPy's global state."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng((random_state or np.random).randint(2**31 - 1))
    return np.random.default_rng(random_state)


def _by_rows(matrix: Data, name: str) -> Any:
    if matrix.ndim != 2 or matrix.shape[1] >= 2**32 - 1:
        raise ValueError(f"{name} has shape {matrix.shape}; expected rows, and under 2³² columns")
    return matrix.tocsr()


def _parts(csr: Any, name: str, dtype: Any = None) -> Csr:
    values = np.ascontiguousarray(as_floats(csr.data, name), dtype)
    columns = np.ascontiguousarray(csr.indices, np.int32).view(np.uint32)
    return csr.shape[1], values, columns, csr.indptr.astype(np.uintp)


def _is_row(value: object) -> bool:
    return isinstance(value, np.ndarray | list | tuple)


def _place(index: Any, columns: Any = None) -> str:
    column = index[1] if len(index) > 1 and columns is None else None
    if len(index) > 1 and columns is not None:
        column = repr(columns[index[1]])
    return f"row {index[0]}" + ("" if column is None else f", column {column}")


def _from_objects(array: NDArray[Any], name: str, columns: Any) -> Floats:
    if array.ndim == 0 or array.dtype.kind != "O":
        kind = type(array.item()).__name__ if array.ndim == 0 else array.dtype
        raise TypeError(f"{name} is of type {kind}; expected a table of real numbers")
    kinds = set(map(type, array.ravel("K")))
    others = {kind for kind in kinds if not issubclass(kind, NUMBERS)}
    for index, value in np.ndenumerate(array) if others else ():
        if type(value) not in others:
            continue
        place = _place(index, columns)
        if np.ndim(value) == 0 and is_missing(value):
            raise ValueError(f"{name} has a missing value at {place}")
        hint = ". For categories, use metric='gower'" if isinstance(value, str) else ""
        raise ValueError(f"{name} has {value!r} at {place}, which is not a number{hint}")
    return array.astype(np.float64)
