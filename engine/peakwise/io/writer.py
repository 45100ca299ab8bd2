"""Writing the labels beside the rows that they belong to."""

import gzip
import secrets
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, Protocol

import duckdb

from peakwise.io.columns import list_briefly, name_labels
from peakwise.io.csv.table import DelimitedTable
from peakwise.io.database import (
    Query,
    connect,
    copy_to,
    explaining_errors,
    literal_pattern,
    plain_path,
    split,
)
from peakwise.io.destination import replacing
from peakwise.io.formats import STANDARD_STREAM, format_of
from peakwise.io.npy import appending
from peakwise.io.parquet import ParquetTable
from peakwise.io.parquet_output import ParquetOutput, rows_in_little_memory
from peakwise.io.parquet_schema import check_copyable
from peakwise.io.results import Extras, Labels, register_results
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Table
from peakwise.io.text_output import CsvOutput, JsonLinesOutput

_FEWEST_PART_ROWS, _MOST_PARTED_COLUMNS = 512, 64  # else planning a part takes longer than writing it


class WriteChunk(Protocol):
    def __call__(self, chunk: Table | None, labels: Labels, extras: Extras | None = None) -> None: ...


class LabelWriter:
    """Writes a table's columns plus one of labels; to or from .npy, or with no table, the labels alone.

    Whatever could not be written faithfully is refused on construction, before there are labels to lose.
    `extra_names` are those of further results, which follow the labels.
    """

    text: CsvOutput | JsonLinesOutput  # if the format is one of these
    _decimal: str | None = None  # if it is CSV

    def __init__(
        self,
        table: Table | None,
        path: Path,
        *,
        clustered: Sequence[int],
        label_name: str | None = None,
        extra_names: Sequence[str] = (),
    ) -> None:
        self.path, self._extra_names = path, extra_names
        self._format = file_format = format_of(path, may_be_piped=True)
        self._source = source = table if isinstance(table, SqlTable) and file_format.kind != "npy" else None
        carried = source.names[: source.n_stored] if source else []
        self.label_name = name_labels(carried, label_name)
        names = [*carried, self.label_name]
        for name in extra_names:
            names.append(name_labels(names, stem=name))
        self.result_names = names[len(carried) :]  # as written, the labels' first

        self.notes: list[str] = []
        if label_name is None and self.label_name != "cluster":
            self.notes.append(
                f"the input has a cluster column, so the labels are in {self.label_name} "
                "(--label-column chooses the name)"
            )
        if file_format.kind == "npy":
            if extra_names:
                self.notes.append(f"a .npy file holds the labels alone, without {list_briefly(extra_names)}")
            return
        plain_path(path)
        if isinstance(source, ParquetTable):
            check_copyable(source.fields)
        if file_format.kind == "parquet":
            self._parquet = ParquetOutput(source, names, clustered)
            self.notes += self._parquet.notes
        elif file_format.kind == "jsonl":
            self.text = JsonLinesOutput(source, names, file_format, clustered)
        else:
            self.text = CsvOutput(source, names, file_format)
            self._decimal = self.text.decimal

    @property
    def writes_labels_alone(self) -> bool:
        return self._source is None

    @property
    def rereads(self) -> bool:
        """Whether `chunks` goes through the whole table again at its end, so that `write` is quicker."""
        return self._format.kind == "parquet" and not isinstance(self._source, DelimitedTable)

    @property
    def spells_in_parallel(self) -> bool:
        """Whether numbers become text, which is slow, and which `chunks` shares among threads."""
        is_narrow = isinstance(self._source, ParquetTable) and self._n_carried <= _MOST_PARTED_COLUMNS
        return is_narrow and self._format.kind != "parquet"

    def write(self, labels: Labels, extras: Extras | None = None) -> None:
        if self.path == STANDARD_STREAM or self._format.kind == "npy":
            with self.chunks() as write:
                write(self._source, labels, extras)
            return
        with self._draft() as draft, self._writing():
            rows = self._labelled(self._source, labels, extras)
            if self._format.kind == "parquet":
                self._parquet.write(rows, draft)
            else:
                self.text.write(rows, draft, with_header=True)

    @contextmanager
    def chunks(self) -> Iterator[WriteChunk]:
        """Gives a function that takes each of the table's chunks in turn, with its results.

        A file appears when the block ends, and only if it succeeds. Standard output gets each chunk at once.
        """
        if self.path == STANDARD_STREAM:
            yield self._text_chunks(sys.stdout.buffer)
        elif self._format.kind == "parquet":
            with self._draft() as draft, self._parquet_chunks(draft) as write:
                yield write
        elif self._format.kind == "npy":
            with self._draft() as draft, appending(draft) as append:
                yield lambda chunk, labels, extras=None: append(labels)
        else:
            with self._draft() as draft, draft.open("wb") as file:
                yield self._text_chunks(file)

    def unlabelled_rows(self, chunk: Table) -> list[bytes]:
        """The text of each row up to its label, which `text.row_end` is to follow."""
        mark = 10**17 + secrets.randbelow(10**17)  # a label that no value holds
        label = f"{mark} AS c{self._n_carried}"
        query = f"SELECT *, {label} FROM {self.text.view}" if self._source else f"SELECT {label}"
        with self._writing():
            text = self._as_text(Query(self._connection(self._source and chunk), query))
        rows = text.split(b"%d%b" % (mark, self.text.row_end))[:-1]
        return rows if self._source else rows * chunk.n_rows

    @property
    def _n_carried(self) -> int:
        return self._source.n_stored if self._source else 0

    def _writing(self) -> AbstractContextManager[None]:
        return explaining_errors(f"write {self.path}")

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        with replacing(self.path) as draft:
            yield draft
            if self._source:
                self._source.check_unchanged()

    def _as_text(self, rows: Query) -> bytes:
        def text_of(part: Query) -> bytes:
            with TemporaryDirectory(prefix="peakwise-") as folder:
                self.text.write(part, file := Path(folder, "rows"))
                return file.read_bytes()

        if not self.spells_in_parallel:
            return text_of(rows)
        with ThreadPoolExecutor() as pool:
            return b"".join(pool.map(text_of, split(rows, _FEWEST_PART_ROWS)))

    def _text_chunks(self, file: BinaryIO) -> WriteChunk:
        # Gzip files can be joined end to end.
        is_packed = self._format.compression == "gzip" and self.text.header
        file.write(gzip.compress(self.text.header, mtime=0) if is_packed else self.text.header)

        def write(chunk: Table | None, labels: Labels, extras: Extras | None = None) -> None:
            with self._writing():
                text = self._as_text(self._labelled(chunk, labels, extras))
            file.write(text)
            file.flush()

        return write

    @contextmanager
    def _parquet_chunks(self, draft: Path) -> Iterator[WriteChunk]:
        """Nothing can be added to a Parquet file, and a CSV column's type is known only at its end."""
        parts: list[Path] = []

        def write(chunk: Table | None, labels: Labels, extras: Extras | None = None) -> None:
            parts.append(draft.with_name(f"part {len(parts)}"))
            with self._writing():
                rows = self._labelled(None if self.rereads else chunk, labels, extras)
                copy_to(rows, parts[-1], {"format": "parquet"})

        yield write
        connection = self._connection(self._source)
        with self._writing():
            patterns = list(map(literal_pattern, parts))
            connection.read_parquet(patterns, hive_partitioning=False).create_view("parts")
            # More threads would hold rows back, to write them in order.
            connection.execute("SET threads = 1")
            if self._source and self.rereads:
                rows = rows_in_little_memory(self._source, draft.parent)
                self._parquet.write(Query(connection, f"FROM {rows} POSITIONAL JOIN parts"), draft)
            else:
                self._parquet.write(Query(connection, "FROM parts"), draft, "parts")

    def _connection(self, table: Table | None) -> duckdb.DuckDBPyConnection:
        return table.connection if isinstance(table, SqlTable) else self._own_connection

    @cached_property
    def _own_connection(self) -> duckdb.DuckDBPyConnection:
        return connect()

    def _labelled(self, table: Table | None, labels: Labels, extras: Extras | None) -> Query:
        """With columns c0, c1, ..."""
        connection, columns = self._connection(table), [(extras or {})[name] for name in self._extra_names]
        results = register_results(connection, labels, columns, self._decimal)
        selection = ", ".join(f"{cell} AS c{column}" for column, cell in enumerate(results, self._n_carried))
        if table is None or self._source is None:
            return Query(connection, f"SELECT {selection} FROM results")
        view = "source" if self._format.kind == "parquet" else self.text.view
        return Query(connection, f"SELECT {view}.*, {selection} FROM {view} POSITIONAL JOIN results")
