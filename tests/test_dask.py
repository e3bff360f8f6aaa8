"""Dask collections, in this process and on a cluster of worker processes."""

import os
import threading
import time

import clusval_rs as cv
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from support import blobs, close

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

NAMES = ["silhouette", "calinski_harabasz", "dunn", "davies_bouldin", "s_dbw"]
PAIRED = ["silhouette", "dunn"]
X, LABELS = blobs(300, 4, 5, spread=1.5)


def untouchable(shape, dtype=float):
    def fail(block):
        raise AssertionError("it was computed")

    return da.ones(shape, dtype=dtype, chunks=100).map_blocks(fail, meta=np.empty(0, dtype))


@pytest.mark.parametrize("shift", [0, 1e9])
@pytest.mark.parametrize("noise", ["cluster", "drop"])
def test_all_equals_the_whole_with_weights_and_mismatched_chunks(shift, noise):
    # Whole blocks are noise or lack a cluster, and one row is alone.
    order = np.argsort(LABELS)
    rows, labels = X[order] + shift, np.r_[LABELS[order][:-1] - 1, 9]
    weights = np.r_[np.random.default_rng(0).integers(0, 3, 299), 1]
    expected = cv.score(rows, labels, "all", noise=noise, sample_weight=weights)
    scores = cv.score(
        da.from_array(rows, ((5, 0, 145, 1, 149), 3)),
        da.from_array(labels, 70),
        "all",
        noise=noise,
        sample_weight=da.from_array(weights, 299),
    )
    assert list(scores) == list(expected)
    assert "c_index" in scores.reasons and not set(NAMES) & set(scores.reasons)
    assert scores == close({**expected, **dict.fromkeys(scores.reasons, np.nan)})


@pytest.mark.parametrize(
    "keywords",
    [
        *({"metric": name} for name in ["sqeuclidean", "cosine", "manhattan", "canberra", "l2"]),
        {"metric": "minkowski", "p": 3},
        {"metric": "seuclidean", "V": np.arange(1.0, 5)},
    ],
)
def test_other_metrics(keywords):
    rows = X * (np.arange(300) % 100 > 0)[:, None]
    expected = cv.score(rows, LABELS, PAIRED, **keywords)
    scores = cv.score(da.from_array(rows, 110), LABELS, "all", **keywords)
    assert {name: scores[name] for name in PAIRED} == close(expected)


def test_frames_unknown_chunks_and_sparse_blocks():
    frame = pd.DataFrame(X).rename(columns=str).assign(label=np.array(list("abcde"))[LABELS])
    kept = dd.from_pandas(frame, npartitions=11)
    kept, mask = kept[kept["0"] > 0], X[:, 0] > 0
    expected, rows = close(cv.score(X[mask], LABELS[mask], NAMES)), da.from_array(X, (90, 2))
    assert cv.score(kept[list("0123")], kept["label"], NAMES) == expected
    assert cv.score(rows[rows[:, 0] > 0], kept["label"].astype("category"), NAMES) == expected
    assert cv.score(rows[mask], list(frame["label"][mask]), NAMES) == expected
    sparse = da.from_array(X, 100).map_blocks(csr_matrix)
    assert cv.score(sparse, LABELS, NAMES) == close(cv.score(X, LABELS, NAMES))


@pytest.mark.parametrize(
    ("rows", "labels", "weights"),
    [
        (X, LABELS * 0, None),
        (X, np.arange(300), None),
        (X * 0, LABELS, None),
        (X[LABELS], LABELS, None),
        (X, LABELS, np.full(300, 0.5)),
    ],
)
def test_degenerate_clusterings_get_the_same_values_and_reasons(rows, labels, weights):
    whole, split = (
        cv.score(data, labels, "all", sample_weight=weights)
        for data in (rows, da.from_array(rows, 160))
    )
    for name in PAIRED:
        assert split[name] == close(whole[name])
        assert split.reasons.get(name) == whole.reasons.get(name)


