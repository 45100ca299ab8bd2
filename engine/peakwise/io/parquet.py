"""Parquet files, with the names and types that the file itself declares."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from peakwise.io.database import literal_pattern
from peakwise.io.errors import DataError, quoted
from peakwise.io.folder import parquet_files
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Table

_WIDEST_DECIMAL = 38
# Geometries stay the bytes they are. Prefetching would hold whole row groups, and read them for every chunk.
_SETTINGS = "SET enable_geoparquet_conversion = false; SET disable_parquet_prefetching = true"


@dataclass(frozen=True)
class _Field:
    name: str
    declared_type: str
    precision: int
    children: list["_Field"]

    def walk(self) -> Iterator["_Field"]:
        yield self
        for child in self.children:
            yield from child.walk()


class ParquetTable(SqlTable):
    """One file, or a folder of files that have the same columns."""

    file: Path  # of a chunk: the one that holds its rows

    def __init__(self, path: Path, connection: duckdb.DuckDBPyConnection) -> None:
        files = parquet_files(path) if path.is_dir() else [path]
        connection.execute(_SETTINGS)
        self._fields, relation = _describe(connection, files[0])
        names = [field.name for field in self._fields]
        for file in files[1:]:
            fields, other = _describe(connection, file)
            # DuckDB would cast to the first file's types, and leave out columns that it lacks.
            if [field.name for field in fields] != names or other.types != relation.types:
                raise DataError(f"{file} does not have the column names and types of {files[0]}")
        relation = connection.read_parquet(list(map(literal_pattern, files)), hive_partitioning=False)
        super().__init__(path, names, connection, relation, files)
        if path.is_dir() and any("=" in str(file.parent.relative_to(path)) for file in files):
            self.note("folder names such as year=2024 are not read as columns")

    def _chunks(self, n_rows: int) -> Iterator[Table]:
        chunk = copy.copy(self)
        chunk.connection = self._connect_again()
        chunk.connection.execute(f"{_SETTINGS}; SET parquet_metadata_cache = true")
        rows = "read_parquet(getvariable('file'), hive_partitioning = false)"
        for file in self._files:
            chunk.file = file
            with self.reading():
                chunk.connection.execute("SET VARIABLE file = ?", [literal_pattern(file)])
            n_in_file = chunk.fetch(f"SELECT count(*) FROM {rows}")[0][0]
            for start in range(0, n_in_file, n_rows):
                stop = min(start + n_rows, n_in_file)
                with self.reading():
                    chunk._define_source(rows, f"file_row_number >= {start} AND file_row_number < {stop}")
                chunk._n_rows = stop - start
                yield chunk

    def metadata(self) -> dict[str, bytes]:
        """The file's key-value pairs, such as pandas' index, that still hold with one more column."""
        with self.reading():
            pairs = self.connection.execute(
                "SELECT decode(key), value FROM parquet_kv_metadata(?)", [literal_pattern(self._files[0])]
            ).fetchall()
        # Readers trust these over the file's real list of columns.
        stale = ("ARROW:schema", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema")
        if len(self._files) > 1:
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


def _describe(
    connection: duckdb.DuckDBPyConnection, file: Path
) -> tuple[list[_Field], duckdb.DuckDBPyRelation]:
    # The relation's own names will not do: DuckDB renames x beside X, and a column with no name.
    pattern = literal_pattern(file)
    schema = connection.execute(
        "SELECT name, concat(converted_type, ' ', logical_type), precision, num_children"
        " FROM parquet_schema(?)",
        [pattern],
    ).fetchall()
    return _read_field(iter(schema)).children, connection.read_parquet(pattern, hive_partitioning=False)


def _read_field(schema: Iterator[tuple[Any, ...]]) -> _Field:
    """Parquet lists its tree of fields depth first."""
    name, declared_type, precision, n_children = next(schema)
    return _Field(name, declared_type, precision or 0, [_read_field(schema) for _ in range(n_children or 0)])
