"""Indices of rows that come in batches."""

from typing import Any, Literal

import numpy as np

from .. import _clusval_rs as core
from .._arrays import as_rows, as_table
from .._frames import count_rows, feature_names
from .._keywords import as_keywords
from .._labels import decode, encode
from .._metrics import as_input
from .._results import Names, Scores, Table, as_names, single_scores
from .._types import Data, Labels, Run

#: The version of the pickled state. Every earlier one must stay readable.
FORMAT = 3


class ClusterSummary:
    """Each cluster's size, mean and variances, built up from batches and from other summaries.

    Its size does not depend on the number of rows. It pickles, and later versions read it. Frames
    must all have the same columns, in one order.

    Args:
        covariance: Whether to keep each cluster's p × p scatter matrix as well, for the indices
            of determinants.
        centers: A model's k × p centres, which labels 0 to k − 1 refer to. `describe` then
            measures against them.
        noise: Whether the label −1 is a `"cluster"`, or rows to `"drop"`.

    Examples:
        >>> summary = ClusterSummary()
        >>> summary.update([[0], [10]], ["a", "b"]).update([[11], [1]], ["b", "a"])
        <ClusterSummary of 4 rows in 2 clusters>
        >>> summary.score("calinski_harabasz")
        {'calinski_harabasz': 200.0}
    """

    # Pickles name the class by this, so it must not follow the package's layout.
    __module__ = "clusval_rs"

    def __init__(
        self,
        *,
        covariance: bool = False,
        centers: Data = None,
        noise: Literal["cluster", "drop"] = "cluster",
        n_jobs: int | None = None,
    ) -> None:
        if noise not in ("cluster", "drop"):
            raise ValueError(f"noise is {noise!r}; a summary takes 'cluster' or 'drop'")
        self._columns = feature_names(centers)
        if centers is not None:
            centers = np.array(as_table(centers, "centers"), dtype=np.float64)
            if centers.size == 0 or not np.isfinite(centers).all():
                raise ValueError("centers must be finite, with a row for each cluster")
        self.covariance, self.centers, self.noise, self.n_jobs = (
            bool(covariance),
            centers,
            noise,
            n_jobs,
        )
        self._metric = "euclidean"
        # The labels in the core's order, and what it holds. Replaced together, in one step.
        self._state: tuple[list[Any], core.Summary | None] = ([], None)

    @property
    def labels(self) -> list[Any]:
        """The labels that have had rows, in order of appearance."""
        return list(self._state[0])

    def update(self, X: Data, labels: Labels, *, sample_weight: Data = None) -> ClusterSummary:
        """Adds a batch, in place, and returns the summary. One that fails changes nothing."""
        codes, names = encode(labels)
        if len(codes) == 0 and count_rows(X) == 0:
            return self
        columns, X = self._shared_columns(feature_names(X)), as_rows(X)
        data, keywords = (
            as_input(X, self._metric),
            as_keywords(self.noise, sample_weight),
        )
        found, batch = core.Summary.of(data, codes, self.covariance, keywords, self._run)
        if self.centers is not None:
            k, p = self.centers.shape
            if (width := X.shape[1]) != p:
                raise ValueError(f"the batch has {width} features, but centers has {p}")
            for label in set(decode(found, names)) - set(range(-1, k)):
                raise ValueError(f"label {label!r} has no centre; expected 0 to {k - 1}, or -1")
        return self._absorb(decode(found, names), batch, columns)

    def merge(self, other: ClusterSummary) -> ClusterSummary:
        """Adds another summary with the same settings, in place, and returns this one."""
        if not isinstance(other, ClusterSummary):
            raise TypeError(f"other is a {type(other).__name__}; expected a ClusterSummary")
        for name in ("covariance", "centers", "noise", "_metric"):
            if not np.array_equal(getattr(self, name), getattr(other, name)):
                raise ValueError(f"the summaries differ in {name.lstrip('_')}")
        return self._absorb(*other._state, self._shared_columns(other._columns))

    def score(self, names: Names = "calinski_harabasz", **options: Any) -> Scores[float, str]:
        """The indices that sizes, means and variances decide, as `score` gives them.

        Under `"all"`, those that need more are `nan`, with the reason.
        """
        return single_scores(self._cells(names, None, options), warn=names != "all")

    def describe(self) -> Table:
        """A row for each cluster: its `size`, its `share`, and its `variance` about its own mean.

        With `centers` there is also the `error`, the mean squared distance to the model's
        centre, and the `shift` of the mean from it. Those of a cluster without rows are `nan`.
        """
        labels = self._state[0]
        sizes, means, squares = (table.reshape(len(labels), -1) for table in self._core.moments())
        columns = {"size": sizes[:, 0], "share": sizes[:, 0] / sizes.sum()}
        columns["variance"] = squares.sum(axis=1) / sizes[:, 0]
        if self.centers is None:
            return Table.of({"cluster": labels, **columns})
        # The last row stands for noise, which has no centre.
        rows, k = np.array(labels, dtype=int), len(self.centers)
        centers = np.vstack([self.centers - self._core.origin(), np.full(means.shape[1], np.nan)])
        shift = np.linalg.norm(means - centers[rows], axis=1)
        columns |= {"error": columns["variance"] + shift**2, "shift": shift}
        clusters = [*range(k), -1] if -1 in labels else list(range(k))
        table = {"cluster": np.array(clusters)}
        for name, values in columns.items():
            table[name] = np.full(len(clusters), 0.0 if name in ("size", "share") else np.nan)
            table[name][rows] = values
        return Table.of(table)

    def __repr__(self) -> str:
        labels, summary = self._state
        rows = summary.moments()[0].sum() if summary else 0
        return f"<ClusterSummary of {rows:,.0f} rows in {len(labels)} clusters>"

    def __getstate__(self) -> dict[str, Any]:
        # Only built-in types, so that it does not depend on NumPy's version either.
        labels, summary = self._state
        return {
            "format": FORMAT,
            "covariance": self.covariance,
            "centers": None if self.centers is None else self.centers.tolist(),
            "noise": self.noise,
            "n_jobs": self.n_jobs,
            "metric": self._metric,
            "columns": self._columns,
            "labels": [
                label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
                for label in labels
            ],
            "moments": summary and summary.state(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("format") not in range(1, FORMAT + 1):
            raise ValueError(
                f"the summary has format {state.get('format')}, and this version of clusval_rs "
                f"reads up to {FORMAT}; upgrade it"
            )
        settings = {name: state[name] for name in ("covariance", "centers", "noise", "n_jobs")}
        ClusterSummary.__init__(self, **settings)
        # Format 1 has no names for the columns.
        self._metric, self._columns, moments = (
            state["metric"],
            state.get("columns"),
            state["moments"],
        )
        if moments and state["format"] < 3:  # The tables were lists.
            origin, *tables, least = moments
            moments = (origin, *(np.array(table, "<f8").tobytes() for table in tables), least)
        self._state = (state["labels"], moments and core.Summary(moments, self._metric))

    @property
    def _run(self) -> Run:
        return self.n_jobs, None

    @property
    def _core(self) -> core.Summary:
        if self._state[1] is None:
            raise core.UndefinedIndexError("the summary has no rows yet")
        return self._state[1]

    def _shared_columns(self, columns: list[str] | None) -> list[str] | None:
        """The names of the columns, from whichever side has any."""
        for at, (own, other) in enumerate(zip(self._columns or (), columns or (), strict=False)):
            if own != other:
                raise ValueError(f"column {at} is {other!r}, but the summary has {own!r} there")
        return self._columns or columns

    def _absorb(
        self, labels: list[Any], other: core.Summary | None, columns: list[str] | None
    ) -> ClusterSummary:
        known, own = self._state
        if own is None or other is None:
            self._state = (labels, other) if own is None else self._state
        else:
            places = {label: at for at, label in enumerate(known)}
            targets = [places.setdefault(label, len(places)) for label in labels]
            self._state = (list(places), own.merged(other, targets, self._run))
        self._columns = columns
        return self

    def _cells(
        self, names: Names, look: Any, options: dict[str, Any]
    ) -> list[tuple[str, float | str]]:
        return self._core.score(as_names(names), look, options, self._run)
