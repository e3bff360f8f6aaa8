"""What permetrics' internal indices share: the core's scores, and statistics beyond them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _clusval_rs as core
from ..._arrays import as_floats, as_table
from ..._keywords import as_keywords
from ..._labels import as_codes
from ..._metrics import as_input
from ..._types import Data, Floats, Labels
from ...scoring._many import describe
from .._common import RUN
from ._undefined import require


def as_features(X: Data) -> NDArray[Any]:
    is_table = type(X) is np.ndarray and X.ndim == 2
    array: NDArray[Any] = as_table(X) if is_table else as_floats(X, "X")
    if array.ndim != 2 or not array.size:
        raise ValueError(f"X has shape {array.shape}; expected a 2D array with rows and columns")
    return array


class Clusters:
    """Rows with their labels, of which −1 is one like any other."""

    def __init__(self, X: NDArray[Any], labels: Labels) -> None:
        self.X, self.labels, self.n = X, as_codes(labels, "y_pred"), len(X)
        self.input = as_input(X)
        if len(self.labels) != self.n:
            raise ValueError(f"y_pred has {len(self.labels)} labels but X has {self.n} rows")

    def validate(self) -> None:
        core.validate(self.input, RUN)

    def score(self, name: str, **options: Any) -> float:
        """The core's index. permetrics counts an infinite value as undefined."""
        value = core.score_one(name, self.input, self.labels, as_keywords(options=options), RUN)
        require(math.isfinite(value), "it would be infinite")
        return value

    def statistics(self, *names: str) -> list[Floats]:
        """Some of the core's statistics, after the clusters' sizes."""
        return core.cluster_statistics(self.input, self.labels, ("sizes", *names), RUN)

    def contrasts(self, *names: str) -> list[Floats]:
        """The same, for formulas that need two clusters."""
        found = self.statistics(*names)
        require(len(found[0]) > 1, "y_pred has only 1 cluster")
        return found

    def diameter(self, closest_means: float) -> float:
        """The largest of the clusters' diameters."""
        try:
            require(closest_means, "the means coincide")
            # This index holds the distance of the closest means, and does not visit every pair.
            return closest_means / self.score("dunn", separation="centroid")
        except core.UndefinedIndexError:
            return float(describe(self.X, self.labels)["diameter"].max())
