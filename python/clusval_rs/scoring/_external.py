"""Two labelings against each other. scikit-learn's functions keep their signatures and values."""

import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from .. import _clusval_rs as core
from .._arrays import as_table, as_weights
from .._labels import encode
from .._results import Names, Scores, as_names, single_scores
from .._types import Data, Integers, Labels, Run

type Average = Literal["min", "geometric", "arithmetic", "max"]


def _table(
    labels_true: Labels, labels_pred: Labels, weights: Data = None, run: Run = (None, None)
) -> core.Table:
    truth, true_names = encode(labels_true, "labels_true")
    predicted, predicted_names = encode(labels_pred, "labels_pred")
    if true_names:
        _expect_discrete(true_names.values, "labels_true")
    if predicted_names:
        _expect_discrete(predicted_names.values, "labels_pred")
    return core.Table(truth, predicted, as_weights(weights), run)


def _expect_discrete(labels: list[Any], name: str) -> None:
    if any(label % 1 > 0 for label in labels if isinstance(label, float)):
        message = "Clustering metrics expects discrete values but received continuous values"
        warnings.warn(f"{message} for {name}", UserWarning, stacklevel=4)


def check_beta(beta: float) -> None:
    if not 0 <= beta < np.inf:
        raise ValueError(f"beta is {beta}; expected a finite number from 0")


def compare(
    labels_true: Labels,
    labels_pred: Labels,
    names: Names = ("adjusted_rand", "adjusted_mutual_info", "accuracy"),
    *,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Scores[float, str]:
    """Several external indices from one contingency table. Undefined ones are `nan`.

    `names` come from `catalog("external")`, or are `"all"`. The label −1 is a cluster like any
    other, and weights are whole numbers.

    Examples:
        >>> compare([0, 0, 1, 1], ["a", "a", "a", "b"], ["accuracy", "purity"])
        {'accuracy': 0.75, 'purity': 0.75}
    """
    wanted, table = (
        as_names(names),
        _table(labels_true, labels_pred, sample_weight, (n_jobs, progress)),
    )
    return single_scores(table.score(wanted), warn=wanted is not None)


def adjusted_rand_score(labels_true: Labels, labels_pred: Labels) -> float:
    """The agreement on pairs: 1 for the same partition, about 0 by chance."""
    return _table(labels_true, labels_pred).score_one("adjusted_rand")


def rand_score(labels_true: Labels, labels_pred: Labels) -> float:
    """The share of pairs that both put together, or both apart."""
    return _table(labels_true, labels_pred).score_one("rand")


def fowlkes_mallows_score(labels_true: Labels, labels_pred: Labels) -> float:
    """The geometric mean of precision and recall on pairs."""
    return _table(labels_true, labels_pred).score_one("fowlkes_mallows")


def homogeneity_score(labels_true: Labels, labels_pred: Labels) -> float:
    """1 when each cluster holds one class."""
    return _table(labels_true, labels_pred).score_one("homogeneity")


def completeness_score(labels_true: Labels, labels_pred: Labels) -> float:
    """1 when each class is in one cluster."""
    return _table(labels_true, labels_pred).score_one("completeness")


def homogeneity_completeness_v_measure(
    labels_true: Labels, labels_pred: Labels, *, beta: float = 1.0
) -> tuple[float, float, float]:
    """Homogeneity, completeness and their harmonic mean, in which `beta` weighs completeness."""
    check_beta(beta)
    return _table(labels_true, labels_pred).v_measure(beta)


def v_measure_score(labels_true: Labels, labels_pred: Labels, *, beta: float = 1.0) -> float:
    """The harmonic mean of homogeneity and completeness, in which `beta` weighs the second."""
    return homogeneity_completeness_v_measure(labels_true, labels_pred, beta=beta)[2]


def mutual_info_score(
    labels_true: Labels, labels_pred: Labels, *, contingency: Data = None
) -> float:
    """The mutual information in nats, of two labelings or else of their `contingency` table."""
    if contingency is None:
        return _table(labels_true, labels_pred).score_one("mutual_info")
    return core.Table.given(as_table(contingency, "contingency")).score_one("mutual_info")


def normalized_mutual_info_score(
    labels_true: Labels, labels_pred: Labels, *, average_method: Average = "arithmetic"
) -> float:
    """The mutual information over a mean of the two entropies, from 0 to 1."""
    return _table(labels_true, labels_pred).scaled_mutual_info(average_method, False)


def adjusted_mutual_info_score(
    labels_true: Labels, labels_pred: Labels, *, average_method: Average = "arithmetic"
) -> float:
    """The mutual information, scaled to 1 for the same partition and about 0 by chance."""
    return _table(labels_true, labels_pred).scaled_mutual_info(average_method, True)


def contingency_matrix(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: DTypeLike = np.int64,
) -> Any:
    """The rows of each class (down) in each cluster (across), in the labels' order, plus `eps`."""
    if eps is not None and sparse:
        raise ValueError("Cannot set 'eps' when sparse=True")
    if eps is not None and not eps >= 0:
        raise ValueError(f"eps is {eps}; expected a number from 0")
    table = _table(labels_true, labels_pred)
    shape, (rows, columns, counts) = table.shape(), table.cells()
    if sparse:
        from scipy.sparse import csr_matrix

        return csr_matrix((counts.astype(dtype), (rows, columns)), shape=shape)
    matrix = np.zeros(shape, dtype)
    matrix[rows, columns] = counts
    return matrix if eps is None else matrix + eps


def pair_confusion_matrix(labels_true: Labels, labels_pred: Labels) -> Integers:
    """Ordered pairs, by whether the truth (down) and the prediction (across) put them together."""
    return 2 * np.array(_table(labels_true, labels_pred).pair_counts(), np.int64).reshape(2, 2)
