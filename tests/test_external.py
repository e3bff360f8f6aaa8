"""Two labelings against each other."""

import clusval_rs as cv
import numpy as np
import pandas as pd
import pytest
from plain import external
from reference import export_data
from scipy.sparse import coo_array
from sklearn import metrics
from support import close, reference

NAMES = [entry.name for entry in cv.catalog("external")]
SHARED = [name for name in NAMES if hasattr(cv, f"{name}_score")]


def related(n, k, others, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, k, n)
    return truth, np.where(rng.random(n) < 0.6, truth % others, rng.integers(-1, others, n))


@pytest.mark.parametrize("sizes", [(40, 2, 2), (150, 7, 3), (120, 4, 30), (200, 40, 45)])
@pytest.mark.parametrize("seed", range(3))
def test_every_index_equals_its_definition(route, sizes, seed):
    truth, predicted = related(*sizes, seed)
    expected = {name: getattr(external, name)(truth, predicted) for name in NAMES}
    assert cv.compare(truth, predicted, "all") == close(expected)
    order = np.random.default_rng(seed).permutation(len(truth))
    assert cv.compare(truth[order] * 10**15, predicted[order].astype(str), "all") == close(expected)


@pytest.mark.parametrize("name", SHARED)
def test_scikit_learn_agrees(name):
    ours, theirs = getattr(cv, f"{name}_score"), getattr(metrics, f"{name}_score")
    truth, predicted = related(150_000, 30, 50)
    # Sorted labels make the table grow from block to block.
    cases = [(np.sort(truth), predicted[np.argsort(truth)].astype(np.int32)), related(50, 3, 4)]
    # Old versions of scikit-learn give this perfect match an adjusted mutual information of 0.
    if name != "adjusted_mutual_info" or theirs([0, 1], [0, 1]) != 0:
        cases.append(([0, 1], [0, 1]))
    for a, b in [*cases, ([0], [1]), ([0, 0], [0, 1]), ([0, 0, 0], [1, 1, 1])]:
        value = ours(a, b)
        assert type(value) is float
        assert value == close(theirs(a, b), abs=1e-11), (a, b)


def test_options_and_tables():
    truth, predicted = related(300, 4, 6)
    truth = pd.Categorical(np.array(list("dbca"))[truth], categories=list("cdabz"))
    for name in ("normalized_mutual_info_score", "adjusted_mutual_info_score"):
        for method in ("min", "geometric", "max"):
            expected = getattr(metrics, name)(truth, predicted, average_method=method)
            assert getattr(cv, name)(truth, predicted, average_method=method) == close(expected)
    assert cv.v_measure_score(truth, predicted, beta=3) == close(
        metrics.v_measure_score(truth, predicted, beta=3)
    )
    table = metrics.cluster.contingency_matrix(truth, predicted)
    assert np.array_equal(cv.contingency_matrix(truth, predicted), table)
    assert cv.mutual_info_score(None, None, contingency=table) == close(
        metrics.mutual_info_score(truth, predicted)
    )
    assert np.array_equal(
        cv.pair_confusion_matrix(truth, predicted), metrics.pair_confusion_matrix(truth, predicted)
    )


def test_a_weight_repeats_the_row():
    truth, predicted = related(100, 4, 5)
    weights = np.random.default_rng(0).integers(0, 4, 100)
    repeated = cv.compare(truth.repeat(weights), predicted.repeat(weights), "all")
    assert cv.compare(truth, predicted, "all", sample_weight=weights) == close(repeated)


def test_counts_beyond_64_bits():
    # Halves against quarters, in the limit of many rows.
    scores = cv.compare(
        [0, 0, 1, 1], [0, 1, 2, 3], ["adjusted_rand", "phi", "rand"], sample_weight=[1e12] * 4
    )
    assert list(scores.values()) == close([0.5, 3**-0.5, 0.75])


def test_thousands_of_clusters():
    rows = np.arange(1_000_000)
    scores = cv.compare(rows % 8000, rows % 7000, ["adjusted_mutual_info", "accuracy"])
    # The value in scikit-learn's own test, and 7,000 matched cells of 18 rows.
    assert list(scores.values()) == close([0.58785, 0.126], abs=1e-4)


@pytest.mark.parametrize("size", [2, 3, 10])
def test_matching_among_many_ties(size):
    true, predicted = np.random.default_rng(size).integers(600, size=(2, 600 * size))
    found = cv.compare(true, predicted, "accuracy")["accuracy"]
    assert found == close(external.accuracy(true, predicted))


@pytest.mark.parametrize("name", ["iris", "wine"])
def test_values_from_r(name):
    X, labels = export_data.load(name)
    for package in ("clusterCrit", "fpc"):
        expected = reference("r_values")[name][package]["external"]
        assert cv.compare(labels, export_data.ward(X, 5), expected) == close(expected, 1e-6)


@pytest.mark.parametrize("n", [2047, 2113, 150_001])
@pytest.mark.parametrize("order", ["rising", "falling", "last"])
@pytest.mark.parametrize("first", [0, -7, 2**32 - 9, 2**63 - 40, -(2**63)])
def test_labels_that_first_occur_late(route, n, order, first):
    steps = np.arange(n) * 40 // n
    steps = {"rising": steps, "falling": steps[::-1], "last": 39 * (np.arange(n) == n - 1)}[order]
    truth, predicted = first + steps, (steps + np.arange(n) % 3).astype(np.int32)
    for pair in [(truth, predicted), (predicted, truth)]:
        expected = metrics.cluster.contingency_matrix(*pair)
        assert np.array_equal(cv.contingency_matrix(*pair), expected)


@pytest.mark.parametrize("gap", [10**5, 2**32])
def test_long_runs_of_labels_that_lie_far_apart(gap):
    rows = np.arange(140_000)
    truth, predicted = rows % 3 + gap * (rows >= 2**16), rows % 5
    for pair in [(truth, predicted), (predicted, truth)]:
        expected = metrics.cluster.contingency_matrix(*pair)
        assert np.array_equal(cv.contingency_matrix(*pair), expected)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.ndarray.tolist, coo_array])
def test_a_given_table_with_fractions_and_empty_lines(form):
    table = np.random.default_rng(0).exponential(2, (7, 9))
    table[2], table[:, [0, 5]] = 0, 0.5
    expected = metrics.mutual_info_score(None, None, contingency=table)
    assert cv.mutual_info_score(None, None, contingency=form(table)) == close(expected)
    assert cv.mutual_info_score(None, None, contingency=form(0 * table)) == 0
    for bad in (-1, np.nan, np.inf):
        table[3, 4] = bad
        with pytest.raises(ValueError, match=r"counts from 0 .* at row 3, column 4"):
            cv.mutual_info_score(None, None, contingency=form(table))
