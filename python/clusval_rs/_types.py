"""Names for the types that recur."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

#: An array, a frame, a nested list or a SciPy sparse matrix.
type Data = Any
#: One label for each row: numbers, strings, booleans or categories.
type Labels = Any
type Metric = str | Callable[..., float]
type Noise = Literal["cluster", "drop", "singletons"]
type RandomState = int | np.random.RandomState | np.random.Generator | None
type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
#: `(n_jobs, progress)`.
type Run = tuple[int | None, bool | None]
