"""Parquet files as a table."""

import copy
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import duckdb

from peakwise.io.database import literal_pattern
from peakwise.io.errors import UsageError, quoted
from peakwise.io.parquet_schema import common_fields
from peakwise.io.sources import files_of, partition_values
from peakwise.io.sql_table import NUMBERS_AS_TEXT, SqlTable
from peakwise.io.table import Table
from peakwise_kernels.residence import room_on

_PAGE_BYTES = 2 << 20  # of a column: its dictionary, and one page of values
_MOST_HELD_BYTES, _HELD_VALUE_BYTES = 256 << 20, 12
# Geometries stay the bytes they are. Prefetching would hold whole row groups, and read them for every chunk.
_SETTINGS = "SET enable_geoparquet_conversion = false; SET disable_parquet_prefetching = true"
# DuckDB's own reading of folders' names would take in those above the input too.
_FILES = "read_parquet(getvariable('files'), hive_partitioning = false)"


class ParquetTable(SqlTable):
    """One file, or several that have the same columns. Folders named as in year=2024 add a column each."""

    file: Path  # of a chunk: the one that holds its rows

    def __init__(self, path: Path, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection, files = connection, files_of(path)
        connection.execute(_SETTINGS)
        self.fields = common_fields(connection, files)
        names = [field.name for field in self.fields]
        self._partitions = [partition_values(path, file) for file in files]
        self._keys = [key for key in dict.fromkeys(chain(*self._partitions)) if key not in names]
        self._key_types = [_key_type([values.get(key) for values in self._partitions]) for key in self._keys]
        self._choose_files(files, self._partitions)
        super().__init__(path, names + self._keys, connection, connection.sql(self._rows("true")), files)

    def non_numeric(self, columns: Sequence[int]) -> dict[int, str]:
        """Fractions stored as text are measurements, as when one n/a made text of a CSV file's column."""
        keys = self._keys_among(columns)
        texts = [column for column in columns if self.types[column] == "varchar" and column not in keys]
        is_fractional = self._numbers_in_text(texts)
        reasons = super().non_numeric(columns) | dict.fromkeys(is_fractional, NUMBERS_AS_TEXT)
        reasons |= dict.fromkeys(keys, "from the folders' names")
        return {column: reason for column, reason in reasons.items() if not is_fractional.get(column)}

    def row_name(self, row: int) -> str:
        name, in_file = super().row_name(row), self.first_row + row
        for file in self._files if len(self._files) > 1 else ():
            query = "SELECT num_rows FROM parquet_file_metadata(?)"
            ((n_rows,),) = self.connection.execute(query, [literal_pattern(file)]).fetchall()
            if in_file < n_rows:
                return f"{name} (row {in_file + 1:,} of {file})"
            in_file -= n_rows
        return name

    def require_in_files(self, columns: Sequence[int]) -> None:
        """For whoever opens each file alone."""
        if keys := self._keys_among(columns):
            raise UsageError(f"column {quoted(self.names[keys[0]])} is only in the folders' names")

    def _keys_among(self, columns: Sequence[int]) -> list[int]:
        return [column for column in columns if len(self.fields) <= column < self.n_stored]

    def _chunks(self, n_rows: int) -> Iterator[Table]:
        chunk, n_held = copy.copy(self), self._rows_to_hold(n_rows)
        chunk.connection = self._connect_again()
        chunk.connection.execute(f"{_SETTINGS}; SET parquet_metadata_cache = true")
        for chunk.file, partition in zip(self._files, self._partitions, strict=True):
            with self.reading():
                chunk._choose_files([chunk.file], [partition])
            n_in_file = chunk.fetch(f"SELECT count(*) FROM {_FILES}")[0][0]
            for start in range(0, n_in_file, n_rows):
                stop = min(start + n_rows, n_in_file)
                with self.reading():
                    chunk._select_rows(start, stop, n_held)
                chunk._n_rows = stop - start
                yield chunk

    def _rows_to_hold(self, n_rows: int) -> int:
        """DuckDB decodes lists from the start of their row group, so short chunks are read many at a time."""
        fitting = min(room_on("cpu") / 4, _MOST_HELD_BYTES) / (len(self.names) * _HELD_VALUE_BYTES)
        return int(fitting / n_rows) * n_rows if self.vectors and fitting >= 2 * n_rows else 0

    def _select_rows(self, start: int, stop: int, n_held: int) -> None:
        def between(first: int, end: int) -> str:
            return self._rows(f"file_row_number >= {first} AND file_row_number < {end}")

        rows = between(start, stop)
        if n_held:
            if not (first := start % n_held):
                self.connection.execute("DROP TABLE IF EXISTS held")
                self.fetch(f"CREATE TABLE held AS {between(start, start + n_held)}")
            rows = f"FROM held WHERE rowid >= {first} AND rowid < {first + stop - start}"
        self.connection.execute(f"CREATE OR REPLACE VIEW source AS {rows}")

    def _choose_files(self, files: Sequence[Path], partitions: Sequence[dict[str, str | None]]) -> None:
        self.connection.execute("SET VARIABLE files = ?", [list(map(literal_pattern, files))])
        for place, (key, sql_type) in enumerate(zip(self._keys, self._key_types, strict=True)):
            values = [partition.get(key) for partition in partitions]
            self.connection.execute(f"SET VARIABLE key{place} = ?::VARCHAR[]::{sql_type}[]", [values])

    def _rows(self, condition: str) -> str:
        aliases = ", ".join(f"c{column}" for column in range(len(self.fields)))
        keys = "".join(
            f", getvariable('key{place}')[file_index::BIGINT + 1] AS c{len(self.fields) + place}"
            for place in range(len(self._keys))
        )
        return f"SELECT *{keys} FROM {_FILES} AS renamed({aliases}) WHERE {condition}"

    def page_bytes(self) -> int:
        """About what DuckDB holds while it reads every column."""
        size = f"least(max(total_uncompressed_size), {_PAGE_BYTES}) AS size"
        sizes = f"(SELECT {size} FROM parquet_metadata(getvariable('files')[1]) GROUP BY column_id)"
        return int(self.fetch(f"SELECT coalesce(sum(size), 0) FROM {sizes}")[0][0])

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


def _key_type(values: list[str | None]) -> str:
    """A value such as 007 stays text."""
    is_whole = all(value is None or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values)
    return "BIGINT" if is_whole else "VARCHAR"
