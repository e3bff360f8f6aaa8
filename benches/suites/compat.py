"""Each stand-in beside the package that it replaces."""

import hdbscan
import kneed
import numpy as np
import pyclustertend
import s_dbw
import validclust
from clusval_rs.compat import hdbscan as our_hdbscan
from clusval_rs.compat import kneed as our_kneed
from clusval_rs.compat import pyclustertend as our_pyclustertend
from clusval_rs.compat import s_dbw as our_s_dbw
from clusval_rs.compat import validclust as our_validclust
from harness import Case, blobs, both
from scipy.spatial.distance import cdist

OURS = {
    hdbscan: our_hdbscan,
    pyclustertend: our_pyclustertend,
    s_dbw: our_s_dbw,
    validclust: our_validclust,
}


def case(peer, name, size, *arguments, target=20, **keywords):
    def call(module):
        if name == "hopkins":
            np.random.seed(0)
        return getattr(module, name)(*arguments, **keywords)

    title = ", ".join([name, *map(str, keywords.values()), size])
    return Case(title, lambda: call(OURS[peer]), lambda: call(peer), peer.__name__, target)


def cases(data):
    for n, p, k in [(4_000, 2, 2), (10_000, 8, 10), (5_000, 64, 5)]:
        for size, X, labels in both(n, p, k=k):
            labels[::20] = -1
            yield case(hdbscan, "validity_index", size, X, labels)

    for size, X, labels in both(10_000, 2):
        labels[::20] = -1
        for method in ("Halkidi", "Kim", "Tong"):
            yield case(s_dbw, "S_Dbw", size, X, labels, method=method)
        yield case(s_dbw, "SD", size, X, labels)
        yield case(s_dbw, "SD", size, X, labels, alg_noise="bind")

    X, labels = blobs(4_000, 8)
    # These are handed their distances, and reading the matrix is most of the work on both sides.
    dist = cdist(X, X)
    yield case(validclust, "dunn", "4,000 × 4,000", dist, labels, target=None)
    yield case(validclust, "cop", "4,000 × 4,000", X, dist, labels, target=None)

    for name in ("compute_ordered", "compute_ivat_ordered"):
        yield case(pyclustertend, f"{name}_dissimilarity_matrix", "2,000 × 8", X[:2_000])
    for p in (2, 8, 64):
        X, _ = blobs(10_000, p)
        yield case(pyclustertend, "hopkins", f"1,000 of 10,000 × {p}", X, 1_000)

    x = np.arange(1, 21)
    curve = x, np.maximum(5 - x, 0) + 1 / x, 1, "convex", "decreasing"
    yield Case(
        "KneeLocator, 20 points",
        lambda: our_kneed.KneeLocator(*curve).knee,
        lambda: kneed.KneeLocator(*curve).knee,
        "kneed",
        2,
    )
