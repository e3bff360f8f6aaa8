"""The default clusterer of sweeps, against scikit-learn's own."""

import pickle

import clusval_rs as cv
import numpy as np
import pandas as pd
import pytest
from clusval_rs import _clusval_rs as core
from clusval_rs._metrics import as_input
from scipy.sparse import csr_array, csr_matrix, hstack, random_array
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import KMeans
from support import blobs, close


def centers_of(X, k, runs=1, seed=0):
    return core.kmeans(as_input(X), k, runs, 0, seed)[0].reshape(k, -1)


@pytest.mark.parametrize(
    ("n", "p", "k"),
    [(9, 1, 1), (9, 2, 9), (2501, 3, 7), (603, 41, 19), (350, 97, 11), (25_000, 2, 4)],
)
def test_it_ends_where_each_centre_is_the_mean_of_its_rows(kernel, n, p, k):
    X = blobs(n, p, 3, spread=0.5)[0]
    centers = centers_of(X, k)
    labels = cdist(X, centers).argmin(axis=1)
    assert centers == close(np.array([X[labels == c].mean(axis=0) for c in range(k)]), abs=1e-12)


@pytest.mark.parametrize("runs", [1, 3])
def test_its_starts_are_as_good_as_scikit_learns(runs):
    X = blobs(600, 2, 25, spread=30)[0]
    ours = [
        cdist(X, centers_of(X, 25, runs, seed), "sqeuclidean").min(axis=1).sum()
        for seed in range(60)
    ]
    theirs = [KMeans(25, n_init=runs, random_state=seed).fit(X).inertia_ for seed in range(60)]
    assert np.mean(ours) < 1.03 * np.mean(theirs)


def test_it_finds_tiny_distant_clusters_that_a_sample_misses():
    X = blobs(100_000, 4, 3, spread=5)[0]
    X[:8] = 1e4 * np.r_[np.eye(4), -np.eye(4)]
    for seed in range(5):
        assert cdist(X[:8], centers_of(X, 11, 3, seed)).min(axis=1) == close(0, abs=1e-6)


@pytest.mark.parametrize("p", [2, 16, 100])
def test_on_overlapping_clusters_it_ends_lower_than_scikit_learn(p):
    X, counts, ratios = blobs(1500, p, 4, spread=0.5)[0], range(5, 15), []
    # In the plane, the ratio of one seed varies by about as much as the gain.
    for seed in range(8):
        for ours in cv.sweep(X, grid={"n_clusters": counts}, random_state=seed).candidates:
            theirs = KMeans(ours.n_clusters, n_init=3, random_state=seed).fit(X)
            ratios.append(ours.estimator.inertia_ / theirs.inertia_)
    assert np.mean(ratios) < 1


@pytest.mark.parametrize("form", [np.float64, np.float32, np.asfortranarray, csr_matrix])
def test_the_fitted_default_is_plain_and_can_be_refitted(form):
    X, labels = blobs(300, 3, 4, spread=20)
    best = cv.sweep(form(X), grid={"n_clusters": range(2, 7)}, random_state=0).best
    assert cv.adjusted_rand_score(labels, best.labels) == 1
    assert b"clusval" not in pickle.dumps(best.estimator)
    assert np.array_equal(clone(best.estimator).fit_predict(form(X)), best.labels)


def test_a_grid_can_set_the_starts():
    X = blobs(300, 3, 4)[0]
    grid = {"n_clusters": [3, 4], "init": ["random"]}
    assert cv.sweep(X, grid=grid, random_state=0).best.estimator.n_init == 3


def test_more_clusters_than_distinct_rows():
    X = np.repeat([[0.0, 0], [5, 1], [1, 7]], 20, axis=0)
    result = cv.sweep(X, grid={"n_clusters": [2, 3, 8]}, random_state=0)
    assert [candidate.n_clusters for candidate in result.candidates] == [2, 3, 3]


@pytest.mark.parametrize("p", [2, 9])
def test_one_run_finds_each_of_many_distinct_blobs(kernel, p):
    rng = np.random.default_rng(p)
    labels = np.arange(1470) % 49
    X = rng.normal(size=(len(labels), p))
    X[:, :2] += 10 * np.c_[np.divmod(labels, 7)]
    for seed in range(20):
        found = cdist(X, centers_of(X, 49, seed=seed)).argmin(axis=1)
        assert cv.adjusted_rand_score(labels, found) > 0.995


