"""Clusters of any shape."""

import clusval_rs as cv
import numpy as np
from genieclust import cluster_validity
from harness import Case, all_pairs, blobs, both
from hdbscan import validity_index


def cases(data):
    for n, p, dtype, target in [(10_000, 8, np.float64, 50), (20_000, 384, np.float32, 10)]:
        for size, X, labels in both(n, p, dtype=dtype):
            # Distances near 1 keep hdbscan's powers finite. Its ties, and so its value, differ.
            X /= np.sqrt(2 * p)
            doubles = X.astype(np.float64)
            yield Case(
                f"dbcv, {size}",
                lambda: cv.dbcv_score(X, labels),
                lambda: validity_index(doubles, labels),
                "hdbscan",
                target,
                None,
            )
    X, labels = blobs(6_000, 50, 40, overlap=True)[0] / 10, np.minimum(np.arange(6_000) // 100, 5)
    yield Case(
        "dbcv, 6,000 × 50, one giant cluster",
        lambda: cv.dbcv_score(X, labels),
        lambda: validity_index(X, labels),
        "hdbscan",
        2,
        None,
    )
    X, labels = blobs(200_000, 2, 3)
    X[:10_000], labels[:10_000] = np.random.default_rng(0).uniform(-20, 20, (10_000, 2)), -1
    yield Case(
        "dbcv, 200,000 × 2, three clusters and noise",
        lambda: cv.dbcv_score(X, labels),
        lambda: all_pairs(X, labels),
        "our pass over all pairs",
        1,
        None,
    )
    for p in (2, 16):
        for size, X, labels in both(20_000, p):
            yield Case(
                f"wcnn and dunn_owa, {size}",
                lambda: list(cv.score(X, labels, ["wcnn", "dunn_owa"]).values()),
                lambda: [
                    cluster_validity.wcnn_index(X, labels),
                    cluster_validity.dunnowa_index(X, labels),
                ],
                "genieclust",
                5,
            )
