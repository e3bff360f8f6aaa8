"""Graphs and VAT."""

import clusval_rs as cv
import numpy as np
import pyclustertend
import quitefastmst
from harness import Case, all_pairs, blobs, both
from libpysal.weights import Gabriel, Relative_Neighborhood

ON_GRAPHS = [
    f"{index}_{graph}"
    for index in ("dunn", "davies_bouldin")
    for graph in ("mst", "rng", "gabriel")
]


def cases(data):
    for n, p, target in [(1_000_000, 2, 2), (200_000, 5, 2), (50_000, 16, 5), (10_000, 128, 5)]:
        for size, X, _ in both(n, p):
            yield Case(
                f"MST, {size}",
                lambda: cv.minimum_spanning_tree(X).weights.sum(),
                lambda: quitefastmst.mst_euclid(X)[0].sum(),
                "quitefastmst",
                target,
            )
    X, labels = blobs(8_000, 384, 40, True, np.float32)
    X += np.random.default_rng(1).normal(size=(40, 384)).astype(np.float32)[labels]
    yield Case(
        "MST, float32, 8,000 × 384, 40 clusters",
        lambda: cv.minimum_spanning_tree(X).weights.sum(),
        lambda: quitefastmst.mst_euclid(X)[0].sum(),
        "quitefastmst",
        2,
        1e-5,
    )
    for name, n, ours, peer, target in [
        ("Gabriel", 100_000, cv.gabriel_graph, Gabriel, 40),
        ("RNG", 5_000, cv.relative_neighborhood_graph, Relative_Neighborhood, 1000),
    ]:
        X = blobs(n, 2, overlap=True)[0]
        # libpysal tests only some witnesses of an edge, so it keeps more.
        yield Case(f"{name}, {n:,} × 2", lambda: ours(X), lambda: peer(X), "libpysal", target, None)
    for name, n, p, build in [
        ("RNG", 20_000, 5, cv.relative_neighborhood_graph),
        ("RNG", 10_000, 8, cv.relative_neighborhood_graph),
        ("RNG", 5_000, 64, cv.relative_neighborhood_graph),
        ("Gabriel", 10_000, 8, cv.gabriel_graph),
    ]:
        X = blobs(10 * n, p, overlap=True)[0]
        yield Case(
            f"{name}, {10 * n:,} × {p}",
            lambda: build(X),
            lambda: build(X[:n]),
            "ours at n/10",
            1 / 120,
            None,
        )
    for size, X, labels in both(20_000, 64):
        yield Case(
            f"six graph indices, {size}",
            lambda: cv.score(X, labels, ON_GRAPHS),
            lambda: all_pairs(X, labels),
            "our pass over all pairs",
            1 / 10,
            None,
        )
    # Rounding makes pyclustertend start this data at the other end of the farthest pair.
    X = blobs(2000, 2)[0]
    for name, improved, peer in [
        ("VAT", False, pyclustertend.compute_ordered_dissimilarity_matrix),
        ("iVAT", True, pyclustertend.compute_ivat_ordered_dissimilarity_matrix),
    ]:
        yield Case(
            f"{name} matrix, 2,000 × 2",
            lambda: cv.vat(X).matrix(improved),
            lambda: peer(X),
            "pyclustertend",
            700,
            None,
        )
    if data:
        X = np.loadtxt(data / "birch1.data.gz")
        yield Case(
            "VAT order and iVAT image, birch1",
            lambda: cv.vat(X).image(),
            lambda: cv.minimum_spanning_tree(X),
            "our MST",
            1 / 3,
            None,
        )
