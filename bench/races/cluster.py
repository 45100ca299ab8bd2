"""Dask: a LocalCluster of two one-thread worker processes, which hold the rows before the clock starts."""

import contextlib
import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, get_task_stream, wait
from suite.data import mixture

import peakwise as pw

from .timing import timed

# The tasks whose results go from one part to another, or to the task that merges.
_EXCHANGES = ("_letter", "_reply", "_piece", "_excerpt", "_sum_part")


def fit_peaks(X):
    return pw.DensityPeaks(device="cpu").fit(X)


@contextlib.contextmanager
def two_workers():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def block_of(shape, n_blocks, number):
    return np.array_split(mixture(*shape)[0], n_blocks)[number].copy()


def on_workers(client, shape, n_blocks=2):
    """`mixture`, which each worker draws for itself. The number of blocks must divide that of the rows."""
    workers, block_shape = list(client.nthreads()), (shape[0] // n_blocks, shape[1])
    blocks = [
        client.submit(block_of, shape, n_blocks, at, workers=workers[at % 2], allow_other_workers=True)
        for at in range(n_blocks)
    ]
    wait(blocks)
    return da.concatenate([da.from_delayed(dask.delayed(block), block_shape, np.float32) for block in blocks])


def best_of(count, call):
    """The last result goes before the next call, so that the workers hold only one."""
    times = [timed(call)[0] for _ in range(count - 1)]
    seconds, result = timed(call)
    return min([*times, seconds]), result


def peaks(n_rows):
    with two_workers() as client:
        fit_peaks(on_workers(client, (100_000, 3)))
        ours, model = best_of(2, partial(fit_peaks, on_workers(client, (n_rows, 3))))
        labels = model.labels_.compute()
    X, alone = mixture(n_rows, 3)[0], pw.DensityPeaks(device="cpu", n_jobs=2)
    alone.fit(X[:100_000])
    theirs, _ = best_of(2, partial(alone.fit, X))
    note = f"{ours / theirs:.2f} times as long, {np.count_nonzero(labels != alone.labels_)} labels differ"
    return ours, "Peakwise on two threads", theirs, note


def kmeans(shape, k, *, from_centers):
    import dask_ml.cluster

    X, options = mixture(*shape)[0], {"random_state": 0}
    if from_centers:
        options = {
            "init": X[np.random.default_rng(0).choice(len(X), k, replace=False)],
            "max_iter": 10,
            "tol": 0,
        }
    with two_workers() as client:
        rows, small = on_workers(client, shape), on_workers(client, (20_000, shape[1]))
        dask_ml.cluster.KMeans(k, init=X[:k], max_iter=1).fit(small)
        pw.KMeans(k, device="cpu").fit(small)
        ours, model = best_of(3, lambda: pw.KMeans(k, device="cpu", **options).fit(rows))
        theirs, peer = timed(lambda: dask_ml.cluster.KMeans(k, **options).fit(rows))
    inertia = model.score(X)
    model.cluster_centers_ = peer.cluster_centers_
    note = (
        f"{model.n_iter_} rounds against {peer.n_iter_}, inertia {inertia / model.score(X):.3f} of the peer's"
    )
    return ours, "dask-ml", theirs, note


def _fit_as_client(address, n_rows, n_parts):
    """In a process of its own, as the scheduler of a LocalCluster shares that of its client."""
    with Client(address) as client:
        fit_peaks(on_workers(client, (100_000, 3)))
        rows = on_workers(client, (n_rows, 3), n_parts)
        with dask.config.set({"peakwise.parts": n_parts}), get_task_stream(client) as stream:
            tracemalloc.start()
            fit_peaks(rows)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
    sizes = {task["key"]: task["nbytes"] for task in stream.data if str(task["key"]).startswith(_EXCHANGES)}
    seconds = (
        max(task["startstops"][-1]["stop"] for task in stream.data) - stream.data[0]["startstops"][0]["start"]
    )
    return seconds, sum(sizes.values()), peak, len(stream.data)


def exchange(n_rows, n_parts):
    """Bytes count as if each part had a machine of its own. Tracing the client's memory slows the fit."""
    with two_workers() as client, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        job = pool.submit(_fit_as_client, client.scheduler.address, n_rows, n_parts)
        seconds, n_bytes, peak, n_tasks = job.result()
    note = (
        f"{n_bytes / n_rows:.1f} bytes a row exchanged, {peak / 1e6:.1f} MB on the client, {n_tasks:,} tasks"
    )
    return seconds, "", None, note


JOBS = {
    "Dask, density peaks, 5M x 3": partial(peaks, 5_000_000),
    "Dask, k-means, 10 rounds, 1M x 32, k = 64": partial(kmeans, (1_000_000, 32), 64, from_centers=True),
    "Dask, k-means, defaults, 1M x 32, k = 30": partial(kmeans, (1_000_000, 32), 30, from_centers=False),
    **{
        f"Dask, exchange of density peaks, 2M x 3, {n_parts} parts": partial(exchange, 2_000_000, n_parts)
        for n_parts in (2, 8, 32)
    },
}
