"""Writing the labels beside the rows that they belong to."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from peakwise.io.columns import list_briefly, name_labels
from peakwise.io.database import connect, explaining_errors, interruptibly, plain_path
from peakwise.io.delimited import DelimitedTable
from peakwise.io.destination import replacing
from peakwise.io.errors import DataError, quoted
from peakwise.io.formats import format_of
from peakwise.io.parquet import ParquetTable
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Table

Labels = NDArray[np.integer[Any]]


class LabelWriter:
    """Writes a table's columns plus one of labels; to or from .npy, the labels alone.

    Whatever could not be written faithfully is refused on construction, before there are labels to lose.
    """

    def __init__(
        self, table: Table, path: Path, *, clustered: Sequence[int], label_name: str | None = None
    ) -> None:
        self.path = path
        self.notes: list[str] = []
        self._format = format_of(path)
        self._clustered = clustered
        self._source = table if isinstance(table, SqlTable) and self._format.kind != "npy" else None
        carried = self._source.names if self._source else []
        self.label_name = name_labels(carried, label_name)
        self._names = [*carried, self.label_name]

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

    def write(self, labels: Labels) -> None:
        with replacing(self.path) as draft, explaining_errors(f"write {self.path}"):
            if self._format.kind == "npy":
                with draft.open("wb") as file:  # given a name, np.save would add .npy to .NPY
                    np.save(file, labels)
                return
            connection = self._source.connection if self._source else connect()
            connection.register("labels", {"label": np.ascontiguousarray(labels)})
            rows = connection.sql(self._query(len(labels)))
            if self._format.kind == "parquet":
                self._write_parquet(connection, rows, draft)
            else:
                self._write_delimited(connection, rows, draft)
            if self._source:
                self._source.check_unchanged()

    def _query(self, n_rows: int) -> str:
        if self._source is None:
            return "SELECT label AS c0 FROM labels"
        typed = {}
        if isinstance(self._source, DelimitedTable) and self._format.kind == "parquet":
            typed = self._source.typed(self._clustered)
        cells = [*(typed.get(column, f"c{column}") for column in range(len(self._source.names))), "label"]
        selection = ", ".join(f"{cell} AS c{column}" for column, cell in enumerate(cells))
        # The limit leaves out the empty rows that may end a CSV file.
        return f"SELECT {selection} FROM (FROM source POSITIONAL JOIN labels LIMIT {n_rows})"

    def _write_parquet(
        self, connection: duckdb.DuckDBPyConnection, rows: duckdb.DuckDBPyRelation, draft: Path
    ) -> None:
        named = [duckdb.ColumnExpression(f"c{column}").alias(name) for column, name in enumerate(self._names)]
        rows.select(*named).create_view("labelled")
        options: dict[str, object] = {"format": "parquet"}
        if isinstance(self._source, ParquetTable) and (metadata := self._source.metadata()):
            options["kv_metadata"] = metadata
        _copy_labelled(connection, draft, options)

    def _write_delimited(
        self, connection: duckdb.DuckDBPyConnection, rows: duckdb.DuckDBPyRelation, draft: Path
    ) -> None:
        delimiter = self._format.delimiter
        if delimiter == "," and isinstance(self._source, DelimitedTable) and self._source.delimiter != "\t":
            delimiter = self._source.delimiter
        # DuckDB's own header would rename repeated and empty names, so ours goes in as a prefix.
        header = io.StringIO()
        csv.writer(header, delimiter=delimiter).writerow(self._names)
        rows.create_view("labelled")
        options: dict[str, object] = {
            "format": "csv",
            "header": False,
            "prefix": header.getvalue().removesuffix("\r\n") + "\n",
            "suffix": "\n",
            "delimiter": delimiter,
            "compression": self._format.compression,
        }
        _copy_labelled(connection, draft, options)


def _copy_labelled(connection: duckdb.DuckDBPyConnection, draft: Path, options: dict[str, object]) -> None:
    settings = ", ".join(f"{option} ${option}" for option in options)
    arguments = {"path": plain_path(draft), **options}
    interruptibly(connection, lambda: connection.execute(f"COPY labelled TO $path ({settings})", arguments))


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
