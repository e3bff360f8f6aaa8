"""Times one call beside another, and checks that they agree."""

import ctypes
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import clusval_rs as cv
import numpy as np


@dataclass
class Case:
    name: str
    ours: Callable
    peer: Callable
    against: str
    #: The least that the peer's time over ours should be. Below 1, we may take that much longer.
    target: float | None = None
    #: The relative tolerance between the two results, or None where they are different things.
    agree: float | None = 1e-9


def blobs(n, p, k=10, overlap=False, dtype=np.float64, seed=0):
    """Unit Gaussians in shuffled order. Their means are about 14 or 1.4 apart in each feature."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(k, p)) * (1 / np.sqrt(p) if overlap else 10)
    labels = rng.integers(0, k, n)
    X = rng.standard_normal((n, p))
    X += centers[labels]
    return X.astype(dtype, copy=False), labels


def all_pairs(X, labels):
    """Our plain pass over all pairs. The silhouette is no yardstick, since it may skip most."""
    return cv.score(X, labels, "mcclain_rao")


def both(n, p, **settings):
    """(a description, X, labels), once well separated and once overlapping."""
    for overlap in (False, True):
        kind = "overlapping" if overlap else "separated"
        yield f"{n:,} × {p}, {kind}", *blobs(n, p, overlap=overlap, **settings)


def _status(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(call, budget=0.4):
    """The result, the best time of repeated calls, and the MB that the first call added."""
    time.sleep(0.15)  # The other side's threads spin for a while after it returns.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = _status("VmRSS"), time.perf_counter()
    result = call()
    times = [time.perf_counter() - start]
    memory = _status("VmHWM") - before
    while times[0] < 4 and (len(times) < 2 or time.perf_counter() - start < budget):
        loops, begun = max(int(1e-3 / min(times)), 1), time.perf_counter()
        for _ in range(loops):
            call()
        times.append((time.perf_counter() - begun) / loops)
    return result, min(times), memory


def seconds(value):
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{value * scale:.3g} {unit}"


def as_ratio(value):
    return (
        f"{value:,.0f}×" if value >= 20 else f"{value:.1f}×" if value >= 1 else f"1/{1 / value:.3g}"
    )


HEADER = "| work | ours | MB | against | its time | MB | ratio | target |\n" + "|---" * 8 + "|"


def row(case):
    """A line of a Markdown table."""
    ours, our_time, our_memory = measure(case.ours)
    theirs, their_time, their_memory = measure(case.peer)
    if case.agree is not None:
        np.testing.assert_allclose(ours, theirs, case.agree, case.agree * 1e-2, err_msg=case.name)
    ratio, target = their_time / our_time, ""
    if case.target:
        target = as_ratio(case.target) + ("" if ratio >= case.target else " **missed**")
    cells = [case.name, seconds(our_time), f"{our_memory:.0f}", case.against, seconds(their_time)]
    return "| " + " | ".join([*cells, f"{their_memory:.0f}", as_ratio(ratio), target]) + " |"
