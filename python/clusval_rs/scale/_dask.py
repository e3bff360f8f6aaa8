"""Indices of Dask collections. No task holds more than two blocks of X."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, combinations_with_replacement, pairwise
from typing import Any

import dask
import numpy as np
from numpy.typing import NDArray

from .. import _clusval_rs as core
from .._arrays import as_weights, is_dask, is_sparse
from .._catalog import catalog, find_entry
from .._keywords import as_keywords
from .._labels import as_codes, distinct, is_noise
from .._metrics import Input, as_input, as_rows_under
from .._types import Data, Floats, Labels, Metric
from ._batches import BY_MEANS, TwoPasses

#: Rows of X, their labels and their weights.
type Block = tuple[Data, Labels, Floats | None]
#: The rows that count, their clusters from 0 to k − 1, and their weights.
type Coded = tuple[Data, NDArray[Any], Floats]
#: For each index, its value or the reason why there is none.
type Cells = dict[str, float | str]

#: The metrics that depend on other rows, each with the keyword that frees it of them.
_OF_ALL_ROWS = {"precomputed": "", "gower": "", "seuclidean": "V", "mahalanobis": "VI"}
_FAN_IN = 8

# Dask's own annotations are partial.
_dask: Any = dask


def score_blocks(
    rows: tuple[Data, Labels, Data],
    wanted: list[str] | None,
    distance: tuple[Metric, dict[str, Any]],
    noise: Any,
    n_jobs: int | None,
    options: dict[str, Any],
) -> list[tuple[str, float | str]]:
    """The cells of `score`. Whatever can be refused is, before anything is computed."""
    metric, keywords = "euclidean" if distance[0] == "l2" else distance[0], distance[1]
    if noise not in ("cluster", "drop"):
        raise ValueError(f"noise is {noise!r}; a Dask collection takes 'cluster' or 'drop'")
    if (own := _OF_ALL_ROWS.get(str(metric))) is not None and keywords.get(own) is None:
        raise ValueError(
            f"metric {metric!r} depends on all the rows, so blocks cannot share it out"
        )
    everything = [entry.name for entry in catalog("crisp")]
    names = everything if wanted is None else [find_entry(name, "crisp").name for name in wanted]

    plain = (None, "single", "complete")
    is_plain = options.get("separation") in plain[:2] and options.get("diameter") in plain[::2]
    by_means = metric in BY_MEANS and not keywords and "silhouette" in names
    by_pairs = {"dunn": is_plain, "silhouette": not by_means}
    paired = [name for name in names if by_pairs.get(name)]
    others = [name for name in names if name not in paired]
    cells: Cells = {name: f"{name}: it cannot be computed block by block" for name in others}
    merged = (
        ["silhouette"] if by_means else others if metric == "euclidean" and not keywords else []
    )
    for name in others if wanted is not None else ():
        if name not in merged:
            raise ValueError(f"{cells[name]} under metric {metric!r} with these keywords")
    passes = None
    if merged:
        chosen = "all" if wanted is None and not by_means else merged
        passes = TwoPasses(chosen, metric=str(metric), noise=noise, n_jobs=n_jobs, **options)

    blocks = _blocks(metric, *rows)
    if passes:
        cells.update(_in_two_passes(passes, blocks))
    if paired:
        pairs = _Pairs(metric, keywords, n_jobs)
        cells.update(_in_pairs(pairs, blocks, paired, noise, strict=wanted is not None))
    return [(name, cells[name]) for name in names]


def _task(function: Callable[..., Any], *arguments: Any) -> Any:
    return _dask.delayed(function, pure=False)(*arguments)


def _opaque(value: Any) -> Any:
    """A value that enters the graph once, and that Dask does not search for collections."""
    return _dask.delayed(value, traverse=False, pure=False)


def _fold(combine: Callable[[list[Any]], Any], parts: list[Any]) -> Any:
    """A fixed tree, so that the result does not depend on which worker ran what."""
    while len(parts) > 1:
        parts = [_task(combine, parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
    return parts[0]


def _split(collection: Any) -> tuple[list[Any], list[int]]:
    """Its blocks of whole rows, and the row at which each starts, followed by the total."""
    if hasattr(collection, "chunks"):
        whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
        parts, lengths = list(whole_rows.to_delayed().ravel()), whole_rows.chunks[0]
    else:
        parts, lengths = collection.to_delayed(), [np.nan]
    if np.isnan(lengths).any():
        lengths = _dask.compute(*(part.shape[0] for part in parts))
    return parts, [0, *accumulate(lengths)]


def _align(values: Any, name: str, starts: list[int], convert: Callable[[Any], Any]) -> list[Any]:
    """One value for each row, cut where X is."""
    parts, own = _split(values) if is_dask(values) else ([], [0, len(values := convert(values))])
    if own[-1] != starts[-1]:
        raise ValueError(f"{name} has {own[-1]} entries but X has {starts[-1]} rows")
    if not parts:
        return [_opaque(values[start:end]) for start, end in pairwise(starts)]
    aligned = []
    for start, end in pairwise(starts):
        first, last = np.searchsorted(own, start, "right") - 1, np.searchsorted(own, end)
        aligned.append(_task(_cut, parts[first:last], start - own[first], end - own[first]))
    return aligned


def _cut(parts: list[Any], start: int, end: int) -> NDArray[Any]:
    filled = [np.asarray(part) for part in parts if len(part)]
    return np.concatenate(filled or [np.empty(0)])[start:end]


def _blocks(metric: Metric, X: Data, labels: Labels, sample_weight: Data) -> list[Any]:
    if getattr(X, "ndim", None) != 2:
        raise ValueError("X must be a Dask array or frame of rows and columns")
    parts, starts = _split(X)
    if starts[-1] == 0:
        raise ValueError("X is empty; it needs a row and a column")
    weights = [None] * len(parts)
    if sample_weight is not None:
        weights = _align(sample_weight, "sample_weight", starts, as_weights)
    convert = partial(_block, metric)
    columns = parts, _align(labels, "labels", starts, as_codes), weights, np.diff(starts)
    return [_task(convert, *block) for *block, length in zip(*columns, strict=True) if length]


def _block(metric: Metric, X: Data, labels: Labels, weights: Data) -> Block:
    return as_rows_under(metric, X), labels, as_weights(weights)


def _in_two_passes(passes: TwoPasses, blocks: list[Any]) -> Cells:
    summaries = [_task(_apply, passes.summarize, block) for block in blocks]
    summary, look = _fold(passes.merge, summaries).compute(), None
    if passes.needs_second_pass and summary.labels:
        shared = _opaque(summary)
        looks = [_task(_apply, passes.look, block, shared) for block in blocks]
        look = _fold(passes.add, looks).compute()
    return dict(passes._cells(summary, look))


def _apply(step: Callable[..., Any], block: Block, *first: Any) -> Any:
    return step(*first, *block)


def _in_pairs(
    pairs: _Pairs, blocks: list[Any], names: list[str], noise: str, strict: bool
) -> Cells:
    counts, least = _fold(_add_counts, [_task(_count, block, noise) for block in blocks]).compute()
    sizes = np.array(list(counts.values()))
    if len(sizes) < 2 or (sizes == 1).all():
        reason = (
            f"Number of labels is {len(sizes)}. Valid values are 2 to n_samples - 1 (inclusive)"
        )
        return {name: f"{name} is undefined: {reason}" for name in names}
    places = _opaque({label: at for at, label in enumerate(counts)})
    coded = [_task(_code, block, places) for block in blocks]

    cells: dict[str, Any] = {}
    if "silhouette" in names and least < 1:
        cells["silhouette"] = (
            f"silhouette: it takes sample_weight as counts, but one is {least}; "
            "rescale the weights so that the smallest is 1"
        )
        if strict:
            raise ValueError(cells["silhouette"])
    elif "silhouette" in names:
        shares, shared = [], _opaque(sizes)
        for at, block in enumerate(coded):
            # A chain keeps one table of sums alive for each block, not one for each pair.
            sums = _task(pairs.add_sums, np.zeros(len(sizes)), block, None)
            for other in coded[at + 1 :] + coded[:at]:
                sums = _task(pairs.add_sums, sums, block, other)
            shares.append(_task(_share_of_silhouette, sums, block, shared))
        cells["silhouette"] = _task(float, _fold(sum, shares))
    if "dunn" in names:
        extremes = [
            _task(pairs.extremes, a, None if a is b else b)
            for a, b in combinations_with_replacement(coded, 2)
        ]
        cells["dunn"] = _task(_dunn, _fold(_most_extreme, extremes))
    return dict(_dask.compute(cells)[0])


def _count(block: Block, noise: str) -> tuple[Counter[Any], float]:
    """Each label's weight, and the least weight above zero."""
    labels, inverse, weights = _distinct(block)
    # The core would say the same, but only once the sizes had been trusted.
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative")
    counts = Counter(dict(zip(labels, np.bincount(inverse, weights).tolist(), strict=True)))
    for label in filter(is_noise, labels) if noise == "drop" else ():
        del counts[label]
    return +counts, weights[weights > 0].min(initial=np.inf)


