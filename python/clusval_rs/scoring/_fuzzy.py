"""Indices of a fuzzy partition. The shared arguments are those of `score_fuzzy`."""

import math
from typing import Any, Literal

from .. import _clusval_rs as core
from .._arrays import as_table, as_weights
from .._keywords import split_options
from .._metrics import as_input
from .._results import Names, Scores, as_names, single_scores
from .._types import Data, Metric, Run


def score_fuzzy(
    X: Data,
    memberships: Data,
    names: Names = ("modified_partition_coefficient", "partition_entropy", "xie_beni"),
    *,
    centers: Data = None,
    m: float = 2.0,
    A: Data = None,
    metric: Metric = "euclidean",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Scores[float, str]:
    """Several indices of one fuzzy partition. Undefined ones are `nan`, as in `score`.

    Args:
        X: The rows, or None for the indices of the memberships alone.
        memberships: An n × k array whose rows sum to 1, such as `predict_proba` gives.
        names: Names from `catalog("fuzzy")`, or `"all"`.
        centers: A k × p array. By default, the means of the rows weighted by uᵐ.
        m: The fuzzifier.
        A: The p × p matrix of Fukuyama and Sugeno's norm. By default, the identity.
        metric: For `fuzzy_silhouette`. The other indices that take X are Euclidean.
        **options: `base`, `radius` or `alpha`, and the keywords of the metric.
    """
    wanted, (options, metric_keywords) = as_names(names), split_options(metric, options)
    cells = core.score_fuzzy(
        None if X is None else as_input(X, metric, metric_keywords),
        fuzzy_arrays(memberships, centers, A, sample_weight),
        wanted,
        wanted is not None,
        {**options, "m": m},
        (n_jobs, progress),
    )
    return single_scores(cells, warn=wanted is not None)


def fuzzy_arrays(memberships: Data, centers: Data, A: Data, sample_weight: Data) -> tuple[Any, ...]:
    return (
        as_table(memberships, "memberships"),
        None if centers is None else as_table(centers, "centers"),
        None if A is None else as_table(A, "A"),
        as_weights(sample_weight),
    )


def _one(name: str, X: Data, arrays: tuple[Data, ...], options: dict[str, Any], run: Run) -> float:
    data = None if X is None else as_input(X)
    [(_, cell)] = core.score_fuzzy(data, fuzzy_arrays(*arrays), [name], True, options, run)
    if isinstance(cell, str):
        raise core.UndefinedIndexError(cell)
    return cell


def partition_coefficient_score(
    memberships: Data,
    *,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """How crisp the memberships are, from 1/k to 1."""
    arrays = (memberships, None, None, sample_weight)
    return _one("partition_coefficient", None, arrays, {}, (n_jobs, progress))


def modified_partition_coefficient_score(
    memberships: Data,
    *,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The partition coefficient from 0 to 1 at any k. Higher is better."""
    arrays = (memberships, None, None, sample_weight)
    return _one("modified_partition_coefficient", None, arrays, {}, (n_jobs, progress))


def partition_entropy_score(
    memberships: Data,
    *,
    base: float = math.e,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """How vague the memberships are, from 0 to log k."""
    arrays = (memberships, None, None, sample_weight)
    return _one("partition_entropy", None, arrays, {"base": base}, (n_jobs, progress))


def xie_beni_score(
    X: Data,
    memberships: Data,
    centers: Data = None,
    m: float = 2.0,
    *,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The mean fuzzy scatter over the squared gap of the closest centres. Lower is better."""
    arrays = (memberships, centers, None, sample_weight)
    return _one("xie_beni", X, arrays, {"m": m}, (n_jobs, progress))


def fukuyama_sugeno_score(
    X: Data,
    memberships: Data,
    centers: Data = None,
    m: float = 2.0,
    *,
    A: Data = None,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The fuzzy scatter within clusters less that between them. Lower is better."""
    arrays = (memberships, centers, A, sample_weight)
    return _one("fukuyama_sugeno", X, arrays, {"m": m}, (n_jobs, progress))


def fuzzy_hypervolume_score(
    X: Data,
    memberships: Data,
    centers: Data = None,
    m: float = 2.0,
    *,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The total volume of the clusters' ellipsoids. Lower is better."""
    arrays = (memberships, centers, None, sample_weight)
    return _one("fuzzy_hypervolume", X, arrays, {"m": m}, (n_jobs, progress))


def average_partition_density_score(
    X: Data,
    memberships: Data,
    centers: Data = None,
    m: float = 2.0,
    *,
    radius: float | Literal["auto"] = 1.0,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The mean density of the clusters' cores. Higher is better.

    A core reaches to the Mahalanobis `radius`. At 1 it is empty beyond a few dimensions, so
    `"auto"` takes the radius that holds half of a Gaussian.
    """
    arrays = (memberships, centers, None, sample_weight)
    return _one(
        "average_partition_density", X, arrays, {"m": m, "radius": radius}, (n_jobs, progress)
    )


def partition_density_score(
    X: Data,
    memberships: Data,
    centers: Data = None,
    m: float = 2.0,
    *,
    radius: float | Literal["auto"] = 1.0,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The density of all cores together, with the same `radius`. Higher is better."""
    arrays = (memberships, centers, None, sample_weight)
    return _one("partition_density", X, arrays, {"m": m, "radius": radius}, (n_jobs, progress))
