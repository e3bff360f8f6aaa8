"""How well clusterings come back from subsamples."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays import as_count, as_generator, as_rows
from .._estimators import takes_pairs
from .._frames import count_rows, is_square
from .._results import Table
from .._types import Data, RandomState
from ..scoring._external import adjusted_rand_score, contingency_matrix
from ._candidate import Candidate
from ._fitting import draw_seeds, fit_all, in_parallel
from ._sources import Source, as_sources, settings_of


class _Agreement(NamedTuple):
    """Of a fit to all rows with one to some."""

    adjusted_rand: float
    #: For each code of the first, its best Jaccard similarity.
    matches: dict[int, float]
    #: Why the second has no labels.
    error: str | None = None


def stability(
    X: Data,
    estimator: Any = None,
    grid: Any = None,
    *,
    n_resamples: int = 20,
    fraction: float = 0.8,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Table:
    """How well each candidate of a sweep comes back when it is fitted to a `fraction` of the rows.

    Its `stability` is the mean adjusted Rand index of those fits with the fit to all rows.
    `clusters` maps each of its labels to the mean Jaccard similarity with the most similar
    cluster (Hennig 2007). A fit that fails counts as 0. If all of them fail, the figure is `nan`
    and `error` says why. The arguments are those of `sweep`. Distances, affinities and any other
    symmetric X lose the same columns as rows, and so does a `connectivity` matrix.
    """
    from sklearn.utils import _safe_indexing, indexable

    if not 0 < fraction < 1:
        raise ValueError(f"fraction is {fraction}; expected a share between 0 and 1")
    n, run, rng = count_rows(X), (n_jobs, progress), as_generator(random_state)
    [X], sources = indexable(X), as_sources(estimator, grid, X)
    holds_pairs = is_square(X) and (takes_pairs(settings_of(sources)) or _is_symmetric(X))
    count, wholes = as_count(n_resamples, "n_resamples"), fit_all(X, sources, 1, rng, run)[0]

    def refit(seed: int) -> list[_Agreement]:
        own = np.random.default_rng(seed)
        rows = np.sort(own.choice(n, max(round(fraction * n), 1), replace=False))
        part = _pairs_among(rows, X) if holds_pairs else _safe_indexing(X, rows)
        fits = fit_all(part, [_among(rows, *source) for source in sources], 1, own, None)[0]
        return [_agreement(whole, rows, fit) for whole, fit in zip(wholes, fits, strict=True)]

    by_seed = in_parallel([partial(refit, seed) for seed in draw_seeds(rng, count)], run)
    found = list(zip(*by_seed, strict=True))
    for at, whole in enumerate(wholes):
        if all(one.error for one in found[at]):
            whole.error = f"every fit to a part of the rows failed: {found[at][0].error}"
            found[at] = (_Agreement(np.nan, {}),)

    def column(name: str) -> list[Any]:
        return [getattr(whole, name) for whole in wholes]

    columns = {name: column(name) for name in ("name", "params", "n_clusters")}
    columns["stability"] = [np.mean([one.adjusted_rand for one in each]) for each in found]
    columns["clusters"] = list(map(_by_label, wholes, found, strict=True))
    return Table.of({**columns, "error": column("error")})


def _among(rows: NDArray[Any], estimator: Any, grid: Any) -> Source:
    """The settings one by one, with only those `rows` in any graph that constrains the merges."""
    own = estimator.get_params() if hasattr(estimator, "get_params") else {}
    parts: dict[int, Any] = {}
    grids = []
    for _, params in settings_of([(estimator, grid)]):
        grids.append({name: [value] for name, value in params.items()})
        for name, graph in {**own, **params}.items():
            if name.split("__")[-1] == "connectivity" and is_square(graph):
                # Settings that share a graph can then share a tree.
                if id(graph) not in parts:
                    parts[id(graph)] = _pairs_among(rows, graph)
                grids[-1][name] = [parts[id(graph)]]
    return estimator, grids


def _pairs_among(rows: NDArray[Any], matrix: Data) -> Data:
    from sklearn.utils import _safe_indexing, indexable

    return _safe_indexing(_safe_indexing(indexable(matrix)[0], rows), rows, axis=1)


def _is_symmetric(X: Data) -> bool:
    try:
        rows = as_rows(X)
    except TypeError, ValueError:  # It holds more than numbers, which its estimator may take.
        return False
    return bool(abs(rows - rows.T).max() <= 1e-6 * abs(rows).max())


def _agreement(whole: Candidate, rows: NDArray[Any], fit: Candidate) -> _Agreement:
    if whole.labels is None:
        return _Agreement(np.nan, {})
    own = whole.codes[rows]
    other = np.full(len(rows), -1) if fit.labels is None else fit.codes
    cells = contingency_matrix(own, other, sparse=True).tocoo()
    codes, sizes = np.unique(own, return_counts=True)
    other_codes, other_sizes = np.unique(other, return_counts=True)
    jaccard = cells.data / (sizes[cells.row] + other_sizes[cells.col] - cells.data)
    best = np.zeros(len(codes))
    np.maximum.at(best, cells.row, jaccard * (other_codes[cells.col] != -1))
    matches = dict(zip(codes.tolist(), best.tolist(), strict=True))
    if fit.labels is None:
        return _Agreement(0.0, matches, fit.error)
    return _Agreement(adjusted_rand_score(own, other), matches)


def _by_label(whole: Candidate, agreements: Sequence[_Agreement]) -> dict[Any, float]:
    matches: dict[int, list[float]] = defaultdict(list)
    for agreement in agreements:
        for code, match in agreement.matches.items():
            matches[code].append(match)
    codes, firsts = np.unique(whole.codes, return_index=True)
    labels = np.ravel(whole.labels)[firsts].tolist()
    return {
        label: fmean(matches[code])
        for code, label in zip(codes.tolist(), labels, strict=True)
        if code != -1 and code in matches
    }
