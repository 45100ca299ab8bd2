"""Time, peak memory and inertia of k-means, with kernels already compiled."""

import peakwise as pw

from .data import mixture


class KMeans:
    params = ([(1_000, 4, 3), (1_000_000, 8, 64), (200_000, 128, 1024)],)
    param_names = ("rows, columns, k",)
    timeout = 300

    def setup(self, shape):
        self.X, self.k = mixture(*shape)[0], shape[2]
        self.model = pw.KMeans(self.k, random_state=0)
        pw.KMeans(self.k, max_iter=1, random_state=0).fit(self.X)

    def time_20_rounds(self, shape):
        pw.KMeans(self.k, init=self.X[: self.k], max_iter=20, tol=0).fit(self.X)

    def time_default_fit(self, shape):
        self.model.fit(self.X)

    def peakmem_default_fit(self, shape):
        self.model.fit(self.X)

    def track_inertia(self, shape):
        return self.model.fit(self.X).inertia_ / len(self.X)

    track_inertia.unit = "per row"
