"""Rows of thousands of features, whose tiles are summed slice by slice."""

import clusval_rs as cv
import numpy as np
import pytest
from plain import crisp
from scipy.spatial.distance import cdist, pdist, squareform
from support import blobs, close

P = 4133
NAMES = ["silhouette", "dunn", "c_index", "tau", "connectivity", "medoid_silhouette"]


def long_rows(kind, n):
    (X, labels), rng = blobs(n, P, 4, spread=0.1), np.random.default_rng(0)
    if kind == "far":
        X += 1e7 * rng.normal(size=(3, P))[np.arange(n) % 3]
    if kind == "near_copies":
        X = X[np.arange(n) % 20] + 1e-9 * X
    if kind == "flat_slices":
        X[:, 300:2500] = 5
    return X.astype(np.float32 if kind == "single" else float), labels


def assert_as_from_distances(X, labels, metric, rel=1e-9):
    D = squareform(pdist(X.astype(float), metric))
    found = cv.score(X, labels, NAMES, metric=metric)
    expected = cv.score(D, labels, NAMES, metric="precomputed")
    # Between two clumps, a few distances differ by less than SciPy's rounding, and swap ranks.
    assert found.pop("tau") == close(expected.pop("tau"), abs=1e-7)
    assert found == close(expected, rel, rel / 100)
    tree = cv.minimum_spanning_tree(X, metric=metric)
    assert tree.edges.tolist() == cv.minimum_spanning_tree(D, metric="precomputed").edges.tolist()


@pytest.mark.parametrize("kind", ["plain", "single", "far", "near_copies", "flat_slices"])
def test_two_blocks_of_euclidean_rows(kernel, kind):
    rel = 1e-5 if kind == "single" else 1e-9
    assert_as_from_distances(*long_rows(kind, 403), "euclidean", rel)


@pytest.mark.parametrize(
    "metric", ["sqeuclidean", "cosine", "cityblock", "chebyshev", "braycurtis", "seuclidean"]
)
def test_other_metrics(route, metric):
    X, labels = long_rows("plain", 45)
    assert_as_from_distances(np.abs(X), labels, metric)


@pytest.mark.parametrize("n", [500, 6200])
def test_threads_share_slices_or_tiles_and_change_no_bit(n):
    X, labels = np.random.default_rng(0).random((n, P), np.float32), np.arange(n) % 3
    one, two = (cv.score(X, labels, "mcclain_rao", n_jobs=count) for count in (1, 2))
    assert one == two


@pytest.mark.parametrize("kind", ["plain", "single", "far", "near_copies", "copies", "fill"])
def test_k_means_fits_few_long_rows_as_it_does_in_their_own_columns(kind):
    X, labels = blobs(90, P, 4, spread=1)
    X = {
        "single": X.astype(np.float32),
        "far": X + 1e6,
        "near_copies": X[labels.argsort()][labels * 29] + 1e-9 * X,
        "copies": X[labels.argsort()][labels * 29],
        "fill": np.r_[X[:-1], np.full((1, P), 1e20)],
    }.get(kind, X)
    for fit in cv.sweep(X, grid={"n_clusters": [2, 3, 4]}, random_state=0).candidates:
        rows, centers = X.astype(float), fit.estimator.cluster_centers_
        means = [rows[fit.labels == at].mean(axis=0) for at in range(fit.n_clusters)]
        assert np.allclose(centers, means, rtol=1e-12, atol=1e-6)
        assert fit.labels.tolist() == cdist(rows, centers).argmin(axis=1).tolist()
        assert fit.estimator.inertia_ == close(
            np.square(rows - centers[fit.labels]).sum(), abs=1e-6
        )


def test_the_gap_statistic_of_few_long_rows():
    X, _ = blobs(60, P, 3, spread=1)
    assert cv.gap_statistic(X, n_clusters=range(1, 6), random_state=0).n_clusters == 3


@pytest.mark.parametrize("p", [1536, 4000, 20_000])
def test_correlations_of_nearly_equal_distances_in_single_precision(p):
    names = ["point_biserial", "normalized_hubert_gamma"]
    for seed in range(4):
        X, labels = blobs(60, p, 3, seed, spread=0.1)
        X, labelings = X.astype(np.float32), [labels, *(np.arange(60) % k for k in range(2, 7))]
        expected = {name: getattr(crisp, name)(X.astype(float), labels) for name in names}
        many = {name: values[0] for name, values in cv.score_many(X, labelings, names).items()}
        assert cv.score(X, labels, names) == close(expected, abs=1e-5)
        assert many == close(expected, abs=1e-5)


def test_equal_values_in_single_precision_do_not_add_up_their_rounding(kernel):
    X, labels = blobs(260, 4000, 2)
    for value in (0.37, 0.11, 0.7):
        rows = ((X > 1) * value).astype(np.float32)
        expected = cv.silhouette_samples(squareform(pdist(rows)), labels, metric="precomputed")
        assert cv.silhouette_samples(rows, labels) == close(expected, abs=1e-5)
