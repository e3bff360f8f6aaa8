"""Colours, correlated columns, probabilities, categories, ratings and counts."""

import clusval_rs as cv
import numpy as np
import quitefastmst
from harness import Case, blobs
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.special import softmax
from sklearn.neighbors import kneighbors_graph

from .dropin import beside_sklearn
from .given import wcnn
from .long_rows import spanning_tree


def probabilities(n, classes, confidence):
    scores, labels = blobs(n, classes, overlap=True, seed=1)
    return softmax(confidence * scores, axis=1), labels


def expression(n, genes, depth=2_500):
    """The logarithms of counts, with log-normal rates for the genes."""
    rng = np.random.default_rng(1)
    rates = np.exp(2 * rng.normal(size=genes))
    counts = sparse.csr_array(rng.poisson(rates * depth / rates.sum(), (n, genes)))
    return counts.log1p(), rng.integers(0, 8, n)


def xie_beni(X, U):
    weights = U * U
    centers = weights.T @ X / weights.sum(axis=0)[:, None]
    gaps = ((centers[:, None] - centers) ** 2).sum(axis=2)
    spread = weights.sum(axis=1) @ np.einsum("ij,ij->i", X, X)
    spread -= weights.sum(axis=0) @ np.einsum("ij,ij->i", centers, centers)
    return spread / len(X) / gaps[np.triu_indices(len(gaps), 1)].min()


def of_probabilities(n, classes):
    (X, labels), size = probabilities(n, classes, 40), f"{n:,} × {classes} probabilities"
    yield spanning_tree(size, X)
    # The peer's products cannot tell the nearest of such rows apart.
    yield Case(
        f"wcnn, {size}",
        lambda: cv.score(X, labels, "wcnn"),
        lambda: wcnn(kneighbors_graph(X, 25), labels),
        "scikit-learn",
        2,
        None,
    )
    plain = blobs(n, classes, overlap=True)[0]
    yield Case(
        f"RNG, {size}",
        lambda: cv.relative_neighborhood_graph(X),
        lambda: cv.relative_neighborhood_graph(plain),
        "ours on Gaussians",
        agree=None,
    )


def gamma(X, labels):
    values, same = pdist(X), pdist(labels[:, None], "hamming") == 0
    between, within = np.sort(values[~same]), np.sort(values[same])
    below = np.searchsorted(between, within).sum()
    above = (len(between) - np.searchsorted(between, within, "right")).sum()
    return (above - below) / (above + below)


def of_categories(n, p):
    rng, (plain, labels) = np.random.default_rng(1), blobs(n, p, overlap=True)
    X = np.c_[np.eye(p - 2)[rng.integers(0, p - 2, n)], 1e-3 * plain[:, :2]]
    size = f"{n:,} × {p}, one-hot beside faint numbers"
    yield spanning_tree(size, X)
    ours, peer = lambda: cv.baker_hubert_gamma_score(X, labels), lambda: gamma(X, labels)
    yield Case(f"Gamma, {size}", ours, peer, "NumPy", 2)
    ones, plain = 1.0 * (rng.random((n, 200)) < 0.02), blobs(n, 200, overlap=True)[0]
    yield Case(
        f"RNG, cosine, {n:,} × 200, a few ones",
        lambda: cv.relative_neighborhood_graph(ones[ones.any(axis=1)], metric="cosine"),
        lambda: cv.relative_neighborhood_graph(plain, metric="cosine"),
        "ours on Gaussians",
        agree=None,
    )


def beside_a_tree(size, X, labels):
    # The peer breaks ties in its own way.
    return Case(
        f"wcnn, {size}",
        lambda: cv.score(X, labels, "wcnn"),
        lambda: (labels[quitefastmst.knn_euclid(X, 25)[1]] == labels[:, None]).mean(),
        "quitefastmst",
        2,
        None,
    )


def of_few_dimensions(n):
    rng, (X, labels) = np.random.default_rng(2), blobs(n, 3, overlap=True, seed=2)
    yield beside_a_tree(f"{n:,} × 3 colours", np.round(255 * (X - X.min()) / np.ptp(X)), labels)
    for name, rows in [
        ("correlated", X @ rng.normal(size=(3, 14)) + 0.1 * rng.normal(size=(n, 14))),
        ("two categories one-hot", np.c_[X, *(np.eye(k)[rng.integers(k, size=n)] for k in (4, 7))]),
    ]:
        yield beside_a_tree(f"{n:,} × 14, {name}", rows, labels)
        yield spanning_tree(f"{n:,} × 14, {name}", rows)


def cases(data):
    yield from of_few_dimensions(100_000)
    yield from of_probabilities(5_000, 30)
    yield from of_categories(5_000, 30)
    X, U = blobs(200_000, 12)[0], probabilities(200_000, 8, 200)[0]
    name = "xie_beni, 200,000 × 12, memberships down to 1e-320"
    yield Case(name, lambda: cv.xie_beni_score(X, U), lambda: xie_beni(X, U), "NumPy", 2)
    rng = np.random.default_rng(1)
    for n, p in [(400_000, 24), (200, 15_000)]:
        arguments = 1.0 + rng.binomial(4, 0.7, (n, p)), rng.integers(0, 6, n)
        yield beside_sklearn("davies_bouldin", f"{n:,} × {p:,} ratings", arguments, 2)
    for n in (300, 2_000):
        yield beside_sklearn(
            "silhouette", f"{n:,} × 18,000 sparse counts", expression(n, 18_000), 2
        )
