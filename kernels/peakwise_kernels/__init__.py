"""Peakwise's compute kernels: arrays in, arrays out, on whichever device is chosen.

Other programs may rely on `SearchIndex`, `distance_matrix`, `nearest_centers`, `describe_devices`, `Graph`,
`Progress` and `DeviceError`. The other names are Peakwise's own: they check nothing, and may change.
"""

from .backend import Array, Backend, Cells, Cone, DeviceError, Graph, Index, Partition, Progress, Route
from .devices import backend_at, describe_devices, select_backend
from .metric import EUCLIDEAN, Metric
from .residence import borrowed, gpu_of, move
from .supported import SearchIndex, distance_matrix, nearest_centers

__all__ = [
    "EUCLIDEAN",
    "Array",
    "Backend",
    "Cells",
    "Cone",
    "DeviceError",
    "Graph",
    "Index",
    "Metric",
    "Partition",
    "Progress",
    "Route",
    "SearchIndex",
    "backend_at",
    "borrowed",
    "describe_devices",
    "distance_matrix",
    "gpu_of",
    "move",
    "nearest_centers",
    "select_backend",
]
