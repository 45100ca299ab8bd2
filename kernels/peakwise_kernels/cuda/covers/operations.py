"""`Covers` on a GPU."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..backend import CudaBackend


class CudaCovers:
    def __init__(self, backend: "CudaBackend") -> None:
        self.backend, self.launch, self.xp = backend, backend.launch, backend.xp
