"""The keywords that the indices share, as the core takes them."""

from typing import Any

from . import _clusval_rs as core
from ._arrays import as_weights
from ._types import Data, Floats, Metric

#: `(noise, sample_weight, neighbors, options)`.
type Keywords = tuple[str, Floats | None, Any, dict[str, Any] | None]


def as_keywords(
    noise: str = "cluster",
    sample_weight: Data = None,
    options: dict[str, Any] | None = None,
    graph: Any = None,
) -> Keywords:
    """`graph` comes from `as_graph`."""
    return noise, as_weights(sample_weight), graph, options


def split_options(
    metric: Metric, keywords: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The indices' keywords, and the metric's. `p` is Davies–Bouldin's if Euclidean."""
    if not keywords:
        return {}, {}
    own = set(core.option_names()) - (set() if metric in ("euclidean", "l2") else {"p"})
    options = {name: value for name, value in keywords.items() if name in own}
    return options, {name: value for name, value in keywords.items() if name not in own}
