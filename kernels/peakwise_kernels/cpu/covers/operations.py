"""`Covers` on the CPU."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..backend import CpuBackend


class CpuCovers:
    def __init__(self, backend: "CpuBackend") -> None:
        self.backend, self.pool = backend, backend.pool
