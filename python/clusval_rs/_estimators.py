"""What scikit-learn's estimators say of the rows that they are given."""

from collections.abc import Iterable, Mapping
from typing import Any

from ._frames import is_square
from ._types import Data, Metric

#: An estimator or a function, and the parameters that are set in it.
type Setting = tuple[Any, Mapping[str, Any]]
type OwnMetric = tuple[Metric, dict[str, Any]]

_AFFINITIES = "affinities"
_PAIRWISE = ("precomputed", _AFFINITIES)
#: The names that only scikit-learn's trees know.
_ALIASES: dict[Any, str] = {"infinity": "chebyshev", "p": "minkowski"}


def takes_pairs(settings: Iterable[Setting]) -> bool:
    """Whether any step takes distances or affinities, as square rows then are."""
    return any(metric in _PAIRWISE for one in settings for metric, _ in _metrics(*one))


def shared_metric(settings: Iterable[Setting], rows: Data) -> OwnMetric:
    """The metric that all clusterers use on these `rows`, or else the Euclidean."""
    found = [_metrics(*one) for one in settings]
    declared = [metric for steps in found for metric, _ in steps] if is_square(rows) else []
    if _AFFINITIES in declared:
        raise ValueError(
            "X holds affinities, which cannot be scored. Give sweep the rows or their distances "
            "as score_on="
        )
    if "precomputed" in declared:
        return "precomputed", {}
    # Where the clusterer takes distances and these are not, an earlier step makes them.
    lasts = [next((one for one in steps[::-1] if one[0] not in _PAIRWISE), None) for steps in found]
    return (len(set(map(repr, lasts))) == 1 and lasts[0]) or ("euclidean", {})


def _metrics(model: Any, params: Mapping[str, Any]) -> list[OwnMetric]:
    """One for each step of a pipeline."""
    if not hasattr(model, "steps"):
        # A function's own arguments may mean anything.
        return [_metric(model, params if hasattr(model, "fit") else {})]
    found = []
    for name, step in model.steps:
        prefix = f"{name}__"
        own = {key.removeprefix(prefix): params[key] for key in params if key.startswith(prefix)}
        found += _metrics(params.get(name, step), own)
    return found


def _metric(model: Any, params: Mapping[str, Any]) -> OwnMetric:
    affinity, kernel, metric, keywords, p = (
        params.get(name, getattr(model, name, None))
        for name in ("affinity", "kernel", "metric", "metric_params", "p")
    )
    if "precomputed" in (affinity, kernel):
        return _AFFINITIES, {}
    if affinity == "precomputed_nearest_neighbors":
        return "precomputed", {}
    keywords = dict(keywords or {})
    metric = _ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    if metric == "minkowski" and p is not None:
        keywords = {"p": p} | keywords
    if metric == "minkowski" and keywords in ({}, {"p": 2}):
        return "euclidean", {}
    return metric or "euclidean", keywords
