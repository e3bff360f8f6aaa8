"""What holds for every entry of the catalogue."""

from fractions import Fraction

import clusval_rs as cv
import numpy as np
import pytest
from support import blobs, close, memberships_of

CRISP, FUZZY = cv.catalog("crisp"), cv.catalog("fuzzy")


@pytest.fixture(params=range(6))
def case(request):
    rng = np.random.default_rng(request.param)
    X, labels = blobs(rng.integers(80, 260), rng.choice([2, 5, 11]), 4, request.param, spread=2)
    # On a binary grid, a shift is exact. The sequences need neighbouring k.
    labelings = [np.minimum(labels, most) for most in (1, 2, 3)]
    return np.round(X * 2**20) / 2**20, labelings, rng


def agree(entries, actual, expected, rel=1e-9):
    for entry in entries:
        assert actual[entry.name] == close(expected[entry.name], rel), entry.name


def test_row_order_and_label_names(case):
    X, labelings, rng = case
    order, names = rng.permutation(len(X)), rng.permutation(["a", "b", "c", "d"])
    changed = cv.score_many(X[order], [names[labels[order]] for labels in labelings], "all")
    agree(CRISP, changed, cv.score_many(X, labelings, "all"))


def test_shift(case):
    X, labelings, rng = case
    shifted = X + rng.integers(-(10**9), 10**9, X.shape[1])
    agree(CRISP, cv.score_many(shifted, labelings, "all"), cv.score_many(X, labelings, "all"))


@pytest.mark.parametrize("scale", [1e-9, 3e7])
def test_scale(case, scale):
    X, labelings, _ = case
    scaled, scores = cv.score_many(X * scale, labelings, "all"), cv.score_many(X, labelings, "all")
    agree([entry for entry in CRISP if entry.scale_free], scaled, scores)


