"""Knees, the test for structure, and the criteria that resample."""

from collections import Counter

import clusval_rs as cv
import numpy as np
import pytest
from clusval_rs import _clusval_rs as core
from clusval_rs._metrics import as_input
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import datasets
from sklearn.cluster import DBSCAN, KMeans
from sklearn.mixture import GaussianMixture
from support import close

X, _ = datasets.make_blobs([90, 60, 50], centers=[[0, 0], [11, 1], [1, 12]], random_state=0)


def elbow(k):
    return np.where(k <= 5, 100 / np.sqrt(k) - 35, 9.7 * (5 / k) ** 0.7)


@pytest.mark.parametrize(
    "k", [np.arange(2, 11), np.arange(2, 41), np.array([2, 3, 5, 6, 9, 20, 33])]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_the_knee_does_not_depend_on_the_range_or_the_steps(k, sign):
    knee = cv.find_knee(k[::-1], sign * elbow(k[::-1]) * 1e-9)
    assert knee[:2] == close((5, sign * elbow(5) * 1e-9))
    assert 0.6 < knee.strength < 1


@pytest.mark.parametrize(
    "curve", [lambda k: 3 - k, lambda k: 1 / k, lambda k: 1 - k**-0.4, np.ones_like]
)
@pytest.mark.parametrize("k", [np.arange(1, 11), np.arange(2, 41), np.array([1, 2, 4, 5, 11, 30])])
def test_lines_and_power_laws_have_no_knee(curve, k):
    assert cv.find_knee(k, curve(k)) is None


@pytest.mark.parametrize("seed", range(5))
def test_noisy_curves(seed):
    x, noise = np.linspace(0, 1, 120), np.random.default_rng(seed).normal(0, 0.015, 120)
    assert cv.find_knee(x, np.interp(x, [0, 0.7, 1], [0, 0.1, 1]) + noise).x == close(0.7, abs=0.04)
    assert cv.find_knee(x, x + noise) is None


def test_a_bad_curve():
    for x, y, message in [
        ([1, 2], [1], "shapes"),
        ([1, 2, 3], [1, np.nan, 0], "point 1"),
        ([1, 1, 2], [3, 2, 1], "twice"),
    ]:
        with pytest.raises(ValueError, match=message):
            cv.find_knee(x, y)


def test_a_uniform_square_has_a_knee_and_no_structure():
    result = cv.sweep(
        np.random.default_rng(0).random((600, 2)), grid={"n_clusters": range(2, 11)}, random_state=0
    )
    assert result.picks["r_squared"].n_clusters == 4
    assert not result.has_structure
    assert repr(result).startswith("No clusters found")


@pytest.mark.parametrize(("n", "p"), [(2, 1), (9, 3), (300, 2), (203, 19)])
def test_the_hierarchies_behind_the_test_of_structure_equal_scipys(kernel, n, p):
    samples = np.random.default_rng(0).normal(size=(3, n, p))
    found = core.agglomerate(samples, (None, None)).reshape(3, 3, n - 1)
    for rows, (heights, parts, costs) in zip(samples, found, strict=True):
        single = linkage(rows, "single")
        sizes = np.r_[np.ones(n), single[:, 3]]
        assert heights == close(single[:, 2])
        assert parts.tolist() == sizes[single[:, :2].astype(int)].min(axis=1).tolist()
        assert costs == close(linkage(rows, "ward")[:, 2] ** 2 / 2)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
def test_the_crowds_at_peaks_equal_those_from_scipys_hierarchy(metric):
    rows = datasets.make_blobs(150, 3, cluster_std=2.5, random_state=0)[0]
    distances, sizes, expected = squareform(pdist(rows, metric)), [4, 10, 30], []
    for k in sizes:
        cores, peaks, crowds = np.sort(distances)[:, k], list(range(len(rows))), [0]
        reach = np.maximum(distances, np.maximum.outer(cores, cores))
        for a, b, height, _ in linkage(reach[np.triu_indices(len(rows), 1)], "single"):
            higher, lesser = sorted([peaks[int(a)], peaks[int(b)]], key=cores.__getitem__)
            peaks.append(higher)
            if cores[lesser] < height:
                crowds.append(np.sum(distances[lesser] < height) - 1)
        expected.append(max(crowds))
    assert core.crowds_at_peaks(as_input(rows, metric), sizes, (None, None)) == expected


def test_wards_merges_of_tied_rows_add_up_to_the_sum_of_squares():
    rows = np.random.default_rng(0).integers(0, 4, (1, 200, 2)).astype(float)
    costs = core.agglomerate(rows, (None, None))[-199:]
    assert costs.sum() == close(200 * rows.var(axis=1).sum())


def test_resampling_gives_the_same_for_any_number_of_threads():
    gaps, stabilities = [], []
    for n_jobs in (1, 2):
        shared = {"random_state": 0, "n_jobs": n_jobs}
        gaps.append(cv.gap_statistic(X, None, [2, 5], n_references=3, **shared).table["gap"])
        table = cv.stability(X, grid={"n_clusters": [2, 5]}, n_resamples=3, **shared)
        stabilities.append(table["stability"])
    assert gaps[0] == close(gaps[1])
    assert stabilities[0] == close(stabilities[1])


def test_structure_is_found_only_where_there_is_some():
    rng = np.random.default_rng(0)
    nulls = [
        draw((120, p)) * rng.uniform(1, 5, p)
        for draw in (rng.random, rng.standard_normal)
        for p in (1, 2, 5, 20, 50) * 3
    ]
    assert np.mean([cv.structure_test(rows).found for rows in nulls]) <= 0.05
    assert not cv.structure_test(np.ones((30, 2))).found
    assert cv.structure_test(X, metric="manhattan").found
    assert cv.structure_test(
        datasets.make_circles(300, noise=0.03, factor=0.5, random_state=0)[0]
    ).found


@pytest.mark.parametrize("metric", ["euclidean", "seuclidean"])
@pytest.mark.parametrize("fill", [-99, 1e20])
def test_a_few_strays_are_no_structure_and_hide_none(fill, metric):
    X = np.random.default_rng(0).normal(size=(400, 4))
    X[:2, 0] = fill
    options = {"V": np.ones(4)} if metric == "seuclidean" else {}
    alone = cv.structure_test(X, metric=metric, **options)
    assert (alone.found, alone.n_rows) == (False, 398)
    X[::2, 1] += 9
    assert cv.structure_test(X, metric=metric, **options).separation > 3.3


@pytest.mark.parametrize("p", [3, 40])
@pytest.mark.parametrize(
    "metric", ["manhattan", "chebyshev", "gower", "cosine", "correlation", "unit rows"]
)
def test_a_metric_makes_no_structure_of_noise(metric, p):
    def is_found(rows):
        if metric == "unit rows":
            return cv.structure_test(rows / np.linalg.norm(rows, axis=1, keepdims=True)).found
        return cv.structure_test(rows, metric=metric).found

    rng = np.random.default_rng(0)
    assert sum(is_found(draw((300, p))) for draw in (rng.random, rng.standard_normal) * 2) <= 1
    assert is_found(rng.normal(size=(300, p)) + 9 * np.eye(p)[np.arange(300) % 3])


@pytest.mark.parametrize("p", [2, 3, 8])
@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "cosine", "canberra", "braycurtis"])
def test_precomputed_noise_has_no_structure(metric, p):
    def is_found(rows):
        return cv.structure_test(pdist(rows, metric), metric="precomputed").found

    rng = np.random.default_rng(0)
    noise = [*rng.random((3, 300, p)), *rng.normal(6, 1, (3, 300, p))]
    assert sum(map(is_found, noise)) <= 1
    for n in (24, 400):
        assert is_found(rng.normal(6, 1, (n, p)) + 30 * np.eye(p)[np.arange(n) % 2])


