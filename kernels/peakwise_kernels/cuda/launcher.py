"""Launches the catalog's kernels by name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..metric import MetricName
from .catalog import FAMILIES, FAMILY_OF, Tiling, Unit
from .gpu import Gpu


@dataclass(frozen=True)
class Launcher:
    gpu: Gpu
    verify: Callable[[Gpu, Unit], None] | None  # raises unless a unit can be trusted
    tiling: Tiling = field(default_factory=Tiling)

    @property
    def xp(self) -> Any:
        return self.gpu.cupy

    def can_run(self, family: str) -> bool:
        return self.gpu.capability >= FAMILIES[family].capability

    def __call__(
        self,
        name: str,
        dtype: Any,
        n_threads: int,
        *arguments: Any,
        metric: MetricName = "euclidean",
        **shape: int,
    ) -> None:
        """`dtype` and `metric` pick the instantiation; the rest is as for `Gpu.launch`."""
        unit = Unit(FAMILY_OF[name], np.dtype(dtype).name, self.tiling, metric)
        if self.verify:
            self.verify(self.gpu, unit)
        self.gpu.launch(self.gpu.kernel(unit, name), n_threads, *arguments, **shape)
