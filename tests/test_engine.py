"""The tile engine, on every kernel and metric, through the silhouette and Dunn's index."""

import clusval_rs as cv
import numpy as np
import pytest
from plain import common, crisp
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import metrics
from support import blobs, close

BINARY = ("jaccard", "dice", "sokalsneath", "rogerstanimoto", "russellrao", "yule")
METRICS = [
    *[(name, {}) for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine")],
    *[(name, {}) for name in ("correlation", "canberra", "braycurtis", "hamming", *BINARY)],
    *[("minkowski", {"p": p}) for p in (1.5, 2.7, 3)],
]


def check(X, labels, D, rel=1e-9, **kwds):
    widths = crisp.silhouette_samples(D, labels, "precomputed")
    assert cv.silhouette_samples(X, labels, **kwds) == close(widths, abs=rel)
    dunn = crisp.dunn(D, labels, metric="precomputed")
    assert cv.dunn_score(X, labels, **kwds) == close(dunn)
    together = cv.score(X, labels, ["silhouette", "dunn"], **kwds)
    assert list(together.values()) == close([widths.mean(), dunn], abs=rel)


def with_distances(X, labels, metric, kwds):
    X = np.abs(X) if metric == "braycurtis" else X
    D = squareform(pdist(X != 0 if metric in BINARY else X, metric, **kwds))
    # SciPy has 0/0 between empty rows for some metrics.
    D[np.isnan(D)] = 0
    return X, labels, D


@pytest.mark.parametrize(("metric", "kwds"), METRICS)
@pytest.mark.parametrize("p", [3, 21])
def test_native_metrics(path, metric, kwds, p):
    X, labels = blobs(437, p, 5)
    if metric in ("hamming", *BINARY):
        X = (X > 0.5).astype(float)
    check(*with_distances(X, labels, metric, kwds), metric=metric, **kwds)


@pytest.mark.parametrize(
    ("n", "p", "k"),
    [(3, 1, 2), (9, 8, 2), (193, 9, 60), (700, 1, 3), (1201, 130, 11), (211, 301, 4)],
)
def test_shapes(path, n, p, k):
    X, labels = blobs(n, p, k)
    check(X, labels, cdist(X, X))


@pytest.mark.parametrize("metric", ["hamming", *BINARY])
@pytest.mark.parametrize("p", [1, 63, 64, 65, 300])
def test_sets_of_any_width(kernel, metric, p):
    rng = np.random.default_rng(p)
    X, labels = rng.random((215, p)) < rng.random(p), rng.integers(3, size=215)
    X[:3], X[3:6], X[6:30] = False, True, X[30]
    D = with_distances(X, labels, metric, {})[2]
    widths = crisp.silhouette_samples(D, labels, "precomputed")
    assert cv.silhouette_samples(X, labels, metric=metric) == close(widths, abs=1e-12)
    tree = cv.minimum_spanning_tree(X, metric=metric)
    assert np.sort(tree.weights) == close(linkage(squareform(D), "single")[:, 2])


@pytest.mark.parametrize(("metric", "kwds"), METRICS)
def test_sparse_rows_with_frequent_and_rare_features(path, metric, kwds):
    rng = np.random.default_rng(0)
    shares = rng.permutation(1 / np.arange(1, 701))
    X = rng.normal(size=(233, 700)) * (rng.random((233, 700)) < shares)
    X[200:] = X[:33]
    X, labels, D = with_distances(X, rng.integers(3, size=233), metric, kwds)
    if metric != "russellrao":
        D[range(33), range(200, 233)] = D[range(200, 233), range(33)] = 0
    rows = sparse.csr_array(X)
    check(rows, labels, D, metric=metric, **kwds)
    tree = cv.minimum_spanning_tree(rows, metric=metric, **kwds)
    assert np.sort(tree.weights) == close(linkage(squareform(D), "single")[:, 2])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", BINARY)
def test_neighbours_among_equal_sets(route, metric, form):
    rng = np.random.default_rng(0)
    X, labels = rng.poisson(0.3, (300, 5)).astype(float), rng.integers(3, size=300)
    # In the order of the coordinates, ties go as they do in a precomputed matrix.
    X = X[np.lexsort(X.T[::-1])]
    D, names = with_distances(X, labels, metric, {})[2], ["connectivity", "wcnn", "modularity"]
    expected = cv.score(D.round(9), labels, names, metric="precomputed")
    assert cv.score(form(X), labels, names, metric=metric) == close(expected)


def with_gaps(X):
    """A fifth of the values missing, but for the first feature's."""
    X = np.array(X)
    X[:, 1:][np.random.default_rng(0).random(X[:, 1:].shape) < 0.2] = np.nan
    return X


def over_shared_features(X):
    return np.sqrt(X.shape[1] * np.nanmean((X[:, None] - X) ** 2, axis=2))


@pytest.mark.parametrize("p", [1, 5, 70])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32])
def test_missing_values(path, p, form):
    X, labels = blobs(437, p, 5)
    X = form(with_gaps(X))
    D = over_shared_features(X.astype(float))
    assert np.allclose(D, metrics.pairwise.nan_euclidean_distances(X.astype(float)), atol=1e-6)
    check(X, labels, D, metric="nan_euclidean")


