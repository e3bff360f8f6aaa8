"""DBCV and the valley index, on clusters that are not round."""

from decimal import Decimal

import clusval_rs as cv
import numpy as np
import pytest
from plain import shape, valleys
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.cluster import KMeans
from support import LINE, blobs, close


def awkward(name):
    X, labels = blobs(450 if name == "large" else 120, {"768": 768, "large": 3}.get(name, 2), 3)
    if name == "duplicates":
        X, labels = np.r_[X, X[:40], X[:9]], np.r_[labels, labels[:40], labels[:9]]
    if name == "binary":
        X = np.random.default_rng(0).integers(0, 2, (len(X), 14)).astype(float)
    if name == "grid":
        X = np.round(X)
    if name == "tiny":
        labels[:6], X[4] = [7, 8, 8, 9, 9, -1], X[3]
    return X, labels


@pytest.mark.parametrize("name", ["768", "duplicates", "grid", "tiny", "large"])
def test_dbcv_equals_its_definition_in_any_row_order(path, name):
    X, labels = awkward(name)
    total, scores = cv.dbcv_score(X, labels, per_cluster=True)
    assert scores == close(shape.dbcv_clusters(X, labels))
    assert total == close(shape.dbcv(X, labels))
    order = np.random.default_rng(0).permutation(len(X))
    assert cv.dbcv_score(X[order], labels[order]) == total


@pytest.mark.parametrize(("p", "top"), [(1, 10), (2, 4)])
def test_dbcv_ties_a_core_with_the_distance_that_it_equals_on_paper(monkeypatch, p, top):
    def to_28_digits(d, dimension):
        total = sum(Decimal(round(x * x)).sqrt() ** -dimension for x in d if x > 0)
        return total and float((total / (len(d) - 1)) ** (Decimal(-1) / dimension))

    monkeypatch.setattr(shape, "_core_distance", to_28_digits)
    for seed in range(250, 500):
        rng = np.random.default_rng(seed)
        X = rng.integers(0, top, (rng.integers(8, 20), p)).astype(float)
        labels = np.arange(len(X)) % 2
        assert cv.dbcv_score(X, labels) == close(shape.dbcv(X, labels))


def test_dbcv_on_precomputed_needs_the_dimension():
    X, labels = awkward("duplicates")
    D = cdist(X, X)
    expected = shape.dbcv(D, labels, "precomputed", 2)
    assert cv.dbcv_score(D, labels, metric="precomputed", dimension=2) == close(expected)
    with pytest.raises(ValueError, match="dimension="):
        cv.dbcv_score(D, labels, metric="precomputed")


@pytest.mark.parametrize("labels", [[-1] * 4, [0] * 4, [0, 0, -1, -1], [0, 0, 0, 1]])
def test_dbcv_needs_two_clusters(labels):
    with pytest.raises(cv.UndefinedIndexError, match="dbcv is undefined: it needs 2 clusters"):
        cv.dbcv_score(LINE, labels)


def test_dbcv_counts_noise_whatever_the_keyword():
    X, labels = blobs(100, 2, 4)
    for noise in ("cluster", "drop", "singletons"):
        assert cv.score(X, labels - 1, "dbcv", noise=noise)["dbcv"] == close(
            shape.dbcv(X, labels - 1)
        )


@pytest.mark.parametrize(
    "make", [datasets.make_moons, lambda **kw: datasets.make_circles(factor=0.5, **kw)]
)
def test_density_prefers_the_true_shapes_and_the_silhouette_does_not(make):
    X, truth = make(n_samples=500, noise=0.04, random_state=0)
    scores = cv.score_many(
        X, [truth, KMeans(2, random_state=0).fit_predict(X)], ["dbcv", "valley", "silhouette"]
    )
    assert [values.argmax() for values in scores.values()] == [0, 0, 1]


@pytest.mark.parametrize("name", ["binary", "duplicates", "tiny", "large"])
def test_valley_equals_its_definition(name):
    X, labels = awkward(name)
    assert cv.score(X, labels, "valley")["valley"] == close(valleys.valley(X, labels))


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("empty", [0, 14])
def test_valley_with_more_copies_than_neighbours(form, metric, empty):
    X, labels = blobs(150, 4, 3)
    X = np.r_[X, X[[0] * 10 + [1] * 11 + [2] * 30], np.zeros((empty, 4))]
    X, labels = form(X), np.resize(labels, len(X))
    # Among many labelings, Dunn's index builds the spanning tree first, by a search of its own.
    expected = cv.score_many(X, [labels] * 5, ["dunn", "valley"], metric=metric)["valley"][0]
    assert cv.score(X, labels, "valley", metric=metric)["valley"] == close(expected)
    if metric == "euclidean" and form is np.asarray:
        assert expected == close(valleys.valley(X, labels))
