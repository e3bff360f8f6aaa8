"""Proximity graphs. Each contains the one before it, with duplicates and ties too."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _clusval_rs as core
from .._metrics import Input, as_input
from .._types import Data, Floats, Integers, Metric, Run


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph on the rows of X.

    Attributes:
        n_nodes: The number of rows.
        edges: An (m, 2) array with the lower row first, sorted.
        weights: Each edge's distance.
    """

    n_nodes: int
    edges: Integers
    weights: Floats

    def to_scipy(self) -> Any:
        """A symmetric `csr_array` of the weights. An edge between duplicates is a stored zero."""
        from scipy.sparse import csr_array

        index = np.int32 if max(self.n_nodes, self.edges.size) < 2**31 else np.int64
        ends = self.edges.T.ravel().astype(index), self.edges.T[::-1].ravel().astype(index)
        return csr_array((np.tile(self.weights, 2), ends), shape=(self.n_nodes, self.n_nodes))


def _graph(data: Input, kind: str, run: Run) -> Graph:
    n, ends, weights = core.graph(data, kind, run)
    return Graph(n, ends.reshape(-1, 2), weights)


def minimum_spanning_tree(
    X: Data,
    *,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> Graph:
    """The lightest tree that joins all rows. Equal weights go by lower row, then higher row.

    Examples:
        >>> minimum_spanning_tree([[0], [5], [1]]).edges.tolist()
        [[0, 2], [1, 2]]
    """
    return _graph(as_input(X, metric, kwds), "mst", (n_jobs, progress))


def relative_neighborhood_graph(
    X: Data,
    *,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> Graph:
    """Joins two rows unless a third is nearer to both than they are to each other."""
    return _graph(as_input(X, metric, kwds), "rng", (n_jobs, progress))


def gabriel_graph(
    X: Data,
    *,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Graph:
    """Joins two rows unless a third lies in the closed ball that has them as its diameter.

    It is Euclidean only. In many dimensions it is nearly complete, and takes cubic time; one that
    would not fit in memory is refused with a `MemoryError`.
    """
    return _graph(as_input(X, metric), "gabriel", (n_jobs, progress))
