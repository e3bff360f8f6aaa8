"""`sweep` and `select`."""

import pickle

import clusval_rs as cv
import numpy as np
import pandas as pd
import pytest
from clusval_rs import _clusval_rs as core
from clusval_rs._metrics import as_input
from clusval_rs.selection import _scoring
from scipy.sparse import coo_matrix, csr_array
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import zscore
from sklearn import datasets, metrics
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, normalize, scale
from support import blobs, close

CENTERS = [[0, 0], [11, 1], [1, 12], [13, 12]]
X, TRUTH = datasets.make_blobs([150, 90, 60, 100], centers=CENTERS, random_state=0)
KS = {"n_clusters": range(2, 9)}
LABELINGS = {f"k{k}": KMeans(k, random_state=0).fit_predict(X) for k in range(2, 9)}


def test_the_default_sweep():
    result = cv.sweep(X, random_state=0)
    best, table = result.best, pd.DataFrame(result.table)
    assert (best.n_clusters, best.params, best.index, result.has_structure) == (
        4,
        {"n_clusters": 4},
        2,
        True,
    )
    assert np.array_equal(best.estimator.predict(X), best.labels)
    for name in (
        "silhouette",
        "calinski_harabasz",
        "davies_bouldin",
        "dunn",
        "r_squared",
        "rmsstd",
        "vote",
    ):
        assert result.picks[name] is best, name
    assert table["silhouette"].tolist() == close(
        [metrics.silhouette_score(X, c.labels) for c in result.candidates]
    )
    assert [c.index for c in result.ranking] == np.argsort(-table["recommendation"]).tolist()
    assert "Runner-up" in repr(result)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_every_row_is_one_fit_and_one_seed_reproduces_all():
    one, two = (
        cv.sweep(X, KMeans(init="random"), KS, runs=3, random_state=1, n_jobs=jobs)
        for jobs in (1, 2)
    )
    assert len(one.candidates) == 21
    assert pd.DataFrame(one.table).equals(pd.DataFrame(two.table))
    for candidate in one.candidates[::5]:
        refit = KMeans(init="random", random_state=candidate.seed, **candidate.params)
        assert np.array_equal(refit.fit_predict(X), candidate.labels)
    assert one.picks["davies_bouldin"].index == np.argmin(one.table["davies_bouldin"])


def test_a_knee_can_be_at_two_clusters():
    rows = X[TRUTH % 3 == 0]
    assert cv.sweep(rows, grid=KS, by="r_squared", random_state=0).best.n_clusters == 2


def test_the_plateau_skips_the_trivial_ranges():
    result = cv.sweep(X, DBSCAN(), {"eps": np.geomspace(0.001, 3000, 80)}, by="plateau")
    four = [c.index for c in result.candidates if c.n_clusters == 4 and c.noise_fraction < 0.5]
    assert abs(result.best.index - np.mean(four)) <= 1
    assert result.table["error"][[0, -1]].tolist() == ["only noise", "a single cluster"]


def test_select_takes_any_collection_with_its_parameters():
    frame = pd.DataFrame(LABELINGS).astype(str)
    assert [cv.select(X, given).best.name for given in (LABELINGS, frame, frame.to_numpy().T)] == [
        "k4",
        "k4",
        2,
    ]
    steps = [LABELINGS[f"k{k}"] for k in (2, 3, 3, 5, 5, 5, 6)]
    result = cv.select(X, steps, params={"resolution": np.linspace(0.1, 0.7, 7)})
    assert result.picks["plateau"].params == close({"resolution": 0.5})
    assert cv.select(cdist(X, X), LABELINGS, metric="precomputed").best.name == "k4"


