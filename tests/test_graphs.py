"""The proximity graphs, edge for edge against brute force."""

import itertools

import clusval_rs as cv
import numpy as np
import pytest
from clusval_rs import _clusval_rs as core
from plain import graphs
from scipy.sparse import csgraph, csr_matrix
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_digits
from support import blobs, close

RNG = np.random.default_rng(0)
GRID = np.array(list(itertools.product(range(11), repeat=2)), float)
ANGLES = np.arange(64) * np.pi / 32
ONES = np.array([row for row in np.ndindex((2,) * 8) if sum(row) in (2, 3, 4)])
CASES = {
    "one row": np.zeros((1, 2)),
    "two rows": np.eye(2),
    "random line": RNG.random((90, 1)),
    "random plane": blobs(260, 2, 5, spread=9)[0],
    "random 3": RNG.random((150, 3)),
    "random 7": RNG.normal(size=(130, 7)),
    "digits": load_digits().data[:120],
    "grid": RNG.permutation(GRID),
    "turned grid": GRID @ np.array([[0.6, 0.8], [-0.8, 0.6]]),
    "map": GRID * 0.1 + [5e6, 4e5],
    "duplicates": RNG.integers(0, 6, (140, 2)).astype(float),
    "identical": np.ones((40, 3)),
    "collinear": np.outer(RNG.random(70), [1, 3]),
    "cocircular": np.c_[np.cos(ANGLES), np.sin(ANGLES)],
    "simplex": np.eye(40),
    "simplex, the last corner a hair inside": np.diag([1] * 39 + [1 - 2.0**-30]),
    "near duplicates": np.array([[0.3, 0], [0.1 + 0.2, 0], [0.3, 1]]),
    "many near duplicates": RNG.integers(0, 4, (90, 2)) + RNG.integers(0, 4, (90, 2)) * 2.0**-50,
    "duplicates on a line": RNG.integers(-9, 9, (60, 1)) * 0.1,
    "a line on which rounding ties": np.array([[0.1 + 0.2], [0.3], [-10]]),
    "probabilities": softmax(40 * RNG.normal(size=(260, 4)), axis=1),
    "fill values": np.where(np.arange(230)[:, None] % 20, RNG.random((230, 3)), [1e20, 0, 1]),
    **{
        f"clumps of {size}": RNG.normal(size=(5, 7)).repeat(24, 0) + RNG.normal(0, size, (120, 7))
        for size in (1e-7, 1e-11)
    },
    "categories and a faint number": np.c_[np.eye(5).repeat(30, 0), 1e-4 * RNG.random(150)],
    "unit rows of a few ones": ONES / np.linalg.norm(ONES, axis=1, keepdims=True),
}
BUILDERS = (cv.minimum_spanning_tree, cv.relative_neighborhood_graph, cv.gabriel_graph)
EXPECTED = {}


def pairs(graph):
    return [tuple(edge) for edge in graph.edges.tolist()]


@pytest.mark.parametrize("case", CASES)
def test_edge_for_edge(path, case):
    X = CASES[case]
    squares = sum((column[:, None] - column) ** 2 for column in X.T)
    D = np.sqrt(squares)
    if case not in EXPECTED:
        EXPECTED[case] = graphs.mst(D), graphs.rng(D), graphs.gabriel(squares)
    for build, expected in zip(BUILDERS, EXPECTED[case], strict=True):
        graph = build(X)
        assert pairs(graph) == expected, build.__name__
        assert graph.weights.tolist() == D[tuple(graph.edges.T)].tolist()
        assert csgraph.connected_components(graph.to_scipy())[0] == 1


@pytest.mark.parametrize("case", [case for case in CASES if len(CASES[case]) > 2])
def test_the_longest_edge_among_ties(route, case):
    X = CASES[case]
    with_far_row, labels = np.r_[X, X[:1] + 1e3], np.arange(len(X) + 1) // len(X)
    D = cdist(X, with_far_row)
    longest = max(D[edge] for edge in graphs.rng(D[:, :-1]))
    assert 1 / cv.dunn_rng_score(with_far_row, labels) == close(longest / D[:, -1].min(), 1e-12, 0)


@pytest.mark.parametrize(
    "metric",
    ["cityblock", "chebyshev", "cosine", "hamming", "canberra", "braycurtis", "precomputed"],
)
@pytest.mark.parametrize("p", [3, 12])
def test_other_metrics(metric, p):
    X = blobs(110, p, 3)[0]
    X = np.round(X) if metric == "hamming" else X
    D = cdist(X, X, "euclidean" if metric == "precomputed" else metric)
    np.fill_diagonal(D, 0)
    X = D if metric == "precomputed" else X
    assert pairs(cv.minimum_spanning_tree(X, metric=metric)) == graphs.mst(D)
    assert pairs(cv.relative_neighborhood_graph(X, metric=metric)) == graphs.rng(D)
    with pytest.raises(ValueError, match="Euclidean"):
        cv.gabriel_graph(X, metric=metric)


