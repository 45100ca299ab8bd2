"""Time and peak memory of ThreeWay and of the overlap scores, with kernels already compiled."""

import copy

import peakwise as pw
from peakwise_kernels import DeviceError

from .data import mixture


class ThreeWay:
    params = (
        [
            (1_000, 2, None),
            (1_000_000, 2, None),
            (1_000_000, 2, 0.3),
            (1_000_000, 3, None),
            (20_000, 64, None),
        ],
        ["cpu", "cuda"],
    )
    param_names = ("rows, columns, delta", "device")
    timeout = 300

    def setup(self, job, device):
        X = mixture(job[0] + job[0] // 100, job[1])[0]
        self.X, self.batch = X[: job[0]], X[job[0] :]
        try:
            self.model = pw.ThreeWay(job[2], device=device).fit(self.X)
        except DeviceError as error:
            raise NotImplementedError from error  # asv skips it
        self.time_one_percent_more(job, device)

    def time_fit(self, job, device):
        self.model.fit(self.X)

    def peakmem_fit(self, job, device):
        self.model.fit(self.X)

    def time_one_percent_more(self, job, device):
        copy.copy(self.model).partial_fit(self.batch)


class OverlapScores:
    params = (["omega_score", "overlapping_nmi_score", "bcubed_scores"],)
    param_names = ("score",)

    def setup(self, score):
        X, self.classes = mixture(1_000_000, 2)
        model = pw.ThreeWay(3).fit(X)
        self.upper = model.positive_ + model.boundary_

    def time_score(self, score):
        getattr(pw.metrics, score)(self.classes, self.upper)
