"""The metrics that the core lacks."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import is_sparse
from ._types import Floats, Metric


class Blocks:
    """Distances that scikit-learn computes, a block at a time."""

    def __init__(self, X: Any, metric: Metric, keywords: dict[str, Any]) -> None:
        from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS, pairwise_distances

        if 0 in X.shape:
            raise ValueError(f"X has shape {X.shape}; it needs a row and a column")
        if metric != "nan_euclidean" and not is_sparse(X) and not np.isfinite(X).all():
            row, column = np.argwhere(~np.isfinite(X))[0]
            raise ValueError(f"X contains NaN or infinity at row {row}, column {column}")
        # These would otherwise be estimated anew from each block.
        if metric in ("seuclidean", "mahalanobis") and is_sparse(X) and not keywords:
            raise TypeError(f"metric {metric!r} needs a dense X, or its V or VI as a keyword")
        if metric == "seuclidean" and "V" not in keywords:
            keywords = {**keywords, "V": np.var(X, axis=0, ddof=1)}
        if metric == "mahalanobis" and "VI" not in keywords:
            try:
                keywords = {**keywords, "VI": np.linalg.inv(np.atleast_2d(np.cov(X.T))).T}
            except np.linalg.LinAlgError as error:
                raise ValueError("the covariance of X is singular; pass VI") from error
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

    def whitened(self) -> Floats | None:
        """Rows whose Euclidean distances are these but for rounding, if there are such."""
        root = None if is_sparse(self.X) else self._root()
        if root is None:
            return None
        offsets = self.X - np.median(self.X, axis=0).astype(np.float64)
        # Unlike BLAS, einsum rounds every row alike, so copies stay copies.
        return np.asarray(np.einsum("ij,jk", offsets, root) if root.ndim == 2 else offsets * root)

    def _root(self) -> Floats | None:
        """A matrix R such that the distance is ‖(a − b)R‖, or only its diagonal."""
        p = self.shape[1]
        if (self.metric, *self.keywords) == ("seuclidean", "V"):
            V = np.asarray(self.keywords["V"], np.float64)
            if V.shape == (p,) and np.all(V > 0):
                return np.asarray(V**-0.5)
        if (self.metric, *self.keywords) == ("mahalanobis", "VI"):
            VI = np.asarray(self.keywords["VI"], np.float64)
            if VI.shape == (p, p) and np.isfinite(VI).all():
                with contextlib.suppress(np.linalg.LinAlgError):
                    return np.asarray(np.linalg.cholesky((VI + VI.T) / 2))
        return None

    def _rows(self, rows: NDArray[np.uint32]) -> Any:
        block = self.X[rows]
        return block.toarray() if is_sparse(block) and not callable(self.metric) else block
