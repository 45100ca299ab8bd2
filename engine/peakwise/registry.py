"""The clustering methods by name. Names are known without importing any estimator."""

from typing import Any

import peakwise

METHOD_CLASSES = {
    "density-peaks": "DensityPeaks",
    "kmeans": "KMeans",
    "dbscan": "DBSCAN",
    "agglomerative": "AgglomerativeClustering",
    "bisecting-kmeans": "BisectingKMeans",
}


def methods() -> dict[str, Any]:
    """Each method's name, as the command line takes it, and its estimator class."""
    return {name: getattr(peakwise, class_name) for name, class_name in METHOD_CLASSES.items()}
