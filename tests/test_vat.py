"""VAT, iVAT and Hopkins' statistic."""

import pickle

import clusval_rs as cv
import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform
from support import blobs, close


def test_the_matrix_asks_a_function_for_each_pair_once():
    X, asked = blobs(520, 1, 4)[0], []
    view = cv.vat(X, metric=lambda a, b: asked.append(1) or abs(a[0] - b[0]))
    asked.clear()
    assert (view.matrix() == abs(X - X.T)[np.ix_(view.order, view.order)]).all()
    assert len(asked) == 520 * 519 // 2


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "precomputed"])
@pytest.mark.parametrize("p", [2, 20])
def test_against_prim_and_single_linkage(route, metric, p):
    X = blobs(450, p, 4)[0]
    condensed = pdist(X, "euclidean" if metric == "precomputed" else metric)
    D, view = (
        squareform(condensed),
        cv.vat(condensed if metric == "precomputed" else X, metric=metric),
    )
    order = [D.argmax() // len(D)]
    while len(order) < len(D):
        reach = D[order].min(axis=0)
        reach[order] = np.inf
        order.append(reach.argmin())
    assert view.order.tolist() == order
    ordered, tree = D[np.ix_(order, order)], hierarchy.linkage(condensed, "single")
    assert view.weights == close([ordered[i, :i].min() for i in range(1, len(D))])
    np.testing.assert_allclose(view.matrix(), ordered, 1e-12)
    minimax = squareform(hierarchy.cophenet(tree))[np.ix_(order, order)]
    np.testing.assert_allclose(view.matrix(improved=True), minimax, 1e-12)
    for k in (2, 7):
        labels = view.partition(k)
        assert cv.adjusted_rand_score(labels, hierarchy.fcluster(tree, k, "maxclust")) == 1
        same = labels[order][:, None] == labels[order]
        assert view.contrast(k) == close(ordered[~same].min() / ordered[same].max())
        assert view.contrast(labels.astype(str)) == view.contrast(k)


def test_ties_and_tiny_inputs():
    X = np.random.default_rng(0).integers(0, 5, (200, 2))
    view = cv.vat(X)
    ordered = cdist(X[view.order], X[view.order])
    assert view.weights.tolist() == [ordered[i:, :i].min() for i in range(1, 200)]
    assert view.matrix(improved=True)[40, 170] == view.weights[40:170].max()
    assert cv.vat([[1.0]]).image().tolist() == [[0]]
    with pytest.raises(ValueError, match="k is 201; expected from 1 to 200"):
        view.partition(201)


@pytest.mark.parametrize("improved", [True, False])
def test_a_small_block_stays_visible_in_a_large_image(improved):
    rng = np.random.default_rng(0)
    X = rng.random((300_000, 2))
    X[:150_000] += [20, 0]
    X[:30] += [-10, 0]
    view = cv.vat(X)
    image = view.image(size=200, improved=improved)
    assert image.shape == (200, 200)
    assert np.sum((image < 5).sum(axis=1) == 1) == 1
    with pytest.raises(MemoryError, match="image"):
        view.matrix()


def test_the_plot_marks_blocks_and_reports_dunn():
    X, labels = blobs(90, 2, 3, spread=30)
    ax = cv.vat(X).plot(labels)
    assert len(ax.patches) == 3
    assert f"{cv.dunn_score(X, labels):.3g}" in ax.get_title()


def test_hopkins_follows_its_definition():
    X = blobs(300, 3, 3)[0]
    rng = np.random.default_rng(5)
    probes = X.min(axis=0) + rng.random((30, 3)) * np.ptp(X, axis=0)
    u = cdist(probes, X).min(axis=1) ** 3
    w = np.sort(cdist(X[rng.choice(300, 30, replace=False)], X))[:, 1] ** 3
    hopkins = cv.hopkins_statistic(X, random_state=5)
    assert (hopkins.statistic, hopkins.pvalue) == close((u.sum() / (u + w).sum(), 0.005))


@pytest.mark.parametrize("p", [3, 20, 60])
@pytest.mark.parametrize("distinct", [3, 150, 900])
def test_hopkins_among_copies(route, p, distinct):
    X = blobs(900, p, 3)[0]
    X[::2] = X[np.arange(0, 900, 2) % distinct]
    rng = np.random.default_rng(5)
    probes = X.min(axis=0) + rng.random((90, p)) * np.ptp(X, axis=0)
    u = cdist(probes, X).min(axis=1) ** p
    w = np.sort(cdist(X[rng.choice(900, 90, replace=False)], X))[:, 1] ** p
    hopkins = cv.hopkins_statistic(X, random_state=5)
    assert hopkins._distances**p == close(np.r_[u, w])


@pytest.mark.parametrize(("n", "p"), [(100, 2), (100, 50), (2100, 2), (2100, 50)])
def test_hopkins_rejects_uniform_data_at_its_stated_rate(n, p):
    rng = np.random.default_rng(1)
    pvalues = np.array(
        [cv.hopkins_statistic(rng.random((n, p)), random_state=rng).pvalue for _ in range(150)]
    )
    assert 0.01 <= np.mean(pvalues <= 0.05) <= 0.1
    assert 0.38 <= np.mean(pvalues <= 0.5) <= 0.62


def test_hopkins_simulates_its_p_value_where_most_rows_are_sampled(monkeypatch):
    """Shuffling the distances would give 0.3 here, for 0.13."""
    monkeypatch.setattr("clusval_rs.structure._hopkins._MOST_SIMULATED_ROWS", 10)
    monkeypatch.setattr("clusval_rs.structure._hopkins._DRAWS", 6000)
    rng = np.random.default_rng(5)

    def statistic(X):
        u = cdist(X.min(axis=0) + rng.random(X.shape) * np.ptp(X, axis=0), X).min(axis=1) ** 2
        return u.sum() / (u.sum() + np.sum(np.sort(cdist(X, X))[:, 1] ** 2))

    X = rng.random((40, 2))
    found = cv.hopkins_statistic(X, sample_size=40, random_state=0)
    null = np.array([statistic(rng.random(X.shape) * np.ptp(X, axis=0)) for _ in range(6000)])
    assert found.pvalue == pytest.approx(np.mean(null >= found.statistic), abs=0.015)


def test_a_view_pickles_under_a_metric_of_scipys():
    view = cv.vat(blobs(40, 2, 2)[0], metric="manhattan", w=[1, 2])
    assert np.array_equal(pickle.loads(pickle.dumps(view)).matrix(), view.matrix())
