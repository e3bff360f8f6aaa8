"""Criteria for the number of clusters that refit: to references, or to halves of the data."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from .. import _clusval_rs as core
from .._arrays import as_count, as_dense, as_generator
from .._estimators import takes_pairs
from .._metrics import as_input
from .._results import Table
from .._types import Data, Floats, RandomState, Run
from ..scoring._many import score_many
from ._artefacts import are_strays, drawn_in, unrepeated, unrounded
from ._fitting import draw_seeds, fit_all, in_parallel, last_step
from ._kmeans import TOLERANCE
from ._sources import as_sources, count_parameter

#: Beyond this, a mixture is mostly matrix products, and BLAS is as quick.
_MOST_NATIVE_FEATURES = 150


@dataclass(frozen=True)
class CountChoice:
    """The chosen number of clusters, which may be 1, and the `table` that it was read from."""

    n_clusters: int
    table: Table
    #: What was done to the rows first.
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "\n".join([f"n_clusters = {self.n_clusters}", repr(self.table), *self.notes])


def _dense(X: Data, counts: Iterable[int], run: Run) -> tuple[Floats, list[int]]:
    if not isinstance(counts, Iterable):
        raise TypeError(f"n_clusters is {counts!r}; expected those to try, such as range(1, 11)")
    points = as_dense(X)
    core.validate(as_input(points), run)
    counts = sorted({as_count(k, "each of n_clusters", high=len(points) // 2) for k in counts})
    if not counts or not np.ptp(points, axis=0).any():
        raise ValueError("it needs some n_clusters to try, and rows that are not all identical")
    return points.astype(np.float64, copy=False), counts


def _keep(points: Floats, kept: NDArray[np.intp], others: str, notes: list[str]) -> Floats:
    if len(kept) == len(points):
        return points
    notes.append(f"Left out {len(points) - len(kept):,} {others}.")
    return points[kept]


def gap_statistic(
    X: Data,
    estimator: Any = None,
    n_clusters: Iterable[int] = range(1, 11),
    *,
    n_references: int = 20,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> CountChoice:
    """The gap statistic (Tibshirani, Walther and Hastie 2001).

    The `gap` is how far log SSW lies below its mean over uniform references in the box of the
    principal axes. The choice is the smallest k whose gap is within one `standard_error` of the
    largest. `estimator` is one of those that `sweep` takes, with a parameter for k. The earlier
    steps of a `Pipeline` run once, and all is measured on the rows that they give.
    """
    if isinstance(estimator, list | tuple):
        raise TypeError("estimator is a list; the gap statistic takes one estimator")
    run, rng = (n_jobs, progress), as_generator(random_state)
    X, estimator = last_step(X, estimator, rng)
    points, counts = _dense(X, n_clusters, run)
    [(model, _)] = as_sources(estimator, None, points)
    if takes_pairs([(model, {})]):
        raise ValueError(
            "the estimator takes precomputed pairs, but the references are coordinates"
        )
    if (name := count_parameter(model)) is None:
        raise ValueError("the estimator has no parameter for the number of clusters")
    notes: list[str] = []
    points = _keep(points, unrepeated(points, counts[-1]), "repeated rows", notes)

    centered = points - points.mean(axis=0)
    # BLAS's other threads would go on spinning beside the fits.
    with threadpool_limits(1, "blas"):
        axes = np.linalg.svd(centered, full_matrices=False)[2]
        sides = np.ptp(centered @ axes.T, axis=0)
    # The default fits alike on any axes, and these may be far fewer than the columns.
    is_rotated = estimator is None and len(axes) < points.shape[1]

    def log_squares(seed: int, is_reference: bool) -> Floats:
        own = np.random.default_rng(seed)
        rows = own.random((len(points), len(sides))) * sides if is_reference else points
        rows = rows @ axes if is_reference and not is_rotated else rows
        fits = fit_all(rows, [(model, {name: counts})], 1, own, None)[0]
        for failed in (fit for fit in fits if fit.labels is None):
            raise ValueError(repr(failed))
        squares = score_many(rows, [fit.codes for fit in fits], "within_ss", n_jobs=1)
        with np.errstate(divide="ignore"):
            return np.log(squares["within_ss"])

    seeds = draw_seeds(rng, 1 + as_count(n_references, "n_references", 2))
    tasks = [partial(log_squares, seed, at > 0) for at, seed in enumerate(seeds)]
    observed, *null = in_parallel(tasks, run)
    gaps = np.mean(null, axis=0) - observed
    errors = np.std(null, axis=0) * np.sqrt(1 + 1 / len(null))
    choice = counts[np.argmax(gaps >= gaps.max() - errors[gaps.argmax()])]
    table = Table.of({"n_clusters": counts, "gap": gaps, "standard_error": errors})
    return CountChoice(choice, table, tuple(notes))


def cross_validate_mixtures(
    X: Data,
    estimator: Any = None,
    n_clusters: Iterable[int] = range(1, 9),
    *,
    n_splits: int = 20,
    test_fraction: float = 0.5,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> CountChoice:
    """Monte Carlo cross-validation of Gaussian mixtures (Smyth 1996).

    Each k is fitted to random parts of the rows, and scored by the `log_likelihood` of the rest.
    Its `posterior` is proportional to the exponential of the mean of that. `estimator` is a
    `GaussianMixture` with the settings that you want, or a `Pipeline` that ends in one. The default
    is `GaussianMixture(n_init=2)`, whose steps the core takes for up to 150 features. It sees
    the rows centred and with a spread of about 1, which is the unit of its `reg_covar`.
    """
    run, rng = (n_jobs, progress), as_generator(random_state)
    X, estimator = last_step(X, estimator, rng)
    points, counts = _dense(X, n_clusters, run)
    notes: list[str] = []
    if (near := drawn_in(points)) is not points:
        notes.append("Gaps that dwarf the rest of the data were narrowed.")
    # A narrow component on one level, or on copies of held-out rows, would gain without bound.
    if (spread := unrounded(near, rng)) is not near:
        notes.append("Rounded columns were spread over their steps.")
    points = _keep(spread, unrepeated(spread, 2 * counts[-1]), "repeated rows", notes)
    # One stray among the held-out rows would outweigh all the others.
    points = points - np.median(points, axis=0)
    squares = np.square(points).sum(axis=1)
    strays = are_strays(squares + np.median(squares))
    points = _keep(points, np.flatnonzero(~strays), "strays", notes)
    if not points.any():
        raise ValueError("it needs rows that are not all identical, apart from a few strays")
    held = round(test_fraction * len(points))
    if not 0 < held <= len(points) - max(counts[-1], 2):
        raise ValueError(f"test_fraction is {test_fraction}, which leaves too few rows on one side")
    # The mixture's fixed regularisation would otherwise depend on the unit, or on a far group.
    # It must still outlast the rounding of a covariance that spans such a group.
    scale = np.sqrt(max(np.median(squares) / points.shape[1], 1e-6 * points.var(axis=0).mean()))
    points, offset = points / scale, held * points.shape[1] * np.log(scale)

    def held_out(k: int, seed: int) -> float:
        order = np.random.default_rng(seed).permutation(len(points))
        parts = points[order[held:]], points[order[:held]]
        return _mean_likelihood(estimator, *parts, k, seed) * held - float(offset)

    seeds = draw_seeds(rng, as_count(n_splits, "n_splits"))
    scores = np.reshape(
        in_parallel([partial(held_out, k, seed) for k in counts for seed in seeds], run),
        (len(counts), -1),
    )
    means = scores.mean(axis=1)
    odds = np.exp(means - means.max())
    table = {
        "n_clusters": counts,
        "log_likelihood": means,
        "deviation": scores.std(axis=1),
        "posterior": odds / odds.sum(),
    }
    return CountChoice(counts[means.argmax()], Table.of(table), tuple(notes))


def _mean_likelihood(estimator: Any, rows: Floats, held: Floats, k: int, seed: int) -> float:
    """Of the `held` rows, under a mixture that is fitted to the other `rows`."""
    if estimator is None and rows.shape[1] <= _MOST_NATIVE_FEATURES:
        starts = [core.kmeans(as_input(rows), k, 1, TOLERANCE, seed + run)[0] for run in range(2)]
        return core.held_out_likelihood(rows, held, np.array(starts))
    from sklearn.base import clone
    from sklearn.mixture import GaussianMixture

    model = clone(estimator or GaussianMixture(n_init=2))
    return float(model.set_params(n_components=k, random_state=seed).fit(rows).score(held))
