"""A function for each of the best-known crisp indices. The shared keywords are those of `score`."""

from typing import Any, Literal, overload

import numpy as np

from .. import _clusval_rs as core
from .._arrays import as_count, as_weights
from .._keywords import as_keywords
from .._labels import as_codes, decode, encode
from .._metrics import Space, as_input, for_sums
from .._types import Data, Floats, Labels, Metric, Noise, RandomState

type Separation = Literal["single", "complete", "average", "centroid", "scatter", "hausdorff"]
type Diameter = Literal["complete", "average", "centroid", "mst", "rng", "gabriel"]


def silhouette_score(
    X: Data,
    labels: Labels,
    *,
    metric: Metric = "euclidean",
    sample_size: int | None = None,
    random_state: RandomState = None,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """The mean silhouette, from −1 to 1. Higher is better.

    `sample_size` and `random_state` pick the rows that scikit-learn would. For a sample that
    covers every cluster and comes with an interval, use `estimate_silhouette`.

    Examples:
        >>> round(silhouette_score([[0], [1], [10], [11]], [0, 0, 1, 1]), 6)
        0.899749
    """
    codes, weights = as_codes(labels), as_weights(sample_weight)
    if sample_size is None:
        data = as_input(X, metric, kwds)
    else:
        from sklearn.utils import check_consistent_length, check_random_state

        space = Space.of(X, metric, kwds)
        core.validate(space.to_input(), (n_jobs, progress))
        check_consistent_length(range(space.n), codes, weights)
        is_generator = isinstance(random_state, np.random.Generator)
        rng: Any = random_state if is_generator else check_random_state(random_state)
        rows = np.sort(rng.permutation(space.n)[: as_count(sample_size, "sample_size")])
        data, codes = space.take(rows).to_input(), codes[rows]
        weights = None if weights is None else weights[rows]
    keywords = as_keywords(noise, weights)
    return core.score_one("silhouette", for_sums(data), codes, keywords, (n_jobs, progress))


def silhouette_samples(
    X: Data,
    labels: Labels,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> Floats:
    """The silhouette of each row. A row that is dropped as noise, or has no weight, gets `nan`."""
    data, keywords = as_input(X, metric, kwds), as_keywords(noise, sample_weight)
    return core.silhouette_samples(for_sums(data), as_codes(labels), keywords, (n_jobs, progress))


def calinski_harabasz_score(
    X: Data,
    labels: Labels,
    *,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The variance between clusters over that within them. Higher is better."""
    data, keywords = as_input(X), as_keywords(noise, sample_weight)
    return core.score_one("calinski_harabasz", data, as_codes(labels), keywords, (n_jobs, progress))


def davies_bouldin_score(
    X: Data,
    labels: Labels,
    *,
    q: float = 1.0,
    p: float = 2.0,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The mean overlap of each cluster with its worst neighbour. Lower is better.

    A cluster's scatter is the `q`-th root of the mean `q`-th power of the distances to its mean.
    The distance between means is Minkowski's with exponent `p`. NbClust uses `q=2`.
    """
    data, keywords = as_input(X), as_keywords(noise, sample_weight, {"q": q, "p": p})
    return core.score_one("davies_bouldin", data, as_codes(labels), keywords, (n_jobs, progress))


def dunn_score(
    X: Data,
    labels: Labels,
    *,
    separation: Separation = "single",
    diameter: Diameter = "complete",
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """The smallest separation of two clusters over the largest diameter. Higher is better.

    `separation` is their closest pair (`single`), farthest pair (`complete`), mean pair
    (`average`), the distance of their means (`centroid`), the mean distance of their rows to
    their own means (`scatter`), or the `hausdorff` distance. `diameter` is the farthest pair
    (`complete`), the mean pair (`average`), twice the mean distance to the mean (`centroid`), or
    the longest edge of the cluster's `mst`, `rng` or `gabriel` graph. `centroid`, `scatter` and
    `gabriel` need the Euclidean metric.
    """
    data, keywords = (
        as_input(X, metric, kwds),
        as_keywords(noise, sample_weight, {"separation": separation, "diameter": diameter}),
    )
    return core.score_one("dunn", data, as_codes(labels), keywords, (n_jobs, progress))


def dunn_mst_score(
    X: Data,
    labels: Labels,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """Dunn's index, by the longest edge of each cluster's minimum spanning tree."""
    data, keywords = as_input(X, metric, kwds), as_keywords(noise, sample_weight)
    return core.score_one("dunn_mst", data, as_codes(labels), keywords, (n_jobs, progress))


def dunn_rng_score(
    X: Data,
    labels: Labels,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """Dunn's index, by the longest edge of each cluster's relative neighbourhood graph."""
    data, keywords = as_input(X, metric, kwds), as_keywords(noise, sample_weight)
    return core.score_one("dunn_rng", data, as_codes(labels), keywords, (n_jobs, progress))


def dunn_gabriel_score(
    X: Data,
    labels: Labels,
    *,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """Dunn's index, by the longest edge of each cluster's Gabriel graph."""
    data, keywords = as_input(X), as_keywords(noise, sample_weight)
    return core.score_one("dunn_gabriel", data, as_codes(labels), keywords, (n_jobs, progress))


def davies_bouldin_mst_score(
    X: Data,
    labels: Labels,
    *,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """Davies–Bouldin, by the longest edge of each cluster's minimum spanning tree."""
    data, keywords = as_input(X), as_keywords(noise, sample_weight)
    return core.score_one(
        "davies_bouldin_mst", data, as_codes(labels), keywords, (n_jobs, progress)
    )


def davies_bouldin_rng_score(
    X: Data,
    labels: Labels,
    *,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """Davies–Bouldin, by the longest edge of each cluster's relative neighbourhood graph."""
    data, keywords = as_input(X), as_keywords(noise, sample_weight)
    return core.score_one(
        "davies_bouldin_rng", data, as_codes(labels), keywords, (n_jobs, progress)
    )


def davies_bouldin_gabriel_score(
    X: Data,
    labels: Labels,
    *,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """Davies–Bouldin, by the longest edge of each cluster's Gabriel graph."""
    data, keywords = as_input(X), as_keywords(noise, sample_weight)
    return core.score_one(
        "davies_bouldin_gabriel", data, as_codes(labels), keywords, (n_jobs, progress)
    )


def hubert_gamma_score(
    X: Data,
    labels: Labels,
    *,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The mean over pairs of their distance times that of their means. Look for a knee over k."""
    data, keywords = as_input(X), as_keywords(noise, sample_weight)
    return core.score_one("hubert_gamma", data, as_codes(labels), keywords, (n_jobs, progress))


def normalized_hubert_gamma_score(
    X: Data,
    labels: Labels,
    *,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The correlation over pairs of their distance and that of their means."""
    data, keywords = as_input(X), as_keywords(noise, sample_weight)
    return core.score_one(
        "normalized_hubert_gamma", data, as_codes(labels), keywords, (n_jobs, progress)
    )


def rmsstd_score(
    X: Data,
    labels: Labels,
    *,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The pooled standard deviation of a feature within clusters. Look for a knee over k."""
    data, keywords = as_input(X), as_keywords(noise, sample_weight)
    return core.score_one("rmsstd", data, as_codes(labels), keywords, (n_jobs, progress))


def r_squared_score(
    X: Data,
    labels: Labels,
    *,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The share of the variance that lies between clusters. Look for a knee over k."""
    data, keywords = as_input(X), as_keywords(noise, sample_weight)
    return core.score_one("r_squared", data, as_codes(labels), keywords, (n_jobs, progress))


def sd_score(
    X: Data,
    labels: Labels,
    *,
    alpha: float | None = None,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """`alpha` times `sd_scatter`, plus `sd_separation`. Lower is better.

    `alpha` is `sd_separation` of the clustering with the most clusters among those compared.
    It must be given here; `score_many`, `select` and `sweep` work it out.
    """
    data, keywords = as_input(X), as_keywords(noise, sample_weight, {"alpha": alpha})
    return core.score_one("sd", data, as_codes(labels), keywords, (n_jobs, progress))


def s_dbw_score(
    X: Data,
    labels: Labels,
    *,
    weight: float = 1.0,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """`sd_scatter`, plus `weight` times the density between clusters. Lower is better."""
    data, keywords = as_input(X), as_keywords(noise, sample_weight, {"weight": weight})
    return core.score_one("s_dbw", data, as_codes(labels), keywords, (n_jobs, progress))


def c_index_score(
    X: Data,
    labels: Labels,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """The distances within clusters, from 0 (the least possible) to 1. Lower is better."""
    data, keywords = as_input(X, metric, kwds), as_keywords(noise, sample_weight)
    return core.score_one("c_index", data, as_codes(labels), keywords, (n_jobs, progress))


def baker_hubert_gamma_score(
    X: Data,
    labels: Labels,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """The rank agreement of distance and being apart. Higher is better. Up to 100,000 rows."""
    data, keywords = as_input(X, metric, kwds), as_keywords(noise, sample_weight)
    return core.score_one(
        "baker_hubert_gamma", data, as_codes(labels), keywords, (n_jobs, progress)
    )


@overload
def dbcv_score(
    X: Data,
    labels: Labels,
    *,
    per_cluster: Literal[False] = ...,
    dimension: int | None = ...,
    metric: Metric = ...,
    n_jobs: int | None = ...,
    progress: bool | None = ...,
    **kwds: Any,
) -> float: ...
@overload
def dbcv_score(
    X: Data,
    labels: Labels,
    *,
    per_cluster: Literal[True],
    dimension: int | None = ...,
    metric: Metric = ...,
    n_jobs: int | None = ...,
    progress: bool | None = ...,
    **kwds: Any,
) -> tuple[float, dict[Any, float]]: ...
def dbcv_score(
    X: Data,
    labels: Labels,
    *,
    per_cluster: bool = False,
    dimension: int | None = None,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float | tuple[float, dict[Any, float]]:
    """Density-based validity, from −1 to 1, for clusters of any shape. Higher is better.

    The label −1 and clusters of one row are noise, which counts in n and earns nothing.

    Args:
        per_cluster: Whether to return a `dict` of each cluster's score as well.
        dimension: The exponent of the core distances: by default the number of features.
            Precomputed distances need it.
    """
    (codes, names), keywords = encode(labels), as_keywords(options={"dimension": dimension})
    total, scores = core.dbcv_scores(as_input(X, metric, kwds), codes, keywords, (n_jobs, progress))
    clusters = decode([code for code, _ in scores], names)
    return (
        (total, dict(zip(clusters, dict(scores).values(), strict=True))) if per_cluster else total
    )


def cdbw_score(
    X: Data,
    labels: Labels,
    *,
    n_representatives: int = 10,
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """Composed density between and within clusters, from their borders. Higher is better.

    `score` gives its terms as `cdbw_cohesion`, `cdbw_compactness` and `cdbw_separation`.
    """
    data, keywords = (
        as_input(X),
        as_keywords(noise, sample_weight, {"n_representatives": n_representatives}),
    )
    return core.score_one("cdbw", data, as_codes(labels), keywords, (n_jobs, progress))
