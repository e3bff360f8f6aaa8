"""Estimates, summaries and batches."""

import pickle
from pathlib import Path

import clusval_rs as cv
import numpy as np
import pandas as pd
import polars as pl
import pytest
from clusval_rs import _clusval_rs as core
from plain import common, crisp
from scipy import sparse
from sklearn.cluster import KMeans
from support import blobs, close

FIXTURES = Path(__file__).parent / "fixtures"


def batches(X, labels, *more, count=7):
    return [
        tuple(array[rows] for array in (X, labels, *more))
        for rows in np.array_split(np.arange(len(X)), count)
    ]


def known(scores):
    return {name: value for name, value in scores.items() if name not in scores.reasons}


@pytest.mark.parametrize("shift", [0, 1e9])
@pytest.mark.parametrize("noise", ["cluster", "drop"])
def test_summaries_and_batches_equal_the_whole(shift, noise):
    X, labels = blobs(900, 3, 6, spread=1.5)
    order = np.argsort(labels // 2, kind="stable")  # New labels appear in later batches.
    X, labels, weights = (
        X[order] + shift,
        labels[order] - 1,
        np.random.default_rng(0).integers(0, 3, 900),
    )
    expected = cv.score(X, labels, "all", noise=noise, sample_weight=weights)
    parts = batches(X, labels, weights)
    halves = [cv.ClusterSummary(covariance=True, noise=noise) for _ in range(2)]
    for at, (rows, names, counts) in enumerate(parts):
        halves[at % 2].update(rows, names, sample_weight=counts)
    first = known(halves[0].merge(pickle.loads(pickle.dumps(halves[1]))).score("all"))
    second = known(cv.score_batches(lambda: parts, "all", noise=noise))
    assert {"calinski_harabasz", "sd_separation", "scott_symons", "trace_wib"} <= set(first)
    assert set(second) >= {"davies_bouldin", "s_dbw", "pbm", *first}
    for scores in (first, second):
        assert scores == close({name: expected[name] for name in scores})


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine", "correlation"])
def test_the_silhouette_of_batches_is_exact(metric):
    X, labels = blobs(500, 5, 4)
    X[[3, 400]] *= metric != "cosine"
    labels = np.array(list("abcd"))[labels]
    scores = cv.score_batches(lambda: batches(X, labels), "silhouette", metric=metric)
    core.force(route="plain")
    assert scores["silhouette"] == close(cv.silhouette_score(X, labels, metric=metric))


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine", "correlation"])
def test_the_silhouette_of_sparse_batches(route, metric):
    rng = np.random.default_rng(0)
    X = rng.random((300, 900)) * (rng.random((300, 900)) < 0.02)
    labels = rng.integers(4, size=300)
    X[labels == 3] = X[0] * rng.integers(1, 9, (np.sum(labels == 3), 1))
    X[[3, 200]] *= metric == "correlation"
    # One batch is dense, and must merge with the others.
    forms = [(sparse.csr_array, slice(100)), (np.array, slice(100, 150))]
    parts = [(f(X[at]), labels[at]) for f, at in [*forms, (sparse.csr_array, slice(150, None))]]
    expected = crisp.silhouette_samples(common.distances(X, metric), labels, "precomputed").mean()
    scores = cv.score_batches(lambda: parts, "silhouette", metric=metric)
    assert scores["silhouette"] == close(expected)


def test_batches_are_read_only_as_often_as_needed_and_refused_before_that():
    parts, passes = batches(*blobs(100, 2, 3)), []

    def read():
        passes.append(1)
        return parts

    for names, count in [("calinski_harabasz", 1), ("davies_bouldin", 3), ("s_dbw_density", 5)]:
        cv.score_batches(read, names)
        assert len(passes) == count
    for names, metric in [
        ("silhouette", "euclidean"),
        ("dunn", "euclidean"),
        ("davies_bouldin", "cosine"),
    ]:
        with pytest.raises(ValueError, match=names):
            cv.score_batches(read, names, metric=metric)
    assert len(passes) == 5
    once = iter(parts)
    with pytest.raises(ValueError, match="100 rows the first time and 0 the second"):
        cv.score_batches(lambda: once, "davies_bouldin")


def test_a_failed_update_changes_nothing_and_the_state_does_not_grow():
    X, labels = blobs(4000, 3, 3)
    summary = cv.ClusterSummary().update(X[:400], labels[:400])
    before = pickle.dumps(summary)
    for rows, names in [(X * np.nan, labels + 9), (X[:, :2], labels + 9), (X, labels[1:])]:
        with pytest.raises(ValueError):
            summary.update(rows, names)
    with pytest.raises(ValueError, match="differ in covariance"):
        summary.merge(cv.ClusterSummary(covariance=True))
    assert pickle.dumps(summary.update(X[:0], [])) == before
    assert len(pickle.dumps(summary.update(X, labels))) == len(before)
    with pytest.raises(ValueError, match="covariance=True"):
        summary.score("trace_wib")
    with pytest.raises(cv.UndefinedIndexError, match="no rows"):
        cv.ClusterSummary().score()


def test_each_index_alone_finds_what_it_needs_in_a_summary():
    X, labels = blobs(300, 3, 4)
    summary = cv.ClusterSummary(covariance=True).update(X, labels)
    together = known(summary.score("all"))
    assert {name: summary.score(name)[name] for name in together} == together


def test_an_update_leaves_the_summaries_that_it_was_merged_from():
    X, labels = blobs(300, 3, 4)
    parts = [
        cv.ClusterSummary(covariance=True).update(X[rows], labels[rows])
        for rows in (labels < 2, labels >= 2)
    ]
    before = pickle.dumps(parts)
    whole = cv.ClusterSummary(covariance=True).merge(parts[0]).merge(parts[1]).update(X, labels)
    assert pickle.dumps(parts) == before
    twice = cv.score(np.tile(X, (2, 1)), np.tile(labels, 2), "scott_symons")
    assert whole.score("scott_symons") == close(twice)


def test_monitoring_sees_the_drift_that_the_indices_do_not():
    X, _ = blobs(300, 2, 3, spread=9)
    model = KMeans(3, random_state=0).fit(X)
    kept = model.labels_ != 1
    rows, labels = X[kept] + [3, 4], model.labels_[kept]
    summary = cv.ClusterSummary(centers=model.cluster_centers_).update(rows, labels)
    assert summary.score()["calinski_harabasz"] == close(
        cv.calinski_harabasz_score(X[kept], labels)
    )
    table = pd.DataFrame(summary.describe())
    errors = ((rows - model.cluster_centers_[labels]) ** 2).sum(axis=1)
    assert table["shift"].tolist() == close([5, np.nan, 5])
    assert table["error"][[0, 2]].tolist() == close(
        [errors[labels == label].mean() for label in (0, 2)]
    )
    assert table["share"].tolist() == close(np.bincount(labels) / len(labels))
    with pytest.raises(ValueError, match="label 3 has no centre"):
        summary.update(rows, labels + 1)


def arrow_table(columns):
    return pytest.importorskip("pyarrow").table(columns)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, arrow_table])
