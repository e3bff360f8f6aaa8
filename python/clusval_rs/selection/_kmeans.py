"""The default clusterer: k-means in the core, handed over as scikit-learn's when asked for."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _clusval_rs as core
from .._arrays import as_count, as_rows, is_sparse, without_empty_columns
from .._frames import feature_names
from .._metrics import as_input
from .._types import Data, Floats, Run
from ._rotation import Rotation

_RUNS = 3
#: scikit-learn's default, as a share of the variance.
TOLERANCE = 1e-4


class KMeansRows(NamedTuple):
    """X as all the fits of a sweep take it."""

    values: Any
    #: The `used` ones of `p` columns. Hashed features leave most empty.
    used: NDArray[np.intp]
    p: int
    names: list[str] | None
    #: That of the centres. scikit-learn predicts only for rows of its centres' type.
    dtype: Any
    #: Where the values are the rows on their own axes.
    rotation: Rotation | None

    @classmethod
    def of(cls, X: Data, fits: int, run: Run) -> KMeansRows:
        rows, rotation = as_rows(X), None
        (n, p), dtype = rows.shape, np.float32 if rows.dtype == np.float32 else np.float64
        if is_sparse(rows):
            rows, used = without_empty_columns(rows)
        else:
            rows, used = np.ascontiguousarray(rows), np.arange(p)
            # Its distances cost about one fit for every hundred rows.
            if p >= max(4 * n, 1000) and n <= min(100 * fits, 3000):
                rotation = Rotation.of(rows, run)
        return cls(
            rotation.points if rotation else rows, used, p, feature_names(X), dtype, rotation
        )


class FittedMeans(NamedTuple):
    labels: NDArray[np.int32]
    inertia: float
    #: In the `used` ones of `p` columns.
    centers: Floats
    used: NDArray[np.intp]
    p: int
    names: list[str] | None

    def as_estimator(self) -> Any:
        """A plain `KMeans` with this fit, and with its centres to start from."""
        from sklearn.cluster import KMeans

        centers = np.zeros((len(self.centers), self.p), self.centers.dtype)
        centers[:, self.used] = self.centers
        # Only a fit sets what is private. One to the real rows would centre them, and a fill value
        # would then leave the others no digits.
        rows = np.arange(len(centers), dtype=np.float64)[:, None]
        model = KMeans(len(rows), init=rows, n_init=1).fit(rows).set_params(init=centers.copy())
        model.cluster_centers_, model.n_features_in_ = centers, self.p
        model.labels_, model.inertia_ = self.labels, self.inertia
        if self.names:
            model.feature_names_in_ = np.array(self.names, object)
        return model


def default_kmeans(grid: Any) -> Any:
    from sklearn.cluster import KMeans
    from sklearn.model_selection import ParameterGrid

    is_plain = all(params.keys() <= {"n_clusters"} for params in ParameterGrid(grid or {}))
    return kmeans if is_plain else KMeans(n_init=_RUNS)


def kmeans(rows: KMeansRows, n_clusters: int = 8, random_state: int = 0) -> FittedMeans:
    k, data = as_count(n_clusters, "n_clusters"), as_input(rows.values)
    flat, labels, inertia = core.kmeans(data, k, _RUNS, TOLERANCE, random_state)
    centers = rows.rotation.undo(flat.reshape(k, -1)) if rows.rotation else flat.reshape(k, -1)
    centers = centers.astype(rows.dtype, copy=False)
    return FittedMeans(labels, inertia, centers, rows.used, rows.p, rows.names)


# Its candidates are named after their estimator.
kmeans.__name__ = "KMeans"
