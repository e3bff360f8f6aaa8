"""permetrics' external scores.

Of the N pairs, a are together in both labelings, b in the truth only, c in the prediction only,
and d in neither.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._clusval_rs import Table
from ..._types import Floats
from ._undefined import ratio, require

_NO_PAIRS = "there are no pairs of the kinds that it counts"


def same_as(name: str) -> Callable[[Table], float]:
    def formula(table: Table) -> float:
        return table.score_one(name)

    formula.__doc__ = f"The index `{name}` of `clusval_rs.compare`."
    return formula


def fowlkes_mallows(table: Table) -> float:
    """The geometric mean of precision and recall on pairs."""
    _, c, b, a = table.pair_counts()
    require((a + b) * (a + c), _NO_PAIRS)
    return same_as("fowlkes_mallows")(table)


def f_measure(table: Table, beta: float) -> float:
    _, c, b, a = table.pair_counts()
    return ratio((1 + beta**2) * a, (1 + beta**2) * a + beta**2 * b + c, _NO_PAIRS)


def mc_nemar(table: Table) -> float:
    """(d − c)/√(N(d + c)), which is not McNemar's statistic."""
    d, c, b, a = table.pair_counts()
    return ratio(d - c, ((a + b + c + d) * (d + c)) ** 0.5, _NO_PAIRS)


def tau(table: Table) -> float:
    """(a + d − b − c)/√(N(N − a)), which can exceed 1."""
    d, c, b, a = table.pair_counts()
    return ratio(a + d - b - c, ((a + b + c + d) * (b + c + d)) ** 0.5, _NO_PAIRS)


def normalized_mutual_info(table: Table) -> float:
    """The mutual information over the mean of the two entropies."""
    require(same_as("mutual_info")(table) > 0, "the labelings share no information")
    return same_as("normalized_mutual_info")(table)


def _entropies(groups: NDArray[Any], counts: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The size of each group of cells, and the entropy within it in bits."""
    sizes = np.bincount(groups, counts)
    shares = counts / sizes[groups]
    return sizes, np.bincount(groups, -shares * np.log2(shares))


def entropy(table: Table) -> float:
    """The sum over clusters of the entropy of their classes, in bits and unweighted."""
    _, clusters, counts = table.cells()
    return float(_entropies(clusters, counts)[1].sum())


def _explained(classes: NDArray[Any], clusters: NDArray[Any], counts: Floats) -> float:
    sizes, entropies = _entropies(clusters, counts)
    require(len(sizes) > 1, "a labeling has only 1 cluster")
    totals = np.bincount(classes, counts)
    k = len(totals)
    if k == 1:
        return 1.0
    [n], [whole] = _entropies(np.zeros(k, np.intp), totals)
    return float(1 - sizes[:k] @ entropies[:k] / (n * whole))


def homogeneity(table: Table) -> float:
    """Homogeneity, over only the first as many clusters as there are classes."""
    return _explained(*table.cells())


def completeness(table: Table) -> float:
    """Completeness, over only the first as many classes as there are clusters."""
    classes, clusters, counts = table.cells()
    return _explained(clusters, classes, counts)
