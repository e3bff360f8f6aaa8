"""Every example runs to its end, as a user would run it."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example(example, tmp_path):
    source = example.read_text(encoding="utf-8")
    for package in ("pyarrow", "pyspark", "dask"):
        if f"import {package}" in source or f"from {package}" in source:
            pytest.importorskip(package)
    if "from pyspark" in source and not shutil.which("java"):
        pytest.skip("Spark needs Java: install default-jre-headless")
    done = subprocess.run(
        [sys.executable, example],
        cwd=tmp_path,
        env={**os.environ, "MPLBACKEND": "Agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout or any(tmp_path.iterdir())


def test_the_sets_behind_the_documented_regret_can_be_made():
    generated = runpy.run_path(str(Path(__file__).parents[1] / "benches" / "generated.py"))
    made = generated["make"](generated["FAMILIES"][0], 100)
    assert {len(labels) for labels in made["candidates"]} == {len(made["X"])}
    assert max(made["ari"]) > 0.9
