"""scikit-learn's own tests of its clustering metrics, run from its wheel on our functions.

Tests with `array_api` in their name are left out: we compute on NumPy arrays. Those of its private
helpers still run, on its own code.
"""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import clusval_rs as cv
import pandas as pd
import pytest
from sklearn import metrics
from swap_plugin import SWAPPED

MODULES = ["test_supervised", "test_unsupervised", "test_common"]

#: Where its expected value is wrong by our rule for degenerate input, and how that must fail.
DEGENERATE = {
    # With all rows identical the index is 0/0, for which it expects 1.
    "test_calinski_harabasz_score": "calinski_harabasz is undefined: all rows are identical",
    # With coincident means the index is x/0, for which it expects 0, the best possible score.
    "test_davies_bouldin_score": "assert inf == 0.0",
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scikit-learn")
    paths = [str(Path(__file__).parent), *map(os.path.abspath, sys.path)]
    command = [sys.executable, "-m", "pytest", "-p", "swap_plugin", "--outcomes=outcomes.json"]
    modules = [f"sklearn.metrics.cluster.tests.{name}" for name in MODULES]
    done = subprocess.run(
        [*command, "--tb=short", "--pyargs", *modules],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths), "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED), done.stdout
    return json.loads((folder / "outcomes.json").read_text())


def with_outcome(report, wanted):
    return {name: text for name, (outcome, text) in report["outcomes"].items() if outcome == wanted}


def test_every_function_is_swapped_and_called(report):
    public = {
        name for name in metrics.cluster.__all__ if name.endswith(("score", "samples", "matrix"))
    }
    # That one scores biclusters.
    assert public - set(SWAPPED) == {"consensus_score"}
    assert sorted(report["calls"]) == SWAPPED


def test_all_pass_but_the_degenerate(report):
    failed = with_outcome(report, "failed")
    assert not [text for name, text in failed.items() if name not in DEGENERATE]
    assert len(with_outcome(report, "passed")) > 100
    for name, cause in DEGENERATE.items():
        assert cause in failed[name]


@pytest.mark.parametrize("name", SWAPPED)
def test_signature_extends_theirs(name):
    ours = inspect.signature(getattr(cv, name)).parameters
    theirs = inspect.signature(getattr(metrics.cluster, name)).parameters
    assert [key for key in ours if key in theirs] == list(theirs)
    for key, parameter in theirs.items():
        assert ours[key].kind == parameter.kind
        assert ours[key].default == parameter.default


def test_warnings():
    with pytest.warns(UserWarning, match="discrete values but received continuous"):
        assert cv.rand_score([0.5, 0.5, 2.0], [1, 1, 2]) == 1


def test_weights_in_a_series():
    weights = pd.Series([1, 2, 1, 1])
    assert cv.compare([0, 0, 1, 1], [0, 1, 1, 1], "purity", sample_weight=weights) == {
        "purity": 0.6
    }
