"""A sample under any metric as Euclidean points, to be compared with references."""

from typing import Any, NamedTuple

import numpy as np

from .._arrays import is_sparse
from .._metrics import Space
from .._types import Floats, Run
from ._artefacts import MOST_COLUMNS, are_scattered_copies, are_strays, probes
from ._margins import unskewed
from ._stand_ins import (
    ANGULAR,
    classical_scaling,
    is_straight,
    is_thin,
    on_unit_sphere,
    straightened,
)

_MOST_AXES = 50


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
    #: The same without skew, if they are many and seldom zero.
    wide: Space | None
    #: Their values, if the columns are many and often zero.
    thin: Any


def place(sample: Space, rng: np.random.Generator, run: Run) -> Placement:
    # The references keep yes-or-no columns as they are, so those need no blur.
    sample, _ = straightened(sample, rng, least_levels=3)
    has_zeros = sample.metric not in ("precomputed", "nan_euclidean") and is_thin(sample.values)
    squares = _squares(sample, run)
    strays = are_strays(np.median(squares[probes(sample.n)], axis=0))
    kept = np.flatnonzero(~strays & ~are_scattered_copies(squares))
    squares, sample = squares[np.ix_(kept, kept)], sample.take(kept)
    is_bent = not is_straight(sample)
    is_table = not is_bent and sample.values.shape[1] <= MOST_COLUMNS
    wide, thin = None, sample.values if has_zeros else None
    # A table's references have its skew. Wider rows lose theirs.
    if not (is_bent or is_table or has_zeros):
        rows = sample.values
        if sample.metric in ANGULAR:
            rows = on_unit_sphere(rows, centered=sample.metric == "correlation")
        sample = wide = sample._replace(values=unskewed(rows))
        if wide.values is not rows:
            squares = _squares(wide, run)
    is_plain = sample.metric == "euclidean" and not (is_bent or is_sparse(sample.values))
    # With more columns than rows, the distances are the smaller table.
    if is_plain and (is_table or sample.values.shape[1] <= sample.n):
        centered = sample.values - sample.values[0].astype(np.float64)
        axes, lengths, _ = np.linalg.svd(centered - centered.mean(axis=0), full_matrices=False)
    else:
        axes, lengths = classical_scaling(squares)
    count = np.count_nonzero(lengths[:_MOST_AXES] > 1e-7 * lengths[0]) or 1
    points, sphere = axes[:, :count] * lengths[:count], None
    if count > 1 and (squared_radius := _squared_radius(sample)):
        # On a sphere, a row's mean square to the others falls with its offset from the centre.
        means = squares.mean(axis=0)
        center = (means - means.mean()) @ axes[:, :count] / lengths[:count] / 2
        rest = squared_radius - center @ center - points.var(axis=0).sum()
        sphere = Sphere(center, squared_radius, max(rest, 0))
    return Placement(squares, points, is_bent, sphere, sample if is_table else None, wide, thin)


def _squares(sample: Space, run: Run) -> Floats:
    distances = sample.distances(run)
    # Those of angles are squared Euclidean distances already.
    return distances if sample.metric in ANGULAR else np.square(distances, out=distances)


def _squared_radius(sample: Space) -> float:
    """Of the sphere about the origin that the rows lie on, or else 0."""
    if sample.metric in ANGULAR:
        return 0.5
    if not is_straight(sample):
        return 0.0
    from sklearn.utils.extmath import row_norms

    squares = row_norms(sample.values.astype(np.float64), squared=True)
    return float(squares.mean()) if np.ptp(squares) < 1e-2 * squares.mean() else 0.0
