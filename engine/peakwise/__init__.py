"""Peakwise: clustering for millions of rows, with nothing to tune."""

import importlib
from typing import TYPE_CHECKING, Any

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
    from .registry import methods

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
_MODULES = {
    "DBSCAN": ".dbscan.estimator",
    "AgglomerativeClustering": ".hierarchy.agglomerative",
    "BisectingKMeans": ".hierarchy.bisecting",
    "DensityPeaks": ".peaks.estimator",
    "KMeans": ".kmeans.estimator",
    "KNeighborsTransformer": ".neighbors.transformer",
    "knn_graph": ".neighbors.graph",
    "linkage": ".hierarchy.linkage",
    "methods": ".registry",
    "pairwise_distances": ".distances.pairwise",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return importlib.import_module(".metrics", __name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
