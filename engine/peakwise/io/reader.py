"""Opening a file as a table."""

from pathlib import Path

from peakwise.io.database import connect, explaining_errors
from peakwise.io.delimited import DelimitedTable
from peakwise.io.formats import format_of
from peakwise.io.npy import NpyTable
from peakwise.io.parquet import ParquetTable
from peakwise.io.table import Table


def open_table(path: Path, *, has_header: bool | None = None, n_threads: int | None = None) -> Table:
    """Read the column names, and no more. `has_header` settles a CSV file whose first row is in doubt."""
    file_format = format_of(path)
    if file_format.kind == "npy":
        return NpyTable(path)
    with explaining_errors(f"read {path}"):
        connection = connect(n_threads)
        if file_format.kind == "parquet":
            return ParquetTable(path, connection)
        return DelimitedTable(path, connection, file_format, has_header)
