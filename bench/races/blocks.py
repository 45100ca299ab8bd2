"""k-means on a file eight times the budget, against the same fit with the rows in memory."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from suite.data import mixture

_ROWS_PER_PIECE = 250_000
# Linux keeps no high-water mark of anonymous memory, so a thread watches it. Start-up ends with a small fit.
_FIT = """
import json, os, re, sys, threading, time, numpy as np, peakwise as pw
def anonymous():
    return int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
def watch():
    global peak
    while not done.wait(0.01):
        peak = max(peak, anonymous())
folder, memory, n_rounds = sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3])
X = np.load(f"{folder}/rows.npy", mmap_mode="r")
model = pw.KMeans(256, init=np.array(X[:256]), max_iter=n_rounds, tol=0, device="cpu")
with pw.config(memory=memory and "10MB"):
    model.fit(X[:30_000])
before = peak = anonymous()
X, done = X if memory else np.array(X), threading.Event()
threading.Thread(target=watch, daemon=True).start()
start = time.perf_counter()
with pw.config(memory=memory):
    np.save(f"{folder}/labels {memory}.npy", model.fit(X).labels_)
print(json.dumps([time.perf_counter() - start, peak - before, model.n_iter_]))
done.set()
"""


def write_rows(path, n_rows):
    """One mixture's rows again and again, each time with other noise on top."""
    piece, random = mixture(_ROWS_PER_PIECE, 128, 256)[0], np.random.default_rng(0)
    noise = random.normal(scale=0.3, size=(2 * len(piece), 128)).astype(np.float32)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (n_rows, 128)}
        )
        for start in range(0, n_rows, len(piece)):
            count, offset = min(len(piece), n_rows - start), random.integers(len(piece))
            file.write((piece[:count] + noise[offset : offset + count]).data)


def larger_than_memory(n_bytes, n_rounds):
    """The file is cached in both runs. The one in memory is not charged for loading it, and takes 14 GB."""
    budget, n_rows = n_bytes // 8, n_bytes // 512
    with tempfile.TemporaryDirectory() as folder:
        write_rows(Path(folder, "rows.npy"), n_rows)
        (ours, peak, rounds), (theirs, _, _) = (
            json.loads(
                subprocess.check_output(
                    [sys.executable, "-c", _FIT, folder, json.dumps(memory), str(n_rounds)]
                )
            )
            for memory in (budget, None)
        )
        labels = [np.load(Path(folder, f"labels {memory}.npy")) for memory in (budget, None)]
    note = (
        f"{ours / n_rows * 1e6:.2f} against {theirs / n_rows * 1e6:.2f} µs a row in {rounds} rounds, "
        f"{peak / 1e6:,.0f} MB over start-up, {np.count_nonzero(labels[0] != labels[1])} labels differ"
    )
    return ours, "Peakwise in memory", theirs, note


JOBS = {"k-means, 8 GB file in 1 GB, 128 columns, k = 256": partial(larger_than_memory, 8 * 10**9, 4)}
