"""Stands in for `hdbscan.validity`."""

import warnings
from typing import Any

import numpy as np

from .. import _clusval_rs as core
from .._metrics import Space
from .._results import UndefinedIndexWarning
from .._types import Data, Floats, Labels, Metric
from ._common import RUN, codes_for

__all__ = ["validity_index"]


def validity_index(
    X: Data,
    labels: Labels,
    metric: Metric = "euclidean",
    d: float | None = None,
    per_cluster_scores: bool = False,
    mst_raw_dist: bool = False,
    verbose: bool = False,
    **kwd_args: Any,
) -> Any:
    """DBCV with hdbscan's ties, so it depends on the order of the rows. `dbcv_score` does not.

    Args:
        labels: Clusters numbered from 0. Negative labels are noise.
        d: The number of features, which only `metric="precomputed"` needs and uses.
        per_cluster_scores: Whether to return `(index, scores)`, with a score for each label from
            0 to the largest.
        mst_raw_dist: Whether to use plain distances in place of reachability.
        verbose: Whether to print each cluster's terms.
        **kwd_args: The metric's arguments.

    Returns:
        0 if all rows are noise, and `nan` with an `UndefinedIndexWarning` for a single cluster.

    Examples:
        >>> float(validity_index([[0], [1], [10], [11]], [0, 0, 1, 1]))
        0.9
    """
    space = Space.of(X, metric, kwd_args)
    data, dimension = space.to_input(), _dimension(space, d)
    codes = np.maximum(codes_for(labels, space.n), -1)
    clusters, sizes = np.unique(codes[codes >= 0], return_counts=True)
    if (sizes == 1).any():
        raise ValueError(
            f"cluster {clusters[sizes.argmin()]} has one row, so it has no spanning tree; "
            "label it -1, or use clusval_rs.dbcv_score"
        )
    if len(clusters) > 1:
        terms = np.array(core.dbcv_by_row(data, codes, None if mst_raw_dist else dimension, RUN))
        scores = terms[:, 0]
        if verbose:
            _report(terms, mst_raw_dist)
    else:
        core.validate(data, RUN)
        scores = np.full(len(clusters), np.nan)
        if len(clusters):
            message = "validity_index is undefined: there is only one cluster apart from noise"
            warnings.warn(message, UndefinedIndexWarning, stacklevel=2)
    index = np.sum(scores * sizes) / space.n
    if not per_cluster_scores:
        return index
    by_label = np.zeros(int(codes.max()) + 1)
    by_label[clusters] = scores
    return index, by_label


def _dimension(space: Space, d: float | None) -> float:
    if space.metric != "precomputed":
        return float(space.values.shape[1])
    if d is None:
        raise ValueError("If metric is precomputed a d value must be provided!")
    if not 1 <= d < 2**31:
        raise ValueError(f"d is {d}; expected the number of features, from 1")
    return float(d)


def _report(terms: Floats, mst_raw_dist: bool) -> None:
    if not mst_raw_dist:
        for stretch in terms[:, 3]:
            print(f"Max raw distance to coredistance ratio: {stretch}")
    for _, separation, sparseness, _ in terms:
        print(f"Minimum density separation: {separation}\nDensity sparseness: {sparseness}")