def test_missing_values_keep_ties_far_from_the_origin():
    rng = np.random.default_rng(0)
    X, labels = with_gaps(1.0 * rng.integers(4, size=(200, 12))), rng.integers(3, size=200)
    D = over_shared_features(X)
    names = ["silhouette", "dunn_mst", "dunn_rng", "c_index", "tau", "connectivity"]
    expected = cv.score(D, labels, names, metric="precomputed")
    assert cv.score(X + 1e9, labels, names, metric="nan_euclidean") == close(expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("marker", [None, np.nan, -999, 0])
def test_any_marker_of_missing_values_far_from_the_origin(form, marker):
    X, labels = blobs(200, 6, 3)
    X = 1e9 + (X if marker is None else with_gaps(X))
    expected = metrics.silhouette_score(over_shared_features(X), labels, metric="precomputed")
    keywords = {} if marker is None else {"missing_values": marker}
    marked = form(X if marker is None else np.where(np.isnan(X), marker, X))
    found = cv.silhouette_score(marked, labels, metric="nan_euclidean", **keywords)
    assert found == close(expected)


@pytest.mark.parametrize(("metric", "name"), [("mahalanobis", "VI"), ("seuclidean", "V")])
def test_a_keyword_of_none_is_left_out(metric, name):
    X, labels = blobs(768, 3, 3)
    expected = metrics.silhouette_score(squareform(pdist(X, metric)), labels, metric="precomputed")
    assert cv.silhouette_score(X, labels, metric=metric, **{name: None}) == close(expected)


@pytest.mark.parametrize("squared", [False, True])
def test_the_keyword_squared_far_from_the_origin(squared):
    X, labels = blobs(200, 6, 3)
    D = squareform(pdist(X + 1e9)) ** (1 + squared)
    expected = metrics.silhouette_score(D, labels, metric="precomputed")
    assert cv.silhouette_score(X + 1e9, labels, squared=squared) == close(expected)


@pytest.mark.parametrize("name", ["silhouette", "dunn", "c_index", "connectivity", "valley"])
def test_rows_without_a_shared_value_are_refused(name):
    X, labels = blobs(300, 2, 3)
    X[7, 0] = X[250, 1] = np.nan
    with pytest.raises(ValueError, match="rows 7 and 250 of X have no feature"):
        cv.score(X, labels, name, metric="nan_euclidean")
    labels[7] = -1
    assert np.isfinite(cv.score(X, labels, name, metric="nan_euclidean", noise="drop")[name])
    X[9, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 9, column 1"):
        cv.score(X, labels, name, metric="nan_euclidean")


def test_haversine(path):
    X, labels = blobs(300, 2, 4)
    check(X / 9, labels, metrics.pairwise.haversine_distances(X / 9), metric="haversine")


def test_haversine_keeps_its_digits_at_every_length(kernel):
    angles = np.r_[0, np.geomspace(1e-12, 1, 60), np.linspace(1, 3, 60)]
    picture = cv.vat(np.c_[0 * angles, angles], metric="haversine")
    lengths = picture.matrix()[picture.order.argsort()][:, picture.order.argsort()]
    assert lengths[0] == close(angles, rel=1e-14, abs=0)


@pytest.mark.parametrize("form", [np.asarray, squareform, np.asfortranarray, sparse.csr_array])
def test_precomputed(route, form):
    X, labels = blobs(437, 3, 5)
    X[7] = X[3]
    check(form(cdist(X, X)), labels, cdist(X, X), metric="precomputed")


@pytest.mark.parametrize(("metric", "kwds"), METRICS)
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array])
def test_sparse(route, metric, kwds, form):
    X, labels = blobs(230, 40, 4)
    X[np.abs(X) < 3] = 0
    X[5] = X[4]
    X, labels, D = with_distances(X, labels, metric, kwds)
    if metric != "russellrao":
        D[4, 5] = D[5, 4] = 0
    check(form(X), labels, D, metric=metric, **kwds)


