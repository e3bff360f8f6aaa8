"""Columns of numbers, times and categories, as the coordinates of Gower's distance."""

from datetime import date, timedelta
from itertools import filterfalse
from typing import Any

import numpy as np

from ._arrays import NUMBERS, as_floats, is_missing, is_sparse, reject_masked
from ._frames import named_columns
from ._labels import encode
from ._types import Data, Floats


def gower_coordinates(X: Data) -> Floats:
    """Numbers scaled to a range of 1, and categories as whole numbers: the core caps gaps at 1."""
    reject_masked(X, "X")
    if is_sparse(X):
        raise TypeError("X is sparse; gower needs dense rows")
    columns = named_columns(X)
    if columns is None:
        table = X if isinstance(X, np.ndarray) else np.asarray(X, dtype=object)
        if table.ndim != 2:
            raise ValueError(f"X has shape {table.shape}; gower needs rows and columns")
        columns = list(enumerate(np.asarray(table).T))
    if not columns or len(columns[0][1]) == 0:
        raise ValueError("X is empty; it needs a row and a column")
    return np.column_stack([_column(values, f"column {name!r} of X") for name, values in columns])


def _column(column: Any, name: str) -> Floats:
    values = np.asarray(column)
    kind = str(getattr(column, "dtype", ""))
    if kind == "category":
        if not column.dtype.ordered:
            return encode(column, name)[0].astype(np.float64)
        values = np.where(column.isna(), np.nan, column.dtype.categories.get_indexer(column))
    elif kind.startswith("period"):
        values = np.where(column.isna(), np.nan, column.astype(np.int64))
    if values.dtype.kind in "mM":
        values = np.where(np.isnat(values), np.nan, values.astype(np.int64))
    elif values.dtype.kind not in "biuf" and not _holds_only(values, NUMBERS):
        if not _holds_only(values, date | timedelta):
            return encode(column, name)[0].astype(np.float64)
        # NumPy has no type for times with a zone.
        first = next(filterfalse(is_missing, values))
        values = np.array(
            [np.nan if is_missing(x) else (x - first).total_seconds() for x in values]
        )
    numbers = as_floats(values, name).astype(np.float64)
    for row in np.flatnonzero(~np.isfinite(numbers)):
        raise ValueError(f"{name} contains NaN or infinity at row {row}")
    return np.asarray((numbers - numbers.min()) / (np.ptp(numbers) or 1.0))


def _holds_only(values: Any, kind: Any) -> bool:
    return all(isinstance(value, kind) or is_missing(value) for value in values)
