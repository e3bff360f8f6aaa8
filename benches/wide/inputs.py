"""Data in the shapes and forms that users have."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from harness import blobs
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from suites.dropin import disturbed
from suites.survey import random_tree


@dataclass
class Input:
    name: str
    X: Any
    labels: Any

    def __post_init__(self):
        self.n, self.p = self.X.shape
        self.codes = np.unique(self.labels, return_inverse=True)[1]
        self.k = self.codes.max() + 1

    def prepared(self):
        """Makes what some calls need, so that it is not timed."""
        _ = self.other_labels, self.labelings, self.memberships, self.tree
        return self

    @cached_property
    def other_labels(self):
        other = disturbed(np.asarray(self.labels))
        return pd.Series(other) if isinstance(self.labels, pd.Series) else other

    @cached_property
    def labelings(self):
        return [self.codes % k for k in range(2, 12)]

    @cached_property
    def memberships(self):
        X = np.asarray(self.X, float)
        seeds = X[np.unique(self.codes, return_index=True)[1][:100]]
        closeness = 1 / (cdist(X, seeds, "sqeuclidean") + X.var(axis=0).mean())
        return closeness / closeness.sum(axis=1, keepdims=True)

    @cached_property
    def tree(self):
        return linkage(self.X, "average") if self.n <= 5000 else random_tree(self.n)


def inputs(n, data):
    """None takes much longer than n rows of a few features."""
    yield Input("50 × 3", *blobs(50, 3, 3, overlap=True))
    yield Input("500 × 7", *blobs(500, 7, 5, overlap=True))
    for p in (1, 3, 7, 50):
        yield Input(f"{n:,} × {p}", *blobs(n, p, overlap=True))
    yield Input(f"{n // 4:,} × 1,536, float32", *blobs(n // 4, 1536, 10, True, np.float32))
    X, labels = blobs(n, 7, overlap=True)
    yield Input(f"{n:,} × 7, k = 2", X, labels % 2)
    few = min(n, 3000)
    yield Input(f"{few:,} × 7, k = n/3", X[:few], np.arange(few) // 3)
    yield Input(f"{n:,} × 7, one giant cluster", X, np.minimum(np.arange(n) // 3, 100))
    yield Input(f"{n:,} × 7, sorted labels", X, np.sort(labels))
    yield Input(f"{n:,} × 7, 40 distinct rows", X[np.arange(n) % 40], labels)
    strings = pd.Series(labels).map("c{}".format)
    yield Input(f"{n:,} × 7, frame and strings", pd.DataFrame(X), strings)
    X, labels = blobs(n, 20, overlap=True)
    X = np.where(np.arange(n)[:, None] % 50, np.exp(2 * X), -9999).astype(np.float32)
    yield Input(f"{n:,} × 20, float32, skewed, with fill values", X, labels)
    X, labels = blobs(n, 50, dtype=np.float32)
    yield Input(f"{n:,} × 50, float32, Fortran, merged blobs", np.asfortranarray(X), labels % 2)
    yield Input("digits", *load_digits(return_X_y=True))
    for name in ("battery/uci-statlog", "battery/sipu-s1", "embeddings") if data else ():
        if (data / f"{name}.npz").exists():
            arrays = np.load(data / f"{name}.npz")
            yield Input(name.split("/")[-1], arrays["X"][:n], arrays["reference"][0][:n])
