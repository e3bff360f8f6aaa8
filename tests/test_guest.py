"""The library shares a process with other work, and must never take it down."""

import contextlib
import os
import platform
import shutil
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clusval_rs as cv
import joblib
import numpy as np
import pytest
import threadpoolctl
from clusval_rs import _clusval_rs as core
from support import blobs, close, run_python

linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's /proc and limits")
posix = pytest.mark.skipif(os.name != "posix", reason="it needs fork, signals or a terminal")

NAMES = ["silhouette", "dunn", "c_index", "dbcv"]
UNLIMITED = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
PRELUDE = """
import os, signal, sys, threading, time
import clusval_rs as cv, numpy as np

def data(n, p, k):
    rng = np.random.default_rng(0)
    return rng.random((n, p)), rng.permutation(n) % k

def status(field):
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))
"""


def run(code, **env):
    return run_python(PRELUDE + textwrap.dedent(code), {**UNLIMITED, **env}, timeout=60)


def test_importing_loads_only_numpy_and_threadpoolctl():
    loaded = run_python("""
        import sys, numpy.random, threadpoolctl
        before = set(sys.modules)
        import clusval_rs
        print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """)
    assert set(loaded.split()) - {"numpy"} == {"clusval_rs"}


@posix
def test_calls_work_after_a_fork_even_in_the_middle_of_another_call():
    run("""
        X, labels = data(3000, 4, 3)
        expected, stop = cv.silhouette_score(X, labels), threading.Event()
        def keep_busy():
            while not stop.is_set():
                cv.silhouette_score(X, labels)
        threading.Thread(target=keep_busy).start()
        codes = []
        for _ in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(5)
                os._exit(cv.silhouette_score(X, labels) != expected)
            codes.append(os.waitpid(child, 0)[1])
        stop.set()
        assert not any(codes), codes
    """)


def test_calls_work_in_multiprocessing_and_joblib_workers():
    run(f"""
        import joblib, multiprocessing
        job = *data(2000, 4, 3), {NAMES}
        expected = [cv.score(*job)] * 3
        for method in multiprocessing.get_all_start_methods():
            with multiprocessing.get_context(method).Pool(2) as pool:
                assert pool.starmap(cv.score, [job] * 3) == expected, method
        assert joblib.Parallel(2, max_nbytes=1)([joblib.delayed(cv.score)(*job)] * 3) == expected
    """)


def test_many_python_threads_get_the_same_results():
    jobs = [(*blobs(n, 3, 4, seed=n), NAMES) for n in (30, 200, 900, 2000)]
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(lambda job: cv.score(*job), jobs * 16, timeout=60))
    assert results == [cv.score(*job, n_jobs=1) for job in jobs] * 16


def test_other_python_threads_keep_running():
    call = threading.Thread(target=cv.silhouette_score, args=blobs(30_000, 32, 3))
    ticks = [time.perf_counter()]
    call.start()
    while call.is_alive():
        time.sleep(0.001)
        ticks.append(time.perf_counter())
    assert len(ticks) > 5 and np.diff(ticks).max() < (ticks[-1] - ticks[0]) / 2


