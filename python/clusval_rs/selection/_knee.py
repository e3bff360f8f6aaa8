"""The knee of a curve."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._arrays import as_floats
from .._types import Data, Floats

#: A corner changes the slope at least by this factor.
_CORNER = 2.5
#: Slopes below this share of the steepest count as level, so the far tail holds no corner.
_LEVEL = 0.01
#: How far from a power law, as a share of its range, a curve must be to have a corner, or a bend.
_LEAST_CORNER, _LEAST_BEND = 0.006, 0.025
_POWERS = np.append(np.linspace(-2, 1, 61), 2)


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
    xs, ys = (as_floats(values, name).astype(np.float64) for values, name in ((x, "x"), (y, "y")))
    if xs.ndim != 1 or xs.shape != ys.shape:
        raise ValueError(f"x and y have shapes {xs.shape} and {ys.shape}; expected one length")
    for at in np.flatnonzero(~np.isfinite(xs + ys)):
        raise ValueError(f"point {at} of the curve is ({xs[at]}, {ys[at]}); expected finite values")
    order = np.argsort(xs)
    if np.any(np.diff(xs[order]) == 0):
        raise ValueError("x has a value twice; keep one y for each")
    if len(xs) < 3 or np.ptp(ys) == 0:
        return None
    # A power of two changes no ratio, and keeps slopes within the range of a double.
    xs = np.ldexp(xs, -np.frexp(np.abs(xs).max())[1])
    found = _knee(xs[order], (ys[order] - ys.min()) / np.ptp(ys), levels_off)
    if found is None:
        return None
    at = order[found[0]]
    return Knee(np.asarray(x).tolist()[at], float(ys[at]), float(found[1]))


def _knee(x: Floats, y: Floats, levels_off: bool | None) -> tuple[int, float] | None:
    misfit, places = _distance_from_power_law(x, y), np.arange(len(x))
    # Turn the curve so that it falls, and sags below its chord.
    y = y if y[0] >= y[-1] else -y
    if levels_off is None:
        levels_off = bool(np.mean(y - np.interp(x, x[[0, -1]], y[[0, -1]])) <= 0)
    if not levels_off:
        x, y, places = -x[::-1], -y[::-1], places[::-1]
    hull, noise = _lower_hull(x, y), _noise(x, y)
    if misfit <= max(_LEAST_CORNER, 1.8 * noise):
        return None

    corners = _without_shallow_corners(x, y, hull, noise)
    steps = np.diff(x[corners])
    slopes = np.maximum(-np.diff(y[corners]) / steps, 0)
    if len(slopes) < 2 or slopes[0] == 0:
        return None
    doubt = 1.5 * noise / steps
    ratios = (slopes - doubt)[:-1] / ((slopes + doubt)[1:] + _LEVEL * slopes[0])
    if ratios.max() >= _CORNER:
        at = ratios.argmax()
        return places[corners[at + 1]], 1 - slopes[at + 1] / slopes[at]
    if misfit <= _LEAST_BEND:
        return None
    at = hull[np.argmin(y[hull] - np.interp(x[hull], x[[0, -1]], y[[0, -1]]))]
    before, after = (y[0] - y[at]) / (x[at] - x[0]), (y[at] - y[-1]) / (x[-1] - x[at])
    return places[at], 1 - max(after, 0) / before


def _distance_from_power_law(x: Floats, y: Floats) -> float:
    """The error of the best a + b·xᵖ, over the powers that k-means gives on noise."""
    x = x if x[0] > 0 else x - x[0] + (x[1] - x[0])
    # Three points fit some power exactly, whatever they are. A power near 0 is the logarithm.
    powers = _POWERS if len(x) > 3 else np.array([-1, 1])
    curves = np.expm1((powers + 1e-12)[:, None] * np.log(x / x[0]))
    curves -= curves.sum(axis=1, keepdims=True) / len(x)
    y = y - y.sum() / len(x)
    explained = (curves @ y) ** 2 / np.einsum("ij,ij->i", curves, curves)
    return float(np.sqrt(max(y @ y - explained.max(), 0) / len(y)))


def _noise(x: Floats, y: Floats) -> float:
    """About the noise's deviation, from the points above their neighbours. A clean sag has none."""
    bumps = np.sort(-_depths(x, y))
    places = np.array([0.75, 0.95]) * (len(bumps) - 1)
    quartile, high = np.interp(places, np.arange(len(bumps)), bumps).tolist()
    return float(max(1.2 * quartile, 0.6 * high * (len(x) > 8), 0))


def _depths(x: Floats, y: Floats) -> Floats:
    """How far each inner point lies below the line between its neighbours."""
    return y[:-2] + (y[2:] - y[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2]) - y[1:-1]


def _lower_hull(x: Floats, y: Floats) -> list[int]:
    xs, ys, hull = x.tolist(), y.tolist(), [0]
    for c in range(1, len(xs)):
        while len(hull) > 1:
            a, b = hull[-2:]
            if (ys[b] - ys[a]) * (xs[c] - xs[a]) < (ys[c] - ys[a]) * (xs[b] - xs[a]):
                break
            hull.pop()
        hull.append(c)
    return hull


def _without_shallow_corners(x: Floats, y: Floats, hull: list[int], least: float) -> list[int]:
    corners = list(hull)
    while len(corners) > 2:
        depths = _depths(x[corners], y[corners])
        if depths.min() >= least - 1e-12:
            break
        del corners[depths.argmin() + 1]
    return corners