def test_batches_must_have_their_columns_in_one_order(form):
    X, labels = blobs(90, 2, 3)
    usual, swapped = form({"a": X[:, 0], "b": X[:, 1]}), form({"b": X[:, 1], "a": X[:, 0]})
    summary = cv.ClusterSummary().update(X, labels).update(usual, labels).update(X, labels)
    passes = cv.TwoPasses("davies_bouldin")
    for mix in [
        lambda: summary.update(swapped, labels),
        lambda: summary.merge(cv.ClusterSummary().update(swapped, labels)),
        lambda: cv.ClusterSummary(centers=usual).update(swapped, labels),
        lambda: cv.score_batches(lambda: [(usual, labels), (swapped, labels)]),
        lambda: passes.look(summary, swapped, labels),
    ]:
        with pytest.raises(ValueError, match="column 0 is 'b', but the summary has 'a'"):
            mix()
    assert summary.score("within_ss") == close(
        cv.score(X, labels, "within_ss", sample_weight=np.full(90, 3))
    )


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_summary_opens_whole(version):
    """Each fixture holds the first six rows, with these settings. From 2 on, they have names."""
    X = np.array([[0, 1], [1, 3], [2, 0], [9, 9], [10, 7], [12, 8], [1, 1], [11, 11]]) + 1e6
    labels, settings = (
        [0, 0, 0, 1, 1, 1, 0, 1],
        {"covariance": True, "centers": X[[0, 3]], "noise": "drop"},
    )
    stored = pickle.loads((FIXTURES / f"summary-format-{version}.pickle").read_bytes())
    if version > 1:
        with pytest.raises(ValueError, match="the summary has 'a'"):
            stored.update(pd.DataFrame(X, columns=["b", "a"]), labels)
    stored.update(pd.DataFrame(X[6:], columns=["a", "b"]), labels[6:])
    fresh = cv.ClusterSummary(**settings).update(X, labels)
    assert stored.score("all") == close(fresh.score("all"))
    assert stored.describe()["error"] == close(fresh.describe()["error"])
    assert stored.merge(fresh).labels == [0, 1]
    with pytest.raises(ValueError, match=r"format 4.*upgrade"):
        fresh.__setstate__({"format": 4})


