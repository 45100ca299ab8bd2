"""The published variants. Few have a peer, so most are timed beside the work that they cannot avoid."""

import os
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score
from suite.data import mixture, published
from suite.variants import ON_ALL_PAIRS, ON_LISTS, make_variant

import peakwise as pw
from peakwise_kernels import select_backend
from peakwise_kernels.cpu.limits import usable_cores

from .peaks import quality
from .timing import race, timed

_DADAPY = """
import sys, time, numpy as np, dadapy
X, start = np.load(sys.argv[1]), time.perf_counter()
data = dadapy.Data(X, maxk=100, n_jobs=int(sys.argv[2]))
data.compute_distances(), data.compute_id_2NN(), data.compute_density_PAk()
labels = data.compute_clustering_ADP(Z=1.65)
print(time.perf_counter() - start, data.intrinsic_dim)
np.save(sys.argv[1], labels)
"""

birch = cache(partial(published, "birch1"))


def on_lists(name):
    """A million rows are ten copies of the set, side by side. They are timed once."""
    X, truth = birch()
    if name == "dpa":
        peer, theirs = "our graph at k = 100", partial(pw.knn_graph, X, 100)
    else:
        peer, theirs = "the default DensityPeaks", partial(pw.DensityPeaks().fit, X)
    ours, theirs, model, _ = race(partial(make_variant(name, 100).fit, X), theirs)
    tiled = np.concatenate([X + 1.05 * np.ptp(X, axis=0) * divmod(copy, 5) for copy in range(10)])
    larger = timed(partial(make_variant(name, 1000).fit, tiled))[0]
    return ours, peer, theirs, f"{quality(model, truth)}, {larger / ours:.1f} times as long on 1M rows"


def on_all_pairs(name):
    X, truth = mixture(20_000, 2)
    backend = select_backend("cpu")
    one_pass = partial(backend.gaussian_sum, backend.build_index(X, "tiles"), np.ones(len(X)), 100.0)
    ours, theirs, model, _ = race(partial(make_variant(name, 30).fit, X), one_pass, peer_rounds=2)
    return ours, "one Gaussian sum through all tiles", theirs, quality(model, truth)


def alone(name, n_rows):
    X, truth = mixture(n_rows, 2)
    seconds, model = min(
        (timed(partial(make_variant(name, 30).fit, X)) for _ in range(2)), key=lambda run: run[0]
    )
    return seconds, "", None, quality(model, truth)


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


JOBS = {
    **{f"variant {name}, birch1 100k x 2": partial(on_lists, name) for name in ON_LISTS},
    **{f"variant {name}, 20k x 2": partial(on_all_pairs, name) for name in ON_ALL_PAIRS},
    "variant rdpc-dss, 3k x 2": partial(alone, "rdpc-dss", 3000),
    "variant dgb, 1M x 2": partial(alone, "dgb", 1_000_000),
    "variant dpa, 20k x 2": against_dadapy,
}
