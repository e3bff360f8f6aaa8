"""Searches in many dimensions, whose screens round, on data that leaves them little margin."""

import clusval_rs as cv
import numpy as np
import pytest
from clusval_rs import _clusval_rs as core
from clusval_rs._metrics import as_input
from plain import crisp, shape
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from scipy.special import softmax
from support import blobs, close

KINDS = ["plain", "halves", "spikes", "scales", "far", "near_copies", "tiny", "probabilities"]
KINDS += ["categories"]


def hard(kind, p):
    (X, labels), rng = blobs(430, p, 4, spread=0.3), np.random.default_rng(p)
    if kind == "halves":
        # Features of one size all round the same way, and the distances differ only slightly.
        X = np.sign(X) * rng.uniform(1, 1.0005, (len(X), 1))
    if kind == "spikes":
        X = X * 1e-3 + np.eye(p)[rng.integers(0, 5, len(X))] * rng.choice([-1, 1], (len(X), 1))
    if kind == "scales":
        X *= 10.0 ** rng.integers(-4, 5, (len(X), 1))
    if kind == "far":
        X += 1e7 * rng.normal(size=(3, p))[np.arange(len(X)) % 3]
    if kind == "near_copies":
        X = X[np.arange(len(X)) % 20] + 1e-9 * X
    if kind == "categories":
        X = 1e-4 * X + np.eye(p)[rng.integers(0, 9, len(X))]
    if kind == "tiny":
        X[1:] *= 1e-145
    if kind == "probabilities":
        # Too small for a float, where they decide nothing, and where they are all that differs.
        X = softmax(40 * X, axis=1)
        X[::2] = np.c_[np.ones(len(X)), X[:, 1:] * 1e-30][::2]
    return X, labels


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("p", [47, 48, 131, 301])
def test_searches_find_what_all_distances_do(kernel, kind, p):
    X, labels = hard(kind, p)
    for name, expected in [("connectivity", shape.connectivity), ("dunn", crisp.dunn)]:
        assert cv.score(X, labels, name)[name] == close(expected(X, labels), abs=0)
    # SciPy takes a weight near zero for no edge.
    lengths = np.sort(minimum_spanning_tree(cdist(X, X) * 2.0**500).data) / 2.0**500
    assert np.sort(cv.minimum_spanning_tree(X).weights) == close(lengths, abs=0)


@pytest.mark.parametrize("p", [20, 70])
def test_searches_beside_a_fill_value_whose_square_no_float_holds(kernel, p):
    X, labels = blobs(430, p, 4, spread=0.3)
    X = np.where(np.arange(430)[:, None] % 50, X, 1e37).astype(np.float32)
    assert cv.score(X, labels, "connectivity")["connectivity"] == close(
        shape.connectivity(X.astype(float), labels)
    )


@pytest.mark.parametrize("p", [3, 20, 70, 4200])
@pytest.mark.parametrize("shift", [0, 5])
def test_zero_rows_under_the_cosine(route, p, shift):
    X, labels = blobs(230, p, 4, spread=0.3)
    X = (X + shift) * (np.arange(230) % 17 > 0)[:, None]
    plain = {"connectivity": shape.connectivity, "dunn": crisp.dunn, "dunn_mst": crisp.dunn_mst}
    expected = {name: index(X, labels, metric="cosine") for name, index in plain.items()}
    for name in expected:
        assert cv.score(X, labels, name, metric="cosine")[name] == close(expected[name])


@pytest.mark.parametrize("p", [61, 126])
def test_roundings_that_add_up_to_their_bound(kernel, p):
    """At these p, equal features all lie just under half a step above a whole number of steps."""
    rng = np.random.default_rng(p)
    X, labels = 1e-9 * rng.normal(size=(430, p)), rng.integers(0, 2, 430)
    X[:60] += rng.choice([-1, 1], (60, 1)) * rng.uniform(1, 1.002, (60, 1))
    for name, expected in [("connectivity", shape.connectivity), ("dunn", crisp.dunn)]:
        assert cv.score(X, labels, name)[name] == close(expected(X, labels), abs=0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("p", [48, 131])
def test_the_nearest_of_many_means_and_medoids(kernel, kind, p):
    X, labels = hard(kind, p)[0], np.arange(430) % 60
    names = ["simplified_silhouette", "wemmert_gancarski", "medoid_silhouette", "davies_bouldin"]
    # Means of such rows have few digits left for their differences.
    rel = 1e-5 if kind == "near_copies" else 1e-7
    expected = {name: getattr(crisp, name)(X, labels) for name in names}
    assert cv.score(X, labels, names) == close(expected, rel)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine", "correlation"])
def test_screening_the_means_changes_no_width(kernel, kind, metric):
    X, labels = hard(kind, 70)[0], np.arange(430) % 60 - 1
    X[5] = X[5] * (metric != "cosine")
    keywords = {"metric": metric, "noise": "drop", "sample_weight": 1 + np.arange(430) % 3}
    found = cv.silhouette_samples(X, labels, **keywords)
    core.force(route="plain")
    expected = cv.silhouette_samples(X, labels, **keywords)
    assert np.allclose(
        found, expected, atol=1e-5 if kind == "near_copies" else 1e-7, equal_nan=True
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("p", "k"), [(48, 3), (131, 17)])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32])
def test_screening_changes_no_centre_of_k_means(kernel, kind, p, k, form):
    X = as_input(form(hard(kind, p)[0]))
    found = core.kmeans(X, k, 1, 0, 0)[0]
    core.force(route="plain")
    assert found == close(core.kmeans(X, k, 1, 0, 0)[0])
