"""Every crisp index against plain NumPy, and against published values."""

import itertools

import clusval_rs as cv
import numpy as np
import pandas as pd
import pytest
from plain import crisp, sequence, shape, valleys
from reference import export_data
from scipy.spatial.distance import cdist
from sklearn import datasets, metrics
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph
from support import LINE, LINE_LABELS, blobs, close, memberships_of, reference

ALONE = [entry for entry in cv.catalog("crisp") if not entry.relative]


def plain(name, X, labels, **options):
    if name.startswith("cdbw_"):
        return shape.cdbw_terms(X, labels)[name.removeprefix("cdbw_")]
    module = next(module for module in (crisp, shape, valleys) if hasattr(module, name))
    return getattr(module, name)(X, labels, **options)


def with_ties(n, p, k):
    X, labels = blobs(n, p, k, seed=1)
    X, first = np.unique(np.round(X * 1.5), axis=0, return_index=True)
    order = np.random.default_rng(0).permutation(len(X))
    return X[order], labels[first][order]


CASES = {
    "plane": blobs(130, 2, 4),
    "line": blobs(60, 1, 3),
    "wide": blobs(210, 13, 3, spread=0.8),
    "tiny clusters": blobs(70, 3, 24),
    "ties": with_ties(150, 3, 4),
}
EXPECTED = {}


@pytest.mark.parametrize("case", CASES)
def test_every_index_equals_its_definition(path, case):
    X, labels = CASES[case]
    if case not in EXPECTED:
        EXPECTED[case] = {entry.name: plain(entry.name, X, labels) for entry in ALONE}
    scores = cv.score(X, labels, "all")
    assert {name: scores[name] for name in EXPECTED[case]} == close(EXPECTED[case])
    assert set(scores.reasons) == {name for name, value in scores.items() if np.isnan(value)}


@pytest.mark.parametrize("entry", ALONE, ids=lambda entry: entry.name)
def test_an_index_alone_equals_itself_among_all(entry):
    X, labels = CASES["wide"]
    expected = cv.score(X, labels, "all")[entry.name]
    assert cv.score(X, labels, entry.name)[entry.name] == close(expected)
    if function := getattr(cv, f"{entry.name}_score", None):
        assert function(X, labels) == close(expected)


@pytest.mark.parametrize("metric", ["cityblock", "cosine", "canberra", "braycurtis"])
def test_other_metrics(metric):
    X, labels = blobs(90, 4, 3)
    scores = cv.score(X, labels, "all", metric=metric)
    for entry in ALONE:
        if entry.metrics == "euclidean":
            assert "Euclidean" in scores.reasons[entry.name]
        elif entry.name != "valley":
            assert scores[entry.name] == close(plain(entry.name, X, labels, metric=metric)), (
                entry.name
            )
    with pytest.raises(ValueError, match=r"davies_bouldin: .* Euclidean"):
        cv.score(X, labels, "davies_bouldin", metric=metric)


def test_precomputed_equals_the_points():
    X, labels = CASES["plane"]
    names = [entry.name for entry in ALONE if entry.metrics == "any" and entry.name != "valley"]
    scores = cv.score(cdist(X, X), labels, names, metric="precomputed", dimension=2)
    assert scores == close(cv.score(X, labels, names))


def test_indices_that_compare_clusterings():
    X, _ = blobs(150, 3, 4)
    labelings = [KMeans(k, random_state=0).fit_predict(X) for k in (2, 3, 5, 4, 7)]
    scores = cv.score_many(X, labelings, "all")
    alpha = crisp.sd_separation(X, labelings[-1])
    expected = {
        "sd": [crisp.sd(X, labels, alpha) for labels in labelings],
        "cvnn": [shape.cvnn(X, labels, labelings) for labels in labelings],
        "recommendation": valleys.recommendation(X, labelings),
        **{
            name: getattr(sequence, name)(X, labelings)
            for name in ("hartigan", "krzanowski_lai", "frey")
        },
    }
    assert set(expected) == {entry.name for entry in cv.catalog("crisp") if entry.relative}
    for name, values in expected.items():
        assert scores[name] == close(values), name
    assert "6 clusters" in scores.reasons["hartigan"][2]
    assert pd.DataFrame(scores).shape == (5, len(cv.catalog("crisp")))
    assert cv.sd_score(X, labelings[0], alpha=alpha) == close(expected["sd"][0])
    with pytest.raises(cv.UndefinedIndexError, match="alpha="):
        cv.sd_score(X, labelings[0])


