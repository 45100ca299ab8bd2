"""Saving, loading, and the first use of a loaded model."""

from pathlib import Path
from tempfile import TemporaryDirectory

import peakwise as pw

from .data import mixture


class SavedPeaks:
    def setup(self):
        self.X, self.folder = mixture(1_000_000, 2)[0], TemporaryDirectory()
        self.model, self.path = pw.DensityPeaks(device="cpu").fit(self.X), Path(self.folder.name, "model.npz")
        self.time_save()
        self.time_load_and_cut()
        self.time_load_and_predict()

    def teardown(self):
        self.folder.cleanup()

    def time_save(self):
        self.model.save(self.path)

    def time_load_and_cut(self):
        pw.load(self.path).cut(5)

    def time_load_and_predict(self):
        pw.load(self.path).predict(self.X[:1000])

    def track_bytes_per_row(self):
        return self.path.stat().st_size / len(self.X)