@pytest.mark.parametrize("fill", [1e6, 1e10, 9.97e36])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("p", [3, 60])
def test_a_fill_value_leaves_the_other_rows_their_digits(fill, dtype, p):
    X, labels = blobs(900, p, 3, spread=20)
    X[::7, 0], labels[::7] = fill, labels[::7] + 3
    best = cv.sweep(X.astype(dtype), grid={"n_clusters": [6]}, random_state=0).best
    assert cv.adjusted_rand_score(labels, best.labels) == 1


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_fitted_default_is_like_scikit_learns_own_fit(dtype):
    X = pd.DataFrame(blobs(300, 3, 4, spread=20)[0].astype(dtype), columns=[*"abc"])
    result = pickle.loads(pickle.dumps(cv.sweep(X, grid={"n_clusters": [4]}, random_state=0)))
    ours = result.best.estimator
    theirs = clone(ours).fit(X)
    assert vars(ours).keys() == vars(theirs).keys()
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert np.array_equal(ours.predict(X), theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-5)
    assert ours.transform(X) == pytest.approx(theirs.transform(X), abs=1e-2)
    assert list(ours.feature_names_in_) == [*"abc"]


@pytest.mark.parametrize("k", [1, 2, 9, 17, 30])
def test_no_sparse_row_would_gain_by_moving(kernel, k):
    X = random_array((203, 90), density=0.06, rng=k, format="csr")
    centers, labels, inertia = core.kmeans(as_input(X), k, 2, 0, 0)
    rows, sizes = X.toarray(), np.bincount(labels)
    means = np.array([rows[labels == c].mean(axis=0) for c in range(k)])
    assert centers.reshape(k, -1) == close(means, abs=1e-12)
    squares, is_own = cdist(rows, means, "sqeuclidean"), labels[:, None] == np.arange(k)
    assert inertia == close(squares[is_own].sum())
    saved = squares[is_own] * (sizes / np.maximum(sizes - 1, 1))[labels]
    added = np.where(is_own, np.inf, squares * sizes / (sizes + 1)).min(axis=1)
    assert np.all(saved <= added + 1e-9)


def test_on_sparse_rows_it_ends_lower_than_scikit_learn():
    X = random_array((400, 500), density=0.05, rng=0, format="csr")
    X = csr_array((X.data, 3 * X.indices + 1, X.indptr), (400, 2000))
    for ours in cv.sweep(X, grid={"n_clusters": [3, 12]}, random_state=0).candidates:
        theirs = KMeans(ours.n_clusters, n_init=3, random_state=0).fit(X)
        assert ours.estimator.inertia_ < theirs.inertia_
        assert np.array_equal(ours.estimator.predict(X), ours.labels)


@pytest.mark.parametrize(
    ("column", "expected"), [([0, 0], 5), ([1.7e12, 1.7e12], 5), ([0, 1e20], 10)]
)
def test_a_huge_column_leaves_sparse_rows_their_digits(column, expected):
    labels = np.arange(400) % expected
    noise = random_array((400, 300), density=0.02, rng=0) / 20
    X = hstack([np.eye(5)[labels % 5], csr_array(np.take(column, labels // 5)[:, None]), noise])
    best = cv.sweep(X, grid={"n_clusters": [expected]}, random_state=0).best
    assert cv.adjusted_rand_score(labels, best.labels) == 1


@pytest.mark.parametrize("fill", [1e7, 1e20])
def test_a_few_huge_sparse_rows_take_one_cluster(fill):
    labels = np.arange(400) % 5
    X = np.c_[np.eye(5)[labels], random_array((400, 300), density=0.02, rng=0).toarray() / 20]
    X[:3, -2:], labels[:3] = fill, 5
    best = cv.sweep(csr_array(X), grid={"n_clusters": [6]}, random_state=0).best
    assert cv.adjusted_rand_score(labels, best.labels) == 1


def test_more_clusters_than_distinct_sparse_rows():
    X = csr_array(np.eye(40)[np.arange(60) % 3] / 3)
    result = cv.sweep(X, grid={"n_clusters": [2, 3, 8]}, random_state=0)
    assert [candidate.n_clusters for candidate in result.candidates] == [2, 3, 3]
