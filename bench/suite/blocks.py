"""k-means and predict on a memory map eight times the budget."""

import numpy as np

import peakwise as pw
from peakwise_kernels import DeviceError

from .data import mixture


class LargerThanMemory:
    params = (["cpu", "cuda"],)
    param_names = ("device",)
    timeout = 300

    def setup_cache(self):
        np.save("rows.npy", mixture(500_000, 128, 256)[0])

    def setup(self, device):
        self.X = np.load("rows.npy", mmap_mode="r")
        self.model = pw.KMeans(256, init=np.array(self.X[:256]), max_iter=5, tol=0, device=device)
        try:
            with pw.config(memory="10MB"):
                self.model.fit(self.X[:30_000]).predict(self.X[:30_000])
        except DeviceError as error:
            raise NotImplementedError from error  # asv skips it

    def time_5_rounds(self, device):
        with pw.config(memory=self.X.nbytes // 8):
            self.model.fit(self.X)

    def time_predict(self, device):
        with pw.config(memory=self.X.nbytes // 8):
            self.model.predict(self.X)
