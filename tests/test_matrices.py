"""Distances and graphs that users computed, which are read in their own order."""

import clusval_rs as cv
import numpy as np
import pytest
from plain import crisp
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import silhouette_score
from sklearn.neighbors import kneighbors_graph
from support import blobs, close

OF_PAIRS = ["silhouette", "dunn", "dunn_mst", "mcclain_rao", "point_biserial", "c_index", "tau"]
OF_NEIGHBORS = ["connectivity", "wcnn", "dunn_owa", "cvnn_separation", "modularity", "conductance"]


def forms(X):
    distances = pdist(X, "cityblock")
    return distances, squareform(distances), distances.astype(np.float32)


def on_a_grid(n, k):
    """Their distances are exact in single precision."""
    X, labels = blobs(n, 3, k, spread=2)
    return np.round(X * 256) / 256, labels


@pytest.mark.parametrize(("n", "k"), [(9, 2), (33, 3), (304, 5), (1203, 7), (700, 200)])
def test_the_silhouette_of_a_matrix(path, n, k):
    X, labels = on_a_grid(n, k)
    expected = crisp.silhouette(squareform(pdist(X, "cityblock")), labels, "precomputed")
    for D in forms(X):
        assert cv.silhouette_score(D, labels, metric="precomputed") == close(expected)


@pytest.mark.parametrize("noise", ["cluster", "drop", "singletons"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_matrix_gives_what_its_rows_do(route, noise, is_weighted):
    X, labels = on_a_grid(821, 6)
    weights = np.random.default_rng(0).integers(0, 4, len(X)) if is_weighted else None
    labelings, keywords = [labels - 1, labels % 2], {"noise": noise, "sample_weight": weights}
    expected = cv.score_many(X, labelings, OF_PAIRS, metric="manhattan", **keywords)
    for D in forms(X):
        found = cv.score_many(D, labelings, OF_PAIRS, metric="precomputed", **keywords)
        for name in OF_PAIRS:
            assert found[name] == close(expected[name]), name
            alone = cv.score(D, labels - 1, name, metric="precomputed", **keywords)
            assert alone[name] == close(expected[name][0]), name


def test_many_labelings_share_a_matrix():
    X, labels = on_a_grid(821, 12)
    labelings, names = [labels % k for k in range(2, 12)], ["silhouette", "dunn"]
    expected = cv.score_many(X, labelings, names, metric="manhattan")
    for D in forms(X):
        found = cv.score_many(D, labelings, names, metric="precomputed")
        assert all(found[name] == close(expected[name]) for name in names)


@pytest.mark.parametrize("separation", ["complete", "average", "hausdorff"])
@pytest.mark.parametrize("k", [5, 90])
def test_linkages_in_a_matrix(separation, k):
    X, labels = on_a_grid(500, k)
    keywords = {"separation": separation, "sample_weight": np.arange(500) % 3}
    expected = cv.dunn_score(X, labels, metric="manhattan", **keywords)
    for D in forms(X):
        assert cv.dunn_score(D, labels, metric="precomputed", **keywords) == close(expected)


@pytest.mark.parametrize("k", [5, 20, 70])
@pytest.mark.parametrize("noise", ["cluster", "drop"])
def test_a_graph_in_any_form(kernel, k, noise):
    X, labels = blobs(1100, 3, 4, spread=2)
    graph = kneighbors_graph(X, k, mode="distance")
    # Each entry in two halves, after one for the row itself.
    columns, halves = graph.indices.reshape(-1, k), graph.data.reshape(-1, k) / 2
    parts = np.c_[np.zeros(1100), halves, halves], np.c_[np.arange(1100), columns, columns]
    repeated = csr_array((*map(np.ravel, parts), np.arange(1101) * (2 * k + 1)))
    kept = np.flatnonzero(labels > 0) if noise == "drop" else np.arange(1100)
    clean = graph.sorted_indices()[kept][:, kept]
    expected = cv.score(X[kept], labels[kept], OF_NEIGHBORS, neighbors=clean)
    if noise == "cluster":
        assert expected == close(cv.score(X, labels, OF_NEIGHBORS, n_neighbors=k))
    for form in (graph, graph.astype(np.float32), graph.tocoo(), repeated):
        for name in OF_NEIGHBORS:
            found = cv.score(X, labels - 1, name, neighbors=form, noise=noise)
            assert found[name] == close(expected[name], 1e-6), name


def test_bad_graphs():
    X, labels = blobs(50, 2, 2)
    graph = kneighbors_graph(X, 4, mode="distance")
    graph.data[13] = np.nan
    with pytest.raises(ValueError, match=f"NaN at row 3, column {graph.indices[13]}"):
        cv.score(X, labels, "wcnn", neighbors=graph)
    graph.indices[0] = 50
    with pytest.raises(ValueError, match="index arrays of neighbors"):
        cv.score(X, labels, "wcnn", neighbors=graph)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_graph_of_ones_gets_its_distances_from_the_rows(metric):
    X, labels = blobs(150, 2, 3, spread=1.5)
    graph, names = kneighbors_graph(X, 20, metric=metric), ["connectivity", "dunn_owa", "wcnn"]
    expected = cv.score(X, labels, names, metric=metric, n_neighbors=8)
    found = cv.score(X, labels, names, metric=metric, n_neighbors=8, neighbors=graph)
    assert found == close(expected)


def test_a_graph_of_affinities_gets_its_distances_from_the_rows():
    X, labels = blobs(150, 2, 3, spread=1.5)
    graph, names = kneighbors_graph(X, 20, mode="distance"), ["connectivity", "dunn_owa", "wcnn"]
    graph.data = np.exp(-graph.data) * np.random.default_rng(0).uniform(0.9, 1, graph.nnz)
    found = cv.score(X, labels, names, n_neighbors=8, neighbors=graph)
    assert found == close(cv.score(X, labels, names, n_neighbors=8))


def test_a_graph_of_other_rows_keeps_its_distances():
    X, labels = blobs(150, 2, 3, spread=1.5)
    other = np.random.default_rng(0).normal(size=(150, 4))
    graph = kneighbors_graph(other, 10, mode="distance")
    found = cv.score(X, labels, "connectivity", neighbors=graph)
    assert found == close(cv.score(other, labels, "connectivity"))
    # Scaled to a largest entry of 1, they are affinities, and only say who is a neighbour.
    scaled = graph.multiply(1 / graph.max(axis=1).toarray())
    found = cv.score(X, labels, "connectivity", neighbors=scaled)
    assert found == cv.score(X, labels, "connectivity", neighbors=graph > 0)


@pytest.mark.parametrize("size", [4, 70, 200])
def test_a_sample_of_a_matrix(size):
    X, labels = on_a_grid(150, 2)
    keywords = {"sample_size": size, "random_state": 1}
    expected = silhouette_score(X, labels, metric="cityblock", **keywords)
    for D in forms(X):
        assert cv.silhouette_score(D, labels, metric="precomputed", **keywords) == close(expected)


@pytest.mark.parametrize("n", [1, 7, 900])
def test_the_vat_matrix_of_a_matrix(n):
    X = on_a_grid(900, 3)[0][:n]
    for D in forms(X):
        view = cv.vat(D, metric="precomputed")
        assert (view.matrix() == squareform(pdist(X[view.order], "cityblock"))).all()
        expected = cv.vat(X, metric="manhattan").image(100, improved=False)
        assert (view.image(100, improved=False) == expected).all()
