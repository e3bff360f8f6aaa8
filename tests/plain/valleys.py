"""The valley index and the recommendation. Noise counts as one more group."""

from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np

K = 10  # neighbours
GAP = 1.5  # an edge is a pass at least this many times its length
RIDGE = 1e-4  # added to each cluster's variances, as a share of the column's
FULL_UP_TO = 50  # with more columns than this, covariances are only diagonal
COMPACT, GAUSS, SHARP, DOUBT = 0.4, 0.4, 30.0, 4.0


class Terrain(NamedTuple):
    """What all labelings share. Merge m joins order[start:middle] with order[middle:end]."""

    order: np.ndarray
    start: np.ndarray
    middle: np.ndarray
    end: np.ndarray
    depth: np.ndarray  # of the deepest valley between any two rows that the merge joins
    radius: np.ndarray  # distance to the K-th neighbour, above zero


def _neighbours(X):
    """kNN rows and distances, and the MST's ends and lengths. Ties go to the earlier row."""
    n, k = len(X), min(K, len(X) - 1)
    near, dist = np.empty((n, k), int), np.empty((n, k))
    reach, source, outside, tree, i = np.full(n, np.inf), np.zeros(n, int), np.ones(n, bool), [], 0
    for _ in range(n):  # Prim's algorithm
        d = np.linalg.norm(X - X[i], axis=1)
        d[i], outside[i] = np.inf, False
        near[i] = np.argsort(d, kind="stable")[:k]
        dist[i] = d[near[i]]
        source[d < reach], reach = i, np.minimum(d, reach)
        i = np.where(outside, reach, np.inf).argmin()
        tree.append((source[i], i, reach[i]))
    return near, dist, *map(np.array, zip(*tree[:-1], strict=True))


def _kruskal(n, i, j, edges):
    """Yield (edge, root that goes, root that stays) for each of `edges` that joins two pieces."""
    parent = list(range(n))

    def find(a):
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        return a

    for e in edges:
        a, b = find(i[e]), find(j[e])
        if a != b:
            parent[a] = b
            yield e, a, b


def terrain(X):
    n, p = len(X), max(np.ptp(X, axis=0).astype(bool).sum(), 1)
    rows = np.lexsort(X.T[::-1])  # ties are broken by coordinates
    near, dist, tree_i, tree_j, tree_length = _neighbours(X[rows])
    grain = np.median(tree_length[tree_length > 0]) if tree_length.any() else 1.0

    # Intrinsic dimension (Levina and Bickel), from the rows that have no duplicate.
    alone = dist[:, 0] > 0
    growth = np.log(dist[alone, -1:] / dist[alone, :-1])
    dimension = max(1 / max(growth.mean(), 1 / p), 1) if growth.size else min(p, 2)

    spacing = np.where(alone, dist.mean(1), np.maximum(dist.mean(1), GAP * grain))
    spacing = np.sort(np.c_[spacing, spacing[near]]).mean(1)
    i, j = np.r_[np.repeat(np.arange(n), near.shape[1]), tree_i], np.r_[near.ravel(), tree_j]
    length = np.r_[dist.ravel(), tree_length]
    height = np.maximum(GAP * length, np.maximum(spacing[i], spacing[j]))

    # From dense to sparse. A pass's depth is 1 - cbrt(its density / that of the lower peak).
    peak, depth = spacing.copy(), {}
    passes = np.lexsort((np.maximum(i, j), np.minimum(i, j), length, height))
    for e, a, b in _kruskal(n, i, j, passes):
        depth[e] = 1 - (max(peak[a], peak[b]) / height[e]) ** (dimension / 3)
        peak[b] = min(peak[a], peak[b])

    # Join the same tree again from shallow to deep, chaining the rows so that each piece is a run.
    first, last, size, after, merges = list(range(n)), list(range(n)), [1] * n, [-1] * n, []
    for e, a, b in _kruskal(n, i, j, sorted(depth, key=depth.get)):
        merges.append((first[b], size[a], size[b], depth[e]))
        after[last[a]], first[b], size[b] = first[b], first[a], size[a] + size[b]
    order = [first[b]]
    while len(order) < n:
        order.append(after[order[-1]])
    head, left, right, depth = map(np.array, zip(*merges, strict=True))
    middle = np.argsort(order)[head]
    return Terrain(
        rows[order], middle - left, middle, middle + right, depth, np.maximum(dist[:, -1], grain)
    )


