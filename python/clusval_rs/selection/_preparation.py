"""The rows on which the recommendation reads densities and fits Gaussians."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from .._arrays import is_sparse, without_empty_columns
from .._metrics import Space
from .._types import Floats
from ._artefacts import MOST_COLUMNS, probes, unrepeated
from ._stand_ins import ANGULAR, coordinates_of, is_straight, is_thin, on_unit_sphere, straightened

#: The fewest leading axes, of which the first is about the mean.
_AXES = 21


def prepare(
    sample: Space, most_clusters: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Space, list[str]]:
    """Which rows show the density best, those rows in their best form, and what was done."""
    space, changes = _as_table(sample)
    space, straightening = straightened(space, rng)
    space, flattening = _flattened(space, most_clusters)
    changes += straightening + flattening
    kept = np.arange(space.n)
    if space.metric == "precomputed":
        kept = unrepeated(space.entries(kept[:, None], kept[probes(space.n)]), most_clusters)
    elif not is_sparse(space.values):
        kept = unrepeated(space.values, most_clusters)
    if len(kept) == space.n:
        return kept, space, changes
    return kept, space.take(kept), [*changes, f"without {space.n - len(kept):,} repeated rows"]


def _as_table(sample: Space) -> tuple[Space, list[str]]:
    """Numbers, for distances or categories that amount to such."""
    if sample.metric == "precomputed" and (points := coordinates_of(sample)) is not None:
        return Space(points, "euclidean", {}), ["on coordinates with these distances"]
    if sample.metric == "gower" and sample.values.max() > 1:
        return _without_codes(sample)
    return sample, []


def _without_codes(sample: Space) -> tuple[Space, list[str]]:
    """Gower's distances are Manhattan ones, with a column for each category."""
    counts = sample.values.max(axis=0).astype(int) + 1
    if np.where(counts > 2, counts, 1).sum() > MOST_COLUMNS:
        return sample, []
    columns = [
        (column[:, None] == np.arange(count)) / 2 if count > 2 else column
        for column, count in zip(sample.values.T, counts, strict=True)
    ]
    return Space(np.column_stack(columns), "manhattan", {}), ["with a column for each category"]


def _flattened(sample: Space, most_clusters: int) -> tuple[Space, list[str]]:
    """Euclidean rows that Gaussians can fit, for angles and for thin rows."""
    if not is_straight(sample):
        return sample, []
    rows, changes, has_zeros = sample.values, [], is_thin(sample.values)
    if sample.metric in ANGULAR:
        # In few dimensions a cluster bends with the sphere, and flat Gaussians gain by cutting it.
        if rows.shape[1] < 8:
            return sample, []
        # Many zeros already give the rows a common level, and centring would fill them in.
        rows = on_unit_sphere(rows, centered=sample.metric == "correlation" and not has_zeros)
        changes.append("on rows of length 1")
    if has_zeros:
        rows = _leading_axes(rows, min(max(most_clusters + 1, _AXES), MOST_COLUMNS))
        changes.append(f"on {rows.shape[1]} leading axes")
    return Space(rows, "euclidean", {}), changes


def _leading_axes(rows: Any, count: int) -> Floats:
    from sklearn.utils.extmath import randomized_svd

    rows, _ = without_empty_columns(rows)
    # NumPy's and SciPy's BLAS take turns here, and their threads would spin against each other.
    with threadpool_limits(1, "blas"):
        _, lengths, axes = randomized_svd(rows, count, n_iter=4, random_state=0)
        # Axes beyond the rank hold only rounding, which a Gaussian would take at its word.
        return np.asarray(rows @ axes[lengths >= 1e-5 * lengths[0]].T)
