"""Indices of a hierarchy."""

from typing import Any

import numpy as np

from .. import _clusval_rs as core
from .._arrays import as_floats
from .._metrics import as_input
from .._results import Names, Scores, as_names
from .._types import Data, Floats, Metric


def score_hierarchy(
    X: Data,
    linkage: Any,
    names: Names = "all",
    *,
    z: float = 3.2,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Scores[Floats, str]:
    """Indices of every merge. Entry i is the merge that leaves n − 1 − i clusters.

    The tests of two clusters against one are 0/0 where two single rows merge, or copies of one
    row. Those entries are `nan`, and `.reasons` says so.

    Args:
        X: The rows.
        linkage: A SciPy linkage matrix, or an `AgglomerativeClustering` that was fitted with
            `compute_distances=True` or a `distance_threshold`.
        names: Names from `catalog("hierarchy")`.
        z: The normal quantile in `duda_hart_critical`.
    """
    matrix, has_heights = as_linkage(linkage)
    wanted, data = as_names(names), as_input(X)
    scores: Scores[Floats, str] = Scores(
        core.score_hierarchy(data, matrix, wanted, {"z": z}, (n_jobs, progress))
    )
    for name, values in scores.items():
        if name == "cluster_distance" and not has_heights:
            values[:] = np.nan
            scores.reasons[name] = _NO_HEIGHTS
        elif np.isnan(values.min()):
            scores.reasons[name] = f"{name} is 0/0 where two single rows merge, or copies of one"
    return scores


def cophenetic_correlation(
    X: Data,
    linkage: Any,
    *,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """The correlation over pairs of their distance and the height at which they are joined.

    Near 1, the dendrogram keeps the data's distances. Memory is linear in n.
    """
    matrix, has_heights = as_linkage(linkage)
    if not has_heights:
        raise ValueError(_NO_HEIGHTS)
    return core.cophenetic_correlation(as_input(X, metric, kwds), matrix, (n_jobs, progress))


_NO_HEIGHTS = "the model kept no heights; fit it with compute_distances=True"


def as_linkage(linkage: Any) -> tuple[Floats, bool]:
    """A SciPy linkage matrix, and whether its heights are real."""
    if hasattr(linkage, "fit"):
        return _from_model(linkage), hasattr(linkage, "distances_")
    matrix = as_floats(linkage, "linkage")
    if matrix.shape[1:] != (4,):
        raise ValueError(f"linkage has shape {matrix.shape}; expected (n - 1, 4)")
    return np.ascontiguousarray(matrix, dtype=np.float64), True


def _from_model(model: Any) -> Floats:
    if not hasattr(model, "children_"):
        raise ValueError(f"linkage is a {type(model).__name__} that holds no tree; fit it first")
    children, sizes = model.children_, [1] * model.n_leaves_
    if len(children) != len(sizes) - 1:
        raise ValueError("the model stopped before the root; fit it with compute_full_tree=True")
    for left, right in children.tolist():
        sizes.append(sizes[left] + sizes[right])
    heights = getattr(model, "distances_", np.zeros(len(children)))
    return np.column_stack([children, heights, sizes[model.n_leaves_ :]]).astype(
        np.float64, order="C"
    )
