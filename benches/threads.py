"""The speed of each kind of work on 2, 4, ... threads, against that on one.

The first row is work that shares nothing, which shows what the machine allows.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import clusval_rs as cv
import numpy as np
from harness import blobs, measure, seconds

SMALL = blobs(8_000, 16, overlap=True)


def unshared(n_jobs):
    with ThreadPoolExecutor(n_jobs) as pool:
        return list(pool.map(lambda _: cv.silhouette_score(*SMALL, n_jobs=1), range(48)))


def crisp(names, n, p, **settings):
    X, labels = blobs(n, p, overlap=True, **settings)
    return f"{names}, {n:,} × {p}", lambda n_jobs: cv.score(X, labels, names, n_jobs=n_jobs)


def unlabelled(function, n, p):
    X, _ = blobs(n, p, overlap=True)
    name = f"{function.__name__}, {n:,} × {p}"
    return name, lambda n_jobs: function(X, n_jobs=n_jobs).weights.sum()


def works():
    yield "48 separate silhouettes, 8,000 × 16", unshared
    yield crisp("mcclain_rao", 60_000, 16)
    for n, p in [(100_000, 2), (5_000, 16), (20_000, 16), (60_000, 16), (30_000, 128)]:
        yield crisp("silhouette", n, p)
    yield crisp("silhouette", 10_000, 768, dtype=np.float32)
    for name in ("calinski_harabasz", "davies_bouldin", "s_dbw", "det_ratio"):
        yield crisp(name, 2_000_000, 32)
    yield crisp("dunn", 50_000, 16)
    yield crisp("c_index", 15_000, 16)
    yield crisp("baker_hubert_gamma", 8_000, 16)
    yield crisp("dbcv", 50_000, 8)
    yield crisp("valley", 200_000, 2)
    yield crisp("wcnn", 30_000, 16)
    yield unlabelled(cv.minimum_spanning_tree, 1_000_000, 2)
    yield unlabelled(cv.minimum_spanning_tree, 40_000, 16)
    yield unlabelled(cv.relative_neighborhood_graph, 15_000, 8)
    yield unlabelled(cv.gabriel_graph, 500_000, 2)
    rows, _ = blobs(20_000, 16, overlap=True)
    labelings = [(rows[:, k % 16] * k).astype(int) % k for k in range(2, 22)]
    yield (
        "select, 20 labelings, 20,000 × 16",
        lambda n_jobs: cv.select(rows, labelings, n_jobs=n_jobs),
    )
    U = np.full((500_000, 10), 0.05)
    X, labels = blobs(len(U), 16)
    U[np.arange(len(U)), labels] = 0.55
    yield "xie_beni, 500,000 × 16", lambda n_jobs: cv.xie_beni_score(X, U, n_jobs=n_jobs)


if __name__ == "__main__":
    counts = [1 << at for at in range(1, len(os.sched_getaffinity(0)).bit_length())]
    print("| work | 1 thread |", " | ".join(map(str, counts)), "|")
    print("|---" * (2 + len(counts)) + "|")
    for name, work in works():
        if any(word in name for word in sys.argv[1:] or [""]):
            runs = [measure(partial(work, count), 0.2) for count in [1, *counts]]
            assert len({repr(run[0]) for run in runs}) == 1, f"{name} depends on the threads"
            one, *others = (run[1] for run in runs)
            gains = " | ".join(f"{one / time:.1f}×" for time in others)
            print(f"| {name} | {seconds(one)} | {gains} |", flush=True)
