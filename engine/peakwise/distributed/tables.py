"""A table in a file that the client and all workers can reach."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from peakwise_kernels import Array

from ..io.errors import DataError, UsageError, quoted
from ..io.features import read_features
from ..io.npy import NpyTable
from ..io.parquet import ParquetTable
from ..io.reader import open_table
from ..io.sources import files_of, is_pattern
from ..io.table import Table
from ..io.writer import LabelWriter
from .held import adopt, fetch, fetch_all, join_blocks, keep_all, task
from .spread import field, find_threads

_FEWEST_ROWS, _MOST_VALUES = 1 << 16, 1 << 24  # in a block


class _File(NamedTuple):
    path: Path
    version: list[tuple[int, int]]
    block_rows: int

    def open(self) -> Table:
        self.check_unchanged()
        return open_table(self.path, n_threads=1)

    def check_unchanged(self) -> None:
        if not (self.path.exists() or is_pattern(self.path)) or _version(self.path) != self.version:
            raise DataError(
                f"{self.path} has changed, or a worker does not see the file that this machine does"
            )


class SharedTable:
    """The client reads no more of it than its sizes."""

    def __init__(self, table: Table) -> None:
        if not table.n_rows:
            raise DataError(f"{table.path} has no rows")
        even = max(_FEWEST_ROWS, math.ceil(table.n_rows / len(find_threads())))
        path, block_rows = _anchored(table.path), min(even, math.ceil(_MOST_VALUES / len(table.names)))
        self._table, self._file = table, _File(path, _version(path), block_rows)
        sizes: dict[Path, list[int]] = {}
        for chunk in table.chunks(block_rows):
            sizes.setdefault(getattr(chunk, "file", path), []).append(chunk.n_rows)
        self._sizes = list(itertools.chain(*sizes.values()))
        # A task opens only its own file: opening a folder reads the schema of each.
        self._blocks = [
            (_File(_anchored(file), _version(file), block_rows), number)
            for file, own in sizes.items()
            for number in range(len(own))
        ]

    def read(self, columns: Sequence[int]) -> Any:
        """As a Dask array."""
        if isinstance(self._table, ParquetTable):
            self._table.require_in_files(columns)
        vectors = {at: items for at, items in self._table.vectors.items() if set(items) & set(columns)}
        wanted: dict[str, Any] = {"columns": columns, "vectors": vectors}
        blocks = keep_all([task(_read, file=file, number=at, **wanted) for file, at in self._blocks])
        types = fetch_all([task(field, block, name="dtype") for block in blocks])
        return join_blocks(blocks, self._sizes, types[0], (len(columns),))

    def write(self, labels: Any, clustered: Sequence[int], output: Path, label_name: str | None) -> None:
        """One worker gathers the labels and streams the rows. The file appears whole or not at all."""
        options = {"clustered": clustered, "label_name": label_name}
        blocks = adopt(labels.rechunk((tuple(self._sizes),)).to_delayed())
        fetch(task(_write, blocks, file=self._file, output=output.absolute(), options=options))


def require_splittable(table: Table) -> None:
    if not isinstance(table, ParquetTable | NpyTable):
        raise UsageError(
            "--scheduler reads Parquet and .npy files, in which a worker can go straight to its rows"
        )


def _anchored(path: Path) -> Path:
    """From the root. A link to a file keeps its own name, whose ending says the format."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _version(path: Path) -> list[tuple[int, int]]:
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files_of(path))]


def _read(file: _File, number: int, columns: Sequence[int], vectors: dict[int, range]) -> Array:
    """`vectors` are the whole table's. One file alone may see others, and so number their items otherwise."""
    table, renumbered = file.open(), dict[int, int]()
    for column, items in vectors.items():
        if len(own := table.vectors.get(column, ())) != len(items):
            raise DataError(
                f"{file.path}, column {quoted(table.names[column])}: the lists' length is not "
                f"{len(items):,} as in other files. Correct or remove such rows"
            )
        renumbered.update(zip(items, own, strict=True))
    chunk = next(itertools.islice(table.chunks(file.block_rows), number, None))
    return read_features(chunk, [renumbered.get(column, column) for column in columns])


def _write(labels: list[Array], file: _File, output: Path, options: dict[str, Any]) -> None:
    table = file.open()
    with LabelWriter(table, output, **options).chunks() as write:
        for chunk, block in zip(table.chunks(file.block_rows), labels, strict=True):
            write(chunk, block)
        file.check_unchanged()
