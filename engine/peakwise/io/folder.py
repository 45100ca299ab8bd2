"""A folder of Parquet files, as Spark, Dask and DuckDB write one table."""

import re
from pathlib import Path

from peakwise.io.errors import UsageError


def parquet_files(folder: Path) -> list[Path]:
    """At any depth, in the order of their names, with part 2 before part 10.

    Names that start with a dot or an underscore are those of notes and unfinished work.
    """
    files = [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() == ".parquet"
        and file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise UsageError(f"the folder {folder} holds no .parquet file")
    return sorted(files, key=_with_numbers)


def _with_numbers(file: Path) -> tuple[list[int | str], Path]:
    pieces = re.split(r"(\d+)", file.as_posix())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], file