NOISE = {
    "ratings": lambda rng, shape: rng.integers(1, 6, shape),
    "rounded": lambda rng, shape: rng.normal(size=shape).round() / 7,
    "counts": lambda rng, shape: rng.poisson(3, shape),
    "skewed": lambda rng, shape: rng.lognormal(size=shape),
    "repeated": lambda rng, shape: rng.normal(size=shape)[np.arange(shape[0]) // 5],
}


@pytest.mark.parametrize("p", [2, 3, 10])
@pytest.mark.parametrize("kind", NOISE)
def test_rounding_skew_and_copies_are_no_structure_and_hide_none(kind, p):
    rows = NOISE[kind](np.random.default_rng(0), (400, p))
    assert not cv.structure_test(rows).found
    assert cv.structure_test(rows + 10 * rows.std() * (np.arange(400) // 200)[:, None]).found


def test_heavy_tails_in_many_columns_are_no_structure():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 80)) / rng.chisquare(4, (300, 1)) ** 0.5
    assert not cv.structure_test(rows).found
    assert cv.structure_test(rows[:24] + 9 * (np.arange(24) % 2)[:, None]).found


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_skew_in_many_columns_is_no_structure_and_hides_none(metric, form):
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(400, 80))
    assert not cv.structure_test(form(np.exp(logs)), metric=metric).found
    logs[:130] += rng.normal(size=80)
    assert cv.structure_test(form(np.exp(logs)), metric=metric).found