def valley(X, labels, shared=None):
    """The correlation over pairs of "labelled differently" with the deepest valley between them.

    It is nan where either is constant (k = 1, k = n, or no valley at all).
    """
    t = shared or terrain(np.asarray(X, float))
    labels = np.asarray(labels)[t.order]
    pairs = (t.middle - t.start) * (t.end - t.middle)
    apart = pairs.copy()
    for label in np.unique(labels):
        count = np.r_[0, np.cumsum(labels == label)]
        apart -= (count[t.middle] - count[t.start]) * (count[t.end] - count[t.middle])
    total = pairs.sum()
    share = apart.sum() / total
    if share in (0, 1) or np.ptp(t.depth) == 0:
        return np.nan
    depth = t.depth - pairs @ t.depth / total
    return apart @ depth / total / np.sqrt(share * (1 - share) * (pairs @ depth**2) / total)


def _groups(X, labels):
    """Each group's rows, less their mean."""
    return [x - x.mean(0) for x in (X[labels == label] for label in np.unique(labels))]


def r_squared(X, labels):
    """The share of the variance that lies between groups."""
    return 1 - sum((x**2).sum() for x in _groups(X, labels)) / ((X - X.mean(0)) ** 2).sum()


def _ridge(X):
    """Each column's least variance: RIDGE of its own, or that of rounding to its finest step."""
    steps = np.diff(np.sort(X, axis=0), axis=0)
    return np.maximum(RIDGE * X.var(0), np.where(steps > 0, steps, np.inf).min(0) ** 2 / 12)


def gaussian_icl(X, labels, ridge=None):
    """Log-likelihood per row of one Gaussian for each group, less BIC's penalty.

    The best of diagonal covariances, full ones, and one full covariance for all groups.
    """
    X = X[:, np.ptp(X, axis=0) > 0]
    n, p = X.shape
    ridge = _ridge(X) if ridge is None else ridge
    groups = _groups(X, labels)
    k = len(groups)
    share = np.array([len(x) / n for x in groups])
    models = [([np.log((x**2).mean(0) + ridge).sum() for x in groups], k * (2 * p + 1))]
    if p <= FULL_UP_TO:
        scatters = [x.T @ x for x in groups]
        own = [scatter / len(x) for scatter, x in zip(scatters, groups, strict=True)]
        log_dets = np.linalg.slogdet(np.add([*own, sum(scatters) / n], np.diag(ridge)))[1]
        models.append((log_dets[:k], k * (p * (p + 3) / 2 + 1)))
        models.append((np.full(k, log_dets[k]), p * (p + 1) / 2 + k * (p + 1)))
    cost = min(share @ log_det + parameters * log(n) / n for log_det, parameters in models)
    return share @ np.log(share) - (cost + p * (log(2 * pi) + 1)) / 2


def _neighbour_likelihood(t, p):
    """Log-likelihood per row without a model: minus Kozachenko and Leonenko's entropy."""
    n = len(t.order)
    log_ball = p / 2 * log(pi) - lgamma(p / 2 + 1)
    return -(1 / np.arange(min(K, n - 1), n)).sum() - log_ball - p * np.log(t.radius).mean()


def recommendation(X, candidates):
    """Higher is better. A labeling with one group, or with no two rows together, gets -inf."""
    X, candidates = np.asarray(X, float), np.asarray(candidates)
    X = X[:, np.ptp(X, axis=0) > 0]
    n, p = X.shape
    out = np.full(len(candidates), -np.inf)
    usable = np.array([1 < len(np.unique(labels)) < n for labels in candidates])
    if p == 0 or not usable.any():
        return out
    t, ridge = terrain(X), _ridge(X)
    valleys, r2, icl = np.transpose(
        [
            (valley(X, labels, t), r_squared(X, labels), gaussian_icl(X, labels, ridge))
            for labels in candidates[usable]
        ]
    )
    behind, misfit = icl.max() - icl, max(_neighbour_likelihood(t, p) - icl.max(), 0)
    out[usable] = np.nan_to_num(valleys) * (1 - COMPACT * r2) + GAUSS * np.exp(
        -(SHARP * behind + DOUBT * misfit) / p
    )
    return out