@pytest.mark.parametrize(
    ("metric", "kwds"),
    [
        *[(name, {}) for name in ("seuclidean", "mahalanobis", "braycurtis")],
        ("seuclidean", {"V": [1, 20, 0.1]}),
        ("mahalanobis", {"VI": [[2, 1, 0], [0, 3, -1], [0, -1, 1]]}),
        ("mahalanobis", {"VI": np.diag([1.0, 0, 2])}),
        *[("minkowski", {"p": p, "w": [1, 2, 3]}) for p in (0.5, 2, 3)],
        *[(name, {"w": [0.1, 0, 30]}) for name in ("minkowski", "euclidean")],
        *[(name, {"w": [1, 2, 3]}) for name in ("cityblock", "cosine", "canberra", "braycurtis")],
        (lambda a, b, power: np.abs(a - b).sum() ** power, {"power": 0.5}),
    ],
)
def test_other_metrics_go_by_blocks(metric, kwds):
    X, labels = blobs(400, 3, 4)
    check(X, labels, squareform(pdist(X, metric, **kwds)), metric=metric, **kwds)


@pytest.mark.parametrize("p", [4, 11])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("metric", "kwds"),
    [
        *[(name, {}) for name in ("euclidean", "minkowski", "cityblock", "chebyshev")],
        *[(name, {}) for name in ("cosine", "correlation", "braycurtis")],
        *[("minkowski", {"p": p}) for p in (1, 1.5, 3, np.inf)],
    ],
)
def test_weights_for_the_features(metric, kwds, form, p):
    X, labels = blobs(130, p, 4)
    X, kwds = abs(X), kwds | {"w": np.r_[0, np.geomspace(0.1, 30, p - 1)]}
    check(form(X), labels, squareform(pdist(X, metric, **kwds)), metric=metric, **kwds)


@pytest.mark.parametrize("exponent", [1, 3])
def test_weighted_ties_stay_ties(path, exponent):
    rng = np.random.default_rng(exponent)
    X, labels = rng.integers(9, size=(260, 3)) + 1e9, rng.integers(3, size=260)
    kwds = {"metric": "minkowski", "p": exponent, "w": 1 + rng.random(3)}
    D = squareform(pdist(X, **kwds))
    names = ["silhouette", "dunn_rng", "c_index", "connectivity", "baker_hubert_gamma"]
    expected = cv.score(D, labels, names, metric="precomputed")
    assert cv.score(X, labels, names, **kwds) == close(expected)


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_weighted_powers_keep_their_range(scale):
    (X, labels), kwds = blobs(80, 3, 4), {"metric": "minkowski", "p": 9, "w": [1, 2, 3]}
    assert cv.score(X * scale, labels, "dunn", **kwds) == close(cv.score(X, labels, "dunn", **kwds))


@pytest.mark.parametrize(
    ("w", "message"),
    [
        ([1, 1, 0], "row 7 of X is constant"),
        ([1, 1], "each of the 3 features"),
        *[(w, "w must be finite") for w in ([1, -1, 1], [1, np.nan, 1], [0, 0, 0])],
    ],
)
def test_bad_weights_under_the_correlation(w, message):
    X, labels = blobs(40, 3, 4)
    X[7, :2] = 0.1
    with pytest.raises(ValueError, match=message):
        cv.silhouette_score(X, labels, metric="correlation", w=w)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_whitening_keeps_digits_and_copies(metric):
    X, labels = blobs(203, 19, 4)
    X = X * np.geomspace(1e-3, 1e3, 19) + 1e6
    X[labels < 2] = X[0]
    widths = crisp.silhouette_samples(squareform(pdist(X, metric)), labels, "precomputed")
    assert cv.silhouette_samples(X, labels, metric=metric) == close(widths, abs=1e-9)
    assert cv.silhouette_score(X, labels, metric=metric) == close(widths.mean())


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_the_spread_of_single_precision_is_estimated_in_double(metric):
    X, labels = blobs(6000, 3, 4)
    X = (X * [1, 1e-3, 1] + [0, 1234.56, 0]).astype(np.float32)
    expected = cv.silhouette_score(X.astype(float), labels, metric=metric)
    assert cv.silhouette_score(X, labels, metric=metric) == close(expected, 1e-6)


