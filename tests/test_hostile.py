"""Whatever it is fed, a public function gives an answer or a plain error, and changes nothing."""

import faulthandler
import inspect
import warnings

import clusval_rs as cv
import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_matrix

ODD_NUMBERS = [np.nan, np.inf, -np.inf, 1.7e308, -1e200, 1e139, 1e-160, 5e-324, -0.0, -1, 0.5]
ODD_KEYWORDS = [*ODD_NUMBERS, 0, 1, 2, 3, 2**31, 2**70, True, None, "", "all", [], [1, 2], {}]
DTYPES = ["f4", "f2", ">f8", "g", "i1", "i8", "u8", "?", "c16", "O", "U4", "M8[s]"]
#: Keywords for which a huge value is a fair request for a very long run.
REPEATS = {"runs", "n_references", "n_splits", "n_resamples"}
CHOICES = {
    "metric": [
        *("sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation"),
        *("hamming", "jaccard", "haversine", "gower", "precomputed", "canberra", "mahalanobis"),
        *("dice", "braycurtis", "seuclidean", "yule", "russellrao", "nan_euclidean"),
    ],
    "noise": ["drop", "singletons"],
    "separation": ["complete", "average", "centroid", "scatter", "hausdorff"],
    "diameter": ["average", "centroid", "mst", "rng", "gabriel"],
}
LAYOUTS = [
    np.asfortranarray,
    lambda a: a[::-1],
    lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    lambda a: np.broadcast_to(a[:1], a.shape),
    lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    lambda a: csr_matrix(np.atleast_2d(a)),
    lambda a: a.tolist(),
]
SHAPES = [
    lambda a: a[:0],
    lambda a: a[:1],
    lambda a: a[1:],
    lambda a: a[..., :0],
    lambda a: a[..., None],
    lambda a: a.T,
    lambda a: a.sum(),
    lambda a: None,
]


def summarize(X, labels, *, sample_weight=None, centers=None, noise="cluster", n_jobs=None):
    summary = cv.ClusterSummary(covariance=True, centers=centers, noise=noise, n_jobs=n_jobs)
    summary.update(X, labels, sample_weight=sample_weight).merge(summary).describe()
    return summary.score("all")


def score_batches(X, labels, *, names="all", metric="euclidean", noise="cluster", q=1):
    return cv.score_batches(lambda: [(X, labels)] * 2, names, metric=metric, noise=noise, q=q)


def vat(X, *, metric="euclidean", k=2, size=4):
    view = cv.vat(X, metric=metric)
    return view.weights, view.matrix(), view.matrix(True), view.image(size), view.partition(k)


def fuzzy_c_means(X, *, k=2, m=None, tol=1e-4):
    return cv.FuzzyCMeans(k, m=m, tol=tol, random_state=0).fit(X).predict_proba(X)


def make_scorer(X, labels, *, name="silhouette", score_on="transformed"):
    class Model:
        labels_ = labels

        def predict(self, X):
            return labels

    cv.make_scorer(name, score_on=score_on)(Model(), X)


FUNCTIONS = {name: f for name in cv.__all__ if inspect.isfunction(f := getattr(cv, name))}
FUNCTIONS |= {f.__name__: f for f in (summarize, score_batches, vat, fuzzy_c_means, make_scorer)}
#: These fit models or draw, so they get fewer and smaller cases.
SLOW = {
    "sweep": {"grid": {"n_clusters": [2, 3]}},
    "select": {},
    "structure_test": {},
    "gap_statistic": {"n_clusters": [1, 2], "n_references": 2},
    "cross_validate_mixtures": {"n_clusters": [1, 2], "n_splits": 2},
    "stability": {"grid": {"n_clusters": [2]}, "n_resamples": 2},
    "plot_hierarchy": {},
    "plot_silhouette": {},
}


def sound_arrays(n, p, k, rng):
    X, labels = rng.normal(size=(n, p)), rng.permutation(n) % k - 1
    return {
        "X": X.round() if rng.random() < 0.3 else X,
        "labels": labels,
        "labels_true": labels,
        "labels_pred": rng.integers(k, size=n),
        "labelings": np.array([labels, rng.integers(k, size=n)]),
        "memberships": rng.dirichlet(np.ones(k), n),
        "linkage": linkage(X) if n > 1 else np.empty((0, 4)),
        "x": np.arange(n, dtype=float),
        "y": np.sort(rng.exponential(size=n)),
        "sample_weight": rng.integers(3, size=n),
        "centers": rng.normal(size=(k, p)),
        "A": np.eye(p),
        "neighbors": csr_matrix(rng.random((n, n)) * (rng.random((n, n)) < 0.5)),
        "contingency": rng.integers(3, size=(k, k)),
    }


