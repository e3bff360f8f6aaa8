"""Inputs that span several blocks, panels and sheets, against the definitions."""

import clusval_rs as cv
import numpy as np
import pandas as pd
import pytest
from clusval_rs import _clusval_rs as core
from plain import crisp, fuzzy, graphs, shape
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform
from support import blobs, close, memberships_of

WIDTHS = [1, 6, 7, 8, 9, 17, 41]


def neighbor_data(kind):
    p = {"narrow": 3, "single": 300}.get(kind, 12)
    X, labels = blobs(700, p, 5, spread=40 if kind == "separated" else 0.5)
    labels[::7] = labels[0]
    if kind == "tied":
        # A lattice, on which the last neighbour nearly always ties.
        X = np.unique(np.round(X / 1.5), axis=0)
    return X.astype(np.float32 if kind == "single" else float), labels[: len(X)]


@pytest.mark.parametrize("kind", ["narrow", "overlapping", "separated", "tied", "single"])
@pytest.mark.parametrize("count", [1, 25, 129, 400])
def test_neighbours(path, kind, count):
    X, labels = neighbor_data(kind)
    found = cv.score(X, labels, ["connectivity", "modularity"], n_neighbors=count)
    assert found["connectivity"] == close(shape.connectivity(X, labels, count))
    assert found["modularity"] == close(shape.modularity(X, labels, count))


def test_neighbours_in_the_long_blocks_of_sparse_rows():
    X, labels = blobs(9500, 3, 5, spread=1)
    found = cv.score(csr_array(np.c_[X, np.zeros((9500, 500))]), labels, "connectivity", n_jobs=1)
    assert found == close(cv.score(X, labels, "connectivity"))


@pytest.mark.parametrize("numerator", ["min", "max", "mean", "smin:5", "smax:40"])
def test_ordered_averages_of_neighbours(numerator):
    X, labels = blobs(1300, 3, 5, spread=1)
    options = {"numerator": numerator, "denominator": "smax:3"}
    found = cv.score(X, labels, "dunn_owa", **options)["dunn_owa"]
    assert found == close(shape.dunn_owa(X, labels, **options))


def test_a_given_graph_whose_lists_grow_longer():
    X, labels = blobs(1300, 3, 5, spread=1)
    D = cdist(X, X)
    places = D.argsort(axis=1).argsort(axis=1)
    listed = (places > 0) & (places <= np.arange(1300)[:, None] // 50)
    found = cv.score(X, labels, ["connectivity", "modularity"], neighbors=csr_array(D * listed))
    same, joined = labels[:, None] == labels, listed | listed.T
    degrees = joined.sum(axis=1)
    surplus = joined - np.outer(degrees, degrees) / degrees.sum()
    assert found["modularity"] == close(surplus[same].sum() / degrees.sum())
    assert found["connectivity"] == close((1 / places[listed & ~same]).sum())


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "cosine", "sqeuclidean"])
def test_neighbours_prune_under_other_metrics(metric):
    X, labels = blobs(900, 10, 6, spread=8)
    X, labels = X / 50, labels + 6 * (X[:, 0] % 1 < 0.3)
    expected = shape.connectivity(X, labels, metric=metric)
    assert cv.score(X, labels, "connectivity", metric=metric)["connectivity"] == close(expected)


NORMS = [
    *[(metric, {}) for metric in ("cityblock", "chebyshev")],
    *[("minkowski", {"p": p}) for p in (0.6, 1.2, 1.5, 3, 5)],
    *[("minkowski", {"p": p, "w": np.logspace(1, -1, 10)}) for p in (1, 1.5, 5)],
    ("seuclidean", {"V": np.logspace(-1, 1, 10)}),
]


