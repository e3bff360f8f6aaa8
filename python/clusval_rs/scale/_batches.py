"""Indices of data that is larger than memory, in two passes over its batches."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, Literal

import numpy as np

from .. import _clusval_rs as core
from .._catalog import catalog, find_entry
from .._frames import feature_names
from .._keywords import as_keywords
from .._labels import distinct, is_noise
from .._metrics import as_input
from .._progress import bar
from .._results import Names, Scores, as_names, single_scores
from .._types import Data, Labels
from ._summary import ClusterSummary

#: The metrics whose silhouette follows from the clusters' means.
BY_MEANS = ("sqeuclidean", "cosine", "correlation")


class TwoPasses:
    """The steps of `score_batches`, for a scheduler such as Spark to run. It takes its arguments.

    `merge` the `summarize` of every batch. If `needs_second_pass`, `add` the `look` at every
    batch. Then `score`. The steps change none of their arguments, so they can be run again, and
    this object and all that they return can be pickled.

    Examples:
        >>> batches = [([[0], [10]], ["a", "b"]), ([[11], [1]], ["b", "a"])]
        >>> passes = TwoPasses("davies_bouldin")
        >>> summary = passes.merge(passes.summarize(*batch) for batch in batches)
        >>> passes.score(summary, passes.add(passes.look(summary, *batch) for batch in batches))
        {'davies_bouldin': 0.1}
    """

    def __init__(
        self,
        names: Names,
        *,
        metric: str = "euclidean",
        noise: Literal["cluster", "drop"] = "cluster",
        n_jobs: int | None = None,
        **options: Any,
    ) -> None:
        self.wanted, self.metric, self.noise = as_names(names), metric, noise
        self.n_jobs, self.options = n_jobs, options
        if metric != "euclidean" and (metric not in BY_MEANS or self.wanted != ["silhouette"]):
            raise ValueError(
                f"batches cannot be scored by {names!r} under {metric!r}: only the Euclidean "
                f"indices of means, or the silhouette alone under one of {BY_MEANS}"
            )
        entries = [find_entry(name, "crisp") for name in self.wanted or ()] or catalog("crisp")
        self.covariance = any(entry.family == "determinants" for entry in entries)
        self._extras = (
            any(entry.name == "pbm" for entry in entries),
            any(entry.name.startswith("s_dbw") for entry in entries),
        )
        # A trial on a few rows tells which indices each pass can give, and refuses the others.
        trial = [[0.0, 1, 3], [1, 0, 5], [7, 2, 1], [9, 4, 1]], [0, 0, 1, 1]
        summary = self.summarize(*trial)
        both = self._cells(summary, self.look(summary, *trial))
        first = dict(summary._cells("all", None, options))
        self.needs_second_pass = any(first.get(name) != cell for name, cell in both)

    def summarize(self, X: Data, labels: Labels, sample_weight: Data = None) -> ClusterSummary:
        """The first pass over one batch."""
        return self.merge([]).update(X, labels, sample_weight=sample_weight)

    def merge(self, summaries: Iterable[ClusterSummary]) -> ClusterSummary:
        """A new summary of the rows of them all."""
        merged = ClusterSummary(covariance=self.covariance, noise=self.noise, n_jobs=self.n_jobs)
        merged._metric = self.metric
        return reduce(ClusterSummary.merge, summaries, merged)

    def look(
        self, summary: ClusterSummary, X: Data, labels: Labels, sample_weight: Data = None
    ) -> Any:
        """The second pass over one batch, given the summary of them all."""
        found, inverse = distinct(labels)
        if not found:
            return None
        summary._shared_columns(feature_names(X))
        places = {label: -1 for label in found if self.noise == "drop" and is_noise(label)}
        places |= {label: at for at, label in enumerate(summary.labels)}
        clusters = np.array([places.get(label, -2) for label in found], np.int32).take(inverse)
        data, keywords = as_input(X, self.metric), as_keywords("drop", sample_weight)
        return summary._core.look(data, clusters, self._extras, keywords, summary._run)

    def add(self, looks: Iterable[Any]) -> Any:
        """One look that stands for them all."""
        return reduce(lambda total, look: core.add_looks([total, look]), looks, None)

    def score(self, summary: ClusterSummary, look: Any = None) -> Scores[float, str]:
        """The indices, from the summary of every batch and the sum of every look."""
        return single_scores(self._cells(summary, look), warn=self.wanted is not None)

    def _cells(self, summary: ClusterSummary, look: Any) -> list[tuple[str, float | str]]:
        return summary._cells("all" if self.wanted is None else self.wanted, look, self.options)


def score_batches(
    make_batches: Callable[[], Iterable[tuple[Any, ...]]],
    names: Names = ("calinski_harabasz", "davies_bouldin"),
    *,
    metric: str = "euclidean",
    noise: Literal["cluster", "drop"] = "cluster",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Scores[float, str]:
    """Indices of data that is larger than memory, in one or two passes over its batches.

    It gives the indices of `ClusterSummary`, and those that need the distances to the final
    means, such as Davies–Bouldin and S_Dbw. Under `sqeuclidean`, `cosine` or `correlation` it
    gives the exact silhouette instead.

    Args:
        make_batches: A function that yields `(X, labels)` or `(X, labels, sample_weight)`. It is
            called once for each pass, and must yield the same rows each time.
    """
    if not callable(make_batches):
        raise TypeError("make_batches must be a function, since each pass calls it anew")
    passes = TwoPasses(names, metric=metric, noise=noise, n_jobs=n_jobs, **options)
    summary, look, rows = passes.merge([]), None, [0, 0]
    for batch in bar(progress, iterable=make_batches(), unit="batch"):
        summary.merge(passes.summarize(*batch))
        rows[0] += len(batch[1])
    if passes.needs_second_pass:
        for batch in bar(progress, iterable=make_batches(), unit="batch"):
            look = passes.add([look, passes.look(summary, *batch)])
            rows[1] += len(batch[1])
        if rows[0] != rows[1]:
            raise ValueError(
                f"make_batches gave {rows[0]} rows the first time and {rows[1]} the second"
            )
    return single_scores(passes._cells(summary, look), warn=passes.wanted is not None)