def test_a_constant_feature_adds_nothing_when_standardised():
    X, labels = blobs(60, 3, 4)
    found = cv.silhouette_score(np.c_[X, np.ones(60)], labels, metric="seuclidean")
    assert found == close(crisp.silhouette(X / X.std(axis=0), labels))


@pytest.mark.parametrize("p", [1, 3, 11])
@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
@pytest.mark.parametrize("gap", [0, 1e11])
def test_whitened_ties_stay_ties(path, metric, p, gap):
    rng = np.random.default_rng(p)
    X, labels = rng.integers(4, size=(260, p)).astype(float), rng.integers(3, size=260)
    X[::3, -1] += gap
    root = np.tril(rng.random((p, p))) * (metric == "mahalanobis") + np.diag(1 + rng.random(p))
    VI = root @ root.T
    kwds = {"metric": metric} | (
        {"VI": VI} if metric == "mahalanobis" else {"V": 1 / VI.diagonal()}
    )
    D = squareform(pdist(X, **kwds))
    names = ["silhouette", "dunn", "dunn_mst", "dunn_rng", "c_index", "connectivity", "wcnn"]
    # Across the gap, distances differ only in their last digits.
    names += [] if gap else ["baker_hubert_gamma"]
    assert cv.score(X, labels, names, **kwds) == close(
        cv.score(D, labels, names, metric="precomputed")
    )
    for graph in cv.minimum_spanning_tree, cv.relative_neighborhood_graph:
        found, expected = graph(X, **kwds), graph(D, metric="precomputed")
        assert np.array_equal(found.edges, expected.edges)
        assert found.weights == close(expected.weights, 1e-13)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["canberra", "braycurtis", *BINARY])
def test_ties_among_counts_stay_ties(route, metric, form):
    rng = np.random.default_rng(0)
    X, labels = rng.poisson(0.4, (150, 11)).astype(float), rng.integers(3, size=150)
    X[:5] = 0
    # On paper these are fractions with small denominators.
    D = with_distances(X, labels, metric, {})[2].round(9)
    names = ["baker_hubert_gamma", "c_index", "silhouette"]
    expected = cv.score(D, labels, names, metric="precomputed")
    assert cv.score(form(X), labels, names, metric=metric) == close(expected, 1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "jaccard"])
def test_sparse_copies_score_as_dense_ones(route, metric):
    rng = np.random.default_rng(0)
    X = np.zeros((260, 40))
    X[np.arange(260)[:, None], rng.geometric(0.6, (260, 2)) + np.array([0, 20])] = 1
    X[:6], labels = 0, rng.integers(3, size=260)
    X[:, 0] = metric != "cosine"
    names = ["dunn", "dunn_mst", "dunn_rng", "c_index", "tau", "dbcv", "connectivity", "valley"]
    expected = cv.score(X, labels, names, metric=metric)
    assert cv.score(sparse.csr_array(X), labels, names, metric=metric) == close(expected)
    for graph in (cv.minimum_spanning_tree, cv.relative_neighborhood_graph):
        found = graph(sparse.csr_array(X), metric=metric)
        assert np.array_equal(found.edges, graph(X, metric=metric).edges)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_without_a_common_feature_tie_under_bray_curtis(form):
    rng = np.random.default_rng(0)
    X = rng.random((40, 200)) * (np.arange(200) % 40 == np.arange(40)[:, None])
    assert set(cv.minimum_spanning_tree(form(X), metric="braycurtis").weights) == {1}


