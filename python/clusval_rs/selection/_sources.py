"""The estimators and grids of a sweep."""

import inspect
from annotationlib import Format
from collections.abc import Mapping
from typing import Any

from .._estimators import Setting
from .._frames import count_rows
from .._types import Data
from ._kmeans import default_kmeans

#: An estimator or a function, and its grid.
type Source = tuple[Any, Any]

#: The numbers of clusters that are tried by default.
COUNTS = range(2, 21)


def as_sources(estimator: Any, grid: Any, X: Data, counts: range = COUNTS) -> list[Source]:
    """Without an estimator it is k-means, and without a grid, `counts` where there is a k."""
    if isinstance(estimator, list | tuple):
        if grid is not None:
            raise ValueError(
                "with several estimators, give each its grid: [(estimator, grid), ...]"
            )
        pairs = (pair if isinstance(pair, list | tuple) else (pair, None) for pair in estimator)
        return [source for pair in pairs for source in as_sources(pair[0], pair[1], X, counts)]
    if estimator is None:
        estimator = default_kmeans(grid)
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") or callable(estimator)):
        raise TypeError(
            f"estimator is {estimator!r}; expected an instance such as KMeans(), or a function"
        )
    if grid is None:
        name = count_parameter(estimator)
        fitting = counts[: max(count_rows(X) // 2 + 1 - counts.start, 1)]
        grid = {} if name is None else {name: fitting}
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


def settings_of(sources: list[Source]) -> list[Setting]:
    from sklearn.model_selection import ParameterGrid

    return [(model, params) for model, grid in sources for params in ParameterGrid(grid)]
