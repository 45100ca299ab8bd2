"""Peakwise: clustering for millions of rows, with nothing to tune."""

import importlib
from typing import TYPE_CHECKING, Any

from .registry import CATEGORICAL_METHODS, MAIN_METHODS, STREAM_METHODS, locate, methods

if TYPE_CHECKING:
    from . import metrics
    from .dbscan.estimator import DBSCAN
    from .distances.pairwise import pairwise_distances
    from .hierarchy.agglomerative import AgglomerativeClustering
    from .hierarchy.bisecting import BisectingKMeans
    from .hierarchy.linkage import linkage
    from .kmeans.estimator import KMeans
    from .neighbors.graph import knn_graph
    from .neighbors.transformer import KNeighborsTransformer
    from .peaks.estimator import DensityPeaks

__version__ = "0.1.0"
__all__ = [
    "DBSCAN",
    "AgglomerativeClustering",
    "BisectingKMeans",
    "DensityPeaks",
    "KMeans",
    "KNeighborsTransformer",
    "knn_graph",
    "linkage",
    "methods",
    "metrics",
    "pairwise_distances",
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
        ".saving.files:load",
        ".settings:config",
    )
}


def __getattr__(name: str) -> Any:
    if name in ("metrics", "stages", "variants"):
        return importlib.import_module(f".{name}", __name__)
    if name not in _PLACES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return locate(_PLACES[name])


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