@pytest.mark.parametrize("p", [1, 2, 5, 8, 10])
@pytest.mark.parametrize(
    ("metric", "keywords", "stray"),
    [("mahalanobis", {}, 0)] + [(*norm, stray) for norm in NORMS for stray in (0, 1e4, 1e12)],
)
def test_searches_in_few_features_under_other_metrics(metric, keywords, stray, p):
    X, labels = blobs(500, p, 3, spread=1)
    X[0, 0] += stray
    keywords = {name: value if name == "p" else value[:p] for name, value in keywords.items()}
    D, names = squareform(pdist(X, metric, **keywords)), ["connectivity", "dunn", "dunn_mst"]
    plain = [shape.connectivity, crisp.dunn, crisp.dunn_mst]
    expected = [index(D, labels, metric="precomputed") for index in plain]
    found = cv.score(X, labels, names, metric=metric, **keywords)
    assert list(found.values()) == close(expected, abs=0)


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "minkowski", "seuclidean", "gower"])
@pytest.mark.parametrize("p", [2, 6])
def test_ties_in_few_features_go_alike_with_small_leaves_and_with_tiles(metric, p):
    X, labels = blobs(900, p, 3, spread=1)
    X, keywords = np.round(2 * X) / 10, {"p": 3} if metric == "minkowski" else {}

    def results():
        tree = cv.minimum_spanning_tree(X, metric=metric, **keywords).edges.tolist()
        return tree, cv.score(X, labels, ["connectivity", "valley"], metric=metric, **keywords)

    found = results()
    core.force(route="plain")
    assert results() == (found[0], close(found[1]))


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("p", [1, 2, 3, 7, 12])
@pytest.mark.parametrize(("step", "origin"), [(1, 0), (1e4, -3e4), (1e9, 0), (1, 1e15), (0.5, 0)])
def test_ties_between_few_levels_go_by_the_coordinates(metric, p, step, origin):
    rng = np.random.default_rng(p)
    levels, labels = np.r_[np.full(p - 1, 2 if p > 3 else 9), 30], rng.integers(3, size=800)
    X = origin + step * rng.integers(levels, size=(800, p)).astype(float)
    X[:, 1 : p - 3] = X[0, 0]
    expected = shape.connectivity(X, labels, metric=metric)
    assert cv.score(X, labels, "connectivity", metric=metric)["connectivity"] == close(expected)


def thin_rows(kind, n=5000):
    """Many features that fill few dimensions."""
    rng = np.random.default_rng(0)
    plane = rng.random((n, 2))
    return {
        "turned": plane @ rng.normal(size=(2, 21)) + 1e-4 * rng.random((n, 21)),
        "single": (plane @ rng.normal(size=(2, 48))).astype(np.float32),
        "one-hot": np.c_[np.eye(11)[rng.integers(11, size=n)], plane[:, 0] * 9],
        "whole": np.round(plane * 99) @ rng.integers(1, 4, size=(2, 9)),
    }[kind], (plane[:, 0] * 3).astype(int)


@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        *[(kind, "euclidean") for kind in ("turned", "single", "one-hot", "whole")],
        *[("turned", metric) for metric in ("chebyshev", "cosine", "seuclidean")],
        ("whole", "cityblock"),
    ],
)
def test_searches_in_many_features_that_fill_few_dimensions(kind, metric):
    X, labels = thin_rows(kind)
    rows, names = X.astype(float), ["connectivity", "dunn"]
    expected = [index(rows, labels, metric=metric) for index in (shape.connectivity, crisp.dunn)]
    assert list(cv.score(X, labels, names, metric=metric).values()) == close(expected, 1e-6)
    found = cv.minimum_spanning_tree(X, metric=metric)
    assert np.sort(found.weights) == close(linkage(rows, "single", metric)[:, 2])
    core.force(route="plain")
    assert np.array_equal(found.edges, cv.minimum_spanning_tree(X, metric=metric).edges)


