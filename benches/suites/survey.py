"""The other indices of the survey."""

import clusval_rs as cv
import numpy as np
import s_dbw
from harness import Case, all_pairs, blobs, both
from scipy.spatial.distance import cdist, pdist

FROM_MOMENTS = [
    entry.name
    for entry in cv.catalog("crisp")
    if entry.cost in ("n", "n + k²") and entry.name not in ("hartigan", "krzanowski_lai")
]
FUZZY = [
    *("partition_coefficient", "modified_partition_coefficient", "partition_entropy", "xie_beni"),
    *("fukuyama_sugeno", "fuzzy_hypervolume", "average_partition_density", "partition_density"),
]


def numpy_ranks(X, labels):
    d, same = pdist(X), pdist(labels[:, None], "hamming") == 0
    within, between = np.sort(d[same]), np.sort(d[~same])
    d.sort()
    least, most = d[: len(within)].sum(), d[-len(within) :].sum()
    minus = np.searchsorted(between, within, "left").sum(dtype=float)
    plus = (len(between) - np.searchsorted(between, within, "right")).sum(dtype=float)
    return (within.sum() - least) / (most - least), (plus - minus) / (plus + minus)


def numpy_fuzzy(X, U):
    (n, k), W = U.shape, U * U
    sizes = W.sum(axis=0)
    V = W.T @ X / sizes[:, None]
    objective, coefficient = (W * cdist(X, V, "sqeuclidean")).sum(), W.sum() / n
    volumes, cores = np.zeros((2, k))
    for j in range(k):
        Z = X - V[j]
        F = (Z * W[:, [j]]).T @ Z / sizes[j]
        volumes[j] = np.sqrt(np.linalg.det(F))
        cores[j] = U[np.einsum("ij,ij->i", Z @ np.linalg.inv(F), Z) < 16, j].sum()
    return (
        coefficient,
        1 - (1 - coefficient) * k / (k - 1),
        -(U * np.log(U)).sum() / n,
        objective / n / pdist(V).min() ** 2,
        objective - sizes @ ((V - X.mean(axis=0)) ** 2).sum(axis=1),
        volumes.sum(),
        (cores / volumes).mean(),
        cores.sum() / volumes.sum(),
    )


def random_tree(n):
    """A linkage matrix that joins random pairs: its rows are read in the worst order."""
    rng, open_, sizes, rows = np.random.default_rng(0), list(range(n)), [1] * n, []
    while len(open_) > 1:
        for _ in range(2):
            at = rng.integers(len(open_))
            open_[at], open_[-1] = open_[-1], open_[at]
            rows.append(open_.pop())
        open_.append(len(sizes))
        sizes.append(sizes[rows[-1]] + sizes[rows[-2]])
    return np.c_[np.reshape(rows, (-1, 2)), np.arange(n - 1.0), sizes[n:]]


def cases(data):
    for size, X, labels in both(100_000, 2):
        # The package takes standard deviations for variances, so its value differs.
        yield Case(
            f"s_dbw, {size}",
            lambda: cv.s_dbw_score(X, labels),
            lambda: s_dbw.S_Dbw(X, labels, method="Halkidi"),
            "s-dbw",
            500,
            None,
        )
    for k in (10, 1000):
        for size, X, labels in both(1_000_000, 32, k=k):
            for name, names in [
                (f"{len(FROM_MOMENTS)} indices of means and variances", FROM_MOMENTS),
                ("s_dbw", "s_dbw"),
            ]:
                yield Case(
                    f"{name}, k = {k}, {size}",
                    lambda: cv.score(X, labels, names),
                    lambda: cv.davies_bouldin_score(X, labels),
                    "our Davies–Bouldin",
                    1 / 3,
                    None,
                )
    for p in (2, 16, 128):
        for size, X, labels in both(20_000, p):
            yield Case(
                f"silhouette, dunn and both Huberts, {size}",
                lambda: cv.score(
                    X, labels, ["silhouette", "dunn", "hubert_gamma", "normalized_hubert_gamma"]
                ),
                lambda: all_pairs(X, labels),
                "our pass over all pairs",
                1 / 1.6,
                None,
            )
    for (size, X, labels), target in zip(both(20_000, 16), (10, 3), strict=True):
        yield Case(
            f"c_index and gamma, {size}",
            lambda: list(cv.score(X, labels, ["c_index", "baker_hubert_gamma"]).values()),
            lambda: numpy_ranks(X, labels),
            "NumPy",
            target,
        )
    for p in (16, 384):
        X, labels = blobs(10_000, p, overlap=True)
        yield Case(
            f"c_index, 10,000 × {p}, overlapping",
            lambda: cv.c_index_score(X, labels),
            lambda: all_pairs(X, labels),
            "our pass over all pairs",
            None,
            None,
        )
    X, labels = blobs(200_000, 16)
    U = 1 / cdist(X, [X[labels == label].mean(axis=0) for label in range(10)], "sqeuclidean")
    U /= U.sum(axis=1, keepdims=True)
    yield Case(
        "eight fuzzy indices, 200,000 × 16, k = 10",
        lambda: list(cv.score_fuzzy(X, U, FUZZY, radius=4).values()),
        lambda: numpy_fuzzy(X, U),
        "NumPy",
        10,
    )
    tree = random_tree(100_000)
    for p in (2, 16, 128):
        X, labels = blobs(100_000, p)
        yield Case(
            f"every merge, 100,000 × {p}",
            lambda: cv.score_hierarchy(X, tree),
            lambda: cv.calinski_harabasz_score(X, labels),
            "our Calinski–Harabasz",
            1 / 30,
            None,
        )
