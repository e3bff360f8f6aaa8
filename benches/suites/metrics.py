"""The silhouette and the MST under the other metrics."""

import clusval_rs as cv
from harness import Case, blobs
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist
from sklearn import metrics


def cases(data):
    X, labels = blobs(4000, 20, overlap=True)
    for metric, rows, kwds in [
        *[(name, X, {}) for name in ("chebyshev", "correlation", "sqeuclidean", "canberra")],
        *[(name, X, {}) for name in ("seuclidean", "mahalanobis")],
        ("braycurtis", abs(X), {}),
        *[("minkowski", X, {"p": p}) for p in (3, 2.7)],
        *[(name, X > 0, {}) for name in ("hamming", "jaccard", "dice", "yule")],
        ("haversine", X[:, :2] / 5, {}),
        ("precomputed", cdist(X, X), {}),
    ]:
        name = f"silhouette, {metric}{''.join(f' p = {p}' for p in kwds.values())}, 4,000 rows"
        yield Case(
            name,
            lambda: cv.silhouette_score(rows, labels, metric=metric, **kwds),
            lambda: metrics.silhouette_score(rows, labels, metric=metric, **kwds),
            "scikit-learn",
            2,
            1e-4,
        )
    for metric in ("seuclidean", "mahalanobis"):
        yield Case(
            f"MST, {metric}, 4,000 rows",
            lambda: cv.minimum_spanning_tree(X, metric=metric).weights.sum(),
            lambda: linkage(X, "single", metric)[:, 2].sum(),
            "SciPy",
            2,
        )
