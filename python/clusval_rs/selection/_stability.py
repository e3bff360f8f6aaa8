"""How well clusterings come back from subsamples."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import as_count, as_generator
from .._results import Table
from .._types import Data, RandomState
from ..scoring._external import adjusted_rand_score, contingency_matrix
from ._candidate import Candidate
from ._fitting import fit_all
from ._sources import as_sources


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
    cluster (Hennig 2007). A fit that fails counts as 0. The arguments are those of `sweep`.
    """
    from sklearn.utils import _safe_indexing

    if not 0 < fraction < 1:
        raise ValueError(f"fraction is {fraction}; expected a share between 0 and 1")
    n, run, rng = np.shape(X)[0], (n_jobs, progress), as_generator(random_state)
    sources = as_sources(estimator, grid, n)
    is_square = any(
        "precomputed" in (getattr(model, "metric", None), getattr(model, "affinity", None))
        for model, _ in sources
    )
    records = [_Record(whole) for whole in fit_all(X, sources, 1, rng, run)[0]]
    for _ in range(as_count(n_resamples, "n_resamples")):
        rows = np.sort(rng.choice(n, max(round(fraction * n), 1), replace=False))
        part = _safe_indexing(X, rows)
        part = _safe_indexing(part, rows, axis=1) if is_square else part
        for record, fit in zip(records, fit_all(part, sources, 1, rng, run)[0], strict=True):
            record.add(rows, fit)

    def column(name: str) -> list[Any]:
        return [getattr(record.whole, name) for record in records]

    columns = {name: column(name) for name in ("name", "params", "n_clusters")}
    columns["stability"] = [np.mean(record.agreements or np.nan) for record in records]
    columns["clusters"] = [record.by_label() for record in records]
    return Table.of({**columns, "error": column("error")})


class _Record:
    """A fit to all rows, and how far each fit to a subsample agreed with it."""

    def __init__(self, whole: Candidate) -> None:
        self.whole = whole
        self.agreements: list[float] = []
        self.matches: dict[int, list[float]] = defaultdict(list)

    def add(self, rows: NDArray[Any], fit: Candidate) -> None:
        if self.whole.labels is None:
            return
        own = self.whole.codes[rows]
        other = np.full(len(rows), -1) if fit.labels is None else fit.codes
        self.agreements.append(0.0 if fit.labels is None else adjusted_rand_score(own, other))
        table = contingency_matrix(own, other)
        jaccard = table / (table.sum(axis=0) + table.sum(axis=1, keepdims=True) - table)
        best = jaccard[:, np.unique(other) != -1].max(axis=1, initial=0)
        for code, match in zip(np.unique(own).tolist(), best, strict=True):
            self.matches[code].append(match)

    def by_label(self) -> dict[Any, float]:
        codes, firsts = np.unique(self.whole.codes, return_index=True)
        labels = np.ravel(self.whole.labels)[firsts].tolist()
        return {
            label: float(np.mean(self.matches[code]))
            for code, label in zip(codes.tolist(), labels, strict=True)
            if code != -1 and code in self.matches
        }
