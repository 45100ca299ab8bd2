"""A file that DuckDB reads."""

from collections import Counter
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
from peakwise.io.text_numbers import as_number, is_filled, is_meant_as_number

_FITS_FLOAT32 = {"float", "boolean", "tinyint", "utinyint", "smallint", "usmallint"}
_NEEDS_FLOAT64 = {"double", "decimal", "integer", "uinteger", "bigint", "ubigint"}
_CASTABLE = _FITS_FLOAT32 | _NEEDS_FLOAT64
_NUMERIC = _CASTABLE - {"boolean"}
_DESCRIPTIONS = {"varchar": "text", "boolean": "true or false", "blob": "bytes", "null": "empty"}
_SAMPLE_LISTS, _LONGEST_VECTOR, _SHORTEST_EMBEDDING = 500, 1 << 16, 8
_SAMPLE_TEXTS = 200
NUMBERS_AS_TEXT = "whole numbers stored as text"
MOSTLY_NUMBERS = f"""2 * count_if({is_filled("cell")} AND {is_meant_as_number("cell")})
    >= greatest(count_if({is_filled("cell")}), 1)"""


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
        self.types: list[str] = [column_type.id for column_type in relation.types]
        self._item_types = {
            column: column_type.children[0][1].id  # type: ignore[union-attr]
            for column, column_type in enumerate(relation.types)
            if column_type.id in ("list", "array")
        }
        self._list_descriptions: dict[int, str] = {}
        self._arrays_view = "source"
        self._files, self._lines_left_out = files, 0
        self._n_rows: int | None = None
        self._version = self._file_versions()
        relation.create_view("file")
        self._define_source("file")
        self.find_vectors([column for column, kind in self._item_types.items() if kind in _NUMERIC])

    @property
    def n_rows(self) -> int:
        if self._n_rows is None:
            self._n_rows = int(self.fetch("SELECT count(*) FROM source")[0][0])
        return self._n_rows

    def non_numeric(self, columns: Sequence[int]) -> dict[int, str]:
        return {column: self._describe(column) for column in columns if self.types[column] not in _NUMERIC}

    def numbers(self, columns: Sequence[int]) -> Matrix:
        sql_type = "FLOAT" if self.dtype_of(columns) is np.float32 else "DOUBLE"
        if len(whole := self.folded(columns)) == 1 and list(columns) == list(self.vectors.get(whole[0], ())):
            return self._read_vector(whole[0], sql_type)
        plain = [column for column in columns if column < self.n_stored]
        fetched = self.fetch_arrays([self._number(column, sql_type) for column in plain]) if plain else []
        arrays = dict(zip(plain, fetched, strict=True))
        for vector, components in self.vectors.items():
            if any(column in components for column in columns):
                arrays |= zip(components, self._read_vector(vector, sql_type).T, strict=True)
        return np.stack([arrays[column] for column in columns], axis=1)

    def dtype_of(self, columns: Sequence[int]) -> type[np.floating[Any]]:
        """That of their `numbers`."""
        return np.float32 if all(self.types[column] in _FITS_FLOAT32 for column in columns) else np.float64

    def head(self, columns: Sequence[int], n_rows: int) -> Matrix:
        cells = ", ".join(self._number(column, "DOUBLE") for column in columns)
        rows = self.fetch(f"SELECT {cells} FROM (FROM source LIMIT {n_rows})")
        return np.array(rows, np.float64).reshape(-1, len(columns))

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
        query = f"SELECT c{column}::VARCHAR FROM (FROM source LIMIT 1 OFFSET {row})"
        text: str | None = self.fetch(query)[0][0]
        return text

    def find_vectors(self, columns: Sequence[int]) -> None:
        """Among columns of lists of numbers, or their text: those that start mostly with one length."""
        for column in columns:
            lists = f"(SELECT {self._items(column)} AS items FROM {self._arrays_view} LIMIT {_SAMPLE_LISTS})"
            lengths = [length for (length,) in self.fetch(f"SELECT len(items) FROM {lists}")]
            counts = Counter(filter(None, lengths))
            width, count = max(counts.items(), key=lambda item: item[1], default=(0, 0))
            if 2 * count > counts.total() and 1 < width <= _LONGEST_VECTOR:
                item_type = self._item_types.get(column) or self._guess_item_type(lists, width)
                self.add_vector(column, width)
                self.types += [item_type] * width
                self._list_descriptions[column] = f"lists of {width:,} numbers"
            elif len(counts) > 1:
                examples = [f"{n:,} in {self.row_name(lengths.index(n))}" for n in list(counts)[:2]]
                self._list_descriptions[column] = f"lists of differing lengths: {', '.join(examples)}"

    def typed(self, columns: Sequence[int], rows: str = "source") -> dict[int, str]:
        """For a format with types: SQL for the columns of text that are better as something else.

        `columns` are known to hold numbers. `rows` is a view of all the values.
        """
        vectors = [column for column in self.folded(columns) if self.types[column] == "varchar"]
        return {
            vector: f"TRY_CAST(c{vector} AS {self.types[self.vectors[vector][0]]}[])"
            for vector in vectors
            if vector in self.vectors
        }

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        with self.reading():
            return interruptibly(self.connection, lambda: self.connection.execute(query).fetchall())

    def reading(self) -> AbstractContextManager[None]:
        return explaining_errors(f"read {self.path}", self._lines_left_out)

    def check_unchanged(self) -> None:
        if self._file_versions() != self._version:
            raise DataError(f"{self.path} changed while it was being clustered; nothing was written")

    def _define_source(self, rows: str) -> None:
        aliases = ", ".join(f"c{column}" for column in range(self.n_stored))
        self.connection.execute(
            f"CREATE OR REPLACE VIEW source AS SELECT * FROM {rows} AS renamed({aliases})"
        )

    def _file_versions(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self._files)]

    def _connect_again(self) -> duckdb.DuckDBPyConnection:
        """For chunks, which have a `source` of their own."""
        return connect(self.fetch("SELECT current_setting('threads')")[0][0])

    def _describe(self, column: int) -> str:
        kind = self.types[column]
        return self._list_descriptions.get(column) or _DESCRIPTIONS.get(kind, f"{kind} values")

    def _items(self, column: int) -> str:
        """SQL for a list of numbers."""
        return f"c{column}" if column in self._item_types else f"TRY_CAST(c{column} AS DOUBLE[])"

    def _guess_item_type(self, lists: str, width: int) -> str:
        """An embedding that was written out from float32, in full or in its fewest digits, is that again."""
        narrow = "TRY_CAST(item AS FLOAT)"
        is_narrow = f"bool_and(coalesce(item IN ({narrow}::DOUBLE, {narrow}::VARCHAR::DOUBLE), item IS NULL))"
        query = f"SELECT {is_narrow} FROM (SELECT unnest(items) AS item FROM {lists} LIMIT 20000)"
        return "float" if width >= _SHORTEST_EMBEDDING and self.fetch(query)[0][0] else "double"

    def _read_vector(self, column: int, sql_type: str) -> Matrix:
        """As one long column of items. A null or empty list is missing."""
        items, width = self._items(column), len(self.vectors[column])
        lists = f"(SELECT {items} AS items FROM {self._arrays_view}) WHERE len(items) = {width}"
        (values,) = self._arrays(f"SELECT unnest(items)::{sql_type} FROM {lists}")
        rows: Matrix = values.reshape(-1, width)
        if len(rows) == self.n_rows:
            return rows
        (lengths,) = self.fetch_arrays([f"coalesce(len({items}), 0)"])
        if (is_ragged := (lengths != width) & (lengths != 0)).any():
            row = int(is_ragged.argmax())
            raise DataError(
                f"{self.place_of(row)}, column {quoted(self.names[column])}: the list's length is "
                f"{lengths[row]:,}, not {width:,} as in other rows. Correct or remove such rows"
            )
        X = np.full((len(lengths), width), np.nan, rows.dtype)
        X[lengths != 0] = rows
        return X

    def _aggregate(self, columns: Sequence[int], aggregate: str, rows: str = "source") -> dict[int, Any]:
        """An SQL aggregate of `cell` for each of `columns` that has any value."""
        if not columns:
            return {}
        # One expression over stacked columns: DuckDB takes minutes over thousands of separate ones.
        names = ", ".join(f"c{column}" for column in columns)
        stacked = f"(SELECT {names} FROM {rows}) UNPIVOT (cell FOR name IN ({names}))"
        found = self.fetch(f"SELECT name, {aggregate} FROM {stacked} GROUP BY name")
        return {int(name.removeprefix("c")): value for name, value in found}

    def _numbers_in_text(self, columns: Sequence[int]) -> dict[int, bool]:
        """The columns of text that start mostly with numbers, but no codes; and whether any is a fraction."""
        has_fraction = r"bool_or(regexp_matches(cell, '\d[.,]\d'))"
        has_code = r"bool_or(regexp_full_match(cell, '0\d+|\d{16,}'))"
        verdict = f"[bool_or({is_filled('cell')}), {MOSTLY_NUMBERS} AND NOT {has_code}, {has_fraction}]"
        found = self._aggregate(columns, verdict, f"(FROM source LIMIT {_SAMPLE_TEXTS})")
        found |= self._aggregate([column for column in columns if not any(found.get(column, ()))], verdict)
        return {column: is_fraction for column, (_, is_numeric, is_fraction) in found.items() if is_numeric}

    def _number(self, column: int, sql_type: str) -> str:
        if self.types[column] == "varchar":
            return as_number(f"c{column}")
        if self.types[column] not in _CASTABLE:
            raise DataError(f"column {quoted(self.names[column])} is not numeric ({self._describe(column)})")
        return f"c{column}" if self.types[column] == sql_type.lower() else f"c{column}::{sql_type}"

    def fetch_arrays(self, expressions: Sequence[str]) -> list[NDArray[Any]]:
        """Among floats, NULL becomes NaN."""
        selection = ", ".join(f"{expression} AS a{place}" for place, expression in enumerate(expressions))
        arrays = self._arrays(f"SELECT {selection} FROM {self._arrays_view}")
        self._n_rows = len(arrays[0])
        return arrays

    def _arrays(self, query: str) -> list[Any]:
        # A relation's arrays come in little more than half the time of an executed statement's.
        with self.reading():
            arrays = interruptibly(self.connection, self.connection.sql(query).fetchnumpy).values()
        return [np.ma.filled(each, np.nan) if each.dtype.kind == "f" else np.asarray(each) for each in arrays]
