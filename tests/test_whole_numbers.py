"""Rows of whole numbers, whose tiles are exact, and whose distances tie all the time."""

import clusval_rs as cv
import numpy as np
import pytest
from plain import crisp, graphs, shape
from plain.common import distances
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from support import close

N = 410
KINDS = ["ratings", "one_hot", "bits", "pixels", "years", "widest", "too_wide", "half", "speck"]


def table(kind):
    rng = np.random.default_rng(3)
    X = rng.integers(4, size=(N, 11)).astype(float)
    labels = (X[:, :3] + rng.random((N, 3))).argmax(axis=1)
    if kind == "one_hot":
        X = np.eye(7)[rng.integers(7, size=(N, 5))].reshape(N, -1)
    if kind == "bits":
        X = 1.0 * (rng.random((N, 131)) < 0.04)
    if kind == "pixels":
        X = rng.integers(256, size=(N, 401)).astype(np.float32)
    if kind == "years":
        X += 10.0 ** np.arange(5, 16)
    if kind in ("widest", "too_wide"):
        # The last offset from the first row whose square is under 2²⁹, and the next.
        X[0], X[1:, 0] = 0, rng.choice([-1, 1], N - 1) * (23_170 + (kind == "too_wide"))
    if kind == "half":
        X[100:105, 4] += 0.5
    if kind == "speck":
        # Its offset from the first row rounds to a whole number.
        X[0], X[100], X[101], labels[100:102] = 1, 0, 0, [0, 1]
        X[101, 2] = 1e-20
    return X, labels


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "chebyshev"])
def test_indices(path, kind, metric):
    X, labels = table(kind)
    plain = [crisp.mcclain_rao, crisp.dunn, crisp.baker_hubert_gamma, crisp.medoid_silhouette]
    plain += [shape.connectivity, shape.modularity]
    expected = {f.__name__: f(X.astype(float), labels, metric=metric) for f in plain}
    rel = 1e-6 if kind == "pixels" else 1e-9
    assert cv.score(X, labels, list(expected), metric=metric) == close(expected, rel, abs=0)


@pytest.mark.parametrize("kind", KINDS)
def test_the_tree_and_the_farthest_pair(route, kind):
    X = table(kind)[0]
    D = cdist(X, X)
    tree = cv.minimum_spanning_tree(X)
    assert list(map(tuple, tree.edges.tolist())) == graphs.mst(D)
    assert np.array_equal(tree.weights, D[*tree.edges.T])
    assert cv.vat(X).order[0] == np.argwhere(D.max() == D)[0, 0]


@pytest.mark.parametrize("kind", ["ratings", "one_hot", "bits"])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "hamming", "jaccard", "yule"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("count", [1, 25])
def test_tied_neighbours_go_by_their_coordinates(kernel, kind, metric, form, count):
    X, labels = table(kind)
    X = np.c_[X, np.zeros((N, 700 * (form is csr_array)))]
    found = cv.score(form(X), labels, "connectivity", metric=metric, n_neighbors=count)
    assert found["connectivity"] == close(shape.connectivity(X, labels, count, metric))


@pytest.mark.parametrize("kind", ["ratings", "one_hot", "bits", "widest"])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "jaccard"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_witness_on_the_edge_of_a_lune_blocks_nothing(route, kind, metric, form):
    X = np.c_[table(kind)[0][:150], np.zeros((150, 700 * (form is csr_array)))]
    D = distances(X, metric)
    found = cv.relative_neighborhood_graph(form(X), metric=metric).edges
    assert list(map(tuple, found.tolist())) == graphs.rng(D)
    labels = np.arange(150) % 2
    found = cv.dunn_score(form(X), labels, diameter="rng", metric=metric)
    assert found == close(crisp.dunn(X, labels, diameter="rng", metric=metric))


@pytest.mark.parametrize("spread", [0, 0.2, 1])
def test_gamma_counts_the_few_distances_that_there_are(route, spread):
    """With a spread, some rows or all have distances of their own, which are too many to count."""
    rng = np.random.default_rng(0)
    X, labels = rng.integers(5, size=(1300, 8)).astype(float), rng.integers(3, size=1300)
    X[:, 0] += labels + rng.random(1300) * (rng.random(1300) < spread)
    weights = 1 + (np.arange(1300) < 100)
    found = cv.score(X, labels, "baker_hubert_gamma", sample_weight=weights)
    expected = crisp.baker_hubert_gamma(X.repeat(weights, axis=0), labels.repeat(weights))
    assert found["baker_hubert_gamma"] == close(expected)


def test_a_width_of_zero_on_paper_is_not_negative():
    rng = np.random.default_rng(0)
    for _ in range(200):
        X, labels = rng.integers(2, size=(12, 7)), np.arange(12) % 2
        # Whole numbers, in proportion to the mean distances to the 5 and the 6 others.
        counts, same = (X[:, None] != X).sum(axis=2), labels[:, None] == labels
        is_negative = 6 * (counts * same).sum(axis=1) > 5 * (counts * ~same).sum(axis=1)
        found = cv.describe(X, labels, metric="hamming")["negative_share"]
        assert found == close(is_negative.reshape(6, 2).mean(axis=0))


def test_witnesses_whose_squared_distances_underflow():
    X = table("ratings")[0][:60] * np.r_[1, np.full(59, 2.0**-600)][:, None]
    found = cv.relative_neighborhood_graph(X, metric="chebyshev").edges
    assert list(map(tuple, found.tolist())) == graphs.rng(cdist(X, X, "chebyshev"))


@pytest.mark.parametrize("kind", ["ratings", "one_hot"])
def test_the_extremes_of_many_labelings(route, kind):
    X = np.unique(table(kind)[0], axis=0)
    labelings = [np.arange(len(X)) // 7 % k for k in range(2, 12)]
    found = cv.score_many(X, labelings, ["dunn", "silhouette"])
    assert found["dunn"] == close([crisp.dunn(X, labels) for labels in labelings])
    assert found["silhouette"] == close([crisp.silhouette(X, labels) for labels in labelings])


@pytest.mark.parametrize("offset", [0, 200, 1e12])
def test_ratings_that_mostly_tie_keep_their_digits(offset):
    rng = np.random.default_rng(0)
    X, labels = rng.choice([1.0, 2, 3], (500, 6), p=[0.1, 0.8, 0.1]), rng.integers(0, 7, 500)
    expected = {name: getattr(crisp, name)(X, labels) for name in ("calinski_harabasz", "pbm")}
    assert cv.score(X + offset, labels, list(expected)) == close(expected)
