"""Turns columns into the codes and numbers that kernels take, where the columns are."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from peakwise_kernels import Array, backend_at
from peakwise_kernels.categories import Codes, code_type
from peakwise_kernels.cpu.backend import CpuBackend

from ..frames.columns import CodedColumn, Columns
from ..frames.reading import read_categories, read_numbers
from ..frames.values import Value, find_codes, missing_code, plain_values
from ..memory import require_host_memory

Result = TypeVar("Result")

_ROWS_WORTH_THREADS = 1 << 15
_LARGEST_NUMBER = 1e140
_BYTES_PER_CATEGORY, _BYTES_PER_NUMBER, _BYTES_PER_ROW = 8, 24, 64


def slot_starts(categories: Sequence[list[Value]]) -> Array:
    """Each column has a slot for each value, one for missing values, and one for unseen ones."""
    return np.cumsum([0, *(missing_code(values) + 2 for values in categories)], dtype=np.int32)


class Encoder:
    def __init__(self, table: Columns, n_jobs: int | None) -> None:
        self.table, self._pool = table, CpuBackend(n_jobs).pool
        self.backend = backend_at(table.home)

    def require_memory(self, n_categorical: int, n_numeric: int) -> None:
        if self.table.home is None:
            row_bytes = _BYTES_PER_CATEGORY * n_categorical + _BYTES_PER_NUMBER * n_numeric + _BYTES_PER_ROW
            require_host_memory(row_bytes * self.table.n_rows, "Fit a sample, and predict the other rows.")

    def categories(self, columns: Sequence[int]) -> list[CodedColumn]:
        return self._each(lambda column: read_categories(self.backend.xp, self.table.items[column]), columns)

    def codes(self, coded: Sequence[CodedColumn], categories: Sequence[list[Value]]) -> Codes:
        starts = slot_starts(categories)
        columns = self.backend.xp.empty((len(coded), self.table.n_rows), code_type(starts))

        def fill(place: int) -> None:
            found, column = (
                find_codes(categories[place], plain_values(coded[place].values)),
                coded[place].codes,
            )
            is_same = found[:-1] == list(range(len(found) - 1)) and int(column.min()) >= 0
            lookup = self.backend.asarray(np.array(found, columns.dtype))
            columns[place] = column if is_same else lookup.take(column)

        self._each(fill, range(len(coded)))
        return Codes(columns, starts)

    def numbers(self, columns: Sequence[int]) -> Array:
        """A new float64 (columns, rows) array, with NaN for gaps."""
        xp = self.backend.xp
        numbers = xp.empty((len(columns), self.table.n_rows))

        def fill(place: int) -> None:
            name = self.table.describe(columns[place])
            try:
                numbers[place] = read_numbers(xp, self.table.items[columns[place]])
            except ValueError as error:
                raise ValueError(f"{name} must hold numbers: {error}") from error
            if (is_huge := xp.abs(numbers[place]) > _LARGEST_NUMBER).any():
                row = int(is_huge.argmax())
                raise ValueError(f"{name} has infinity, or a number too large to square, at row {row}.")

        self._each(fill, range(len(columns)))
        return numbers

    def _each(self, work: Callable[[int], Result], items: Sequence[int]) -> list[Result]:
        # A GPU is current on this thread only.
        if self.table.home is not None or self.table.n_rows < _ROWS_WORTH_THREADS:
            return list(map(work, items))
        results: list[Any] = [None] * len(items)

        def run(place: int, stop: int) -> None:
            results[place] = work(items[place])

        self._pool.run(run, len(items), 1)
        return results
