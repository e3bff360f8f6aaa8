"""Many indices, or many clusterings, from shared work."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _clusval_rs as core
from .._arrays import as_graph, is_dask
from .._frames import named_columns
from .._keywords import as_keywords, split_options
from .._labels import as_codes, decode, encode
from .._metrics import as_input
from .._results import Names, Scores, Table, array_scores, as_names, single_scores
from .._types import Data, Floats, Labels, Metric, Noise

DEFAULT_NAMES = ("silhouette", "calinski_harabasz", "davies_bouldin")


def score(
    X: Data,
    labels: Labels,
    names: Names = DEFAULT_NAMES,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Data = None,
    neighbors: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Scores[float, str]:
    """Several indices of one clustering, from one validation and one pass over the pairs.

    An index that has no value is `nan`, and `.reasons` says why. An index that does not take
    the metric or the weights is an error if it was named, and `nan` under `"all"`.

    A Dask array or frame is scored where its blocks lie, by the indices of `score_batches`, the
    silhouette and the default Dunn index. Each pass computes it anew, so `persist` it if it fits
    in the cluster's memory. Progress is then Dask's to show.

    Args:
        X: The rows, or their distances under `metric="precomputed"`.
        labels: Each row's cluster.
        names: Names from `catalog("crisp")`, or `"all"`.
        metric: A native metric, or any other name or function that scikit-learn takes.
        noise: What the label −1 means: a `"cluster"`, rows to `"drop"`, or `"singletons"`.
        sample_weight: How many times each row counts.
        neighbors: A sparse matrix of each row's distances to its neighbours, for the indices of
            the neighbour graph to use in place of their own search.
        n_jobs: The number of threads. By default, all that the process may use.
        progress: Whether to show a bar. By default it appears after two seconds, in a terminal
            or a notebook.
        **options: The keywords of the indices, such as `diameter`, and those of the metric.

    Examples:
        >>> X, labels = [[0], [1], [10], [11]], ["a", "a", "b", "b"]
        >>> score(X, labels, ["calinski_harabasz", "dunn"])
        {'calinski_harabasz': 200.0, 'dunn': 9.0}
    """
    wanted, (options, metric_keywords) = as_names(names), split_options(metric, options)
    if is_dask(X):
        from ..scale._dask import score_blocks

        if neighbors is not None:
            raise ValueError("no index of a Dask collection takes neighbors")
        rows, distance = (X, labels, sample_weight), (metric, metric_keywords)
        cells = score_blocks(rows, wanted, distance, noise, n_jobs, options)
        return single_scores(cells, warn=wanted is not None)
    columns = core.score(
        as_input(X, metric, metric_keywords),
        [as_codes(labels)],
        wanted,
        wanted is not None,
        as_keywords(noise, sample_weight, options, as_graph(neighbors)),
        (n_jobs, progress),
    )
    return single_scores([(name, cell) for name, [cell] in columns], warn=wanted is not None)


def score_many(
    X: Data,
    labelings: Any,
    names: Names = DEFAULT_NAMES,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Data = None,
    neighbors: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Scores[Floats, dict[int, str]]:
    """Indices of many clusterings of the same rows, which share the distances and neighbours.

    `labelings` is a list or a `dict` of labelings, an array with one in each row, or a frame
    with one in each column. The other arguments are those of `score`. Each index gets an array
    with a value for each labeling, so `pandas.DataFrame(result)` makes a table.
    """
    wanted, (options, metric_keywords) = as_names(names), split_options(metric, options)
    columns = core.score(
        as_input(X, metric, metric_keywords),
        all_codes(named_labelings(labelings)),
        wanted,
        wanted is not None,
        as_keywords(noise, sample_weight, options, as_graph(neighbors)),
        (n_jobs, progress),
    )
    return array_scores(columns, warn=wanted is not None)


def describe(
    X: Data,
    labels: Labels,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> Table:
    """A row for each cluster, to find the bad ones.

    The columns are `cluster`, `size`, `scatter` (the mean distance to the cluster's mean, under
    the Euclidean metric only), `diameter`, the `nearest` cluster and the `gap` between their
    closest rows, the mean `silhouette`, and the `negative_share` of rows whose silhouette is
    below 0. Of equally near clusters, the first is named. The arguments are those of `score`.

    Examples:
        >>> describe([[0], [1], [10], [12]], ["a", "a", "b", "b"])
        cluster  size  scatter  diameter  nearest  gap  silhouette  negative_share
              a     2      0.5         1        b    9      0.9045               0
              b     2        1         2        a    9      0.8078               0
    """
    codes, names = encode(labels)
    keywords = as_keywords(noise, sample_weight)
    own, nearest, figures = core.describe(
        as_input(X, metric, kwds), codes, keywords, (n_jobs, progress)
    )
    columns: dict[str, Any] = {name: np.array(values) for name, values in figures}
    columns |= {"cluster": decode(own, names), "nearest": decode(nearest, names)}
    if sample_weight is None:
        columns["size"] = columns["size"].astype(np.int64)
    order = "cluster size scatter diameter nearest gap silhouette negative_share"
    return Table.of({name: columns[name] for name in order.split() if name in columns})


def named_labelings(labelings: Any) -> list[tuple[Any, Labels]]:
    """Each labeling with its key, its column's name, or else its position."""
    named = named_columns(labelings) or list(enumerate(labelings))
    if not named or not hasattr(named[0][1], "__len__") or isinstance(named[0][1], str):
        raise ValueError("labelings must hold one or more labelings; for one, pass [labels]")
    return named


def all_codes(named: list[tuple[Any, Labels]]) -> list[NDArray[Any]]:
    return [as_codes(labels, f"labeling {name!r}") for name, labels in named]
