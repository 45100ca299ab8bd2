"""Writing the labels beside the rows that they belong to."""

import csv
import gzip
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, Protocol

import duckdb
import numpy as np

from peakwise.io.columns import list_briefly, name_labels
from peakwise.io.database import connect, explaining_errors, interruptibly, literal_pattern, plain_path
from peakwise.io.delimited import DelimitedTable
from peakwise.io.destination import replacing
from peakwise.io.errors import DataError, quoted
from peakwise.io.formats import STANDARD_STREAM, format_of
from peakwise.io.parquet import ParquetTable
from peakwise.io.results import Extras, Labels, register_results
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Table
from peakwise_kernels.residence import room_on

_SHORTEST_GROUP, _USUAL_GROUP = 2048, 122_880
_GROUP_VALUE_BYTES = 128  # a value takes about a quarter of this, and other work needs room too
_Rows = tuple[duckdb.DuckDBPyConnection, str]  # a query with columns c0, c1, ..., and where to run it


class WriteChunk(Protocol):
    def __call__(self, chunk: Table | None, labels: Labels, extras: Extras | None = None) -> None: ...


class LabelWriter:
    """Writes a table's columns plus one of labels; to or from .npy, or with no table, the labels alone.

    Whatever could not be written faithfully is refused on construction, before there are labels to lose.
    `extra_names` are those of further results, which follow the labels.
    """

    def __init__(
        self,
        table: Table | None,
        path: Path,
        *,
        clustered: Sequence[int],
        label_name: str | None = None,
        extra_names: Sequence[str] = (),
    ) -> None:
        self.path = path
        self.notes: list[str] = []
        self._format = format_of(path, may_be_piped=True)
        self._clustered = clustered
        self._source = table if isinstance(table, SqlTable) and self._format.kind != "npy" else None
        carried = self._source.names if self._source else []
        self.label_name = name_labels(carried, label_name)
        self._names = [*carried, self.label_name]
        self._extra_names = extra_names
        for name in extra_names:
            self._names.append(name_labels(self._names, stem=name))

        if extra_names and self._format.kind == "npy":
            self.notes.append(f"a .npy file holds the labels alone, without {list_briefly(extra_names)}")
        if label_name is None and self.label_name != "cluster":
            self.notes.append(
                f"the input has a cluster column, so the labels are in {self.label_name} "
                "(--label-column chooses the name)"
            )
        if self._format.kind != "npy":
            plain_path(path)
        if self._format.kind == "parquet":
            _check_parquet_names(self._names)
        if isinstance(self._source, ParquetTable):
            self._source.check_copyable()
            if self._format.kind == "parquet" and (widened := self._source.widened_columns()):
                self.notes.append(f"written with the same values in a wider type: {list_briefly(widened)}")

    @property
    def writes_labels_alone(self) -> bool:
        return self._source is None

    @property
    def result_names(self) -> list[str]:
        """The new columns' names as written, the labels' first."""
        return self._names[-1 - len(self._extra_names) :]

    def write(self, labels: Labels, extras: Extras | None = None) -> None:
        with self._draft() as draft, self._writing():
            if self._format.kind == "npy":
                with draft.open("wb") as file, _npy_chunks(file) as write:
                    write(None, labels)
            elif self._format.kind == "parquet":
                self._write_parquet(self._labelled(self._source, labels, extras), draft, "source")
            else:
                self._write_delimited(self._labelled(self._source, labels, extras), draft, self.csv_header())

    @contextmanager
    def chunks(self) -> Iterator[WriteChunk]:
        """Gives a function that takes each of the table's chunks in turn, with its results.

        A file appears when the block ends, and only if it succeeds. Standard output gets each chunk at once.
        """
        if self.path == STANDARD_STREAM:
            with self._delimited_chunks(sys.stdout.buffer) as write:
                yield write
            return
        with self._draft() as draft:
            if self._format.kind == "parquet":
                with self._parquet_chunks(draft) as write:
                    yield write
                return
            chunks_into = _npy_chunks if self._format.kind == "npy" else self._delimited_chunks
            with draft.open("wb") as file, chunks_into(file) as write:
                yield write

    def csv_header(self) -> bytes:
        # DuckDB's own header would rename repeated and empty names.
        header = io.StringIO()
        csv.writer(header, delimiter=self._delimiter).writerow(self._names)
        return header.getvalue().removesuffix("\r\n").encode() + b"\n"

    def csv_rows(self, chunk: Table | None, labels: Labels, extras: Extras | None = None) -> bytes:
        """A chunk's first `len(labels)` rows as they stand in a CSV file, compressed if that is."""
        with TemporaryDirectory(prefix="peakwise-") as folder, self._writing():
            self._write_delimited(self._labelled(chunk, labels, extras), part := Path(folder, "rows"))
            return part.read_bytes()

    def _writing(self) -> AbstractContextManager[None]:
        return explaining_errors(f"write {self.path}")

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        with replacing(self.path) as draft:
            yield draft
            if self._source:
                self._source.check_unchanged()

    @contextmanager
    def _delimited_chunks(self, file: BinaryIO) -> Iterator[WriteChunk]:
        # Gzip files can be joined end to end.
        is_packed = self._format.compression == "gzip"
        file.write(gzip.compress(self.csv_header(), mtime=0) if is_packed else self.csv_header())

        def write(chunk: Table | None, labels: Labels, extras: Extras | None = None) -> None:
            file.write(self.csv_rows(chunk, labels, extras))
            file.flush()

        yield write

    @contextmanager
    def _parquet_chunks(self, draft: Path) -> Iterator[WriteChunk]:
        """Nothing can be added to a Parquet file, and a CSV column's type is known only at its end."""
        parts: list[Path] = []
        # Parquet is quicker to read again than to copy twice.
        is_reread = isinstance(self._source, ParquetTable)

        def write(chunk: Table | None, labels: Labels, extras: Extras | None = None) -> None:
            parts.append(draft.with_name(f"part {len(parts)}"))
            with self._writing():
                _copy(
                    self._labelled(None if is_reread else chunk, labels, extras),
                    parts[-1],
                    {"format": "parquet"},
                )

        yield write
        connection = self._connection(self._source)
        with self._writing():
            patterns = list(map(literal_pattern, parts))
            connection.read_parquet(patterns, hive_partitioning=False).create_view("parts")
            # More threads would hold rows back, to write them in order.
            connection.execute("SET threads = 1")
            query = "FROM source POSITIONAL JOIN parts" if is_reread else "FROM parts"
            self._write_parquet((connection, query), draft, "parts")

    def _connection(self, table: Table | None) -> duckdb.DuckDBPyConnection:
        return table.connection if isinstance(table, SqlTable) else self._own_connection

    @cached_property
    def _own_connection(self) -> duckdb.DuckDBPyConnection:
        return connect()

    @property
    def _delimiter(self) -> str:
        source, usual = self._source, self._format.delimiter
        if usual == "," and isinstance(source, DelimitedTable) and source.delimiter != "\t":
            return source.delimiter
        return usual

    def _labelled(self, table: Table | None, labels: Labels, extras: Extras | None) -> _Rows:
        connection, columns = self._connection(table), [(extras or {})[name] for name in self._extra_names]
        results = register_results(connection, labels, columns, as_text=self._format.kind == "delimited")
        first = len(self._names) - len(results)
        selection = ", ".join(f"{cell} AS c{column}" for column, cell in enumerate(results, first))
        if table is None or self._source is None:
            return connection, f"SELECT {selection} FROM results"
        # The limit leaves out the empty rows that may end a CSV file.
        return (
            connection,
            f"SELECT source.*, {selection} FROM source POSITIONAL JOIN results LIMIT {len(labels)}",
        )

    def _write_parquet(self, rows: _Rows, draft: Path, text_view: str) -> None:
        connection, query = rows
        typed = (
            self._source.typed(self._clustered, text_view) if isinstance(self._source, DelimitedTable) else {}
        )
        named = [
            duckdb.SQLExpression(typed.get(column, f"c{column}")).alias(name)
            for column, name in enumerate(self._names)
        ]
        connection.sql(query).select(*named).create_view("labelled")
        options: dict[str, object] = {"format": "parquet", "row_group_size": _group_rows(len(self._names))}
        if isinstance(self._source, ParquetTable) and (metadata := self._source.metadata()):
            options["kv_metadata"] = metadata
        _copy((connection, "FROM labelled"), draft, options)

    def _write_delimited(self, rows: _Rows, draft: Path, header: bytes = b"") -> None:
        options: dict[str, object] = {
            "format": "csv",
            "header": False,
            "delimiter": self._delimiter,
            "compression": self._format.compression,
        }
        _copy(rows, draft, options | {"prefix": header.decode(), "suffix": "\n"} if header else options)


