"""A few long rows as short ones with the same distances."""

from typing import NamedTuple

import numpy as np

from .._metrics import Space
from .._types import Floats, Run
from ._stand_ins import classical_scaling


class Rotation(NamedTuple):
    """Rows on their principal axes, of which there are fewer than rows."""

    points: Floats
    #: Each axis as a combination of the rows' `offsets` from their `mean`.
    axes: Floats
    offsets: Floats
    mean: Floats

    @classmethod
    def of(cls, rows: Floats, run: Run) -> Rotation | None:
        """None where rounding shows, as beside a fill value, or at scales that the core refuses."""
        squares = np.square(Space(rows, "euclidean", {}).distances(run))
        if not 1e-130 < squares.max() < 1e9 * squares[squares > 0].min(initial=1e120):
            return None
        axes, lengths = classical_scaling(squares)
        kept = lengths > 1e-7 * lengths[0]
        axes, lengths, mean = axes[:, kept], lengths[kept], rows.mean(axis=0, dtype=np.float64)
        # Copies must stay copies.
        points = (axes * lengths)[(squares == 0).argmax(axis=1)]
        return cls(points, (axes / lengths).T, rows - mean, mean)

    def undo(self, points: Floats) -> Floats:
        return np.asarray(points @ self.axes @ self.offsets + self.mean)
