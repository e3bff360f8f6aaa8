"""The values of the indices for all candidates, at a cost that the size of the data allows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _clusval_rs as core
from .._arrays import is_sparse
from .._catalog import Entry, catalog, find_entry
from .._keywords import as_keywords
from .._metrics import Space
from .._results import array_scores
from .._types import Floats, Run
from ..scoring._fuzzy import fuzzy_arrays
from ._candidate import Candidate
from ._preparation import prepare

DEFAULT = (
    "silhouette",
    "calinski_harabasz",
    "davies_bouldin",
    "dunn",
    "sd",
    "s_dbw",
    "r_squared",
    "rmsstd",
    "valley",
)
FUZZY = (
    "xie_beni",
    "modified_partition_coefficient",
    "partition_coefficient",
    "partition_entropy",
    "fukuyama_sugeno",
    "log_fuzzy_hypervolume",
    "partition_density",
)
#: The per-merge indices, by their names in a sweep.
MERGES = {
    "semipartial_r_squared": "semipartial_r_squared",
    "cluster_distance": "cluster_distance",
    "pseudo_t2": "pseudo_t2",
    "merge_rmsstd": "rmsstd",
    "merge_r_squared": "r_squared",
}
#: Above this many rows, no index that may be quadratic starts unasked.
MOST_QUADRATIC_ROWS = 50_000
#: Above this many, the recommendation is made on a sample of them.
MOST_RECOMMENDED_ROWS = 10_000
_SUBQUADRATIC = ("n", "n + k²", "nk", "np²")


@dataclass
class Curve:
    """One index over all candidates."""

    entry: Entry
    values: Floats
    #: Its value for one cluster, where a rule needs that.
    start: float = np.nan
    #: For a per-merge index, its value at the merge that made each candidate.
    before: Floats | None = None


@dataclass
class Scoring:
    space: Space
    candidates: list[Candidate]
    options: dict[str, Any]
    graph: Any
    rng: np.random.Generator
    run: Run
    curves: dict[str, Curve] = field(default_factory=dict)
    #: What was sampled or left out.
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not is_sparse(self.space.values):
            # A frame is column-major, and rows are picked from it again for each candidate.
            self.space = self.space._replace(values=np.ascontiguousarray(self.space.values))
        self.input = self.space.to_input()
        self.scored = [candidate for candidate in self.candidates if candidate.error is None]
        self.is_geometric = self.input[1] == "euclidean" and not is_sparse(self.space.values)

    def defaults(self, for_vote: bool) -> list[str]:
        cheap = (entry for entry in catalog("crisp") if entry.cost in _SUBQUADRATIC)
        voters = [
            entry.name for entry in cheap if for_vote and entry.best != "none" and not entry.alias
        ]
        names = [*DEFAULT, *voters]
        if any(candidate.memberships is not None for candidate in self.scored):
            names += FUZZY
        if any(candidate.linkage is not None for candidate in self.scored):
            names += MERGES
        return [name for name in names if self.is_geometric or entry_of(name).metrics == "any"]

    def compute(self, defaults: list[str], asked: list[str], strict: bool) -> None:
        """What was `asked` for takes all rows at any size. `strict` is as in `score`."""
        entries = {name: entry_of(name) for name in ("recommendation", *defaults, *asked)}
        crisp, n = [name for name in entries if entries[name].kind == "crisp"], self.space.n
        advisers = ["recommendation", *({"valley"} & {*defaults} - {*asked})]
        costly = [
            name
            for name in crisp
            if name not in (*asked, *advisers) and entries[name].cost not in _SUBQUADRATIC
        ]
        costly = costly if n > MOST_QUADRATIC_ROWS else []
        labelings, found = [candidate.codes for candidate in self.scored], {}
        if sample := self._sample(advisers, may_thin="recommendation" not in asked):
            rows, space = sample
            found = self._score(space.to_input(), [one[rows] for one in labelings], advisers, False)
        exact = [name for name in crisp if name not in (*found, *costly)]
        found |= self._score(self.input, labelings, exact, strict, self.graph)
        if "silhouette" in costly:
            found["silhouette"] = self._estimated()
        if left_out := [name for name in costly if name not in found]:
            self.notes.append(
                f"Left out, as too slow on {n:,} rows unless asked for: {', '.join(left_out)}."
            )
        for name, values in found.items():
            self.curves[name] = Curve(entries[name], self._by_candidate(values))
        self._add_starts(exact)
        self._add_fuzzy([name for name in entries if entries[name].kind == "fuzzy"])
        self._add_merges([name for name in entries if entries[name].kind == "hierarchy"])
        self.curves = {name: self.curves[name] for name in entries if name in self.curves}

    def _by_candidate(self, values: Floats) -> Floats:
        spread = np.full(len(self.candidates), np.nan)
        spread[[candidate.index for candidate in self.scored]] = values
        return spread

    def _score(
        self, data: Any, labelings: list[Any], names: list[str], strict: bool, graph: Any = None
    ) -> dict[str, Floats]:
        keywords = as_keywords(options=self.options, graph=graph)
        columns = core.score(data, labelings, names, strict, keywords, self.run) if names else []
        return dict(array_scores(columns, warn=False))

    def _sample(self, names: list[str], may_thin: bool) -> tuple[NDArray[np.intp], Space] | None:
        """The rows whose density the recommendation reads, unless those are all as they are."""
        space, rows, changes = self.space, np.arange(self.space.n), []
        if may_thin and space.n > MOST_RECOMMENDED_ROWS:
            rows = np.sort(self.rng.choice(space.n, MOST_RECOMMENDED_ROWS, replace=False))
            space = space.take(rows)
            changes.append(f"on a sample of {len(rows):,} rows")
        if self.graph is None:
            most_clusters = max(candidate.n_clusters for candidate in self.scored)
            kept, space, preparations = prepare(space, most_clusters, self.rng)
            rows, changes = rows[kept], changes + preparations
        if not changes:
            return None
        text = ", ".join(changes)
        self.notes.append(f"{text[0].upper()}{text[1:]}: {', '.join(names)}.")
        return rows, space

    def _estimated(self) -> Floats:
        tolerance, seed, keywords = (
            0.005,
            int(self.rng.integers(2**63)),
            as_keywords(),
        )
        self.notes.append(f"The silhouette is estimated, to within {tolerance}.")
        estimates = (
            core.estimate_silhouette(
                self.input, candidate.codes, tolerance, seed, keywords, self.run
            )
            for candidate in self.scored
        )
        return np.array([value for value, _ in estimates])

    def _add_starts(self, names: list[str]) -> None:
        names = [
            name for name in names if self.curves[name].entry.best.startswith(("knee", "drop"))
        ]
        needs_two = any(self.curves[name].entry.relative for name in names)
        pairs = [
            candidate.codes for candidate in self.scored if needs_two and candidate.n_clusters == 2
        ]
        for name, values in self._score(
            self.input, [np.zeros(self.space.n, np.int32), *pairs], names, False
        ).items():
            self.curves[name].start = values[0]

    def _add_fuzzy(self, names: list[str]) -> None:
        table = {name: np.full(len(self.candidates), np.nan) for name in names}
        for candidate in self.scored:
            if names and candidate.memberships is not None:
                model = (
                    candidate.estimator[-1]
                    if hasattr(candidate.estimator, "steps")
                    else candidate.estimator
                )
                options = {"radius": "auto", "m": getattr(model, "m_", None), **self.options}
                arrays = fuzzy_arrays(candidate.memberships, None, None, None)
                try:
                    cells = core.score_fuzzy(self.input, arrays, names, False, options, self.run)
                except ValueError as error:
                    self.notes.append(f"Candidate {candidate.index} has no fuzzy indices: {error}.")
                    continue
                for name, cell in cells:
                    table[name][candidate.index] = np.nan if isinstance(cell, str) else cell
        self.curves |= {name: Curve(entry_of(name), values) for name, values in table.items()}

    def _add_merges(self, names: list[str]) -> None:
        """Each cut gets the value of the merge that would leave one cluster fewer."""
        table, trees = np.full((2, len(names), len(self.candidates)), np.nan), {}
        for candidate in self.scored:
            if names and candidate.linkage is not None:
                if id(candidate.linkage) not in trees:
                    columns = core.score_hierarchy(
                        self.input,
                        candidate.linkage,
                        [MERGES.get(name, name) for name in names],
                        self.options,
                        self.run,
                    )
                    trees[id(candidate.linkage)] = np.array([values for _, values in columns])
                merge = self.space.n - candidate.n_clusters
                table[:, :, candidate.index] = trees[id(candidate.linkage)][:, [merge, merge - 1]].T
        for name, values, before in zip(names, *table, strict=True):
            self.curves[name] = Curve(entry_of(name), values, before=before)


def entry_of(name: str) -> Entry:
    if name in MERGES:
        return find_entry(MERGES[name], "hierarchy")
    return find_entry(name, "crisp", "fuzzy", "hierarchy")