def test_stored_zeros_change_nothing():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        S, labels = sparse.csr_array(1.0 * (rng.random((60, 30)) < 0.04)), rng.integers(3, size=60)
        S.data[::4], stored = 0, S.nnz
        expected = cv.dbcv_score(S.toarray(), labels, metric="rogerstanimoto")
        assert cv.dbcv_score(S, labels, metric="rogerstanimoto") == close(expected)
        assert S.nnz == stored


def test_the_cosine_silhouette_of_nearly_parallel_sparse_rows(route):
    rng = np.random.default_rng(0)
    X, labels = rng.random((90, 50)) * (rng.random((90, 50)) < 0.1), rng.integers(3, size=90)
    X[:, 0] = 1e6
    D = squareform(pdist(X / np.linalg.norm(X, axis=1, keepdims=True), "sqeuclidean"))
    found = cv.silhouette_samples(sparse.csr_array(X), labels, metric="cosine")
    assert found == close(crisp.silhouette_samples(D, labels, "precomputed"), abs=1e-9)


def test_a_function_gets_the_earlier_row_first():
    def lopsided(a, b):
        return np.abs(a - b).sum() * (1.001 if a[0] < b[0] else 1)

    X, labels = blobs(90, 3, 3)
    X[:4] = X[50:54]
    D, names = pdist(X, lopsided), ["silhouette", "dunn_mst", "dunn_rng", "tau", "connectivity"]
    expected = cv.score(D, labels, names, metric="precomputed")
    assert cv.score(X, labels, names, metric=lopsided) == close(expected, 1e-12)
    for graph in cv.minimum_spanning_tree, cv.relative_neighborhood_graph:
        assert np.array_equal(graph(X, metric=lopsided).edges, graph(D, metric="precomputed").edges)


def test_no_end_of_an_edge_blocks_it():
    # SciPy computes this one on sparse rows, and its rounding depends on which row comes first.
    X, w = blobs(100, 9, 4)[0], np.linspace(0.3, 1.7, 9)
    D = cdist(X, X, "correlation", w=w)
    assert not np.array_equal(D, D.T)
    found = cv.relative_neighborhood_graph(sparse.csr_array(X), metric="correlation", w=w)
    expected = cv.relative_neighborhood_graph(squareform(D, checks=False), metric="precomputed")
    assert np.array_equal(found.edges, expected.edges)


def test_an_error_in_a_metric_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        cv.silhouette_score(*blobs(20, 2, 2), metric=lambda a, b: 1 / 0)
    with pytest.raises(ValueError, match="the metric gave nan"):
        cv.dunn_score(*blobs(20, 2, 2), metric=lambda a, b: np.nan)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_zero_row_is_at_cosine_distance_one(route, form):
    X, labels = blobs(120, 12, 3)
    X[[3, 50, 51]] = 0
    check(form(X), labels, common.distances(X, "cosine"), metric="cosine")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_zero_row_is_no_distance_from_its_weight(route, form):
    (X, labels), weights = blobs(120, 12, 3), 1 + np.arange(120) % 3
    X[[3, 50, 52]] = 0
    widths = cv.silhouette_samples(form(X), labels, metric="cosine", sample_weight=weights)
    D = common.distances(X, "cosine")
    assert widths == close(
        cv.silhouette_samples(D, labels, metric="precomputed", sample_weight=weights)
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "sqeuclidean"])
@pytest.mark.parametrize("p", [2, 48, 768])
def test_float32_far_from_the_origin(path, metric, p):
    X, labels = blobs(420, p, 4)
    X = (X + np.where(labels < 2, 3e3, -3e3)[:, None]).astype(np.float32)
    X[10:20] = np.nextafter(X[10], np.float32(np.inf))
    expected = cv.score(X.astype(float), labels, ["silhouette", "dunn"], metric=metric)
    assert cv.score(X, labels, ["silhouette", "dunn"], metric=metric) == close(expected, 1e-5)


