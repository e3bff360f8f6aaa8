"""`sweep` and `select`: make or take the candidates, score them, and rank them."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _clusval_rs as core
from .._arrays import as_count, as_generator, as_graph
from .._catalog import catalog
from .._estimators import shared_metric, takes_pairs
from .._frames import column_names, count_rows, is_square, named_columns
from .._keywords import split_options
from .._metrics import Space
from .._results import Names, as_names
from .._types import Data, Metric, RandomState
from ..scoring._many import named_labelings
from ._candidate import Candidate, plain_values
from ._fitting import fit_all
from ._result import Selection, voters
from ._rules import rank_by_curve, rank_by_plateau, rank_by_vote
from ._scoring import Scoring, entry_of
from ._sources import COUNTS, as_sources, settings_of
from ._structure import take_sample

type Bounds = int | tuple[int | None, int | None] | None


def sweep(
    X: Data,
    estimator: Any = None,
    grid: Any = None,
    *,
    runs: int = 1,
    by: str = "recommendation",
    indices: Names | None = None,
    metric: Metric | None = None,
    score_on: Data = None,
    n_clusters: Bounds = None,
    min_cluster_size: int = 1,
    max_noise: float = 1.0,
    neighbors: Data = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Selection:
    """Fits a clusterer over a grid of parameters, and chooses among the results.

    A fit that fails gets its reason in the table, and the others go on. The arguments from `by`
    on are those of `select`, but for these:

    Args:
        X: The rows, in any form that the estimator takes.
        estimator: A scikit-learn clusterer or `Pipeline`, a function `f(X, **params)` that
            returns labels or memberships, or a list of `(estimator, grid)`. By default, k-means.
        grid: A `dict` from parameters to their values, or a list of them. By default k runs
            from 2 to 20, or over an `n_clusters` that goes further, if the estimator has such a
            parameter.
        runs: How many seeds each setting is fitted with.
        metric: By default the estimators' own, if they have one in common, and else Euclidean.
        score_on: The rows on which all candidates are scored, or `"input"` for X. By default it
            is what the clusterers saw, if that is the same for all, and else X.
        random_state: Seeds the fits and the samples. An estimator's own `random_state` is kept
            unless `runs` is above 1.

    Examples:
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
        >>> sweep(X, random_state=0).best
        KMeans(n_clusters=3): 3 clusters
    """
    request = _Request(by, indices, n_clusters, min_cluster_size, max_noise)
    rng, run = as_generator(random_state), (n_jobs, progress)
    n, sources = count_rows(X), as_sources(estimator, grid, X, request.default_counts)
    is_named = isinstance(score_on, str)
    if is_named and score_on != "input":
        raise ValueError(f"score_on is {score_on!r}; expected 'input', or the rows to score on")
    settings = settings_of(sources)
    if metric is None and not (is_named or score_on is None):
        metric = "precomputed" if is_square(score_on) and takes_pairs(settings) else "euclidean"

    def measured(rows: Data) -> tuple[Space, dict[str, Any]]:
        """With the options that are not the metric's."""
        name, own = shared_metric(settings, rows) if metric is None else (metric, {})
        others, keywords = split_options(name, own | options)
        space = Space.of(rows, name, keywords)
        core.validate(space.to_input(), run)
        if space.n != n:
            raise ValueError(f"score_on has {space.n} rows but X has {n}")
        return space, others

    if is_named or (score_on is None and not any(hasattr(model, "steps") for model, _ in sources)):
        score_on = X
    # Bad data should fail now, and not once for each fit.
    early = None if score_on is None else measured(score_on)
    candidates, seen = fit_all(X, sources, as_count(runs, "runs"), rng, run)
    space, others = early or measured(seen)
    columns = column_names(score_on if early else seen)
    return request.choose(
        Scoring(space, candidates, others, as_graph(neighbors), rng, run), columns
    )


