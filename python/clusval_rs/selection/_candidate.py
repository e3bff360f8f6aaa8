"""One clustering among those compared."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _clusval_rs as core
from .._labels import as_codes
from .._types import Floats, Labels


@dataclass(eq=False, repr=False)
class Candidate:
    """One clustering: a real fit, or a labeling that was made elsewhere.

    Attributes:
        index: Its position among the candidates, and its row of the table.
        name: Its algorithm, or its key or column among the labelings.
        params: The parameters that were varied.
        labels: Each row's cluster, or None if the fit failed.
        n_clusters: The number of labels apart from −1.
        noise_fraction: The share of rows labelled −1.
        memberships: Its n × k memberships, if it has any.
        seed: The `random_state` that the sweep gave it, if any.
        scores: The value of each index.
        error: Why it failed, or cannot be chosen.
    """

    index: int
    name: Any
    params: dict[str, Any]
    labels: Any = None
    n_clusters: int = 0
    noise_fraction: float = 0.0
    memberships: Floats | None = None
    seed: int | None = None
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    #: The candidates of one estimator and grid have the same number.
    source: int = 0
    #: The tree that it is a cut of.
    linkage: Floats | None = None
    codes: NDArray[Any] = field(default_factory=lambda: np.empty(0, np.int64))
    smallest_cluster: int = 0
    #: For a model that takes longer to wrap than to fit.
    make_estimator: Callable[[], Any] | None = None

    @cached_property
    def estimator(self) -> Any:
        """The fitted model, if there is one."""
        return self.make_estimator and self.make_estimator()

    def set_labels(self, labels: Labels, n: int) -> None:
        what = f"labeling {self.name!r}"
        codes = as_codes(labels, what)
        if len(codes) != n:
            raise ValueError(f"{what} has {len(codes)} entries but X has {n} rows")
        names, counts, _ = core.distinct(codes)
        sizes = [count for name, count in zip(names, counts, strict=True) if name != -1]
        self.labels, self.codes = np.asarray(labels), codes
        self.n_clusters, self.smallest_cluster = len(sizes), min(sizes, default=n)
        self.noise_fraction = (n - sum(sizes)) / n
        if not 1 < self.n_clusters < n:
            found = {0: "only noise", 1: "a single cluster"}
            self.error = found.get(self.n_clusters, "a cluster for every row")

    def __repr__(self) -> str:
        name = f"labeling {self.name}" if isinstance(self.name, int) else self.name
        # The name already says which step of a pipeline the clusterer's parameters belong to.
        params = {
            str(key).removeprefix(f"{str(name).lower()}__"): value
            for key, value in self.params.items()
        }
        settings = ", ".join(
            f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value!r}"
            for key, value in params.items()
        )
        noise = f", {self.noise_fraction:.0%} noise" if self.noise_fraction else ""
        outcome = self.error or f"{self.n_clusters} clusters{noise}"
        return f"{name}({settings}): {outcome}" if settings else f"{name}: {outcome}"


def plain_values(params: dict[str, Any]) -> dict[str, Any]:
    """With Python's numbers for NumPy's, which print with their type."""
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in params.items()
    }
