"""Peakwise: clustering for millions of rows, with nothing to tune."""

import importlib
from typing import TYPE_CHECKING, Any

from .registry import CATEGORICAL_METHODS, MAIN_METHODS, STREAM_METHODS, locate, methods

if TYPE_CHECKING:
    from . import metrics, stages, variants
    from . import plot as plot  # not in `__all__`, as it needs Matplotlib
    from .categorical.hcas import HCAS
    from .categorical.kmodes import KModes
    from .categorical.kprototypes import KPrototypes
    from .categorical.mgr import MGR
    from .categorical.mnig import MNIG
    from .categorical.mtmdp import MTMDP
    from .categorical.rock import ROCK
    from .dbscan.estimator import DBSCAN
    from .distances.pairwise import pairwise_distances
    from .hierarchy.agglomerative import AgglomerativeClustering
    from .hierarchy.bisecting import BisectingKMeans
    from .hierarchy.linkage import linkage
    from .kmeans.estimator import KMeans
    from .neighbors.graph import knn_graph
    from .neighbors.transformer import KNeighborsTransformer
    from .overlapping.three_way import ThreeWay
    from .peaks.estimator import DensityPeaks
    from .report.library import write_report
    from .saving.files import load
    from .settings import config
    from .stream.castream import CAStream
    from .stream.cw_stream import CWStream
    from .stream.fuzzy_cmeans import FuzzyCMeans
    from .stream.hpstream import HPStream
    from .tables.matching import match_labels
    from .tables.model import TableModel
    from .tables.scaling import TableScaler
    from .tables.summary import summary

__version__ = "0.1.0"
__all__ = [
    "DBSCAN",
    "HCAS",
    "MGR",
    "MNIG",
    "MTMDP",
    "ROCK",
    "AgglomerativeClustering",
    "BisectingKMeans",
    "CAStream",
    "CWStream",
    "DensityPeaks",
    "FuzzyCMeans",
    "HPStream",
    "KMeans",
    "KModes",
    "KNeighborsTransformer",
    "KPrototypes",
    "TableModel",
    "TableScaler",
    "ThreeWay",
    "config",
    "knn_graph",
    "linkage",
    "load",
    "match_labels",
    "methods",
    "metrics",
    "pairwise_distances",
    "stages",
    "summary",
    "variants",
    "write_report",
]

# scikit-learn and numba take seconds to import, which `peakwise --help` should not wait for.
_PLACES = {
    place.partition(":")[2]: place
    for place in (
        *(MAIN_METHODS | CATEGORICAL_METHODS | STREAM_METHODS).values(),
        ".distances.pairwise:pairwise_distances",
        ".hierarchy.linkage:linkage",
        ".neighbors.graph:knn_graph",
        ".neighbors.transformer:KNeighborsTransformer",
        ".report.library:write_report",
        ".saving.files:load",
        ".settings:config",
        ".tables.matching:match_labels",
        ".tables.model:TableModel",
        ".tables.scaling:TableScaler",
        ".tables.summary:summary",
    )
}


def __getattr__(name: str) -> Any:
    if name in ("metrics", "plot", "stages", "variants"):
        return importlib.import_module(f".{name}", __name__)
    if name not in _PLACES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return locate(_PLACES[name])


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
