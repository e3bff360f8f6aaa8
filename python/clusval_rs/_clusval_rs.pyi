from collections.abc import Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ._metrics import Input
from ._types import Floats, Integers, Run

__all__ = [
    "Summary",
    "Table",
    "UndefinedIndexError",
    "add_looks",
    "catalog",
    "center_separation",
    "cluster_statistics",
    "cluster_sums",
    "cmeans",
    "cophenetic_correlation",
    "dbcv_by_row",
    "dbcv_scores",
    "density_between",
    "describe",
    "distance_matrix",
    "estimate_silhouette",
    "extremes",
    "factorize",
    "factorize_objects",
    "farthest_rows",
    "force",
    "graph",
    "matrix_links",
    "minimax_matrix",
    "nearest_distances",
    "nearest_rows",
    "option_names",
    "radius_sums",
    "scatter_and_centers",
    "score",
    "score_fuzzy",
    "score_hierarchy",
    "score_one",
    "set_thread_limit",
    "silhouette_samples",
    "thread_count",
    "unknown_name",
    "validate",
    "vat",
    "vat_from",
    "vat_pixels",
    "version",
]

_Codes: TypeAlias = NDArray[Any]
_Rows: TypeAlias = NDArray[np.uint32]
_Options: TypeAlias = dict[str, Any] | None
# (noise, sample_weight, neighbors, options)
_Keywords: TypeAlias = tuple[str, Floats | None, Any, _Options]
# A value, or the reason why there is none.
_Cell: TypeAlias = float | str
_Names: TypeAlias = Sequence[str] | None

version: str

class UndefinedIndexError(ValueError): ...

@final
class Table:
    def __new__(
        cls, truth: _Codes, predicted: _Codes, weights: Floats | None, run: Run
    ) -> Table: ...
    def cells(self) -> tuple[_Rows, _Rows, Floats]: ...
    def pair_counts(self) -> list[int]: ...
    def score(self, names: _Names) -> list[tuple[str, _Cell]]: ...
    def scaled_mutual_info(self, average_method: str, adjusted: bool) -> float: ...
    def v_measure(self, beta: float) -> tuple[float, float, float]: ...

# (origin, sizes, means, squares, scatters, least weight)
_SummaryState: TypeAlias = tuple[
    list[float] | None, list[float], list[float], list[float], list[float], float
]
_Look: TypeAlias = tuple[Any, ...]

@final
class Summary:
    def __new__(cls, state: _SummaryState, metric: str) -> Summary: ...
    def state(self) -> _SummaryState: ...
    @staticmethod
    def of(
        input: Input, labels: _Codes, covariance: bool, keywords: _Keywords, run: Run
    ) -> tuple[list[int], Summary | None]: ...
    def merged(self, other: Summary, places: Sequence[int]) -> Summary: ...
    def look(
        self, input: Input, labels: _Codes, with_densities: bool, keywords: _Keywords, run: Run
    ) -> _Look: ...
    def score(
        self, names: _Names, look: _Look | None, keywords: _Options, run: Run
    ) -> list[tuple[str, _Cell]]: ...

def estimate_silhouette(
    input: Input, labels: _Codes, tolerance: float, seed: int, keywords: _Keywords, run: Run
) -> tuple[float, float]: ...
def add_looks(looks: Sequence[_Look | None]) -> _Look | None: ...
def extremes(
    input: Input, labels: _Codes, keywords: _Keywords, run: Run
) -> tuple[float, float]: ...
def cluster_sums(
    input: Input, labels: _Codes, count: int, keywords: _Keywords, run: Run
) -> tuple[list[int], Floats]: ...
def catalog() -> list[dict[str, Any]]: ...
def unknown_name(kind: str, name: str) -> str: ...
def option_names() -> list[str]: ...
def force(kernel: str = "best", route: str = "auto") -> str: ...
def thread_count(n_jobs: int | None) -> int: ...
def set_thread_limit(limit: int) -> None: ...
def factorize_objects(values: list[Any]) -> tuple[Integers, list[Any]]: ...
def factorize(bytes: NDArray[np.uint8]) -> tuple[Integers, list[int]]: ...
def validate(input: Input, run: Run) -> None: ...
def score(
    input: Input,
    labelings: Sequence[_Codes],
    names: _Names,
    strict: bool,
    keywords: _Keywords,
    run: Run,
) -> list[tuple[str, list[_Cell]]]: ...
def score_one(input: Input, labels: _Codes, name: str, keywords: _Keywords, run: Run) -> float: ...
def silhouette_samples(input: Input, labels: _Codes, keywords: _Keywords, run: Run) -> Floats: ...
def dbcv_scores(
    input: Input, labels: _Codes, keywords: _Keywords, run: Run
) -> tuple[float, list[tuple[int, float]]]: ...
def describe(
    input: Input, labels: _Codes, keywords: _Keywords, run: Run
) -> tuple[list[int], list[int], list[tuple[str, list[float]]]]: ...
def score_fuzzy(
    input: Input | None,
    arrays: tuple[Any, ...],
    names: _Names,
    strict: bool,
    keywords: _Options,
    run: Run,
) -> list[tuple[str, _Cell]]: ...
def score_hierarchy(
    input: Input, linkage: Floats, names: _Names, keywords: _Options, run: Run
) -> list[tuple[str, Floats]]: ...
def cmeans(input: Input, centers: Floats, memberships: Floats, m: float, most: int, tolerance: float) -> int | None: ...
def cophenetic_correlation(input: Input, linkage: Floats, run: Run) -> float: ...
def dbcv_by_row(
    input: Input, labels: _Codes, dimension: float | None, run: Run
) -> list[tuple[float, float, float, float]]: ...
def cluster_statistics(
    input: Input, labels: _Codes, names: Sequence[str], run: Run
) -> list[Floats]: ...
def radius_sums(input: Input, labels: _Codes, run: Run) -> list[float]: ...
def matrix_links(input: Input, labels: _Codes, run: Run) -> list[tuple[float, float, float]]: ...
def scatter_and_centers(
    input: Input, labels: _Codes, method: str, run: Run
) -> tuple[float, Floats, _Rows]: ...
def density_between(
    input: Input, labels: _Codes, centers: Floats, method: str, run: Run
) -> float: ...
def center_separation(centers: Input, run: Run) -> float: ...
def nearest_rows(input: Input, count: int, run: Run) -> list[int]: ...
def farthest_rows(input: Input, run: Run) -> tuple[int, int]: ...
def vat_from(input: Input, start: int, run: Run) -> tuple[_Rows, Floats]: ...
def graph(input: Input, kind: str, run: Run) -> tuple[int, Integers, Floats]: ...
def vat(input: Input, run: Run) -> tuple[_Rows, Floats]: ...
def vat_pixels(weights: Floats, size: int) -> list[int]: ...
def distance_matrix(input: Input, rows: _Rows, out: Floats, run: Run) -> None: ...
def minimax_matrix(weights: Floats, out: Floats, run: Run) -> None: ...
def nearest_distances(input: Input, queries: _Rows, count: int, run: Run) -> Floats: ...
