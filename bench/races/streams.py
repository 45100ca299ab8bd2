"""Streams chunk by chunk, fuzzy c-means, and the stream command."""

import importlib.util
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import adjusted_rand_score
from suite.data import mixture
from suite.workloads import CHUNK, ROUNDS, feed

import peakwise as pw

from .timing import race, timed


def chunks(make, dtype, n_chunks):
    X, truth = mixture(n_chunks * CHUNK, 8, 64)
    X = X.astype(dtype)
    ours, theirs, *models = race(
        lambda: feed(make(), X), lambda: feed(MiniBatchKMeans(64, random_state=0), X)
    )
    scores = (adjusted_rand_score(truth[-50_000:], model.predict(X[-50_000:])) for model in models)
    note = "{:.1f}M rows/s, ARI {:.3f} against {:.3f}".format(len(X) / ours / 1e6, *scores)
    return ours, "MiniBatchKMeans.partial_fit", theirs, note


def memory(n_passes):
    """Python's and NumPy's traced memory, in the second and in the last pass over a million rows."""
    X, model, peaks = mixture(1000 * CHUNK, 8, 64)[0], pw.CWStream(64), []

    def run():
        for number in range(n_passes):
            is_traced = number in (1, n_passes - 1)
            if is_traced:
                tracemalloc.start()
            feed(model, X)
            if is_traced:
                peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
                tracemalloc.stop()

    return (
        timed(run)[0],
        "",
        None,
        "{:.1f} MB extra in the second million rows, {:.1f} in the last".format(*peaks),
    )


def fuzzy_peers(X, k):
    """Each does the same number of rounds. pyclustering is several times slower than either."""
    import skfuzzy

    peers = {"scikit-fuzzy": lambda: skfuzzy.cmeans(X.T, k, 2, 0, ROUNDS, seed=0)}
    if importlib.util.find_spec("fcmeans"):  # pip install --no-deps fuzzy-c-means, which pins an old NumPy
        from fcmeans import FCM

        peers["fuzzy-c-means"] = lambda: FCM(n_clusters=k, max_iter=ROUNDS, error=1e-9, random_state=0).fit(X)
    return peers


def fuzzy(n_rows, n_columns, k):
    X = mixture(n_rows, n_columns, k)[0]
    times = {name: timed(peer)[0] for name, peer in fuzzy_peers(X, k).items()}
    name = min(times, key=times.get)
    with warnings.catch_warnings(action="ignore"):  # at m = 2, centres collapse in many columns
        fit = partial(pw.FuzzyCMeans(k, max_iter=ROUNDS, tol=0, random_state=0).fit, X)
        ours, theirs, model, _ = race(fit, fuzzy_peers(X, k)[name], 1)
    return ours, name, min(theirs, times[name]), f"{model.n_iter_} rounds"


def command(name, *options):
    """A whole process, beside one that feeds the library from memory."""
    import pandas as pd

    X = mixture(4000 * CHUNK, 8, 64)[0]
    library = "import numpy, peakwise; peakwise.CWStream(64, chunk_size=1024).fit(numpy.load('rows.npy'))"
    stream = "-m", "peakwise", "stream", name, "-k", "64", "--chunk-size", "1024", "-o", "out.csv", *options
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "rows.npy"), X)
        pd.DataFrame(X).add_prefix("x").to_parquet(Path(folder, "rows.parquet"))
        run = partial(subprocess.run, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        theirs = timed(partial(run, [sys.executable, "-c", library]))[0]
        ours = timed(partial(run, [sys.executable, *stream, "--checkpoint", "state.npz"]))[0]
    return ours, "CWStream.fit", theirs, "whole processes, with checkpoints"


JOBS = {
    "CWStream, 2M x 8, k = 64, chunks of 1,024": partial(chunks, partial(pw.CWStream, 64), np.float32, 2000),
    "CWStream, the same in float64": partial(chunks, partial(pw.CWStream, 64), np.float64, 2000),
    "HPStream, 0.5M x 8, k = 64, chunks of 1,024": partial(chunks, partial(pw.HPStream, 64), np.float32, 500),
    "CAStream, 0.5M x 8, chunks of 1,024": partial(chunks, pw.CAStream, np.float32, 500),
    "CWStream, memory over 100M x 8": partial(memory, 98),
    "fuzzy c-means, 20 rounds, 200k x 2, k = 10": partial(fuzzy, 200_000, 2, 10),
    "fuzzy c-means, 20 rounds, 50k x 8, k = 64": partial(fuzzy, 50_000, 8, 64),
    "fuzzy c-means, 20 rounds, 20k x 128, k = 16": partial(fuzzy, 20_000, 128, 16),
    "peakwise stream, 4M x 8 Parquet, labels only": partial(command, "rows.parquet", "--labels-only"),
    "peakwise stream, 4M x 8 Parquet, whole rows": partial(command, "rows.parquet"),
}
