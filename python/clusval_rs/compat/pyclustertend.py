"""Stands in for `pyclustertend`'s VAT, iVAT and Hopkins statistic."""

import numpy as np
from numpy.typing import NDArray

from .. import _clusval_rs as core
from .._arrays import as_count, as_dense
from .._metrics import Input, Space, as_input
from .._plots import pyplot
from .._types import Data, Floats
from ..structure._hopkins import bounding_box, nearest_distances
from ._common import RUN

__all__ = [
    "compute_ivat_ordered_dissimilarity_matrix",
    "compute_ordered_dissimilarity_matrix",
    "hopkins",
    "ivat",
    "vat",
]


def hopkins(data_frame: Data, sampling_size: int) -> np.float64:
    """Near 0.5 for uniform data and near 0 for clumped: the reverse of `hopkins_statistic`.

    It sums plain distances, and draws the package's own sample from NumPy's global state.
    """
    points = as_dense(data_frame, "data_frame")
    core.validate(as_input(points), RUN)
    n, p = points.shape
    m, (low, high) = as_count(sampling_size, "sampling_size", high=n), bounding_box(points)
    sampled = np.random.choice(n, m, replace=False)
    probes = np.random.uniform(low[:, None], high[:, None], (p, m)).T
    uniform, rows = nearest_distances(points, probes, sampled, RUN).reshape(2, m).sum(axis=1)
    if rows + uniform == 0:
        raise core.UndefinedIndexError("hopkins is undefined: every sampled distance is 0")
    return np.float64(rows / (rows + uniform))


def compute_ordered_dissimilarity_matrix(x: Data) -> Floats:
    """The Euclidean distances, with rows and columns in VAT's order."""
    data, out, order, _ = _walk(x)
    core.distance_matrix(data, order, out.reshape(-1), RUN)
    return out


def compute_ivat_ordered_dissimilarity_matrix(x: Data) -> Floats:
    """In VAT's order, the largest gap that any path between two rows must cross."""
    _, out, _, weights = _walk(x)
    core.minimax_matrix(weights, out.reshape(-1), RUN)
    return out


def vat(
    data: Data, return_odm: bool = False, figure_size: tuple[float, float] = (10, 10)
) -> Floats | None:
    """Draws the ordered distances in a new figure, and returns them if `return_odm`."""
    return _draw(compute_ordered_dissimilarity_matrix(data), return_odm, figure_size)


def ivat(
    data: Data, return_odm: bool = False, figure_size: tuple[float, float] = (10, 10)
) -> Floats | None:
    """Draws the iVAT matrix in a new figure, and returns it if `return_odm`."""
    return _draw(compute_ivat_ordered_dissimilarity_matrix(data), return_odm, figure_size)


def _draw(matrix: Floats, return_odm: bool, figure_size: tuple[float, float]) -> Floats | None:
    _, ax = pyplot().subplots(figsize=figure_size)
    ax.imshow(matrix, cmap="gray", vmin=0, vmax=matrix.max())
    return matrix if return_odm else None


def _walk(x: Data) -> tuple[Input, Floats, NDArray[np.uint32], Floats]:
    """The data, room for the matrix, the order and the joining weights."""
    points = as_dense(x)
    # First, so that a matrix that cannot fit fails at once.
    out, data = np.empty((len(points), len(points))), as_input(points)
    # Three passes follow, and this matrix is smaller than a few copies of X.
    if len(points) <= 4 * points.shape[1]:
        data = as_input(Space.of(points, "euclidean").distances(RUN), "precomputed")
    lower, higher = core.farthest_rows(data, RUN)
    # The package starts in the row of the largest entry, in a matrix made of dot products whose
    # halves round differently. The same sums here put its users' images the same way round.
    pair = points[[lower, higher]]
    start = lower
    if pair.dtype == np.float64:
        product, (a, b) = -2 * (pair @ pair.T)[0, 1], np.einsum("ij,ij->i", pair, pair)
        above, below = np.sqrt(np.maximum([product + a + b, product + b + a], 0))
        start = higher if below > above else lower
    return data, out, *core.vat_from(data, start, RUN)
