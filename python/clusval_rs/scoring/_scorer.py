"""Indices as scorers for scikit-learn's searches and for Optuna."""

from dataclasses import dataclass
from typing import Any

from .._catalog import find_entry
from .._estimators import Setting, shared_metric, takes_pairs
from .._frames import is_square
from .._types import Data, Labels
from ._external import compare
from ._fuzzy import score_fuzzy
from ._many import score


@dataclass(frozen=True)
class Scorer:
    """Called as `scorer(estimator, X, y=None)`. Greater is better."""

    name: str
    options: dict[str, Any]

    def __call__(self, estimator: Any, X: Data, y: Labels = None) -> float:
        from sklearn.base import clone
        from sklearn.pipeline import Pipeline

        entry, options = find_entry(self.name, "crisp", "fuzzy", "external"), dict(self.options)
        settings: list[Setting] = [(estimator, {})]
        scored = seen = X
        while isinstance(estimator, Pipeline):
            seen = estimator[:-1].transform(seen) if len(estimator) > 1 else seen
            estimator = estimator[-1]
        if options.pop("score_on") == "transformed":
            scored = seen
        if entry.kind != "external" and is_square(scored) and takes_pairs(settings):
            options["metric"] = options.get("metric") or shared_metric(settings, scored)[0]
        if entry.kind == "fuzzy":
            options.setdefault("m", getattr(estimator, "m_", 2.0))
            scores = score_fuzzy(scored, estimator.predict_proba(seen), self.name, **options)
        else:
            # Without predict, labels_ belong to the training rows, which these may not be.
            predict = (
                estimator.predict if hasattr(estimator, "predict") else clone(estimator).fit_predict
            )
            if entry.kind == "external" and y is None:
                raise ValueError(f"{self.name} compares with true labels, so it needs y")
            scores = (compare if entry.kind == "external" else score)(
                y if entry.kind == "external" else scored, predict(seen), self.name, **options
            )
        return entry.sign * scores[self.name] if self.name not in scores.reasons else -float("inf")


def make_scorer(name: str, *, score_on: str = "transformed", **options: Any) -> Scorer:
    """A scorer for `GridSearchCV(scoring=...)` and the like. It needs no `y`, and it pickles.

    An index for which lower is better is negated. One that is undefined, as for a single
    cluster, scores −∞ with a warning. A clusterer without `predict` is fitted anew to the rows
    that it is scored on. The metric is Euclidean by default, unless the clusterer takes distances.

    Args:
        name: A crisp, fuzzy or external index that has a best value by itself.
        score_on: For a `Pipeline`, whether to score on the rows as `"transformed"` by its
            earlier steps, or on the `"input"`. Use the input if the search varies those steps.
        **options: Keywords for `score`, `score_fuzzy` or `compare`.
    """
    entry = find_entry(name, "crisp", "fuzzy", "external")
    if entry.best not in ("max", "min") or (entry.relative and "alpha" not in options):
        raise ValueError(f"{name} is read from a curve or against other clusterings; use sweep")
    if score_on not in ("transformed", "input"):
        raise ValueError(f"score_on is {score_on!r}; expected 'transformed' or 'input'")
    return Scorer(name, {**options, "score_on": score_on})
