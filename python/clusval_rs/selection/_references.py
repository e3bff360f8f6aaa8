"""How a sample's hierarchies stand out from those of references without clusters."""

from collections.abc import Iterator

import numpy as np

from .. import _clusval_rs as core
from .._metrics import Space
from .._types import Floats, Run
from ._margins import normal_scores, with_one_peak
from ._placement import Placement
from ._stand_ins import on_unit_sphere

_MOST_CLUSTERS = 15
#: A gap counts where it has at least this share of the rows on each side.
_PARTS = (0.01, 0.04, 0.15)
_DRAWS = 20
#: Enough for a questionnaire. Reshuffling embeddings would triple the time.
_MOST_RESHUFFLED = 300


def compactness_and_separation(
    placed: Placement, decisive: float, rng: np.random.Generator, run: Run
) -> tuple[float, float]:
    """Each in standard deviations beyond the kind of reference that comes closest.

    Wide rows are only reshuffled if a figure is above the `decisive` one.
    """
    own = _statistics(placed.points[None], run)[0]

    def beyond(drawn: Floats) -> Floats:
        null = _statistics(drawn, run)
        # The reshuffles of a single column are all the same.
        return np.asarray((own - null.mean(axis=0)) / np.maximum(null.std(axis=0, ddof=1), 1e-6))

    scores = np.min([*map(beyond, _references(placed, rng))], axis=0)
    wide = placed.wide
    if wide and wide.values.shape[1] <= _MOST_RESHUFFLED and scores.max() > decisive:
        axes = np.linalg.qr((wide.values - wide.values.mean(axis=0)).T @ placed.points).Q
        scores = np.minimum(scores, beyond(_reshuffled(wide, bool(placed.sphere), rng) @ axes))
    gaps, tightness = np.split(scores, [len(_PARTS)])
    return float(tightness.max()), float(gaps.max())


def _references(placed: Placement, rng: np.random.Generator) -> Iterator[Floats]:
    shape, spreads = (_DRAWS, *placed.points.shape), placed.points.std(axis=0)
    normal = rng.standard_normal(shape) * spreads
    for drawn in normal, rng.random(shape) * 12**0.5 * spreads:
        yield placed.sphere.project(drawn) if placed.sphere else drawn
    if placed.table:
        yield _reshuffled(placed.table, bool(placed.sphere), rng)
    # The rows' lengths keep heavy tails. Where one axis leads, they would keep two clusters too.
    elif not placed.sphere and spreads[0] ** 2 < spreads @ spreads / 2:
        lengths = np.linalg.norm(placed.points, axis=1, keepdims=True)
        yield on_unit_sphere(normal, centered=False) * lengths


def _reshuffled(table: Space, is_on_sphere: bool, rng: np.random.Generator) -> Floats:
    """Columns as skewed as the table's, joined by no more than their correlations.

    That is a Gaussian copula, as in Iman and Conover (1982).
    """
    columns = np.sort(table.values.T)
    scores = np.transpose([*map(normal_scores, table.values.T, columns, strict=True)])
    root = np.linalg.qr(scores - scores.mean(axis=0), mode="r")
    normals = root.T @ rng.standard_normal((_DRAWS, len(root), table.n))
    np.put_along_axis(normals, normals.argsort(), [[*map(with_one_peak, columns)]], axis=-1)
    drawn = normals.swapaxes(1, 2)
    if is_on_sphere:
        drawn = on_unit_sphere(drawn, centered=table.metric == "correlation")
    return np.asarray(drawn - drawn[:, :1])


def _statistics(samples: Floats, run: Run) -> Floats:
    """By sample, logs of the widest gap for each of `_PARTS`, then of what each k leaves."""
    # The references can reach beyond the magnitudes that the core takes.
    n, samples = samples.shape[1], np.ascontiguousarray(samples / (np.abs(samples).max() or 1))
    merges = core.agglomerate(samples, run).reshape(-1, 3, n - 1).swapaxes(0, 1)
    # Rows may be equal, and on a sphere of two points, all those of a reference.
    heights, parts, costs = np.maximum(merges, 1e-300)
    largest = parts.max(axis=1, keepdims=True)
    gaps = [
        (heights * (parts >= np.minimum(max(5, share * n), largest))).max(axis=1)
        / heights.mean(axis=1)
        for share in _PARTS
    ]
    left = costs.cumsum(axis=1)[:, ::-1]
    left = np.maximum(left[:, 1 : max(min(_MOST_CLUSTERS, n // 4), 2)] / left[:, :1], 1e-300)
    return np.asarray(np.log(np.column_stack([*gaps, 1 / left])))