@linux
@pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core is a bound already")
@pytest.mark.parametrize(
    ("setup", "n_jobs", "env", "expected"),
    [
        ("", 2, {}, 2),
        ("", 1, {}, 1),
        ("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", 2, {}, 1),
        ("import threadpoolctl; threadpoolctl.threadpool_limits(1)", 2, {}, 1),
        ("", None, {"OMP_NUM_THREADS": "1"}, 1),
        ("", -1, {"RAYON_NUM_THREADS": "1"}, 1),
    ],
)
def test_the_threads_that_start_are_bounded(setup, n_jobs, env, expected):
    code = f"""
        {setup}
        before = len(os.listdir("/proc/self/task"))
        cv.score(*data(3000, 4, 3), {NAMES}, n_jobs={n_jobs})
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert int(run(code, **env)) == expected


def test_threadpoolctl_sees_the_threads_and_restores_them():
    def count():
        [found] = threadpoolctl.ThreadpoolController().select(user_api="clusval_rs").info()
        return found["num_threads"]

    before = count()
    with threadpoolctl.threadpool_limits(1):
        assert count() == 1
    assert count() == before
    # joblib reads affinity and container quotas by itself, and rounds a quota up.
    assert core.thread_count(10_000) <= joblib.cpu_count()


@posix
@pytest.mark.parametrize(
    ("shape", "call"),
    [
        ((300_000, 16, 4), "cv.silhouette_score(X, labels)"),
        ((100_000, 16, 4), "cv.silhouette_score(X, labels, metric='braycurtis')"),
        ((200_000, 32, 4), "cv.dunn_score(X, labels)"),
        ((200_000, 32, 4), "cv.dbcv_score(X, labels)"),
        ((200_000, 8, 4), "cv.c_index_score(X, labels)"),
        ((25_000, 8, 4), "cv.baker_hubert_gamma_score(X, labels)"),
        ((300_000, 16, 150_000), "cv.davies_bouldin_score(X, labels)"),
        ((3000, 1500, 2), "cv.score(X, labels, 'scott_symons')"),
        ((20_000, 8, 4), "cv.score(X, labels, 'all')"),
        ((200_000, 32, 4), "cv.vat(X)"),
        ((2_000_000, 2, 4), "cv.relative_neighborhood_graph(X)"),
        ((50_000, 16, 4), "cv.gabriel_graph(X)"),
        ((400_000, 16, 4), "cv.estimate_silhouette(X, labels, tolerance=1e-9)"),
    ],
)
def test_ctrl_c_stops_a_long_call_and_the_next_call_works(shape, call):
    latency = run(f"""
        small = data(2000, 4, 3)
        expected, (X, labels) = cv.silhouette_score(*small), data{shape}
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if "braycurtis" in {call!r}:
            import sklearn.metrics
        # From when it is due, since a call that held the GIL would hold up the timer too.
        due = time.perf_counter() + 0.41
        threading.Timer(0.41, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            # Again and again, so that a fast machine is interrupted too.
            while True:
                {call}
        except KeyboardInterrupt:
            print(time.perf_counter() - due)
        assert cv.silhouette_score(*small) == expected
    """)
    print(f"{float(latency):.3f} s to stop {call}")
    # The aim is 0.2 s. The rest is slack for a busy machine.
    assert float(latency) < 1.0


@posix
def test_progress_shows_in_a_terminal_after_two_seconds_and_never_in_a_log():
    import pty
    import termios

    def start(seconds, progress, stream):
        code = f"""
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            job = data(1_000_000, 8, 3)
            signal.setitimer(signal.ITIMER_REAL, {seconds})
            try:
                cv.silhouette_score(*job, n_jobs=1, progress={progress})
            except KeyboardInterrupt:
                pass
        """
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
        return subprocess.Popen(command, stderr=stream)

    running = []
    for open_stream, seconds, progress, shown in [
        (pty.openpty, 4, None, True),
        (pty.openpty, 1, None, False),
        (pty.openpty, 3, False, False),
        (os.pipe, 4, None, False),
        (os.pipe, 2, True, True),
    ]:
        ours, theirs = open_stream()
        if os.isatty(theirs) and hasattr(termios, "tcsetwinsize"):
            termios.tcsetwinsize(theirs, (24, 80))
        running.append((start(seconds, progress, theirs), ours, theirs, shown))
    for process, ours, theirs, shown in running:
        try:
            assert process.wait(30) == 0
        finally:
            process.kill()
        os.set_blocking(ours, False)
        output = b""
        with contextlib.suppress(BlockingIOError):
            output = os.read(ours, 1 << 16)
        os.close(ours), os.close(theirs)
        assert b"clusval_rs" in output if shown else output == b""


@linux
@pytest.mark.parametrize(
    ("shape", "call"),
    [
        ((20_000, 2, 4), "cv.vat(X).matrix()"),
        ((60_000, 2, 4), "cv.baker_hubert_gamma_score(X, labels)"),
        ((40_000, 2, 20_000), "cv.dunn_score(X, labels, separation='average')"),
        ((40_000, 2, 20_000), "cv.contingency_matrix(labels, labels)"),
        ((20, 20_000, 2), "cv.score(X, labels, 'trace_wib')"),
        ((20, 20_000, 2), "cv.ClusterSummary(covariance=True).update(X, labels)"),
        ((3_000_000, 2, 4), "cv.calinski_harabasz_score(X, labels)"),
        ((3_000_000, 2, 1_500_000), "cv.calinski_harabasz_score(X, labels)"),
        ((3_000_000, 2, 1_500_000), "cv.adjusted_rand_score(labels, labels[::-1])"),
        ((3_000_000, 2, 4), "cv.silhouette_score(X, labels)"),
        ((3_000_000, 2, 4), "cv.silhouette_score(X, labels, metric='manhattan')"),
        ((3_000_000, 2, 1_500_000), "cv.ClusterSummary().update(X, labels)"),
        ((3_000_000, 2, 4), "cv.dunn_score(X, labels)"),
        ((3_000_000, 2, 4), "cv.dbcv_score(X, labels)"),
        ((3_000_000, 2, 4), "cv.minimum_spanning_tree(X)"),
        ((3_000_000, 2, 4), "cv.gabriel_graph(X)"),
    ],
)
def test_a_memory_cap_gives_an_error_and_never_an_abort(shape, call):
    # Each cap fails a different allocation. A call that fits is cut short.
    run(
        f"""
        import resource, scipy.sparse
        X, labels = data{shape}
        small, codes = data(2000, 4, 3), {{}}
        for megabytes in (16, 64, 150, 280):
            if (child := os.fork()) == 0:
                expected = cv.silhouette_score(*small)
                signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
                signal.setitimer(signal.ITIMER_REAL, 0.4)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + (megabytes << 20), -1))
                try:
                    {call}
                except (MemoryError, ValueError):
                    pass
                os._exit(cv.silhouette_score(*small) != expected)
            codes[megabytes] = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert not any(codes.values()), codes
        """,
        # Otherwise each thread has 64 MB of address space in hand before the cap.
        MALLOC_ARENA_MAX="1",
        RUST_BACKTRACE="0",
    )


@linux
@pytest.mark.parametrize(("dtype", "order"), [("float64", "C"), ("float32", "F")])
def test_linear_indices_do_not_copy_a_memory_map(tmp_path, dtype, order):
    path = tmp_path / "X.npy"
    np.save(path, np.random.default_rng(0).random((200_000, 100), dtype).copy(order))
    growth = run(f"""
        X, labels = np.load({str(path)!r}, mmap_mode="r"), np.arange(200_000) % 5
        X.sum()  # The file's own pages count as resident too.
        before = status("VmHWM")
        cv.score(X, labels, ["calinski_harabasz", "davies_bouldin", "sd", "s_dbw", "rmsstd"])
        cv.silhouette_score(X, labels, metric="cosine")
        cv.ClusterSummary().update(X, labels)
        print((status("VmHWM") - before) / X.nbytes)
    """)
    path.unlink()
    assert float(growth) < 0.3


@linux
def test_many_labels_take_far_less_than_a_table_of_rows_by_clusters():
    growth = run("""
        X, labels = data(35_000, 8, 15_000)
        before = status("VmHWM")
        cv.score(X, labels, ["silhouette", "calinski_harabasz", "davies_bouldin", "dunn"])
        print(status("VmHWM") - before)
    """)
    assert int(growth) < 35_000 * 15_000 * 8 / 50


@linux
def test_small_calls_leak_nothing():
    run("""
        X, labels = data(12, 2, 3)
        def calls(count):
            for _ in range(count // 5):
                cv.silhouette_score(X, labels)
                cv.score(X, labels, ["dunn", "davies_bouldin"])
                cv.adjusted_rand_score(labels, labels)
                cv.minimum_spanning_tree(X)
                try:
                    cv.calinski_harabasz_score(X, labels[1:])
                except ValueError:
                    pass
            held = sys.getrefcount(X), sys.getrefcount(labels), os.listdir("/proc/self/task")
            return status("VmRSS"), held
        (before, held), (after, still_held) = calls(5000), calls(100_000)
        # The smallest allocation, lost by one of the five, would come to 640 kB.
        assert after - before < 300_000 and held == still_held, (after - before, held, still_held)
    """)


@linux
@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX belongs to x86-64")
@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="it needs qemu: install qemu-user")
def test_a_cpu_without_avx_gives_the_same_values(tmp_path):
    X, labels = blobs(300, 40, 3, spread=0.5)
    np.savez(tmp_path / "data.npz", X=X, labels=labels)
    code = f"""
import clusval_rs as cv, numpy as np
X, labels = np.load("data.npz").values()
print(cv._clusval_rs.force(), *cv.score(X, labels, "all").values())
print(*cv.score(X[:, :2], labels, {NAMES}, metric="manhattan").values())
"""
    command = ["qemu-x86_64", "-cpu", "Nehalem", Path(sys.executable), "-c", code]
    # That variable would make NumPy's BLAS use the host's instructions.
    env = {name: value for name, value in os.environ.items() if name != "OPENBLAS_CORETYPE"}
    done = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    kernel, *values = done.stdout.split()
    expected = cv.score(X, labels, "all"), cv.score(X[:, :2], labels, NAMES, metric="manhattan")
    assert list(map(float, values)) == close([v for scores in expected for v in scores.values()])
    assert kernel.startswith("sse")
