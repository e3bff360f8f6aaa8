"""Fuzzy c-means, so that fuzzy sweeps need no other package."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _clusval_rs as core
from .._arrays import as_count, as_dense, as_generator
from .._metrics import as_input
from .._types import Data, Floats, Integers


class FuzzyCMeans(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Bezdek's fuzzy c-means, started by k-means++.

    Its centres move with momentum, which about halves the iterations on overlapping clusters.

    Args:
        n_clusters: The number of clusters.
        m: The fuzzifier, above 1. By default it follows n and p (Schwämmle and Jensen 2010), up
            to the customary 2. At 2, memberships collapse to 1/k in many dimensions.
        max_iter: The most iterations.
        tol: It stops once no membership changes by more than this.
        random_state: Seeds the start.

    Attributes:
        cluster_centers_: The k × p centres.
        memberships_: The n × k memberships of the rows that it was fitted to.
        labels_: Each row's likeliest cluster.
        m_: The fuzzifier that was used.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float | None = None,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Data, y: object = None) -> FuzzyCMeans:
        """Finds the centres and the memberships. `y` is ignored."""
        given, X = X, np.ascontiguousarray(as_dense(X))  # Every step reads it twice.
        core.validate(as_input(X), (None, None))
        n, p = X.shape
        k = as_count(self.n_clusters, "n_clusters", high=n)
        steps = as_count(self.max_iter, "max_iter")
        if self.m is not None and not self.m > 1:
            raise ValueError(f"m is {self.m}; expected a fuzzifier above 1")
        by_size = (
            1
            + (1418 / n + 22.05) / p**2
            + (12.33 / n + 0.243) * p ** (-0.0406 * np.log(n) - 0.1134)
        )
        validate_data(self, given, skip_check_array=True)
        self.m_ = float(self.m or min(by_size, 2))
        seed = int(as_generator(self.random_state).integers(2**63))
        centers = core.kmeans_start(as_input(X), k, seed).reshape(k, p)
        memberships, taken = self._run(X, centers, steps)
        if taken is None:
            message = "fuzzy c-means did not converge; raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.n_iter_ = taken or steps
        self.cluster_centers_, self.memberships_ = centers, memberships
        self.labels_ = memberships.argmax(axis=1)
        return self

    def predict_proba(self, X: Data) -> Floats:
        """The memberships of any rows."""
        check_is_fitted(self)
        rows = as_dense(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return self._run(rows, self.cluster_centers_.copy(), 0)[0]

    def predict(self, X: Data) -> Integers:
        """The likeliest cluster of any rows."""
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def _run(self, rows: Floats, centers: Floats, steps: int) -> tuple[Floats, int | None]:
        """Moves the centres in place. Returns the memberships, and the steps to convergence."""
        out = np.zeros((len(rows), len(centers)))
        return out, core.cmeans(
            as_input(rows), centers.reshape(-1), out.reshape(-1), self.m_, steps, self.tol
        )
