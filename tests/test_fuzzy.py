"""Fuzzy indices."""

import clusval_rs as cv
import numpy as np
import pytest
from plain import fuzzy
from scipy.linalg import qr
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax
from scipy.stats import zscore
from sklearn import datasets
from sklearn.mixture import GaussianMixture
from support import blobs, close, memberships_of, reference

NAMES = [entry.name for entry in cv.catalog("fuzzy")]
DENSITIES = ["average_partition_density", "partition_density"]


@pytest.mark.parametrize(("n", "p", "k"), [(61, 1, 2), (300, 3, 4), (2300, 10, 9)])
@pytest.mark.parametrize(("m", "given"), [(2, False), (1.3, True), (1, False)])
def test_every_index_equals_its_definition(kernel, n, p, k, m, given):
    X, labels = blobs(n, p, k)
    U, centers = memberships_of(X, labels)
    centers = centers if given else None
    expected = {name: getattr(fuzzy, name)(X, U, centers, m) for name in NAMES}
    assert cv.score_fuzzy(X, U, "all", centers=centers, m=m) == close(expected)


@pytest.mark.parametrize("m", [1, 1.7, 2, 3])
def test_memberships_down_to_subnormal_numbers(kernel, m):
    X, labels = blobs(400, 3, 4)
    U = softmax(-15 * ((X[:, None] - memberships_of(X, labels)[1]) ** 2).sum(axis=2), axis=1)
    assert ((U > 0) & (U < 1e-308)).any()
    expected = {name: getattr(fuzzy, name)(X, U, None, m) for name in NAMES}
    assert cv.score_fuzzy(X, U, "all", m=m) == close(expected)


def test_the_values_that_r_publishes_for_iris():
    X, _ = datasets.load_iris(return_X_y=True)
    U = cv.FuzzyCMeans(3, m=2, tol=1e-12, random_state=0).fit(X).predict_proba(X)
    # fclust's, from the vignette of the ppclust package.
    expected = {
        "partition_entropy": 0.3954916,
        "partition_coefficient": 0.7833975,
        "modified_partition_coefficient": 0.6750962,
        "fuzzy_silhouette": 0.8091446,
    }
    assert cv.score_fuzzy(X, U, list(expected), metric="sqeuclidean") == close(expected, abs=1e-7)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_sparse_rows(route, offset):
    rng = np.random.default_rng(0)
    X = rng.random((200, 300)) * (rng.random((200, 300)) < 0.02)
    X[:, 0] += offset
    U, weights = rng.dirichlet([0.1] * 3, 200), rng.integers(3, size=200)
    names = ["xie_beni", "kwon", "fukuyama_sugeno", "pbmf", "pcaes"]
    repeated = [np.repeat(table, weights, axis=0) for table in (X - X[0], U)]
    expected = {name: getattr(fuzzy, name)(*repeated, None, 1.5) for name in names}
    found = cv.score_fuzzy(csr_array(X), U, names, m=1.5, sample_weight=weights)
    assert found == close(expected)


def test_the_functions_and_their_options():
    X, labels = blobs(200, 6, 3)
    U, A = memberships_of(X, labels)[0], np.cov(X.T)
    options = {"fukuyama_sugeno": {"A": A}, "partition_entropy": {"base": 2}}
    options |= {"partition_density": {"radius": "auto"}, "average_partition_density": {"radius": 3}}
    functions = {
        name: getattr(cv, f"{name}_score") for name in NAMES if hasattr(cv, f"{name}_score")
    }
    assert len(functions) == 8
    for name, function in functions.items():
        arguments = (U,) if name.endswith(("coefficient", "entropy")) else (X, U)
        expected = getattr(fuzzy, name)(X, U, **options.get(name, {}))
        assert function(*arguments, **options.get(name, {})) == close(expected), name


