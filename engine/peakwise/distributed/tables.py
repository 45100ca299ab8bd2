"""A table in a file that the client and all workers can reach."""

import itertools
import math
from pathlib import Path
from typing import Any, NamedTuple

from peakwise_kernels import Array

from ..io.errors import DataError, UsageError
from ..io.features import read_features
from ..io.folder import parquet_files
from ..io.npy import NpyTable
from ..io.parquet import ParquetTable
from ..io.reader import open_table
from ..io.table import Table
from ..io.writer import LabelWriter
from .held import adopt, fetch, join_blocks, keep_all, task
from .spread import field, find_threads

_FEWEST_ROWS, _MOST_VALUES = 1 << 16, 1 << 24  # in a block


class _File(NamedTuple):
    path: Path
    version: list[tuple[int, int]]
    columns: list[int]
    block_rows: int

    def open(self) -> Table:
        self.check_unchanged()
        return open_table(self.path, n_threads=1)

    def check_unchanged(self) -> None:
        if not self.path.exists() or _version(self.path) != self.version:
            raise DataError(
                f"{self.path} has changed, or a worker does not see the file that this machine does"
            )


class SharedTable:
    """`rows` has the chosen columns, as a Dask array. The client reads none of them."""

    def __init__(self, table: Table, columns: list[int]) -> None:
        if not table.n_rows:
            raise DataError(f"{table.path} has no rows")
        even = max(_FEWEST_ROWS, math.ceil(table.n_rows / len(find_threads())))
        path, block_rows = table.path.resolve(), min(even, math.ceil(_MOST_VALUES / len(table.names)))
        self._file = _File(path, _version(path), columns, block_rows)
        sizes = [chunk.n_rows for chunk in table.chunks(block_rows)]
        blocks = keep_all([task(_read, file=self._file, number=number) for number in range(len(sizes))])
        self.rows = join_blocks(blocks, sizes, fetch(task(field, blocks[0], name="dtype")), (len(columns),))

    def write(self, labels: Any, output: Path, label_name: str | None) -> None:
        """One worker gathers the labels and streams the rows. The file appears whole or not at all."""
        blocks = adopt(labels.to_delayed())
        fetch(task(_write, blocks, file=self._file, output=output.absolute(), label_name=label_name))


def require_splittable(table: Table) -> None:
    if not isinstance(table, ParquetTable | NpyTable):
        raise UsageError(
            "--scheduler reads Parquet and .npy files, in which a worker can go straight to its rows"
        )


def _version(path: Path) -> list[tuple[int, int]]:
    files = parquet_files(path) if path.is_dir() else [path]
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]


def _read(file: _File, number: int) -> Array:
    chunks = file.open().chunks(file.block_rows)
    return read_features(next(itertools.islice(chunks, number, None)), file.columns)


def _write(labels: list[Array], file: _File, output: Path, label_name: str | None) -> None:
    table = file.open()
    with LabelWriter(table, output, clustered=file.columns, label_name=label_name).chunks() as write:
        for chunk, block in zip(table.chunks(file.block_rows), labels, strict=True):
            write(chunk, block)
        file.check_unchanged()
