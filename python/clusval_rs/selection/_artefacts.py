"""Rounding, copies, strays and fill values, whose gaps and heaps would pass for clusters."""

import numpy as np
from numpy.typing import NDArray

from .. import _clusval_rs as core
from .._types import Floats

#: In more columns than this, the steps of any one are lost in the distances.
MOST_COLUMNS = 50
#: The largest share of the rows that may be strays.
_STRAYS = 0.01
#: The copies of a row are a cluster in themselves from this share of the rows.
_HEAP = 1 / 15
#: No component bridges a gap of so many times all lesser ones together.
_CHASM = 300


def probes(n: int) -> slice:
    """Up to 64 rows that speak for all."""
    return slice(None, None, n // 64 + 1)


def are_strays(remoteness: Floats) -> NDArray[np.bool]:
    """A few rows twice as far out as the rest, by each one's usual squared distance to another."""
    return np.asarray(remoteness > 4 * np.quantile(remoteness, 1 - _STRAYS, method="lower"))


def drawn_in(rows: Floats) -> Floats:
    """Narrows the gaps that dwarf all else, such as those to a fill value. Without any, `rows`."""
    ordered = np.sort(rows.T)
    gaps = np.diff(ordered)
    sizes = np.sort(gaps[gaps > 0])
    # The finest gaps may be mere rounding.
    first = len(sizes) // 2
    limits = _CHASM * sizes[:-1].cumsum()[first:]
    if not (limits := limits[sizes[first + 1 :] > limits]).size:
        return rows
    places = np.cumulative_sum(np.minimum(gaps, limits[0]), axis=1, include_initial=True)
    ranks = [*map(np.searchsorted, ordered, rows.T, strict=True)]
    return np.take_along_axis(places, np.array(ranks), axis=1).T


def unrounded(
    rows: Floats, rng: np.random.Generator, least_levels: int = 2, scales: Floats | float = 1
) -> Floats:
    """Spreads each column of a few even levels over its steps. Without any, `rows`.

    The metric multiplies the columns by the `scales`.
    """
    if rows.shape[1] > MOST_COLUMNS:
        return rows
    spacings = np.diff(np.sort(rows.T.astype(np.float64, order="C")))
    levels, steps = np.count_nonzero(spacings, axis=1) + 1, np.zeros(rows.shape[1])
    # Steps show where they are few, or a level can hold a row's neighbours.
    for at in np.flatnonzero((levels >= least_levels) & (levels <= max(len(rows) / 10, 20))):
        gaps = spacings[at][spacings[at] > 0]
        steps[at] = gaps.min() * (np.median(gaps) < 1.5 * gaps.min())
    if not steps.any():
        return rows
    # A few levels that lie far apart, beside the spread of the other columns, are clusters.
    variances = rows.var(axis=0, dtype=np.float64) * scales**2
    steps *= (levels > 7) | ((steps * scales) ** 2 < 4 * (variances.sum() - variances))
    # Levels that only copies share are no coarser than the data.
    steps *= (levels <= len(_heaps(rows)[1]) / 3) | (len(steps) == 1)
    return rows + steps * (rng.random(rows.shape) - 0.5) if steps.any() else rows


def unrepeated(rows: Floats, most_clusters: int) -> NDArray[np.intp]:
    """Which rows to keep if most are repeated: a copy for each usual number of them."""
    codes, counts = _heaps(rows)
    usual = np.median(counts) if 2 * len(counts) <= len(rows) + 1 else 1
    # Copies are natural where the columns have few levels, and few heaps may be the clusters.
    if usual < 2 or len(counts) <= most_clusters or not _has_fine_column(rows, len(counts)):
        return np.arange(len(rows))
    order = np.argsort(codes, kind="stable")
    places = np.arange(len(rows)) - (counts.cumsum() - counts)[codes[order]]
    quotas = np.maximum(np.round(counts / usual), 1)
    return np.sort(np.compress(places < quotas[codes[order]], order))


def are_scattered_copies(squares: Floats) -> NDArray[np.bool]:
    """Repeated rows, which would pass for more evidence than there is."""
    are_equal, n = squares == 0, len(squares)
    return np.asarray((are_equal.argmax(axis=1) < np.arange(n)) & (are_equal.mean(axis=1) < _HEAP))


def _has_fine_column(rows: Floats, n_distinct: int) -> bool:
    return any(len(np.unique(column)) > n_distinct / 3 for column in rows.T)


def _heaps(rows: Floats) -> tuple[NDArray[np.integer], NDArray[np.intp]]:
    """A code for each row that its copies share, and how many rows have each."""
    codes, _ = core.factorize(np.ascontiguousarray(rows).view(np.uint8))
    return codes, np.bincount(codes)
