"""One workload on one input."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from suite.awkward import INPUTS
from suite.workloads import WORKLOADS

from .clocks import time_ours, time_peer
from .peers import PEERS

_OUR_LIMIT = 90  # seconds, compiling included
_LEAD_ENOUGH = 5  # a peer is stopped when it has taken so many times as long, and a second


@dataclass
class Cell:
    workload: str
    source: str
    n_rows: int
    dtype: str
    seconds: float | None = None
    failure: str = ""
    peer: str = ""
    peer_seconds: float | None = None
    peer_finished: bool = True
    command_seconds: float | None = None

    @property
    def is_refused(self):
        return self.failure.startswith(("ValueError", "MemoryError"))

    @property
    def ratio(self):
        return self.seconds and self.peer_seconds and self.peer_seconds / self.seconds

    def __str__(self):
        text = f"{self.workload:26} {self.source:16} {self.n_rows:>9,} {self.dtype}  "
        text += self.failure or f"{self.seconds:8.4f} s"
        if self.peer:
            ratio = f"{'' if self.peer_finished else '>'}{self.ratio:.2f}x" if self.ratio else "failed:"
            text += f"  {ratio:>9} {self.peer}"
        return text + (f"  command {self.command_seconds:.2f} s" if self.command_seconds else "")


@lru_cache(32)
def _rows(source, n_rows, n_columns, dtype):
    return np.ascontiguousarray(INPUTS[source](n_rows, n_columns), dtype)


def measure(cell, *, with_peer, with_command, on_one_thread):
    workload, clock = WORKLOADS[cell.workload], time.process_time if on_one_thread else time.perf_counter
    X, settings = workload.prepare(_rows(cell.source, cell.n_rows, workload.n_columns, cell.dtype))
    call = partial(workload.run, X, **settings, device="cpu", n_jobs=1 if on_one_thread else None)
    try:
        cell.seconds = time_ours(call, clock, _OUR_LIMIT)
    except (TimeoutError, ValueError, MemoryError) as error:
        cell.failure = f"{type(error).__name__}: {error}"
        return cell
    if with_peer and cell.workload in PEERS:
        cell.peer, peer = PEERS[cell.workload](X, settings)
        limit = max(1, _LEAD_ENOUGH * cell.seconds)
        cell.peer_seconds, cell.peer_finished = time_peer(peer, clock, limit)
    if with_command and workload.method and cell.dtype == "float32":
        cell.command_seconds = _time_command(workload.method, X, settings)
    return cell


def _time_command(method, X, settings):
    """A whole process, from Parquet to Parquet."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "rows.parquet"), Path(folder, "labelled.parquet")
        names = np.array([f"x{place}" for place in range(X.shape[1])])
        pd.DataFrame(X, columns=names).to_parquet(source)
        command = [sys.executable, "-m", "peakwise", "cluster", source, "-o", output, "--method", method]
        for name, value in settings.items():
            if name == "categorical":
                value = ",".join(names[value])
            if name != "random_state":
                command += [f"--{name.replace('_', '-')}", str(value)]
        start = time.perf_counter()
        has_failed = subprocess.call(command, stdout=subprocess.DEVNULL)  # it has then said why
        return None if has_failed else time.perf_counter() - start
