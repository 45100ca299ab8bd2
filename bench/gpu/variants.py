"""The published variants on a GPU: those with kernels or walks of their own."""

from functools import partial

from sklearn.metrics import adjusted_rand_score

from peakwise.registry import method_class

_ON_LISTS = ["ndpc-ac", "rnn-dpc", "dpc-dbfn", "snn-dpc", "lgd", "dlore-dpc", "dadc", "dpa", "tomato"]
_ON_ALL_PAIRS = ["entropy-dpc", "adpc-knn", "dgdpc", "ppc"]


def _model(name, device, n_clusters):
    model = method_class(name)(scale=True, device=device)
    return model.set_params(n_clusters=n_clusters) if "n_clusters" in model.get_params() else model


def _beside_cpu(name, X, n_clusters, model):
    agreement = adjusted_rand_score(_model(name, "cpu", n_clusters).fit_predict(X.get()), model.labels_.get())
    return f"{model.n_clusters_:,} clusters, ARI {agreement:.4f} with the CPU's labels"


def run(bench):
    n_clusters = 3 if bench.is_rehearsal else 30
    for names, n_rows in [(_ON_LISTS, 2_000_000), (_ON_ALL_PAIRS, 100_000)]:
        X = bench.points(n_rows, 2)[0]
        for name in names:
            fit = partial(_model(name, "cuda", n_clusters).fit, X)
            bench.measure(f"{name} {X.shape}", fit, partial(_beside_cpu, name, X, n_clusters))
