"""Distances and graphs that users bring, and unusual counts."""

import clusval_rs as cv
import numpy as np
import quitefastmst
from harness import Case, blobs
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics
from sklearn.neighbors import kneighbors_graph


def dunn(D, labels):
    is_inside = labels[:, None] == labels
    return D.min(where=~is_inside, initial=np.inf) / D.max(where=is_inside, initial=0)


def c_index(distances, labels):
    within = distances[pdist(labels[:, None], "hamming") == 0]
    count = len(within)
    parts = np.partition(distances, [count, -count])
    least, most = parts[:count].sum(), parts[-count:].sum()
    return (within.sum() - least) / (most - least)


def wcnn(graph, labels):
    return (labels.repeat(np.diff(graph.indptr)) == labels[graph.indices]).mean()


def modularity(graph, labels):
    undirected = graph + graph.T
    ends = np.bincount(labels, np.diff(undirected.indptr)) / undirected.nnz
    return wcnn(undirected, labels) - ends @ ends


def accuracy(true, predicted):
    table = metrics.cluster.contingency_matrix(true, predicted, sparse=True)
    # A spare column for each row, and one more for every cell, make a full matching exist.
    costs = sparse.hstack([table + (table > 0), sparse.eye_array(table.shape[0])], format="csr")
    matching = sparse.csgraph.min_weight_full_bipartite_matching(costs, maximize=True)
    return (costs[matching].sum() - table.shape[0]) / len(true)


def of_distances():
    X, labels = blobs(8_000, 10, overlap=True)
    condensed = pdist(X)
    D, labelings = squareform(condensed), [(X[:, k % 10] * k).astype(int) % k for k in range(2, 12)]
    given = {"metric": "precomputed"}
    yield Case(
        "silhouette, condensed, 8,000 rows",
        lambda: cv.silhouette_score(condensed, labels, **given),
        lambda: metrics.silhouette_score(squareform(condensed), labels, **given),
        "scikit-learn",
        2,
    )
    for size in (500, 4_000):
        sampled = given | {"sample_size": size, "random_state": 0}
        yield Case(
            f"silhouette, square, {size:,} of 8,000 rows",
            lambda: cv.silhouette_score(D, labels, **sampled),
            lambda: metrics.silhouette_score(D, labels, **sampled),
            "scikit-learn",
            2,
        )
    yield Case(
        "10 silhouettes, square, 8,000 rows",
        lambda: cv.score_many(D, labelings, "silhouette", **given)["silhouette"],
        lambda: [metrics.silhouette_score(D, one, **given) for one in labelings],
        "scikit-learn",
        2,
    )
    yield Case(
        "dunn, square, 8,000 rows",
        lambda: cv.dunn_score(D, labels, **given),
        lambda: dunn(D, labels),
        "NumPy",
        2,
    )
    yield Case(
        "c_index, condensed, 8,000 rows",
        lambda: cv.c_index_score(condensed, labels, **given),
        lambda: c_index(condensed, labels),
        "NumPy",
        2,
    )
    view = cv.vat(D, **given)
    yield Case(
        "VAT's matrix, square, 8,000 rows",
        lambda: view.matrix()[-1],
        lambda: D[np.ix_(view.order, view.order)][-1],
        "NumPy",
        2,
    )


def cases(data):
    yield from of_distances()
    X, labels = blobs(1_000_000, 3, overlap=True)
    distances, others = quitefastmst.knn_euclid(X, 15)
    parts = distances.ravel().astype(np.float32), others.ravel().astype(np.int32)
    graph = sparse.csr_matrix((*parts, 15 * np.arange(len(X) + 1)))
    for peer in (wcnn, modularity):
        yield Case(
            f"{peer.__name__}, a graph of 1,000,000 × 15",
            lambda: cv.score(X, labels, peer.__name__, neighbors=graph)[peer.__name__],
            lambda: peer(graph, labels),
            "NumPy and SciPy",
            2,
        )
    X, labels = blobs(10_000, 30, overlap=True)
    for count in (100, 500):
        yield Case(
            f"wcnn, {count} neighbours, 10,000 × 30",
            lambda: cv.score(X, labels, "wcnn", n_neighbors=count)["wcnn"],
            lambda: wcnn(kneighbors_graph(X, count), labels),
            "scikit-learn",
            2,
        )
    true, predicted = np.random.default_rng(0).integers(20_000, size=(2, 100_000))
    yield Case(
        "accuracy, 100,000 rows in 20,000 unrelated clusters",
        lambda: cv.compare(true, predicted, "accuracy")["accuracy"],
        lambda: accuracy(true, predicted),
        "SciPy",
        2,
    )
