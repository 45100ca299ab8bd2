"""Cluster labels that were written earlier, by Peakwise or by anything else."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from peakwise.io.columns import earlier_labels, find_column
from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.npy import NpyTable
from peakwise.io.table import Table


class GivenLabels(NamedTuple):
    name: str
    column: int | None  # None if they came from a file of their own
    labels: NDArray[np.intp]  # codes from 0, and -1 for noise


def read_labels(table: Table, name: str | None) -> GivenLabels:
    """`name` is a column or a .npy file; by default, the last column of earlier labels."""
    if name is not None and name.lower().endswith(".npy") and name not in table.names:
        return GivenLabels(name, None, _read_file(table, Path(name)))
    columns = earlier_labels(table) if name is None else [find_column(table, name)]
    if not columns:
        raise UsageError(f"{table.path} has no column called cluster; say where the labels are with --labels")
    return GivenLabels(table.names[columns[-1]].strip(), columns[-1], _read_column(table, columns[-1]))


def _read_file(table: Table, path: Path) -> NDArray[np.intp]:
    if not path.is_file():
        raise UsageError(f"there is no file {path}")
    if len((file := NpyTable(path)).names) != 1:
        raise DataError(f"{path} has {len(file.names)} columns; labels are one")
    labels, n_rows = _read_column(file, 0), table.n_rows
    if len(labels) != n_rows:
        raise DataError(f"{path} has {len(labels):,} labels, but {table.path} has {n_rows:,} rows")
    return labels


def _read_column(table: Table, column: int) -> NDArray[np.intp]:
    codes = table.classes(column)
    if len(missing := np.flatnonzero(codes < 0)):
        place = f"{table.place_of(int(missing[0]))}, column {quoted(table.names[column])}"
        raise DataError(f"{place}: the label is missing. Mark noise with -1")
    if len(codes) == 0:
        raise DataError(f"{table.path} has no rows")
    return np.where(table.numbers([column])[:, 0] == -1, -1, codes)
