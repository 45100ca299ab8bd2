"""Measures whole calls."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

# Linux's high-water mark, after a small fit has loaded the code.
_MEMORY_PROBE = """
import pathlib, re, sys, numpy as np, {module}
def held(name):
    return int(re.search(name + r":\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) * 1024
X = np.load(sys.argv[1])
fit = lambda X: {call}
fit(X[: min(20_000, len(X) // 10)])
pathlib.Path("/proc/self/clear_refs").write_text("5")
before = held("VmRSS")
fit(X)
print(held("VmHWM") - before)
"""


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def race(ours, theirs, peer_rounds=3):
    """Each side's best time and last result."""
    ours()
    our_times, their_times = [], []
    for round_number in range(3):
        seconds, our_result = timed(ours)
        our_times.append(seconds)
        if round_number < peer_rounds:
            seconds, their_result = timed(theirs)
            their_times.append(seconds)
    return min(our_times), min(their_times), our_result, their_result


def extra_memory(call):
    """Kernels allocate nothing, so NumPy's traced arrays are all of it."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:,.0f} MB extra"


def compare_memory(ours, theirs):
    """For a peer that allocates in C++. Each side is the source of a call into a module, and its X."""
    if sys.platform != "linux":
        return ""
    return f", {_peak_memory(*ours):,.0f} MB extra against {_peak_memory(*theirs):,.0f}"


def _peak_memory(call, X):
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "rows.npy", X)
        probe = _MEMORY_PROBE.format(module=call.partition(".")[0], call=call)
        return int(subprocess.check_output([sys.executable, "-c", probe, path])) / 1e6
