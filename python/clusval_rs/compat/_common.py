"""What the stand-ins share."""

from typing import Any

from numpy.typing import NDArray

from .._labels import as_codes
from .._types import Labels, Run

#: None of the packages has `n_jobs`, or shows a bar.
RUN: Run = (None, False)


def codes_for(labels: Labels, n: int) -> NDArray[Any]:
    codes = as_codes(labels)
    if len(codes) != n:
        raise ValueError(f"labels has {len(codes)} entries but X has {n} rows")
    return codes
