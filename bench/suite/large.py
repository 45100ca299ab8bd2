"""The main methods on large and wide inputs, with their quality."""

from functools import partial

import peakwise as pw

from .data import mixture
from .timed import DEVICES, Timed

# Rows, columns and true clusters; and the model.
FITS = {
    "density peaks, 1M x 2": ((1_000_000, 2), lambda: pw.DensityPeaks()),
    "density peaks, 1M x 3": ((1_000_000, 3), lambda: pw.DensityPeaks()),
    "density peaks, 20k x 64": ((20_000, 64), lambda: pw.DensityPeaks(neighbors="exact")),
    "density peaks, approximate, 200k x 64": (
        (200_000, 64),
        lambda: pw.DensityPeaks(neighbors="approximate"),
    ),
    "density peaks, cutoff, 1M x 2": (
        (1_000_000, 2),
        lambda: pw.DensityPeaks(30, density="cutoff", radius=0.26, centers="gamma"),
    ),
    "k-means, 1M x 8": ((1_000_000, 8, 64), lambda: pw.KMeans(64, random_state=0)),
    "k-means, 100k x 128": ((100_000, 128, 256), lambda: pw.KMeans(256, random_state=0)),
    "bisecting k-means, 50k x 128": ((50_000, 128, 32), lambda: pw.BisectingKMeans(32, random_state=0)),
    "DBSCAN, 1M x 3": ((1_000_000, 3), lambda: pw.DBSCAN(0.75, min_samples=10)),
    "DBSCAN, 50k x 32": ((50_000, 32), lambda: pw.DBSCAN(5.72, min_samples=10)),
    "Ward, 1M x 2": ((1_000_000, 2), lambda: pw.AgglomerativeClustering(30)),
    "Ward, 20k x 16": ((20_000, 16), lambda: pw.AgglomerativeClustering(30)),
    "centroid, 200k x 2": ((200_000, 2), lambda: pw.AgglomerativeClustering(30, linkage="centroid")),
    "CWStream, 500k x 8": ((500_000, 8, 64), lambda: pw.CWStream(64)),
}


class Fits(Timed):
    params = (list(FITS), DEVICES)
    param_names = ("job", "device")

    def prepare(self, job, device):
        shape, make = FITS[job]
        X, self.truth = mixture(*shape)
        return partial(make().set_params(device=device).fit_predict, X)

    def track_one_minus_ari(self, job, device):
        """asv takes a rise for a regression."""
        return 1 - pw.metrics.adjusted_rand_score(self.truth, self.result)

    track_one_minus_ari.unit = "1 - ARI"