@pytest.mark.parametrize(
    ("names", "keywords", "message"),
    [
        (["silhouette", "c_index"], {}, "c_index"),
        ("dunn", {"diameter": "mst"}, "dunn"),
        ("davies_bouldin", {"metric": "cosine"}, "davies_bouldin"),
        ("silhouette", {"metric": "mahalanobis"}, "mahalanobis"),
        ("silhouette", {"metric": "mahalanobis", "VI": None}, "mahalanobis"),
        ("silhouette", {"noise": "singletons"}, "singletons"),
        ("silhouette", {"sample_weight": [1, 2]}, "2 entries but X has 300 rows"),
        ("siluette", {}, "silhouette"),
    ],
)
def test_refusals_come_before_any_work(names, keywords, message):
    with pytest.raises(ValueError, match=message):
        cv.score(untouchable((300, 4)), LABELS, names, **keywords)


@pytest.mark.parametrize(
    ("function", "others"),
    [
        *((f, ()) for f in (cv.vat, cv.sweep, cv.hopkins_statistic, cv.gap_statistic)),
        *((f, ()) for f in (cv.stability, cv.structure_test, cv.partition_entropy_score)),
        (cv.FuzzyCMeans().fit, ()),
        *((f, (LABELS,)) for f in (cv.silhouette_score, cv.ClusterSummary().update, cv.compare)),
        *((f, ([LABELS],)) for f in (cv.score_many, cv.select)),
        (lambda rows: cv.score(X, rows[:, 0]), ()),
    ],
)
def test_no_other_call_collects_a_collection(function, others):
    with pytest.raises(TypeError, match="Dask collection"):
        function(untouchable((300, 4)), *others)


def test_a_cluster_gives_the_same_answer_though_a_worker_is_killed(tmp_path):
    def slow_manhattan(a, b):
        (tmp_path / f"{os.getpid()}.busy").touch()
        while not (tmp_path / "killed").exists():
            time.sleep(0.01)
        return np.abs(a - b).sum()

    def kill_a_busy_worker():
        deadline = time.monotonic() + 60
        while not (busy := list(tmp_path.glob("*.busy"))) and time.monotonic() < deadline:
            time.sleep(0.01)
        for worker in workers:
            if busy and worker.pid == int(busy[0].stem):
                worker.kill()
                killed.append(worker.pid)
        (tmp_path / "killed").touch()

    import psutil

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path,
            **loopback,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        rows, labels = da.from_array(X, 64), da.from_array(LABELS, 100)
        assert cv.score(rows, labels, NAMES) == close(cv.score(X, LABELS, NAMES))

        workers, killed = [psutil.Process(pid) for pid in client.run(os.getpid).values()], []
        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        scores = cv.score(rows[:80], labels[:80], PAIRED, metric=slow_manhattan)
        killer.join()
    assert len(killed) == 1
    assert scores == close(cv.score(X[:80], LABELS[:80], PAIRED, metric="manhattan"))


def test_the_core_never_sees_more_than_two_blocks(monkeypatch):
    from clusval_rs import _metrics

    seen, as_table = [], _metrics.as_table
    monkeypatch.setattr(_metrics, "as_table", lambda rows: seen.append(len(rows)) or as_table(rows))
    cv.score(da.from_array(X, 50), LABELS, NAMES)
    assert max(seen) == 100


def test_noise_is_known_as_text():
    texts = da.from_array((LABELS - 1).astype(str), 70)
    found = cv.score(da.from_array(X, 100), texts, noise="drop")
    assert found == close(cv.score(X[LABELS > 0], LABELS[LABELS > 0]))


def test_a_function_gets_whole_numbers_with_all_their_bits():
    labels = np.arange(30) % 3
    hashes = (2**62 + (15 << 4 * labels) + np.arange(30) % 2).astype(np.uint64)[:, None]
    keywords = {"names": PAIRED, "metric": lambda a, b: np.bitwise_count(a ^ b).sum()}
    found = cv.score(da.from_array(hashes, 11), labels, **keywords)
    assert found == close(cv.score(hashes, labels, **keywords))
