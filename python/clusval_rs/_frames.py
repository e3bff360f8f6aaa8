"""The columns of pandas, Polars and Arrow frames, and the length of any rows."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from ._types import Data


def column_names(frame: Data) -> list[Any] | None:
    """None for anything but a frame."""
    # Arrow's `columns` are the values. A Series has an attribute for each label in its index.
    for attribute in ("column_names", "columns"):
        if hasattr(type(frame), attribute):
            return list(getattr(frame, attribute))
    return None


def feature_names(X: Data) -> list[str] | None:
    """Those names, if all are text. Other columns go by their places, as in scikit-learn."""
    names = column_names(X) or []
    return [*map(str, names)] if names and all(isinstance(name, str) for name in names) else None


def named_columns(frame: Data) -> list[tuple[Any, Any]] | None:
    """Each name with its values, for a frame or a mapping."""
    if isinstance(frame, Mapping):
        return list(frame.items())
    if (names := column_names(frame)) is None:
        return None
    # pandas allows a name twice, and its columns know their categories.
    if hasattr(frame, "iloc"):
        return list(frame.items())
    return [(name, np.asarray(frame[name])) for name in names]


def count_rows(X: Data) -> int:
    """`np.shape` would pad a list of texts to the longest, and refuse lists of words."""
    if shape := getattr(X, "shape", None):
        return int(shape[0])
    if shape is not None or isinstance(X, str | Mapping) or not isinstance(X, Sized):
        raise TypeError(f"X is of type {type(X).__name__}; expected rows")
    return len(X)


def is_square(X: Data) -> bool:
    if hasattr(X, "shape"):
        return len(X.shape) == 2 and bool(X.shape[0] == X.shape[1])
    return isinstance(X, list | tuple) and all(
        isinstance(row, Sized) and not isinstance(row, str) and len(row) == len(X) for row in X
    )
