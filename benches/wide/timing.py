"""The time of a call, and the least that the hardware allows."""

import math
import timeit
from functools import cache
from time import sleep

import clusval_rs as cv
import numpy as np

#: For each round, the time under which both sides of a work must be to take part again.
ROUNDS = (math.inf, 0.3, 0.3, 0.02, 0.02, 0.002, 0.002, 0.002)


def best_time(call, budget=0.005):
    first = timeit.timeit(call, number=1)
    if first > 20 * budget:
        return first
    loops = max(int(5e-4 / first), 1)
    repeats = min(max(int(budget / first / loops), 1), 30)
    return min(first, min(timeit.repeat(call, number=loops, repeat=repeats)) / loops)


def time_or_none(function, d, refusal=cv.UndefinedIndexError):
    try:
        return best_time(lambda: function(d))
    except refusal:
        return None


def best_times(works, d):
    """The time on `d` of each function of some works, or None where it has no value.

    The sides take turns, since a shared host can run at half speed for seconds.
    """
    times = {}

    def take_turn(functions, refusal, limit):
        for function in dict.fromkeys(functions):
            if function not in times:
                times[function] = time_or_none(function, d, refusal)
            elif (best := times[function]) and best < limit:
                times[function] = min(best, time_or_none(function, d))

    def is_quick(work, limit):
        rivals = filter(None, map(times.get, work.rivals.values()))
        return max(times[work.ours], min(rivals, default=0)) < limit

    for limit in ROUNDS:
        works = [work for work in works if not times or is_quick(work, limit)]
        # The rivals' threads spin for a while after they return.
        sleep(0.2 if works else 0)
        take_turn((work.ours for work in works), cv.UndefinedIndexError, limit)
        works = [work for work in works if times[work.ours]]
        take_turn((rival for work in works for rival in work.rivals.values()), Exception, limit)
    return times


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