@pytest.mark.parametrize("name", ["iris", "wine"])
def test_published_values(name):
    X, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    (U, centers), values = memberships_of(X, labels), reference("values")[name]
    assert cv.score_fuzzy(X, U, values["fuzzy"], centers=centers) == close(values["fuzzy"])
    assert cv.score_fuzzy(X, U, DENSITIES, centers=centers, radius=4) == close(
        values["fuzzy_radius_4"]
    )


def test_memberships_as_users_hold_them():
    X, _ = blobs(200, 3, 3)
    U = GaussianMixture(3, random_state=0).fit(X).predict_proba(X)
    expected = cv.score_fuzzy(X, U, "all")
    assert cv.score_fuzzy(X, U.T.copy().T, "all") == expected
    assert cv.score_fuzzy(X, U.astype(np.float32), "all") == close(expected, 1e-5)
    assert (
        cv.score_fuzzy(None, U, "partition_entropy")["partition_entropy"]
        == expected["partition_entropy"]
    )


@pytest.mark.parametrize(
    "flatten", [lambda X: np.c_[X, np.full(len(X), 0.7)], lambda X: zscore(X, axis=1)]
)
def test_determinants_are_taken_within_the_subspace(flatten):
    X, labels = blobs(200, 5, 3)
    X, U = flatten(X), memberships_of(X, labels)[0]
    assert cv.fuzzy_hypervolume_score(X, U) == close(fuzzy.fuzzy_hypervolume(X, U))
    expected = fuzzy.partition_density(X, U, radius="auto")
    assert cv.partition_density_score(X, U, radius="auto") == close(expected)


@pytest.mark.parametrize(("n", "p"), [(5, 9), (30, 80), (120, 120)])
@pytest.mark.parametrize("decades", [0, 5])
def test_the_volume_of_a_simplex(n, p, decades):
    """With n ≤ p, det F is the product of the rows' shares and of the edges' Gram determinant."""
    rng = np.random.default_rng(0)
    for _ in range(20):
        scales = np.sort(10 ** rng.uniform(-decades, decades, p))[::-1]
        X, U = rng.normal(size=(n, p)) * scales, rng.dirichlet([5, 5, 5], n)
        sides = qr((X[1:] - X[0]).T, mode="r", pivoting=True)[0].diagonal()
        shares = U**2 / (U**2).sum(axis=0)
        expected = logsumexp(np.log(np.abs(sides)).sum() + np.log(shares).sum(axis=0) / 2)
        [found] = cv.score_fuzzy(X, U, "log_fuzzy_hypervolume").values()
        assert found == pytest.approx(expected, abs=1e-6)


def test_the_log_volume_outlasts_the_volume():
    X, labels = blobs(900, 200, 2)
    X, U = X * 1e3, memberships_of(X, labels)[0]
    scores = cv.score_fuzzy(X, U, ["fuzzy_hypervolume", "log_fuzzy_hypervolume"])
    assert list(scores.values()) == close([np.inf, fuzzy.log_fuzzy_hypervolume(X, U)])


def test_errors_say_what_does_not_fit():
    X, labels = blobs(50, 2, 3)
    U = memberships_of(X, labels)[0]
    for arguments, message in [
        ((X, U.T), r"shape \(3, 50\) but X has 50 rows.*memberships\.T"),
        ((X, U * 0.9), "row 0 of memberships sums to 0.[89]"),
        ((X, np.where(U[4, 1] == U, np.nan, U)), "NaN at row 4, column 1"),
        ((X, U, X[:2]), r"centers has shape \(2, 2\); expected \(3, 2\)"),
        ((X, U, None, 0.5), "m is 0.5"),
        ((None, U), "needs X"),
    ]:
        with pytest.raises(ValueError, match=message):
            cv.xie_beni_score(*arguments)
    with pytest.raises(cv.UndefinedIndexError, match="covariance of cluster 1 is singular"):
        cv.fuzzy_hypervolume_score(X, np.eye(2)[(np.arange(50) < 2).astype(int)])
