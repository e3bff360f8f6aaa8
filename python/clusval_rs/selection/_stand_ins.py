"""Plain coordinates with the same clusters as sparse rows, or as rows under another metric."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from .._arrays import is_sparse
from .._metrics import Space, for_sums
from .._types import Floats
from ._artefacts import MOST_COLUMNS, probes, unrepeated, unrounded

ANGULAR = ("cosine", "correlation")
#: The fewest leading axes, of which the first is about the mean.
_AXES = 21


def is_norm(sample: Space) -> bool:
    """Clusters under one norm are clusters under any."""
    if sample.metric == "gower":
        # Unless it has the codes of three or more categories.
        return bool(sample.values.max() <= 1)
    norms = ("sqeuclidean", "manhattan", "chebyshev", "minkowski")
    return sample.metric in norms and "w" not in sample.keywords


def prepare(
    sample: Space, most_clusters: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Space, list[str]]:
    """Which rows show the density best, those rows in their best form, and what was done."""
    space, changes = _stand_in(sample, most_clusters)
    if space.metric not in ("euclidean", "manhattan") or space.keywords:
        return np.arange(space.n), space, changes
    if (rows := unrounded(space.values, rng)) is not space.values:
        changes.append("with rounded columns spread over their steps")
    kept = unrepeated(rows, most_clusters)
    if len(kept) < len(rows):
        changes.append(f"without {len(rows) - len(kept):,} repeated rows")
        rows = rows[kept]
    return kept, space._replace(values=rows), changes


def _stand_in(sample: Space, most_clusters: int) -> tuple[Space, list[str]]:
    rows, data, changes = sample.values, sample.to_input(), []
    if data[1] == "whitened":
        return Space(for_sums(data)[0], "euclidean", {}), ["on whitened rows"]
    if sample.metric == "gower" and not is_norm(sample):
        return _without_codes(sample)
    is_convertible = is_norm(sample) or data[1] in ("euclidean", *ANGULAR)
    if not is_convertible or (is_sparse(rows) and sample.metric == "correlation"):
        return sample, []
    # In few dimensions a cluster bends with the sphere, and flat Gaussians gain by cutting it.
    if sample.metric in ANGULAR and rows.shape[1] < 8:
        return sample, []
    is_thin = _is_thin(rows)
    if is_sparse(rows) and not is_thin:
        rows, changes = rows.toarray(), ["on dense rows"]
    if sample.metric in ANGULAR:
        rows = on_unit_sphere(rows, centered=sample.metric == "correlation")
        changes.append("on rows of length 1")
    elif sample.metric != "euclidean":
        changes.append("under the Euclidean metric")
    if is_thin:
        rows = _leading_axes(rows, min(max(most_clusters + 1, _AXES), MOST_COLUMNS))
        changes.append(f"on {rows.shape[1]} leading axes")
    return Space(rows, "euclidean", {}), changes


def on_unit_sphere(rows: Any, centered: bool) -> Any:
    """Rows of zeros stay as they are. Dense rows may come in a stack."""
    if is_sparse(rows):
        from sklearn.preprocessing import normalize

        return normalize(rows.astype(np.float64))
    rows = rows - rows.mean(axis=-1, keepdims=True) if centered else rows
    lengths = np.einsum("...i,...i", rows, rows, dtype=np.float64)[..., None] ** 0.5
    return np.divide(rows, np.where(lengths, lengths, 1), out=np.empty_like(rows))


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


def _is_thin(rows: Any) -> bool:
    """Wide rows with many zeros have columns without spread, which a Gaussian would exploit."""
    if rows.shape[1] <= MOST_COLUMNS:
        return False
    some = rows[probes(rows.shape[0])]
    return bool((some != 0).sum() < np.prod(some.shape) * 2 / 3)


def _leading_axes(rows: Any, count: int) -> Floats:
    from sklearn.utils.extmath import randomized_svd

    if is_sparse(rows):
        rows = rows[:, np.union1d(rows.indices, 0)]
    # NumPy's and SciPy's BLAS take turns here, and their threads would spin against each other.
    with threadpool_limits(1, "blas"):
        _, lengths, axes = randomized_svd(rows, count, n_iter=4, random_state=0)
        # Axes beyond the rank hold only rounding, which a Gaussian would take at its word.
        return np.asarray(rows @ axes[lengths >= 1e-5 * lengths[0]].T)
