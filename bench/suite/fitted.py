"""What follows a fit, and fits whose rows are not in this process's memory."""

import copy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np

import peakwise as pw

from .data import mixture
from .timed import DEVICES, Timed


class FittedPeaks(Timed):
    params = (["cut", "predict", "summary", "save", "load and predict"], DEVICES)
    param_names = ("step", "device")

    def prepare(self, step, device):
        X, new = np.split(mixture(1_100_000, 2)[0], [1_000_000])
        self.folder, model = TemporaryDirectory(), pw.DensityPeaks(device=device).fit(X)
        model.save(path := Path(self.folder.name, "model.npz"))
        return {
            "cut": partial(model.cut, 12),
            "predict": partial(model.predict, new),
            "summary": partial(pw.summary, model, X),
            "save": partial(model.save, path),
            "load and predict": lambda: pw.load(path, device=device).predict(new[:1000]),
        }[step]


class OnePercentMore(Timed):
    params = (DEVICES,)
    param_names = ("device",)

    def prepare(self, device):
        X, new = np.split(mixture(1_010_000, 2)[0], [1_000_000])
        model = pw.ThreeWay(device=device).fit(X)
        return lambda: copy.copy(model).partial_fit(new)


class LargerThanMemory(Timed):
    """k-means on a memory map of eight times the budget."""

    params = (DEVICES,)
    param_names = ("device",)

    def prepare(self, device):
        self.folder = TemporaryDirectory()
        np.save(path := Path(self.folder.name, "rows.npy"), mixture(500_000, 128, 256)[0])
        X = np.load(path, mmap_mode="r")
        model = pw.KMeans(256, init=np.array(X[:256]), max_iter=5, tol=0, device=device)

        def fit():
            with pw.config(memory=X.nbytes // 8):
                model.fit(X)

        return fit


class OnDask(Timed):
    """On Dask's threads."""

    params = (["DensityPeaks", "DBSCAN", "KMeans"], DEVICES)
    param_names = ("estimator", "device")

    def prepare(self, estimator, device):
        X = da.from_array(mixture(400_000, 3)[0], chunks=(100_000, 3))
        seed = {"random_state": 0} if estimator == "KMeans" else {}
        return partial(getattr(pw, estimator)(device=device, **seed).fit, X)
