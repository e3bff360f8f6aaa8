"""Every plot. Each takes `ax=`, returns its axes and never calls `show`. They need matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import as_count
from ._labels import decode, encode
from ._types import Data, Floats, Integers, Labels
from .scoring._crisp import silhouette_samples
from .scoring._hierarchy import score_hierarchy

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Keeps users' text from being read as mathematics or TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
#: Of more clusters than this, a plot names only some.
_MOST_TICKS = 20


def pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install 'clusval-rs[plot]'") from error
    return matplotlib.pyplot


def axes(ax: Axes | None) -> Axes:
    return ax or pyplot().subplots(layout="constrained")[1]


def draw_vat(image: Floats, n: int, codes: Integers | None, title: str, ax: Axes | None) -> Axes:
    """`codes` has a cluster for each pixel."""
    ax = axes(ax)
    # A few outliers would otherwise leave everything else black.
    white = np.quantile(image, 0.98) or None
    ax.imshow(image, cmap="gray", vmin=0, vmax=white, extent=(0, n, n, 0), interpolation="nearest")
    ax.set(title=title, xlabel="position in VAT order")
    if codes is not None:
        from matplotlib.patches import Rectangle

        clusters = np.unique(codes, return_inverse=True)[1]
        starts = np.flatnonzero(np.diff(clusters, prepend=-1))
        edges = np.append(starts, len(codes)) * n / len(codes)
        for cluster, corner, side in zip(clusters[starts], edges, np.diff(edges), strict=False):
            color = f"C{cluster % 10}"
            ax.add_patch(Rectangle((corner, corner), side, side, fill=False, color=color, lw=1.5))
    return ax


def plot_hierarchy(X: Data, linkage: Any, *, last: int = 15, ax: Axes | None = None) -> Axes:
    """RMSSTD, semipartial R², R² and the merge height over the `last` merges.

    Stop merging, from right to left, before the curves jump. The two that have units are drawn
    as shares of their largest value. The arguments are those of `score_hierarchy`.
    """
    legends = {
        "rmsstd": "RMSSTD ÷ its largest",
        "semipartial_r_squared": "semipartial R²",
        "r_squared": "R²",
        "cluster_distance": "height ÷ its largest",
    }
    scores, ax = score_hierarchy(X, linkage, list(legends)), axes(ax)
    for name, legend in legends.items():
        values = scores[name][::-1][: as_count(last, "last")]
        scale = (values.max() or 1) if "÷" in legend else 1
        ax.plot(np.arange(1, len(values) + 1), values / scale, marker="o", ms=4, label=legend)
    ax.set_xlabel("clusters after the merge")
    ax.locator_params(axis="x", integer=True)
    ax.legend()
    return ax


def plot_silhouette(X: Data, labels: Labels, *, ax: Axes | None = None, **kwds: Any) -> Axes:
    """Each cluster's silhouettes, sorted, with a line at their mean.

    Of more than 20 clusters, only some are named. `kwds` go to `silhouette_samples`.
    """
    codes, names = encode(labels)
    widths, ax = silhouette_samples(X, codes, **kwds), axes(ax)
    from matplotlib.collections import PolyCollection

    kept = np.flatnonzero(~np.isnan(widths))
    clusters, sizes = np.unique(codes[kept], return_counts=True)
    ordered = widths[kept[np.lexsort((-widths[kept], codes[kept]))]]
    starts = np.cumsum(sizes) - sizes + np.arange(len(sizes)) * len(kept) / (8 * len(sizes) + 20)
    outlines = list(map(_outline, np.split(ordered, np.cumsum(sizes)[:-1]), starts, strict=True))
    # Snapped to whole pixels, small clusters would vanish.
    colors = [f"C{at}" for at in range(10)]
    ax.add_collection(PolyCollection(outlines, facecolors=colors, lw=0, snap=False))
    ax.autoscale_view()
    weights = kwds.get("sample_weight")
    mean = np.average(widths[kept], weights=None if weights is None else np.ravel(weights)[kept])
    ax.axvline(mean, color="black", ls="--", lw=1)
    named = np.arange(len(sizes))
    if len(sizes) > _MOST_TICKS:
        heights = np.linspace(0, starts[-1], _MOST_TICKS)
        named = np.unique(starts.searchsorted(heights, "right") - 1)
    ticks = [str(name) for name in decode(clusters[named].tolist(), names)]
    ax.set_yticks((starts + sizes / 2)[named], ticks, **PLAIN)
    ax.set(xlabel="silhouette", ylabel="cluster", title=f"mean silhouette {mean:.3f}")
    ax.yaxis.set_inverted(True)
    return ax


def _outline(widths: Floats, start: float) -> Floats:
    """The corners of a bar for each row, or for as many as a screen has lines."""
    edges = np.linspace(0, len(widths), min(len(widths), 500) + 1).astype(int)
    return np.column_stack([[0, *widths[edges[:-1]].repeat(2), 0], start + edges.repeat(2)])
