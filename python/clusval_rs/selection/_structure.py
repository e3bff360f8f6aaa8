"""Whether the data has clusters at all."""

from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from .. import _clusval_rs as core
from .._arrays import as_generator
from .._metrics import Space
from .._types import Data, Floats, Metric, RandomState, Run
from ._dependence import dependence
from ._placement import Placement, place
from ._references import compactness_and_separation

MOST_ROWS = 800
#: Standard deviations beyond chance. It is high because many statistics are tried.
_THRESHOLD = 3.3
#: The numbers of neighbours that densities are read from.
_SIZES = (4, 8, 16, 32, 64)
#: What the best of three single axes gains by chance.
_THREE_TRIES = 0.5


class Structure(NamedTuple):
    """How far the data stands out from data without clusters, in standard deviations.

    Attributes:
        found: Whether any of the figures is above 3.3.
        compactness: How much tighter Ward's clusters are than the references', at the best k.
        separation: How much wider the widest gap between two sizeable parts is than theirs.
        prominence: How far a second peak of the density rises above the saddle to a higher one.
        n_rows: The size of the sample that was tested, without its strays and scattered copies.
    """

    found: bool
    compactness: float
    separation: float
    prominence: float
    n_rows: int


def structure_test(
    X: Data, *, metric: Metric = "euclidean", random_state: RandomState = 0, **kwds: Any
) -> Structure:
    """Tests whether there are clusters at all, on up to 800 rows.

    The rows are compared with uniform and Gaussian references of the same variances. A table of up
    to 50 columns is also compared with reshuffles that keep each column's skew and the
    correlations, so that neither skew nor rounding passes for clusters. Wider rows with many zeros
    must also have columns that go together. Under a metric for which no references can be drawn,
    such as a precomputed one, `compactness` and `separation` are scaled down, and the verdict rests
    mostly on `prominence`.
    """
    space, rng = Space.of(X, metric, kwds), as_generator(random_state)
    core.validate(space.to_input(), (None, None))
    return judge_sample(take_sample(space, rng), rng, (None, None))


def take_sample(space: Space, rng: np.random.Generator) -> Space:
    return space.take(np.sort(rng.choice(space.n, min(space.n, MOST_ROWS), replace=False)))


def judge_sample(sample: Space, rng: np.random.Generator, run: Run) -> Structure:
    # BLAS's other threads would go on spinning beside the core's.
    with threadpool_limits(1, "blas"):
        return _judge(place(sample, rng, run), rng, run)


def _judge(placed: Placement, rng: np.random.Generator, run: Run) -> Structure:
    n = len(placed.points)
    if n < 4 or not np.ptp(placed.points, axis=0).any():
        return Structure(False, 0.0, 0.0, 0.0, n)
    allowance = _allowance(placed.squares) if placed.is_bent else 1
    prominence = _prominence(placed, run)
    decisive = np.inf if prominence > _THRESHOLD else _THRESHOLD
    compactness, separation = compactness_and_separation(placed, decisive, rng, run)
    figures = compactness / allowance, separation / allowance, prominence
    if placed.thin is not None and max(figures) > _THRESHOLD:
        figures = np.minimum(figures, _ceiling(placed, rng, run)).tolist()
    return Structure(max(figures) > _THRESHOLD, *figures, n)


def _ceiling(placed: Placement, rng: np.random.Generator, run: Run) -> float:
    """Clusters tie thin columns together, unless they lie along one axis, as one column's do."""
    if (figure := dependence(placed.thin, rng, run)) > _THRESHOLD:
        return np.inf
    first_axis = place(Space(placed.points[:, :1], "euclidean", {}), rng, run)
    return max(figure, _judge(first_axis, rng, run).compactness)


def _allowance(squares: Floats) -> float:
    """How many margins the bending of noise can amount to, as measured under a dozen metrics."""
    nearest = np.median(np.partition(squares, 1)[:, 1])
    has_many_dimensions = nearest > 0.45**2 * np.median(squares)
    return float(np.clip(len(squares) / 20, 1, 3 if has_many_dimensions else np.inf))


def _prominence(placed: Placement, run: Run) -> float:
    """Under the metric itself, or on the first three axes, which have less noise: all, or each."""
    leading = placed.points[:, :3]
    figures = [_peak(placed.squares, "precomputed", run), _peak(leading, "euclidean", run)]
    # Seen along one axis, a curved sheet piles up where it turns.
    if leading.shape[1] > 1 and not (placed.is_bent or placed.sphere):
        figures += [_peak(axis[:, None], "euclidean", run) - _THREE_TRIES for axis in leading.T]
    return max(figures)


def _peak(values: Floats, metric: str, run: Run) -> float:
    n, space = len(values), Space(values / np.abs(values).max(), metric, {})
    sizes = [size for size in _SIZES if size < n / 2] or [1]
    crowds = core.crowds_at_peaks(space.to_input(), sizes, run)
    # The root of a count has a variance of 1/4, and two counts are compared.
    scores = 2**0.5 * (np.sqrt(crowds) - np.sqrt(sizes))
    # The highest of n/k peaks is high by chance. This fits the worst case, uniform rows on a line.
    return float(np.max(scores + 1.7 - 0.55 * np.log(n / np.array(sizes))))
