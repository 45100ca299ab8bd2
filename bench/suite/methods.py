"""Every estimator, at two sizes, and the main ones on awkward inputs."""

from functools import partial

import peakwise as pw

from .awkward import AWKWARD, plain
from .timed import DEVICES, Timed
from .workloads import WORKLOADS


def _call(name, make_rows, n_rows, device):
    workload = WORKLOADS[name]
    X, settings = workload.prepare(make_rows(min(n_rows, workload.most_rows), workload.n_columns))
    return partial(workload.run, X, **settings, device=device)


class Methods(Timed):
    params = ([name for name, workload in WORKLOADS.items() if workload.method], [1_000, 100_000], DEVICES)
    param_names = ("method", "rows", "device")

    def prepare(self, method, n_rows, device):
        return _call(method, plain, n_rows, device)


class Awkward(Timed):
    params = (["density-peaks", "kmeans", "dbscan", "agglomerative, ward"], list(AWKWARD), DEVICES)
    param_names = ("method", "input", "device")

    def prepare(self, method, source, device):
        return _call(method, AWKWARD[source], 100_000, device)


class Steps(Timed):
    """The estimators that are not methods."""

    params = (["KNeighborsTransformer", "TableModel", "TableScaler"], DEVICES)
    param_names = ("estimator", "device")

    def prepare(self, estimator, device):
        X = plain(200_000, 3) * [1, 100, 10_000]
        return {
            "KNeighborsTransformer": lambda: pw.KNeighborsTransformer(device=device).fit_transform(X),
            "TableModel": lambda: pw.TableModel(pw.DensityPeaks(device=device)).fit(X),
            "TableScaler": lambda: pw.TableScaler().fit_transform(X),
        }[estimator]