def select(
    X: Data,
    labelings: Any,
    *,
    params: Any = None,
    by: str = "recommendation",
    indices: Names | None = None,
    metric: Metric = "euclidean",
    n_clusters: Bounds = None,
    min_cluster_size: int = 1,
    max_noise: float = 1.0,
    neighbors: Data = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Selection:
    """Chooses among clusterings that were made elsewhere.

    All are scored on all rows, with −1 as one more cluster: dropping it would reward calling the
    hard rows noise.

    Args:
        X: The rows, or their distances.
        labelings: A list or a `dict` of labelings, an array with one in each row, or a frame
            with one in each column.
        params: What made each: a `dict` of lists such as `{"resolution": [...]}`, a list of
            `dict`s, or a list of numbers. It gives the plateau rule its axis.
        by: `"recommendation"`, the name of an index, `"vote"` or `"plateau"`.
        indices: The indices to compute and to vote, in place of the default ones. They are
            computed on all rows at any size.
        n_clusters: The fewest and the most clusters that a choice may have, or one number.
            None leaves an end open.
        min_cluster_size: The fewest rows that its clusters may have.
        max_noise: The largest share of rows that it may label −1.
        random_state: Seeds the samples that are taken, and the spreading of rounded columns.
        **options: Keywords of the indices and the metric, as in `score`.
    """
    request = _Request(by, indices, n_clusters, min_cluster_size, max_noise)
    options, keywords = split_options(metric, options)
    space, named, candidates = Space.of(X, metric, keywords), named_labelings(labelings), []
    for at, ((name, labels), settings) in enumerate(
        zip(named, _as_settings(params, len(named)), strict=True)
    ):
        candidates.append(Candidate(at, name, settings))
        candidates[-1].set_labels(labels, space.n)
    scoring = Scoring(
        space,
        candidates,
        options,
        as_graph(neighbors),
        as_generator(random_state),
        (n_jobs, progress),
    )
    core.validate(scoring.input, scoring.run)
    return request.choose(scoring, column_names(X))


@dataclass
class _Request:
    by: str
    indices: Names | None
    n_clusters: Bounds
    min_cluster_size: int
    max_noise: float

    def __post_init__(self) -> None:
        """Mistakes in these should show before any fit."""
        names = [] if self.indices is None else as_names(self.indices)
        self.asked = [entry.name for entry in catalog("crisp")] if names is None else names
        if self.by not in ("recommendation", "vote", "plateau"):
            if entry_of(self.by).best == "none":
                raise ValueError(f"by is {self.by!r}, which is a term that picks nothing by itself")
            self.asked = [*self.asked, self.by]
        for name in self.asked:
            entry_of(name)
        self.fewest, self.most = _as_bounds(self.n_clusters)
        if not 0 <= self.max_noise <= 1:
            raise ValueError(f"max_noise is {self.max_noise}; expected a share from 0 to 1")

    @property
    def default_counts(self) -> range:
        """The usual ones, unless the bounds ask for more clusters than those have."""
        last = self.fewest if self.most == np.inf else self.most
        if last <= COUNTS[-1]:
            return COUNTS
        first = max(int(self.fewest), COUNTS.start)
        return range(first, first + len(COUNTS) if self.most == np.inf else int(last) + 1)

    def allows(self, candidate: Candidate) -> bool:
        return (
            candidate.error is None
            and self.fewest <= candidate.n_clusters <= self.most
            and candidate.smallest_cluster >= self.min_cluster_size
            and candidate.noise_fraction <= self.max_noise
        )

    def choose(self, scoring: Scoring, columns: Any) -> Selection:
        candidates, space = scoring.candidates, scoring.space
        allowed = set(filter(self.allows, candidates))
        if not allowed:
            found = "; ".join(dict.fromkeys(map(repr, candidates[:5])))
            why = "meets the constraints" if scoring.scored else "has two clusters or more"
            raise ValueError(f"none of the {len(candidates)} candidates {why}. The first: {found}")
        defaults = scoring.defaults(for_vote=self.by == "vote") if self.indices is None else []
        scoring.compute(defaults, self.asked, strict=bool(self.asked) and self.indices != "all")
        curves = scoring.curves
        rows = zip(*(curve.values.tolist() for curve in curves.values()), strict=True)
        for candidate, values in zip(candidates, rows, strict=True):
            candidate.scores = dict(zip(curves, values, strict=True))

        rankings = {name: rank_by_curve(curve, candidates) for name, curve in curves.items()}
        # Where nothing tells the candidates apart, the recommendation still names one.
        rankings["recommendation"] = list(dict.fromkeys([*rankings["recommendation"], *candidates]))
        if (plateaus := rank_by_plateau(candidates, space.n)) is not None:
            rankings["plateau"] = plateaus
        rankings = {
            name: [c for c in ranking if c in allowed] for name, ranking in rankings.items()
        }
        picks = {name: next(iter(ranking), None) for name, ranking in rankings.items()}
        rankings["vote"] = rank_by_vote(
            list(voters(picks, curves).values()), rankings["recommendation"]
        )
        picks["vote"] = next(iter(rankings["vote"]), None)
        if not rankings.get(self.by):
            raise core.UndefinedIndexError(
                f"{self.by} picks none of these candidates: it has no knee or plateau, is "
                "constant, or has no value for them"
            )
        sample, seed = take_sample(space, scoring.rng), int(scoring.rng.integers(2**63))
        notes = scoring.notes + (_dominant_column(sample, columns) if scoring.is_geometric else [])
        return Selection(
            candidates,
            rankings[self.by],
            picks,
            self.by,
            notes,
            curves,
            sample,
            seed,
            scoring.run[0],
        )


def _as_bounds(n_clusters: Bounds) -> tuple[float, float]:
    ends = np.array(n_clusters, dtype=object)
    if ends.shape in ((), (2,)):
        first, last = np.broadcast_to(ends, 2)
        fewest, most = 2 if first is None else first, np.inf if last is None else last
        if isinstance(fewest, numbers.Real) and isinstance(most, numbers.Real) and fewest <= most:
            return float(fewest), float(most)
    raise ValueError(f"n_clusters is {n_clusters!r}; expected (fewest, most), or one number")


def _dominant_column(sample: Space, columns: Any) -> list[str]:
    variances = sample.values.var(axis=0, dtype=np.float64)
    share, at = variances.max() / (variances.sum() or 1), int(variances.argmax())
    if share <= max(0.5, 1.8 / len(variances)):
        return []
    name = at if columns is None else repr(columns[at])
    return [f"Column {name} holds {share:.0%} of the variance; you may want to scale the columns."]


def _as_settings(params: Any, count: int) -> list[dict[str, Any]]:
    if params is None:
        return [{} for _ in range(count)]
    if columns := named_columns(params):
        names, lists = zip(*columns, strict=True)
        params = [dict(zip(names, values, strict=True)) for values in zip(*lists, strict=True)]
    settings = [{"value": one} if isinstance(one, numbers.Real) else dict(one) for one in params]
    if len(settings) != count:
        raise ValueError(f"params has {len(settings)} entries for {count} labelings")
    return [plain_values(one) for one in settings]