def test_the_catalogue_knows_which_indices_have_units():
    X, labels = blobs(150, 2, 4, spread=1)
    scaled, scores = (cv.score_many(X * scale, [labels, labels // 2], "all") for scale in (1, 2))
    moved = {name for name in scores if scaled[name] != close(scores[name])}
    assert moved == {entry.name for entry in CRISP if not entry.scale_free}


def test_range(case):
    X, labelings, _ = case
    scores = cv.score_many(X, labelings, "all") | cv.score_fuzzy(
        X, memberships_of(X, labelings[2])[0], "all"
    )
    for entry in CRISP + FUZZY:
        values = np.atleast_1d(scores[entry.name])
        assert not np.isnan(values[0]), entry.name
        assert entry.range[0] <= np.nanmin(values) <= np.nanmax(values) <= entry.range[1], (
            entry.name
        )


def test_a_weight_repeats_the_row(case):
    X, labelings, rng = case
    weights = rng.integers(0, 4, len(X))
    rows = np.repeat(np.arange(len(X)), weights)
    weighted = cv.score_many(X, labelings, "all", sample_weight=weights)
    repeated = cv.score_many(X[rows], [labels[rows] for labels in labelings], "all")
    agree([entry for entry in CRISP if entry.weights != "none"], weighted, repeated)
    U, _ = memberships_of(X, labelings[2])
    agree(
        FUZZY,
        cv.score_fuzzy(X, U, "all", sample_weight=weights),
        cv.score_fuzzy(X[rows], U[rows], "all"),
    )


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "sqeuclidean"])
def test_the_shortcuts_take_weights_and_noise(route, metric):
    X, labels = blobs(200, 4, 11)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    rows = np.repeat(np.arange(len(X)), weights * (labels > 0))
    weighted = cv.silhouette_score(
        X, labels - 1, metric=metric, sample_weight=weights, noise="drop"
    )
    assert weighted == close(cv.silhouette_score(X[rows], labels[rows], metric=metric))


@pytest.mark.parametrize("entry", CRISP, ids=lambda entry: entry.name)
def test_weights_are_refused_by_name(entry):
    X, labels = blobs(40, 2, 3)
    weight, message = {
        "none": (2, "does not take"),
        "whole": (1.5, "whole"),
        "counts": (0.5, "rescale"),
    }.get(entry.weights, (0.5, None))
    if message is None:
        assert "sample_weight" not in cv.score(
            X, labels, "all", sample_weight=[weight] * 40
        ).reasons.get(entry.name, "")
    else:
        with pytest.raises(ValueError, match=f"{entry.name}: .*{message}"):
            cv.score(X, labels, entry.name, sample_weight=[weight] * 40)


def test_noise(case):
    X, (_, _, labels), _ = case
    entries, kept = [entry for entry in CRISP if entry.name != "dbcv"], labels > 0
    agree(
        entries,
        cv.score(X, labels - 1, "all", noise="drop"),
        cv.score(X[kept], labels[kept], "all"),
    )
    alone = np.where(kept, labels, 10 + np.arange(len(X)))
    agree(entries, cv.score(X, labels - 1, "all", noise="singletons"), cv.score(X, alone, "all"))


def test_fuzzy_indices(case):
    X, labelings, rng = case
    U, order = memberships_of(X, labelings[2])[0], rng.permutation(len(X))
    scores = cv.score_fuzzy(X, U, "all")
    agree(FUZZY, cv.score_fuzzy(X[order] + 2**28, U[order][:, ::-1], "all"), scores)
    agree(
        [entry for entry in FUZZY if entry.scale_free], cv.score_fuzzy(X * 1e-9, U, "all"), scores
    )


@pytest.mark.parametrize(
    ("X", "labels"),
    [
        ([[1, 2]], [0]),
        ([[1, 2], [3, 4]], [0, 1]),
        ([[1, 2]] * 6, [0, 0, 0, 1, 1, 2]),
        ([[0], [0], [5], [5]], [0, 0, 1, 1]),
        ([[0], [1], [5], [6]], [-1] * 4),
        (np.eye(5), [0, 0, 1, 1, -1]),
    ],
)
@pytest.mark.parametrize("noise", ["cluster", "drop", "singletons"])
def test_all_never_fails_and_every_nan_has_a_reason(X, labels, noise):
    scores = cv.score(X, labels, "all", noise=noise)
    assert set(scores.reasons) == {name for name, value in scores.items() if np.isnan(value)}
    assert all(reason.startswith(name) for name, reason in scores.reasons.items())


@pytest.mark.parametrize("first", [False, True])
def test_a_majority_of_fill_values_does_not_round_the_other_rows(first):
    (X, labels), order = blobs(200, 3, 3), slice(None, None, -1 if first else 1)
    filled, noisy = np.r_[X, np.full((800, 3), 9.97e36)][order], np.r_[labels, [-1] * 800][order]
    names = ["calinski_harabasz", "davies_bouldin", "det_ratio", "within_ss"]
    expected = cv.score(X, labels, names)
    assert cv.score(filled, noisy, names, noise="drop") == close(expected)
    assert cv.score(filled, noisy, "within_ss")["within_ss"] == close(expected["within_ss"])

    U = memberships_of(X, labels)[0]
    padded = np.r_[U, np.eye(3)[[0] * 800]][order]
    found = cv.xie_beni_score(filled, padded, sample_weight=noisy >= 0)
    assert found == close(cv.xie_beni_score(X, U))

    summary = cv.ClusterSummary()
    for rows in np.split(np.arange(1000), 10):
        summary.update(filled[rows], noisy[rows])
    assert summary.score("within_ss")["within_ss"] == close(expected["within_ss"])


@pytest.mark.parametrize("k", [3, 4, 9])
@pytest.mark.parametrize("fill", [1e15, -1e20])
def test_a_cluster_of_fill_values_does_not_round_the_determinant(fill, k):
    X, labels = blobs(90, 3, k)
    X[labels == 1] = fill
    exact = np.vectorize(Fraction)(X)

    def scatter(rows):
        return rows.T @ rows - np.outer(rows.sum(axis=0), rows.sum(axis=0)) / len(rows)

    def det(M):
        return sum(
            M[0, f] * (M[1, f - 2] * M[2, f - 1] - M[1, f - 1] * M[2, f - 2]) for f in range(3)
        )

    expected = det(scatter(exact)) / det(sum(scatter(exact[labels == c]) for c in range(k)))
    assert cv.score(X, labels, "det_ratio")["det_ratio"] == close(float(expected))


@pytest.mark.parametrize("p", [2, 11])
def test_more_copies_than_neighbours_do_not_make_the_order_matter(route, p):
    (X, labels), rng = blobs(150, p, 3, spread=1), np.random.default_rng(0)
    rows = np.r_[np.arange(150), rng.integers(0, 2, 450)]
    names = [entry.name for entry in CRISP if entry.cost == "n log n to n²"]
    first, second = (cv.score(X[o], labels[o], "all") for o in (rows, rng.permutation(rows)))
    assert [first[name] for name in names] == close([second[name] for name in names])


@pytest.mark.parametrize("p", [2, 11, 60])
def test_multiples_of_a_row_are_its_copies_under_the_cosine(route, p):
    (X, labels), rng = blobs(150, p, 3, spread=1), np.random.default_rng(0)
    X = np.r_[X, np.kron(2.0 ** np.arange(1, 61)[:, None], X[:5])]
    labels, names = np.resize(labels, 450), ["connectivity", "modularity", "valley", "wcnn"]
    first, second = (
        cv.score(X[order], labels[order], names, metric="cosine", n_jobs=n_jobs)
        for order, n_jobs in [(np.arange(450), 1), (rng.permutation(450), 2)]
    )
    assert dict(first) == close(dict(second))
