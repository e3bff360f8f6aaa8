import inspect

import numpy as np
import pytest
from clusval_rs.compat.s_dbw import SD, S_Dbw
from sklearn.datasets import load_iris, make_blobs

peer = pytest.importorskip("s_dbw")
METHODS = ["Halkidi", "Kim", "Tong"]


def noisy(seed, p=2):
    """The clusters overlap, so that there are rows between them."""
    X, labels = make_blobs([250, 150, 80], p, center_box=(-1, 1), random_state=seed)
    labels[::60] = -1
    return X, labels


def check(function, X, labels, **keywords):
    try:
        theirs = getattr(peer, function.__name__)(X, labels.copy(), **keywords)
    except ValueError as error:
        with pytest.raises(ValueError, match=str(error)):
            function(X, labels, **keywords)
    else:
        assert function(X, labels, **keywords) == pytest.approx(theirs, rel=1e-9)


@pytest.mark.parametrize("function", [S_Dbw, SD])
def test_signature(function):
    both = (function, getattr(peer, function.__name__))
    ours, theirs = (inspect.signature(f).parameters.values() for f in both)
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@pytest.mark.parametrize("nearest_centr", [True, False])
@pytest.mark.parametrize("centr", ["mean", "median"])
@pytest.mark.parametrize("alg_noise", ["comb", "sep", "bind", "filter"])
def test_every_option(alg_noise, centr, nearest_centr):
    keywords = {"alg_noise": alg_noise, "centr": centr, "nearest_centr": nearest_centr}
    for p in (1, 2, 12):
        X, labels = noisy(p, p)
        labels[1] = -1
        X.flags.writeable = labels.flags.writeable = False
        check(SD, X, labels, k=2.5, **keywords)
        for method in METHODS:
            check(S_Dbw, X, labels, method=method, **keywords)


@pytest.mark.parametrize("method", METHODS)
def test_iris_and_far_from_the_origin(method):
    check(S_Dbw, *load_iris(return_X_y=True), method=method)
    X, labels = noisy(0)
    check(S_Dbw, X + 1e4, labels, method=method, nearest_centr=False, alg_noise="bind")


@pytest.mark.parametrize("distinct", [30, 440])
def test_noise_binds_to_the_first_of_equal_rows(route, distinct):
    X, labels = noisy(3)
    X, labels = np.r_[X[np.arange(len(X)) % distinct], X[:40] + 0.01], np.r_[labels % 3, [-1] * 40]
    check(SD, X, labels, alg_noise="bind", nearest_centr=False)


@pytest.mark.parametrize(
    "metric", ["cityblock", "chebyshev", "canberra", "braycurtis", "cosine", "seuclidean"]
)
def test_metrics(metric, route):
    X, labels = noisy(1, 3)
    check(S_Dbw, X, labels, method="Halkidi", alg_noise="bind", metric=metric)
    if metric not in ("cosine", "seuclidean"):
        check(SD, X, labels, alg_noise="bind", metric=metric)


@pytest.mark.parametrize("alg_noise", ["comb", "bind", "filter"])
def test_chosen_centers(alg_noise):
    X, labels = noisy(2)
    rows = [int(np.argmax(labels == label)) for label in (0, 1, 2, -1)]
    for function in (S_Dbw, SD):
        check(
            function,
            X,
            np.where(labels < 0, -1, 3 * labels + 1),
            centers_id=rows,
            alg_noise=alg_noise,
        )


def test_many_centers_and_coincident_ones():
    X, labels = noisy(3)
    labels[:220] = -1
    check(SD, X, labels, alg_noise="sep")
    line = np.array([[-1.0], [1], [-2], [2], [5], [7]])
    check(SD, line, np.array([0, 0, 1, 1, 2, 2]), nearest_centr=False)


@pytest.mark.parametrize("function", [S_Dbw, SD])
def test_bad_input(function):
    X, labels = noisy(4)
    for data, keywords, message in [
        ((X, labels * 0), {}, "unique labels"),
        ((X, np.minimum(labels, 0)), {"alg_noise": "filter"}, "Only one cluster"),
        ((X, np.arange(len(X))), {}, "unique labels"),
        ((X, labels[1:]), {}, "entries"),
        ((X * np.nan, labels), {}, "NaN"),
        ((X * 0, labels), {}, "identical"),
        ((X, labels), {"alg_noise": "drop"}, "alg_noise"),
        ((X, labels), {"centr": "mode"}, "centr"),
        ((X, labels), {"centers_id": [0, 1]}, "4 clusters"),
        ((X, labels), {"centers_id": [0, 1, 2, 999]}, "999"),
        ((X, labels), {"metric": "precomputed"}, "coordinates"),
    ]:
        with pytest.raises(ValueError, match=message):
            function(*data, **keywords)
    with pytest.raises(ValueError, match="'Halkidi', 'Kim', 'Tong'"):
        S_Dbw(X, labels, method="kim")
