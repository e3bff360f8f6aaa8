"""A few long rows, as in gene expression."""

from dataclasses import replace

import clusval_rs as cv
import numpy as np
import pandas as pd
import quitefastmst
from harness import Case, blobs
from sklearn.neighbors import kneighbors_graph

from .choosing import loop
from .dropin import beside_sklearn
from .given import wcnn


def spanning_tree(size, X):
    return Case(
        f"MST, {size}",
        lambda: cv.minimum_spanning_tree(X).weights.sum(),
        lambda: quitefastmst.mst_euclid(X)[0].sum(),
        "quitefastmst",
        2,
    )


def of_shape(n, p, dtype):
    X, labels = blobs(n, p, overlap=True, dtype=dtype)
    size = f"{X.dtype}, {n} × {p:,}"
    yield beside_sklearn("silhouette", size, (X, labels), 2)
    yield beside_sklearn("silhouette", size, (X, labels), 2, metric="correlation")
    yield beside_sklearn("davies_bouldin", f"a frame, {size}", (pd.DataFrame(X), labels), 2)
    yield Case(
        f"wcnn, 10 neighbours, {size}",
        lambda: cv.score(X, labels, "wcnn", n_neighbors=10)["wcnn"],
        lambda: wcnn(kneighbors_graph(X, 10), labels),
        "scikit-learn",
        2,
    )
    yield spanning_tree(size, X)
    yield Case(
        f"default sweep, k = 2..20, {size}",
        lambda: cv.sweep(X, random_state=0),
        lambda: loop(X),
        "scikit-learn's loop",
        2,
        None,
    )


def cases(data):
    yield from of_shape(150, 25_000, np.float64)
    # The peers round their sums to single precision.
    yield from (
        replace(case, agree=case.agree and 1e-4) for case in of_shape(700, 18_000, np.float32)
    )
