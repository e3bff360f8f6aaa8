"""Indices of a hierarchy."""

import clusval_rs as cv
import numpy as np
import pytest
from plain import hierarchy
from scipy import sparse
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_iris
from support import blobs, close, reference


@pytest.mark.parametrize("method", ["ward", "single", "centroid"])
@pytest.mark.parametrize("p", [1, 2, 6, 11, 41])
@pytest.mark.parametrize("ties", [False, True])
def test_every_merge_equals_the_definition(method, p, ties):
    X = np.round(blobs(230, p, 4)[0] * (1 if ties else 2**20))
    tree = linkage(X, method)
    scores, expected = cv.score_hierarchy(X + 2**30, tree), hierarchy.per_merge(X, tree)
    assert set(scores) == set(expected)
    for name, values in expected.items():
        assert scores[name] == close(values, abs=1e-11), name
    assert set(scores.reasons) == {name for name in scores if np.isnan(scores[name]).any()}


@pytest.mark.parametrize("form", [np.asfortranarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("p", [2, 41])
def test_merges_of_any_layout(form, p):
    X = np.round(blobs(230, p, 4)[0]).clip(0)
    X[:, -1] += 2**20
    tree = linkage(X, "ward")
    scores = cv.score_hierarchy(form(X), tree)
    for name, values in hierarchy.per_merge(X - X[0], tree).items():
        assert scores[name] == close(values, abs=1e-11), name


def test_merges_name_a_missing_value():
    X = blobs(20, 9, 2)[0]
    tree, X[7, 8] = linkage(X), np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 8"):
        cv.score_hierarchy(X, tree)


@pytest.mark.parametrize("method", ["average", "centroid"])
@pytest.mark.parametrize("n", [5, 700])
def test_cophenetic_correlation_equals_scipys(method, n):
    distances = pdist(X := blobs(n, 3, 4)[0], "cityblock")
    tree = linkage(distances, method)
    expected = cophenet(tree, distances)[0]
    assert cv.cophenetic_correlation(X, tree, metric="manhattan") == close(expected)
    for D, rel in [(distances, 1e-9), (squareform(distances), 1e-9), (np.float32(distances), 1e-6)]:
        assert cv.cophenetic_correlation(D, tree, metric="precomputed") == close(expected, rel)


def test_cophenetic_correlation_when_threads_swap_blocks():
    distances = pdist(X := blobs(2000, 3, 4)[0])
    tree = linkage(distances, "average")
    [found] = {cv.cophenetic_correlation(X, tree) for _ in range(100)}
    assert found == close(cophenet(tree, distances)[0])


def test_nbclust_on_iris():
    X = load_iris().data
    scores = cv.score_hierarchy(X, linkage(X, "ward"))
    for name in ("duda_hart", "pseudo_t2", "beale"):
        assert scores[name][-2:-7:-1] == close(
            reference("values")["iris_ward_nbclust"][name], abs=1e-4
        )


def test_a_fitted_model_stands_for_its_tree():
    X = blobs(80, 2, 3)[0]
    expected = cv.score_hierarchy(X, linkage(X, "ward"))
    scores = cv.score_hierarchy(X, AgglomerativeClustering(compute_distances=True).fit(X))
    assert all(scores[name] == close(expected[name]) for name in expected)
    scores = cv.score_hierarchy(X, AgglomerativeClustering().fit(X))
    assert scores["rmsstd"] == close(expected["rmsstd"])
    assert "compute_distances" in scores.reasons["cluster_distance"]


def test_a_linkage_that_does_not_fit():
    X = blobs(20, 2, 2)[0]
    tree = linkage(X)
    for wrong, message in [
        (tree[1:], "18 merges but X has 20 rows"),
        (tree[::-1], "row 0 of linkage joins cluster"),
        (tree[:, [0, 0, 2, 3]], "row 0 of linkage joins cluster"),
        (tree - np.array([20, 0, 0, 0]), "row 0 of linkage joins cluster -"),
        (tree + np.array([0, 0.5, 0, 0]), r"joins cluster \d+\.5"),
        (tree + np.array([0, 0, 0, 1]), "counts 3 rows"),
        (tree[:, :3], "shape"),
        (AgglomerativeClustering(), "fit it"),
    ]:
        with pytest.raises(ValueError, match=message):
            cv.score_hierarchy(X, wrong)


def test_the_plot_has_the_four_curves():
    X = blobs(60, 2, 3)[0]
    lines = cv.plot_hierarchy(X, linkage(X, "ward"), last=8).lines
    assert [len(line.get_xdata()) for line in lines] == [8] * 4
    assert lines[2].get_ydata() == close(
        hierarchy.per_merge(X, linkage(X, "ward"))["r_squared"][:-9:-1]
    )
