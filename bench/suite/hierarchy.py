"""Time and peak memory of hierarchical clustering, with kernels already compiled."""

import peakwise as pw

from .data import mixture


class Linkage:
    params = (
        [
            ("ward", 200, 4),
            ("ward", 20_000, 16),
            ("ward", 1_000_000, 2),
            ("single", 20_000, 128),
            ("single", 1_000_000, 2),
            ("average", 20_000, 16),
            ("centroid", 200_000, 2),
        ],
    )
    param_names = ("method, rows, columns",)
    timeout = 300

    def setup(self, job):
        self.X = mixture(*job[1:])[0]
        pw.linkage(self.X[:5_000], job[0])

    def time_linkage(self, job):
        pw.linkage(self.X, job[0])

    def peakmem_linkage(self, job):
        pw.linkage(self.X, job[0])

    def track_total_height(self, job):
        return float(pw.linkage(self.X, job[0])[:, 2].sum())

    track_total_height.unit = "distance"


class BisectingKMeans:
    params = ([(20_000, 8, 500), (200_000, 8, 64), (50_000, 128, 32)],)
    param_names = ("rows, columns, clusters",)
    timeout = 300

    def setup(self, job):
        self.X = mixture(*job)[0]
        self.model = pw.BisectingKMeans(job[2], random_state=0).fit(self.X)

    def time_fit(self, job):
        self.model.fit(self.X)

    def track_inertia(self, job):
        return self.model.inertia_

    track_inertia.unit = "squared distance"
