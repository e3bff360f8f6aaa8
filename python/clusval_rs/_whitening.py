"""The metrics that are a plain norm after a linear map: `seuclidean`, `mahalanobis`, weights."""

import contextlib
from typing import Any, NamedTuple

import numpy as np

from ._arrays import is_sparse
from ._types import Floats, Metric
from ._weights import exponent_of, weights_of


class Whitening(NamedTuple):
    """Rows whose distances are ‖(a − b)R‖, as the core takes them."""

    rows: Any
    #: R, which is lower triangular, or only its diagonal. It is flat.
    root: Floats
    #: Rows whose plain distances are those but for rounding, and how far that moved each.
    images: Floats
    errors: Floats

    @property
    def scales(self) -> Floats:
        """How far a unit step in each column moves an image."""
        return _scales(self.root, self.rows.shape[1])

    def images_of(self, rows: Floats) -> Floats:
        """Of the same rows, after small steps."""
        if rows is self.rows:
            return self.images
        steps, p = rows - self.rows, rows.shape[1]
        moves = steps * self.root if len(self.root) == p else steps @ self.root.reshape(p, p)
        return np.asarray(self.images + moves)


def with_spread(X: Any, metric: Metric, keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords with `V` or `VI`, which SciPy would estimate anew from each block."""
    if metric in ("seuclidean", "mahalanobis") and is_sparse(X) and not keywords:
        raise TypeError(f"metric {metric!r} needs a dense X, or its V or VI as a keyword")
    if metric == "seuclidean" and "V" not in keywords:
        # A constant feature adds nothing at any scale.
        V = np.where(np.ptp(X, axis=0) == 0, 1, np.var(X, axis=0, ddof=1, dtype=np.float64))
        return {**keywords, "V": V}
    if metric == "mahalanobis" and "VI" not in keywords:
        return {**keywords, "VI": _inverse_covariance(X)}
    return keywords


def _inverse_covariance(X: Floats) -> Floats:
    offsets = X - X.mean(axis=0, dtype=np.float64)
    # `np.cov` would leave BLAS's threads spinning beside the core's.
    scatter = np.einsum("ij,ik", offsets, offsets)
    constant = np.flatnonzero(np.ptp(X, axis=0) == 0)
    scatter[constant] = scatter[:, constant] = 0
    scatter[constant, constant] = 1
    # `inv` rarely notices a column that the others determine, and would magnify its rounding.
    spreads = np.sqrt(scatter.diagonal())
    shares, axes = np.linalg.eigh(scatter / spreads / spreads[:, None])
    if shares[0] < (1e-9 if X.dtype == np.float32 else 1e-12):
        raise ValueError(
            f"the covariance of X is singular: column {np.abs(axes[:, 0]).argmax()} follows from "
            "the others, or there are too few rows. Drop it, or pass VI"
        )
    return np.linalg.inv(scatter).T * (len(X) - 1)


def whiten(X: Any, metric: Metric, keywords: dict[str, Any]) -> Whitening | None:
    """None if the metric is not of that kind."""
    p = X.shape[1]
    root = None if is_sparse(X) else _root(metric, keywords, p)
    if root is None:
        return None
    offsets = X - np.median(X[:: len(X) // 1000 + 1], axis=0).astype(np.float64)
    # Unlike BLAS, einsum rounds every row alike, so copies stay copies.
    images = np.einsum("ij,jk", offsets, root) if root.ndim == 2 else offsets * root
    sizes = np.einsum("ij,j", np.abs(offsets, out=offsets), _scales(root, p))
    errors = sizes * np.finfo(np.float64).eps * (p if root.ndim == 2 else 1)
    return Whitening(X, root.ravel(), images, errors)


def _scales(root: Floats, p: int) -> Floats:
    return np.asarray(np.linalg.norm(root.reshape(p, -1), axis=1))


def _root(metric: Metric, keywords: dict[str, Any], p: int) -> Floats | None:
    if (metric, *keywords) == ("seuclidean", "V"):
        V = np.asarray(keywords["V"], np.float64)
        if V.shape == (p,) and np.all(V > 0):
            return np.asarray(V**-0.5)
    w, exponent = weights_of(metric, keywords, p), exponent_of(metric, keywords)
    if w is not None and 1 <= exponent < np.inf:
        return np.asarray(w ** (1 / exponent))
    if (metric, *keywords) == ("mahalanobis", "VI"):
        VI = np.asarray(keywords["VI"], np.float64)
        if VI.shape == (p, p) and np.isfinite(VI).all():
            with contextlib.suppress(np.linalg.LinAlgError):
                return np.asarray(np.linalg.cholesky((VI + VI.T) / 2))
    return None
