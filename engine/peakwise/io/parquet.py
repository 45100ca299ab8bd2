"""Parquet files, with the names and types that the file itself declares."""

import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb

from peakwise.io.database import literal_pattern
from peakwise.io.errors import DataError, UsageError, quoted
from peakwise.io.sources import files_of, partition_values
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Table

_WIDEST_DECIMAL = 38
# Geometries stay the bytes they are. Prefetching would hold whole row groups, and read them for every chunk.
_SETTINGS = "SET enable_geoparquet_conversion = false; SET disable_parquet_prefetching = true"
# DuckDB's own reading of folders' names would take in those above the input too.
_FILES = "read_parquet(getvariable('files'), hive_partitioning = false)"


@dataclass(frozen=True)
class _Field:
    name: str
    declared_type: str
    precision: int
    children: list["_Field"]
    storage: list[str]

    def walk(self) -> Iterator["_Field"]:
        yield self
        for child in self.children:
            yield from child.walk()


class ParquetTable(SqlTable):
    """One file, or several that have the same columns. Folders named as in year=2024 add a column each."""

    file: Path  # of a chunk: the one that holds its rows

    def __init__(self, path: Path, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection, files = connection, files_of(path)
        connection.execute(_SETTINGS)
        self._fields = _common_fields(connection, files)
        names = [field.name for field in self._fields]
        self._partitions = [partition_values(path, file) for file in files]
        self._keys = [key for key in dict.fromkeys(chain(*self._partitions)) if key not in names]
        self._key_types = [_key_type([values.get(key) for values in self._partitions]) for key in self._keys]
        self._choose_files(files, self._partitions)
        super().__init__(path, names + self._keys, connection, connection.sql(self._rows("true")), files)

    def non_numeric(self, columns: Sequence[int]) -> dict[int, str]:
        keys = self._keys_among(columns)
        return super().non_numeric(columns) | dict.fromkeys(keys, "from the folders' names")

    def columns_in_file(self, columns: Sequence[int]) -> list[int]:
        """Their positions in one of the files, opened alone."""
        if keys := self._keys_among(columns):
            raise UsageError(f"column {quoted(self.names[keys[0]])} is only in the folders' names")
        return [column - len(self._keys) * (column >= self.n_stored) for column in columns]

    def _keys_among(self, columns: Sequence[int]) -> list[int]:
        return [column for column in columns if len(self._fields) <= column < self.n_stored]

    def _chunks(self, n_rows: int) -> Iterator[Table]:
        chunk = copy.copy(self)
        chunk.connection = self._connect_again()
        chunk.connection.execute(f"{_SETTINGS}; SET parquet_metadata_cache = true")
        for chunk.file, partition in zip(self._files, self._partitions, strict=True):
            with self.reading():
                chunk._choose_files([chunk.file], [partition])
            n_in_file = chunk.fetch(f"SELECT count(*) FROM {_FILES}")[0][0]
            for start in range(0, n_in_file, n_rows):
                stop = min(start + n_rows, n_in_file)
                rows = self._rows(f"file_row_number >= {start} AND file_row_number < {stop}")
                with self.reading():
                    chunk.connection.execute(f"CREATE OR REPLACE VIEW source AS {rows}")
                chunk._n_rows = stop - start
                yield chunk

    def _choose_files(self, files: Sequence[Path], partitions: Sequence[dict[str, str | None]]) -> None:
        self.connection.execute("SET VARIABLE files = ?", [list(map(literal_pattern, files))])
        for place, (key, sql_type) in enumerate(zip(self._keys, self._key_types, strict=True)):
            values = [partition.get(key) for partition in partitions]
            self.connection.execute(f"SET VARIABLE key{place} = ?::VARCHAR[]::{sql_type}[]", [values])

    def _rows(self, condition: str) -> str:
        aliases = ", ".join(f"c{column}" for column in range(len(self._fields)))
        keys = "".join(
            f", getvariable('key{place}')[file_index::BIGINT + 1] AS c{len(self._fields) + place}"
            for place in range(len(self._keys))
        )
        return f"SELECT *{keys} FROM {_FILES} AS renamed({aliases}) WHERE {condition}"

    def metadata(self) -> dict[str, bytes]:
        """The file's key-value pairs, such as pandas' index, that still hold with one more column."""
        with self.reading():
            pairs = self.connection.execute(
                "SELECT decode(key), value FROM parquet_kv_metadata(?)", [literal_pattern(self._files[0])]
            ).fetchall()
        # Readers trust these over the file's real list of columns.
        stale = ("ARROW:schema", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema")
        if len(self._files) > 1 or self._keys:
            return {}  # they describe one file's rows
        return {key: value for key, value in pairs if key not in stale}

    def check_copyable(self) -> None:
        """Refuse a column that DuckDB cannot copy without changing what it says."""
        for column in self._fields:
            for field in column.walk():
                names = {child.name.lower() for child in field.children}
                if len(names) < len(field.children):
                    problem = "has fields whose names differ only in case"
                elif "DECIMAL" in field.declared_type and field.precision > _WIDEST_DECIMAL:
                    problem = f"has decimals of more than {_WIDEST_DECIMAL} digits"
                else:
                    continue
                raise DataError(
                    f"column {quoted(column.name)} {problem}, so it cannot be copied unchanged; "
                    "write the labels alone to a .npy file"
                )

    def widened_columns(self) -> list[str]:
        """Columns whose values a Parquet copy keeps in a wider type, as DuckDB lacks their own."""
        narrow_types = ("Float16", "_MILLIS", "MILLIS=MilliSeconds")
        return [
            column.name
            for column in self._fields
            if any(narrow in field.declared_type for field in column.walk() for narrow in narrow_types)
        ]


def _common_fields(connection: duckdb.DuckDBPyConnection, files: Sequence[Path]) -> list[_Field]:
    """DuckDB would cast other files to the first one's types, and leave out columns that it lacks."""
    # Its own names will not do either: it renames x beside X, and a column with no name.
    rows = connection.execute(
        "SELECT name, concat(converted_type, ' ', logical_type), precision, num_children, type,"
        " repetition_type FROM parquet_schema(?)",
        [list(map(literal_pattern, files))],
    ).fetchall()
    schemas = iter(rows)
    fields = _read_field(schemas).children
    for file in files[1:]:
        if (others := _read_field(schemas).children) == fields:
            continue
        # Writers spell one type in several ways.
        ours, theirs = _columns(connection, files[0], fields), _columns(connection, file, others)
        if ours != theirs:
            raise DataError(
                f"{file} does not have the column names and types of {files[0]}: "
                f"{_difference(ours, theirs)}. Rewrite it, or choose the files with a pattern in quotes"
            )
    return fields


def _read_field(schema: Iterator[tuple[Any, ...]]) -> _Field:
    """Parquet lists its tree of fields depth first."""
    name, declared_type, precision, n_children, *storage = next(schema)
    children = [_read_field(schema) for _ in range(n_children or 0)]
    return _Field(name, declared_type, precision or 0, children, storage)


def _columns(
    connection: duckdb.DuckDBPyConnection, file: Path, fields: list[_Field]
) -> list[tuple[str, str]]:
    types = connection.read_parquet(literal_pattern(file), hive_partitioning=False).types
    return [(field.name, str(kind).lower()) for field, kind in zip(fields, types, strict=True)]


def _difference(expected: list[tuple[str, str]], found: list[tuple[str, str]]) -> str:
    ours, theirs = dict(expected), dict(found)
    for name in ours | theirs:
        if name not in theirs:
            return f"it lacks {quoted(name)}"
        if name not in ours:
            return f"it also has {quoted(name)}"
        if ours[name] != theirs[name]:
            return f"its {quoted(name)} is {theirs[name]}, not {ours[name]}"
    return "they are in another order"


def _key_type(values: list[str | None]) -> str:
    """A value such as 007 stays text."""
    is_whole = all(value is None or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values)
    return "BIGINT" if is_whole else "VARCHAR"
