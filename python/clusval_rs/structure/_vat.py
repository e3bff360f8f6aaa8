"""Visual assessment of cluster tendency (Bezdek and Hathaway 2002; Havens et al. 2008)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _clusval_rs as core
from .._arrays import as_count
from .._keywords import as_keywords
from .._labels import as_codes
from .._metrics import Space
from .._types import Data, Floats, Integers, Labels, Metric, Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Vat:
    """The rows in an order in which clusters are dark blocks on the diagonal of their distances.

    It refers to X without a copy, so X must not change while it is in use.

    Attributes:
        order: The rows, from one end of the farthest pair, each the nearest to those before it.
        weights: The n − 1 distances at which the rows after the first joined.
    """

    def __init__(self, space: Space, run: Run) -> None:
        self._input, self._run = space.to_input(), run
        order, self.weights = core.vat(self._input, run)
        self.order: Integers = order.astype(np.int64)

    def __repr__(self) -> str:
        return f"<Vat of {len(self.order)} rows>"

    def partition(self, k: int) -> Integers:
        """Each row's single-linkage cluster, numbered along the diagonal."""
        k, starts = as_count(k, "k", high=len(self.order)), np.zeros(len(self.order), np.int64)
        starts[1 + np.argsort(-self.weights, kind="stable")[: k - 1]] = 1
        labels = np.empty_like(starts)
        labels[self.order] = np.cumsum(starts)
        return labels

    def contrast(self, k: int | Labels) -> float:
        """The least distance outside the blocks over the largest inside: Dunn's index.

        Above 1, the blocks show clearly. `k` is a number of blocks, or any labels.
        """
        keywords = as_keywords()
        return core.score_one("dunn", self._input, self._codes(k), keywords, self._run)

    def matrix(self, improved: bool = False) -> Floats:
        """The n × n distances in `order`, or if `improved`, the iVAT matrix."""
        try:
            return self._submatrix(np.arange(len(self.order)), improved)
        except MemoryError as error:
            size = f"{8e-9 * len(self.order) ** 2:.1f} GB"
            raise MemoryError(f"the matrix would take {size}; image() draws it smaller") from error

    def image(self, size: int = 1024, improved: bool = True) -> Floats:
        """`matrix` with at most `size` rows and columns, made without the whole.

        Each pixel shows one of its rows: the most isolated, so that small blocks stay visible.
        """
        return self._submatrix(self._pixels(size), improved)

    def plot(
        self,
        labels: int | Labels = None,
        *,
        improved: bool = True,
        size: int = 1024,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws `image`. `labels`, or a number of blocks, are outlined, with their contrast."""
        from .._plots import draw_vat

        title, codes = "iVAT" if improved else "VAT", None
        if labels is not None:
            codes = self._codes(labels)
            try:
                title += f", contrast (Dunn) {self.contrast(codes):.3g}"
            except core.UndefinedIndexError:
                title += ", contrast (Dunn) undefined"
            codes = codes[self.order[self._pixels(size)]]
        return draw_vat(self.image(size, improved), len(self.order), codes, title, ax)

    def _codes(self, k: int | Labels) -> Integers:
        return as_codes(k) if hasattr(k, "__len__") else self.partition(k)

    def _pixels(self, size: int) -> Integers:
        return np.array(core.vat_pixels(self.weights, as_count(size, "size", high=2**31)))

    def _submatrix(self, positions: Integers, improved: bool) -> Floats:
        out = np.empty((len(positions), len(positions)))
        if improved:
            between = np.maximum.reduceat(self.weights[: positions[-1]], positions[:-1])
            core.minimax_matrix(between, out.reshape(-1), self._run)
        else:
            rows = self.order[positions].astype(np.uint32)
            core.distance_matrix(self._input, rows, out.reshape(-1), self._run)
        return out


def vat(
    X: Data,
    *,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> Vat:
    """Orders the rows so that clusters show as blocks. It costs about as much as their MST.

    Examples:
        >>> view = vat([[0], [10], [1], [11]])
        >>> view.order.tolist(), view.partition(2).tolist(), view.contrast(2)
        ([0, 2, 1, 3], [0, 1, 0, 1], 9.0)
    """
    return Vat(Space.of(X, metric, kwds), (n_jobs, progress))
