"""Peakwise's compute kernels: arrays in, arrays out, on whichever device is chosen."""

from .backend import Array, Backend, Graph, Index, Progress, Route
from .devices import DeviceError, describe_devices, select_backend

__all__ = [
    "Array",
    "Backend",
    "DeviceError",
    "Graph",
    "Index",
    "Progress",
    "Route",
    "describe_devices",
    "select_backend",
]
