"""Criteria that refit, beside plain loops of the same fits."""

import clusval_rs as cv
import numpy as np
from harness import Case, blobs
from scipy.cluster.hierarchy import linkage
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from .dropin import tfidf

COUNTS, DRAWS = range(2, 7), 10


def fits(X):
    return [KMeans(k, n_init=3, random_state=0).fit(X) for k in COUNTS]


def gap_loop(X, rng):
    references = (rng.random(X.shape) * np.ptp(X, axis=0) for _ in range(DRAWS))
    return [[fit.inertia_ for fit in fits(rows)] for rows in (X, *references)]


def stability_loop(X, rng):
    wholes, agreements = fits(X), []
    for _ in range(DRAWS):
        rows = rng.choice(X.shape[0], int(0.8 * X.shape[0]), replace=False)
        for whole, part in zip(wholes, fits(X[rows]), strict=True):
            agreements.append(metrics.adjusted_rand_score(whole.labels_[rows], part.labels_))
    return agreements


def mixture_loop(X, rng):
    halves = [np.split(rng.permutation(X), 2) for _ in range(DRAWS)]
    return [GaussianMixture(k, n_init=2).fit(a).score(b) for k in COUNTS for a, b in halves]


def structure_loop(X, rng):
    samples = [X[:800], *(rng.random((800, X.shape[1])) for _ in range(60))]
    return [linkage(rows, method) for rows in samples for method in ("single", "ward")]


def cases(data):
    (X, _), rng = blobs(5000, 7, 4, overlap=True), np.random.default_rng(0)
    model, scorer = KMeans(4, random_state=0).fit(X), cv.make_scorer("silhouette")
    for function, keywords, loop in [
        (cv.gap_statistic, {"n_clusters": COUNTS, "n_references": DRAWS}, gap_loop),
        (cv.stability, {"grid": {"n_clusters": COUNTS}, "n_resamples": DRAWS}, stability_loop),
        (cv.cross_validate_mixtures, {"n_clusters": COUNTS, "n_splits": DRAWS}, mixture_loop),
        (cv.structure_test, {}, structure_loop),
    ]:
        name = f"{function.__name__}, 5,000 × 7"
        yield Case(name, lambda: function(X, **keywords), lambda: loop(X, rng), "a loop", 2, None)
    for name, wide in [
        ("float32, 3,000 × 384", blobs(3000, 384, 4, True, np.float32)[0]),
        ("5,000 TF-IDF rows", tfidf(5000, k=4)[0]),
    ]:
        yield Case(
            f"stability, {name}",
            lambda: cv.stability(wide, grid={"n_clusters": COUNTS}, n_resamples=DRAWS),
            lambda: stability_loop(wide, rng),
            "a loop",
            2,
            None,
        )
    yield Case(
        "make_scorer, silhouette, 5,000 × 7",
        lambda: scorer(model, X),
        lambda: metrics.silhouette_score(X, model.predict(X)),
        "scikit-learn",
        2,
    )