def test_a_small_group_far_along_one_of_many_columns_is_no_skew():
    rows = np.random.default_rng(0).normal(size=(60, 100))
    rows[:5, 0] += 30
    assert cv.structure_test(rows).found


def test_a_few_heaps_of_copies_are_structure():
    assert cv.structure_test(np.random.default_rng(0).normal(size=(4, 3)).repeat(50, 0)).found


@pytest.mark.parametrize(
    ("rows", "k"), [(X, 3), (np.random.default_rng(0).normal(size=(200, 2)), 1)]
)
def test_the_gap_statistic_and_cross_validation(rows, k):
    gap = cv.gap_statistic(rows, n_clusters=range(1, 6), n_references=8, random_state=0)
    assert gap.n_clusters == k
    mixtures = cv.cross_validate_mixtures(
        rows * 1e-6, n_clusters=range(1, 6), n_splits=6, random_state=0
    )
    assert mixtures.n_clusters == k
    assert mixtures.table["posterior"].sum() == close(1)
    assert mixtures.table["posterior"][k - 1] > 0.9


@pytest.mark.parametrize(("n", "p", "k"), [(70, 1, 2), (333, 3, 4), (640, 11, 3), (50, 2, 1)])
def test_a_mixture_equals_scikit_learns_from_the_same_start(kernel, n, p, k):
    rows, held = np.split(datasets.make_blobs(n + 37, p, cluster_std=4, random_state=0)[0], [n])
    nearest = cdist(rows, rows[:k]).argmin(axis=1)
    parts = [rows[nearest == at] for at in range(k)]
    covariances = [np.cov(part.T, bias=True) + 1e-6 * np.eye(p) for part in parts]
    model = GaussianMixture(
        k,
        weights_init=np.bincount(nearest) / n,
        means_init=[part.mean(axis=0) for part in parts],
        precisions_init=np.linalg.inv(covariances),
    ).fit(rows)
    # Centres far from all rows leave a single Gaussian, which fits no better.
    starts = np.array([np.tile(rows[0], k) + 1e3 * np.arange(k).repeat(p), rows[:k].ravel()])
    for ordered in starts, starts[::-1].copy():
        assert core.held_out_likelihood(rows, held, ordered) == close(model.score(held))


def test_a_given_mixture_is_cross_validated_like_the_default():
    default, given = (
        cv.cross_validate_mixtures(X, estimator, range(1, 4), n_splits=3, random_state=0).table
        for estimator in (None, GaussianMixture())
    )
    assert given["log_likelihood"] == pytest.approx(default["log_likelihood"], rel=0.02)


def test_stability_finds_the_cluster_that_was_cut_in_two():
    table = cv.stability(
        datasets.make_blobs([160, 20, 20], centers=[[0, 0], [11, 1], [1, 12]], random_state=0)[0],
        [(KMeans(), {"n_clusters": [3, 4]}), (DBSCAN(), {"eps": [-1]})],
        n_resamples=10,
        random_state=0,
    )
    assert table["stability"][0] == 1 > table["stability"][1]
    assert table["clusters"][0] == {0: 1, 1: 1, 2: 1}
    is_unstable = [value < 0.8 for value in table["clusters"][1].values()]
    assert sorted(is_unstable) == [False, False, True, True]
    assert "eps" in table["error"][2]


AS_HELD = {
    "rounded": lambda rows: (rows / 1.5).round(),
    "with a flag": lambda rows: np.c_[rows, np.arange(len(rows)) % 2],
    "repeated": lambda rows: rows[:90].repeat(8, 0),
    "with a fill value": lambda rows: np.r_[rows, [[-999, 0]]],
}


