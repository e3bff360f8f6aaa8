"""A sample under any metric as Euclidean points, to be compared with references."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _clusval_rs as core
from .._arrays import is_sparse
from .._metrics import Space
from .._types import Floats

_MOST_AXES = 50
#: The largest share of the rows that may be strays.
_STRAYS = 0.01


class Sphere(NamedTuple):
    """The sphere that some points lie on, of which they keep only the first axes."""

    center: Floats
    squared_radius: float
    #: The mean part of that square in the other axes.
    rest: float

    def project(self, points: Floats) -> Floats:
        offsets = points - self.center
        squares = np.einsum("...i,...i", offsets, offsets)[..., None] + self.rest
        return np.asarray(offsets * np.sqrt(self.squared_radius / squares) + self.center)


def place(sample: Space) -> tuple[Floats, Sphere | None]:
    """The rows on their principal axes, but for strays, and their sphere if they have one."""
    # Clusters under one norm are clusters under any, and scaling would crowd some of the rows.
    if _is_norm(sample):
        sample = Space(sample.values, "euclidean", {})
    squares, rows = np.empty((sample.n, sample.n)), np.arange(sample.n, dtype=np.uint32)
    core.distance_matrix(sample.to_input(), rows, squares.reshape(-1), (None, None))
    # These three are squared Euclidean distances already.
    squares **= 1 if sample.metric in ("sqeuclidean", "cosine", "correlation") else 2
    kept = _without_strays(squares)
    if sample.metric == "euclidean" and not is_sparse(sample.values):
        centered = sample.values[kept] - sample.values[kept[0]].astype(np.float64)
        axes, lengths, _ = np.linalg.svd(centered - centered.mean(axis=0), full_matrices=False)
    else:
        axes, lengths = _classical_scaling(squares[np.ix_(kept, kept)])
    count = np.count_nonzero(lengths[:_MOST_AXES] > 1e-7 * lengths[0]) or 1
    points, squared_radius = axes[:, :count] * lengths[:count], _squared_radius(sample)
    if count < 2 or not squared_radius:
        return points, None
    # On a sphere, a row's mean square to the others falls with its offset away from the centre.
    means = squares[np.ix_(kept, kept)].mean(axis=0)
    center = (means - means.mean()) @ axes[:, :count] / lengths[:count] / 2
    rest = squared_radius - center @ center - points.var(axis=0).sum()
    return points, Sphere(center, squared_radius, max(rest, 0))


def _is_norm(sample: Space) -> bool:
    if sample.metric == "gower":
        # Unless it has the codes of three or more categories.
        return bool(sample.values.max() <= 1)
    norms = ("sqeuclidean", "manhattan", "chebyshev", "minkowski")
    return sample.metric in norms and "w" not in sample.keywords


def _without_strays(squares: Floats) -> NDArray[np.intp]:
    """All but a few rows far from the rest, whose removal would pass for a tight clustering."""
    remoteness = np.median(squares[:: len(squares) // 64 + 1], axis=0)
    return np.flatnonzero(remoteness <= 4 * np.quantile(remoteness, 1 - _STRAYS, method="lower"))


def _classical_scaling(squares: Floats) -> tuple[Floats, Floats]:
    """The axes and their lengths, as from an SVD of the centred rows."""
    squares -= squares.mean(axis=0)
    variances, axes = np.linalg.eigh((squares - squares.mean(axis=1, keepdims=True)) / 2)
    # A metric that is not Euclidean bends the rows into further axes, which would look like
    # structure. Those are no longer than its imaginary ones (Sibson 1979).
    is_real = -variances > variances[-1]
    return axes, np.sqrt(np.maximum(-variances, 0)) * is_real


def _squared_radius(sample: Space) -> float:
    """Of the sphere about the origin that the rows lie on, or else 0."""
    if sample.metric in ("cosine", "correlation"):
        return 0.5
    if sample.metric != "euclidean":
        return 0.0
    from sklearn.utils.extmath import row_norms

    squares = row_norms(sample.values.astype(np.float64), squared=True)
    return float(squares.mean()) if np.ptp(squares) < 1e-2 * squares.mean() else 0.0
