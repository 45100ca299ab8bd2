"""The known answers of `Fields`, for the self-check."""

import numpy as np

from ...backend import Route
from ...fields import NO_LABEL
from ..backend import CudaBackend
from ..catalog import Unit
from ..known import Answers, Check, small_case

_ROUTES: tuple[Route, ...] = ("kdtree", "tiles")


def _check_fields(backend: CudaBackend, unit: Unit) -> Answers:
    X, metric, distances = small_case(unit, 2)
    radii, values, rows = np.array([0.07, 0.11, 0.11]), np.arange(len(X)) % 7.0, backend.xp.arange(len(X))
    for route in _ROUTES:
        index = backend.build_index(backend.asarray(X), route, metric)
        order = backend.to_host(index.order)
        near, labels = distances[order][:, order], np.arange(len(X)) // 64
        terms = np.exp(-((near / radii[:, None, None]) ** 2))
        yield (
            "potentials",
            backend.fields.potentials(index, backend.asarray(values + 1), radii),
            terms @ (values + 1),
        )
        found, highest = backend.fields.highest_per_label(
            index,
            backend.asarray(labels),
            backend.asarray(values),
            radii,
            rows,
            backend.xp.full(len(X), -1),
            1,
        )
        counts = (near <= np.minimum.outer(radii[labels], radii[labels])) & (labels < labels[:, None])
        lowest = np.where(counts, labels, NO_LABEL).min(axis=1)
        yield "highest_per_label", found[0], lowest
        best = np.where(counts & (labels == lowest[:, None]), values, -np.inf).max(axis=1)
        yield "highest_per_label", highest[0], best


CHECKS: dict[str, Check] = {"fields": _check_fields}