@pytest.mark.parametrize("case", ["wide", "tiny clusters"])
def test_the_grid_of_dunn(case):
    for kinds in itertools.product(crisp.SEPARATIONS, crisp.DIAMETERS):
        X, labels = (values[:200] for values in CASES[case])
        if kinds[0] == "single" or kinds[1] in ("complete", "average"):
            value = cv.dunn_score(X, labels, separation=kinds[0], diameter=kinds[1])
            assert value == close(crisp.dunn(X, labels, *kinds)), kinds


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("davies_bouldin", {"q": 2, "p": 1}),
        ("davies_bouldin", {"q": 0.5, "p": 3.5}),
        ("s_dbw", {"weight": 0.3}),
        ("cdbw", {"n_representatives": 3}),
        ("dbcv", {"dimension": 5}),
        ("wcnn", {"n_neighbors": 500}),
        ("modularity", {"resolution": 0.5, "n_neighbors": 4}),
        ("dunn_owa", {"numerator": "mean", "denominator": "smax:2"}),
        ("dunn_owa", {"numerator": "min", "denominator": "max"}),
    ],
)
def test_options(name, options):
    X, labels = CASES["plane"]
    assert cv.score(X, labels, name, **options)[name] == close(plain(name, X, labels, **options))


@pytest.mark.parametrize("name", ["iris", "wine"])
def test_published_values(kernel, name):
    X, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    scores, from_r = cv.score(X, labels, "all"), reference("r_values")[name]
    tied = {entry.name for entry in ALONE if entry.compares_distances and name == "iris"}
    for values in (reference("values")[name], from_r["clusterCrit"], from_r["fpc"]):
        expected = {index: value for index, value in values["crisp"].items() if index not in tied}
        assert {index: scores[index] for index in expected} == close(expected)
        for kinds, value in values["dunn_general"].items():
            separation, diameter = kinds.split("/")
            assert cv.dunn_score(X, labels, separation=separation, diameter=diameter) == close(
                value
            )


