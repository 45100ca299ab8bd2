import dask
import pytest
from distributed import Client, LocalCluster

import peakwise as pw
from tests.distributed.cases import blobs, chunked, in_parts


@pytest.fixture(autouse=True, scope="package")
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="package")
def cluster():
    """Two one-thread worker processes on loopback."""
    with in_parts(2):  # fills the kernel cache, which each worker would otherwise do for itself
        pw.DensityPeaks().fit(chunked(blobs(300, spread=90)))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    # A worker that asks a killed one for data waits this long.
    with dask.config.set({"distributed.comm.timeouts.connect": "10s"}), LocalCluster(**options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client, in_parts(3):
        client.wait_for_workers(2, timeout=120)
        yield client
