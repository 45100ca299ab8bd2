"""NumPy's .npy files."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peakwise.io.errors import DataError
from peakwise.io.table import Matrix, Table, class_codes, numbered_names


class NpyTable(Table):
    """A 2-D array of numbers or of text; a 1-D array is one column."""

    def __init__(self, path: Path) -> None:
        try:
            # A map never unpickles, and checks the file's length against its header.
            array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
        except (ValueError, TokenError) as error:
            raise DataError(
                f"cannot read {path}: it is not a whole .npy file of numbers ({error})"
            ) from error
        self._is_text = array.dtype.kind in "SU"
        if array.dtype.kind not in "biufSU":
            raise _not_numbers(path, array.dtype)
        if array.ndim not in (1, 2):
            raise DataError(f"{path} has shape {array.shape}; it must be rows by columns")
        self._array = array[:, np.newaxis] if array.ndim == 1 else array
        super().__init__(path, numbered_names(self._array.shape[1]))

    @property
    def n_rows(self) -> int:
        return len(self._array)

    def _chunks(self, n_rows: int) -> Iterator[Table]:
        for start in range(0, self.n_rows, n_rows):
            chunk = copy.copy(self)
            chunk._array = self._array[start : start + n_rows]
            yield chunk

    def non_numeric(self, columns: Sequence[int]) -> dict[int, str]:
        return dict.fromkeys(columns, "text") if self._is_text else {}

    def numbers(self, columns: Sequence[int]) -> Matrix:
        if self._is_text:
            raise _not_numbers(self.path, self._array.dtype)
        is_whole = list(columns) == list(range(len(self.names)))
        array = self._array if is_whole else self._array[:, columns]
        dtype = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
        with np.errstate(over="ignore"):  # a long double that overflows is reported as infinite
            return np.array(array, dtype=dtype, order="C")

    def head(self, columns: Sequence[int], n_rows: int) -> Matrix:
        with np.errstate(over="ignore"):
            return self._array[:n_rows, columns].astype(np.float64)

    def classes(self, column: int) -> NDArray[np.intp]:
        values = self._array[:, column]
        return class_codes(values, np.strings.str_len(values) == 0 if self._is_text else np.isnan(values))

    def text_at(self, row: int, column: int) -> str:
        value = self._array[row, column]
        return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


@contextmanager
def appending(path: Path) -> Iterator[Callable[[NDArray[Any]], None]]:
    """Gives a function that adds to a new 1-D array. np.save can miss an error in writing its last bytes."""
    # NumPy pads a header so that the first length can grow in place.
    header: dict[str, Any] = {"descr": "<i8", "fortran_order": False, "shape": (0,)}

    def append(values: NDArray[Any]) -> None:
        if header["shape"] == (0,):
            header["descr"] = values.dtype.str
        file.write(values.astype(header["descr"], order="C", casting="safe", copy=False).data)
        header["shape"] = (header["shape"][0] + len(values),)

    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        yield append
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)


def _not_numbers(path: Path, dtype: np.dtype) -> DataError:
    return DataError(f"{path} holds values of type {dtype}; only real numbers can be clustered")
