"""Weights `w` for the features, as SciPy defines them."""

from typing import Any

import numpy as np

from ._arrays import is_sparse
from ._types import Floats, Metric

_EXPONENTS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": np.inf}


def weights_of(metric: Metric, keywords: dict[str, Any], p: int) -> Floats | None:
    """None unless the metric has a name, and no other keyword than Minkowski's `p`."""
    if callable(metric) or keywords.keys() - ({"p"} if metric == "minkowski" else set()) != {"w"}:
        return None
    w = np.asarray(keywords["w"], np.float64)
    if w.shape != (p,):
        raise ValueError(f"w has shape {w.shape}; expected a weight for each of the {p} features")
    if not (np.all((w >= 0) & (w < np.inf)) and w.any()):
        raise ValueError("w must be finite and not negative, with a weight above 0")
    return w


def exponent_of(metric: Metric, keywords: dict[str, Any]) -> float:
    """Minkowski's, or NaN under a metric of another family."""
    if metric == "minkowski":
        return float(keywords.get("p", 2))
    return _EXPONENTS.get(metric, np.nan) if isinstance(metric, str) else np.nan


def without_weights(X: Any, metric: Metric, keywords: dict[str, Any]) -> tuple[Any, str] | None:
    """Rows and a plain metric with the same distances, where scaling the rows splits no ties."""
    w = weights_of(metric, keywords, X.shape[1])
    if w is None:
        return None
    shares = w / w.max()
    if exponent_of(metric, keywords) == np.inf:
        return _scaled(X, w > 0), "chebyshev"
    if metric == "braycurtis" and X.min() >= 0:
        return _scaled(X, shares), "braycurtis"
    if metric == "cosine":
        return _scaled(X, shares**0.5), "cosine"
    if metric == "correlation" and not is_sparse(X):
        return _centered(X, shares) * shares**0.5, "cosine"
    return None


def _scaled(X: Any, factors: Any) -> Any:
    return X.multiply(factors).tocsr() if is_sparse(X) else X * factors


def _centered(X: Floats, w: Floats) -> Floats:
    offsets = X - X[:, [w.argmax()]].astype(np.float64)
    for row in np.flatnonzero(~offsets[:, w > 0].any(axis=1)):
        raise ValueError(f"row {row} of X is constant, so its correlation with others is undefined")
    return np.asarray(offsets - np.einsum("ij,j", offsets, w / w.sum())[:, None])
