"""kneed's `KneeLocator`: the Kneedle algorithm (Satopää, Albrecht, Irwin and Raghavan, 2011)."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import as_floats
from .._plots import pyplot
from .._types import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["KneeLocator", "find_shape"]


def _alias(name: str) -> Any:
    return property(lambda self: getattr(self, name), doc=f"Another name for `{name}`.")


class KneeLocator:
    """The point at which a curve bends most, with kneed's arguments and attributes.

    Args:
        x: The positions, in order.
        y: The value at each.
        S: How many steps of `x` the difference curve must fall by, after a peak, for a knee.
        curve: `"concave"` or `"convex"`.
        direction: `"increasing"` or `"decreasing"`.
        interp_method: `"interp1d"` takes `y` as it is, and `"polynomial"` smooths it first.
        online: Whether to go on past the first knee, and report the last.
        polynomial_degree: The degree of the smoothing polynomial.

    Attributes:
        knee: The knee's `x`, or None. `knee_y` is its `y`, and `norm_knee` and `norm_knee_y` are
            its place on the normalised curve. Each has a twin with `elbow` for `knee`.
        all_knees: Every knee in the order found; likewise `all_knees_y`, `all_norm_knees` and
            `all_norm_knees_y`.

    Examples:
        >>> y = [20, 10, 5, 4, 3.5, 3.4, 3]
        >>> int(KneeLocator(range(1, 8), y, curve="convex", direction="decreasing").knee)
        3
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        S: float = 1.0,
        curve: str = "concave",
        direction: str = "increasing",
        interp_method: str = "interp1d",
        online: bool = False,
        polynomial_degree: int = 7,
    ) -> None:
        _check_choice("curve", curve, "concave", "convex")
        _check_choice("direction", direction, "increasing", "decreasing")
        _check_choice("interp_method", interp_method, "interp1d", "polynomial")
        if not math.isfinite(S):
            raise ValueError(f"S is {S}; expected a finite number")
        positions, values = _as_curve(x, y)
        self.x, self.y, self.N = np.array(x), np.array(y), len(values)
        self.S, self.curve, self.direction = S, curve, direction
        self.interp_method, self.polynomial_degree = interp_method, polynomial_degree
        self.online = online

        self.Ds_y: NDArray[Any] = values
        if interp_method == "polynomial":
            self.Ds_y = np.polyval(np.polyfit(positions, values, polynomial_degree), positions)
        self.x_normalized = _to_unit_range(positions)
        if _is_mirrored(direction, curve):
            self.x_normalized = 1 - self.x_normalized[::-1]
        self.y_normalized = self.transform_y(_to_unit_range(self.Ds_y), direction, curve)
        self.x_difference = self.x_normalized.copy()
        self.y_difference = self.y_normalized - self.x_normalized

        # A level or upright line has no shape, whatever scaling or smoothing makes of it.
        length = self.N if _varies(positions) and _varies(values) else 0
        self.maxima_indices, self.minima_indices = _turns(self.y_difference[:length])
        self.x_difference_maxima = self.x_difference[self.maxima_indices]
        self.y_difference_maxima = self.y_difference[self.maxima_indices]
        self.x_difference_minima = self.x_difference[self.minima_indices]
        self.y_difference_minima = self.y_difference[self.minima_indices]
        steps = self.x_normalized[1:] - self.x_normalized[:-1]
        self.Tmx = self.y_difference_maxima - S * abs(steps.sum() / (len(steps) or 1))
        self.find_knee()

    elbow = _alias("knee")
    elbow_y = _alias("knee_y")
    norm_elbow = _alias("norm_knee")
    norm_elbow_y = _alias("norm_knee_y")
    all_elbows = _alias("all_knees")
    all_elbows_y = _alias("all_knees_y")
    all_norm_elbows = _alias("all_norm_knees")
    all_norm_elbows_y = _alias("all_norm_knees_y")

    @staticmethod
    def transform_y(y: ArrayLike, direction: str, curve: str) -> NDArray[Any]:
        """`y`, turned so that it is concave and increasing."""
        values = np.asarray(y)
        if curve == "convex":
            values = values.max() - values
        return values[::-1] if _is_mirrored(direction, curve) else values

    def find_knee(self) -> tuple[Any, Any]:
        """Sets the knees' attributes, and returns `(knee, norm_knee)`."""
        positions = self.x[::-1] if _is_mirrored(self.direction, self.curve) else self.x
        found: dict[Any, tuple[Any, ...]] = {}
        last: tuple[Any, ...] = (None,) * 4
        peaks = np.fromiter(islice(self._confirmed_peaks(), None if self.online else 1), np.intp)
        knees, norm_knees = positions[peaks], self.x_normalized[peaks]
        # Where x repeats, kneed reports the first of its values.
        knees_y = self.y[_firsts(self.x, knees)]
        norm_knees_y = self.y_normalized[_firsts(self.x_normalized, norm_knees)]
        for last in zip(knees, norm_knees, knees_y, norm_knees_y, strict=True):
            found.setdefault(last[0], last)
        self.knee, self.norm_knee, self.knee_y, self.norm_knee_y = last
        self.all_knees, self.all_norm_knees, self.all_knees_y, self.all_norm_knees_y = (
            [point[field] for point in found.values()] for field in range(4)
        )
        return self.knee, self.norm_knee

    def _confirmed_peaks(self) -> Iterator[int]:
        """Each peak after which the difference curve falls below its threshold before it turns."""
        troughs, last = self.minima_indices.tolist(), self.N - 1
        peaks = pairwise([*self.maxima_indices.tolist(), last])
        for (peak, next_peak), threshold in zip(peaks, self.Tmx, strict=True):
            at = bisect_left(troughs, peak)
            # The curve only falls from a peak to its end.
            end = min(next_peak, troughs[at] if at < len(troughs) else last)
            if end > peak and self.y_difference[end] < threshold:
                yield peak

    def plot_knee(
        self,
        figsize: tuple[float, float] | None = None,
        title: str = "Knee Point",
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> None:
        """Draws the curve and its knee in a new figure."""
        ax = _new_axes(figsize, title, xlabel, ylabel)
        ax.plot(self.x, self.y, "b", label="data")
        _mark(ax, self.knee)

    def plot_knee_normalized(
        self,
        figsize: tuple[float, float] | None = None,
        title: str = "Normalized Knee Point",
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> None:
        """Draws the normalised curve, the difference curve and the knee in a new figure."""
        ax = _new_axes(figsize, title, xlabel, ylabel)
        ax.plot(self.x_normalized, self.y_normalized, "b", label="normalized curve")
        ax.plot(self.x_difference, self.y_difference, "r", label="difference curve")
        _mark(ax, self.norm_knee)


def find_shape(x: ArrayLike, y: ArrayLike) -> tuple[str, str]:
    """`(direction, curve)`: a fitted line's slope, and the side of it that the middle rows lie on.

    Examples:
        >>> find_shape(range(1, 8), [20, 10, 5, 4, 3.5, 3.4, 3])
        ('decreasing', 'convex')
    """
    positions, values = _as_curve(x, y)
    if not _varies(positions):
        raise ValueError("x has only one value; a shape needs two or more")
    n, across, up = len(values), _to_unit_range(positions), values - values[0]
    across, up = across - across.sum() / n, up - up.sum() / n
    slope = across @ up / (across @ across)
    excess = (up - slope * across)[n // 5 : 4 * n // 5].sum()
    return "increasing" if slope > 0 else "decreasing", "concave" if excess > 0 else "convex"


def _check_choice(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; expected {' or '.join(map(repr, choices))}")


def _as_curve(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    positions, values = _as_series(x, "x"), _as_series(y, "y")
    if len(positions) != len(values):
        raise ValueError(f"x and y must be the same length; got {len(positions)} and {len(values)}")
    return positions, values


def _as_series(values: ArrayLike, name: str) -> Floats:
    series = as_floats(values, name).astype(np.float64)
    if series.ndim != 1 or not series.size:
        raise ValueError(f"{name} has shape {series.shape}; expected one or more numbers in a row")
    row = np.isfinite(series).argmin()
    if not math.isfinite(series[row]):
        raise ValueError(f"{name} contains NaN or infinity at row {row}")
    return series


def _varies(values: Floats) -> bool:
    return bool(values.argmin() != values.argmax())


def _to_unit_range(values: NDArray[Any]) -> Floats:
    # On a short curve, `min` and `max` take several times as long.
    low, high = values[values.argmin()], values[values.argmax()]
    return np.asarray((values - low) / (high - low or 1.0))


def _is_mirrored(direction: str, curve: str) -> bool:
    """Whether the curve is steep at its end rather than at its start."""
    return (direction == "decreasing") == (curve == "concave")


def _firsts(values: NDArray[Any], some: NDArray[Any]) -> NDArray[np.intp]:
    """Where each of `some` of the values first occurs."""
    order = values.argsort(kind="stable")
    return order[values.searchsorted(some, sorter=order)]


def _turns(values: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where no neighbour is higher, and where none is lower. Plateaus and the two ends count."""
    padded = np.concatenate([values[:1], values, values[-1:]])
    higher, lower = np.maximum(padded[:-2], padded[2:]), np.minimum(padded[:-2], padded[2:])
    return (values >= higher).nonzero()[0], (values <= lower).nonzero()[0]


def _new_axes(
    figsize: tuple[float, float] | None, title: str, xlabel: str | None, ylabel: str | None
) -> Axes:
    ax: Axes = pyplot().subplots(figsize=figsize or (6, 6))[1]
    ax.set(title=title, xlabel=xlabel, ylabel=ylabel)
    return ax


def _mark(ax: Axes, knee: float | None) -> None:
    if knee is not None:
        ax.axvline(knee, linestyle="--", label="knee/elbow")
    ax.legend()