@pytest.mark.parametrize("p", [1, 3, 6, 10])
@pytest.mark.parametrize("levels", [2, 7, 300])
def test_searches_among_numbers_and_categories(p, levels):
    X, labels = blobs(700, p, 3, spread=1)
    kinds = np.random.default_rng(p).integers(levels, size=(700, 2))
    frame = pd.DataFrame(X).assign(a=pd.Categorical(kinds[:, 0]), b=kinds[:, 1].astype(str))
    gaps = pdist(X / np.ptp(X, axis=0), "cityblock") + 2 * pdist(kinds, "hamming")
    D, names = squareform(gaps / (p + 2)), ["connectivity", "dunn", "dunn_mst"]
    plain = [shape.connectivity, crisp.dunn, crisp.dunn_mst]
    expected = [index(D, labels, metric="precomputed") for index in plain]
    assert list(cv.score(frame, labels, names, metric="gower").values()) == close(expected)


@pytest.mark.parametrize("faint", [1e-2, 1e-5, 1e-7])
@pytest.mark.parametrize("weighted", [False, True])
def test_gamma_where_distances_crowd_between_categories(faint, weighted):
    rng = np.random.default_rng(0)
    X = np.c_[np.eye(4)[rng.integers(0, 4, 600)] * [1, 1, 1, 1.001], faint * rng.random(600)]
    labels, weights = rng.integers(0, 3, 600), 1 + weighted * rng.integers(0, 2, 600)
    found = cv.score(X, labels, "baker_hubert_gamma", sample_weight=weights if weighted else None)
    expected = crisp.baker_hubert_gamma(X.repeat(weights, 0), labels.repeat(weights))
    assert found["baker_hubert_gamma"] == close(expected, abs=0)


def reachability_data(kind, p):
    X, labels = blobs(480, p, 2, spread=0.5)
    labels[::9] = 2 + np.arange(54) % 3
    if kind == "clumps":
        X += 3 * X[np.arange(480) % 40]
    if kind == "near_copies":
        # Their powers are out of range in any one scale.
        X[0], X[18] = 0, 0
        X[18, 0], labels[18] = 1e-60, labels[0]
    return np.round(X / 2) if kind == "tied" else X, labels


@pytest.mark.parametrize("kind", ["plain", "clumps", "near_copies", "tied"])
@pytest.mark.parametrize("p", [9, 50, 70])
def test_reachability_trees(kind, p):
    X, labels = reachability_data(kind, p)
    expected = shape.dbcv_clusters(X, labels)
    for route in ("auto", "plain", "fast"):
        core.force(route=route)
        assert cv.dbcv_score(X, labels, per_cluster=True)[1] == close(expected)


@pytest.mark.parametrize("shares", [[1, 1], [20, 1, 1], [1, 6, 1, 6, 1], [1] * 5])
def test_gaps_between_large_clusters(route, shares):
    X = blobs(700, 12, 3, spread=1)[0]
    labels = np.resize(np.repeat(np.arange(len(shares)), shares), 700)
    assert cv.dunn_score(X, labels) == close(crisp.dunn(X, labels))
    gaps = [cdist(X[labels == c], X[labels != c]).min() for c in range(len(shares))]
    assert cv.describe(X, labels)["gap"] == close(gaps)


