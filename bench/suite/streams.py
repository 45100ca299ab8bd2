"""Time and peak memory of the stream methods and fuzzy c-means, with kernels already compiled."""

import peakwise as pw
from peakwise_kernels import DeviceError, select_backend

from .data import mixture

MODELS = {
    "CWStream": lambda: pw.CWStream(64, chunk_size=1024),
    "HPStream": lambda: pw.HPStream(64),
    "CAStream": lambda: pw.CAStream(),
    "FuzzyCMeans": lambda: pw.FuzzyCMeans(64, m=1.3, max_iter=20, tol=0, random_state=0),
}


class Streams:
    params = (list(MODELS), ["cpu", "cuda"])
    param_names = ("method", "device")
    timeout = 300

    def setup(self, method, device):
        try:
            select_backend(device)
        except DeviceError as error:
            raise NotImplementedError from error  # asv's way to skip
        self.X, self.truth = mixture(500_000, 8, 64)
        self.model = MODELS[method]().set_params(device=device).fit(self.X[:30_000])

    def time_fit(self, method, device):
        self.model.fit(self.X)

    def peakmem_fit(self, method, device):
        self.model.fit(self.X)

    def track_ari(self, method, device):
        return pw.metrics.adjusted_rand_score(self.truth, self.model.fit_predict(self.X))
