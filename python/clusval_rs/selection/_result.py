"""What `sweep` and `select` return."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._metrics import Space
from .._results import Table, as_html
from ..scoring._external import adjusted_rand_score
from ._candidate import Candidate
from ._scoring import Curve
from ._structure import Structure, judge_sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class Selection:
    """The choice among candidate clusterings, with its evidence. It prints as a verdict.

    Attributes:
        candidates: All of them, in order, failed ones included.
        ranking: Those that meet the constraints, best first.
        picks: Each index's own choice, or None where its curve picks nothing. It has
            `"recommendation"`, `"vote"`, and `"plateau"` where a parameter was varied that is
            not the number of clusters.
        by: The rule that made `best` and `ranking`.
        notes: What was sampled or left out, and any column that holds most of the variance.
    """

    candidates: list[Candidate]
    ranking: list[Candidate]
    picks: dict[str, Candidate | None]
    by: str
    notes: list[str]
    _curves: dict[str, Curve]
    _sample: Space
    _seed: int
    _n_jobs: int | None

    @property
    def best(self) -> Candidate:
        """The chosen candidate. Check `has_structure` too: some candidate is always best."""
        return self.ranking[0]

    @cached_property
    def structure(self) -> Structure:
        """The outcome of `structure_test`, which is run when it is first asked for."""
        return judge_sample(self._sample, np.random.default_rng(self._seed), (self._n_jobs, False))

    @property
    def has_structure(self) -> bool:
        """Whether the data stands out from data without clusters."""
        return self.structure.found

    @property
    def votes(self) -> dict[int, list[str]]:
        """For each number of clusters, the indices that pick it."""
        votes = defaultdict(list)
        for name, pick in voters(self.picks, self._curves).items():
            votes[pick.n_clusters].append(name)
        return dict(sorted(votes.items()))

    @cached_property
    def table(self) -> Table:
        """A row for each candidate. `pandas.DataFrame(result.table)` converts it."""

        def column(name: str) -> list[Any]:
            return [getattr(candidate, name) for candidate in self.candidates]

        columns: dict[str, Any] = {"name": column("name")}
        for name in dict.fromkeys(name for params in column("params") for name in params):
            columns[f"param_{name}"] = [params.get(name) for params in column("params")]
        if len(set(column("seed")) - {None}) > 1:
            columns["seed"] = column("seed")
        columns |= {name: column(name) for name in ("n_clusters", "noise_fraction")}
        columns |= {name: curve.values for name, curve in self._curves.items()}
        return Table.of({**columns, "error": column("error")})

    def plot(self, names: str | list[str] | None = None, *, ax: Any = None) -> Any:
        """Each index against k, with its pick and its spread over the fits. Returns the axes.

        `ax` is one axes, or one for each of `names`. Where a single other parameter was varied,
        that takes the place of k.
        """
        from ._plots import draw_curves

        names = [names] if isinstance(names, str) else names or list(self._curves)
        if ax is not None and np.size(ax) == 1:
            names = names[:1] if len(names) == len(self._curves) else names
        return draw_curves(self, {name: self._curves[name] for name in names}, ax)

    def plot_votes(self, *, ax: Axes | None = None) -> Axes:
        """The votes for each number of clusters, stacked by family of index."""
        from ._plots import draw_votes

        return draw_votes(
            self.votes, {name: curve.entry.family for name, curve in self._curves.items()}, ax
        )

    def __repr__(self) -> str:
        best, structure = self.best, self.structure
        lines = [f"Best by {self.by}: {best}"]
        if not structure.found:
            lines = [
                "No clusters found: the data looks uniform or Gaussian.",
                f"If it must be split, by {self.by}: {best}",
            ]
        if agreeing := self.votes.get(best.n_clusters):
            lines.append(f"  Also at k = {best.n_clusters}: {', '.join(agreeing)}")
        if others := [
            f"{', '.join(names)} (k = {k})"
            for k, names in self.votes.items()
            if k != best.n_clusters
        ]:
            lines.append(f"  Elsewhere: {'; '.join(others)}")
        if silent := [
            name
            for name, curve in self._curves.items()
            if curve.entry.best.startswith("knee") and not self.picks[name]
        ]:
            lines.append(f"  No knee in: {', '.join(silent)}")
        rivals = (c for c in self.ranking if adjusted_rand_score(c.codes, best.codes) < 1)
        if runner_up := next(rivals, None):
            lines.append(f"Runner-up: {runner_up}")
        lines.append(
            f"Against data without clusters, on {structure.n_rows} rows: compactness "
            f"{structure.compactness:+.1f} σ, separation {structure.separation:+.1f} σ, "
            f"prominence {structure.prominence:+.1f} σ."
        )
        return "\n".join([*lines, *self.notes])

    def _repr_html_(self) -> str:
        return f"<pre>{as_html(repr(self))}</pre>{self.table._repr_html_()}"


def voters(picks: dict[str, Candidate | None], curves: dict[str, Curve]) -> dict[str, Candidate]:
    """The recommendation does not vote, and an index with two names votes once."""
    formulas = {curve.entry.formula: name for name, curve in reversed(curves.items())}
    names = (name for name in curves if name in formulas.values() and name != "recommendation")
    return {name: pick for name in names if (pick := picks[name])}
