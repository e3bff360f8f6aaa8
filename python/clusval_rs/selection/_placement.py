"""A sample under any metric as Euclidean points, to be compared with references."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _clusval_rs as core
from .._arrays import is_sparse
from .._metrics import Space, for_sums
from .._types import Floats, Run
from ._artefacts import MOST_COLUMNS, are_strays, probes, unrounded
from ._stand_ins import ANGULAR, is_norm

_MOST_AXES = 50
#: The copies of a row are a cluster in themselves from this share of the rows.
_HEAP = 1 / 15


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


class Placement(NamedTuple):
    """The rows of a sample, but for strays and scattered copies."""

    squares: Floats
    #: The rows on their principal axes.
    points: Floats
    #: Whether the metric is not Euclidean, so that the points may crowd where the rows do not.
    is_bent: bool
    sphere: Sphere | None
    #: The rows in their own columns, if those are few and nothing is bent.
    table: Space | None


def place(sample: Space, rng: np.random.Generator, run: Run) -> Placement:
    sample = _straightened(sample, rng)
    squares, rows = np.empty((sample.n, sample.n)), np.arange(sample.n, dtype=np.uint32)
    core.distance_matrix(sample.to_input(), rows, squares.reshape(-1), run)
    # These three are squared Euclidean distances already.
    squares **= 1 if sample.metric in ("sqeuclidean", *ANGULAR) else 2
    strays = are_strays(np.median(squares[probes(sample.n)], axis=0))
    kept = np.flatnonzero(~strays & ~_are_scattered_copies(squares))
    squares, sample = squares[np.ix_(kept, kept)], sample.take(kept)
    is_dense, is_bent = not is_sparse(sample.values), not _is_straight(sample)
    if is_dense and not is_bent and sample.metric == "euclidean":
        centered = sample.values - sample.values[0].astype(np.float64)
        axes, lengths, _ = np.linalg.svd(centered - centered.mean(axis=0), full_matrices=False)
    else:
        axes, lengths = _classical_scaling(squares)
    count = np.count_nonzero(lengths[:_MOST_AXES] > 1e-7 * lengths[0]) or 1
    points, sphere = axes[:, :count] * lengths[:count], None
    if count > 1 and (squared_radius := _squared_radius(sample)):
        # On a sphere, a row's mean square to the others falls with its offset from the centre.
        means = squares.mean(axis=0)
        center = (means - means.mean()) @ axes[:, :count] / lengths[:count] / 2
        rest = squared_radius - center @ center - points.var(axis=0).sum()
        sphere = Sphere(center, squared_radius, max(rest, 0))
    is_table = (
        is_dense and not (is_bent or sample.keywords) and sample.values.shape[1] <= MOST_COLUMNS
    )
    return Placement(squares, points, is_bent, sphere, sample if is_table else None)


def _straightened(sample: Space, rng: np.random.Generator) -> Space:
    """Euclidean rows with the same clusters where there are such, and without their rounding."""
    if is_norm(sample):
        sample = Space(sample.values, "euclidean", {})
    is_whitened = sample.to_input()[1] == "whitened"
    if is_whitened or (_is_straight(sample) and not is_sparse(sample.values)):
        # The references keep yes-or-no columns as they are, so those need no blur.
        sample = sample._replace(values=unrounded(sample.values, rng, least_levels=3))
    return Space(for_sums(sample.to_input())[0], "euclidean", {}) if is_whitened else sample


def _is_straight(sample: Space) -> bool:
    return sample.metric in ANGULAR or (sample.metric == "euclidean" and not sample.keywords)


def _are_scattered_copies(squares: Floats) -> NDArray[np.bool]:
    """Repeated rows, which would pass for more evidence than there is."""
    are_equal, n = squares == 0, len(squares)
    return np.asarray((are_equal.argmax(axis=1) < np.arange(n)) & (are_equal.mean(axis=1) < _HEAP))


def _classical_scaling(squares: Floats) -> tuple[Floats, Floats]:
    """The axes and their lengths, as from an SVD of the centred rows."""
    squares = squares - squares.mean(axis=0)
    variances, axes = np.linalg.eigh((squares - squares.mean(axis=1, keepdims=True)) / 2)
    # A metric that is not Euclidean bends the rows into further axes, which would look like
    # structure. Those are no longer than its imaginary ones (Sibson 1979).
    is_real = -variances > variances[-1]
    return axes, np.sqrt(np.maximum(-variances, 0)) * is_real


def _squared_radius(sample: Space) -> float:
    """Of the sphere about the origin that the rows lie on, or else 0."""
    if sample.metric in ANGULAR:
        return 0.5
    if not _is_straight(sample):
        return 0.0
    from sklearn.utils.extmath import row_norms

    squares = row_norms(sample.values.astype(np.float64), squared=True)
    return float(squares.mean()) if np.ptp(squares) < 1e-2 * squares.mean() else 0.0
