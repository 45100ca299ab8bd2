import math
import mmap
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from peakwise.settings import memory_budget, parse_size
from peakwise_kernels import select_backend, spill
from peakwise_kernels.cpu import limits
from tests.blocks.helpers import blobs


@pytest.mark.parametrize(
    ("size", "n_bytes"),
    [
        ("1GB", 10**9),
        ("1.5 gb", 15 * 10**8),
        ("4GiB", 2**32),
        ("512M", 512 * 10**6),
        ("77", 77),
        (2e9, 2 * 10**9),
    ],
)
def test_sizes(size, n_bytes):
    assert parse_size(size) == n_bytes


@pytest.mark.parametrize("size", ["", "GB", "-1GB", "0MB", "1 iB", "much", True, 0, math.inf, math.nan])
def test_what_is_no_size(size):
    with pytest.raises(ValueError, match="such as '500MB'"):
        pw.config(memory=size)


def test_blocks_nest_and_undo_a_plain_call_within_them():
    with pw.config(memory=100):
        with pytest.raises(KeyError), pw.config(memory=None):
            raise KeyError
        assert memory_budget() == 100
        pw.config(memory=50)
        assert memory_budget() == 50
    assert memory_budget() is None


def test_a_thread_follows_the_main_one_until_it_has_its_own_budget():
    with pw.config(memory=100), ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        first.submit(pw.config, memory=7).result()

        assert [first.submit(memory_budget).result(), second.submit(memory_budget).result()] == [7, 100]
        assert memory_budget() == 100


def test_settings_import_nothing_heavy():
    subprocess.run(
        [sys.executable, "-c", "import sys, peakwise.settings; assert 'numpy' not in sys.modules"], check=True
    )


def test_a_backend_honours_the_budget(device):
    with (
        pw.config(memory="2MB"),
        pytest.raises(MemoryError, match=r"3\.0 MB .* budget is 2\.0 MB.* Use less"),
    ):
        select_backend(device).require_memory(3_000_000, "Use less.")


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Writes control files, in a process that holds no memory yet."""
    monkeypatch.setattr(limits, "_CGROUP", tmp_path)
    monkeypatch.setattr(limits, "_PROCESS", tmp_path / "process")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        limits._limit_files.cache_clear()

    return write


@pytest.mark.parametrize(
    "files",
    [
        {"memory.max": "5000000\n"},
        {"process/cgroup": "0::/a/b\n", "a/memory.max": "5000000\n", "a/b/memory.max": "max\n"},
        {"process/cgroup": "4:memory:/a\n1:cpu:/\n", "memory/a/memory.limit_in_bytes": "5000000\n"},
        {"process/cgroup": "4:memory:/docker/unseen\n", "memory/memory.limit_in_bytes": "5000000\n"},
    ],
)
def test_container_limits_are_found(container, files):
    container(files)

    assert limits.usable_memory() == 5_000_000


def test_memory_in_use_counts_but_not_the_pages_of_files(container):
    container({"memory.max": "5000000", "process/statm": "9999 1100 1000 1 0 1 0"})

    assert limits.usable_memory() == 5_000_000 - 100 * mmap.PAGESIZE


def test_a_container_limit_alone_sends_kmeans_into_blocks(container, monkeypatch):
    X, model, rooms, spilling = (
        blobs(200_000, 9),
        pw.KMeans(20, max_iter=2, random_state=0),
        [],
        spill.spilling,
    )
    expected = model.fit(X).labels_
    container({"process/cgroup": "0::/\n", "memory.max": "5000000"})
    monkeypatch.setattr(spill, "spilling", lambda room: rooms.append(room) or spilling(room))

    assert_array_equal(model.fit(X).labels_, expected)
    assert 0 < rooms[0] < 5_000_000


@pytest.mark.parametrize(
    "job",
    [
        lambda X: pw.DensityPeaks().fit(X),
        lambda X: pw.DBSCAN().fit(X),
        lambda X: pw.AgglomerativeClustering().fit(X),
        lambda X: pw.BisectingKMeans().fit(X),
        lambda X: pw.knn_graph(X, 5),
        lambda X: pw.linkage(X),
        lambda X: pw.pairwise_distances(X),
    ],
)
def test_a_job_too_large_is_refused_before_its_rows_are_read(job):
    X = np.broadcast_to(np.float32("nan"), (100_000, 16))

    with (
        pw.config(memory="20MB"),
        pytest.raises(MemoryError, match=r"needs [\d.,]+ .B .* budget is 20\.0 MB"),
    ):
        job(X)


def test_a_job_that_the_container_may_hold_goes_on_with_a_warning(container):
    X = blobs(200_000, 2)
    container({"process/cgroup": "0::/\n", "memory.max": "15000000"})

    with pytest.warns(UserWarning, match=r"may need [\d.]+ MB of memory; there are 15\.0 MB"):
        assert len(pw.DBSCAN(0.02).fit(X).labels_) == len(X)
    with pytest.raises(MemoryError, match=r"there are 15\.0 MB"):
        pw.DBSCAN(0.02).fit(np.tile(X, (3, 1)))
