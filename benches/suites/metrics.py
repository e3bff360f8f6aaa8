"""The silhouette, the MST and neighbours under the other metrics, and on whole numbers."""

import clusval_rs as cv
import numpy as np
import pandas as pd
import quitefastmst
from harness import Case, blobs
from scipy.cluster.hierarchy import linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn import metrics


def by_tree(rows, labels, norm):
    nearest = KDTree(rows).query(rows, 26, p=norm, workers=-1)[1][:, 1:]
    return (labels[nearest] == labels[:, None]).mean()


def in_few_features(n, p):
    X, labels = blobs(n, p, overlap=True, seed=2)
    for metric, kwds, rows, norm in [
        ("manhattan", {}, X, 1),
        ("chebyshev", {}, X, np.inf),
        ("minkowski", {"p": 3}, X, 3),
        ("seuclidean", {}, X / X.std(axis=0), 2),
    ]:
        yield Case(
            f"wcnn, {metric}{' p = 3' * bool(kwds)}, {n:,} × {p}",
            lambda: cv.score(X, labels, "wcnn", metric=metric, **kwds)["wcnn"],
            lambda: by_tree(rows, labels, norm),
            "SciPy's tree",
            2,
        )


def with_a_category(n, p):
    X, labels = blobs(n, p, overlap=True, seed=2)
    kinds = np.random.default_rng(2).integers(4, size=n)
    frame = pd.DataFrame(X).assign(kind=pd.Categorical(kinds))
    rows = np.c_[X / np.ptp(X, axis=0), np.eye(4)[kinds] / 2]
    return Case(
        f"wcnn, gower, {n:,} × {p} and a category",
        lambda: cv.score(frame, labels, "wcnn", metric="gower")["wcnn"],
        lambda: by_tree(rows, labels, 1),
        "SciPy's tree",
        2,
    )


def cases(data):
    yield from in_few_features(100_000, 3)
    yield with_a_category(100_000, 3)
    X, labels = blobs(4000, 20, overlap=True)
    fingerprints = blobs(4000, 1024, overlap=True)[0] > 1.5
    for metric, rows, kwds in [
        *[(name, X, {}) for name in ("chebyshev", "correlation", "sqeuclidean", "canberra")],
        *[(name, X, {}) for name in ("seuclidean", "mahalanobis")],
        ("braycurtis", abs(X), {}),
        ("nan_euclidean", X, {}),
        *[("minkowski", X, {"p": p}) for p in (3, 2.7)],
        *[(name, X > 0, {}) for name in ("hamming", "jaccard", "dice", "yule")],
        ("jaccard", fingerprints, {}),
        *[("minkowski", X, {"p": p, "w": np.linspace(1, 2, 20)}) for p in (2, 1, 3)],
        ("haversine", X[:, :2] / 5, {}),
        ("precomputed", cdist(X, X), {}),
    ]:
        settings = [f"p = {value}" if name == "p" else "weighted" for name, value in kwds.items()]
        size = "4,000 × 1,024" if rows is fingerprints else "4,000 rows"
        yield Case(
            ", ".join(["silhouette", " ".join([metric, *settings]), size]),
            lambda: cv.silhouette_score(rows, labels, metric=metric, **kwds),
            lambda: metrics.silhouette_score(rows, labels, metric=metric, **kwds),
            "scikit-learn",
            2,
            1e-4,
        )
    pixels = np.clip(40 * blobs(4000, 784, overlap=True)[0] + 100, 0, 255).astype(np.uint8)
    one_hot = np.eye(30, dtype=int)[(abs(X[:, :10]) * 100).astype(int) % 30].reshape(4000, -1)
    for name, rows in [("4,000 × 784 pixels", pixels), ("4,000 × 300 one-hot", one_hot)]:
        yield Case(
            f"silhouette, {name}",
            lambda: cv.silhouette_score(rows, labels),
            lambda: metrics.silhouette_score(rows, labels),
            "scikit-learn",
            2,
        )
        yield Case(
            f"MST, {name}",
            lambda: cv.minimum_spanning_tree(rows).weights.sum(),
            lambda: quitefastmst.mst_euclid(rows.astype(np.float32))[0].sum(),
            "quitefastmst",
            2,
            1e-5,
        )
    ratings = np.random.default_rng(0).integers(5, size=(20_000, 5))
    groups = ratings.argmax(axis=1)
    yield Case(
        "silhouette, 20,000 × 5 ratings, 3,125 possible rows",
        lambda: cv.silhouette_score(ratings, groups),
        lambda: metrics.silhouette_score(ratings, groups),
        "scikit-learn",
        2,
    )
    for metric in ("seuclidean", "mahalanobis"):
        yield Case(
            f"MST, {metric}, 4,000 rows",
            lambda: cv.minimum_spanning_tree(X, metric=metric).weights.sum(),
            lambda: linkage(X, "single", metric)[:, 2].sum(),
            "SciPy",
            2,
        )
