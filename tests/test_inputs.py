"""Data as users hold it, bad input, and degenerate cases."""

import tracemalloc
from decimal import Decimal

import clusval_rs as cv
import numpy as np
import pandas as pd
import polars as pl
import pytest
from plain import common, crisp
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.neighbors import kneighbors_graph
from support import LINE, LINE_LABELS, blobs, close

FOUR = {"silhouette": 0.899749373433584, "davies_bouldin": 0.1, "calinski_harabasz": 200, "dunn": 9}


@pytest.mark.parametrize("X", [LINE, LINE + 1e9, LINE * 1e-9, LINE * 1e60])
def test_line(path, X):
    assert cv.score(X, LINE_LABELS, FOUR) == close(FOUR)


def test_degenerate_values():
    assert cv.davies_bouldin_score([[-1], [1], [-2], [2]], LINE_LABELS) == np.inf
    piles = {"silhouette": 1, "davies_bouldin": 0, "calinski_harabasz": np.inf, "dunn": np.inf}
    assert cv.score([[0.1], [0.1], [0.7], [0.7]], LINE_LABELS, piles) == piles
    assert cv.silhouette_samples([[0], [1], [2], [10]], [0, 0, 1, 3]).tolist() == [0.5, 0, 0, 0]
    assert cv.silhouette_score(np.ones((4, 2)), LINE_LABELS) == 0


@pytest.mark.parametrize(
    ("X", "labels", "cause"),
    [
        (LINE, [0] * 4, "labels is 1"),
        (LINE, range(4), "labels is 4"),
        (LINE * 0, LINE_LABELS, "identical"),
    ],
)
def test_undefined_values_name_the_index_and_the_cause(X, labels, cause):
    with pytest.raises(cv.UndefinedIndexError, match=f"calinski_harabasz is undefined: .*{cause}"):
        cv.calinski_harabasz_score(X, labels)
    with pytest.warns(cv.UndefinedIndexWarning, match=cause):
        scores = cv.score(X, labels, ["calinski_harabasz", "within_ss"])
    assert np.isnan(list(scores.values())).tolist() == [True, False]


@pytest.mark.parametrize(
    ("noise", "expected"), [("cluster", 0.418), ("singletons", 0.6), ("drop", 0.9)]
)
@pytest.mark.parametrize("form", [list, np.float32, pd.Categorical, lambda y: np.array(y, object)])
def test_noise(noise, expected, form):
    X, labels = np.r_[LINE, [[-50], [60]]], form([0, 0, 1, 1, -1, -1])
    assert cv.silhouette_score(X, labels, noise=noise) == close(expected, abs=5e-4)


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "a", "b", "b"],
        np.array(["no", "no", "n", "n"]),
        np.array([b"a", b"a", b"b", b"b"]),
        [True, True, False, False],
        [2.0, 2.0, 7.0, 7.0],
        np.array([0.5, 0.5, 0.25, 0.25]),
        [1, 1, "1", "1"],
        [10**30, 10**30, 10**30 + 1, 10**30 + 1],
        [2**63, 2**63, 2**63 + 1, 2**63 + 1],
        np.array([2**64 - 1, 2**64 - 1, 3, 3], np.uint64),
        np.array([-(2**63), -(2**63), 2**63 - 1, 2**63 - 1]),
        LINE_LABELS.astype(np.uint8),
        LINE_LABELS.astype(">i4"),
        LINE_LABELS[:, None],
        np.repeat(LINE_LABELS, 2)[::2],
        np.array([0, 0, 9, 9], "datetime64[ns]"),
        np.array([-1, -1, 9, 9], "timedelta64[ns]"),
        np.array(["x", "x", "y", "y"], np.dtypes.StringDType()),
        pd.Categorical(["x", "x", "y", "y"], categories=["z", "y", "x"]),
        pd.Categorical(["x", "x", "y", "y"], categories=list("zyxwvu")),
        pd.Series(["x", "x", "y", "y"], index=[9, 3, 1, 0]),
        pd.Series([4, 4, 5, 5], dtype="Int64"),
        pd.DataFrame({"label": LINE_LABELS}),
        pl.Series(["x", "x", "y", "y"], dtype=pl.Categorical),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_forms_of_labels(labels):
    assert cv.score(LINE, labels, FOUR, noise="drop") == close(FOUR)


