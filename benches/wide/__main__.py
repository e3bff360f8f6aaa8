"""Times every index and function on every input, beside its fastest rival and the hardware.

Run it from benches/ as `python -m wide`. It prints each row as it goes, then the worst by work.
"""

import argparse
import re
import warnings
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import NamedTuple

from clusval_rs import _clusval_rs as core
from harness import as_ratio, seconds

from .inputs import inputs
from .timing import best_times, least_time
from .works import SIZES, works


class Row(NamedTuple):
    work: str
    input: str
    ours: float
    rival: str
    ratio: float
    #: The least time that the hardware allows, as a share of ours.
    share: float

    def __str__(self):
        cells = [*self[:2], seconds(self.ours), self.rival, as_ratio(self.ratio)]
        return f"| {' | '.join(cells)} | {self.share:.0%} |"


def rows(chosen, d):
    found = best_times(chosen, d)
    for work in chosen:
        own = found[work.ours]
        times = {name: found[rival] for name, rival in work.rivals.items() if own and found[rival]}
        if times:
            rival = min(times, key=times.get)
            yield Row(work.name, d.name, own, rival, times[rival] / own, least_time(work, d) / own)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only the works whose name matches")
    parser.add_argument("--input", default="", help="only the inputs whose name matches")
    parser.add_argument("--scale", type=float, default=1, help="times the usual number of rows")
    parser.add_argument("--kernel", default="best", choices=["best", "avx2", "baseline"])
    parser.add_argument("--data", type=Path, help="a folder with battery/ and embeddings.npz")
    arguments, found = parser.parse_args(), []
    warnings.simplefilter("ignore")
    core.force(arguments.kernel)
    header = "| work | input | ours | fastest rival | ratio | of the limit |\n" + "|---" * 6 + "|"
    print(header)
    for n in SIZES:
        chosen = [work for work in works() if work.n == n and re.search(arguments.match, work.name)]
        for d in inputs(int(n * arguments.scale), arguments.data):
            for row in (
                rows(chosen, d.prepared()) if chosen and re.search(arguments.input, d.name) else ()
            ):
                print(row, flush=True)
                found.append(row)
    print(f"\n### The worst input of each work\n\n{header}")
    by_work = groupby(sorted(found), lambda row: row.work)
    worst = [min(rows, key=lambda row: row.ratio) for _, rows in by_work]
    print(*sorted(worst, key=lambda row: row.ratio), sep="\n")
    print("\n| fastest rival | rows | median | under 2× | under 1× |\n" + "|---" * 5 + "|")
    for rival in [*sorted({row.rival for row in found}), "any"]:
        beside = [row for row in found if rival in (row.rival, "any")]
        slow = [sum(row.ratio < bar and row.share < 0.7 for row in beside) for bar in (2, 1)]
        middle = as_ratio(median(row.ratio for row in beside))
        print(f"| {rival} | {len(beside)} | {middle} | {slow[0]} | {slow[1]} |")


if __name__ == "__main__":
    main()
