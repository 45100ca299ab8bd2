"""Peakwise's compute kernels: arrays in, arrays out, on whichever device is chosen."""

from .backend import Array, Backend, Cells, Cone, DeviceError, Graph, Index, Partition, Progress, Route
from .devices import describe_devices, select_backend
from .metric import EUCLIDEAN, Metric
from .residence import borrowed, gpu_of, move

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
    "borrowed",
    "describe_devices",
    "gpu_of",
    "move",
    "select_backend",
]
