"""The metrics that the core lacks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import is_sparse
from ._types import Floats, Metric

type Rows = NDArray[np.uint32]


def check_rows(X: Any) -> None:
    """Before SciPy or NumPy computes with them. The core checks the rows that it is given."""
    if 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}; it needs a row and a column")
    if not is_sparse(X) and not np.isfinite(X).all():
        row, column = np.argwhere(~np.isfinite(X))[0]
        raise ValueError(f"X contains NaN or infinity at row {row}, column {column}")


class Blocks:
    """Distances that scikit-learn or the user's function computes, a block at a time."""

    def __init__(self, X: Any, metric: Metric, keywords: dict[str, Any]) -> None:
        self.shape = X.shape
        self._compute = (
            partial(_by_function, X, partial(metric, **keywords))
            if callable(metric)
            else partial(_by_name, X, metric, keywords)
        )

    def __call__(self, rows: Rows, columns: Rows) -> Floats:
        block = self._compute(rows, columns)
        # Dissimilarities such as 1 − cosine round to just below zero.
        least = -1e-7 * np.clip(np.fmax.reduce(block, axis=None), 0, 1e140)
        if not (block.min() >= least and block.max() < 1e140):
            i, j = np.argwhere(~((block >= least) & (block < 1e140)))[0]
            raise ValueError(
                f"the metric gave {block[i, j]} for rows {rows[i]} and {columns[j]}; "
                "expected a finite distance from 0"
            )
        return np.abs(block, out=block)


def _by_function(X: Any, function: Callable[..., Any], rows: Rows, columns: Rows) -> Floats:
    """The earlier row always goes first, since few functions are symmetric to the last bit."""
    numbers = np.union1d(rows, columns)
    taken, count = X[numbers], len(numbers)
    items = [taken[[at]] for at in range(count)] if is_sparse(X) else list(taken)
    down, across = numbers.searchsorted(rows), numbers.searchsorted(columns)
    keys = np.minimum.outer(down, across) * count + np.maximum.outer(down, across)
    distinct, places = np.unique(keys, return_inverse=True)
    pairs = zip((distinct // count).tolist(), (distinct % count).tolist(), strict=True)
    values = (function(items[i], items[j]) if i < j else 0 for i, j in pairs)
    return np.fromiter(values, np.float64, len(distinct))[places]


def _by_name(X: Any, metric: str, keywords: dict[str, Any], rows: Rows, columns: Rows) -> Floats:
    from scipy.spatial.distance import cdist
    from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS, pairwise_distances

    def dense(rows: Rows) -> Any:
        values = X[rows].toarray() if is_sparse(X) else X[rows]
        return values != 0 if metric in PAIRWISE_BOOLEAN_FUNCTIONS else values

    # scikit-learn's own versions of some of SciPy's metrics take no weights.
    function = cdist if "w" in keywords else pairwise_distances
    a = dense(rows)
    b = a if np.array_equal(rows, columns) else dense(columns)
    name = "cityblock" if metric == "manhattan" else metric
    block = np.asarray(function(a, b, metric=name, **keywords), np.float64)
    block[rows[:, None] == columns] = 0
    return block
