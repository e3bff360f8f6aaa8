"""The time of a call, and the least that the hardware allows."""

import timeit
from functools import cache

import clusval_rs as cv
import numpy as np


def best_time(call, budget=0.03):
    first = timeit.timeit(call, number=1)
    if first > 0.3:
        return first
    loops = max(int(5e-4 / first), 1)
    repeats = min(max(int(budget / first / loops), 3), 30)
    return min(timeit.repeat(call, number=loops, repeat=repeats)) / loops


def time_or_none(function, d, refusal=cv.UndefinedIndexError):
    try:
        return best_time(lambda: function(d))
    except refusal:
        return None


@cache
def flops_per_second(dtype):
    A = np.ones((2000, 2000), dtype)
    return 2 * 2000**3 / best_time(lambda: A @ A, 1)


@cache
def time_to_read(size):
    """BLAS's dot product, in whichever cache so many bytes fit."""
    values = np.ones(size // 8)
    return max(best_time(lambda: values @ values) - best_time(lambda: values[:1] @ values[:1]), 0)


def least_time(work, d):
    size = sum(np.asarray(array).nbytes for array in work.reads(d))
    return max(time_to_read(size), work.flops(d) / flops_per_second(np.asarray(d.X).dtype))
