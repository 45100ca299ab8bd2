"""DPA beside its authors' package. `bench/sweep` times the other variants."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score
from suite.data import mixture

import peakwise as pw
from peakwise_kernels.cpu.limits import usable_cores

from .timing import timed

_DADAPY = """
import sys, time, numpy as np, dadapy
X, start = np.load(sys.argv[1]), time.perf_counter()
data = dadapy.Data(X, maxk=100, n_jobs=int(sys.argv[2]))
data.compute_distances(), data.compute_id_2NN(), data.compute_density_PAk()
labels = data.compute_clustering_ADP(Z=1.65)
print(time.perf_counter() - start, data.intrinsic_dim)
np.save(sys.argv[1], labels)
"""


def against_dadapy():
    if not (python := os.environ.get("PEAKWISE_DADAPY_PYTHON")):
        raise FileNotFoundError("dadapy needs an environment of its own; set PEAKWISE_DADAPY_PYTHON.")
    X = mixture(20_000, 2)[0].astype(np.float64)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "rows.npy", X)
        printed = subprocess.check_output([python, "-c", _DADAPY, path, str(usable_cores())])
        (theirs, dimension), labels = map(float, printed.split()[-2:]), np.load(path)
    model = pw.variants.DPA(z=1.65, max_neighbors=100)
    ours = min(timed(partial(model.fit, X))[0] for _ in range(3))
    agreement = adjusted_rand_score(labels, model.set_params(dimension=dimension).fit(X).labels_)
    return ours, "dadapy", theirs, f"ARI {agreement:.3f} with its labels, given its dimension"


JOBS = {"variant dpa, 20k x 2": against_dadapy}
