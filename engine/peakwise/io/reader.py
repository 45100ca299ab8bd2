"""Opening a file as a table."""

from pathlib import Path

from peakwise.io.csv.opening import open_csv
from peakwise.io.database import connect, explaining_errors
from peakwise.io.formats import FORMATS
from peakwise.io.json_lines import JsonLinesTable
from peakwise.io.npy import NpyTable
from peakwise.io.parquet import ParquetTable
from peakwise.io.read_options import ReadOptions, is_pipe
from peakwise.io.sources import format_of_source
from peakwise.io.table import Table


def open_table(
    path: Path,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    n_threads: int | None = None,
    once: bool = False,
) -> Table:
    """A folder or a pattern stands for Parquet files. A pipe, or "-" for standard input, brings CSV.

    A pipe is first copied to its end, unless `once` says that only the table's chunks are wanted, one time.
    """
    file_format = FORMATS[".csv"] if is_pipe(path) else format_of_source(path)
    if file_format.kind == "npy":
        return NpyTable(path)
    with explaining_errors(f"read {path}"):
        connection = connect(n_threads)
        if file_format.kind == "parquet":
            return ParquetTable(path, connection)
        if file_format.kind == "jsonl":
            return JsonLinesTable(path, connection, file_format)
        return open_csv(path, file_format, connection, options, once)
