"""`Categories` on a GPU."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...backend import Array
from ...categories import Codes, Neighborhood, Scoring

if TYPE_CHECKING:
    from ..backend import CudaBackend

# Each block of a tally adds its own table to the result, so there are no more than fill the card.
_BLOCK, _BLOCKS_PER_MULTIPROCESSOR = 256, 4


class CudaCategories:
    def __init__(self, backend: "CudaBackend") -> None:
        self.launch, self.xp = backend.launch, backend.xp

    def tally(self, codes: Codes, labels: Array, n_labels: int, previous: Array | None = None) -> Array:
        return self._tally(codes, n_labels, labels, previous, None)

    def tally_marks(self, codes: Codes, marks: Array, n_labels: int) -> Array:
        return self._tally(codes, n_labels, None, None, marks)

    def row_sums(self, codes: Codes, values: Array) -> Array:
        sums = self.xp.empty(codes.n_rows)
        self._run("row_sums", codes, self._upload(values.astype(np.float64)), sums)
        return sums

    def mark_sums(self, codes: Codes, table: Array, least: float) -> Array:
        marks = self.xp.empty(codes.n_rows, np.uint32)
        self._run("mark_sums", codes, self._upload(table), table.shape[1], least, marks)
        return marks

    def best_clusters(
        self, codes: Codes, scoring: Scoring, *, own: Array | None = None, marks: Array | None = None
    ) -> Array:
        labels, (table, bias) = self.xp.empty(codes.n_rows, np.int32), map(self._upload, scoring[:2])
        self._run("best_clusters", codes, (table, bias, len(bias), *scoring[2:]), own, marks, labels)
        return labels

    def nearest_modes(self, codes: Codes, modes: Array) -> tuple[Array, Array]:
        found = self.xp.empty(codes.n_rows, np.int32), self.xp.empty(codes.n_rows, np.int32)
        self._run("nearest_modes", codes, self._upload(modes), len(modes), (None, None, 0), 1, *found)
        return found

    def nearest_prototypes(
        self, codes: Codes, modes: Array, numbers: Array, means: Array, gamma: float
    ) -> tuple[Array, Array]:
        found = self.xp.empty(codes.n_rows, np.int32), self.xp.empty(codes.n_rows)
        centers = self._upload(modes), len(modes), (numbers, self._upload(means), len(numbers))
        self._run("nearest_prototypes", codes, *centers, gamma, *found)
        return found

    def links(self, codes: Codes, neighborhood: Neighborhood) -> Array:
        n_rows, rule = codes.n_rows, tuple(map(self._upload, neighborhood))
        adjacency = self.xp.empty((-(-n_rows // 32), n_rows), np.uint32)
        links = self.xp.empty(n_rows * (n_rows - 1) // 2)
        self._run("mark_neighbors", codes, rule, adjacency, n_threads=adjacency.size)
        self.launch("count_links", np.float64, n_rows * (n_rows - 1), adjacency, n_rows, links)
        return links.get()

    def most_neighbors(
        self, codes: Codes, sizes: Array, neighborhood: Neighborhood, bounds: Array, divisors: Array
    ) -> Array:
        labels, rule = self.xp.empty(codes.n_rows, np.int32), tuple(map(self._upload, neighborhood))
        clusters = self._upload(bounds), self._upload(divisors), len(divisors)
        self._run("most_neighbors", codes, sizes, rule, *clusters, labels)
        return labels

    def _tally(self, codes: Codes, n_labels: int, *labelling: Array | None) -> Array:
        counts = self.xp.zeros((codes.n_slots, n_labels), np.int32)
        n_blocks = _BLOCKS_PER_MULTIPROCESSOR * self.launch.gpu.n_multiprocessors
        n_threads = _BLOCK * min(n_blocks, -(-codes.n_rows // _BLOCK))
        self._run("tally", codes, *labelling, n_labels, n_threads, counts, n_threads=n_threads)
        return counts.get()

    def _run(self, kernel: str, codes: Codes, *arguments: Any, n_threads: int | None = None) -> None:
        name = f"{kernel} of {codes.columns.dtype.name} codes"
        rows = codes.columns, self._upload(codes.starts), *codes.columns.shape
        self.launch(name, np.float64, n_threads or codes.n_rows, rows, *arguments, block=_BLOCK)

    def _upload(self, array: Array) -> Array:
        return self.xp.asarray(array, order="C")
