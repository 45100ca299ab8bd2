"""Time and peak memory of DBSCAN, with kernels already compiled."""

import peakwise as pw

from .data import mixture


class DBSCAN:
    params = (
        [
            (1_000, 2, 3),
            (1_000_000, 2, 0.16),
            (1_000_000, 2, 2),
            (1_000_000, 2, "auto"),
            (1_000_000, 3, 0.75),
            (50_000, 32, 5.72),
        ],
    )
    param_names = ("rows, columns, eps",)
    timeout = 300

    def setup(self, job):
        self.X = mixture(*job[:2])[0]
        self.model = pw.DBSCAN(job[2], min_samples=10)
        pw.DBSCAN(job[2], min_samples=10).fit(self.X)

    def time_fit(self, job):
        self.model.fit(self.X)

    def peakmem_fit(self, job):
        self.model.fit(self.X)

    def track_clusters(self, job):
        return self.model.fit(self.X).n_clusters_

    track_clusters.unit = "clusters"
