"""permetrics' internal indices. SSW is the sum of squares within clusters, and W their scatter."""

import math

import numpy as np

from ..._clusval_rs import UndefinedIndexError
from ..._types import Floats
from ...scoring._crisp import silhouette_samples
from ._clusters import Clusters
from ._undefined import ratio, require

_COINCIDE = "the means of two clusters coincide"
_POINTS = "each cluster is a single point"


def sum_squared_error(c: Clusters) -> float:
    """SSW."""
    return math.fsum(c.statistics("squares")[1].tolist())


def mean_squared_error(c: Clusters) -> float:
    """SSW/n."""
    return sum_squared_error(c) / c.n


def ball_hall(c: Clusters) -> float:
    """SSW/k."""
    sizes, squares = c.statistics("squares")
    return math.fsum(squares.tolist()) / len(sizes)


def r_squared(c: Clusters) -> float:
    """The share of the variance that lies between clusters; 1 where there is none within."""
    try:
        return c.score("r_squared")
    except UndefinedIndexError:
        return float(sum_squared_error(c) == 0)


def calinski_harabasz(c: Clusters) -> float:
    """The variance between clusters over that within them."""
    return c.score("calinski_harabasz")


def log_ss_ratio(c: Clusters) -> float:
    """The log of the sum of squares between clusters over SSW."""
    return c.score("log_ss_ratio")


def banfeld_raftery(c: Clusters) -> float:
    """Σ n_i log(tr W_i / n_i)."""
    sizes, squares = (values.tolist() for values in c.statistics("squares"))
    require(min(sizes) > 1, "a cluster has only 1 row")
    if not min(squares):
        return -math.inf  # permetrics does not fill this one in.
    return math.fsum(n * math.log(ss / n) for n, ss in zip(sizes, squares, strict=True))


def davies_bouldin(c: Clusters) -> float:
    """The mean overlap of each cluster with its worst neighbour."""
    try:
        value = c.score("davies_bouldin")
    except UndefinedIndexError:  # permetrics has a value where each row is a cluster.
        value = 0.0
    require(value > 0 or c.contrasts("gaps")[1].all(), _COINCIDE)
    return value


def xie_beni(c: Clusters) -> float:
    """The mean squared distance to the nearest mean, over that of the two closest means."""
    _, nearest, gaps = c.contrasts("nearest", "gaps")
    return ratio(nearest.sum() / c.n, gaps.min() ** 2, _COINCIDE)


def beale(c: Clusters) -> float:
    """SSW/(n − k) over Σ‖v_i − v‖²/(k − 1), which is not Beale's F."""
    sizes, squares, offsets = c.contrasts("squares", "offsets")
    within = ratio(math.fsum(squares.tolist()), c.n - len(sizes), _POINTS)
    return ratio(within, math.fsum(offsets.tolist()) / (len(sizes) - 1), _COINCIDE)


def hartigan(c: Clusters) -> float:
    """Σ of a cluster's squares about its mean over those about the next mean: not Hartigan's."""
    sizes, squares, gaps = c.contrasts("squares", "gaps")
    about_next = squares + sizes * gaps * gaps
    require(about_next.all(), _COINCIDE)
    return float((squares / about_next).sum())


def det_ratio(c: Clusters) -> float:
    """det T / det W."""
    return float(np.exp(log_det_ratio(c) / c.n))


def log_det_ratio(c: Clusters) -> float:
    """n log(det T / det W)."""
    try:
        return c.score("log_det_ratio")
    except UndefinedIndexError:  # permetrics has a value for one cluster.
        k, scatter = _scatter(c)
        require(k == 1 and np.linalg.matrix_rank(scatter) == len(scatter), "W is singular")
        return 0.0


def _scatter(c: Clusters) -> tuple[int, Floats]:
    """k and W."""
    sizes, entries = c.statistics("scatter")
    return len(sizes), entries.reshape(c.X.shape[1], -1)


def ksq_detw(c: Clusters, normalized: bool) -> float:
    k, scatter = _scatter(c)
    if normalized:
        scatter -= scatter.min()
        scatter /= scatter.max() or 1.0
    return float(k**2 * np.linalg.det(scatter)) if k > 1 else 0.0


def dunn(c: Clusters, modified: bool) -> float:
    if not modified:
        return c.score("dunn")
    _, squares, nearest, gaps = c.contrasts("squares", "nearest_before", "gaps")
    require(squares.any(), _POINTS)
    return ratio(np.sqrt(nearest.min()), c.diameter(gaps.min()), _POINTS)


def duda_hart(c: Clusters) -> float:
    sizes, within, between = c.contrasts("sums_within", "sums_between")
    apart = (between / (sizes * (c.n - sizes))).sum()
    return ratio((within / sizes**2).sum(), apart, "all rows are identical")


def silhouettes(c: Clusters) -> Floats:
    if len(c.contrasts()[0]) == c.n:
        return np.zeros(c.n)
    widths = silhouette_samples(c.X, c.labels)
    # permetrics treats a cluster of copies of one row as a single row.
    return np.where(widths == 1, 0.0, widths)


def dbcv(c: Clusters) -> tuple[float, dict[int, float]]:
    sizes, scores = c.statistics("validity")
    require(not np.isnan(scores).any(), "two clusters are copies of the same row")
    return float(sizes @ scores / c.n), dict(enumerate(scores.tolist()))
