"""Every score."""

import inspect
from functools import partial

import peakwise as pw

from .data import labellings, mixture
from .timed import DEVICES, Timed


def _taking(first):
    signatures = {name: inspect.signature(getattr(pw.metrics, name)) for name in pw.metrics.__all__}
    return [name for name, signature in signatures.items() if next(iter(signature.parameters)) == first]


class LabelScores(Timed):
    """These are counted on the host, so the device is where the labels lie."""

    params = (_taking("labels_true"), [30, 10_000], DEVICES)
    param_names = ("score", "clusters", "device")

    def prepare(self, score, n_clusters, device):
        return partial(getattr(pw.metrics, score), *map(self.to_device, labellings(1_000_000, n_clusters)))


class OverlapScores(Timed):
    params = (_taking("memberships_true"), DEVICES)
    param_names = ("score", "device")

    def prepare(self, score, device):
        X, classes = mixture(1_000_000, 2)
        model = pw.ThreeWay(3, device=device).fit(X)
        return partial(getattr(pw.metrics, score), classes, model.positive_ + model.boundary_)


class RowScores(Timed):
    params = (_taking("X"), DEVICES)
    param_names = ("score", "device")

    def prepare(self, score, device):
        n_rows = 30_000 if score.startswith("silhouette") else 1_000_000
        return partial(getattr(pw.metrics, score), *mixture(n_rows, 32), device=device)
