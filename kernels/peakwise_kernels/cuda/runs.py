"""Reduces values that share a key, by sorting. Unlike atomic additions, this repeats to the bit."""

import numpy as np

from ..backend import Array
from .launcher import Launcher

_FAN_IN = 256


class Runs:
    """The runs of equal keys in sorted order. There must be at least one key."""

    def __init__(self, launch: Launcher, keys: Array) -> None:
        xp, self._launch = launch.xp, launch
        self.order = xp.argsort(keys, kind="stable")
        keys, is_bound = keys.take(self.order), xp.ones(len(keys) + 1, bool)
        is_bound[1:-1] = keys[1:] != keys[:-1]
        self._bounds = xp.flatnonzero(is_bound)
        self.keys = keys.take(self._bounds[:-1])  # of each run
        self.numbers = is_bound[:-1].cumsum(dtype=np.int32) - 1  # of each sorted value's run

    def combine(self, kernel: str, sorted_values: Array) -> Array:
        """One float64 for each run."""
        values, stride = sorted_values.astype(np.float64), 1
        while stride < len(values):
            runs = self.numbers, len(values), self._bounds
            self._launch(kernel, np.float64, len(values), values, *runs, stride, _FAN_IN)
            stride *= _FAN_IN
        return values.take(self._bounds[:-1])
