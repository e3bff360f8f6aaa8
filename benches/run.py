"""Times clusval_rs beside its peers through Python, and prints Markdown tables. Linux only."""

import argparse
import importlib
import re
import warnings
from pathlib import Path

import harness
from clusval_rs import _clusval_rs as core

SUITES = [
    "core",
    "graphs",
    "survey",
    "shapes",
    "choosing",
    "refitting",
    "dropin",
    "compat",
    "scale",
    "metrics",
    "given",
    "long_rows",
    "values",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=", ".join(SUITES))
    parser.add_argument("--match", default="", help="only the rows whose name matches this pattern")
    parser.add_argument("--kernel", default="best", choices=["best", "avx2", "baseline"])
    parser.add_argument("--data", type=Path, help="a folder with birch1.data.gz and battery/*.npz")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("kernel:", core.force(arguments.kernel), "threads:", core.thread_count(None))
    for suite in arguments.suites:
        module = importlib.import_module(f"suites.{suite}")
        print(f"\n### {module.__doc__.rstrip('.')}\n\n{harness.HEADER}")
        # Each case runs before the next is made, so they may close over loop variables.
        for case in module.cases(arguments.data):
            if re.search(arguments.match, case.name):
                print(harness.row(case), flush=True)
