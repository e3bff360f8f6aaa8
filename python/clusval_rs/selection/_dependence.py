"""Whether the columns of mostly-zero rows go together. If not, their lumps are those of chance."""

from typing import Any

import numpy as np

from .. import _clusval_rs as core
from .._arrays import as_canonical, as_csr, without_empty_columns
from .._metrics import Space
from .._types import Run

_DRAWS = 12
#: The heaviest columns are kept, up to so many stored entries.
_MOST_ENTRIES = 100_000


def dependence(rows: Any, rng: np.random.Generator, run: Run) -> float:
    """In standard deviations beyond the same rows after they have traded their entries."""
    table = _tradable(rows)
    parts, null = as_csr(table, "X"), []
    for seed in rng.integers(2**63, size=_DRAWS).tolist():
        columns, values = core.traded(parts, seed)
        traded = type(table)((values, columns.view(np.int32), table.indptr), table.shape)
        null.append(_squared_covariances(traded, run))
    excess = _squared_covariances(table, run) - np.mean(null)
    return float(excess / max(np.std(null, ddof=1), 1e-3))


def _tradable(rows: Any) -> Any:
    """Rows whose values would suit any other row. Heavy tails and heavy columns are damped."""
    from scipy.sparse import csr_array
    from sklearn.preprocessing import normalize

    table = as_canonical(csr_array(rows, dtype=np.float64), "X")
    table = normalize(without_empty_columns(table)[0], "max")
    table.data = np.copysign(np.abs(table.data) ** 0.5, table.data)
    heaviest = np.argsort(-table.power(2).sum(axis=0), kind="stable")
    fits = table.count_nonzero(axis=0)[heaviest].cumsum() <= _MOST_ENTRIES
    table = normalize(table[:, np.sort(heaviest[fits])])
    sizes = np.diff(table.indptr)
    table.data *= np.sqrt(sizes).repeat(sizes)
    table.data /= table.power(2).sum(axis=0)[table.indices] ** 0.125
    return table


def _squared_covariances(table: Any, run: Run) -> float:
    """Between different columns, with the rows at length 1 (Schott 2005)."""
    from sklearn.preprocessing import normalize

    units = normalize(table)
    variances = units.power(2).sum(axis=0) - units.sum(axis=0) ** 2 / units.shape[0]
    # The rows' centred products have the same sum of squares as the columns'.
    products = Space(units, "cosine", {}).distances(run)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    return float(np.einsum("ij,ij", products, products) - variances @ variances)
