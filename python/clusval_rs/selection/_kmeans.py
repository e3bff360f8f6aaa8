"""The default clusterer: scikit-learn's k-means, started from centres that have converged."""

from typing import Any

import numpy as np

from .. import _clusval_rs as core
from .._arrays import is_sparse
from .._metrics import as_input
from .._types import Data, Floats

_RUNS = 3
#: scikit-learn's default, as a share of the mean variance.
_TOLERANCE = 1e-4


def default_kmeans(X: Data, grid: Any) -> Any:
    from sklearn.cluster import KMeans
    from sklearn.model_selection import ParameterGrid

    is_plain = all(params.keys() <= {"n_clusters"} for params in ParameterGrid(grid or {}))
    if is_plain and not is_sparse(X):
        return KMeans(init=_converged, n_init=1)
    return KMeans(n_init=_RUNS)


def detach(model: Any) -> None:
    """Leaves a fitted default with nothing of this package, and its own centres to start from."""
    if getattr(model, "init", None) is _converged:
        model.init = model.cluster_centers_.copy()


def _converged(X: Floats, n_clusters: int, random_state: np.random.RandomState) -> Floats:
    """scikit-learn has centred X."""
    tolerance = _TOLERANCE * np.einsum("ij,ij->", X, X, dtype=np.float64) / X.size
    centers = core.kmeans(
        as_input(X), n_clusters, _RUNS, tolerance, random_state.randint(2**31 - 1)
    )
    return centers.reshape(n_clusters, -1)
