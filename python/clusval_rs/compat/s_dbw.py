"""Stands in for `s_dbw`, whose σ is the standard deviation where the papers have the variance."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _clusval_rs as core
from .._arrays import as_count, as_dense
from .._metrics import as_input
from .._types import Data, Floats, Labels, Metric
from ._common import RUN, codes_for

__all__ = ["SD", "S_Dbw"]

_LABEL_COUNT = "No. of unique labels must be > 1 and < n_samples"


def S_Dbw(
    X: Data,
    labels: Labels,
    centers_id: Any = None,
    method: str = "Tong",
    alg_noise: str = "comb",
    centr: str = "mean",
    nearest_centr: bool = True,
    metric: Metric = "euclidean",
) -> float:
    """Scatter within clusters plus density between them. Lower is better.

    Args:
        centers_id: The row at the centre of each cluster, in the order of the labels with noise
            last. Under `"filter"`, rows are counted without the noise.
        method: `"Halkidi"` counts rows in a ball, `"Kim"` in a box of confidence intervals, and
            `"Tong"` moves that box by the two clusters' sizes and densities.
        alg_noise: Rows labelled −1 are one cluster (`"comb"`), a cluster each (`"sep"`), in the
            cluster of the nearest other row (`"bind"`), or left out (`"filter"`).
        centr: `"mean"` or `"median"`.
        nearest_centr: Whether each centre moves to the nearest row of its cluster.
        metric: For `"bind"` and `nearest_centr`. Scatter and density do not use it.

    Raises:
        ValueError: If two or more clusters have no row near their centre.
    """
    points, codes = _without_noise(X, labels, alg_noise, metric)
    scatter, centers = _terms(points, codes, method, centers_id, centr, nearest_centr, metric)
    return scatter + core.density_between(as_input(points), codes, centers.ravel(), method, RUN)


def SD(
    X: Data,
    labels: Labels,
    k: float = 1.0,
    centers_id: Any = None,
    alg_noise: str = "comb",
    centr: str = "mean",
    nearest_centr: bool = True,
    metric: Metric = "euclidean",
) -> np.float64:
    """`k` times the scatter within clusters, plus a term for how close their centres are.

    Lower is better. The other arguments are those of `S_Dbw`, and `metric` also applies between
    the centres.
    """
    if not np.isfinite(k):
        raise ValueError(f"k is {k}; expected a finite weight")
    if metric in ("seuclidean", "mahalanobis"):
        raise ValueError(f"SD has no value under {metric!r}; rescale X and use 'euclidean'")
    points, codes = _without_noise(X, labels, alg_noise, metric)
    scatter, centers = _terms(points, codes, "Halkidi", centers_id, centr, nearest_centr, metric)
    return np.float64(k * scatter + core.center_separation(as_input(centers, metric), RUN))


def _without_noise(
    X: Data, labels: Labels, alg_noise: str, metric: Metric
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rows and their labels, with `alg_noise` applied."""
    if alg_noise not in ("comb", "sep", "bind", "filter"):
        raise ValueError(f"alg_noise is {alg_noise!r}; expected 'comb', 'sep', 'bind' or 'filter'")
    if metric == "precomputed":
        raise ValueError("metric is 'precomputed', but the centres need coordinates")
    points = as_dense(X)
    codes = codes_for(labels, len(points))
    noise, ranks = codes == -1, codes.astype(np.int64)
    # Labels in a narrow range must repeat and leave room above, which saves sorting them.
    if len(codes) and max(-int(codes.min()), int(codes.max())) >= len(codes) // 2 - 1:
        names, ranks = np.unique(codes, return_inverse=True)
        if len(names) == len(codes):
            raise ValueError(_LABEL_COUNT)
    if not len(codes) or ranks.min() == ranks.max():
        raise ValueError(_LABEL_COUNT)
    if not noise.any():
        return points, ranks
    if alg_noise == "comb":
        ranks[noise] = ranks.max() + 1
    elif alg_noise == "sep":
        ranks[noise] = ranks.max() + 1 + np.arange(noise.sum())
    else:
        # An error should give the row's number in X, and so comes before any is moved.
        core.validate(as_input(points), RUN)
        kept = ranks[~noise]
        if alg_noise == "filter":
            return points[~noise], kept
        noise_last = as_input(points[np.argsort(noise, kind="stable")], metric)
        ranks[noise] = kept[core.nearest_rows(noise_last, len(kept), RUN)]
    return points, ranks


def _terms(
    points: NDArray[Any],
    codes: NDArray[Any],
    method: str,
    centers_id: Any,
    centr: str,
    nearest_centr: bool,
    metric: Metric,
) -> tuple[float, Floats]:
    """The scatter, and the centres."""
    if centr not in ("mean", "median"):
        raise ValueError(f"centr is {centr!r}; expected 'mean' or 'median'")
    scatter, means, central = core.scatter_and_centers(as_input(points), codes, method, RUN)
    centers = means.reshape(len(central), -1)
    if centers_id is not None and len(centers_id):
        centers = points[_chosen_rows(centers_id, len(central), len(points))]
    elif nearest_centr and centr == "mean" and metric == "euclidean":
        centers = points[central]
    elif nearest_centr or centr == "median":
        order = np.argsort(codes, kind="stable")
        ends = np.unique(codes, return_counts=True)[1].cumsum().tolist()
        for at, (start, end) in enumerate(pairwise([0, *ends])):
            members = points[order[start:end]]
            if centr == "median":
                centers[at] = _medians(members)
            if nearest_centr:
                centers[at] = _nearest(members, centers[at], metric)
    return scatter, centers.astype(np.float64)


def _chosen_rows(centers_id: Any, k: int, n: int) -> list[int]:
    if len(centers_id) < k:
        raise ValueError(f"centers_id has {len(centers_id)} rows but there are {k} clusters")
    return [as_count(centers_id[at], f"centers_id[{at}]", -n, n - 1) for at in range(k)]


def _medians(members: NDArray[Any]) -> NDArray[Any]:
    """NumPy sorts rows in vectors, which is several times as quick as its `median`."""
    columns, n = members.T.copy(), len(members)
    columns.sort()
    return np.asarray((columns[:, (n - 1) // 2] + columns[:, n // 2]) / 2)


def _nearest(members: NDArray[Any], center: Floats, metric: Metric) -> NDArray[Any]:
    """One distance for each row, so SciPy is quick enough, and it knows every metric's name."""
    from scipy.spatial.distance import cdist

    distances = cdist(members, [center], metric) if len(members) > 1 else np.zeros(1)
    if np.isnan(distances).any():
        raise ValueError(f"metric {metric!r} has no value between a row and its cluster's centre")
    return np.asarray(members[distances.argmin()])
