"""The growth of every call's time from n to 10n rows, and the time of "all" beside R.

Give the path of an Rscript that has clusterCrit for the second part.
"""

import subprocess
import sys
import tempfile
import timeit
import warnings

import clusval_rs as cv
import numpy as np
from harness import blobs, seconds
from wide.inputs import inputs
from wide.timing import time_or_none
from wide.works import LARGE, works

#: For linear and for quadratic work: n, and the growth allowed, with room for outgrowing a cache.
SIZES = {True: (20_000, 25), False: (800, 150)}

warnings.simplefilter("ignore")
count = 0
print("| work | input | at n/10 | at n | growth |\n|---|---|---|---|---|")
for is_linear, (n, allowed) in SIZES.items():
    chosen = [work for work in works() if (work.n == LARGE) == is_linear]
    for small, large in zip(inputs(n, None), inputs(10 * n, None), strict=True):
        for work in chosen if large.n == 10 * small.n and large.p < 100 else ():
            before, after = (time_or_none(work.ours, d.prepared()) for d in (small, large))
            count += bool(before and after)
            if before and after and after > allowed * before:
                cells = [work.name, large.name, seconds(before), seconds(after)]
                print(f"| {' | '.join(cells)} | {after / before:.0f}× |", flush=True)
print(f"\nThose are the rows, of {count}, that grew by more than is allowed.")

for overlap in (False, True) if sys.argv[1:] else ():
    X, labels = blobs(5000, 16, overlap=overlap)
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        np.savetxt(file.name, np.c_[labels + 1, X], delimiter=",")
        script = (
            f"d <- as.matrix(read.csv('{file.name}', header = FALSE));"
            "cat(system.time(clusterCrit::intCriteria(d[, -1], as.integer(d[, 1]), 'all'))[[3]])"
        )
        theirs = float(subprocess.check_output([sys.argv[1], "-e", script]))
    ours = min(timeit.repeat(lambda: cv.score(X, labels, "all"), number=1, repeat=3))  # noqa: B023
    times = f"{seconds(ours)}, clusterCrit {seconds(theirs)}, {theirs / ours:.0f}×"
    print(f'"all", {"overlapping" if overlap else "separated"}: {times}', flush=True)
