"""The rows of a file or of several Parquet files, whatever their size."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from peakwise_kernels import Array, spill
from peakwise_kernels.residence import room_on

from ..io.columns import choose_columns, find_column
from ..io.csv.table import DelimitedTable
from ..io.errors import DataError
from ..io.features import feature_chunks, read_features
from ..io.npy import NpyTable
from ..io.parquet import ParquetTable
from ..io.reader import open_table
from ..io.sources import is_pattern
from ..io.table import Table
from ..memory import fits_host
from ..unchecked import is_ready

_READ_BYTES = 32  # for each value: DuckDB's copy, NumPy's columns, and the rows made of them
_CHUNK_SHARE, _LARGEST_CHUNK = 1 / 8, 1 << 26
_COLUMN_BUFFERS = 6 << 20  # what DuckDB holds for each column that it copies
# DuckDB holds pages of each column that it reads, and decodes a row group from its start for each chunk.
# So chunks of Parquet are long, and in little memory they are read a few columns at a time.
_NARROWEST_STRIP, _LONGEST_CHUNK_ROWS, _LARGEST_LONG_CHUNK = 8, 1 << 20, 1 << 30
_WORTH_JOINING = 4  # chunks


def open_rows(
    path: str | PathLike[str], names: Sequence[str] | None, n_jobs: int | None
) -> tuple[Table, list[int]]:
    """The table, and the columns with these names. Without names, those that a command would choose."""
    if not (path := Path(path)).exists() and not is_pattern(path):
        raise FileNotFoundError(f"X names {path}, but there is no such file or folder.")
    table = open_table(path, n_threads=n_jobs if n_jobs and n_jobs > 0 else None)
    if names is None or isinstance(table, NpyTable):
        return table, choose_columns(table).used
    return table, [find_column(table, name) for name in names]


def names_of(table: Table, columns: Sequence[int]) -> list[str] | None:
    return None if isinstance(table, NpyTable) else [table.names[column] for column in columns]


def is_surely_small(table: Table, value_bytes: int = _READ_BYTES) -> bool:
    """Counting the rows of a CSV file takes a pass over it, but a value takes at least two characters."""
    return isinstance(table, DelimitedTable) and fits_host(table.n_bytes / 2 * value_bytes)


def can_read_whole(table: Table, n_columns: int) -> bool:
    value_bytes = _READ_BYTES // 2 if isinstance(table, NpyTable) else _READ_BYTES
    return is_surely_small(table) or fits_host(table.n_rows * n_columns * value_bytes)


def can_copy_whole(table: Table, n_results: int) -> bool:
    """With new columns, which DuckDB holds whole. That is several times quicker than in chunks."""
    n_columns = len(table.names)
    return can_read_whole(table, n_columns) or fits_host(
        table.n_rows * n_results * _READ_BYTES + n_columns * _COLUMN_BUFFERS
    )


def rows_per_chunk(n_columns: int, row_bytes: float = 0) -> int:
    return 1 + int(_chunk_bytes() / (n_columns * _READ_BYTES + row_bytes))


def _chunk_bytes() -> float:
    return min(room_on("cpu") * _CHUNK_SHARE, _LARGEST_CHUNK)


def read_blocks(
    table: Table, columns: Sequence[int], row_bytes: float = 0, read: Callable[..., Any] | None = None
) -> Iterator[Any]:
    """Small enough to leave room for work that takes so many bytes a row. By default they are numbers."""
    # A chunk of text holds every column.
    n_rows = rows_per_chunk(
        len(columns if isinstance(table, ParquetTable | NpyTable) else table.names), row_bytes
    )
    if read is not None:
        return (read(chunk, columns) for chunk in table.chunks(n_rows))
    return (X for _, X in read_chunks(table, columns, n_rows))


def read_chunks(table: Table, columns: Sequence[int], n_rows: int) -> Iterator[tuple[Table, Array]]:
    """As `feature_chunks`, but Parquet is read many short chunks at a time."""
    n_together = max(1, _long_chunk_rows(table, columns) // n_rows)
    is_one_strip = len(_strips(table, columns)) == 1
    if not isinstance(table, ParquetTable) or (
        is_one_strip and (n_together < _WORTH_JOINING or table.vectors)
    ):
        yield from feature_chunks(table, columns, n_rows)
        return
    _require_rows(table)
    short_chunks = table.chunks(n_rows)
    for chunk in table.chunks(n_rows * n_together):
        rows = _fill(_matrix(chunk, columns, table.dtype_of(columns)), chunk, columns)
        for start in range(0, len(rows), n_rows):
            yield next(short_chunks), rows[start : start + n_rows].copy()  # a view would keep all of them
        del rows


def read_rows(table: Table, columns: Sequence[int]) -> Array:
    """In memory if they fit. Else a map: of the file itself if kernels can read it, or of a copy."""
    if can_read_whole(table, len(columns)):
        return read_features(table, columns)
    if isinstance(table, NpyTable) and list(columns) == list(range(len(table.names))):
        mapped = np.asarray(np.load(table.path, mmap_mode="r")).reshape(table.n_rows, -1)
        if is_ready(mapped):
            return mapped
    if not isinstance(table, ParquetTable):
        return spill.join(read_blocks(table, columns))
    _require_rows(table)
    rows = _matrix(table, columns, table.dtype_of(columns))
    for chunk in table.chunks(_long_chunk_rows(table, columns)):
        _fill(rows[chunk.first_row : chunk.first_row + chunk.n_rows], chunk, columns)
    return rows


def _require_rows(table: Table) -> None:
    if not table.n_rows:
        raise DataError(f"{table.path} has no rows")


def _strips(table: Table, columns: Sequence[int]) -> list[slice]:
    """Places among `columns` that are read together: a few columns, or one vector."""
    width = int(min(max(room_on("cpu") * _CHUNK_SHARE / _COLUMN_BUFFERS, _NARROWEST_STRIP), len(columns)))

    def strip_of(place: int) -> int:
        return table.stored_column(columns[place]) if columns[place] >= table.n_stored else ~(place // width)

    strips = [list(places) for _, places in groupby(range(len(columns)), strip_of)]
    return [slice(places[0], places[-1] + 1) for places in strips]


def _long_chunk_rows(table: Table, columns: Sequence[int]) -> int:
    width = max(strip.stop - strip.start for strip in _strips(table, columns))
    fitting = min(room_on("cpu") * _CHUNK_SHARE, _LARGEST_LONG_CHUNK) / (width * _READ_BYTES)
    return 1 + int(min(fitting, _LONGEST_CHUNK_ROWS))


def _matrix(table: Table, columns: Sequence[int], dtype: Any) -> Array:
    with spill.spilling(room_on("cpu") / 4):
        return spill.zeros((table.n_rows, len(columns)), dtype)


def _fill(rows: Array, chunk: Table, columns: Sequence[int]) -> Array:
    for strip in _strips(chunk, columns):
        rows[:, strip] = read_features(chunk, columns[strip])
    return rows


def bytes_held(table: Table, array: Array) -> int:
    """What reading this array has left in memory. The C library keeps much of what chunks have freed."""
    return int(
        array.nbytes if array.flags.owndata else 0 if isinstance(table, NpyTable) else 2 * _chunk_bytes()
    )
