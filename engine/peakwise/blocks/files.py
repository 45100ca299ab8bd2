"""The rows of a file or of a folder of Parquet files, whatever their size."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from peakwise_kernels import Array, spill
from peakwise_kernels.residence import room_on

from ..io.columns import choose_columns, find_column
from ..io.delimited import DelimitedTable
from ..io.features import feature_chunks, read_features
from ..io.npy import NpyTable
from ..io.reader import open_table
from ..io.table import Matrix, Table
from ..validation import fits_host, is_ready

_READ_BYTES = 32  # for each value: DuckDB's copy, NumPy's columns, and the rows made of them
_CHUNK_SHARE, _LARGEST_CHUNK = 1 / 4, 1 << 28
_GZIP_RATIO = 30


def open_rows(
    path: str | PathLike[str], names: Sequence[str] | None, n_jobs: int | None
) -> tuple[Table, list[int]]:
    """The table, and the columns with these names. Without names, those that a command would choose."""
    if not (path := Path(path)).exists():
        raise FileNotFoundError(f"X names {path}, but there is no such file or folder.")
    table = open_table(path, n_threads=n_jobs if n_jobs and n_jobs > 0 else None)
    if names is None or isinstance(table, NpyTable):
        return table, choose_columns(table).used
    return table, [find_column(table, name) for name in names]


def names_of(table: Table, columns: Sequence[int]) -> list[str] | None:
    return None if isinstance(table, NpyTable) else [table.names[column] for column in columns]


def is_surely_small(table: Table, value_bytes: int = _READ_BYTES) -> bool:
    """Counting the rows of a CSV file takes a pass over it, but a value takes at least two characters."""
    if not isinstance(table, DelimitedTable):
        return False
    return fits_host(
        table.path.stat().st_size
        / 2
        * value_bytes
        * (_GZIP_RATIO if table.path.suffix.lower() == ".gz" else 1)
    )


def can_read_whole(table: Table, n_columns: int) -> bool:
    value_bytes = _READ_BYTES // 2 if isinstance(table, NpyTable) else _READ_BYTES
    return is_surely_small(table) or fits_host(table.n_rows * n_columns * value_bytes)


def rows_per_chunk(n_columns: int, row_bytes: float = 0) -> int:
    return 1 + int(min(room_on("cpu") * _CHUNK_SHARE, _LARGEST_CHUNK) / (n_columns * _READ_BYTES + row_bytes))


def read_blocks(
    table: Table, columns: Sequence[int], row_bytes: float = 0, read: Callable[..., Any] | None = None
) -> Iterator[Any]:
    """Small enough to leave room for work that takes so many bytes a row. By default they are numbers."""
    n_rows = rows_per_chunk(len(columns), row_bytes)
    if read is not None:
        return (read(chunk, columns) for chunk in table.chunks(n_rows))
    return (X for _, X in feature_chunks(table, columns, n_rows))


def read_rows(table: Table, columns: Sequence[int]) -> Matrix:
    """In memory if they fit. Else a map: of the file itself if kernels can read it, or of a copy."""
    if can_read_whole(table, len(columns)):
        return read_features(table, columns)
    if isinstance(table, NpyTable) and list(columns) == list(range(len(table.names))):
        mapped: Matrix = np.asarray(np.load(table.path, mmap_mode="r")).reshape(table.n_rows, -1)
        if is_ready(mapped):
            return mapped
    rows: Matrix = spill.join(read_blocks(table, columns))
    return rows


def bytes_held(rows: Array) -> int:
    """The memory that an array which was read takes: none, if it is a map."""
    return int(rows.nbytes) if rows.flags.owndata else 0
