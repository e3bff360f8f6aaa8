"""Stands in for the indices of `validclust`."""

import numpy as np

from .. import _clusval_rs as core
from .._labels import as_codes
from .._metrics import as_input
from .._types import Data, Labels
from ._common import RUN

__all__ = ["cop", "dunn"]


def dunn(dist: Data, labels: Labels) -> np.float64:
    """Dunn's index from a matrix of distances. Higher is better. −1 is a cluster like any other.

    Examples:
        >>> float(dunn([[0, 1, 4], [1, 0, 3], [4, 3, 0]], [0, 0, 1]))
        3.0
    """
    diameters, gaps, _ = zip(*_links(dist, labels, "dunn"), strict=True)
    return np.float64(_ratio(min(gaps), max(diameters), "dunn"))


def cop(data: Data, dist: Data, labels: Labels) -> np.float64:
    """The COP index with complete linkage between clusters. Lower is better.

    The paper, and `score(X, labels, ["cop"])`, link a cluster to each outside row instead.

    Args:
        data: The coordinates, for each row's Euclidean distance to its cluster's mean.
        dist: The matrix of distances, for the linkages.
    """
    codes = as_codes(labels)
    clusters = zip(
        core.radius_sums(as_input(data), codes, RUN), _links(dist, codes, "cop"), strict=True
    )
    return np.float64(sum(_ratio(radii, links[2], "cop") for radii, links in clusters) / len(codes))


def _links(dist: Data, labels: Labels, index: str) -> list[tuple[float, float, float]]:
    """Each cluster's diameter, least single linkage and least complete linkage."""
    links = core.matrix_links(as_input(dist, "precomputed"), as_codes(labels), RUN)
    if len(links) < 2:
        raise core.UndefinedIndexError(f"{index} is undefined: there is only one cluster")
    return links


def _ratio(above: float, below: float, index: str) -> float:
    if above == below == 0:
        raise core.UndefinedIndexError(f"{index} is undefined: two clusters are copies of one row")
    return above / below if below else np.inf
