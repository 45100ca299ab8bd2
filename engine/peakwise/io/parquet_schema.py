"""The names and types that Parquet files themselves declare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from peakwise.io.database import literal_pattern
from peakwise.io.errors import DataError, quoted

_WIDEST_DECIMAL = 38


@dataclass(frozen=True)
class Field:
    name: str
    declared_type: str
    precision: int
    children: list["Field"]
    storage: list[str]

    def walk(self) -> Iterator["Field"]:
        yield self
        for child in self.children:
            yield from child.walk()


def common_fields(connection: duckdb.DuckDBPyConnection, files: Sequence[Path]) -> list[Field]:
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


def _read_field(schema: Iterator[tuple[Any, ...]]) -> Field:
    """Parquet lists its tree of fields depth first."""
    name, declared_type, precision, n_children, *storage = next(schema)
    children = [_read_field(schema) for _ in range(n_children or 0)]
    return Field(name, declared_type, precision or 0, children, storage)


def _columns(connection: duckdb.DuckDBPyConnection, file: Path, fields: list[Field]) -> list[tuple[str, str]]:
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


def check_copyable(fields: Sequence[Field]) -> None:
    """Refuse a column that DuckDB cannot copy without changing what it says."""
    for column in fields:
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


def widened_columns(fields: Sequence[Field]) -> list[str]:
    """Columns whose values a Parquet copy keeps in a wider type, as DuckDB lacks their own."""
    narrow_types = ("Float16", "_MILLIS", "MILLIS=MilliSeconds")
    return [
        column.name
        for column in fields
        if any(narrow in field.declared_type for field in column.walk() for narrow in narrow_types)
    ]
