"""From estimators and grids to fitted candidates."""

import copy
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from .. import _clusval_rs as core
from .._arrays import as_table, is_sparse, reject_masked
from .._frames import count_rows, is_square
from .._progress import bar
from .._types import Data, Run
from ..scoring._hierarchy import as_linkage
from ._candidate import Candidate, plain_values
from ._kmeans import FittedMeans, KMeansRows, kmeans
from ._sources import Source, arguments


def in_parallel[Result](tasks: Sequence[Callable[[], Result]], run: Run) -> list[Result]:
    """Runs fits side by side on threads, and shares out the cores among their own pools."""
    from joblib import Parallel, delayed

    if run[0] == 0:
        raise ValueError("n_jobs is 0; expected a number of threads, or -1 for all")
    cores = core.thread_count(run[0])
    workers = max(min(cores, len(tasks)), 1)
    # Finding the libraries takes longer than a small fit, so it is done once.
    libraries, share = ThreadpoolController(), cores // workers
    openmp = libraries.select(user_api="openmp")

    def limited(task: Callable[[], Result]) -> Result:
        with openmp.limit(limits=share):
            return task()

    # BLAS has one limit for the process, and OpenMP one for each thread.
    with libraries.limit(limits=share, user_api="blas"):
        parallel = Parallel(workers, prefer="threads", return_as="generator", batch_size=1)
        results = parallel(delayed(limited)(task) for task in tasks)
        return list(bar(run[1], iterable=results, total=len(tasks), unit="fit"))


def draw_seeds(rng: np.random.Generator, count: int) -> list[int]:
    return [int(seed) for seed in rng.integers(2**31 - 1, size=count)]


@dataclass
class _Stage:
    """The rows after some steps of a pipeline, which every candidate that starts so shares."""

    data: Data
    steps: list[tuple[str, Any]] = field(default_factory=list)
    error: str | None = None
    later: dict[str, _Stage] = field(default_factory=dict)
    #: Where the data only stands for some rows, as a graph of neighbours does, their stage.
    origin: _Stage | None = None

    def then(self, name: str, step: Any, seed: int) -> _Stage:
        from sklearn.base import clone

        key = _fingerprint(step)
        if key not in self.later and self.error is None:
            try:
                fitted = step if step in (None, "passthrough") else _seeded(clone(step), seed)
                data = self.data if fitted is step else fitted.fit_transform(self.data)
                self.later[key] = _Stage(data, [*self.steps, (name, fitted)])
                if hasattr(fitted, "metric") and is_sparse(data) and is_square(data):
                    self.later[key].origin = self
            except Exception as error:
                self.later[key] = _Stage(None, error=_describe(error))
        return self.later.get(key, self)

    def for_kmeans(self, fits: int, run: Run) -> _Stage:
        try:
            return _Stage(KMeansRows.of(self.data, fits, run), origin=self)
        except (TypeError, ValueError) as error:
            return _Stage(None, error=_describe(error))


@dataclass
class _Fit:
    """One call of a clusterer. A tree serves a candidate for each of its cuts."""

    clusterer: Any
    stage: _Stage
    #: The pipeline that it ends, if any.
    pipeline: Any
    candidates: list[tuple[Candidate, int | None]]

    def __call__(self, n: int) -> list[Candidate]:
        for candidate, cut in self.candidates:
            try:
                candidate.error = self.stage.error
                if candidate.error is None:
                    self._fill(candidate, cut, n)
            except Exception as error:
                candidate.error = _describe(error)
        return [candidate for candidate, _ in self.candidates]

    def _fill(self, candidate: Candidate, cut: int | None, n: int) -> None:
        model, data = self.clusterer, self.stage.data
        if not hasattr(model, "fit"):
            labels, model = model(data), None
            if isinstance(labels, FittedMeans):
                candidate.make_estimator, labels = labels.as_estimator, labels.labels
            elif np.ndim(labels) == 2 and np.shape(labels)[1] > 1:
                candidate.memberships = as_table(labels, "memberships")
                if np.isnan(candidate.memberships).any():
                    raise ValueError("its memberships contain NaN")
                labels = np.argmax(labels, axis=1)
        elif cut is not None:
            if not hasattr(model, "children_"):
                model.set_params(n_clusters=1, compute_full_tree=True, compute_distances=True).fit(
                    data
                )
                self.linkage = as_linkage(model)[0]
            candidate.linkage, model = self.linkage, copy.copy(model)
            model.n_clusters = model.n_clusters_ = cut
            labels = model.labels_ = _cut(self.linkage, cut)
        else:
            labels = (
                model.fit_predict(data)
                if hasattr(model, "fit_predict")
                else model.fit(data).predict(data)
            )
            if hasattr(model, "predict_proba"):
                candidate.memberships = model.predict_proba(data)
        candidate.set_labels(labels, n)
        if model is not None:
            candidate.estimator = model
        if self.pipeline is not None:
            candidate.estimator = copy.copy(self.pipeline)
            candidate.estimator.steps = [*self.stage.steps, (self.pipeline.steps[-1][0], model)]