def spoil(array, rng):
    def pick(options):
        return options[rng.integers(len(options))]

    array, how = array.toarray() if hasattr(array, "toarray") else array, rng.integers(6)
    if how == 0:
        return array.astype(pick(DTYPES))
    if how == 1:
        return array * pick(ODD_NUMBERS)
    if how == 2:
        return np.where(rng.random(array.shape) < 0.1, pick(ODD_NUMBERS), array)
    return pick(SHAPES if how == 3 else LAYOUTS)(array)


def hostile_arguments(name, rng):
    """Sound arguments with up to two spoiled, so that many get past the first check."""
    n, p, k = (rng.choice(sizes) for sizes in ([1, 2, 3, 9, 9, 33, 70], [1, 2, 5], [1, 2, 3, 9]))
    arrays, parameters = sound_arrays(n, p, k, rng), inspect.signature(FUNCTIONS[name]).parameters
    free = [key for key, it in parameters.items() if it.kind != it.VAR_KEYWORD and key != "ax"]
    if "options" in parameters:
        free += list(rng.choice(cv._clusval_rs.option_names(), 3))
    arguments = {key: arrays[key] for key in parameters if key in arrays and key in REQUIRED[name]}
    arguments |= {key: v for key, v in (("names", "all"), ("random_state", 0)) if key in free}
    arguments |= SLOW.get(name, {})
    for key in free:
        if key in CHOICES and rng.random() < 0.4:
            arguments[key] = str(rng.choice(CHOICES[key]))
        elif key in arrays and rng.random() < 0.2:
            arguments[key] = arrays[key]
    for key in map(str, rng.choice(free + REQUIRED[name] * 3, rng.integers(3))):
        if key in arrays:
            arguments[key] = spoil(arrays[key], rng)
        else:
            odd = ODD_KEYWORDS[rng.integers(len(ODD_KEYWORDS))]
            starts_processes = key == "n_jobs" and name in SLOW
            if not starts_processes and not (key in REPEATS and odd in (2**31, 2**70)):
                arguments[key] = odd
    return arguments


REQUIRED = {
    name: [
        key
        for key, it in inspect.signature(function).parameters.items()
        if it.default is it.empty and it.kind != it.VAR_KEYWORD
    ]
    for name, function in FUNCTIONS.items()
}


def contents(value):
    if isinstance(value, dict):
        return {key: contents(item) for key, item in value.items()}
    if isinstance(value, csr_matrix):
        return [contents(part) for part in (value.data, value.indices, value.indptr)]
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, value.flags.writeable, value.tobytes()
    return repr(value)


def has_silent_nan(result):
    if isinstance(result, cv.Scores):
        return any(has_silent_nan(result[name]) for name in result.keys() - result.reasons.keys())
    if isinstance(result, cv.Table) and any(result.get("error", ())):
        return False
    if isinstance(result, cv.Graph):
        return has_silent_nan(result.weights)
    if isinstance(result, tuple | list | dict):
        return any(map(has_silent_nan, result.values() if isinstance(result, dict) else result))
    is_float = isinstance(result, float | np.ndarray) and np.asarray(result).dtype.kind == "f"
    return is_float and bool(np.isnan(result).any())


def allows_nan(name, arguments):
    """The documented ones: rows that are left out, and merges at which an index has no value."""
    leaves_out = "noise" in arguments or "sample_weight" in arguments
    return name == "score_hierarchy" or (name == "silhouette_samples" and leaves_out)


@pytest.fixture
def watchdog():
    # A loop in native code cannot be failed from Python, only ended.
    faulthandler.dump_traceback_later(120, exit=True, file=2)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_hostile_input(name, watchdog):
    answers = []

    @settings(
        max_examples=30 if name in SLOW else 150,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    @given(st.integers(0, 2**32))
    def check(seed):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            arguments = hostile_arguments(name, np.random.default_rng(seed))
            note(arguments)
            before = contents(arguments)
            try:
                result = FUNCTIONS[name](**arguments)
            except ValueError, TypeError, OverflowError, MemoryError:
                pass
            else:
                answers.append(seed)
                assert allows_nan(name, arguments) or not has_silent_nan(result), result
            finally:
                pyplot.close("all")
        assert contents(arguments) == before

    check()
    assert answers, "no case got past the checks"
