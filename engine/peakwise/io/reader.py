"""Opening a file as a table."""

from pathlib import Path

from peakwise.io.csv_layout import detect_layout, first_lines, open_bytes
from peakwise.io.database import connect, explaining_errors
from peakwise.io.delimited import DelimitedTable
from peakwise.io.formats import STANDARD_STREAM
from peakwise.io.json_lines import JsonLinesTable
from peakwise.io.npy import NpyTable
from peakwise.io.parquet import ParquetTable
from peakwise.io.piped import PipedTable
from peakwise.io.read_options import ReadOptions
from peakwise.io.sources import format_of_source
from peakwise.io.table import Table


def open_table(
    path: Path,
    options: ReadOptions | None = None,
    *,
    has_header: bool | None = None,
    n_threads: int | None = None,
    once: bool = False,
) -> Table:
    """Read the column names, and no more. `has_header` settles a CSV file whose first row is in doubt.

    A folder holds Parquet files. "-" is CSV on standard input, which can only be read in chunks, and once.
    """
    has_header = options.header if options else has_header
    is_piped = path == STANDARD_STREAM
    file_format = format_of_source(path)
    if file_format.kind == "npy":
        return NpyTable(path)
    with explaining_errors(f"read {PipedTable.NAME if is_piped else path}"):
        connection = connect(n_threads)
        if file_format.kind == "parquet":
            return ParquetTable(path, connection)
        if file_format.kind == "jsonl":
            return JsonLinesTable(path, connection, file_format)
        if is_piped:
            table: DelimitedTable = PipedTable(connection, has_header)
        else:
            layout = detect_layout(
                path, first_lines(path, open_bytes(path, file_format)), file_format, has_header
            )
            table = DelimitedTable(path, connection, file_format, layout)
    if has_header is None and not table.layout.has_header:
        table.note("the first row holds numbers, so it is read as data (--header reads names)")
    return table
