"""The library as a guest in another program."""

import subprocess
import sys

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


def test_import_is_light_and_a_fit_is_silent():
    process = subprocess.run([sys.executable, "-c", FRESH_PROCESS], capture_output=True, text=True)

    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")
