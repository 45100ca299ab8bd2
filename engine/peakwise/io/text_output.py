"""Labelled rows as CSV or JSON Lines."""

import csv
import io
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from peakwise.io.csv.table import CsvStyle
from peakwise.io.database import Query, copy_to
from peakwise.io.errors import DataError, quoted
from peakwise.io.formats import Format
from peakwise.io.json_lines import JsonLinesTable
from peakwise.io.sql_table import SqlTable

_JSON_NUMBER = r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?"
_JSON_STRING, _NOT_FINITE = r'"(?:[^"\\]|\\.)*"', "NaN|-?Infinity"
_NESTED = ("list", "array", "struct", "map")


class CsvOutput:
    """Of columns with these `names`, the first of which are those of the `source`."""

    view, row_end = "source", b"\n"

    def __init__(self, source: SqlTable | None, names: Sequence[str], file_format: Format) -> None:
        style = CsvStyle.of(source, file_format.delimiter)
        self._separator, self.decimal = style.separator, style.decimal
        self._compression = file_format.compression
        # DuckDB's own header would rename repeated and empty names.
        header = io.StringIO()
        csv.writer(header, delimiter=self._separator).writerow(names)
        self.header = header.getvalue().removesuffix("\r\n").encode(style.encoding) + b"\n"

    def write(self, rows: Query, file: Path, *, with_header: bool = False) -> None:
        options = {"format": "csv", "header": False, "delimiter": self._separator}
        options |= {"prefix": self.header.decode(), "suffix": "\n"} if with_header else {}
        copy_to(rows, file, options | {"compression": self._compression})


class JsonLinesOutput:
    """As `CsvOutput`. A line of JSON goes out as it came in, with the results before its closing brace."""

    header, row_end = b"", b"}\n"

    def __init__(
        self, source: SqlTable | None, names: Sequence[str], file_format: Format, clustered: Sequence[int]
    ) -> None:
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise DataError(
                f"cannot write JSON Lines: {count} columns are called {quoted(name)}; "
                "rename one, or write to a .csv file, which keeps any name"
            )
        self._compression = file_format.compression
        self._keys = [f"{json.dumps(name, ensure_ascii=False)}:" for name in names]
        self.view, start, cells = "source", "'{'", {}
        if isinstance(source, JsonLinesTable):
            self.view = "lines"
            start = r"CASE WHEN regexp_full_match(line, '\{\s*\}') THEN '{' ELSE left(line, -1) || ',' END"
        elif source:
            measured = set(source.folded(clustered))
            cells = {at: _json_value(source, at, at in measured) for at in range(source.n_stored)}
        for column in range(source.n_stored if source else 0, len(names)):
            cells[column] = f"nullif(to_json(c{column})::VARCHAR, 'NaN')"
        pairs = [
            f"getvariable('keys')[{column + 1}], coalesce(({cell})::VARCHAR, 'null')"
            for column, cell in cells.items()
        ]
        self._line = f"concat({start}, " + ", ',', ".join(pairs) + ", '}')"

    def write(self, rows: Query, file: Path, *, with_header: bool = False) -> None:
        rows.connection.execute("SET VARIABLE keys = ?", [self._keys])
        lines = Query(rows.connection, f"SELECT {self._line} FROM ({rows.sql})")
        as_they_are = {"format": "csv", "header": False, "quote": "", "escape": ""}
        copy_to(lines, file, {**as_they_are, "compression": self._compression})


def _json_value(source: SqlTable, column: int, is_measured: bool) -> str:
    cell, kind = f"c{column}", source.types[column]
    if kind in ("float", "double"):
        return f"CASE WHEN isfinite({cell}) THEN {cell}::VARCHAR END"  # JSON has no NaN
    if kind == "varchar" and is_measured:
        pattern = (
            rf"\[ *{_JSON_NUMBER}( *, *{_JSON_NUMBER})* *\]" if column in source.vectors else _JSON_NUMBER
        )
        text = f"to_json({cell})::VARCHAR"
        return f"CASE WHEN regexp_full_match(trim({cell}), '{pattern}') THEN trim({cell}) ELSE {text} END"
    return _without_nan(f"to_json({cell})::VARCHAR") if kind in _NESTED else f"to_json({cell})"


def _without_nan(text: str) -> str:
    """DuckDB writes NaN and Infinity inside lists and objects, which JSON readers refuse."""
    # Strings are matched only to pass over them. JSON never holds the mark.
    marked = rf"regexp_replace({text}, '({_JSON_STRING})|({_NOT_FINITE})', '\1' || chr(1) || '\2', 'g')"
    mended = rf"replace(regexp_replace({marked}, '\x01({_NOT_FINITE})', 'null', 'g'), chr(1), '')"
    return f"CASE WHEN regexp_matches({text}, '{_NOT_FINITE}') THEN {mended} ELSE {text} END"