@pytest.mark.parametrize("kind", ["ones", "categories", "probabilities"])
@pytest.mark.parametrize("n", [300, 2100])
def test_ties_in_many_features_are_settled_alike(kind, n):
    rng = np.random.default_rng(n)
    X = {
        "ones": rng.permuted(np.tile(np.arange(24) < 3, (n, 1)), axis=1) / np.sqrt(3),
        "categories": np.c_[np.eye(23)[rng.integers(0, 23, n)], 1e-4 * rng.random(n)],
        "probabilities": softmax(25 * rng.normal(size=(n, 24)), axis=1),
    }[kind]
    found = [pairs(build(X)) for build in BUILDERS[:2]]
    core.force(route="plain")
    assert [pairs(build(X)) for build in BUILDERS[:2]] == found


@pytest.mark.parametrize("seed", range(8))
def test_the_graphs_nest_and_all_algorithms_agree(seed):
    rng = np.random.default_rng(seed)
    X = blobs(1300, [1, 2, 3, 4, 5, 8, 9, 10][seed], 9, seed, spread=rng.choice([1, 20]))[0]
    X = np.round(X * 2) if seed % 2 else X
    found = [pairs(build(X)) for build in BUILDERS]
    assert set(found[0]) <= set(found[1]) <= set(found[2])
    for route in ("plain", "fast"):
        core.force(route=route)
        assert [pairs(build(X)) for build in BUILDERS] == found


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "precomputed"])
@pytest.mark.parametrize("kind", ["blobs", "lattice", "plane"])
def test_islands_that_the_neighbours_do_not_join(route, kind, metric):
    rng = np.random.default_rng(0)
    labels, p = rng.integers(0, 30, 900), {"blobs": 60, "lattice": 12, "plane": 2}[kind]
    X = rng.normal(size=(900, p)) + rng.normal(size=(30, p))[labels] * (2 if p > 2 else 60)
    if kind == "lattice":
        # Many edges between two islands tie, and so do those of different islands.
        X = rng.integers(0, 2, X.shape) + 4 * rng.integers(0, 2, (30, p))[labels]
    X = X if p > 2 else np.repeat(X, 5, axis=1)
    D = cdist(X, X, metric.replace("precomputed", "chebyshev"))
    tree = cv.minimum_spanning_tree(D if metric == "precomputed" else X, metric=metric)
    assert pairs(tree) == graphs.mst(D)


@pytest.mark.parametrize("p", [2, 40])
def test_a_larger_tree_weighs_what_scipys_does(p):
    X = blobs(2500, p, 12, spread=8)[0]
    expected = csgraph.minimum_spanning_tree(cdist(X, X)).sum()
    assert cv.minimum_spanning_tree(X).weights.sum() == close(expected)


def test_a_tree_that_threads_build_in_chunks_is_that_of_the_triangulation():
    X = blobs(70_000, 2, 12, spread=8)[0]
    starts, others = Delaunay(X).vertex_neighbor_vertices
    rows = np.repeat(np.arange(len(X)), np.diff(starts))
    lengths = np.linalg.norm(X[rows] - X[others], axis=1)
    expected = csgraph.minimum_spanning_tree(csr_matrix((lengths, others, starts)))
    expected = np.sort(np.transpose(expected.nonzero()), axis=1)
    assert cv.minimum_spanning_tree(X).edges.tolist() == sorted(expected.tolist())


def test_ties_among_precomputed_copies():
    X = np.random.default_rng(0).integers(0, 3, (900, 2))
    assert pairs(cv.minimum_spanning_tree(cdist(X, X), metric="precomputed")) == pairs(
        cv.minimum_spanning_tree(X)
    )


def test_copies_cost_the_indices_nothing_and_their_graph_is_refused():
    X, labels = blobs(60, 2, 3)
    rows = np.r_[np.arange(60), np.zeros(300_000, int)]
    names = ["dunn", "dunn_mst", "dunn_rng", "dunn_gabriel"]
    assert cv.score(X[rows], labels[rows], names) == cv.score(X, labels, names)
    assert len(cv.minimum_spanning_tree(X[rows]).edges) == len(rows) - 1
    with pytest.raises(MemoryError, match="duplicates"):
        cv.gabriel_graph(X[rows])


def test_a_nearly_complete_gabriel_graph_is_refused():
    with pytest.raises(MemoryError, match="nearly complete"):
        cv.gabriel_graph(np.random.default_rng(0).normal(size=(200_000, 60)).astype(np.float32))
