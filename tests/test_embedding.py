"""The library as a guest in another program. pynndescent's part is in neighbors/test_pynndescent.py."""

import os
import re
import shutil
import signal
import sys
import threading
import time
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

import peakwise as pw
import peakwise_kernels
from peakwise_kernels import DeviceError, SearchIndex, describe_devices
from peakwise_kernels.cpu import limits
from peakwise_kernels.cpu.pool import Pool
from tests.cuda.devices import use_emulator
from tests.guests import UNPRIVILEGED, hand_over, run_script

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, /proc or capabilities")

FRESH_PROCESS = """
import sys
import peakwise
assert "numpy" not in sys.modules
import peakwise_kernels
assert not {"numba", "sklearn"} & sys.modules.keys()

from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    import peakwise_kernels.cpu.backend
    assert "sklearn" not in sys.modules
    peakwise.DensityPeaks, peakwise.knn_graph
assert not compiled.buffer

import numpy as np
X = np.random.default_rng(0).normal(size=(100, 2)) + np.repeat([0, 30], 50)[:, None]
assert peakwise.DensityPeaks().fit(X).n_clusters_ == 2
assert not {"cupy", "pynndescent", "duckdb", "matplotlib"} & sys.modules.keys()
"""
FIT = """
import os, threading, numpy as np, peakwise as pw
truth = np.arange(40_000) % 4
X = np.random.default_rng(0).normal(size=(len(truth), 4)) + 20 * np.eye(4)[truth]

def fit(method="DensityPeaks", **options):
    model = getattr(pw, method)(4, random_state=0, **options).fit(X)
    assert len({*zip(truth, model.labels_)}) == len(set(model.labels_)) == 4
    return model.labels_.tolist()
"""
AMONG_THREADS = """
import numba, threadpoolctl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

def settings():
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    return dict(os.environ), numba.get_num_threads(), numba.threading_layer(), pools

def ticks(threads):
    return [Path(f"/proc/self/task/{thread}/stat").read_text().split()[13:15] for thread in threads]

pw.DensityPeaks, pw.KMeans
numba.set_num_threads(3)
# The threads of numba and BLAS, which must stay asleep.
native = sorted(set(os.listdir("/proc/self/task")) - {str(os.getpid())})
before, methods = settings(), ["DensityPeaks", "KMeans"] * 2
with ThreadPoolExecutor(4) as pool:
    results = list(pool.map(fit, methods))
assert results[:2] == results[2:]

asleep, alive = ticks(native), []
with ThreadPoolExecutor(1) as pool:
    for method in methods:
        job = pool.submit(fit, method, n_jobs=2, progress=lambda *_: alive.append(threading.active_count()))
        assert job.result() in results
assert max(alive) == 3  # the main thread, which waits, and two that work
assert len(native) >= 4 and ticks(native) == asleep
assert settings() == before
"""
FORKING = """
import signal, time
from numba.core.compiler_lock import global_compiler_lock

def compile_for_a_while():
    with global_compiler_lock:
        has_begun.set()
        time.sleep(0.3)

first, has_begun = fit(), threading.Event()
threading.Thread(target=compile_for_a_while).start()
has_begun.wait()
if not (child := os.fork()):
    signal.alarm(600)
    os._exit(fit() != first or not fit("KMeans"))  # which needs kernels that the parent has not loaded
assert os.waitpid(child, 0)[1] == 0
assert fit() == first
"""
NEAREST = """
import numpy as np, peakwise_kernels
from numba.core import event

def work():
    "Says whether it had to compile."
    with event.install_recorder("numba:compile") as compiled:
        assert peakwise_kernels.nearest_centers([[0.0], [9.0]], [[8.0], [1.0]]).tolist() == [1, 0]
    return bool(compiled.buffer)
"""
EIGHT_AT_ONCE = """
import multiprocessing, numba, os, peakwise_kernels.cpu.backend
numba.njit(lambda: 0)()  # starts the compiler once for all
context = multiprocessing.get_context("fork")
start = context.Barrier(8)
processes = [context.Process(target=lambda: (start.wait(), work())) for _ in range(8)]
for step in (context.Process.start, context.Process.join):
    list(map(step, processes))
assert [process.exitcode for process in processes] == [0] * 8
"""


def test_import_is_light_and_a_fit_is_silent():
    assert run_script(FRESH_PROCESS) == ""