@pytest.mark.parametrize("kind", ["overlapping", "far and tiny", "random labels"])
def test_the_interval_of_an_estimate_holds_the_exact_value(kind):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(4), [24_000, 5_000, 970, 30]))
    centers = {
        "overlapping": [0, 1.5, -2, 3],
        "far and tiny": [0, 8, 16, 99],
        "random labels": [0] * 4,
    }[kind]
    X = rng.normal(size=(30_000, 3)) + np.outer(np.array(centers)[labels], [1, 0, 0])
    exact = cv.silhouette_score(X, labels)
    estimates = [
        cv.estimate_silhouette(X, labels, tolerance=0.02, random_state=seed) for seed in range(100)
    ]
    assert all(0 < high - low <= 0.04 for _, low, high in estimates)
    assert np.mean([low <= exact <= high for _, low, high in estimates]) >= 0.93
    assert (
        cv.estimate_silhouette(X, labels, tolerance=0.02, random_state=0, n_jobs=1) == estimates[0]
    )


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
@pytest.mark.parametrize("kind", ["a fill value", "a few wrong labels"])
def test_the_interval_holds_where_samples_miss_rare_rows(kind, metric):
    labels = np.arange(30_000) % 2
    X = np.random.default_rng(0).normal(size=(30_000, 2))
    if kind == "a fill value":
        X += 4 * labels[:, None]
        X[0, 0] = -9999
    else:
        X += 1e4 * labels[:, None]
        labels[[0, 2]] = 1
    exact = cv.silhouette_score(X, labels, metric=metric)
    found = [cv.estimate_silhouette(X, labels, metric=metric, random_state=s) for s in range(40)]
    assert sum(low < exact < high for _, low, high in found) >= 37


def test_an_estimate_under_a_metric_of_scipy_sees_a_fill_value():
    labels = np.arange(20_000) % 2
    X = np.random.default_rng(0).normal(size=(20_000, 2)) + 4 * labels[:, None]
    X[0, 0] = -9999
    _, low, high = cv.estimate_silhouette(X, labels, metric="cityblock", w=[1, 2], random_state=0)
    assert low < cv.silhouette_score(X * [1, 2], labels, metric="cityblock") < high


def test_an_estimate_over_more_clusters_than_it_scores_rows():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(1200), rng.choice([2, 3, 20], 1200))
    X = rng.normal(size=(len(labels), 2)) + 60 * rng.random((1200, 2))[labels]
    exact = cv.silhouette_score(X, labels)
    core.force(route="fast")
    found = [cv.estimate_silhouette(X, labels, tolerance=0.02, random_state=s) for s in range(6)]
    assert all(low < exact < high for _, low, high in found)


def test_small_data_gets_the_exact_silhouette():
    X, labels = blobs(200, 2, 3)
    assert cv.estimate_silhouette(X, labels) == (cv.silhouette_score(X, labels),) * 3
