"""Each picture of a million rows, saved as a PNG, and the whole page."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import peakwise as pw

from .data import mixture

_PICTURES = {
    "clusters": lambda X, model: pw.plot.clusters(X, model),
    "decision_graph": lambda X, model: pw.plot.decision_graph(model),
    "tree": lambda X, model: pw.plot.tree(model),
    "elbow": lambda X, model: pw.plot.elbow(X),
    "k_distance": lambda X, model: pw.plot.k_distance(X),
    "silhouette": lambda X, model: pw.plot.silhouette(X, model),
}


def _fit():
    X = mixture(1_000_000, 3)[0]
    return X, pw.DensityPeaks(device="cpu").fit(X)


class Pictures:
    params, param_names = (tuple(_PICTURES),), ("picture",)

    def setup(self, picture):
        self.X, self.model = _fit()
        self.time_draw_and_save(picture)

    def time_draw_and_save(self, picture):
        _PICTURES[picture](self.X, self.model).figure.savefig(io.BytesIO(), format="png")


class Report:
    def setup(self):
        (self.X, self.model), self.folder = _fit(), TemporaryDirectory()
        self.path = Path(self.folder.name, "page.html")
        self.time_write()

    def teardown(self):
        self.folder.cleanup()

    def time_write(self):
        pw.write_report(self.model, self.X, self.path)

    def track_bytes(self):
        return self.path.stat().st_size
