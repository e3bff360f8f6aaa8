"""The metrics that the core lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import is_sparse
from ._types import Floats, Metric


def check_rows(X: Any, metric: Metric) -> None:
    """Before SciPy or NumPy computes with them. The core checks the rows that it is given."""
    if 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}; it needs a row and a column")
    if metric != "nan_euclidean" and not is_sparse(X) and not np.isfinite(X).all():
        row, column = np.argwhere(~np.isfinite(X))[0]
        raise ValueError(f"X contains NaN or infinity at row {row}, column {column}")


class Blocks:
    """Distances that scikit-learn computes, a block at a time."""

    def __init__(self, X: Any, metric: Metric, keywords: dict[str, Any]) -> None:
        from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS, pairwise_distances

        if metric in PAIRWISE_BOOLEAN_FUNCTIONS:
            X = X.astype(bool)
        self.X, self.metric, self.keywords, self.shape = X, metric, keywords, X.shape
        self.pairwise = pairwise_distances

    def __call__(self, rows: NDArray[np.uint32], columns: NDArray[np.uint32]) -> Floats:
        a = self._rows(rows)
        b = a if np.array_equal(rows, columns) else self._rows(columns)
        block = np.array(self.pairwise(a, b, metric=self.metric, **self.keywords), np.float64)
        block[rows[:, None] == columns] = 0
        # Dissimilarities such as 1 − cosine round to just below zero.
        least = -1e-7 * np.clip(np.fmax.reduce(block, axis=None), 0, 1e140)
        if not (block.min() >= least and block.max() < 1e140):
            i, j = np.argwhere(~((block >= least) & (block < 1e140)))[0]
            raise ValueError(
                f"the metric gave {block[i, j]} for rows {rows[i]} and {columns[j]}; "
                "expected a finite distance from 0"
            )
        return np.abs(block, out=block)

    def _rows(self, rows: NDArray[np.uint32]) -> Any:
        block = self.X[rows]
        return block.toarray() if is_sparse(block) and not callable(self.metric) else block