@contextmanager
def _npy_chunks(file: BinaryIO) -> Iterator[WriteChunk]:
    """Not through np.save, which misses an error in writing its last bytes."""
    # NumPy pads a header so that the first length can grow in place.
    header: dict[str, Any] = {"descr": "<i8", "fortran_order": False, "shape": (0,)}
    np.lib.format.write_array_header_1_0(file, header)

    def write(chunk: Table | None, labels: Labels, extras: Extras | None = None) -> None:
        if header["shape"] == (0,):
            header["descr"] = labels.dtype.str
        file.write(labels.astype(header["descr"], order="C", casting="safe", copy=False).data)
        header["shape"] = (header["shape"][0] + len(labels),)

    yield write
    file.seek(0)
    np.lib.format.write_array_header_1_0(file, header)


def _copy(rows: _Rows, file: Path, options: dict[str, object]) -> None:
    connection, query = rows
    settings = ", ".join(f"{option} ${option}" for option in options)
    arguments = {"path": plain_path(file), **options}
    interruptibly(connection, lambda: connection.execute(f"COPY ({query}) TO $path ({settings})", arguments))


def _group_rows(n_columns: int) -> int:
    """DuckDB holds a whole row group of Parquet before it writes any."""
    fitting = room_on("cpu") / (n_columns * _GROUP_VALUE_BYTES)
    return int(min(max(fitting, _SHORTEST_GROUP), _USUAL_GROUP))


def _check_parquet_names(names: Sequence[str]) -> None:
    """DuckDB would rename these as it writes."""
    advice = "rename it, or write to a .csv file, which keeps any name"
    seen: dict[bytes, str] = {}
    for number, name in enumerate(names, start=1):
        if not name:
            raise DataError(f"cannot write Parquet: column {number} has no name; {advice}")
        folded = name.encode().lower()  # DuckDB folds ASCII letters only
        if folded in seen:
            clash = f"column {quoted(name)} repeats the name {quoted(seen[folded])}"
            raise DataError(f"cannot write Parquet: {clash}; {advice}")
        seen[folded] = name
