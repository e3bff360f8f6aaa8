"""Data together with its metric, as the core takes it."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _clusval_rs as core
from ._arrays import (
    as_canonical,
    as_csr,
    as_floats,
    as_rows,
    as_table,
    is_sparse,
)
from ._gower import gower_coordinates
from ._remote import Blocks, check_rows
from ._types import Data, Floats, Metric, Run
from ._weights import exponent_of, without_weights
from ._whitening import Whitening, whiten, with_spread

#: Each name that the core computes, and what the core calls it.
_NATIVE = {
    name: name
    for name in (
        *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine"),
        *("correlation", "hamming", "jaccard", "dice", "sokalsneath", "rogerstanimoto"),
        *("russellrao", "yule", "canberra", "braycurtis", "haversine", "nan_euclidean"),
        *("gower", "precomputed"),
    )
} | {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}

#: Keywords of scikit-learn's that change no distance.
_IDLE = ("working_memory", "ensure_all_finite")

#: `(values, the core's name for the metric, Minkowski's exponent)`.
type Input = tuple[Any, str, float]


def as_input(
    X: Data, metric: Metric = "euclidean", keywords: Mapping[str, Any] | None = None
) -> Input:
    if metric == "euclidean" and not keywords:
        return as_table(X), "euclidean", 2.0
    return Space.of(X, metric, keywords).to_input()


def for_sums(data: Input) -> Input:
    """A faster equivalent, for work that compares no distances: its rounding may split ties."""
    values, _, exponent = data
    return (values.images, "minkowski", exponent) if isinstance(values, Whitening) else data


class Space(NamedTuple):
    """Rows with their metric, converted once, from which subsets can be taken."""

    #: An array or a CSR matrix of coordinates, or an array of precomputed distances.
    values: Any
    metric: Metric
    keywords: dict[str, Any]

    @classmethod
    def of(cls, X: Data, metric: Metric, keywords: Mapping[str, Any] | None = None) -> Space:
        if not callable(metric) and not isinstance(metric, str):
            raise TypeError(f"metric is {metric!r}; expected a name or a function")
        keywords = {name: value for name, value in (keywords or {}).items() if name not in _IDLE}
        if isinstance(metric, str):
            metric = _NATIVE.get(metric, metric)
            # None is SciPy's default, for which it would estimate V or VI anew from each block.
            keywords = {name: value for name, value in keywords.items() if value is not None}
        if metric == "precomputed":
            values = _as_distances(X)
        elif metric == "gower":
            values = gower_coordinates(X)
        else:
            values = as_rows_under(metric, X)
        # scikit-learn would take these from products, which cancel far from zero.
        if metric == "euclidean" and keywords.pop("squared", False):
            metric = "sqeuclidean"
        if metric == "nan_euclidean":
            values, metric = _with_nan(values, keywords.pop("missing_values", np.nan))
        return cls(values, metric, keywords)

    @property
    def n(self) -> int:
        length = int(self.values.shape[0])
        return int((2 * length) ** 0.5) + 1 if self.values.ndim == 1 else length

    def take(self, rows: NDArray[Any]) -> Space:
        """The `rows` must rise."""
        if self.metric != "precomputed":
            return self._replace(values=self.values[rows])
        # Line by line, since NumPy takes several times as long with two arrays of indices.
        if self.values.ndim == 2:
            lines = (self.values[row].take(rows) for row in rows)
            return self._replace(
                values=np.fromiter(lines, (self.values.dtype, rows.shape), len(rows))
            )
        origins = enumerate(self._origins(rows), 1)
        parts = [self.values.take(rows[after:] + origin) for after, origin in origins]
        return self._replace(values=np.concatenate(parts))

    def entries(self, i: NDArray[Any], j: NDArray[Any]) -> NDArray[Any]:
        """The precomputed distances between rows `i` and `j`, which broadcast."""
        if self.values.ndim == 2:
            return np.asarray(self.values[i, j])
        return np.where(i == j, 0, self.values[self._origins(np.minimum(i, j)) + np.maximum(i, j)])

    def _origins(self, rows: NDArray[Any]) -> NDArray[np.int64]:
        """What a later row is added to, for the place of its distance in a condensed matrix."""
        rows = rows.astype(np.int64)
        return np.asarray(rows * (2 * self.n - rows - 3) // 2 - 1)

    def to_input(self) -> Input:
        values, metric, keywords = self
        if not self._is_native():
            check_rows(values)
            if plain := without_weights(values, metric, keywords):
                return Space(*plain, {}).to_input()
            keywords = with_spread(values, metric, keywords)
            if whitening := whiten(values, metric, keywords):
                exponent = exponent_of(metric, keywords) if "w" in keywords else 2.0
                return whitening, "whitened", exponent
            return Blocks(values, metric, keywords), "remote", 2.0
        for name in keywords.keys() - ({"p"} if metric == "minkowski" else set()):
            raise TypeError(f"unexpected keyword argument {name!r} with metric {metric!r}")
        if is_sparse(values):
            values = as_csr(values, "X")
        return values, str(metric), keywords.get("p", 2.0)

    def distances(self, run: Run) -> Floats:
        """All of them, as a square."""
        distances, rows = np.empty((self.n, self.n)), np.arange(self.n, dtype=np.uint32)
        core.distance_matrix(self.to_input(), rows, distances.reshape(-1), run)
        return distances

    def _is_native(self) -> bool:
        values, metric, keywords = self
        # The core's Bray–Curtis divides by the rows' sums, which is wrong for mixed signs.
        if metric == "braycurtis" and values.size > 0 and values.min() < 0:
            return False
        return isinstance(metric, str) and metric in _NATIVE and "w" not in keywords


def as_rows_under(metric: Metric, X: Data) -> Any:
    """For a function, whole numbers keep their type: it may read them as bits or as indices."""
    rows = as_rows(X)
    if not callable(metric):
        return rows
    given = X.tocsr() if is_sparse(X) else np.asarray(X)
    return given if given.dtype.kind in "iu" else rows


def _with_nan(rows: Any, missing: float) -> tuple[Any, str]:
    """The rows with NaN for what is `missing`, and their metric. Complete ones may stay sparse."""
    if is_sparse(rows):
        if missing != 0 and not (np.isnan(rows.data) | (rows.data == missing)).any():
            return rows, "euclidean"
        rows = rows.toarray()
    return rows if np.isnan(missing) else np.where(rows == missing, np.nan, rows), "nan_euclidean"


def _as_distances(X: Data) -> NDArray[Any]:
    matrix = _complete(X) if is_sparse(X) else as_floats(X, "X")
    # It is symmetric, so column-major order needs no copy.
    return np.ascontiguousarray(matrix.T if matrix.flags.f_contiguous else matrix)


def _complete(X: Data) -> NDArray[Any]:
    """A sparse matrix of distances in full. Only copies of one row may lack an entry."""
    csr = as_canonical(X, "X", keep_zeros=True)
    n = csr.shape[1]
    if csr.shape[0] != n:
        raise ValueError(f"a precomputed distance matrix must be square; got shape {X.shape}")
    # Copies lack the same entries, which are those between them.
    sets = defaultdict(list)
    for at, (start, end) in enumerate(pairwise(csr.indptr.tolist())):
        stored = csr.indices[start:end]
        place = stored.searchsorted(at)
        if len(stored) - (place < len(stored) and stored[place] == at) < n - 1:
            sets[stored[stored != at].tobytes()].append(at)
    incomplete = [
        rows[0] for key, rows in sets.items() if len(key) // csr.indices.itemsize + len(rows) < n
    ]
    if not incomplete:
        matrix = as_floats(csr.toarray(), "X")
        tolerance = 1e-6 * matrix.max(initial=0) if sets else 0
        incomplete = [
            at
            for first, *copies in sets.values()
            for at in copies
            if np.abs(matrix[at] - matrix[first]).max() > tolerance
        ]
    if incomplete:
        raise ValueError(
            f"row {min(incomplete)} of the sparse precomputed matrix lacks distances, as a "
            "nearest-neighbour graph does. Pass all the distances, or the graph as neighbors="
        )
    return matrix
