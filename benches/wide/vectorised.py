"""What each family of indices needs, in quick NumPy, SciPy or a peer's search.

They stop short of the formula and check no input, so a real package would take longer.
"""

import numpy as np
import quitefastmst
from scipy import sparse, special
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist


def coded(labels):
    labels = np.asarray(labels)
    if labels.dtype.kind == "i" and labels.min() == 0:
        return labels
    return np.unique(labels, return_inverse=True)[1]


def parts(d):
    X, codes = np.asarray(d.X), coded(d.labels)
    return np.split(X[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))[:-1])


def sums_by_cluster(values, codes, k):
    if k * len(codes) < 20_000:
        return (codes == np.arange(k)[:, None]).astype(values.dtype) @ values
    ones = np.ones(len(codes), values.dtype)
    return sparse.csc_array((ones, codes, np.arange(len(codes) + 1))) @ values


def squares(A, B):
    if A.shape[1] < 8:
        return cdist(A, B, "sqeuclidean")
    result = A @ B.T
    result *= -2
    result += np.einsum("ij,ij->i", A, A)[:, None]
    result += np.einsum("ij,ij->i", B, B)
    return np.maximum(result, 0, out=result)


def distances(A, B):
    return np.sqrt(result := squares(A, B), out=result)


def centered(d):
    X, codes = np.asarray(d.X), coded(d.labels)
    means = sums_by_cluster(X, codes, d.k) / np.bincount(codes)[:, None].astype(X.dtype)
    return X - means[codes], means, codes


def moments(d):
    offsets, means, codes = centered(d)
    return np.bincount(codes, np.einsum("ij,ij->i", offsets, offsets)), means


def gaps(d):
    return pdist(moments(d)[1])


def nearest_means(d):
    return distances(np.asarray(d.X), centered(d)[1]).min(axis=1)


def midpoints(d):
    means = moments(d)[1]
    pairs = zip(parts(d), means, strict=True)
    return [(squares(C, (mean + means) / 2) < 1).sum(axis=0) for C, mean in pairs]


def representatives(d):
    def counts(C):
        mean, far = C.mean(axis=0), []
        nearest = cdist([mean], C, "sqeuclidean")[0]
        for _ in range(min(10, len(C))):
            far.append(C[nearest.argmax()])
            nearest = np.minimum(nearest, cdist(far[-1:], C, "sqeuclidean")[0])
        shrunk = np.concatenate([far + share * (mean - far) for share in np.arange(1, 9) / 10])
        return (squares(C, shrunk.astype(C.dtype)) < 1).sum(axis=0), far

    borders = np.concatenate([counts(C)[1] for C in parts(d)])
    return squares(borders, borders).argmin(axis=0)


def scatter(d):
    offsets = centered(d)[0].astype(float, copy=False)
    return offsets.T @ offsets


def determinant(d):
    return np.linalg.slogdet(scatter(d))


def eigenvalues(d):
    return np.linalg.eigvalsh(scatter(d))


def determinants(d):
    return [np.linalg.slogdet(np.atleast_2d(np.cov(C.T))) for C in parts(d) if len(C) > d.p]


def gaussians(d):
    return np.sort(d.X, axis=0), moments(d), d.p <= 50 and determinants(d)


def all_pairs(d):
    X = np.asarray(d.X)
    return sums_by_cluster(distances(X, X), coded(d.labels), d.k)


def pairs_within(d):
    return [distances(C, C).sum(axis=0) for C in parts(d)]


def half_pairs(d):
    return pdist(d.X).sum() if d.p < 50 else all_pairs(d)


def selected(d):
    X = np.asarray(d.X)
    values = pdist(X) if d.p < 50 else distances(X, X)[np.triu_indices(d.n, 1)]
    return np.partition(values, [len(values) // 10, -len(values) // 10])


def ranked(d):
    values, same = pdist(d.X), pdist(coded(d.labels)[:, None], "hamming") == 0
    return np.searchsorted(np.sort(values[~same]), np.sort(values[same]))


def neighbors(count):
    return lambda d: quitefastmst.knn_euclid(at_least_planar(d.X), min(count, d.n - 1))


def neighbors_by_products(count):
    def find(d):
        X = np.asarray(d.X)
        return np.argpartition(squares(X, X), min(count, d.n - 1), axis=1)

    return find


def at_least_planar(X):
    return np.ascontiguousarray(X) if X.shape[1] > 1 else np.c_[X, np.zeros(len(X))]


def spanning_tree(d):
    return quitefastmst.mst_euclid(at_least_planar(d.X))


def spanning_trees(d):
    return [quitefastmst.mst_euclid(at_least_planar(C)) for C in parts(d) if len(C) > 2]


def lunes(X, join):
    """Each row's eight nearest block most of its edges, and then all rows try the rest."""
    D = squares(X, X)
    np.fill_diagonal(D, np.inf)
    rows, is_open = np.arange(len(X)), np.triu(np.ones(D.shape, bool), 1)
    for near in np.argpartition(D, min(8, len(X) - 1), axis=1)[:, :8].T:
        is_open &= join(D[rows, near][:, None], D[near]) >= D
    pairs = np.array_split(np.argwhere(is_open), 1 + is_open.sum() * len(X) // 50_000)
    return [
        join(D[i], D[j]).min(axis=1, initial=np.inf) >= D[i, j] for i, j in map(np.transpose, pairs)
    ]


def lunes_within(join):
    return lambda d: [lunes(C, join) for C in parts(d)]


def terrain(d):
    """The neighbours and the tree, and the minimum tree of those edges by another weight."""
    lengths, others = neighbors(10)(d)
    spacings = lengths.mean(axis=1)[others].mean(axis=1)
    heights = np.maximum(lengths, np.maximum(spacings[:, None], spacings[others]))
    starts = np.arange(0, others.size + 1, others.shape[1], dtype=np.int32)
    graph = sparse.csr_array((heights.ravel(), others.ravel().astype(np.int32), starts), (d.n, d.n))
    return spanning_tree(d), sparse.csgraph.minimum_spanning_tree(graph)


def fuzzy_centers(d):
    X, weights = np.asarray(d.X), d.memberships**2
    return X, weights, weights.T @ X / weights.sum(axis=0)[:, None]


def fuzzy_objective(d):
    X, weights, centers = fuzzy_centers(d)
    return np.vdot(weights, squares(X, centers))


def fuzzy_volumes(d, count=False):
    X, weights, centers = fuzzy_centers(d)
    for weight, center in zip(weights.T, centers, strict=True):
        offsets = X - center
        covariance = (offsets.T * weight) @ offsets + np.eye(d.p)
        np.linalg.slogdet(covariance)
        if count:
            np.einsum("ij,ij->i", offsets @ np.linalg.inv(covariance), offsets)


def entropy(d):
    U = d.memberships
    return special.entr(U).sum() if U.size < 1000 else np.vdot(U, np.log(U))


def merges(d):
    means, sizes = list(np.asarray(d.X, float)), [1] * d.n
    for a, b in d.tree[:, :2].astype(int).tolist():
        step = means[b] - means[a]
        sizes.append(sizes[a] + sizes[b])
        means.append(means[a] + step * (sizes[b] / sizes[-1]))
    return means


def contingency(d):
    a, b = coded(d.labels), coded(d.other_labels)
    table = np.bincount(a * d.k + b, minlength=d.k**2).reshape(d.k, d.k)
    return table, table.sum(axis=0), table.sum(axis=1), np.vdot(table, table)


def matching(d):
    return linear_sum_assignment(contingency(d)[0], maximize=True)
