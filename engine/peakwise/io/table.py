"""What every opened file offers, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating[Any]]


class Table(ABC):
    """Rows and named columns. Columns go by position, because names may repeat or be empty."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self.path = path
        self.names = list(names)
        self.notes: list[str] = []  # what the reader decided that the user should know

    @abstractmethod
    def non_numeric(self, columns: Sequence[int]) -> dict[int, str]:
        """Those of `columns` that are not meant as numbers, each with what it holds."""

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> Matrix:
        """A row-major matrix of `columns`, with NaN for what is missing or not a number."""

    @abstractmethod
    def classes(self, column: int) -> NDArray[np.intp]:
        """A code for each row, equal for equal values, and -1 where the value is missing."""

    @abstractmethod
    def text_at(self, row: int, column: int) -> str | None:
        """One value, for a message; None if it is missing."""

    def is_padding_from(self, row: int) -> bool:
        """Whether the rows from `row` on are only the empty ones that a spreadsheet leaves."""
        return False


def numbered_names(n_columns: int) -> list[str]:
    return [f"column{number}" for number in range(1, n_columns + 1)]


def class_codes(values: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.where(missing, -1, np.unique(values, return_inverse=True)[1])
