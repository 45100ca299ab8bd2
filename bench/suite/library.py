"""Time, peak memory and quality of the public calls, with kernels already compiled."""

from sklearn.metrics import adjusted_rand_score

import peakwise as pw

from .data import mixture

SHAPES = [(1_000, 2), (1_000_000, 2), (1_000_000, 3), (20_000, 64)]


class KnnGraph:
    params = (SHAPES, ["float32", "float64"])
    param_names = ("shape", "dtype")
    timeout = 300

    def setup(self, shape, dtype):
        self.X = mixture(*shape)[0].astype(dtype)
        pw.knn_graph(self.X[:1000], 16)

    def time_graph(self, shape, dtype):
        pw.knn_graph(self.X, 16)

    def peakmem_graph(self, shape, dtype):
        pw.knn_graph(self.X, 16)


class DefaultFit:
    params = (SHAPES,)
    param_names = ("shape",)
    timeout = 300

    def setup(self, shape):
        self.X, self.truth = mixture(*shape)
        pw.DensityPeaks().fit(self.X[:1000])

    def time_fit(self, shape):
        pw.DensityPeaks().fit(self.X)

    def peakmem_fit(self, shape):
        pw.DensityPeaks().fit(self.X)

    def track_one_minus_ari(self, shape):
        """asv takes a rise for a regression."""
        return 1 - adjusted_rand_score(self.truth, pw.DensityPeaks().fit_predict(self.X))

    track_one_minus_ari.unit = "1 - ARI"


class Approximate:
    timeout = 300

    def setup(self):
        self.X = mixture(200_000, 64)[0]
        self.model = pw.DensityPeaks(neighbors="approximate")
        self.model.fit(self.X[:5000])

    def time_graph(self):
        pw.knn_graph(self.X, 16, neighbors="approximate")

    def time_fit(self):
        self.model.fit(self.X)

    def peakmem_fit(self):
        self.model.fit(self.X)


class RadiusFit:
    params = ([("cutoff", 1_000_000, 0.26), ("gaussian", 20_000, "fraction")],)
    param_names = ("job",)
    timeout = 300

    def setup(self, job):
        density, n_rows, radius = job
        self.X = mixture(n_rows, 2)[0]
        self.model = pw.DensityPeaks(30, density=density, radius=radius, centers="gamma")
        self.model.fit(self.X[:5000])

    def time_fit(self, job):
        self.model.fit(self.X)

    def peakmem_fit(self, job):
        self.model.fit(self.X)


class FittedModel:
    timeout = 300

    def setup(self):
        X = mixture(1_100_000, 2)[0]
        self.model, self.new = pw.DensityPeaks().fit(X[:1_000_000]), X[1_000_000:]

    def time_cut(self):
        self.model.cut(12)

    def time_predict(self):
        self.model.predict(self.new)
