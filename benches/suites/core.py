"""Silhouette, Dunn, Calinski–Harabasz and Davies–Bouldin."""

import clusval_rs as cv
import genieclust
import numpy as np
from harness import Case, all_pairs, blobs, both
from permetrics import ClusteringMetric
from sklearn import datasets, metrics
from sklearn.cluster import KMeans


def beside_sklearn(name, size, X, labels, target, **kwds):
    ours, theirs = (getattr(package, f"{name}_score") for package in (cv, metrics))
    extras = [*kwds.values(), *(["float32"] if X.dtype == np.float32 else [])]
    return Case(
        ", ".join([name, *extras, size]),
        lambda: ours(X, labels, **kwds),
        lambda: theirs(X, labels, **kwds),
        "scikit-learn",
        target,
        1e-9 if X.dtype == np.float64 else 1e-4,
    )


def cases(data):
    for p, dtype, target, kwds in [
        (2, np.float64, 50, {}),
        (16, np.float64, 25, {}),
        (128, np.float64, 6, {}),
        (768, np.float32, 5, {}),
        (384, np.float32, 200, {"metric": "cosine"}),
        (16, np.float64, 100, {"metric": "manhattan"}),
    ]:
        for size, X, labels in both(20_000, p, dtype=dtype):
            yield beside_sklearn("silhouette", size, X, labels, target, **kwds)
    X, labels = blobs(20_000, 2)
    yield Case(
        "silhouette, 20,000 × 2",
        lambda: cv.silhouette_score(X, labels),
        lambda: genieclust.cluster_validity.silhouette_index(X, labels),
        "genieclust",
        2,
    )
    for p in (2, 16):
        for (size, X, labels), target in zip(both(20_000, p), (20, 12), strict=True):
            yield Case(
                f"dunn, {size}",
                lambda: cv.dunn_score(X, labels),
                lambda: ClusteringMetric(X=X, y_pred=labels).dunn_index(use_modified=False),
                "permetrics",
                target,
            )
    X, labels = blobs(1_000_000, 32)
    yield beside_sklearn("calinski_harabasz", "1,000,000 × 32", X, labels, 10)
    yield beside_sklearn("davies_bouldin", "1,000,000 × 32", X, labels, 6)
    for name in ("silhouette", "calinski_harabasz", "davies_bouldin"):
        yield beside_sklearn(name, "iris", *datasets.load_iris(return_X_y=True), 60)
    yield beside_sklearn("silhouette", "digits", *datasets.load_digits(return_X_y=True), 2)
    for (size, X, labels), target in zip(both(20_000, 16), (2, 6), strict=True):
        labelings = [KMeans(k, random_state=0).fit_predict(X) for k in range(2, 22)]
        yield Case(
            f"silhouette of 20 k-means labelings, {size}",
            lambda: cv.score_many(X, labelings, "silhouette"),
            lambda: all_pairs(X, labels),
            "our pass over all pairs",
            1 / target,
            None,
        )
    X, names = blobs(10_000, 128, overlap=True)[0], ["silhouette", "dunn", "point_biserial"]
    labelings = [KMeans(k, random_state=0).fit_predict(X) for k in range(2, 22)]
    yield Case(
        "silhouette, dunn and point_biserial of 20 labelings, 10,000 × 128, overlapping",
        lambda: np.transpose(list(cv.score_many(X, labelings, names).values())),
        lambda: [list(cv.score(X, labels, names).values()) for labels in labelings],
        "ours, one by one",
        2,
    )
    if data:
        X, labels = np.loadtxt(data / "birch1.data.gz"), np.loadtxt(data / "birch1.labels0.gz", int)
        yield beside_sklearn("silhouette", "birch1", X, labels, 50)
