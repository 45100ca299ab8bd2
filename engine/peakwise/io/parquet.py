"""Parquet files, with the names and types that the file itself declares."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from peakwise.io.database import explaining_errors, literal_pattern
from peakwise.io.errors import DataError, quoted
from peakwise.io.sql_table import SqlTable

_WIDEST_DECIMAL = 38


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
    def __init__(self, path: Path, connection: duckdb.DuckDBPyConnection) -> None:
        pattern = literal_pattern(path)
        connection.execute("SET enable_geoparquet_conversion = false")  # geometries stay the bytes they are
        # The relation's own names will not do: DuckDB renames x beside X, and a column with no name.
        schema = connection.execute(
            "SELECT name, concat(converted_type, ' ', logical_type), precision, num_children"
            " FROM parquet_schema(?)",
            [pattern],
        ).fetchall()
        self._fields = _read_field(iter(schema)).children
        relation = connection.read_parquet(pattern, hive_partitioning=False)
        super().__init__(path, [field.name for field in self._fields], connection, relation)

    def metadata(self) -> dict[str, bytes]:
        """The file's key-value pairs, such as pandas' index, that still hold with one more column."""
        with explaining_errors(f"read {self.path}"):
            pairs = self.connection.execute(
                "SELECT decode(key), value FROM parquet_kv_metadata(?)", [literal_pattern(self.path)]
            ).fetchall()
        # Readers trust these over the file's real list of columns.
        stale = ("ARROW:schema", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema")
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


def _read_field(schema: Iterator[tuple[Any, ...]]) -> _Field:
    """Parquet lists its tree of fields depth first."""
    name, declared_type, precision, n_children = next(schema)
    return _Field(name, declared_type, precision or 0, [_read_field(schema) for _ in range(n_children or 0)])
