"""Lets X be a path. DuckDB is imported only once it is."""

import warnings
from collections.abc import Sequence
from os import PathLike
from typing import Any


def load_rows(
    X: Any, names: Sequence[str] | None, n_jobs: int | None
) -> tuple[Any, Sequence[str] | None, int]:
    """If X is a path: its rows, their columns' names, and the memory that they take."""
    if not isinstance(X, str | PathLike):
        return X, None, 0
    from . import files

    table, columns = files.open_rows(X, names, n_jobs)
    rows = files.read_rows(table, columns)
    for note in table.notes:
        warnings.warn(f"{table.path}: {note}", UserWarning, stacklevel=2)
    return rows, files.names_of(table, columns), files.bytes_held(table, rows)