def fit_all(
    X: Data, sources: list[Source], runs: int, rng: np.random.Generator, run: Run | None
) -> tuple[list[Candidate], Data]:
    """The candidates, and the rows that all their clusterers saw, or else X.

    A `run` of None keeps to this thread, for a caller that is itself a task of `in_parallel`.
    """
    from sklearn.base import clone
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.model_selection import ParameterGrid

    reject_masked(X, "X")
    root, seeds = _Stage(X), draw_seeds(rng, runs)
    fits: dict[Any, _Fit] = {}
    count = 0
    for source, (estimator, grid) in enumerate(sources):
        settings, first = ParameterGrid(grid), root
        if estimator is kmeans:
            first = root.for_kmeans(runs * len(settings), run or (1, False))
        for params in map(plain_values, settings):
            model, pipeline, stage = estimator, None, first
            if hasattr(estimator, "fit"):
                model = _copying(clone(estimator).set_params(**clone(params, safe=False)))
            if hasattr(model, "steps"):
                pipeline, model = model, model.steps[-1][1]
                for name, step in pipeline.steps[:-1]:
                    stage = stage.then(name, step, seeds[0])
            name = (
                type(model).__name__
                if hasattr(model, "fit")
                else getattr(model, "__name__", "function")
            )
            for clusterer, seed in _runs(model, params, seeds):
                key: Any = count
                cut = None
                if type(model) is AgglomerativeClustering and model.n_clusters is not None:
                    others = [
                        (name, value if isinstance(value, Hashable) else id(value))
                        for name, value in params.items()
                        if not name.endswith("n_clusters")
                    ]
                    cut, key = model.n_clusters, (source, id(stage), *others)
                fit = fits.setdefault(key, _Fit(clusterer, stage, pipeline, []))
                fit.candidates.append(
                    (Candidate(count, name, params, seed=seed, source=source), cut)
                )
                count += 1
    tasks = [partial(fit, count_rows(X)) for fit in fits.values()]
    done = [task() for task in tasks] if run is None else in_parallel(tasks, run)
    stages = (fit.stage.origin or fit.stage for fit in fits.values() if fit.stage.error is None)
    seen = {id(stage.data): stage.data for stage in stages}
    candidates = sorted(
        (candidate for group in done for candidate in group), key=lambda candidate: candidate.index
    )
    return candidates, next(iter(seen.values())) if len(seen) == 1 else X


def last_step(X: Data, estimator: Any, rng: np.random.Generator) -> tuple[Data, Any]:
    """A pipeline's clusterer, after the rows that it sees. Anything else sees X."""
    from sklearn.base import clone

    while hasattr(estimator, "steps"):
        if len(estimator) > 1:
            X = _seeded(_copying(clone(estimator[:-1])), *draw_seeds(rng, 1)).fit_transform(X)
        estimator = estimator[-1]
    return X, estimator


def _runs(model: Any, params: dict[str, Any], seeds: list[int]) -> list[tuple[Any, int | None]]:
    """The clusterer once for each seed. One that needs none, or has its own, runs once."""
    from sklearn.base import clone

    is_estimator = hasattr(model, "fit")
    known = model.get_params(deep=False) if is_estimator else arguments(model)
    is_given = any(name.split("__")[-1] == "random_state" for name in params)
    own = known if is_estimator else getattr(model, "keywords", {})
    is_kept = len(seeds) == 1 and own.get("random_state") is not None
    if "random_state" not in known or is_given or is_kept:
        return [(model if is_estimator else partial(model, **params), None)]
    if is_estimator:
        return [(clone(model).set_params(random_state=seed), seed) for seed in seeds]
    return [(partial(model, **params, random_state=seed), seed) for seed in seeds]


def _fingerprint(value: Any) -> str:
    """The same for equal steps. A `repr` would not do, since it shortens long arrays."""
    from joblib import hash as digest

    try:
        return str(digest(value))
    except Exception:  # What holds a lambda cannot be pickled.
        params = value.get_params() if hasattr(value, "get_params") else {}
        return repr([value, *map(_fingerprint, params.values())])


def _copying(model: Any) -> Any:
    """All fits share X, so none may work in place."""
    params = model.get_params()
    flags = (name for name in params if name.split("__")[-1].lower() in ("copy", "copy_x"))
    return model.set_params(**{name: True for name in flags if params[name] is False})


def _seeded(step: Any, seed: int) -> Any:
    unset = [
        name
        for name, value in step.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return step.set_params(**dict.fromkeys(unset, seed))


def _cut(linkage: Any, k: int) -> Any:
    from scipy.cluster.hierarchy import fcluster

    n = len(linkage) + 1
    if not 1 <= k <= n:
        raise ValueError(f"{k} clusters cannot be made of {n} rows")
    # By the order of the merges, since tied heights would give fewer than k.
    ranked = np.column_stack([linkage[:, :2], np.arange(1.0, n), linkage[:, 3]])
    return fcluster(ranked, n - k, "distance") - 1


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
