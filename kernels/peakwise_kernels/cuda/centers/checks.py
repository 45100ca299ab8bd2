"""The known answers of `Partition`, for the self-check."""

import numpy as np

from ...backend import Array
from ..backend import CudaBackend
from ..catalog import Unit
from ..filter import build_filter
from ..known import Answers, Check, small_case
from ..points import pack
from .assignment import guess_centers


def _assign(backend: CudaBackend, X: Array, distances: Array) -> Answers:
    partition, chosen = backend.partition(backend.asarray(X), None), np.arange(140)
    for _ in range(2):
        yield "assign", partition.assign(X[chosen]), distances[:, chosen].argmin(axis=1)
        chosen[3] = 145


def _check_centers(backend: CudaBackend, unit: Unit) -> Answers:
    X, _, distances = small_case(unit, 3)
    yield from _assign(backend, X, distances)
    weights, squared = np.arange(len(X)) % 3.0, distances**2
    partition = backend.partition(backend.asarray(X), backend.asarray(weights))
    columns = np.column_stack([(X - partition.origin) * weights[:, None], weights, weights > 0])
    for first_count in (10, 20):
        labels = (np.arange(len(X)) >= first_count).astype(np.int32)
        yield "sums", partition.sums(backend.asarray(labels), 2)[0], np.eye(2)[labels].T @ columns
    yield "costs", partition.costs(X[:2], backend.asarray(labels)), squared[labels, np.arange(len(X))]
    seeding = partition.seeding(0)
    seeding.keep_best(np.arange(1, 5))
    least = (np.minimum(squared[0], squared[1:5]) @ weights).min()
    yield "seeding", np.array(seeding.potential), least / weights.sum()


def _check_filtered_centers(backend: CudaBackend, unit: Unit) -> Answers:
    X, _, distances = small_case(unit, 70)
    yield from _assign(backend, X, distances)
    # Wrong guesses would only slow `assign` down.
    xp, launch = backend.xp, backend.launch
    sketch = build_filter(launch, pack(xp, backend.asarray(X), xp.arange(len(X)))).sketch
    labels = xp.empty(len(X), np.int32)
    guess_centers(launch, X.dtype, sketch, sketch, len(X), labels)
    yield "guess_centers", labels, np.arange(len(X))


CHECKS: dict[str, Check] = {"centers": _check_centers, "filtered_centers": _check_filtered_centers}
