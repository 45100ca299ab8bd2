"""Labelled rows as Parquet."""

import math
from collections.abc import Sequence
from pathlib import Path

from peakwise.io.columns import list_briefly
from peakwise.io.database import Query, copy_to, literal_pattern
from peakwise.io.errors import DataError, quoted
from peakwise.io.parquet import ParquetTable
from peakwise.io.parquet_schema import widened_columns
from peakwise.io.sql_table import SqlTable
from peakwise_kernels.residence import room_on

_SHORTEST_GROUP, _USUAL_GROUP = 2048, 122_880
_GROUP_VALUE_BYTES = 128  # a value takes about a quarter of this, and other work needs room too
_FEW_VALUES = 1024
_NARROWEST_STRIP, _STRIP_GROUP = 8, 8192


class ParquetOutput:
    """Of columns with these `names`, the first of which are those of the `source`."""

    def __init__(self, source: SqlTable | None, names: Sequence[str], clustered: Sequence[int]) -> None:
        _check_names(names)
        self._source, self._names, self._clustered = source, names, clustered
        self.notes: list[str] = []
        if isinstance(source, ParquetTable) and (widened := widened_columns(source.fields)):
            self.notes.append(f"written with the same values in a wider type: {list_briefly(widened)}")

    def write(self, rows: Query, file: Path, values_view: str = "source") -> None:
        source = self._source
        typed = source.typed(self._clustered, values_view) if source else {}
        # REPLACE takes time quadratic in the columns.
        cells = ", ".join(f"{typed.get(at, f'c{at}')} AS c{at}" for at in range(len(self._names)))
        relation = rows.connection.sql(f"SELECT {cells} FROM ({rows.sql})" if typed else rows.sql)
        relation.rename(**{f"c{at}": name for at, name in enumerate(self._names)}).create_view("labelled")
        n_values = len(self._names) + (len(source.names) - source.n_stored if source else 0)
        options: dict[str, object] = {"format": "parquet", "row_group_size": _group_rows(n_values)}
        if not source or "varchar" not in {kind for at, kind in enumerate(source.types) if at not in typed}:
            # A quarter of the time would go into dictionaries that measurements then overflow.
            options["dictionary_size_limit"] = _FEW_VALUES
        if isinstance(source, ParquetTable) and (metadata := source.metadata()):
            options["kv_metadata"] = metadata
        copy_to(Query(rows.connection, "FROM labelled"), file, options)


def rows_in_little_memory(source: SqlTable, folder: Path) -> str:
    """SQL for the source's rows. DuckDB holds pages of each Parquet column, which can outgrow a budget.

    Then the rows are first copied into `folder` in short pages, a few columns at a time.
    """
    if not isinstance(source, ParquetTable) or source.n_stored <= _NARROWEST_STRIP:
        return "source"
    if (n_parts := math.ceil(source.page_bytes() / (room_on("cpu") / 2))) <= 1:
        return "source"
    connection, width, views = source.connection, max(source.n_stored // (2 * n_parts), _NARROWEST_STRIP), []
    options = {"format": "parquet", "row_group_size": _STRIP_GROUP, "compression": "uncompressed"}
    for first in range(0, source.n_stored, width):
        cells = ", ".join(f"c{column}" for column in range(source.n_stored)[first : first + width])
        views.append(view := f"strip{first}")
        copy_to(Query(connection, f"SELECT {cells} FROM source"), folder / view, options)
        connection.read_parquet(literal_pattern(folder / view), hive_partitioning=False).create_view(view)
    return " POSITIONAL JOIN ".join(views)


def _group_rows(n_values: int) -> int:
    """DuckDB holds a whole row group before it writes any. A row has so many values."""
    fitting = min(room_on("cpu") / _GROUP_VALUE_BYTES, 64 * _USUAL_GROUP) / n_values
    return int(min(max(fitting, _SHORTEST_GROUP), _USUAL_GROUP))


def _check_names(names: Sequence[str]) -> None:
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