def test_tight_clusters_far_apart_do_not_cancel(path):
    X, labels = blobs(500, 20, 4)
    X += np.where(labels < 2, 0, 1e8)[:, None]
    check(X, labels, cdist(X, X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_large_minkowski_exponents_do_not_overflow(form):
    X, labels = blobs(60, 3, 3)
    expected = metrics.silhouette_score(X, labels, metric="minkowski", p=80)
    for scale in (1e-9, 1e9):
        assert cv.silhouette_score(form(X * scale), labels, metric="minkowski", p=80) == close(
            expected
        )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_minkowski_exponent_that_would_overflow_is_refused(form):
    X, labels = blobs(60, 4, 3)
    with pytest.raises(ValueError, match="distances in 4 features could pass 1e140"):
        cv.dunn_score(form(X), labels, metric="minkowski", p=0.001)


@pytest.mark.parametrize("exponent", [0.5, 3, 50])
def test_copies_tie_under_minkowski(path, exponent):
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(150, 4))[rng.integers(150, size=300)], np.arange(300) % 3
    expected = crisp.tau(cdist(X, X, "minkowski", p=exponent), labels, "precomputed")
    assert cv.score(X, labels, "tau", metric="minkowski", p=exponent)["tau"] == close(expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_clusters_of_one_direction_have_no_silhouette(route, form):
    X = np.outer(np.random.default_rng(0).uniform(0.1, 9, 90), [0.3, 1.7, 0.9])
    assert not cv.silhouette_samples(form(X), np.arange(90) % 3, metric="cosine").any()


@pytest.mark.parametrize(("n", "p"), [(3000, 2), (1500, 24)])
def test_the_same_bits_for_any_number_of_threads(n, p):
    X, labels = blobs(n, p, 7)
    labelings = [labels, labels // 2]
    for names in ("all", "silhouette"):
        one, two = (cv.score_many(X, labelings, names, n_jobs=jobs) for jobs in (1, 2))
        assert {name: one[name].tobytes() for name in one} == {
            name: two[name].tobytes() for name in two
        }


@pytest.mark.parametrize("noise", ["cluster", "drop"])
@pytest.mark.parametrize("n", [30, 611])
def test_many_labelings_equal_each_alone(path, noise, n):
    X, labels = blobs(n, 10, 6)
    rng = np.random.default_rng(0)
    labelings = [labels, labels // 2, labels - 1, rng.integers(0, 9, n), rng.integers(0, n // 3, n)]
    settings = {"noise": noise, "sample_weight": rng.integers(0, 4, n)}
    many = cv.score_many(X, labelings, ["silhouette", "dunn"], **settings)
    assert many["silhouette"] == close([cv.silhouette_score(X, y, **settings) for y in labelings])
    assert many["dunn"].tolist() == [cv.dunn_score(X, y, **settings) for y in labelings]


def test_many_labelings_of_a_square_matrix():
    X, labels = blobs(430, 3, 9, spread=2)
    labelings = [labels % k for k in range(2, 10)]
    found = cv.score_many(cdist(X, X), labelings, "silhouette", metric="precomputed")
    assert found["silhouette"] == close([metrics.silhouette_score(X, y) for y in labelings])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        ["mcclain_rao", "point_biserial"],
        ["hubert_gamma", "normalized_hubert_gamma", "silhouette", "cs"],
        ["silhouette", "medoid_silhouette", "cvnn_compactness"],
        ["mcclain_rao", "cop"],
    ],
)
def test_many_labelings_share_their_sums(route, names, weighted):
    X, labels = blobs(611, 10, 6, spread=1)
    rng = np.random.default_rng(0)
    labelings = [labels - 1, labels, labels // 2, rng.integers(0, 9, 611), np.arange(611) // 3]
    settings = {"noise": "drop", "sample_weight": rng.integers(1, 4, 611) if weighted else None}
    many = cv.score_many(X, labelings, names, **settings)
    for at, y in enumerate(labelings):
        alone = cv.score(X, y, names, **settings)
        assert {name: many[name][at] for name in names} == close(dict(alone))


@pytest.mark.parametrize("form", ["points", "square", "condensed"])
def test_sampling_picks_the_rows_of_scikit_learn(form):
    X, labels = blobs(300, 3, 4)
    expected = metrics.silhouette_score(X, labels, sample_size=90, random_state=3)
    data = {"points": X, "square": cdist(X, X), "condensed": pdist(X)}[form]
    metric = "euclidean" if form == "points" else "precomputed"
    assert cv.silhouette_score(
        data, labels, metric=metric, sample_size=90, random_state=3
    ) == close(expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_without_a_common_feature_tie_under_the_cosine(path, form):
    rng = np.random.default_rng(0)
    X, labels = rng.random((150, 90)) * (rng.random((150, 90)) < 0.06), np.arange(150) % 3
    # Two features for each row make sure of no other ties.
    X[np.arange(150), labels * 30 + np.arange(150) % 29] = rng.random(150)
    X[np.arange(150), rng.integers(0, 90, 150)] += rng.random(150)
    D, names = cdist(X, X, "cosine"), ["baker_hubert_gamma", "g_plus", "tau"]
    assert (D == 1).mean() > 0.4
    expected = cv.score(D * (1 - np.eye(150)), labels, names, metric="precomputed")
    assert cv.score(form(X), labels, names, metric="cosine") == close(expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "chebyshev", "hamming"])
def test_sparse_copies_and_empty_rows_are_like_dense_ones(route, metric):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(60, 12)) * (rng.random((60, 12)) < 0.8) * (np.arange(60) > 0)[:, None]
    rows = np.r_[np.arange(60), rng.integers(0, 3, 150)]
    X, labels, names = values[rows], rows % 4, ["dunn", "dunn_rng", "modularity", "wcnn", "valley"]
    expected = cv.score(X, labels, names, metric=metric)
    assert cv.score(sparse.csr_array(X), labels, names, metric=metric) == close(expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_counts_keep_nearly_all_their_ties_under_the_cosine(form):
    X, labels = np.random.default_rng(0).poisson(0.4, (200, 30)), np.arange(200) % 3
    products = X @ X.T
    # Equal fractions of whole numbers round alike.
    D = 1 - np.sqrt(products**2 / np.outer(products.diagonal(), products.diagonal()))
    expected = cv.baker_hubert_gamma_score(D, labels, metric="precomputed")
    # A rare tie falls on both sides of a step of the rounding.
    found = cv.baker_hubert_gamma_score(form(X), labels, metric="cosine")
    assert found == close(expected, abs=1e-6)


@pytest.mark.parametrize("p", [9, 300])
def test_sparse_correlation_of_rows_from_nearly_empty_to_full(route, p):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(160, p)) + rng.choice([0, 5, 1e4], (160, 1))
    X[:, 2:] *= rng.random((160, p - 2)) < rng.choice([0.05, 0.5, 0.99, 1], (160, 1))
    X[150:155], X[155:] = X[:5], X[5:10] + 1e-3 * rng.normal(size=(5, p)) * (X[5:10] != 0)
    labels, D = np.arange(160) % 5, squareform(pdist(X, "correlation"))
    check(sparse.csr_array(X), labels, D, metric="correlation")
    trees = [
        cv.minimum_spanning_tree(rows, metric="correlation") for rows in (X, sparse.csr_array(X))
    ]
    assert np.sort(trees[1].weights) == close(np.sort(trees[0].weights), 1e-6, abs=1e-28)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize("p", [5, 20, 70])
def test_rounding_does_not_part_a_row_from_its_multiples(route, form, metric, p):
    (X, labels), rng = blobs(200, p, 3, spread=1), np.random.default_rng(p)
    X[:, 3:] *= rng.random((200, p - 3)) < 0.6
    rows = np.r_[np.arange(200), rng.integers(0, 60, 150)]
    scaled, names = form(X[rows] * rng.uniform(0.1, 9, (350, 1))), ["dbcv", "valley"]
    expected = cv.score(X[rows], labels[rows], names, metric=metric)
    assert cv.score(scaled, labels[rows], names, metric=metric) == close(expected)
    assert np.count_nonzero(cv.minimum_spanning_tree(scaled, metric=metric).weights) == 199


@pytest.mark.parametrize("value", [0, 3])
def test_a_constant_sparse_row_has_no_correlation(value):
    X = sparse.csr_array([[1, 0, 2], [0, 1, 0], [value] * 3, [4, 0, 0]])
    with pytest.raises(ValueError, match="row 2 of X is constant"):
        cv.silhouette_score(X, [0, 0, 1, 1], metric="correlation")


def test_the_largest_diameter_need_not_be_in_the_cluster_of_the_largest_radius():
    lopsided, even = np.r_[np.zeros(50), 10], np.linspace(20, 31, 50)
    X, labels = np.r_[lopsided, even][:, None], np.repeat([0, 1], [51, 50])
    assert cv.score_many(X, [labels] * 5, "dunn")["dunn"] == close([10 / 11] * 5)
