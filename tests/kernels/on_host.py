import numpy as np

from peakwise_kernels import Cells, Cone, Graph, select_backend


class OnHost:
    """A backend that takes and returns NumPy arrays, whatever its device."""

    def __init__(self, device):
        self.backend = select_backend(device)

    def __getattr__(self, name):
        def call(*arguments, **options):
            result = getattr(self.backend, name)(*map(self.upload, arguments), **options)
            if name in ("build_index", "index_cells"):
                return result
            return (
                tuple(map(self.backend.to_host, result))
                if isinstance(result, tuple)
                else self.backend.to_host(result)
            )

        return call

    def upload(self, value):
        if isinstance(value, Graph | Cells | Cone):
            return type(value)(*map(self.upload, value))
        return self.backend.asarray(value) if isinstance(value, np.ndarray) else value
