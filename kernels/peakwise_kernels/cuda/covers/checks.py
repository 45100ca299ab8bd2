"""The known answers of `Covers`, for the self-check."""

import numpy as np

from ..backend import CudaBackend
from ..catalog import Unit
from ..known import Answers, Check, small_case


def _check_covers(backend: CudaBackend, unit: Unit) -> Answers:
    X, _, distances = small_case(unit, 2)
    # No distance is close to a limit. The last ones take in whole nodes.
    points, limits = backend.asarray(X), (np.arange(len(X)) + 0.5) / 32**2
    counts = backend.covers.count_within(
        backend.build_index(points, "kdtree"), points, backend.asarray(limits)
    )
    yield "count_within", counts, (distances**2 <= limits[:, None]).sum(axis=1)


CHECKS: dict[str, Check] = {"covers": _check_covers}
