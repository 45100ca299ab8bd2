"""Makes the files in version_1/ that are missing: `python -m tests.saving.make_fixtures [NAME...]`.

Each is a small model, with the answers that it gave as its extra data. They show that later releases still
open such files, so one that exists is never made again.
"""

import contextlib
import copy
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from peakwise.neighbors import proposals
from peakwise.neighbors.costs import Costs
from peakwise.registry import CATEGORICAL_METHODS, locate
from peakwise.saving.files import CLASSES, save

FOLDER = Path(__file__).with_name("version_1")
# Beside one file for each class with its defaults, one for each further form that a state can take.
FORMS = {
    "DensityPeaks-halo": {"halo": True, "density": "cutoff", "centers": "gamma", "n_clusters": 3},
    "DensityPeaks-mahalanobis": {"metric": "mahalanobis"},
    "DensityPeaks-haversine": {"metric": "haversine", "metric_params": {"degrees": True}},
    "DensityPeaks-periodic": {"metric": "periodic", "metric_params": {"periods": [11, None]}},
    "DensityPeaks-approximate": {"neighbors": "approximate"},
    "DensityPeaks-nndescent": {"neighbors": "nndescent"},
    "DensityPeaks-precomputed": {"metric": "precomputed"},
    "DensityPeaks-sparse": {"metric": "cosine"},
    "DBSCAN-canberra": {"metric": "canberra", "eps": 0.2},
}
NAMES = [*CLASSES, *FORMS]
_NARROW_FORMS = ("periodic", "approximate", "nndescent")  # other tests compile these for float32


def answers(model, new):
    """All that a user can ask of a fitted model. It may learn from `new` on the way."""
    found = {"labels": copy.copy(model.labels_)} if hasattr(model, "labels_") else {}
    if hasattr(model, "cut"):
        found["cut"] = model.cut(2)
    if hasattr(model, "kneighbors"):
        found["neighbors"] = model.kneighbors(new, return_distance=False)
    elif hasattr(model, "transform"):
        found["transformed"] = np.asarray(model.transform(new)).round(4)  # the last bits may vary
    if hasattr(model, "predict"):
        found["predicted"] = model.predict(new)
    if hasattr(model, "partial_fit"):
        found["after_learning"] = model.partial_fit(new).predict(new)
    return found


def _rows(kind, form, is_stream):
    """Three groups to fit, a few rows twice, and some new rows of which the last is far away."""
    n_rows, random = 1200 if is_stream else 60, np.random.default_rng(0)
    group = np.arange(n_rows + 12) % 3
    X = (np.array([[1, 6], [6, 1], [7, 8]])[group] + random.normal(0, 0.3, (len(group), 2))).round(3)
    X[3:6], X[-1] = X[:3], (40, 30)
    if any(place.endswith(f":{kind}") for place in CATEGORICAL_METHODS.values()):
        codes = np.where(random.random((len(group), 5)) < 0.1, 3, group[:, None])
        table = {name: np.array(list("pqrs"))[column] for name, column in zip("abcde", codes.T, strict=True)}
        table |= {"x": X[:, 0]} if kind == "KPrototypes" else {}
        return [{name: column[part] for name, column in table.items()} for part in np.s_[:n_rows, n_rows:]]
    X = cdist(X, X[:n_rows]) if form == "precomputed" else X.astype("f4" if form in _NARROW_FORMS else "f8")
    return [sparse.csr_array(part) if form == "sparse" else part for part in np.split(X, [n_rows])]


@contextlib.contextmanager
def _walking_lists():
    """As a fit of many rows in many columns does."""
    with (
        mock.patch.object(proposals, "_ON_TILES", proposals.Limits(1000, 10)),
        mock.patch.object(Costs, "exact_route", "tiles"),
    ):
        yield


def make(name, path):
    kind, _, form = name.partition("-")
    model = locate(CLASSES["DensityPeaks" if kind == "CompactPeaks" else kind])()
    usual = {"n_clusters": 3, "random_state": 0}
    model.set_params(**{key: usual[key] for key in usual.keys() & model.get_params()} | FORMS.get(name, {}))
    X, new = _rows(kind, form, kind.endswith("Stream"))
    with _walking_lists() if form == "nndescent" else contextlib.nullcontext():
        model.fit(X)
    model = model.compact() if kind == "CompactPeaks" else model
    save(model, path, {"new": new, "answers": answers(copy.deepcopy(model), new)})


if __name__ == "__main__":
    for wanted in sys.argv[1:] or NAMES:
        if not (file := FOLDER / f"{wanted}.npz").exists():
            make(wanted, file)
            print(f"{file.name}: {file.stat().st_size:,} bytes")
