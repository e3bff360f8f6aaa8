"""Whether the data has clusters at all."""

from typing import Any, NamedTuple

import numpy as np

from .. import _clusval_rs as core
from .._arrays import as_generator
from .._metrics import Space
from .._types import Data, Floats, Metric, RandomState, Run
from ._placement import place

MOST_ROWS = 800
_MOST_CLUSTERS = 15
#: A gap counts where it has at least this share of the rows on each side.
_PARTS = (0.01, 0.04, 0.15)
_REFERENCES = 20
#: Standard deviations beyond the references. It is high because many statistics are tried.
_THRESHOLD = 3.3


class Structure(NamedTuple):
    """How far the data stands out from both uniform and Gaussian references without clusters.

    Attributes:
        found: Whether either figure is above 3.3.
        compactness: By how many standard deviations Ward's clusters are tighter, at the best k.
        separation: By how many the widest gap between two sizeable parts is wider.
        n_rows: The size of the sample that was tested, without its strays.
    """

    found: bool
    compactness: float
    separation: float
    n_rows: int


def structure_test(
    X: Data, *, metric: Metric = "euclidean", random_state: RandomState = 0, **kwds: Any
) -> Structure:
    """Tests up to 800 rows against 20 uniform and 20 Gaussian samples with the same variances.

    Up to one row in a hundred is left out as a stray, if it lies twice as far out as the others.
    Strongly skewed data differs from both references, and can pass for clustered. Under a
    metric that is no norm, the rows are first placed by classical scaling. If they lie on a
    sphere, as under the cosine, so do the references.
    """
    space, rng = Space.of(X, metric, kwds), as_generator(random_state)
    core.validate(space.to_input(), (None, None))
    return judge_sample(take_sample(space, rng), rng, (None, None))


def take_sample(space: Space, rng: np.random.Generator) -> Space:
    return space.take(np.sort(rng.choice(space.n, min(space.n, MOST_ROWS), replace=False)))


def judge_sample(sample: Space, rng: np.random.Generator, run: Run) -> Structure:
    points, sphere = place(sample)
    n, spreads = len(points), points.std(axis=0)
    if n < 4 or not spreads.any():
        return Structure(False, 0.0, 0.0, n)
    shape = (_REFERENCES, *points.shape)
    references = rng.standard_normal(shape) * spreads, rng.random(shape) * 12**0.5 * spreads
    drawn = np.concatenate(references)
    statistics = _statistics(np.r_[points[None], sphere.project(drawn) if sphere else drawn], run)
    null = statistics[1:].reshape(len(references), _REFERENCES, -1)
    scores = (statistics[0] - null.mean(axis=1)) / null.std(axis=1, ddof=1)
    separation, compactness = (
        float(part.max()) for part in np.split(np.min(scores, axis=0), [len(_PARTS)])
    )
    return Structure(max(separation, compactness) > _THRESHOLD, compactness, separation, n)


def _statistics(samples: Floats, run: Run) -> Floats:
    """By sample, logs of the widest gap for each of `_PARTS`, then of what each k leaves."""
    # The references can reach beyond the magnitudes that the core takes.
    n, samples = samples.shape[1], np.ascontiguousarray(samples / np.abs(samples[0]).max())
    heights, parts, costs = core.agglomerate(samples, run).reshape(-1, 3, n - 1).swapaxes(0, 1)
    largest = parts.max(axis=1, keepdims=True)
    gaps = [
        (heights * (parts >= np.minimum(max(5, share * n), largest))).max(axis=1)
        / heights.mean(axis=1)
        for share in _PARTS
    ]
    left = costs.cumsum(axis=1)[:, ::-1]
    left = np.maximum(left[:, 1 : max(min(_MOST_CLUSTERS, n // 4), 2)] / left[:, :1], 1e-300)
    return np.asarray(np.log(np.column_stack([*gaps, 1 / left])))
