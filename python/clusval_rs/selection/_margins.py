"""The skew of single columns, which is no sign of clusters."""

import numpy as np

from .._types import Floats


def normal_scores(column: Floats, ordered: Floats) -> Floats:
    """The normal quantile of each value's rank among the `ordered` ones, or of its ties' middle."""
    from scipy.special import ndtri

    ranks = (ordered.searchsorted(column) + ordered.searchsorted(column, "right")) / 2
    return np.asarray(ndtri(ranks.clip(0.5, len(ordered) - 0.5) / len(ordered)))


def with_one_peak(ordered: Floats) -> Floats:
    """Like values, whose spacings only widen from their densest quarter (Grenander 1956)."""
    from scipy.optimize import isotonic_regression

    spacings, quarter = np.diff(ordered), len(ordered) // 4
    # A column of few levels has its gaps by nature.
    if np.count_nonzero(spacings) < quarter:
        return ordered
    peak = np.argmin(ordered[quarter:] - ordered[:-quarter]) + quarter // 2
    falling = isotonic_regression(spacings[:peak], increasing=False).x
    return np.cumsum(np.r_[ordered[0], falling, isotonic_regression(spacings[peak:]).x])


def unskewed(rows: Floats) -> Floats:
    """Bends each long-tailed column into a bell of its mean and spread. Without any, `rows`."""
    columns = rows.T.astype(np.float64, order="C")
    means, spreads = columns.mean(axis=1), columns.std(axis=1)
    squares = np.square((columns - means[:, None]) / np.where(spreads, spreads, 1)[:, None])
    bent = rows
    # A bell's kurtosis is 3.
    for at in np.flatnonzero(np.square(squares).mean(axis=1) > 4):
        ordered = np.sort(columns[at])
        # What lies beyond a wide gap is no tail.
        gaps = np.diff(ordered[4:-4])
        if gaps.max(initial=0) < gaps.sum() / 2:
            scores = normal_scores(columns[at], with_one_peak(ordered))
            columns[at] = means[at] + (scores - scores.mean()) * spreads[at] / scores.std()
            bent = columns.T
    return bent
