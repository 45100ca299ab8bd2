"""Columns of classes and labels, of tables of any size."""

from pathlib import Path

import numpy as np

from peakwise_kernels import Array, spill

from ..io.errors import DataError
from ..io.labels import GivenLabels, read_labels
from ..io.npy import NpyTable
from ..io.sql_table import SqlTable
from ..io.table import Table
from .files import can_read_whole, rows_per_chunk

_WIDTH = 4  # a label takes as much to read as so many numbers


def read_classes(table: Table, column: int) -> Array:
    """As `Table.classes`."""
    if can_read_whole(table, _WIDTH):
        return table.classes(column)
    known: dict[object, int] = {}
    chunks = table.chunks(rows_per_chunk(_WIDTH))
    return spill.join(_recode(chunk, column, chunk.classes(column), known) for chunk in chunks)


def read_any_labels(table: Table, name: str | None) -> GivenLabels:
    """As `read_labels`."""
    if can_read_whole(table, _WIDTH):
        return read_labels(table, name)
    if name and name.lower().endswith(".npy") and name not in table.names and Path(name).is_file():
        file = NpyTable(Path(name))
        if (file.n_rows, len(file.names)) != (table.n_rows, 1):
            shape = f"{file.n_rows:,} rows of {len(file.names)}"
            raise DataError(f"{name} has {shape}, but {table.path} needs {table.n_rows:,} rows of one label")
        return GivenLabels(name, None, read_any_labels(file, file.names[0]).labels)
    known: dict[object, int] = {}
    given = read_labels(next(table.chunks(1)), name)
    column, chunks = given.column or 0, table.chunks(rows_per_chunk(_WIDTH))
    return given._replace(
        labels=spill.join(_recode(chunk, column, read_labels(chunk, name).labels, known) for chunk in chunks)
    )


def _recode(chunk: Table, column: int, codes: Array, known: dict[object, int]) -> Array:
    """A chunk's own codes as those of the whole table, which `known` collects. -1 stays."""
    if isinstance(chunk, SqlTable):
        values = chunk.fetch_arrays([f"hash(trim(c{column}::VARCHAR))"])[0]
    else:
        values = chunk.numbers([column])[:, 0]
    present, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    pairs = zip(present.tolist(), values[firsts].tolist(), strict=True)
    return np.array(
        [-1 if code < 0 else known.setdefault(value, len(known)) for code, value in pairs], np.int32
    )[places]
