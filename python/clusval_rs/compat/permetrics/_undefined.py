"""Where permetrics has no value. The formulas raise, and `ClusteringMetric` fills one in."""

from ..._clusval_rs import UndefinedIndexError


def require(condition: object, cause: str) -> None:
    if not condition:
        raise UndefinedIndexError(cause)


def ratio(numerator: float, denominator: float, cause: str) -> float:
    require(denominator != 0, cause)
    return float(numerator / denominator)