@pytest.mark.parametrize(("far", "light"), [(1e7, 1e-20), (1e20, 1e-100), (3, 0.1)])
@pytest.mark.parametrize(("n", "p"), [(200, 3), (9000, 11)])
def test_outliers_of_little_weight_do_not_round_the_means(far, light, n, p):
    X, labels = blobs(n, p, 3)
    weights = np.where(np.arange(n) < 2 * n // 5, light, 1 + np.arange(n) % 7)
    X[weights == light] += far
    parts = [(X[labels == name], weights[labels == name]) for name in range(3)]
    expected = sum((w @ (C - np.average(C, 0, w)) ** 2).sum() for C, w in parts)
    assert cv.score(X, labels, "within_ss", sample_weight=weights)["within_ss"] == close(expected)


def test_dtwclust_on_wine():
    (X, labels), from_r = export_data.load("wine_unit_spread"), reference("dtwclust_values")
    U, centers = memberships_of(X, labels)
    assert cv.score(X, labels, list(from_r["crisp"])) == close(from_r["crisp"])
    assert cv.score_fuzzy(X, U, list(from_r["fuzzy"]), centers=centers) == close(from_r["fuzzy"])


def test_the_simplified_silhouette_that_r_publishes_for_iris():
    X, _ = datasets.load_iris(return_X_y=True)
    labels = KMeans(3, n_init=20, random_state=0).fit_predict(X)
    [found] = cv.score(X, labels, "simplified_silhouette").values()
    # From the vignette of the Silhouette package.
    assert found == close(0.6663856, abs=5e-8)


def test_nbclust_on_ward():
    X, _ = datasets.load_iris(return_X_y=True)
    scores = cv.score_many(X, [export_data.ward(X, k) for k in range(2, 8)], "all")
    for name in ("krzanowski_lai", "hartigan", "within_ss"):
        assert scores[name][:5] == close(reference("values")["iris_ward_nbclust"][name], abs=1e-4)


def test_fpc_and_nbclust_on_wine():
    (X, classes), from_r = export_data.load("wine"), reference("r_values")
    cuts = [export_data.ward(X, k) for k in range(2, 8)]
    nbclust = from_r["wine"]["NbClust"]
    for expected, labelings in [
        (nbclust["crisp"], cuts[:5]),
        (nbclust["sequence"], cuts),
        (from_r["wine"]["fpc"]["cvnn"], [classes, cuts[3]]),
    ]:
        scores = cv.score_many(X, labelings, "all")
        for name, values in expected.items():
            assert scores[name][: len(values)] == close(values, abs=1e-4), name
    squared = cv.score_many(X, cuts[:5], "davies_bouldin", q=2)["davies_bouldin"]
    assert squared == close(nbclust["davies_bouldin_q2"], abs=1e-4)
    criterion = cv.score(X, cuts[0], "cubic_clustering_criterion")["cubic_clustering_criterion"]
    assert criterion == close(nbclust["cubic_clustering_criterion_k2"], abs=1e-4)
    scores = cv.score(*export_data.load("wine_unit_spread"), "all")
    for term, value in from_r["wine_unit_spread"]["fpc"]["cdbw"].items():
        assert scores["cdbw" if term == "cdbw" else f"cdbw_{term}"] == close(value), term


@pytest.mark.parametrize("name", ["silhouette", "calinski_harabasz", "davies_bouldin"])
def test_scikit_learn_agrees_on_digits(kernel, name):
    X, labels = datasets.load_digits(return_X_y=True)
    expected = getattr(metrics, f"{name}_score")(X, labels)
    assert getattr(cv, f"{name}_score")(X, labels) == close(expected)
    assert getattr(cv, f"{name}_score")(X.astype(np.float32), labels) == close(expected, 1e-5)


@pytest.mark.parametrize("k", [2, 9])
@pytest.mark.parametrize("step", [1e-9, 2.0])
def test_ranks_are_exact_with_ties(route, k, step):
    X, labels = blobs(330 if k == 2 else 500, 3, k)
    X = np.round(X / step) * step
    for name in ("c_index", "baker_hubert_gamma", "g_plus"):
        assert cv.score(X, labels, name)[name] == close(plain(name, X, labels), 1e-12), name


@pytest.mark.parametrize("k", [2, 10, 400])
@pytest.mark.parametrize(("p", "step"), [(2, 1e-9), (2, 1), (20, 1e-9), (20, 4)])
def test_the_c_index_from_a_sample_of_the_pairs(kernel, k, p, step):
    X, labels = blobs(1100, p, k, spread=1)
    X = np.round(X / step) * step
    assert cv.c_index_score(X, labels) == close(plain("c_index", X, labels), 1e-11)


def test_gamma_where_a_single_row_makes_the_sides_overlap():
    X, labels = blobs(700, 3, 3, spread=100)
    for row in (5, 300):
        moved = np.where(np.arange(700) == row, (labels + 1) % 3, labels)
        expected = plain("baker_hubert_gamma", X, moved)
        assert cv.baker_hubert_gamma_score(X, moved) == close(expected, 1e-12)


RANKS = ["c_index", "baker_hubert_gamma", "g_plus", "tau"]


@pytest.mark.parametrize("step", [1e-9, 0.5, 4])
@pytest.mark.parametrize("k", [2, 9])
def test_weighted_ranks_are_those_of_repeated_rows(route, k, step):
    X, labels = blobs(260, 3, k)
    X, labels = np.round(X / step) * step, np.minimum(labels + np.arange(260) % 2, k - 1)
    weights = np.random.default_rng(k).choice([0, 1, 1, 2, 7], 260)
    expected = cv.score(X.repeat(weights, axis=0), labels.repeat(weights), RANKS)
    assert cv.score(X, labels, RANKS, sample_weight=weights) == close(expected, 1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("distinct", [2, 3, 25])
def test_ranks_of_copies_that_lie_in_several_clusters(route, metric, distinct):
    rng = np.random.default_rng(distinct)
    X = rng.normal(size=(distinct, 3))[picks := rng.integers(distinct, size=300)]
    labels = (picks + (rng.random(300) < 0.2)) % 3
    distances = cdist(X, X, metric) * (picks[:, None] != picks)
    expected = cv.score(distances, labels, RANKS, metric="precomputed")
    assert cv.score(X, labels, RANKS, metric=metric) == close(expected)


def test_ranks_take_huge_weights_without_repeating_the_rows():
    X, labels = blobs(40, 3, 3, spread=1)
    weights = np.random.default_rng(0).integers(1, 10**8, 40)
    rows, columns = np.triu_indices(40)
    distances = np.linalg.norm(X[rows] - X[columns], axis=1)
    counts = weights[rows] * (weights[columns] - (rows == columns)) / (1 + (rows == columns))
    within = counts * (labels[rows] == labels[columns])
    between, signs = counts - within, np.sign(distances - distances[:, None])

    def first(order):
        room = within.sum() - (counts[order].cumsum() - counts[order])
        return distances[order] @ np.clip(room, 0, counts[order])

    least, most = first(distances.argsort()), first(distances.argsort()[::-1])
    assert cv.score(X, labels, RANKS[:2], sample_weight=weights) == close(
        {
            "c_index": (within @ distances - least) / (most - least),
            "baker_hubert_gamma": within @ signs @ between / (within @ abs(signs) @ between),
        }
    )
    with pytest.raises(ValueError, match="sample_weight must sum to at most 4e9"):
        cv.score(X, labels, "c_index", sample_weight=10 * weights)


def test_ranks_of_separated_clusters_and_their_limit():
    X, labels = blobs(1500, 5, 3, spread=100)
    assert cv.score(X, labels, ["c_index", "baker_hubert_gamma"]) == {
        "c_index": 0,
        "baker_hubert_gamma": 1,
    }
    with pytest.raises(ValueError, match="at most 100000 rows"):
        cv.baker_hubert_gamma_score(*blobs(100_001, 2, 3))


@pytest.mark.parametrize("p", [131, 290])
def test_matrices_that_threads_share(kernel, p):
    X, labels = blobs(900, p, 11, spread=0.2)
    names = ["log_det_ratio", "trace_wib", "trace_cov_w"]
    assert cv.score(X, labels, names) == close({name: plain(name, X, labels) for name in names})


def test_clusters_that_threads_share():
    X, labels = blobs(400, 3, 3, spread=1)
    names = ["cdbw", "s_dbw"]
    weighted = cv.score(X, labels, names, sample_weight=np.full(400, 100))
    assert cv.score(np.tile(X, (100, 1)), np.tile(labels, 100), names) == close(weighted)


def test_s_dbw_is_finite_in_16_dimensions():
    X, labels = blobs(400, 16, 4, spread=20)
    assert cv.s_dbw_score(X, labels) == close(crisp.sd_scatter(X, labels))


def test_a_given_graph_replaces_the_search():
    X, labels = CASES["plane"]
    names = ["connectivity", "wcnn", "dunn_owa", "cvnn_separation", "modularity", "conductance"]
    graph = kneighbors_graph(X, 8, mode="distance", include_self=True)
    assert cv.score(X * 0, labels, names, neighbors=graph) == close(
        cv.score(X, labels, names, n_neighbors=7)
    )
    with pytest.raises(ValueError, match=r"neighbors has shape \(5, 130\)"):
        cv.score(X, labels, "wcnn", neighbors=graph[:5])


def test_one_row_too_few_makes_the_scatter_singular():
    rng, labels = np.random.default_rng(0), np.arange(152) % 3
    for X in rng.normal(size=(60, 152, 150)):
        with pytest.warns(cv.UndefinedIndexWarning, match="singular"):
            cv.score(X, labels, "det_ratio")


@pytest.mark.parametrize("p", [2, 12])
def test_describe_names_the_first_of_equally_near_clusters(p, route):
    rng = np.random.default_rng(0)
    X, labels = rng.integers(0, 2 + 20 // p, (600, p)), rng.integers(0, 40, 600)
    D = cdist(X, X)
    gaps = np.array([[D[labels == a][:, labels == b].min() for b in range(40)] for a in range(40)])
    np.fill_diagonal(gaps, np.inf)
    assert cv.describe(X, labels)["nearest"].tolist() == gaps.argmin(axis=1).tolist()


def test_describe():
    X, labels = CASES["plane"]
    table = pd.DataFrame(cv.describe(X, np.array(list("dcba"))[labels])).set_index("cluster")
    D, widths = cdist(X, X), metrics.silhouette_samples(X, labels)
    for code, name in enumerate("dcba"):
        own = labels == code
        outside = np.where(own, np.inf, D[own].min(axis=0))
        row = table.loc[name].to_dict()
        assert row.pop("nearest") == "dcba"[labels[outside.argmin()]]
        assert row == close(
            {
                "size": own.sum(),
                "scatter": crisp.radii(X[own]).mean(),
                "diameter": D[own][:, own].max(),
                "gap": outside.min(),
                "silhouette": widths[own].mean(),
                "negative_share": (widths[own] < 0).mean(),
            }
        )


def test_labels_stay_text_in_html():
    page = cv.describe(LINE, np.array(["<b>", "$x$"])[LINE_LABELS])._repr_html_()
    assert "&lt;b&gt;" in page
    assert "$x$" not in page


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(ValueError, match=r"unknown index 'Silhuette'.* 'silhouette'"):
        cv.score(LINE, LINE_LABELS, "Silhuette")
    with pytest.raises(ValueError, match="use score_fuzzy"):
        cv.score(LINE, LINE_LABELS, "xie_beni")