@pytest.mark.parametrize("names", [["dunn"], ["dunn", "silhouette"]])
@pytest.mark.parametrize(
    ("metric", "form"),
    [
        ("euclidean", np.float32),
        ("euclidean", np.sign),
        ("cosine", np.asarray),
        ("cosine", lambda X: np.maximum(X - np.quantile(X, 0.9, axis=1, keepdims=True), 0)),
        ("hamming", np.sign),
    ],
)
@pytest.mark.parametrize("spread", [0.2, 30])
def test_extremes_of_many_labelings(route, spread, metric, form, names):
    X, labels = blobs(600, 50, 6, spread=spread)
    X, at = form(X), np.arange(600)
    labelings = [labels % 2, labels % 3, labels, labels + 6 * (at % 13), at // 2, (at == 7) * 1]
    labelings.append(np.where(at % 9, labels, -1))
    D, expected = cdist(X, X, metric), []
    for own in labelings:
        kept, same = np.outer(own >= 0, own >= 0), own[:, None] == own
        expected.append(D[kept & ~same].min() / D[kept & same].max())
    found = cv.score_many(X, labelings, names, metric=metric, noise="drop")
    assert found["dunn"] == close(expected)


@pytest.mark.parametrize("whole", [False, True])
def test_a_dense_gabriel_graph(kernel, whole):
    X = np.random.default_rng(0).normal(size=(250, 24))
    X = np.round(X) if whole else X
    edges = cv.gabriel_graph(X).edges.tolist()
    assert list(map(tuple, edges)) == graphs.gabriel(cdist(X, X, "sqeuclidean"))
    assert len(edges) > 250**2 / 8


def test_a_large_dense_gabriel_graph_is_the_same_without_the_table():
    X = np.random.default_rng(0).normal(size=(2100, 11))
    edges = cv.gabriel_graph(X).edges
    core.force(route="plain")
    assert np.array_equal(edges, cv.gabriel_graph(X).edges)


@pytest.mark.parametrize("filled", [2, 7])
def test_graphs_whose_algorithm_a_trial_chooses(filled):
    rng = np.random.default_rng(0)
    X = rng.random((2300, filled)) @ rng.normal(size=(filled, 7))
    labels, names = np.arange(2300) < 100, ["dunn_rng", "dunn_gabriel"]
    edges, scores = cv.relative_neighborhood_graph(X).edges, cv.score(X, labels, names)
    core.force(route="plain")
    assert np.array_equal(edges, cv.relative_neighborhood_graph(X).edges)
    assert scores == cv.score(X, labels, names)


@pytest.mark.parametrize("k", [2, 9, 200])
@pytest.mark.parametrize("name", ["cs", "medoid_silhouette", "cvnn_compactness"])
def test_passes_within_clusters(name, k):
    X, labels = blobs(700, 11, k)
    expected = getattr(crisp, name, getattr(shape, name, None))(X, labels)
    assert cv.score(X, labels, name)[name] == close(expected)
    assert cv.score(X, labels, [name, "mcclain_rao", "dunn"])[name] == close(expected)


@pytest.mark.parametrize("whole", [False, True])
def test_representatives_among_long_rows(route, whole):
    X, labels = blobs(1200, 30, 3, spread=0.5)
    X = X * np.geomspace(3, 0.1, 30)
    X = np.round(X) if whole else X
    assert cv.cdbw_score(X, labels) == close(shape.cdbw(X, labels), abs=0)


@pytest.mark.parametrize("p", WIDTHS)
def test_scatter_matrices(kernel, p):
    X, labels = blobs(2700, p, 3)
    found = cv.score(X, labels, ["log_det_ratio", "scott_symons"])
    assert found == close({name: getattr(crisp, name)(X, labels) for name in found})


@pytest.mark.parametrize("p", WIDTHS)
@pytest.mark.parametrize("k", [2, 7, 8, 17])
def test_fuzzy_sums(kernel, p, k):
    X, labels = blobs(1400, p, k)
    U = memberships_of(X, labels)[0]
    found = cv.score_fuzzy(X, U, ["xie_beni", "pbmf", "partition_density"], m=1.7, radius="auto")
    assert found["xie_beni"] == close(fuzzy.xie_beni(X, U, m=1.7))
    assert found["pbmf"] == close(fuzzy.pbmf(X, U, m=1.7))
    assert found["partition_density"] == close(
        fuzzy.partition_density(X, U, m=1.7, radius="auto"), abs=0
    )


@pytest.mark.parametrize("spread", [10, 1e3, 1e7])
def test_the_fuzzy_objective_of_tight_clusters_does_not_cancel(spread):
    X, labels = blobs(300, 3, 4, spread=spread)
    U = np.eye(4)[labels]
    assert cv.xie_beni_score(X, U) == close(fuzzy.xie_beni(X, U), rel=1e-11, abs=0)


@pytest.mark.parametrize("p", WIDTHS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_layout_gives_the_same_bits(p, dtype):
    X, labels = blobs(2301, p, 3)
    X, names = X.astype(dtype), ["davies_bouldin", "scott_symons", "cdbw"]
    for other in (np.asfortranarray(X), np.c_[X, X][:, :p], np.repeat(X, 2, axis=1)[:, ::2]):
        assert cv.score(other, labels, names) == cv.score(X, labels, names)


@pytest.mark.parametrize("p", [33, 64, 259])
@pytest.mark.parametrize("k", [2, 150])
@pytest.mark.parametrize(
    ("dtype", "offset"), [(np.float32, 0), (np.float64, 0), (np.float64, 2**30)]
)
def test_means_of_wide_rows(kernel, p, k, dtype, offset):
    X, labels = blobs(1301, p, k)
    X, names = np.round(X * 256) / 256, ["calinski_harabasz", "davies_bouldin"]
    labels[k::9] = -1
    found = cv.score((X + offset).astype(dtype), labels, names, noise="drop")
    kept = labels >= 0
    assert found == close({name: getattr(crisp, name)(X[kept], labels[kept]) for name in names})


@pytest.mark.parametrize("form", [np.asarray, np.sign, csr_array])
def test_labelings_whose_sums_are_too_many_to_hold(form):
    rng = np.random.default_rng(0)
    X, weights = form(blobs(3333, 130, 4, spread=0.1)[0]), rng.integers(1, 4, 3333)
    labelings = [rng.integers(-(k % 2), k, 3333) for k in (2, 3, *range(222, 252))]
    names = ["silhouette", "mcclain_rao", "normalized_hubert_gamma", "dunn"]
    options = {"noise": "drop", "sample_weight": weights}
    names = names[:2] + names[3:] if form is csr_array else names
    found = cv.score_many(X, labelings, names, **options)
    for at in (0, 1, 2, 31):
        alone = cv.score(X, labelings[at], names, **options)
        assert {name: found[name][at] for name in names} == close(alone)


def test_medoids_that_nearly_tie_in_single_precision():
    rng = np.random.default_rng(0)
    X, labels = 1e-3 * rng.normal(size=(1200, 30)), np.arange(1200) // 4
    X[:, 0] = np.tile([0, 1, 2, 3], 300)
    X = (X + 1.2 * rng.normal(size=(300, 30))[labels]).astype(np.float32)
    expected = crisp.medoid_silhouette(X.astype(float), labels)
    assert cv.score(X, labels, "medoid_silhouette")["medoid_silhouette"] == close(expected)


@pytest.mark.parametrize("n", [1100, 6200], ids=["in rounds", "as a wave"])
def test_clusters_that_span_blocks_or_end_with_one(n):
    X = np.random.default_rng(0).normal(size=(n, 3))
    labels = np.searchsorted([5, 192, 700, 703, n - 100], np.arange(n), "right")
    parts = [X[labels == cluster] for cluster in range(6)]
    sums = np.transpose([cdist(X, part).sum(axis=1) for part in parts])
    sizes, is_own = np.bincount(labels), labels[:, None] == np.arange(6)
    own, nearest = sums[is_own] / (sizes[labels] - 1), np.where(is_own, np.inf, sums / sizes).min(1)
    widths = (nearest - own) / np.maximum(own, nearest)
    pairs = sizes @ (sizes - 1)
    ratio = sums[is_own].sum() / pairs / (sums[~is_own].sum() / (n * (n - 1) - pairs))
    found = cv.score(X, labels, ["silhouette", "mcclain_rao"])
    assert found == close({"silhouette": widths.mean(), "mcclain_rao": ratio})


def test_long_lists_whose_sample_misleads():
    # In the matrix's order every fifth row is sampled, and those are too few to fill a list.
    X, labels = blobs(800, 12, 3, spread=0.5)
    X[::5] *= 1e-3
    D = squareform(pdist(X))
    found = cv.score(D, labels, "connectivity", metric="precomputed", n_neighbors=160)
    assert found["connectivity"] == close(shape.connectivity(X, labels, 160))