@pytest.mark.parametrize(
    "labels",
    [
        [0, 0, None, 1],
        np.array([0, 0, np.nan, np.nan]),
        ["a", "a", np.nan, "b"],
        pd.Series([0, 0, pd.NA, 1], dtype="Int64"),
        pd.Series(["a", "a", pd.NA, "b"], dtype="string"),
        pd.Categorical(["a", "a", None, "b"]),
        pl.Series(["a", "a", None, "b"]),
        pl.Series(["a", "a", None, "b"] * 2000),
        np.ma.array(LINE_LABELS, mask=[0, 0, 1, 0]),
        np.array([0, 0, "NaT", 1], "datetime64[s]"),
        [0, 0, np.inf, 1],
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_missing_labels_name_their_row(labels):
    with pytest.raises(ValueError, match="at row 2"):
        cv.silhouette_score(LINE, labels)


def misaligned(X):
    copy = np.zeros(X.nbytes + 1, np.uint8)[1:].view(float).reshape(X.shape)
    copy[:] = X
    return copy


def read_only(X):
    return np.broadcast_to(X, X.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        *[
            lambda X, dtype=dtype: X.astype(dtype)
            for dtype in (np.int8, np.float16, ">f8", ">f4", object)
        ],
        np.asfortranarray,
        lambda X: np.asfortranarray(X, np.float32),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        misaligned,
        read_only,
        np.ma.array,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "float32"}),
        lambda X: pd.DataFrame(X).astype("Float64"),
        lambda X: pd.DataFrame(X).astype("Int64"),
        pl.DataFrame,
        sparse.csr_array,
        sparse.coo_matrix,
    ],
)
def test_forms_of_x(form):
    X, labels = blobs(90, 3, 3)
    X, names = np.round(X * 4), [*FOUR, "s_dbw", "dbcv", "trace_wib", "cdbw"]
    data = form(X.copy())
    assert cv.score(data, labels, names) == close(cv.score(X, labels, names))
    assert np.array_equal(data.toarray() if sparse.issparse(data) else np.asarray(data, float), X)


