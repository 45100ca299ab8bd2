"""The known answers of `Categories`, for the self-check."""

import numpy as np

from ...backend import Array
from ...categories import Codes, Neighborhood, Scoring
from ..backend import CudaBackend
from ..catalog import Unit
from ..known import Answers, Check

_N_ROWS, _N_COLUMNS, _N_CODES, _N_PATTERNS = 70, 5, 3, 4


def _check_categories(backend: CudaBackend, unit: Unit) -> Answers:
    rows = np.random.default_rng(0).integers(_N_CODES, size=(_N_ROWS, _N_COLUMNS))
    for dtype in (np.uint8, np.int32):
        yield from _check_rows(backend, rows.astype(dtype))


def _check_rows(backend: CudaBackend, rows: Array) -> Answers:
    """Every sum is whole, and so exact."""
    kernels, upload, patterns = backend.categories, backend.asarray, rows[:_N_PATTERNS]
    codes = Codes(upload(rows.T), _N_CODES * np.arange(_N_COLUMNS + 1, dtype=np.int32))
    slots = np.eye(_N_CODES)[rows].reshape(_N_ROWS, -1)
    matches = slots @ slots.T
    near = matches[:, :_N_PATTERNS]

    labels, mismatches = kernels.nearest_modes(codes, patterns)
    yield "nearest_modes", labels, near.argmax(axis=1)
    yield "nearest_modes", mismatches, _N_COLUMNS - near.max(axis=1)
    counts = slots.T @ np.eye(_N_PATTERNS)[near.argmax(axis=1)]
    yield "tally", kernels.tally(codes, labels, _N_PATTERNS), counts
    yield "row_sums", kernels.row_sums(codes, counts[:, 0]), slots @ counts[:, 0]
    marks = kernels.mark_sums(codes, slots[:_N_PATTERNS].T, 2.0)[None]
    yield "mark_sums", kernels.tally_marks(codes, marks, _N_PATTERNS), slots.T @ (near >= 2)
    scoring = Scoring(counts, -counts[0], -np.inf)
    yield "best_clusters", kernels.best_clusters(codes, scoring), (slots @ counts - counts[0]).argmax(axis=1)

    numbers = np.arange(_N_ROWS)[:, None] % 7.0
    costs = 2 * (_N_COLUMNS - near) + (numbers - numbers[:_N_PATTERNS].T) ** 2
    found = kernels.nearest_prototypes(codes, patterns, upload(numbers.T), numbers[:_N_PATTERNS], 2.0)
    yield "nearest_prototypes", found[1], costs.min(axis=1)

    sizes, is_neighbor = np.zeros(_N_ROWS, np.int32), matches >= 3
    neighborhood = Neighborhood(rows, sizes, np.array([3], np.int32))
    others = is_neighbor - np.eye(_N_ROWS)
    yield "links", kernels.links(codes, neighborhood), (others @ others)[np.triu_indices(_N_ROWS, 1)]
    halves = np.array([0, _N_ROWS // 2, _N_ROWS], np.int32)
    found = kernels.most_neighbors(codes, upload(sizes), neighborhood, halves, np.ones(2))
    yield "most_neighbors", found, is_neighbor.reshape(_N_ROWS, 2, -1).sum(axis=2).argmax(axis=1)


CHECKS: dict[str, Check] = {"categories": _check_categories}