@pytest.mark.parametrize("kind", AS_HELD)
def test_mixtures_are_not_led_astray_by_how_rows_are_held(kind):
    centers = np.array([[0, 0], [8, 1], [2, 8]])
    rows = AS_HELD[kind](
        centers[np.arange(450) % 3] + np.random.default_rng(0).normal(size=(450, 2))
    )
    choice = cv.cross_validate_mixtures(rows, n_clusters=range(1, 8), n_splits=5, random_state=0)
    assert choice.n_clusters == 3
    assert repr(choice).endswith(choice.notes[0])


@pytest.mark.parametrize("distance", [1e3, 1e6, 1e10, 1e20])
def test_a_far_group_is_one_more_component_of_a_mixture(distance):
    rows = np.array([[0, 0], [8, 1], [2, 8]])[np.arange(450) % 3]
    rows = rows + np.random.default_rng(0).normal(size=(450, 2))
    rows[:60:3, 0] += distance
    assert cv.cross_validate_mixtures(rows, n_splits=5, random_state=0).n_clusters == 4


def test_repeating_the_rows_leaves_the_gap():
    rows = np.random.default_rng(0).normal(size=(40, 2))
    once, often = (cv.gap_statistic(rows.repeat(times, 0), random_state=0) for times in (1, 10))
    assert often.table["gap"] == close(once.table["gap"])


def test_mixtures_take_rows_that_are_mostly_zero():
    rows = np.zeros((70, 8))
    rows[:12] = np.random.default_rng(0).exponential(size=(12, 1)) * np.eye(8)[0] * 3
    rows[:12, 1] = rows[:12, 0]
    choice = cv.cross_validate_mixtures(rows, n_clusters=[1, 2, 3], n_splits=3, random_state=0)
    assert np.isfinite(choice.table["log_likelihood"]).all()


def test_mixtures_refuse_one_row_and_a_stray():
    with pytest.raises(ValueError, match="apart from a few strays"):
        cv.cross_validate_mixtures(np.eye(9)[:, :1], n_clusters=[1, 2])


def thin_rows(kind, rng, topics):
    """Within a topic, the columns are independent but for the size of a row."""
    rates = rng.gamma(2, 0.06, (topics, 70))[np.arange(400) % topics]
    if kind == "flags":
        return rng.random(rates.shape) < rates
    if kind == "amounts":
        return (rng.random(rates.shape) < rates) * rng.exponential(size=rates.shape)
    return rng.negative_binomial(0.5, 0.5 / (0.5 + 3 * rates * rng.lognormal(0, 0.3, (400, 1))))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["flags", "amounts", "counts"])
def test_the_lumps_of_mostly_zero_rows_are_no_structure_and_hide_none(kind, metric):
    noise, topics = (thin_rows(kind, np.random.default_rng(0), count) for count in (1, 3))
    assert not cv.structure_test(noise, metric=metric).found
    assert cv.structure_test(csr_array(topics), metric=metric).found


def test_one_column_can_hold_the_clusters_of_mostly_zero_rows():
    rng = np.random.default_rng(0)
    column = rng.normal(size=400) + 7 * (np.arange(400) % 2)
    assert cv.structure_test(np.c_[column, thin_rows("flags", rng, 1)]).found


def test_trades_keep_the_margins_and_reach_every_table_alike():
    parts, seen = as_input(csr_array([[1.0, 2, 0], [0, 3, 0], [0, 0, 4]]))[0], Counter()
    for seed in range(3000):
        columns, values = core.traded(parts, seed)
        table = csr_array((values, columns, [0, 2, 3, 4])).toarray()
        assert np.sort(table.T).tolist() == [[0, 0, 1], [0, 2, 3], [0, 0, 4]]
        seen[table.tobytes()] += 1
    # Five patterns have those margins, and the middle column has two orders.
    assert len(seen) == 10
    assert max(seen.values()) < 1.35 * min(seen.values())


def test_many_ratings_near_the_top_of_their_scale_are_no_structure():
    rng = np.random.default_rng(0)
    answers = 4.3 + 0.6 * rng.normal(size=(500, 1)) + rng.normal(size=(500, 80))
    assert not cv.structure_test(answers.round().clip(1, 5)).found
    answers[::2] += rng.choice([-0.8, 0.8], 80)
    assert cv.structure_test(answers.round().clip(1, 5)).found


@pytest.mark.parametrize("p", [3, 30])
def test_two_long_clusters_side_by_side_are_structure(p):
    rows = np.random.default_rng(p).normal(size=(600, p))
    rows[:, 1] *= 5
    assert not cv.structure_test(rows).found
    rows[::2, 0] += 4.5
    assert cv.structure_test(rows).found
