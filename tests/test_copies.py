"""Rows that repeat, which passes over the pairs take as weights."""

import clusval_rs as cv
import numpy as np
import pytest
from clusval_rs import _clusval_rs as core
from plain import crisp, shape
from scipy.sparse import csr_array
from sklearn import metrics
from support import blobs, close

N = 2100


def repeated(p=3):
    """The labels of most copies agree. Some differ, and some are noise."""
    (X, labels), rng = blobs(300, p, 4, spread=1), np.random.default_rng(0)
    rows = rng.integers(300, size=N)
    return X[rows], np.where(rng.random(N) < 0.1, rng.integers(-1, 4, N), labels[rows])


@pytest.mark.parametrize("p", [3, 20])
@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_each_copy_has_its_width(p, metric, form):
    X, labels = repeated(p)
    found = cv.silhouette_samples(form(X), labels, metric=metric)
    assert found == close(crisp.silhouette_samples(X, labels, metric), abs=1e-9)


def test_the_indices_of_all_pairs():
    X, labels = repeated()
    plain = [crisp.mcclain_rao, crisp.point_biserial, crisp.cs, crisp.cop, crisp.medoid_silhouette]
    plain += [crisp.c_index, crisp.baker_hubert_gamma]
    expected = {f.__name__: f(X, labels) for f in plain}
    assert cv.score(X, labels, list(expected)) == close(expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("noise", ["cluster", "drop", "singletons"])
@pytest.mark.parametrize("weights", [None, np.arange(N) % 3, 1.5 + np.arange(N) % 2])
def test_merging_changes_no_result(noise, weights):
    X, labels = repeated(12)
    labelings = [labels, *(np.digitize(X[:, k], np.arange(k) / 2) for k in range(1, 8))]
    names = ["calinski_harabasz", "silhouette", "dunn", "hubert_gamma", "frey", "crisp_xie_beni"]
    names += ["dunn_mst", "davies_bouldin_rng"] + ["cvnn"] * (weights is None)
    keywords = {"noise": noise, "sample_weight": weights}

    def results():
        widths = cv.silhouette_samples(X, labels, **keywords)
        scores = cv.score_many(X, labelings, names, **keywords)
        return {**scores, **cv.describe(X, labels, **keywords), "widths": widths}

    found = results()
    core.force(route="plain")
    expected = results()
    assert list(found) == list(expected)
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], 1e-9, 1e-12, err_msg=name)


@pytest.mark.parametrize("p", [3, 70])
def test_copies_count_in_the_cores_of_dbcv(kernel, p):
    X, labels = repeated(p)
    X, labels = X[:700], np.where(labels[:700] < 0, -1, labels[:700] % 2)
    assert cv.dbcv_score(X, labels) == close(shape.dbcv(X, labels))


def test_weights_under_one_are_refused_though_they_add_up():
    X, labels = repeated()
    with pytest.raises(ValueError, match="sample_weight as counts"):
        cv.silhouette_score(np.r_[X, X], np.r_[labels, labels], sample_weight=np.full(2 * N, 0.5))


def test_a_million_copies_of_a_few_rows():
    """A pass over their pairs would take minutes."""
    X, labels = blobs(50, 3, 3, spread=1)
    found = cv.silhouette_score(X.repeat(20_000, axis=0), labels.repeat(20_000))
    D, same = metrics.pairwise_distances(X), labels[:, None] == np.unique(labels)
    means = D @ same / (same.sum(axis=0) - same / 20_000)
    a, b = means[same], np.where(same, np.inf, means).min(axis=1)
    assert found == close(np.mean((b - a) / np.maximum(a, b)))