def test_the_documented_example_runs_without_the_rest():
    page = (Path(__file__).parents[1] / "docs" / "embedding.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    absent = "import sys; sys.modules.update(sklearn=None, peakwise=None, scipy=None)\n"

    assert run_script(f"{absent}{example}print(len(neighbors))") == "1000\n"


@pytest.mark.parametrize("package", ["peakwise", "peakwise_kernels"])
def test_both_packages_are_marked_as_typed(package):
    assert files(package).joinpath("py.typed").is_file()


@pytest.fixture
def install(tmp_path):
    """Runs a script on a copy of the kernels with an empty cache, and a home that cannot be written to."""
    source = Path(peakwise_kernels.__file__).parent
    shutil.copytree(source, tmp_path / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    (home := tmp_path / "home").mkdir()
    hand_over(home)
    places = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    return lambda script: run_script(UNPRIVILEGED + script, cwd=tmp_path, **places)


@on_linux
def test_a_read_only_install_uses_the_kernels_it_has_and_compiles_the_rest(install, tmp_path):
    assert install(NEAREST + "print(work())") == "True\n"
    hand_over(tmp_path / "peakwise_kernels")
    before = sorted(tmp_path.rglob("*"))
    fit = "import peakwise; print(peakwise.KMeans(2, init=[[0], [9]]).fit_predict([[0.0], [1], [9]]))"

    assert install(f"{NEAREST}print(work())\n{fit}") == "False\n[0 0 1]\n"
    assert sorted(tmp_path.rglob("*")) == before


@on_linux
@pytest.mark.slow
def test_density_peaks_fits_with_nowhere_to_write(install, tmp_path):
    hand_over(tmp_path / "peakwise_kernels")

    assert install(FIT + "print(len(fit()))") == "40000\n"


@on_linux
def test_host_threads_fit_at_once_and_keep_their_settings():
    # This layer of numba's aborts the process if two threads enter it.
    host = {"NUMBA_THREADING_LAYER": "workqueue", "NUMBA_NUM_THREADS": 4, "OPENBLAS_NUM_THREADS": 2}

    assert run_script(FIT + AMONG_THREADS, **host) == ""


@on_linux
def test_a_child_fits_even_if_forked_while_another_thread_compiled():
    assert run_script(FIT + FORKING) == ""


def exit_code_of_fork(work):
    if not (child := os.fork()):
        try:
            os._exit(work())
        finally:
            os._exit(2)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@on_linux
@pytest.mark.emulated
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_can_use_the_gpu_unless_its_parent_has(monkeypatch):
    use_emulator(monkeypatch, memory=1 << 30)

    def open_index():
        return SearchIndex([[0.0], [1.0]], device="cuda:1")

    def is_refused():
        for use in (lambda: index.neighbors(1), lambda: SearchIndex([[0.0]], device="cuda:0")):
            with pytest.raises(DeviceError, match=r"forked.*'spawn'"):
                use()
        return 0

    assert exit_code_of_fork(lambda: open_index().count_within(1).tolist() != [2, 2]) == 0
    index = open_index()
    assert exit_code_of_fork(is_refused) == 0


def test_the_default_threads_follow_a_quota(monkeypatch, tmp_path):
    (tmp_path / "cpu.max").write_text("200000 100000\n")
    monkeypatch.setattr(limits, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    X, alive = np.random.default_rng(0).random((100_000, 2)), []

    pw.knn_graph(X, 8, device="cpu", progress=lambda *report: alive.append(threading.active_count()))

    assert max(alive) == threading.active_count() + 1
    assert describe_devices()["cpu"].endswith(", 2 threads")


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_trouble_while_threads_start_leaves_none_behind(monkeypatch, failure):
    start, before, done = threading.Thread.start, threading.active_count(), []
    has_failed = threading.Event()

    def start_only_one(thread):
        if threading.active_count() > before:
            has_failed.set()
            raise failure
        start(thread)

    def work(first, stop):
        has_failed.wait()
        done.append(first)

    monkeypatch.setattr(threading.Thread, "start", start_only_one)
    if failure is RuntimeError:  # the system has no more threads
        Pool(4).run(work, 100, 1)
        assert sorted(done) == list(range(100))
    else:
        with pytest.raises(KeyboardInterrupt):
            Pool(4).run(work, 10**9, 1)
    assert threading.active_count() == before


@on_linux
def test_ctrl_c_while_the_last_block_is_awaited_leaves_no_thread_behind():
    has_begun, main, done = threading.Event(), threading.main_thread(), []

    def work(first, stop):
        if threading.current_thread() is main:
            has_begun.wait()
            return
        has_begun.set()
        time.sleep(0.05)
        signal.pthread_kill(main.ident, signal.SIGINT)
        time.sleep(0.05)
        done.append(first)

    with pytest.raises(KeyboardInterrupt):
        Pool(2).run(work, 2, 1)
    assert done


@pytest.mark.parametrize("way", ["Ctrl-C", "callback"])
def test_a_long_fit_stops_when_another_thread_asks(way):
    X = np.random.default_rng(0).random((100_000, 24), np.float32)
    reports, is_searching, is_cancelled = [], threading.Event(), threading.Event()

    def report(stage, done, total):
        if is_cancelled.is_set():
            raise KeyboardInterrupt
        reports.append((stage, done, total))
        if stage == "neighbours":
            is_searching.set()

    def host():
        is_searching.wait(600)
        is_cancelled.set() if way == "callback" else signal.raise_signal(signal.SIGINT)

    before = threading.active_count()
    (other := threading.Thread(target=host)).start()
    with pytest.raises(KeyboardInterrupt):
        pw.DensityPeaks(neighbors="exact", device="cpu", n_jobs=2, progress=report).fit(X)
    other.join()

    stage, done, total = reports[-1]
    assert (stage, total) == ("neighbours", len(X))
    assert done < total / 2
    assert threading.active_count() == before


@on_linux
@pytest.mark.parametrize(
    "work", ["", pytest.param(FIT + "work = fit", marks=pytest.mark.slow)], ids=["tiny", "fit"]
)
def test_eight_processes_start_on_one_empty_cache(tmp_path, work):
    check = "with event.install_recorder('numba:compile') as compiled: work()\nprint(len(compiled.buffer))"

    assert run_script(NEAREST + work + EIGHT_AT_ONCE + check, NUMBA_CACHE_DIR=tmp_path) == "0\n"
