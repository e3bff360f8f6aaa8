"""The silhouette skips clusters that cannot be nearest. These shapes make that hard to judge."""

import clusval_rs as cv
import numpy as np
import pytest
from clusval_rs import _clusval_rs as core
from plain import crisp
from scipy.spatial.distance import cdist
from support import blobs, close

MANY = [20, 30, 70] * 6


def cluster(kind, n, p, rng):
    cloud, direction = rng.normal(size=(n, p)), rng.normal(size=p)
    rows = {
        "shells": cloud / np.linalg.norm(cloud, axis=1, keepdims=True),
        "needles": cloud[:, :1] * direction,
        "dumbbells": np.sign(cloud[:, :1]) * direction,
        "tails": cloud / rng.uniform(0.02, 1, (n, 1)) / 5,
        "copies": cloud[np.arange(n) % 3],
    }[kind]
    return rows / np.sqrt((rows**2).sum() / n) * rng.uniform(0.9, 1.1)


def tangle(kind, p, sizes=(1, 2, 40, 40, 70, 90, 150)):
    rng = np.random.default_rng(p)
    parts = [cluster(kind, n, p, rng) + rng.normal(size=p) / p**0.5 for n in sizes]
    return np.concatenate(parts), np.repeat(np.arange(len(sizes)), sizes)


@pytest.mark.parametrize("kind", ["shells", "needles", "dumbbells", "tails", "copies"])
@pytest.mark.parametrize("p", [2, 4, 5, 11, 33])
def test_awkward_shapes(kind, p):
    X, labels = tangle(kind, p, sizes=MANY)
    core.force(route="fast")
    assert cv.silhouette_samples(X, labels) == close(crisp.silhouette_samples(X, labels), abs=1e-10)


@pytest.mark.parametrize("p", [2, 11])
def test_the_least_root_mean_square_is_often_not_the_nearest(p):
    """Otherwise the tests here would pass with any bound."""
    X, labels = tangle("needles", p, sizes=MANY)
    D, each = cdist(X, X), labels[:, None] == np.unique(labels)
    mean, square = (np.where(each, np.inf, d @ each / each.sum(axis=0)) for d in (D, D**2))
    assert (mean.argmin(axis=1) != square.argmin(axis=1)).sum() > 10


@pytest.mark.parametrize("p", [2, 11])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e12), (1e-110, 0), (1e60, 0)])
def test_a_tangle_far_from_other_clusters(p, scale, offset):
    (X, labels), (others, other_labels) = tangle("needles", p), blobs(900, p, 2)
    X, labels = np.r_[X * scale + offset, others + 100], np.r_[labels, other_labels + 7]
    core.force(route="fast")
    assert cv.silhouette_samples(X, labels) == close(crisp.silhouette_samples(X, labels), abs=1e-10)


@pytest.mark.parametrize("p", [3, 11])
def test_weights_and_noise(p):
    (X, labels), rng = tangle("tails", p), np.random.default_rng(0)
    weights, labels = rng.choice([0, 1, 9], len(X)), np.where(rng.random(len(X)) < 0.1, -1, labels)
    repeats = weights * (labels >= 0)
    expected = crisp.silhouette_samples(X.repeat(repeats, axis=0), labels.repeat(repeats)).mean()
    core.force(route="fast")
    assert cv.silhouette_score(X, labels, noise="drop", sample_weight=weights) == close(expected)


@pytest.mark.parametrize("p", [2, 11])
def test_a_far_light_row_in_each_cluster(p):
    X, labels = tangle("needles", p, sizes=[100] * 8)
    weights = np.full(len(X), 1e15)
    X[::100], weights[::100] = -1e16, 1
    core.force(route="plain")
    expected = cv.silhouette_samples(X, labels, sample_weight=weights)
    core.force(route="fast")
    assert cv.silhouette_samples(X, labels, sample_weight=weights) == close(expected, abs=1e-10)


@pytest.mark.parametrize(("p", "dtype"), [(2, float), (7, float), (20, float), (20, np.float32)])
def test_enough_rows_to_take_the_bounds_unasked(p, dtype):
    X, labels = blobs(9000, p, 12, spread=4 / p**0.5)
    X = X.astype(dtype)
    widths, found = cv.silhouette_samples(X, labels), cv.score(X, labels, ["dunn", "silhouette"])
    assert np.array_equal(widths, cv.silhouette_samples(X, labels, n_jobs=1))
    core.force(route="plain")
    error = 1e-12 if dtype is float else 1e-5
    assert widths == close(cv.silhouette_samples(X, labels), abs=error)
    assert found == close(cv.score(X, labels, ["dunn", "silhouette"]), abs=error)
