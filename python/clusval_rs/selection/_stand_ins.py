"""Euclidean coordinates with the same clusters as rows under another metric."""

from typing import Any

import numpy as np

from .._arrays import is_sparse
from .._metrics import Space
from .._types import Floats
from ._artefacts import MOST_COLUMNS, probes, unrounded

ANGULAR = ("cosine", "correlation")


def is_straight(sample: Space) -> bool:
    """Whether the distances order the pairs as those between some Euclidean points do."""
    return sample.metric in ("euclidean", *ANGULAR) and not sample.keywords


def is_thin(rows: Any) -> bool:
    """Wide rows with many zeros have columns without spread, which a Gaussian would exploit."""
    if rows.shape[1] <= MOST_COLUMNS:
        return False
    some = rows[probes(rows.shape[0])]
    return bool((some != 0).sum() < np.prod(some.shape) * 2 / 3)


def straightened(
    sample: Space, rng: np.random.Generator, least_levels: int = 2
) -> tuple[Space, list[str]]:
    """Under the Euclidean metric if theirs is a norm, without rounding, and what was done."""
    changes = []
    if is_sparse(sample.values) and not (callable(sample.metric) or is_thin(sample.values)):
        sample = sample._replace(values=sample.values.toarray())
        changes.append("on dense rows")
    if _is_plain_norm(sample):
        sample = Space(sample.values, "euclidean", {})
        changes.append("under the Euclidean metric")
    if is_sparse(sample.values):
        return sample, changes
    data, kind, _ = sample.to_input()
    whitening = data if kind == "whitened" else None
    if not (whitening or is_straight(sample)):
        return sample, changes
    rows = unrounded(sample.values, rng, least_levels, whitening.scales if whitening else 1)
    if rows is not sample.values:
        changes.append("with rounded columns spread over their steps")
    if whitening:
        return Space(whitening.images_of(rows), "euclidean", {}), ["on whitened rows", *changes]
    return sample._replace(values=rows), changes


def _is_plain_norm(sample: Space) -> bool:
    """Clusters under one norm are clusters under any."""
    if sample.metric == "gower":
        # Unless it has the codes of three or more categories.
        return bool(sample.values.max() <= 1)
    norms = ("sqeuclidean", "manhattan", "chebyshev", "minkowski")
    return sample.metric in norms and "w" not in sample.keywords


def on_unit_sphere(rows: Any, centered: bool) -> Any:
    """Rows of zeros stay as they are. Dense rows may come in a stack."""
    if is_sparse(rows):
        from sklearn.preprocessing import normalize

        return normalize(rows.astype(np.float64))
    rows = rows - rows.mean(axis=-1, keepdims=True) if centered else rows
    lengths = np.einsum("...i,...i", rows, rows, dtype=np.float64)[..., None] ** 0.5
    return np.divide(rows, np.where(lengths, lengths, 1), out=np.empty_like(rows))


def classical_scaling(squares: Floats) -> tuple[Floats, Floats]:
    """The axes and their lengths, as from an SVD of the centred rows."""
    squares = squares - squares.mean(axis=0)
    variances, axes = np.linalg.eigh((squares - squares.mean(axis=1, keepdims=True)) / 2)
    # A metric that is not Euclidean bends the rows into further axes, which would look like
    # structure. Those are no longer than its imaginary ones (Sibson 1979).
    is_real = -variances > variances[-1]
    return axes, np.sqrt(np.maximum(-variances, 0)) * is_real


def coordinates_of(distances: Space) -> Floats | None:
    """Rows of a few columns with these Euclidean distances, in some unit, if there are such.

    Each is found from its distances to 64 landmarks (de Silva and Tenenbaum 2004).
    """
    from scipy.spatial.distance import cdist

    rows = np.arange(distances.n)
    marks = np.linspace(0, distances.n - 1, min(distances.n, 64), dtype=int)
    entries = distances.entries(rows[:, None], marks).astype(np.float64)
    squares = np.square(entries / (entries.max() or 1))
    axes, lengths = classical_scaling(squares[marks])
    # The distances may have been rounded to float32.
    count = np.count_nonzero(lengths > 1e-3 * lengths[0])
    if not 0 < count <= min(MOST_COLUMNS, len(marks) - 3):
        return None
    offsets = (squares[marks].mean(axis=0) - squares) / 2
    # Unlike BLAS, einsum rounds every row alike, so copies stay copies.
    points = np.einsum("ij,jk", offsets, axes[:, :count] / lengths[:count])
    errors = cdist(points, points[marks], "sqeuclidean") - squares
    return points if np.abs(errors).max() < 1e-3 * np.median(squares) else None
