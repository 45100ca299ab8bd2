"""What every opened file offers, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating[Any]]


class Table(ABC):
    """Rows and named columns. Columns go by position, because names may repeat or be empty.

    A column that holds a list of so many numbers in each row is a vector, such as an embedding. It is not
    numeric itself. Its components are: they are further columns v[0], v[1], ..., after those of the file.
    """

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self.path = path
        self.names = list(names)
        self.n_stored = len(names)  # the file's own columns
        self.vectors: dict[int, range] = {}  # the components of each
        self.notes: list[str] = []  # what the reader decided that the user should know
        self.first_row = 0  # of a chunk, in its file
        self.is_chunk = False
        self.allows_gaps = False  # whether features may be missing

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    def chunks(self, n_rows: int) -> Iterator["Table"]:
        """The table in pieces of at most about `n_rows` rows, none empty, in flat memory.

        Each is a table with the same columns, which can be read until the next is asked for.
        """
        first_row = 0
        for chunk in self._chunks(n_rows):
            chunk.first_row, chunk.is_chunk, chunk.notes = first_row, True, self.notes
            chunk.allows_gaps = self.allows_gaps
            yield chunk
            first_row += chunk.n_rows

    @abstractmethod
    def _chunks(self, n_rows: int) -> Iterator["Table"]: ...

    def add_vector(self, column: int, width: int) -> None:
        self.vectors[column] = range(len(self.names), len(self.names) + width)
        self.names += [f"{self.names[column]}[{place}]" for place in range(width)]

    def stored_column(self, column: int) -> int:
        """The vector that a component belongs to; any other column itself."""
        return next((vector for vector, components in self.vectors.items() if column in components), column)

    def unfolded(self, columns: Sequence[int]) -> list[int]:
        """With each vector's components in its place."""
        return [part for column in columns for part in self.vectors.get(column, [column])]

    def folded(self, columns: Sequence[int]) -> list[int]:
        """For messages: with a vector in place of its components, if they are all there."""
        present = set(columns)
        whole = {part: v for v, parts in self.vectors.items() if present.issuperset(parts) for part in parts}
        return list(dict.fromkeys(whole.get(column, column) for column in columns))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @abstractmethod
    def non_numeric(self, columns: Sequence[int]) -> dict[int, str]:
        """Those of `columns` that are not meant as numbers, each with what it holds."""

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> Matrix:
        """A row-major matrix of `columns`, with NaN for what is missing or not a number."""

    @abstractmethod
    def head(self, columns: Sequence[int], n_rows: int) -> Matrix:
        """The first rows of numeric columns, in float64."""

    @abstractmethod
    def classes(self, column: int) -> NDArray[np.intp]:
        """A code for each row, equal for equal values, and -1 where the value is missing."""

    @abstractmethod
    def text_at(self, row: int, column: int) -> str | None:
        """One value, for a message; None if it is missing."""

    def place_of(self, row: int) -> str:
        """Where a row is, for a message."""
        return f"{self.path}, {self.row_name(row)}"

    def row_name(self, row: int) -> str:
        return f"row {self.first_row + row + 1:,}"


def numbered_names(n_columns: int) -> list[str]:
    return [f"column{number}" for number in range(1, n_columns + 1)]


def class_codes(values: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.where(missing, -1, np.unique(values, return_inverse=True)[1])