def test_constraints_and_rules():
    assert {c.n_clusters for c in cv.select(X, LABELINGS, n_clusters=(5, 7)).ranking} == {5, 6, 7}
    assert cv.select(X, LABELINGS, min_cluster_size=70).best.n_clusters < 4
    noisy = np.where(np.arange(400) < 40, -1, TRUTH)
    assert cv.select(X, [noisy, TRUTH // 2], max_noise=0.05).best.index == 1
    assert cv.select(X, [noisy]).best.n_clusters == 4
    values = cv.score_many(X, LABELINGS, "mcclain_rao")["mcclain_rao"]
    assert cv.select(X, LABELINGS, by="mcclain_rao").best.index == values.argmin()
    for keywords, message in [
        ({"n_clusters": 20}, "meets the constraints"),
        ({"by": "silhuette"}, "silhouette"),
        ({"by": "plateau"}, "picks none"),
    ]:
        with pytest.raises(ValueError, match=message):
            cv.select(X, LABELINGS, **keywords)


def test_the_vote():
    result = cv.select(X, LABELINGS, by="vote")
    assert result.best.n_clusters == 4
    assert {"hartigan", "krzanowski_lai", "pbm"} <= set(result.votes[4])
    assert sum(bar.get_height() for bar in result.plot_votes().patches) == sum(
        map(len, result.votes.values())
    )
    aliases = cv.select(X, LABELINGS, by="vote", indices=["marriott", "ksq_det_w"])
    assert list(aliases.votes.values()) == [["marriott"]]


def test_a_failing_candidate_says_why_and_the_rest_go_on():
    def cluster(rows, k):
        return KMeans(k, random_state=0).fit_predict(rows)[: None if 12 // (k - 3) != 6 else 9]

    errors = cv.sweep(X, cluster, {"k": [1, 3, 4, 5]}).table["error"]
    assert errors[0] == "a single cluster"
    assert errors[1].startswith("ZeroDivisionError")
    assert errors[2] is None
    assert "has 9 entries but X has 400 rows" in errors[3]


def test_several_algorithms_on_moons():
    rows, truth = datasets.make_moons(400, noise=0.05, random_state=0)
    result = cv.sweep(rows, [(KMeans(), KS), (DBSCAN(), {"eps": [0.05, 0.1, 0.2]})], random_state=0)
    assert cv.adjusted_rand_score(truth, result.best.labels) > 0.95
    assert result.picks["silhouette"].name == "KMeans"


def test_a_lopsided_split_is_found():
    rows, truth = datasets.make_blobs([950, 50], centers=[[0, 0], [20, 0]], random_state=0)
    assert cv.adjusted_rand_score(truth, cv.sweep(rows, grid=KS, random_state=0).best.labels) == 1


def test_a_pipeline_is_scored_where_the_clusterer_was_and_its_steps_run_once():
    rows, calls = X * [1, 1000], []
    counter = FunctionTransformer(lambda values: calls.append(1) or values)
    result = cv.sweep(
        rows,
        make_pipeline(counter, StandardScaler(), KMeans()),
        {"kmeans__n_clusters": [2, 4, 6]},
        runs=2,
    )
    assert len(calls) == 1
    assert result.best.scores["silhouette"] == close(
        metrics.silhouette_score(scale(rows), result.best.labels)
    )
    assert np.array_equal(result.best.estimator.predict(rows), result.best.labels)
    frame = pd.DataFrame(rows, columns=["age", "<income>"])
    result = cv.sweep(
        frame,
        make_pipeline(StandardScaler(), KMeans()),
        {"kmeans__n_clusters": [4]},
        score_on="input",
    )
    assert "Column '<income>' holds 100% of the variance" in repr(result)
    assert "<income>" not in result._repr_html_()


def test_pipelines_that_differ_are_scored_on_the_input():
    digits = datasets.load_digits().data[:600]
    result = cv.sweep(
        digits, make_pipeline(PCA(), KMeans(10)), {"pca__n_components": [2, 30]}, random_state=0
    )
    assert result.table["silhouette"] == close(
        [metrics.silhouette_score(digits, c.labels) for c in result.candidates]
    )
    assert result.picks["silhouette"].params == {"pca__n_components": 30}


@pytest.mark.parametrize(
    ("estimator", "grid", "expected"),
    [
        (DBSCAN(eps=3), {"metric": ["chebyshev"]}, "chebyshev"),
        (DBSCAN(eps=3, metric="manhattan"), {"metric": ["chebyshev", "manhattan"]}, "euclidean"),
        (DBSCAN(eps=3, metric="minkowski"), [{"p": [1]}, {"p": [1], "eps": [2]}], "manhattan"),
        (DBSCAN(eps=3, metric="minkowski", p=1), {"p": [1, 3]}, "euclidean"),
        (make_pipeline(DBSCAN(eps=3)), {"dbscan__metric": ["manhattan"]}, "manhattan"),
    ],
)
def test_the_grid_can_set_the_metric(estimator, grid, expected):
    best = cv.sweep(X, estimator, grid).best
    assert best.scores["silhouette"] == close(
        metrics.silhouette_score(X, best.labels, metric=expected)
    )


@pytest.mark.parametrize(("p", "k", "m"), [(1, 2, 2.0), (9, 8, 1.5), (30, 11, 1.3)])
def test_fuzzy_c_means_starts_and_ends_as_its_definition_does(kernel, p, k, m):
    rows, steps = blobs(700, p, k)[0], []
    centers = core.kmeans_start(
        as_input(rows), k, np.random.default_rng(0).integers(2**63)
    ).reshape(k, p)
    while len(steps) < 2 or np.abs(steps[-1][1] - steps[-2][1]).max() > 1e-12:
        closeness = np.maximum(cdist(rows, centers), 1e-30) ** (-2 / (m - 1))
        memberships = closeness / closeness.sum(axis=1, keepdims=True)
        steps.append((centers, memberships))
        centers = (memberships**m).T @ rows / (memberships**m).sum(axis=0)[:, None]
    with pytest.warns(ConvergenceWarning):
        model = cv.FuzzyCMeans(k, m=m, max_iter=1, tol=0, random_state=0).fit(rows)
    assert model.cluster_centers_ == close(steps[1][0])
    assert model.memberships_ == close(steps[1][1]) and model.n_iter_ == 1
    model.set_params(max_iter=1000, tol=1e-12).fit(rows)
    assert model.cluster_centers_ == close(centers, abs=1e-9)
    assert model.memberships_ == close(memberships, abs=1e-9)
    assert model.predict_proba(rows[:9]) == close(model.memberships_[:9])
    with pytest.raises(ValueError, match="features"):
        model.predict(np.c_[rows, rows])


@pytest.mark.filterwarnings("error")
def test_fuzzy_c_means_converges_on_one_blob_cut_in_many():
    # Plain steps take nearly 400 here.
    rows = np.random.default_rng(0).normal(size=(2000, 2))
    assert cv.FuzzyCMeans(14, random_state=0).fit(rows).n_iter_ < 250


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fuzzy_c_means_is_the_same_far_from_zero(dtype):
    rows = np.round(8 * X)
    offset = np.array([2 / np.finfo(dtype).eps / 1024, 0])
    near, far = (
        cv.FuzzyCMeans(4, random_state=0).fit(np.asfortranarray(table, dtype))
        for table in (rows, rows + offset)
    )
    assert far.memberships_ == close(near.memberships_)
    assert far.cluster_centers_ - offset == close(near.cluster_centers_, abs=offset[0] * 1e-15)
    assert cv.adjusted_rand_score(TRUTH, far.predict(rows + offset)) == 1


def test_a_pipelines_clusterer_prints_with_its_own_parameters():
    best = cv.sweep(X, make_pipeline(StandardScaler(), KMeans()), random_state=0).best
    assert (repr(best), best.params) == (
        "KMeans(n_clusters=4): 4 clusters",
        {"kmeans__n_clusters": 4},
    )


def test_the_clusterers_own_metric_is_used():
    best = cv.sweep(X, DBSCAN(metric="manhattan"), {"eps": [2, 3]}).best
    assert best.scores["silhouette"] == close(
        metrics.silhouette_score(X, best.labels, metric="manhattan")
    )


def test_a_hierarchy_is_built_once(monkeypatch):
    fits, fit = [], AgglomerativeClustering.fit
    expected = AgglomerativeClustering(6).fit_predict(X)
    monkeypatch.setattr(
        AgglomerativeClustering, "fit", lambda model, rows: fits.append(1) or fit(model, rows)
    )
    result = cv.sweep(X, AgglomerativeClustering(), KS)
    assert len(fits) == 1
    assert cv.adjusted_rand_score(result.candidates[4].estimator.labels_, expected) == 1
    for name in _scoring.MERGES:
        assert result.picks[name].n_clusters == 4, name


@pytest.mark.parametrize("model", [GaussianMixture(), cv.FuzzyCMeans(m=1.5)])
def test_fuzzy_sweeps(model):
    result = cv.sweep(
        X,
        model,
        {"n_components" if isinstance(model, GaussianMixture) else "n_clusters": range(2, 9)},
        random_state=0,
    )
    best = result.best
    assert best.memberships.shape == (400, 4)
    assert best.scores["xie_beni"] == close(
        cv.xie_beni_score(X, best.memberships, m=getattr(model, "m", 2))
    )
    for name in ("xie_beni", "log_fuzzy_hypervolume"):
        assert result.picks[name] is best, name


def test_fuzzy_c_means_is_a_fixed_point_and_does_not_collapse():
    rng = np.random.default_rng(0)
    profiles = zscore(
        rng.normal(size=(6, 24))[rng.integers(0, 6, 900)] + 1.5 * rng.normal(size=(900, 24)), axis=1
    )
    model = cv.FuzzyCMeans(6, tol=1e-9, random_state=0).fit(profiles)
    assert model.m_ == close(1.115, abs=1e-3)
    assert cv.modified_partition_coefficient_score(model.memberships_) > 0.6
    weights = model.memberships_**model.m_
    assert model.cluster_centers_ == close(
        weights.T @ profiles / weights.sum(axis=0)[:, None], abs=1e-7
    )
    assert cv.FuzzyCMeans(6, m=2, random_state=0).fit(profiles).memberships_.max() < 0.2


def test_large_data_starts_nothing_quadratic_unasked(monkeypatch):
    monkeypatch.setattr(_scoring, "MOST_QUADRATIC_ROWS", 300)
    monkeypatch.setattr(_scoring, "MOST_RECOMMENDED_ROWS", 200)
    result = cv.select(X, LABELINGS)
    assert result.best.name == "k4"
    assert "dunn" not in result.table
    assert all(words in repr(result) for words in ("sample of 200 rows", "estimated", "Left out"))
    assert "dunn" in cv.select(X, LABELINGS, by="dunn").table


def test_plots():
    result = cv.sweep(X, KMeans(init="random"), KS, runs=3, random_state=0)
    [ax] = result.plot("silhouette")
    curve, pick = ax.lines
    assert curve.get_ydata() == close(result.table["silhouette"].reshape(7, 3).max(axis=1))
    assert pick.get_xdata() == [4]
    assert len(result.plot()) == 10
    ax = cv.plot_silhouette(X, np.array(["$\\a$", "b", "c", "d"])[TRUTH])
    ax.figure.canvas.draw()  # It would fail if the label were read as mathematics.
    assert ax.lines[0].get_xdata()[0] == close(metrics.silhouette_score(X, TRUTH))


@pytest.mark.parametrize("k", [4, 60])
def test_the_plot_has_a_bar_for_each_row_and_room_for_its_names(k):
    labels = np.arange(len(X)) % k
    ax, widths = cv.plot_silhouette(X, labels), metrics.silhouette_samples(X, labels)
    [bars] = ax.collections
    drawn = [path.vertices[1:-2:2, 0] for path in bars.get_paths()]
    assert np.concatenate(drawn) == close(widths[np.lexsort((-widths, labels))])
    assert len(ax.get_yticks()) == min(k, 20)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (KMeans(random_state=0), KS),
        (AgglomerativeClustering(), KS),
        (
            make_pipeline(StandardScaler(), AgglomerativeClustering()),
            {"agglomerativeclustering__n_clusters": [2, 4, 6]},
        ),
    ],
)
@pytest.mark.parametrize("name", ["silhouette", "davies_bouldin"])
def test_scorers_drive_a_grid_search(model, grid, name):
    scorer = pickle.loads(pickle.dumps(cv.make_scorer(name)))
    assert list(GridSearchCV(model, grid, scoring=scorer, cv=2).fit(X).best_params_.values()) == [4]


def test_a_scorer_is_signed_and_an_undefined_score_is_the_worst():
    model = KMeans(4, random_state=0).fit(X)
    assert cv.make_scorer("davies_bouldin")(model, X) == -cv.davies_bouldin_score(X, model.labels_)
    assert cv.make_scorer("adjusted_rand")(model, X, TRUTH) == 1
    with pytest.warns(cv.UndefinedIndexWarning):
        assert cv.make_scorer("silhouette")(DBSCAN(eps=99), X) == -np.inf
    with pytest.raises(ValueError, match="use sweep"):
        cv.make_scorer("rmsstd")


def test_a_functions_annotations_are_not_evaluated():
    def cluster(X: OnlyForTypeCheckers, k: int):  # noqa: F821
        return LABELINGS[f"k{k}"]

    assert cv.sweep(X, cluster, {"k": range(2, 9)}).best.n_clusters == 4


def four_blobs(n):
    centers = np.array([[0, 0], [7, 1], [1, 7], [8, 8]])
    return centers[np.arange(n) % 4] + np.random.default_rng(0).normal(size=(n, 2))


@pytest.mark.parametrize("n", [3000, 12_000])
def test_the_levels_of_a_rating_are_not_recommended_as_clusters(n):
    rows = np.c_[four_blobs(n), np.random.default_rng(1).integers(0, 4, n)]
    before, result = rows.copy(), cv.sweep(rows, random_state=0)
    assert result.best.n_clusters == 4
    assert "rounded columns" in result.notes[0]
    assert np.array_equal(rows, before)


def test_classes_of_yes_or_no_answers_are_recommended():
    rng, patterns = np.random.default_rng(0), np.eye(4).repeat(3, axis=1)
    for _ in range(3):
        rows = rng.random((600, 12)) < 0.08 + 0.84 * patterns[np.arange(600) % 4]
        assert cv.sweep(rows, random_state=0).best.n_clusters == 4


def test_a_column_of_totals_leaves_the_recommendation():
    centers = 2 * np.eye(5).repeat(4, axis=1)
    rows = centers[np.arange(300) % 5] + np.random.default_rng(0).normal(size=(300, 20))
    assert cv.sweep(np.c_[rows, rows.sum(axis=1) / 5], random_state=0).best.n_clusters == 5


def test_a_few_levels_that_lie_far_apart_are_clusters():
    rows = np.c_[np.random.default_rng(0).normal(size=(600, 2)), np.arange(600) % 3 * 10]
    result = cv.sweep(rows, random_state=0)
    assert (result.best.n_clusters, result.has_structure) == (3, True)


def test_repeating_the_rows_leaves_the_recommendation():
    rows = four_blobs(80)
    labelings = [KMeans(k, random_state=0).fit_predict(rows) for k in range(2, 21)]
    once = cv.select(rows, labelings)
    repeated = [labels.repeat(15) for labels in labelings]
    often = cv.select(rows.repeat(15, 0), repeated)
    assert often.best.n_clusters == 4
    assert cv.select(rows.repeat(15, 0), repeated, indices="all").best.n_clusters == 4
    assert often.table["recommendation"] == close(once.table["recommendation"])


def test_heaps_that_a_candidate_tells_apart_keep_their_copies():
    rows = np.random.default_rng(0).normal(size=(6, 3)).repeat(30, 0)
    labelings = [KMeans(k, random_state=0).fit_predict(rows) for k in range(2, 7)]
    assert not any("repeated" in note for note in cv.select(rows, labelings).notes)


def kmeans_labelings(rows):
    return [KMeans(k, n_init=2, random_state=0).fit_predict(rows) for k in range(2, 13)]


def test_combinations_of_categories_are_not_recommended_under_gower():
    rng, truth = np.random.default_rng(0), np.arange(1500) % 3
    numbers = 5 * np.eye(3)[truth] + rng.normal(size=(1500, 3))
    codes = np.where(rng.random((1500, 4)) < 0.8, truth[:, None], rng.integers(0, 3, (1500, 4)))
    frame = pd.DataFrame(numbers).add_prefix("x").join(pd.DataFrame(codes).astype("category"))
    labelings = kmeans_labelings(np.c_[numbers / 5, np.eye(3)[codes].reshape(1500, -1)])
    assert cv.select(frame, labelings, metric="gower").best.n_clusters == 3


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_topics_are_recommended_alike_from_sparse_and_dense_counts(metric):
    rng = np.random.default_rng(0)
    topics = np.exp(1.5 * rng.normal(size=(5, 800))) / np.arange(10, 810)
    counts = rng.multinomial(60, topics / topics.sum(axis=1, keepdims=True), (120, 5))
    rows = np.sqrt(counts.reshape(600, -1))
    labelings = kmeans_labelings(rows)
    dense, thin = (cv.select(X, labelings, metric=metric) for X in (rows, csr_array(rows)))
    assert dense.best.n_clusters == thin.best.n_clusters == 5


@pytest.mark.parametrize("unit", [1, 1e-30])
@pytest.mark.parametrize("metric", ["manhattan", "cosine", "correlation", "seuclidean"])
def test_the_recommendation_reads_coordinates_that_stand_in_for_the_metric(metric, unit):
    rows = blobs(300, 9, 4)[0]
    plain = {"manhattan": rows, "cosine": normalize(rows), "correlation": zscore(rows, axis=1)}
    labelings = kmeans_labelings(rows)
    found = cv.select(rows * unit, labelings, metric=metric).table["recommendation"]
    expected = cv.score_many(plain.get(metric, zscore(rows)), labelings, "recommendation")
    assert found == pytest.approx(expected["recommendation"], abs=1e-6)


@pytest.mark.parametrize("form", [np.asarray, squareform, np.float32])
def test_euclidean_distances_are_recommended_on_their_principal_axes(form):
    rows = blobs(60, 5, 4)[0]
    labelings = kmeans_labelings(rows)
    found = cv.select(form(pdist(rows)), labelings, metric="precomputed").table["recommendation"]
    expected = cv.score_many(PCA().fit_transform(rows), labelings, "recommendation")
    assert found == pytest.approx(expected["recommendation"], abs=1e-4)


@pytest.mark.parametrize("metric", ["cityblock", "canberra"])
def test_other_distances_are_read_as_they_are_but_for_their_copies(metric):
    rows = blobs(100, 5, 4)[0]
    labelings = np.array(kmeans_labelings(rows))
    expected = cv.score_many(rows, labelings, "recommendation", metric=metric)["recommendation"]
    distances = pdist(rows.repeat(12, 0), metric)
    found = cv.select(distances, labelings.repeat(12, 1), metric="precomputed")
    assert found.table["recommendation"] == close(expected)


def test_a_rating_is_spread_before_mahalanobis_mixes_the_columns():
    rng = np.random.default_rng(0)
    rows = np.c_[rng.integers(0, 4, 2000), rng.normal(size=(2000, 2)) / 100]
    rows[::2, 1] += 0.08
    assert cv.select(rows, kmeans_labelings(rows * [0.1, 100, 10]), metric="mahalanobis").notes == [
        "On whitened rows, with rounded columns spread over their steps: recommendation, valley."
    ]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
@pytest.mark.parametrize(("shape", "p"), [(3, 9), (0.15, 120)])
def test_sparse_counts_get_the_recommendation_of_dense_ones(metric, shape, p):
    rng, labels = np.random.default_rng(1), np.arange(150) % 3
    counts = rng.poisson(rng.gamma(shape, 2, (3, p))[labels])
    labelings = [labels, labels % 2, np.arange(150) % 6]
    dense, stored = (cv.select(X, labelings, metric=metric) for X in (counts, coo_matrix(counts)))
    assert stored.table["recommendation"] == pytest.approx(dense.table["recommendation"], rel=1e-4)
    assert stored.has_structure == dense.has_structure


def test_stability_takes_a_matrix_that_has_no_rows_to_pick():
    X = coo_matrix(np.eye(30)[np.arange(90) % 3])
    assert cv.stability(X, grid={"n_clusters": [3]}, n_resamples=2)["stability"] == [1]


@pytest.mark.parametrize(
    ("bounds", "tried"),
    [
        ((3, None), range(2, 21)),
        ((None, 6), range(2, 21)),
        ((22, 26), range(22, 27)),
        ((22, None), range(22, 41)),
        ((90, 10**9), range(90, 101)),
    ],
)
def test_the_default_grid_reaches_the_bounds(bounds, tried):
    result = cv.sweep(blobs(200, 2, 4)[0], n_clusters=bounds, random_state=0)
    assert list(result.table["n_clusters"]) == list(tried)
    assert (bounds[0] or 2) <= result.best.n_clusters <= (bounds[1] or np.inf)


def test_mistaken_counts_and_estimators_are_named():
    X = blobs(60, 2, 3)[0]
    for bounds in [(5, 3), "3", (2, 3, 4)]:
        with pytest.raises(ValueError, match=r"expected \(fewest, most\)"):
            cv.sweep(X, n_clusters=bounds)
    with pytest.raises(TypeError, match="such as range"):
        cv.gap_statistic(X, n_clusters=5)
    with pytest.raises(TypeError, match="takes one estimator"):
        cv.gap_statistic(X, [KMeans(), KMeans()])


def test_stability_takes_a_square_table_with_text():
    frame = pd.DataFrame(np.array([*"abc"])[np.add.outer(range(12), range(12)) % 3])
    assert cv.stability(frame, lambda X: X[0].to_numpy(), n_resamples=2)["stability"] == [1]
