"""A file that DuckDB reads."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from peakwise.io.database import connect, explaining_errors, interruptibly
from peakwise.io.errors import DataError, quoted
from peakwise.io.table import Matrix, Table, class_codes
from peakwise.io.text_numbers import as_number

_FITS_FLOAT32 = {"float", "boolean", "tinyint", "utinyint", "smallint", "usmallint"}
_NEEDS_FLOAT64 = {"double", "decimal", "integer", "uinteger", "bigint", "ubigint"}
_CASTABLE = _FITS_FLOAT32 | _NEEDS_FLOAT64
_DESCRIPTIONS = {"varchar": "text", "boolean": "true or false", "blob": "bytes", "null": "empty"}


class SqlTable(Table):
    """The view `source`, with columns c0, c1, ...

    Each query reads the file again, so that columns which are only carried through never sit in memory.
    """

    def __init__(
        self,
        path: Path,
        names: Sequence[str],
        connection: duckdb.DuckDBPyConnection,
        relation: duckdb.DuckDBPyRelation,
        files: Sequence[Path],
    ) -> None:
        super().__init__(path, names)
        self.connection = connection
        self.types = [column_type.id for column_type in relation.types]
        self._arrays_view = "source"
        self._files, self._lines_left_out = files, 0
        self._n_rows: int | None = None
        self._version = self._file_versions()
        relation.create_view("file")
        self._define_source("file")

    @property
    def n_rows(self) -> int:
        if self._n_rows is None:
            self._n_rows = int(self.fetch("SELECT count(*) FROM source")[0][0])
        return self._n_rows

    def non_numeric(self, columns: Sequence[int]) -> dict[int, str]:
        return {
            column: self._describe(column)
            for column in columns
            if self.types[column] not in _CASTABLE - {"boolean"}
        }

    def numbers(self, columns: Sequence[int]) -> Matrix:
        is_narrow = all(self.types[column] in _FITS_FLOAT32 for column in columns)
        sql_type = "FLOAT" if is_narrow else "DOUBLE"
        arrays = self.fetch_arrays(
            [f"coalesce({self._number(column, sql_type)}, 'NaN'::{sql_type})" for column in columns]
        )
        return np.stack(arrays, axis=1)

    def classes(self, column: int) -> NDArray[np.intp]:
        value = f"c{column}"
        if self.types[column] == "varchar":
            value = f"nullif(trim({value}), '')"
        elif self.types[column] in ("float", "double"):
            value = f"nullif({value}, 'NaN')"
        # Hashes spare making a Python string for each row.
        hashes, missing = self.fetch_arrays([f"hash({value})", f"{value} IS NULL"])
        return class_codes(hashes, missing)

    def text_at(self, row: int, column: int) -> str | None:
        text: str | None = self.fetch(f"SELECT c{column}::VARCHAR FROM source LIMIT 1 OFFSET {row}")[0][0]
        return text

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        with self.reading():
            return interruptibly(self.connection, lambda: self.connection.execute(query).fetchall())

    def reading(self) -> AbstractContextManager[None]:
        return explaining_errors(f"read {self.path}", self._lines_left_out)

    def check_unchanged(self) -> None:
        if self._file_versions() != self._version:
            raise DataError(f"{self.path} changed while it was being clustered; nothing was written")

    def _define_source(self, rows: str, condition: str = "true") -> None:
        aliases = ", ".join(f"c{column}" for column in range(len(self.names)))
        self.connection.execute(
            f"CREATE OR REPLACE VIEW source AS SELECT * FROM {rows} AS renamed({aliases}) WHERE {condition}"
        )

    def _file_versions(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self._files)]

    def _connect_again(self) -> duckdb.DuckDBPyConnection:
        """For chunks, which have a `source` of their own."""
        return connect(self.fetch("SELECT current_setting('threads')")[0][0])

    def _describe(self, column: int) -> str:
        return _DESCRIPTIONS.get(self.types[column], f"{self.types[column]} values")

    def _number(self, column: int, sql_type: str) -> str:
        if self.types[column] == "varchar":
            return as_number(f"c{column}")
        if self.types[column] not in _CASTABLE:
            raise DataError(f"column {quoted(self.names[column])} is not numeric ({self._describe(column)})")
        return f"c{column}::{sql_type}"

    def fetch_arrays(self, expressions: Sequence[str]) -> list[NDArray[Any]]:
        selection = ", ".join(f"{expression} AS a{place}" for place, expression in enumerate(expressions))
        query = f"SELECT {selection} FROM {self._arrays_view}"
        with self.reading():
            arrays = interruptibly(self.connection, lambda: self.connection.execute(query).fetchnumpy())
        self._n_rows = len(arrays["a0"])
        return [np.asarray(array) for array in arrays.values()]