@pytest.mark.parametrize("weights", [None, "counts", "shares"])
@pytest.mark.parametrize("column", ["none", "far", "far or zero", "far or tiny"])
def test_the_means_of_sparse_rows(route, column, weights):
    rng = np.random.default_rng(0)
    X = rng.normal(3, 1, (240, 300)) * (rng.random((240, 300)) < 0.02)
    labels = rng.integers(-1, 5, 240)
    X[labels == 4], X[7] = X[0], 0
    if column != "none":
        X[:, 9] = 2.0**30 + np.round(X[:, 10] * 8) + labels
        X[labels == 3, 9] = {"far": 2.0**30, "far or zero": 0, "far or tiny": 1e-9}[column]
    w = {"counts": rng.integers(4, size=240), "shares": rng.random(240)}.get(weights)
    names = ["within_ss", "davies_bouldin", "wemmert_gancarski", "d_index", "pbm", "sd_scatter"]
    expected = cv.score(X, labels, names, noise="drop", sample_weight=w)
    found = cv.score(sparse.csr_array(X), labels, names, noise="drop", sample_weight=w)
    # Beside values near zero, a far mean is rounded as coarsely as its rows.
    assert found == close(expected, 1e-6 if column == "far or tiny" else 1e-9)
    if column == "none" and weights is None:
        kept = labels >= 0
        assert found["davies_bouldin"] == close(crisp.davies_bouldin(X[kept], labels[kept]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_memory_maps_are_read_in_place(tmp_path, dtype):
    X, labels = blobs(20_000, 16, 3)
    np.save(tmp_path / "X.npy", X.astype(dtype))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    value = cv.davies_bouldin_score(mapped, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 20
    assert value == close(crisp.davies_bouldin(mapped, labels))


@pytest.mark.parametrize("name", [*FOUR, "wcnn", "valley"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_the_first_bad_value_is_named(name, value, word, form):
    X, labels = blobs(30_000, 3, 3)
    X[[20_001, 29_000], [2, 0]] = value
    with pytest.raises(ValueError, match=f"X contains {word} at row 20001, column 2"):
        cv.score(form(X), labels, name)


@pytest.mark.parametrize(
    "metric",
    ["cosine", "correlation", "manhattan", "sqeuclidean", "canberra", "braycurtis", "seuclidean"],
)
def test_shortcuts_see_bad_values_too(route, metric):
    X, labels = blobs(50, 3, 3)
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="at row 7, column 1"):
        cv.silhouette_score(X, labels, metric=metric)


@pytest.mark.parametrize(
    ("X", "keywords", "message"),
    [
        (np.ma.array(LINE, mask=[0, 0, 1, 0]), {}, "masked at row 2, column 0"),
        (pd.DataFrame({"a": LINE[:, 0], "town": list("wxyz")}), {}, r"column 'town'.*gower"),
        (pl.DataFrame({"a": LINE[:, 0], "town": list("1234")}), {}, r"column 'town'.*gower"),
        ([[0], [None], [1], [2]], {}, "missing value at row 1"),
        (pd.DataFrame({"a": [0, None, 1, 2]}, dtype="Int64"), {}, "NaN at row 1, column 0"),
        (np.array([[0], [np.complex64(1j)], [1], [2]], object), {}, "at row 1, column 0"),
        ([[0], [1, 2], [1], [2]], {}, "different lengths"),
        (LINE[:, 0], {}, "reshape"),
        (LINE[:3], {}, "labels has 4 entries but X has 3 rows"),
        (LINE[:, :0], {}, r"shape \(4, 0\)"),
        (LINE * 1j, {}, "complex"),
        (None, {}, "NoneType"),
        (LINE * 1e200, {}, "rescale"),
        (LINE * 1e-200, {}, "rescale"),
        (LINE, {"metric": "nonsense"}, "nonsense"),
        (LINE, {"metric": "correlation"}, "row 0 of X is constant"),
        (LINE, {"metric": "haversine"}, "needs 2 columns"),
        (np.tile(LINE, 2), {"metric": "haversine"}, "latitude .* in radians"),
        (LINE, {"metric": "minkowski", "p": 0}, "must be positive"),
        (LINE, {"noise": "ignore"}, "expected one of 'cluster', 'drop'"),
        (LINE, {"diamter": "mst"}, "unexpected keyword argument 'diamter'"),
        (LINE, {"n_jobs": 0}, "n_jobs is 0"),
        (LINE, {"sample_weight": [1, 1, -1, 1]}, "-1.0 at row 2"),
        (LINE, {"sample_weight": [1, 1]}, "2 entries"),
    ],
)
def test_bad_input(X, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cv.score(X, LINE_LABELS, "silhouette", **keywords)


def test_precomputed_matrices_that_are_accepted():
    D = cdist(LINE, LINE)
    for matrix in (
        D.astype(int),
        pdist(LINE),
        D + 1e-17 * np.eye(4),
        D.astype(np.float32),
        D.tolist(),
    ):
        assert cv.silhouette_score(matrix, LINE_LABELS, metric="precomputed") == close(
            FOUR["silhouette"]
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda D: np.exp(-D), "similarities"),
        (lambda D: -D, "Negative"),
        (lambda D: D + np.triu(D), "not symmetric"),
        (lambda D: np.where(D == 9, np.nan, D), "NaN at row 1, column 2"),
        (lambda D: D[:, :3], "square"),
        (lambda D: D.ravel()[:7], "condensed"),
        (
            lambda D: kneighbors_graph(D, 1, mode="distance", metric="precomputed"),
            "nearest-neighbour graph",
        ),
    ],
)
def test_precomputed_matrices_that_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        cv.silhouette_score(change(cdist(LINE, LINE)), LINE_LABELS, metric="precomputed")


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.DataFrame, lambda columns: list(zip(*columns.values(), strict=True))]
)
def test_gower(form):
    X, labels = blobs(80, 3, 3)
    X[:, 1], X[:, 2] = np.round(X[:, 1] / 2) + 0.0, X[:, 2] > 0
    frame = form(
        {"size": X[:, 0], "kind": X[:, 1].astype(str), "flag": X[:, 2] > 0, "one": [1] * 80}
    )
    D = common.gower(np.c_[X, np.ones(80)], categorical=[1, 2])
    assert cv.silhouette_score(frame, labels, metric="gower") == close(
        crisp.silhouette(D, labels, "precomputed")
    )


@pytest.mark.parametrize(
    "column",
    [
        lambda days: [Decimal(day) for day in days.tolist()],
        lambda days: pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(days, "D"),
        lambda days: (pd.Timestamp("2020") + pd.to_timedelta(days, "D")).date,
        lambda days: pd.to_timedelta(days, "D"),
        lambda days: pd.PeriodIndex.from_ordinals(days, freq="M"),
    ],
)
def test_gower_takes_decimals_and_times_as_numbers(column):
    labels = np.arange(60) % 3
    days = 100 * labels + np.arange(60)
    frame = pd.DataFrame({"day": column(days)})
    assert cv.silhouette_score(frame, labels, metric="gower") == close(
        crisp.silhouette(days[:, None], labels)
    )
    with pytest.raises(ValueError, match=r"column 'day' of X .* at row 5"):
        cv.silhouette_score(frame.drop(5).reindex(range(60)), labels, metric="gower")


def test_gower_takes_ordered_categories_as_ranks():
    ranks, labels = np.arange(60) % 7, np.arange(60) % 7 // 3
    frame = pd.DataFrame({"size": pd.Categorical.from_codes(ranks, [*"gfedcba"], ordered=True)})
    assert cv.silhouette_score(frame, labels, metric="gower") == close(
        crisp.silhouette(ranks[:, None], labels)
    )


def test_a_function_gets_whole_numbers_with_all_their_bits():
    labels = np.arange(30) % 3
    hashes = (2**62 + (15 << 4 * labels) + np.arange(30) % 2).astype(np.uint64)[:, None]
    D = np.bitwise_count(hashes ^ hashes.T)
    found = cv.select(hashes, [labels], metric=lambda a, b: np.bitwise_count(a ^ b).sum())
    assert found.best.scores["silhouette"] == close(crisp.silhouette(D, labels, "precomputed"))
    assert found.has_structure


def test_keywords_of_scikit_learn_that_change_no_distance():
    X, labels = blobs(60, 2, 3)
    found = cv.silhouette_score(X, labels, working_memory=1, ensure_all_finite=True)
    assert found == cv.silhouette_score(X, labels)


def test_a_generator_picks_a_sample():
    X, labels = blobs(60, 2, 3)
    rows = np.random.default_rng(1).permutation(60)[:30]
    found = cv.silhouette_score(X, labels, sample_size=30, random_state=np.random.default_rng(1))
    assert found == close(crisp.silhouette(X[rows], labels[rows]))


@pytest.mark.parametrize("form", [pd.Series, pl.Series])
def test_a_column_of_vectors_is_rows(form):
    X, labels = blobs(60, 4, 3)
    assert cv.score(form(X.tolist()), labels) == cv.score(X, labels)
    assert cv.sweep(form(X.tolist()), random_state=0).best.n_clusters == 3
    with pytest.raises(ValueError, match="rows of different lengths"):
        cv.score(form([[1.0], *X[1:].tolist()]), labels)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_any_frame_names_its_columns(library):
    module = pytest.importorskip(library)
    frame = getattr(module, "DataFrame", None) or module.table
    X, labels = blobs(60, 2, 3)
    rows, labelings = frame({"x": X[:, 0], "y": 99 * X[:, 1]}), {"a": labels, "b": labels % 2}
    found = cv.select(rows, frame(labelings), params=frame({"gamma": [1, 2]}))
    assert [(c.name, c.params) for c in found.candidates] == [
        ("a", {"gamma": 1}),
        ("b", {"gamma": 2}),
    ]
    assert "Column 'y' holds" in found.notes[-1]
    assert cv.silhouette_score(rows, labels, metric="gower") == close(
        cv.silhouette_score(X, labels, metric="gower")
    )


@pytest.mark.parametrize("form", [np.asarray, pd.Categorical])
def test_noise_is_known_as_text(form):
    X, labels = blobs(90, 2, 4)
    texts, names = form((labels - 1).astype(str)), ["davies_bouldin", "r_squared"]
    expected = cv.score(X[labels > 0], labels[labels > 0], names)
    assert cv.score(X, texts, names, noise="drop") == close(expected)
    assert cv.score_batches(lambda: [(X, texts)], names, noise="drop") == close(expected)
    assert cv.select(X, [texts]).best.n_clusters == 3


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("seed", range(4))
def test_mahalanobis_refuses_a_total_and_ignores_a_constant(dtype, seed):
    labels = np.arange(90) % 3
    X = np.random.default_rng(seed).normal(size=(90, 3)) + 3 * labels[:, None]

    def width(*columns):
        rows = np.column_stack([X, *columns]).astype(dtype)
        return cv.silhouette_score(rows, labels, metric="mahalanobis")

    assert width(np.ones(90), np.full(90, 0.1)) == pytest.approx(width())
    with pytest.raises(ValueError, match="column 3 follows from the others"):
        width(X.sum(axis=1))


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_text_labels_keep_pythons_order_and_their_noise(form):
    rng = np.random.default_rng(0)
    starts = ["", "-", "é", "😀", "\uffff", "a name that is longer than 16 bytes "]
    labels = [f"{starts[rng.integers(6)]}{rng.integers(12)}" for _ in range(6000)]
    table = cv.describe(rng.normal(size=(6000, 2)), form(labels), noise="drop")
    assert "-1" in labels
    assert table["cluster"].tolist() == sorted(set(labels) - {"-1"})
    assert table["size"].tolist() == [labels.count(name) for name in table["cluster"]]
