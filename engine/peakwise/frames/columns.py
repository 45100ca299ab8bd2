"""Takes a table apart into columns, whichever library it comes from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, gpu_of
from peakwise_kernels.backend import MAX_ROWS

_BYTES_PER_BLOCK = 1 << 18


@dataclass(frozen=True)
class CodedColumn:
    """A column that is coded already: row i holds `values[codes[i]]`, or is missing where its code is -1."""

    codes: Array
    values: Sequence[Any] | Array

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "CodedColumn":
        return CodedColumn(self.codes[rows], self.values)


@dataclass(frozen=True)
class Columns:
    """Each is a NumPy or CuPy array, a `CodedColumn`, or a narwhals series."""

    items: Sequence[Any]
    names: list[str] | None  # unless some name is no string
    home: int | None = None  # the GPU that they are on

    def __len__(self) -> int:
        return self.n_rows

    @property
    def n_rows(self) -> int:
        return len(self.items[0])

    def find(self, names: Sequence[str]) -> list[int]:
        """Where the columns are that a model was fitted on."""
        places = {name: place for place, name in enumerate(self.names or ())}
        if lacking := [repr(name) for name in names if name not in places]:
            raise ValueError(f"X lacks columns that the model was fitted on: {', '.join(lacking)}.")
        return [places[name] for name in names]

    def describe(self, column: int) -> str:
        return f"Column {self.names[column]!r}" if self.names else f"Column {column}"


def split_columns(X: Any) -> Columns:
    """An array on a GPU must be CuPy's."""
    if isinstance(X, Columns):
        return X
    if sparse.issparse(X):
        raise TypeError("A sparse matrix does not hold categories. Pass a dense table.")
    if isinstance(X, Mapping):
        table = Columns([_one_column(name, column) for name, column in X.items()], _names(list(X)))
    elif hasattr(X, "columns"):
        import narwhals

        frame = narwhals.from_native(X, eager_only=True)
        table = Columns(list(frame.iter_columns()), _names(frame.columns))
    else:
        return _split_array(X)
    lengths = sorted({len(column) for column in table.items})
    if len(lengths) > 1:
        raise ValueError(f"The columns of X have from {lengths[0]:,} to {lengths[-1]:,} rows.")
    _check_shape((sum(lengths), len(table.items)))
    return table


def _names(names: list[Any]) -> list[str] | None:
    return list(map(str, names)) if all(isinstance(name, str) for name in names) else None


def _as_array(values: Any) -> Array:
    """NumPy would turn a list's numbers into text beside one string."""
    return np.array(values, object) if isinstance(values, list | tuple) else np.asanyarray(values)


def _one_column(name: object, column: Any) -> Any:
    if not isinstance(column, CodedColumn):
        if (column := _as_array(column)).ndim != 1:
            raise ValueError(f"Column {name!r} must have one dimension, not the shape {column.shape}.")
        return column
    codes, values = np.ma.filled(column.codes, -1), _as_array(column.values)
    is_valid = codes.ndim == values.ndim == 1 and codes.dtype.kind in "iu"
    if not is_valid or (len(codes) and not -1 <= int(codes.min()) <= int(codes.max()) < len(values)):
        raise ValueError(
            f"The codes of column {name!r} must be a list of integers from -1 to {len(values) - 1}."
        )
    return CodedColumn(codes, values)


def _split_array(X: Any) -> Columns:
    home = gpu_of(X)
    if home is None:
        X = np.asarray(X) if isinstance(X, np.matrix) else _as_array(X)
    if X.ndim != 2:
        raise ValueError(
            f"X must be a table whose rows are equally long, not of shape {X.shape}. "
            "Reshape your data with X.reshape(-1, 1) if it is one column."
        )
    _check_shape(X.shape)
    if home is not None:
        by_column = X.T.astype(X.dtype, order="C", copy=False)
    else:
        by_column = X.T if X.flags.f_contiguous or np.ma.isMaskedArray(X) else _transposed(X)
    return Columns([by_column[column] for column in range(X.shape[1])], None, home)


def _transposed(X: Array) -> Array:
    """In blocks that fit the cache, and as bytes where that loses nothing."""
    fits_bytes = X.dtype.kind in "iu" and 0 <= int(np.bitwise_or.reduce(X, axis=None)) < 256
    by_column = np.empty(X.shape[::-1], np.uint8 if fits_bytes else X.dtype)
    step = max(_BYTES_PER_BLOCK // max(X[0].nbytes, 1), 64)
    for start in range(0, len(X), step):
        by_column[:, start : start + step] = X[start : start + step].T
    return by_column


def _check_shape(shape: tuple[int, ...]) -> None:
    for length, noun in zip(shape[::-1], ("feature", "sample"), strict=True):
        if not length:
            raise ValueError(f"X has 0 {noun}(s) (shape={shape}) while a minimum of 1 is required.")
    if shape[0] > MAX_ROWS:
        raise ValueError(f"X has {shape[0]:,} rows; the limit is {MAX_ROWS:,}.")
