"""The helper process, around a small package that passes for pynndescent and needs no compiling."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from peakwise_kernels.descent import helper
from peakwise_kernels.descent.recipe import pack_metric

PACKAGE = """
import os, time, numba

@numba.njit(cache=True)
def cached():
    pass

class NNDescent:
    def __init__(self, X, metric, n_neighbors, random_state):
        print("chatter", flush=True)
        if metric == "crash":
            os._exit(7)
        if metric == "refuse":
            raise ValueError("no such metric")
        time.sleep(60 if metric == "slow" else 0.05)
        self.neighbor_graph = (os.getpid(), numba.get_num_threads(), X.sum()), None
"""


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    (folder := tmp_path / "pynndescent").mkdir()
    (folder / "__init__.py").write_text(PACKAGE)
    (folder / "distances.py").write_text("named_distances = {}")
    (folder / "sparse.py").write_text("sparse_named_distances = sparse_need_n_features = {}")
    monkeypatch.syspath_prepend(tmp_path)
    helper.stop()
    yield
    helper.stop()


def ask(metric="quick", value=1, **options):
    X = np.full((1 << 16, 1), value, np.float32)
    return helper.run("find_neighbors", X, pack_metric(metric, {}), 5, 0, 1, **options)


def test_threads_take_turns_in_one_process_that_needs_no_cache(monkeypatch):
    # This locator serves notebooks only, so numba finds nowhere to write, as in a read-only install.
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "IPythonCacheLocator")

    with ThreadPoolExecutor(4) as pool:
        processes, threads, sums = zip(*pool.map(lambda value: ask(value=value), range(8)), strict=True)

    assert list(sums) == [value << 16 for value in range(8)]
    assert len(set(processes) - {os.getpid()}) == 1
    assert set(threads) == {1}


def test_an_error_keeps_the_process_and_a_crash_replaces_it():
    first = ask()[0]

    with pytest.raises(ValueError, match="no such metric"):
        ask("refuse")
    assert ask()[0] == first
    with pytest.raises(RuntimeError, match="ended with code 7"):
        ask("crash")
    assert ask()[0] != first


def test_ctrl_c_ends_the_job_at_once():
    process, start = ask()[0], time.monotonic()

    with pytest.raises(KeyboardInterrupt):
        ask("slow", tick=lambda: signal.raise_signal(signal.SIGINT))

    assert time.monotonic() - start < 30
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_during_a_job_starts_its_own():
    process, is_busy, is_forked = ask()[0], threading.Event(), threading.Event()

    def hold():
        is_busy.set()
        if is_forked.is_set():
            raise InterruptedError

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(ask, "slow", tick=hold)
        is_busy.wait()
        if not (child := os.fork()):
            try:
                os._exit(ask()[0] == process)
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        assert not job.done()
        is_forked.set()
        assert isinstance(job.exception(), InterruptedError)


def test_it_ends_with_its_parent(tmp_path):
    script = f"import sys; sys.path[:] = {sys.path}; from {__name__} import ask; print(ask()[0])"

    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)

    assert not result.stderr
    with pytest.raises(ProcessLookupError):
        os.kill(int(result.stdout), 0)
