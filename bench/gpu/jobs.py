"""The benchmarks of the searches and the main methods, and the table of all."""

import time
from functools import partial

import numpy as np

from peakwise import DBSCAN, DensityPeaks, KMeans, knn_graph, linkage
from peakwise_kernels import select_backend
from peakwise_kernels.cuda.backend import CudaBackend
from peakwise_kernels.cuda.catalog import Tiling
from peakwise_kernels.cuda.launcher import Launcher
from peakwise_kernels.cuda.selfcheck import verify

from . import categorical, overlapping, peers, streams, variants
from .harness import agreement

_K = 16
_LINKAGES = [
    ("single", 10_000_000, 3),
    ("ward", 10_000_000, 2),
    ("ward", 100_000, 128),
    ("average", 50_000, 16),
]
_TREE_TILINGS = [Tiling(threads=threads) for threads in (32, 64, 128)]
_FILTER_TILINGS = [
    Tiling(),
    Tiling(stages=2),
    Tiling(leaves=2),
    Tiling(steps=2, stages=4),
    Tiling(filter_threads=256),
    Tiling(filter_threads=256, steps=8),
]


def fits(bench):
    for n_rows, n_columns, target in [(10_000_000, 3, 1), (1_000_000, 128, 2)]:
        X, truth = bench.points(n_rows, n_columns)
        fit = partial(DensityPeaks(neighbors="exact", device="cuda").fit_predict, X)
        bench.measure(f"DensityPeaks {X.shape}, target {target} s", fit, partial(agreement, truth))


def approximate(bench):
    X, truth = bench.points(10_000_000, 128, 1000, np.sqrt(128))
    model = DensityPeaks(neighbors="approximate", device="cuda")
    bench.measure(
        f"DensityPeaks {X.shape}, approximate, target 15 s",
        partial(model.fit_predict, X),
        lambda labels: f"{agreement(truth, labels)}, recall {model.recall_:.3f}",
    )


def dbscan(bench):
    X, _ = bench.points(10_000_000, 3)
    for eps in (0.35, 5):
        fit = partial(DBSCAN(eps, min_samples=10, device="cuda").fit, X)
        bench.measure(f"DBSCAN {X.shape}, eps {eps}, target 0.5 s", fit, partial(_same_as_cpu, X))


def linkages(bench):
    for method, *shape in _LINKAGES:
        X, _ = bench.points(*shape)
        link = partial(linkage, X, method, device="cuda")
        bench.measure(f"{method} linkage {X.shape}", link, partial(_same_heights_as_cpu, X, method))


def neighbors(bench):
    X, _ = bench.points(1_000_000, 128)
    search = partial(knn_graph, X, _K, neighbors="exact", device="cuda")
    recall = partial(_recall, search().indices)
    own = bench.measure(f"{_K}-NN {X.shape}", lambda: search().indices, recall)
    rivals = {"chunked cuBLAS, target 3x": peers.chunked_cublas}
    if peers.is_installed("flashlib") and not bench.is_rehearsal:
        rivals |= {f"FlashLib {kind}, target 2x": peers.flashlib_in(kind) for kind in ("float32", "float16")}
    else:
        print("FlashLib: not run")
    for name, rival in rivals.items():
        seconds = bench.measure(name, partial(rival, bench.gpu, X, _K), recall)
        if not bench.is_rehearsal:
            print(f"  Peakwise is {seconds / own:.2f}x as fast")


def kmeans(bench):
    X, _ = bench.points(10_000_000, 128)
    start = X[: 40 if bench.is_rehearsal else 4096].copy()

    def fit(n_rounds):
        return KMeans(len(start), init=start, max_iter=n_rounds, tol=0).fit(X).cluster_centers_

    own = _measure_round(bench, f"KMeans {X.shape}, k = {len(start)}", fit, X)
    if not bench.is_rehearsal:
        print(f"  a round: {own * 1e3:.1f} ms")
    rivals = {"chunked cuBLAS with argmin": peers.cublas_kmeans}
    if peers.is_installed("flash_kmeans") and not bench.is_rehearsal:
        rivals |= {
            f"flash-kmeans {kind}, target {target}x": partial(peers.flash_kmeans, precision=kind)
            for kind, target in [("float32", 2), ("float16", 0.67)]
        }
    else:
        print("flash-kmeans: not run")
    for name, rival in rivals.items():
        seconds = _measure_round(bench, name, rival(bench.gpu, X, start), X)
        if not bench.is_rehearsal:
            print(f"  a round: {seconds * 1e3:.1f} ms; Peakwise is {seconds / own:.2f}x as fast")


def _measure_round(bench, name, fit, X):
    """The difference between a long fit and a short one leaves out what is done only once."""
    counts = (1, 3) if bench.is_rehearsal else (1, 11)
    short, long = (
        bench.measure(f"{name}, after {count} rounds", partial(fit, count), partial(_inertia, X))
        for count in counts
    )
    return (long - short) / (counts[1] - counts[0])


def tilings(bench):
    for shape, tilings in [((10_000_000, 3), _TREE_TILINGS), ((1_000_000, 128), _FILTER_TILINGS)]:
        X, _ = bench.points(*shape)
        recall = partial(_recall, knn_graph(X, _K, neighbors="exact", device="cuda").indices)
        for tiling in tilings[:2] if bench.is_rehearsal else tilings:
            backend = CudaBackend(Launcher(bench.gpu, verify, tiling), None)
            search = partial(_search, backend, backend.build_index(X, "kdtree"))
            bench.measure(f"{_K}-NN {X.shape} without the index, {tiling}", search, recall)
    X, _ = bench.points(2_000_000, 128)
    centers = X[:4096].get()
    for tiling in _FILTER_TILINGS[:1] if bench.is_rehearsal else _FILTER_TILINGS:
        partition = CudaBackend(Launcher(bench.gpu, verify, tiling), None).partition(X, None)
        name = f"{len(centers)} centres for {X.shape}, {tiling}"
        bench.measure(name, partial(partition.assign, centers), partial(_cost, partition, centers))


def _search(backend, index):
    return backend.neighbors(index, _K, input_order=True).indices


def _same_as_cpu(X, model):
    expected = DBSCAN(model.eps, min_samples=model.min_samples, device="cpu").fit_predict(X.get())
    n_different = (model.labels_.get() != expected).sum()
    return f"{model.n_clusters_} clusters, {n_different} labels differ from the CPU's"


def _same_heights_as_cpu(X, method, Z):
    start = time.perf_counter()
    expected = linkage(X.get(), method, device="cpu")[:, 2]
    seconds, gap = time.perf_counter() - start, np.abs(Z.get()[:, 2] - expected).max() / expected.max()
    return f"heights within {gap:.0e} of the CPU's top one (one run there: {seconds:.1f} s)"


def _inertia(X, centers):
    partition, centers = select_backend("cuda").partition(X, None), centers.get()
    return _cost(partition, centers, partition.assign(centers))


def _cost(partition, centers, labels):
    return f"inertia {float(partition.costs(centers, labels).sum()):.7g}"


def _recall(exact, found):
    exact, found = exact[:100_000].get(), found[:100_000].get()
    return f"recall {(exact[:, :, None] == found[:, None]).any(axis=2).mean():.5f}"


BENCHMARKS = {
    "tilings": tilings,
    "fits": fits,
    "approximate": approximate,
    "neighbors": neighbors,
    "kmeans": kmeans,
    "dbscan": dbscan,
    "linkage": linkages,
    "variants": variants.run,
    "categorical": categorical.run,
    "streams": streams.run,
    "overlapping": overlapping.run,
}
