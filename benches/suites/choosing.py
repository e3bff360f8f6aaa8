"""Sweeps and selection."""

import clusval_rs as cv
import numpy as np
from harness import Case, both
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from .dropin import tfidf


def loop(X):
    return [silhouette_score(X, KMeans(k, random_state=0).fit_predict(X)) for k in range(2, 21)]


def cases(data):
    for size, X, _ in both(20_000, 16):
        yield Case(
            f"default sweep with has_structure, k = 2..20, {size}",
            lambda: cv.sweep(X, random_state=0).has_structure,
            lambda: loop(X),
            "scikit-learn's loop",
            10,
            None,
        )
    X, _ = tfidf(5000)
    yield Case(
        "default sweep, k = 2..20, 5,000 TF-IDF rows",
        lambda: cv.sweep(X, random_state=0).best.n_clusters,
        lambda: loop(X),
        "scikit-learn's loop",
        2,
        None,
    )
    if data and (data / "embeddings.npz").exists():
        X = np.load(data / "embeddings.npz")["X"]
        yield Case(
            f"default sweep, k = 2..20, embeddings, {len(X):,} × {X.shape[1]}",
            lambda: cv.sweep(X, random_state=0).best.n_clusters,
            lambda: loop(X),
            "scikit-learn's loop",
            2,
            None,
        )
    for name in (
        ("sipu-s1", "sipu-a3", "wut-graph", "uci-statlog", "sipu-compound", "other-iris")
        if data
        else ()
    ):
        arrays = np.load(data / "battery" / f"{name}.npz")
        X, candidates = arrays["X"], arrays["candidates"]
        yield Case(
            f"select, {name}, {len(candidates)} candidates of {len(X):,} × {X.shape[1]}",
            lambda: cv.select(X, candidates),
            lambda: [silhouette_score(X, labels) for labels in candidates],
            "scikit-learn's silhouettes",
            20,
            None,
        )