def _add_counts(parts: list[tuple[Counter[Any], float]]) -> tuple[Counter[Any], float]:
    return sum((counts for counts, _ in parts), Counter()), min(least for _, least in parts)


def _distinct(block: Block) -> tuple[list[Any], NDArray[Any], Floats]:
    labels, inverse = distinct(block[1])
    return labels, inverse, np.ones(len(inverse)) if block[2] is None else block[2]


def _code(block: Block, places: dict[Any, int]) -> Coded:
    labels, inverse, weights = _distinct(block)
    clusters = np.array([places.get(label, -1) for label in labels])[inverse]
    kept = np.flatnonzero((clusters >= 0) & (weights > 0))
    return block[0][kept], clusters[kept], weights[kept]


@dataclass
class _Pairs:
    """The work on a block and another, or on a block alone where the other is None."""

    metric: Metric
    keywords: dict[str, Any]
    n_jobs: int | None

    def add_sums(self, sums: Floats, block: Coded, other: Coded | None) -> Floats:
        """Adds the weighted distances from each row of `block` to each cluster in `other`."""
        count = len(block[1])
        # A copy, since Dask may run this again on the same arguments.
        sums = np.array(np.broadcast_to(sums, (count, sums.shape[-1])))
        if count and len((other or block)[1]):
            queries = block if other is None else (*block[:2], np.zeros(count))
            data, clusters, keywords = self._stack(queries, other)
            found, more = core.cluster_sums(data, clusters, count, keywords, (self.n_jobs, False))
            sums[:, found] += more.reshape(count, -1)
        return sums

    def extremes(self, block: Coded, other: Coded | None) -> tuple[float, float]:
        if len(block[1]) and len((other or block)[1]):
            return core.extremes(*self._stack(block, other), (self.n_jobs, False))
        return np.inf, 0.0

    def _stack(self, block: Coded, other: Coded | None) -> tuple[Input, NDArray[Any], Any]:
        from scipy.sparse import vstack

        X, clusters, weights = zip(*([block] if other is None else [block, other]), strict=True)
        data = as_input(vstack(X) if is_sparse(X[0]) else np.vstack(X), self.metric, self.keywords)
        return data, np.concatenate(clusters), as_keywords("cluster", np.concatenate(weights))


def _share_of_silhouette(sums: Floats, block: Coded, sizes: Floats) -> float:
    _, clusters, weights = block
    own, means = (np.arange(len(clusters)), clusters), sums / sizes
    means[own] = np.inf
    with np.errstate(all="ignore"):
        a, b = sums[own] / (sizes[clusters] - 1), means.min(axis=1)
        widths = np.where((sizes[clusters] > 1) & (a != b), (b - a) / np.maximum(a, b), 0.0)
    return float(widths @ weights / sizes.sum())


def _most_extreme(parts: list[tuple[float, float]]) -> tuple[float, float]:
    return min(gap for gap, _ in parts), max(diameter for _, diameter in parts)


def _dunn(extremes: tuple[float, float]) -> float | str:
    gap, diameter = extremes
    if gap == diameter == 0:
        return "dunn is undefined: each cluster is a single point, and two of them coincide"
    return gap / diameter if diameter else np.inf
