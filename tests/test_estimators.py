"""Pipelines, and estimators that take distances, wherever an estimator can be given."""

from functools import partial

import clusval_rs as cv
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import datasets, metrics
from sklearn.cluster import (
    DBSCAN,
    HDBSCAN,
    AgglomerativeClustering,
    FeatureAgglomeration,
    KMeans,
    SpectralClustering,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.manifold import ClassicalMDS
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, scale
from support import close

X, labels = datasets.make_blobs(150, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
D = cdist(X, X)
LINKAGE = AgglomerativeClustering(3, metric="precomputed", linkage="average")
ON_DISTANCES = [
    (LINKAGE, {}),
    (make_pipeline(LINKAGE), {}),
    (make_pipeline(make_pipeline(LINKAGE)), {}),
    (DBSCAN(3), {"metric": ["precomputed"]}),
    (make_pipeline(DBSCAN(3)), {"dbscan__metric": ["precomputed"]}),
    (SpectralClustering(3, affinity="precomputed_nearest_neighbors"), {}),
    (make_pipeline(ClassicalMDS(metric="precomputed"), KMeans(3)), {}),
]
pytestmark = pytest.mark.filterwarnings("ignore:Graph is not fully connected")


def by_density(distances):
    return DBSCAN(3, metric="precomputed").fit_predict(distances)


@pytest.mark.parametrize(("model", "grid"), ON_DISTANCES)
def test_a_sweep_scores_distances_as_distances(model, grid):
    best = cv.sweep(D, [(model, grid), (by_density, {})], score_on="input", random_state=0).best
    assert best.scores["silhouette"] == close(metrics.silhouette_score(X, labels))


@pytest.mark.parametrize(("model", "grid"), [*ON_DISTANCES, (by_density, {})])
def test_a_part_of_the_distances_is_square(model, grid):
    assert cv.stability(D, model, grid, n_resamples=3, random_state=0)["stability"] == [1]


def test_a_sweep_of_affinities_is_scored_on_rows_or_distances():
    model, grid = SpectralClustering(affinity="precomputed"), {"n_clusters": [3]}
    for rows in X, D:
        best = cv.sweep(np.exp(-D), model, grid, score_on=rows, random_state=0).best
        assert best.scores["silhouette"] == close(metrics.silhouette_score(X, labels))


def test_a_part_of_a_graph_is_square():
    graph = kneighbors_graph(X, 30, mode="distance")
    model = DBSCAN(3, metric="precomputed")
    assert cv.stability(graph, model, n_resamples=3, random_state=0)["stability"] == [1]


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_square_table_keeps_its_columns(form):
    def by_first_column(rows):
        assert rows.shape[1] == len(X)
        return csr_array(rows)[:, [0]].toarray().ravel() > 6

    rows = form(np.tile(X, len(X) // 2))
    assert cv.stability(rows, by_first_column, n_resamples=2)["stability"] == [1]


@pytest.mark.filterwarnings("ignore:the number of connected components")
@pytest.mark.parametrize("form", [lambda graph: graph.tocoo(), lambda graph: graph.toarray()])
def test_stability_takes_the_same_part_of_a_connectivity_matrix(form):
    graph = form(kneighbors_graph(X, 10))
    sources = [
        (AgglomerativeClustering(connectivity=graph), {"n_clusters": [3]}),
        (AgglomerativeClustering(3), {"connectivity": [graph, None]}),
    ]
    assert cv.stability(X, sources, n_resamples=2)["stability"].tolist() == [1, 1, 1]


def test_stability_says_why_no_part_could_be_fitted():
    table = cv.stability(X, AgglomerativeClustering(), {"n_clusters": [len(X) - 1]}, n_resamples=2)
    assert np.isnan(table["stability"][0])
    assert "cannot be made of" in table["error"][0]


def test_stability_of_many_clusters_takes_no_table_of_all_their_pairs():
    rows = np.arange(200_000.0)[:, None]
    table = cv.stability(rows, lambda rows: rows[:, 0] // 2, n_resamples=1)
    assert table["stability"] == [1]
    assert set(table["clusters"][0].values()) == {1}


def test_a_graph_of_neighbours_is_scored_on_its_rows_and_by_their_metric():
    graph = KNeighborsTransformer(n_neighbors=20, metric="manhattan")
    model = make_pipeline(StandardScaler(), graph, DBSCAN(0.7, metric="precomputed"))
    for score_on, rows in [(None, scale(X)), ("input", X)]:
        best = cv.sweep(X, model, score_on=score_on).best
        expected = metrics.silhouette_score(rows, best.labels, metric="manhattan")
        assert best.scores["silhouette"] == close(expected)


def test_a_sweep_knows_the_metric_by_the_name_that_trees_give_it():
    best = cv.sweep(X, HDBSCAN(metric="infinity", copy=True)).best
    expected = metrics.silhouette_score(X, best.labels, metric="chebyshev")
    assert best.scores["silhouette"] == close(expected)


@pytest.mark.parametrize("model", [LINKAGE, make_pipeline(LINKAGE)])
def test_a_scorer_takes_distances_as_its_clusterer_does(model):
    assert cv.make_scorer("silhouette")(model, D) == close(metrics.silhouette_score(X, labels))


def test_a_scorer_refuses_affinities():
    with pytest.raises(ValueError, match="affinities"):
        cv.make_scorer("silhouette")(SpectralClustering(3, affinity="precomputed"), np.exp(-D))


def test_the_gap_refuses_distances():
    with pytest.raises(ValueError, match="precomputed"):
        cv.gap_statistic(D, LINKAGE)


@pytest.mark.parametrize(
    ("criterion", "model", "keywords"),
    [
        (cv.gap_statistic, KMeans(), {"n_references": 5}),
        (cv.cross_validate_mixtures, GaussianMixture(), {"n_splits": 3}),
    ],
)
def test_a_criterion_measures_the_rows_that_the_clusterer_sees(criterion, model, keywords):
    pipeline = make_pipeline(StandardScaler(), model)
    even, uneven = (
        criterion(X * [1, stretch], pipeline, range(1, 6), random_state=0, **keywords)
        for stretch in (1, 1024)
    )
    assert uneven.n_clusters == 3
    assert repr(uneven) == repr(even)


@pytest.mark.parametrize(
    ("function", "rows", "model", "grid"),
    [
        (cv.sweep, D, HDBSCAN(metric="precomputed", copy=False), {"min_samples": [3, 9]}),
        (cv.sweep, X, KMeans(copy_x=False), None),
        (cv.sweep, X, make_pipeline(StandardScaler(copy=False), KMeans()), None),
        (cv.gap_statistic, X, make_pipeline(StandardScaler(copy=False), KMeans()), [2, 3]),
    ],
)
def test_no_fit_works_in_place(function, rows, model, grid):
    given = rows.copy()
    function(given, model, grid)
    assert np.array_equal(given, rows)


def test_a_tree_is_shared_only_by_candidates_that_see_the_same_rows():
    model = make_pipeline(FeatureAgglomeration(), AgglomerativeClustering(3))
    found = cv.sweep(X, model, {"featureagglomeration__n_clusters": [1, 2]})
    for count, candidate in enumerate(found.candidates, 1):
        expected = model.set_params(featureagglomeration__n_clusters=count).fit_predict(X)
        assert metrics.adjusted_rand_score(candidate.labels, expected) == 1


def test_steps_with_a_lambda_differ_by_the_middle_of_a_long_array():
    step, units = FunctionTransformer(lambda rows, w: rows * w), np.eye(1200)[600:602]
    grid = {"functiontransformer__kw_args": [{"w": unit} for unit in units]}
    across, down = cv.sweep(np.tile(X, 600), make_pipeline(step, KMeans(2)), grid).candidates
    assert metrics.adjusted_rand_score(across.labels, labels == 1) == 1
    assert metrics.adjusted_rand_score(down.labels, labels == 2) == 1


def test_a_partial_function_keeps_its_seed():
    function = partial(lambda rows, random_state: labels + random_state, random_state=7)
    assert cv.sweep(X, function).best.labels.min() == 7


def test_memberships_with_nan_are_a_failed_fit():
    with pytest.raises(ValueError, match="memberships contain NaN"):
        cv.sweep(X, lambda rows: np.where(rows[:, :1] > 6, np.nan, np.eye(3)[labels]))


def test_rows_may_be_lists_of_words():
    documents = [[f"topic {label}"] * (1 + at % 4) for at, label in enumerate(labels)]
    model = make_pipeline(TfidfVectorizer(analyzer=list), KMeans(3))
    assert cv.sweep(documents, model, {}).best.scores["silhouette"] == close(1)
    assert cv.stability(documents, model, {}, n_resamples=2)["stability"] == [1]


def test_fuzzy_c_means_refuses_columns_in_another_order():
    frame = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        cv.FuzzyCMeans(3).fit(frame).predict(frame[["b", "a"]])
