"""The knee of a curve."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _clusval_rs as core
from .._arrays import as_floats
from .._types import Data, Floats

#: A corner changes the slope at least by this factor.
_CORNER = 2.5
#: Slopes below this share of the steepest count as level, so the far tail holds no corner.
_LEVEL = 0.01
#: How far from a power law, as a share of its range, a curve must be to have a corner, or a bend.
_LEAST_CORNER, _LEAST_BEND = 0.006, 0.025


class Knee(NamedTuple):
    """A point of the curve. `strength` is the share of the slope that is lost there, 0 to 1."""

    x: Any
    y: float
    strength: float


def find_knee(x: Data, y: Data, *, levels_off: bool | None = None) -> Knee | None:
    """Where a rising or falling curve turns most sharply, or None if it has no knee.

    A straight line has none, and nor has a power law such as the 1/k of uniform noise. Otherwise
    the knee is the corner of the curve's convex hull at which the slope changes by the largest
    factor, which does not depend on how far the curve goes on. Corners within the noise are
    ignored. A smooth bend has its knee farthest from the chord.

    `levels_off` says whether the knee sought is where the curve flattens, or where it takes off.
    By default that follows from the side of its chord on which it mostly lies.

    Examples:
        >>> find_knee([1, 2, 3, 4, 5, 6], [100, 60, 20, 18, 16, 15]).x
        3
        >>> find_knee([1, 2, 3, 4, 5, 6], [60, 30, 20, 15, 12, 10]) is None
        True
    """
    xs, ys = as_floats(x, "x").astype(np.float64), as_floats(y, "y").astype(np.float64)
    if xs.ndim != 1 or xs.shape != ys.shape:
        raise ValueError(f"x and y have shapes {xs.shape} and {ys.shape}; expected one length")
    for at in (~np.isfinite(xs + ys)).nonzero()[0]:
        raise ValueError(f"point {at} of the curve is ({xs[at]}, {ys[at]}); expected finite values")
    order = xs.argsort()
    xs = xs[order]
    if np.count_nonzero(xs[1:] == xs[:-1]):
        raise ValueError("x has a value twice; keep one y for each")
    if len(xs) < 3 or (low := ys[ys.argmin()]) == (high := ys[ys.argmax()]):
        return None
    # A power of two changes no ratio, and keeps slopes within the range of a double.
    xs = np.ldexp(xs, -math.frexp(max(-xs[0], xs[-1]))[1])
    found = _knee(xs, (ys[order] - low) / (high - low), levels_off)
    if found is None:
        return None
    at = order[found[0]]
    return Knee(np.asarray(x).item(at), float(ys[at]), float(found[1]))


def _knee(x: Floats, y: Floats, levels_off: bool | None) -> tuple[int, float] | None:
    misfit, places = core.distance_from_power_law(x, y), range(len(x))
    # Turn the curve so that it falls, and sags below its chord.
    y = y if y[0] >= y[-1] else -y
    heights = y - y[0] - (x - x[0]) * ((y[-1] - y[0]) / (x[-1] - x[0]))
    if not (heights.sum() <= 0 if levels_off is None else levels_off):
        x, y, heights, places = -x[::-1], -y[::-1], -heights[::-1], places[::-1]
    noise, corners = core.noise_and_corners(x, y)
    if misfit <= max(_LEAST_CORNER, 1.8 * noise):
        return None

    across, down = x[corners], y[corners]
    steps = across[1:] - across[:-1]
    slopes = np.maximum((down[:-1] - down[1:]) / steps, 0)
    if len(slopes) < 2 or slopes[0] == 0:
        return None
    doubt = 1.5 * noise / steps
    ratios = (slopes - doubt)[:-1] / ((slopes + doubt)[1:] + _LEVEL * slopes[0])
    if ratios[at := ratios.argmax()] >= _CORNER:
        return places[corners[at + 1]], 1 - slopes[at + 1] / slopes[at]
    if misfit <= _LEAST_BEND:
        return None
    at = 1 + heights[1:-1].argmin()
    before, after = (y[0] - y[at]) / (x[at] - x[0]), (y[at] - y[-1]) / (x[-1] - x[at])
    return places[at], 1 - max(after, 0) / before
