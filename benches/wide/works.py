"""Every catalogue entry and public function, with its rivals and its least arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import clusval_rs as cv
import hdbscan
import kneed
import numpy as np
import pyclustertend
import skfuzzy
from genieclust import cluster_validity, compare_partitions
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import pdist
from sklearn import metrics

from . import vectorised as v

#: The usual numbers of rows, for work that is linear, quadratic, or cubic in NumPy.
SIZES = LARGE, SMALL, TINY = 40_000, 3_000, 1_000


@dataclass
class Work:
    name: str
    ours: Callable
    rivals: dict[str, Callable]
    #: The usual number of rows.
    n: int = LARGE
    #: The multiplications and additions that it cannot avoid.
    flops: Callable = lambda d: 0
    #: What it must read.
    reads: Callable = lambda d: [d.X, d.codes]


def on_rows(function):
    return lambda d: function(d.X)


def on_labels(function, **keywords):
    return lambda d: function(d.X, d.labels, **keywords)


def on_codes(function, **keywords):
    return lambda d: function(np.ascontiguousarray(d.X, float), v.coded(d.labels), **keywords)


def on_both(function):
    return lambda d: function(d.labels, d.other_labels)


def pairs(d):
    return d.n * d.n * d.p * (d.p > 1)


def scatter(d):
    """Both sides take it in double precision, which costs two operations in single."""
    return d.n * d.p**2 * 8 // np.asarray(d.X).itemsize


def by_neighbors(count):
    return {"quitefastmst": v.neighbors(count), "NumPy": v.neighbors_by_products(count)}


def with_closest_pair(diameters):
    return {"NumPy": lambda d: (diameters(d), v.half_pairs(d))}


#: For the entries whose cost does not say enough: the rivals, and the least arithmetic.
CRISP = {
    "s_dbw s_dbw_density": ({"NumPy": v.midpoints},),
    "cdbw cdbw_compactness cdbw_cohesion cdbw_separation": ({"NumPy": v.representatives},),
    "trace_cov_w": ({"NumPy": v.scatter}, scatter),
    "cubic_clustering_criterion": ({"NumPy": v.eigenvalues}, scatter),
    "scott_symons": ({"NumPy": v.determinants}, scatter),
    "gaussian_icl": ({"NumPy": v.gaussians},),
    "cs cvnn_compactness medoid_silhouette": ({"NumPy": v.pairs_within},),
    "cvnn": ({"NumPy": lambda d: (v.pairs_within(d), v.neighbors(5)(d))},),
    "c_index": ({"NumPy": v.selected}, pairs),
    "dunn crisp_xie_beni": ({"NumPy": v.half_pairs},),
    "davies_bouldin_mst": ({"quitefastmst": v.spanning_trees},),
    "dunn_mst": ({"quitefastmst": lambda d: (v.spanning_trees(d), v.neighbors(1)(d))},),
    "davies_bouldin_rng": ({"NumPy": v.lunes_within(np.maximum)},),
    "davies_bouldin_gabriel": ({"NumPy": v.lunes_within(np.add)},),
    "dunn_rng": (with_closest_pair(v.lunes_within(np.maximum)),),
    "dunn_gabriel": (with_closest_pair(v.lunes_within(np.add)),),
    "valley recommendation": ({"quitefastmst and SciPy": v.terrain},),
    "cvnn_separation": (by_neighbors(5),),
    "connectivity modularity conductance": (by_neighbors(10),),
    "wcnn dunn_owa": (by_neighbors(25),),
    "dbcv": ({"hdbscan": on_codes(hdbscan.validity_index)},),
}
BY_COST = {
    "n": ({"NumPy": v.moments},),
    "n + k²": ({"NumPy": v.gaps},),
    "nk": ({"NumPy": v.nearest_means}, lambda d: 2 * d.n * d.k * d.p),
    "np²": ({"NumPy": v.determinant}, scatter),
    "n²": ({"NumPy": v.all_pairs, "SciPy": v.half_pairs}, pairs),
    "n² log n": ({"NumPy": v.ranked}, pairs),
}
GENIECLUST = {
    "silhouette": cluster_validity.silhouette_index,
    "calinski_harabasz": cluster_validity.calinski_harabasz_index,
    "davies_bouldin": cluster_validity.negated_davies_bouldin_index,
    "ball_hall": cluster_validity.negated_ball_hall_index,
    "within_ss": cluster_validity.negated_wcss_index,
    "dunn": cluster_validity.generalised_dunn_index,
    "wcnn": cluster_validity.wcnn_index,
    "dunn_owa": cluster_validity.dunnowa_index,
    "adjusted_rand": compare_partitions.adjusted_rand_score,
    "rand": compare_partitions.rand_score,
    "fowlkes_mallows": compare_partitions.fm_score,
    "mutual_info": compare_partitions.mi_score,
    "normalized_mutual_info": compare_partitions.normalized_mi_score,
    "adjusted_mutual_info": compare_partitions.adjusted_mi_score,
    "normalized_accuracy": compare_partitions.normalized_pivoted_accuracy,
}


def peers(name, in_sklearn, in_genieclust):
    found = {"scikit-learn": getattr(metrics, f"{name}_score", None)} if in_sklearn else {}
    found = {peer: in_sklearn(function) for peer, function in found.items() if function}
    return found | ({"genieclust": in_genieclust(GENIECLUST[name])} if name in GENIECLUST else {})


def crisp():
    special = {name: value for names, value in CRISP.items() for name in names.split()}
    for entry in cv.catalog("crisp"):
        rivals, *flops = special.get(entry.name) or BY_COST[entry.cost]
        function = getattr(cv, f"{entry.name}_score", partial(cv.score, names=entry.name))
        ours = on_labels(function, **({"alpha": 1} if entry.name == "sd" else {}))
        rivals = rivals | peers(entry.name, on_labels, on_codes)
        n = (
            TINY
            if entry.name.endswith(("rng", "gabriel"))
            else SMALL
            if "n²" in entry.cost
            else LARGE
        )
        yield Work(entry.name, ours, rivals, n, *flops)


def fuzzy():
    def products(d):
        return 4 * d.memberships.size * d.p

    def scatters(d):
        return d.memberships.shape[1] * scatter(d)

    for entry in cv.catalog("fuzzy"):
        name, n, reads = entry.name, LARGE, lambda d: [d.X, d.memberships]
        rival, flops = v.fuzzy_objective, products
        if entry.cost == "n²":
            rival, flops, n = v.all_pairs, pairs, SMALL
        elif entry.cost == "np²":
            rival, flops, n = partial(v.fuzzy_volumes, count="density" in name), scatters, SMALL
        elif "partition" in name:
            rival = v.entropy if "entropy" in name else lambda d: (d.memberships**2).sum()
            flops, reads = Work.flops, lambda d: [d.memberships]

        def ours(d, name=name):
            return cv.score_fuzzy(d.X, d.memberships, name)

        yield Work(name, ours, {"NumPy": rival}, n, flops, reads)


def external():
    def labels(d):
        return [d.codes, d.codes]

    def coded(function):
        return lambda d: function(v.coded(d.labels), v.coded(d.other_labels))

    for name in (entry.name for entry in cv.catalog("external")):
        ours = getattr(cv, f"{name}_score", None)
        rivals = peers(name, ours and on_both, coded)
        if name != "adjusted_mutual_info":
            rivals["NumPy"] = v.matching if "accuracy" in name else v.contingency
        yield Work(name, on_both(ours or partial(cv.compare, names=name)), rivals, reads=labels)
    for name in ("contingency_matrix", "pair_confusion_matrix"):
        rivals = {"scikit-learn": on_both(getattr(metrics.cluster, name)), "NumPy": v.contingency}
        yield Work(name, on_both(getattr(cv, name)), rivals, reads=labels)


def functions():
    def silhouettes(d):
        return [metrics.silhouette_score(d.X, labels) for labels in d.labelings]

    def curve(d):
        k = np.arange(1, min(d.n, 200))
        return k, np.maximum(5 - k, 0) + 1 / k

    def probes(d):
        return min(max(d.n // 10, 1), 1000)

    for entry in cv.catalog("hierarchy"):
        ours = partial(lambda name, d: cv.score_hierarchy(d.X, d.tree, name), entry.name)
        yield Work(f"{entry.name} of merges", ours, {"NumPy": v.merges})
    yield Work(
        "cophenetic_correlation",
        lambda d: cv.cophenetic_correlation(d.X, d.tree),
        {"SciPy": lambda d: cophenet(d.tree, pdist(d.X))},
        SMALL,
        pairs,
    )
    rivals = {"scikit-learn": on_labels(metrics.silhouette_samples), "NumPy": v.all_pairs}
    for name in ("silhouette_samples", "describe", "score"):
        yield Work(name, on_labels(getattr(cv, name)), rivals, SMALL, pairs)
    ours = on_labels(cv.estimate_silhouette, random_state=0)
    yield Work("estimate_silhouette", ours, rivals, SMALL)
    for name in ("score_many", "select"):
        ours = partial(lambda function, d: function(d.X, d.labelings), getattr(cv, name))
        yield Work(name, ours, {"scikit-learn": silhouettes}, SMALL, pairs)
    rivals = {"scikit-learn": on_labels(metrics.calinski_harabasz_score), "NumPy": v.moments}
    yield Work(
        "ClusterSummary", lambda d: cv.ClusterSummary().update(d.X, d.labels).score(), rivals
    )
    yield Work(
        "score_batches",
        lambda d: cv.score_batches(lambda: [(d.X, d.labels)], "davies_bouldin"),
        {"scikit-learn": on_labels(metrics.davies_bouldin_score)},
    )
    for name, rivals in [
        ("minimum_spanning_tree", {"quitefastmst": v.spanning_tree}),
        ("vat", {"NumPy": lambda d: (v.spanning_tree(d), v.half_pairs(d))}),
    ]:
        yield Work(name, on_rows(getattr(cv, name)), rivals, SMALL)
    for graph, join in [(cv.relative_neighborhood_graph, np.maximum), (cv.gabriel_graph, np.add)]:
        rival = partial(lambda join, d: v.lunes(np.asarray(d.X), join), join)
        yield Work(graph.__name__, on_rows(graph), {"NumPy": rival}, TINY)
    yield Work(
        "hopkins_statistic",
        lambda d: cv.hopkins_statistic(d.X, random_state=0),
        {"pyclustertend": lambda d: pyclustertend.hopkins(np.asarray(d.X), probes(d))},
        SMALL,
    )
    yield Work(
        "find_knee",
        lambda d: cv.find_knee(*curve(d)),
        {"kneed": lambda d: kneed.KneeLocator(*curve(d), curve="convex", direction="decreasing")},
        reads=curve,
    )
    yield Work(
        "FuzzyCMeans, 10 steps",
        lambda d: cv.FuzzyCMeans(min(d.k, 20), m=2, max_iter=10, tol=0, random_state=0).fit(d.X),
        {"scikit-fuzzy": lambda d: skfuzzy.cmeans(np.asarray(d.X).T, min(d.k, 20), 2, 0, 11)},
        SMALL,
    )


def works():
    return [*crisp(), *fuzzy(), *external(), *functions()]
