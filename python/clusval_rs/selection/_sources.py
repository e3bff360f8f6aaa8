"""The estimators and grids of a sweep, and what they say of themselves."""

import inspect
from annotationlib import Format
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._types import Data, Metric
from ._kmeans import default_kmeans

#: An estimator or a function, and its grid.
type Source = tuple[Any, Any]


def as_sources(estimator: Any, grid: Any, X: Data) -> list[Source]:
    """Without an estimator it is k-means, and without a grid, k from 2 to 20 where there is a k."""
    if isinstance(estimator, list | tuple):
        if grid is not None:
            raise ValueError(
                "with several estimators, give each its grid: [(estimator, grid), ...]"
            )
        pairs = (pair if isinstance(pair, list | tuple) else (pair, None) for pair in estimator)
        return [source for pair in pairs for source in as_sources(pair[0], pair[1], X)]
    if estimator is None:
        estimator = default_kmeans(grid)
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") or callable(estimator)):
        raise TypeError(
            f"estimator is {estimator!r}; expected an instance such as KMeans(), or a function"
        )
    if grid is None:
        name = count_parameter(estimator)
        grid = {} if name is None else {name: range(2, min(20, max(np.shape(X)[0] // 2, 2)) + 1)}
    return [(estimator, grid)]


def count_parameter(estimator: Any) -> str | None:
    """The name of the parameter that sets the number of clusters, if there is one."""
    if hasattr(estimator, "steps"):
        name = count_parameter(estimator.steps[-1][1])
        return name and f"{estimator.steps[-1][0]}__{name}"
    names = estimator.get_params() if hasattr(estimator, "get_params") else arguments(estimator)
    return next((name for name in ("n_clusters", "n_components", "k") if name in names), None)


def arguments(function: Any) -> Mapping[str, Any]:
    if not callable(function):
        return {}
    # Its annotations may name what only a type checker imports.
    return inspect.signature(function, annotation_format=Format.STRING).parameters


def shared_metric(sources: list[Source]) -> tuple[Metric, dict[str, Any]]:
    """The metric that all clusterers use, with its keywords, or else the Euclidean."""
    from sklearn.model_selection import ParameterGrid

    found = [_metric(model, params) for model, grid in sources for params in ParameterGrid(grid)]
    is_shared = found and all(repr(one) == repr(found[0]) for one in found)
    return found[0] if is_shared else ("euclidean", {})


def _metric(model: Any, params: dict[str, Any]) -> tuple[Metric, dict[str, Any]]:
    prefix = ""
    if hasattr(model, "steps"):
        name, model = model.steps[-1]
        prefix, model = f"{name}__", params.get(name, model)
    # A function's own arguments may mean anything.
    params = params if hasattr(model, "fit") else {}
    affinity, metric, keywords, p = (
        params.get(prefix + name, getattr(model, name, None))
        for name in ("affinity", "metric", "metric_params", "p")
    )
    if affinity == "precomputed":
        raise ValueError("X holds affinities, so pass the rows or their distances as score_on=")
    keywords = dict(keywords or {})
    if metric == "minkowski" and p is not None:
        keywords["p"] = p
    if metric == "minkowski" and keywords in ({}, {"p": 2}):
        return "euclidean", {}
    return metric or "euclidean", keywords
