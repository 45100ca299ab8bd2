"""The published variants on a GPU: those with kernels or walks of their own."""

from functools import partial

from peakwise.registry import method_class

from .harness import agreement_with_cpu

_ON_LISTS = ["ndpc-ac", "rnn-dpc", "dpc-dbfn", "snn-dpc", "lgd", "dlore-dpc", "dadc", "dpa", "tomato"]
_ON_ALL_PAIRS = ["entropy-dpc", "adpc-knn", "dgdpc", "ppc"]


def _model(name, n_clusters):
    model = method_class(name)(scale=True, device="cuda")
    return model.set_params(n_clusters=n_clusters) if "n_clusters" in model.get_params() else model


def run(bench):
    n_clusters = 3 if bench.is_rehearsal else 30
    for names, n_rows in [(_ON_LISTS, 2_000_000), (_ON_ALL_PAIRS, 100_000)]:
        X = bench.points(n_rows, 2)[0]
        for name in names:
            model = _model(name, n_clusters)
            fit = partial(model.fit_predict, X)
            bench.measure(f"{name} {X.shape}", fit, partial(agreement_with_cpu, model, X.get()))
