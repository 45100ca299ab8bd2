"""DBSCAN, with min_samples=10."""

import contextlib
import importlib
from functools import partial

import dbscan
import numpy as np
import sklearn.cluster
from suite.data import mixture, published, world_cities

import peakwise as pw
from peakwise_kernels.cpu.limits import usable_cores

from .timing import compare_memory, race, timed

MIN_SAMPLES = 10
EARTH_RADIUS = 6371.0088


def agreement(model, labels, is_core):
    own_core = np.isin(np.arange(len(labels)), model.core_sample_indices_)
    n_different = np.count_nonzero((own_core != is_core) | ((model.labels_ < 0) != (labels < 0)))
    return (
        f"{model.n_clusters_:,} clusters against {labels.max() + 1:,}, "
        f"{n_different} rows differ as core, border or noise"
    )


def agreement_with_model(model, peer):
    return agreement(model, peer.labels_, np.isin(np.arange(len(peer.labels_)), peer.core_sample_indices_))


def narrow(load, eps):
    """The peer takes only float64, which it gets before the clock starts."""
    X = load()[0]
    wide_X = X.astype(np.float64)
    ours, theirs, model, found = race(
        lambda: pw.DBSCAN(eps, min_samples=MIN_SAMPLES, device="cpu").fit(X),
        lambda: dbscan.DBSCAN(wide_X, eps=eps, min_samples=MIN_SAMPLES),
    )
    options = f"eps={eps}, min_samples={MIN_SAMPLES}"
    memory = compare_memory(
        (f"peakwise.DBSCAN({options}, device='cpu').fit(X)", X), (f"dbscan.DBSCAN(X, {options})", wide_X)
    )
    return ours, "dbscan", theirs, agreement(model, *found) + memory


def cities():
    X, options = world_cities(), {"eps": 20 / EARTH_RADIUS, "min_samples": MIN_SAMPLES, "metric": "haversine"}
    peer = sklearn.cluster.DBSCAN(**options, n_jobs=usable_cores())
    ours, theirs, model, _ = race(partial(pw.DBSCAN(**options).fit, X), partial(peer.fit, X), peer_rounds=1)
    return ours, "scikit-learn", theirs, agreement_with_model(model, peer)


def wide(eps):
    """Against the faster of two peers."""
    X, options = mixture(50_000, 32)[0], {"eps": eps, "min_samples": MIN_SAMPLES, "n_jobs": usable_cores()}
    peers = {"scikit-learn": sklearn.cluster.DBSCAN(**options)}
    with contextlib.suppress(ImportError):  # it exists for x86 only
        peers["scikit-learn-intelex"] = importlib.import_module("sklearnex.cluster").DBSCAN(**options)
    name = min(peers, key=lambda name: timed(partial(peers[name].fit, X))[0])
    ours, theirs, model, peer = race(partial(pw.DBSCAN(**options).fit, X), partial(peers[name].fit, X))
    return ours, name, theirs, agreement_with_model(model, peer)


_NARROW = [
    ("1M x 2", partial(mixture, 1_000_000, 2), (0.16, 2)),
    ("1M x 3", partial(mixture, 1_000_000, 3), (0.75, 5)),
    ("LiDAR 519k x 3", partial(published, "lidar_lone_star"), (400, 4000)),  # 10 cm and 1 m
]
JOBS = {
    **{
        f"DBSCAN, {name}, eps {eps}": partial(narrow, load, eps)
        for name, load, radii in _NARROW
        for eps in radii
    },
    "DBSCAN, 235k cities, haversine, 20 km": cities,
    "DBSCAN, 50k x 32, eps 5.72": partial(wide, 5.72),
}
