"""Labels of any type into integers that sort as they do, and in which −1 stays −1."""

import contextlib
import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _clusval_rs as core
from ._arrays import is_missing, reject_masked
from ._types import Labels

_TIMES = (np.datetime64, np.timedelta64)


class Names(NamedTuple):
    """The codes from the `first` on stand for the `values` in this `order`."""

    values: list[Any]
    order: Sequence[int]
    first: int


def as_codes(labels: Labels, name: str = "labels") -> NDArray[Any]:
    return encode(labels, name)[0]


def encode(labels: Labels, name: str = "labels") -> tuple[NDArray[Any], Names | None]:
    """The codes, and their names unless they are the labels."""
    if core.is_codes(labels):
        return labels, None
    if hasattr(type(labels), "iloc") and isinstance(getattr(labels, "dtype", None), np.dtype):
        # pandas takes ten times as long when NumPy asks.
        return encode(labels.to_numpy(), name)
    categorical: Any = getattr(labels, "array", labels)
    if hasattr(categorical, "categories") and hasattr(categorical, "codes"):
        if len(categorical.categories) > len(categorical):  # A slice keeps them all.
            categorical = categorical.remove_unused_categories()
        values = [*categorical.categories.tolist(), None]
        return _renumber(np.asarray(categorical.codes), values, name)

    if getattr(getattr(labels, "dtype", None), "storage", None) == "pyarrow":
        # pandas numbers its strings without making an object of each.
        with contextlib.suppress(TypeError):
            codes, values = categorical.factorize()
            return _renumber(codes, [*values.tolist(), None], name)

    is_polars = hasattr(type(labels), "replace_strict")
    if is_polars and str(labels.dtype) == "String" and len(labels) > 5000:
        # So does Polars, after half a millisecond. For NumPy it pads each to the longest.
        texts = labels.unique()
        codes = labels.replace_strict(texts, range(len(texts)), return_dtype=int).to_numpy()
        return _renumber(codes, texts.to_list(), name)

    array = _as_vector(labels, name)
    kind = array.dtype.kind
    if kind == "f" and np.all((np.abs(array) < np.float64(2**63)) & (array == np.trunc(array))):
        return array.astype(np.int64), None
    if kind == "i" or (kind == "u" and array.max(initial=0) < 2**63):
        return array.astype(np.int32 if array.itemsize < 4 else np.int64, order="C"), None
    if kind == "b":
        return array.astype(np.int32), Names([False, True], (0, 1), 0)
    if kind in "USmM":
        raw = np.ascontiguousarray(array).view(np.uint8).reshape(len(array), array.itemsize)
        codes, firsts = core.factorize(raw)
        # `tolist` would make integers of nanoseconds.
        values = list(array[firsts]) if kind in "mM" else array[firsts].tolist()
        return _renumber(codes, values, name)
    try:
        codes, values = core.factorize_objects(array.tolist())
    except TypeError as error:
        raise TypeError(f"{name} must hold one label for each row: {error}") from error
    return _renumber(codes, values, name)


def distinct(labels: Labels) -> tuple[list[Any], NDArray[np.uint32]]:
    """The labels that occur, and each row's place among them."""
    codes, names = encode(labels)
    found, _, places = core.distinct(codes)
    return decode(found, names), places


def decode(codes: list[int], names: Names | None) -> list[Any]:
    if names is None:
        return codes
    values, order, first = names
    return [values[order[code - first]] for code in codes]


def is_noise(label: object) -> bool:
    """Labels are often turned into text, for a plot or a file."""
    return not isinstance(label, _TIMES) and label in (-1, "-1")


def _as_vector(labels: Labels, name: str) -> NDArray[Any]:
    reject_masked(labels, name)
    is_list = isinstance(labels, list | tuple)
    array = None if is_list and labels and isinstance(labels[0], str) else np.asarray(labels)
    if array is None or (is_list and array.dtype.kind not in "biu"):
        # NumPy would turn NaN among strings into text, and round huge integers to floats.
        array = np.asarray(labels, dtype=object)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise ValueError(f"{name} must be 1D: shape is {array.shape}")
    return array.reshape(-1)


def _is_invalid(label: object) -> bool:
    return is_missing(label) or (isinstance(label, float | np.floating) and math.isinf(label))


def _renumber(codes: NDArray[Any], values: list[Any], name: str) -> tuple[NDArray[Any], Names]:
    """`codes` index `values`."""
    others = (at for at, value in enumerate(values) if type(value) not in (str, int))
    invalid = [at for at in others if _is_invalid(values[at])]
    rows: Any = (
        np.flatnonzero((np.bincount(invalid, minlength=len(values)) > 0)[codes]) if invalid else []
    )
    if len(rows):
        value = values[codes[rows[0]]]
        what = "NaN or another missing value" if is_missing(value) else "infinity"
        raise ValueError(f"{name} contains {what} at row {rows[0]}")
    order = core.order_texts(values)
    if len(order) + len(invalid) == len(values):
        place = bisect_left(order, "-1", key=values.__getitem__)
        ranks = range(len(order))[place : place + 1]
    else:
        order = sorted(set(range(len(values))) - set(invalid))
        with contextlib.suppress(TypeError):  # Labels of mixed types have no order.
            order = sorted(order, key=values.__getitem__)
        ranks = range(len(order))
    first = next((-1 - rank for rank in ranks if is_noise(values[order[rank]])), 0)
    renumbered = np.zeros(len(values), dtype=np.int32)
    renumbered[order] = np.arange(first, first + len(order))
    return renumbered[codes], Names(values, order, first)
