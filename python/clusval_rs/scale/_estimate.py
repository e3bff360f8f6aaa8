"""The silhouette of data that is too large for all pairs."""

from typing import Any, NamedTuple

from .. import _clusval_rs as core
from .._arrays import as_generator
from .._keywords import as_keywords
from .._labels import as_codes
from .._metrics import as_input, for_sums
from .._types import Data, Labels, Metric, Noise, RandomState


class Estimate(NamedTuple):
    """A `value`, and an interval from `low` to `high` that holds the exact one 95% of the time."""

    value: float
    low: float
    high: float


def estimate_silhouette(
    X: Data,
    labels: Labels,
    *,
    tolerance: float = 0.005,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> Estimate:
    """The mean silhouette to within ± `tolerance`, from samples of every cluster.

    After two readings of X, the time depends on the tolerance and on k, not on n. Where the
    exact value is about as cheap, it is returned, with `low == high`.
    """
    if not tolerance > 0:
        raise ValueError(f"tolerance is {tolerance}; expected a positive number")
    data, seed = as_input(X, metric, kwds), int(as_generator(random_state).integers(2**63))
    value, error = core.estimate_silhouette(
        for_sums(data), as_codes(labels), tolerance, seed, as_keywords(noise), (n_jobs, progress)
    )
    return Estimate(value, max(value - error, -1.0), min(value + error, 1.0))
