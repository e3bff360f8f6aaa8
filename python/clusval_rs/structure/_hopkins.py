"""Hopkins and Skellam's test against uniform data."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .. import _clusval_rs as core
from .._arrays import as_count, as_dense, as_generator
from .._metrics import as_input
from .._types import Data, Floats, Integers, RandomState, Run

_DRAWS = 199
#: Beyond this many rows, a sampled row and a probe are as good as exchangeable under uniformity,
#: unless so many are sampled that they are often each other's nearest.
_MOST_SIMULATED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Hopkins:
    """`statistic` is near 0.5 for uniform data and near 1 for clumped."""

    statistic: float
    #: The distances from the probes, then those from the sampled rows.
    _distances: Floats = field(repr=False)
    _n: int = field(repr=False)
    _sides: Floats = field(repr=False)
    _seed: int = field(repr=False)
    _run: Run = field(repr=False)

    @cached_property
    def pvalue(self) -> float:
        """From 0.005. It is simulated when it is first asked for."""
        rng, sides, m = np.random.default_rng(self._seed), self._sides, len(self._distances) // 2

        def draw() -> Floats:
            if self._n > _MOST_SIMULATED_ROWS and self._n >= 10 * m:
                return rng.permutation(self._distances)
            return _probe(rng.random((self._n, len(sides))) * sides, m, rng, self._run)[0]

        observed = _log_odds(self._distances, sides)
        as_extreme = sum(_log_odds(draw(), sides) >= observed for _ in range(_DRAWS))
        return (1 + as_extreme) / (1 + _DRAWS)


def hopkins_statistic(
    X: Data,
    *,
    sample_size: int | None = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Hopkins:
    """Whether the rows are more clumped than uniform points in their bounding box.

    It tests uniformity, so one Gaussian scores high too; `has_structure` tests for clusters.
    The p-value comes from 199 uniform data sets of the same shape. For more than 2,000 rows, of
    which at most a tenth are sampled, it comes from 199 shuffles of the two kinds of distance.
    Constant columns are ignored.

    Args:
        sample_size: The number of rows sampled, and of probes. By default n/10, at most 1,000.
    """
    points, run, rng = as_dense(X), (n_jobs, progress), as_generator(random_state)
    core.validate(as_input(points), run)
    n = len(points)
    m = min(max(n // 10, 1), 1000) if sample_size is None else sample_size
    distances, sides = _probe(points, as_count(m, "sample_size", high=n), rng, run)
    statistic = float(np.exp(-np.logaddexp(0, -_log_odds(distances, sides))))
    return Hopkins(statistic, distances, n, sides, int(rng.integers(2**63)), run)


def bounding_box(points: Floats) -> tuple[Floats, Floats]:
    """The lowest and the highest value of each feature, unless the two are the same."""
    # NumPy reduces a tall, narrow array far more quickly along its rows in memory.
    columns = np.array(points.T, np.float64, order="C") if points.shape[1] < 32 else points.T
    low, high = columns.min(axis=1), columns.max(axis=1)
    if (low == high).all():
        raise core.UndefinedIndexError("Hopkins' statistic is undefined: all rows are identical")
    return low.astype(np.float64), high.astype(np.float64)


def nearest_distances(points: Floats, probes: Floats, sampled: Integers, run: Run) -> Floats:
    """The distances to the nearest other row: from the probes, then from the sampled rows."""
    n = len(points)
    queries = np.concatenate([np.arange(n, n + len(probes)), sampled]).astype(np.uint32)
    return core.nearest_distances(as_input(np.concatenate([points, probes])), queries, n, run)


def _probe(points: Floats, m: int, rng: np.random.Generator, run: Run) -> tuple[Floats, Floats]:
    """Those distances for m of each, and the sides of the bounding box."""
    low, high = bounding_box(points)
    probes = low + rng.random((m, points.shape[1])) * (high - low)
    sampled = rng.choice(len(points), m, replace=False)
    return nearest_distances(points, probes, sampled, run), high - low


def _log_odds(distances: Floats, sides: Floats) -> float:
    """log(Σuᵖ/Σwᵖ), which keeps its order where the statistic rounds to 1."""
    with np.errstate(divide="ignore"):
        logs = np.count_nonzero(sides) * np.log(distances).reshape(2, -1)
    probes, rows = np.asarray(np.logaddexp.reduce(logs, axis=1))
    return float(probes - rows)
