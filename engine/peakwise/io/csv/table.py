"""CSV and TSV files, read as text so that values such as 1.50, 007 and T go out as they came in."""

import copy
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from peakwise.io.csv.blocks import Incoming, count_lines
from peakwise.io.csv.decimal_marks import DecimalMarks
from peakwise.io.csv.errors import naming
from peakwise.io.csv.layout import Layout
from peakwise.io.csv.tidying import TidyFile, open_bytes
from peakwise.io.database import interruptibly, literal_pattern
from peakwise.io.errors import DataError
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Matrix, Table
from peakwise.io.text_numbers import (
    as_formatted_number,
    as_number,
    is_filled,
    is_marker,
    is_meant_as_number,
    looks_like_number,
)

_MOST_EXAMPLES = 200
_PLAIN_NUMBERS = re.compile(r"(?:-?\d++(?:\.\d++)?\n)++")
# DuckDB drops surplus fields that are null, which would hide a row shifted by a stray separator.
_NO_NULL = "\x02"


class CsvStyle(NamedTuple):
    """What a CSV file needs so as to open in the spreadsheet that a table came from."""

    separator: str
    decimal: str = "."
    encoding: str = "utf-8"

    @classmethod
    def of(cls, table: Table | None, separator: str = ",") -> "CsvStyle":
        """`separator` is the one that the new file's name asks for. Only a comma gives way to the table's."""
        if not isinstance(table, DelimitedTable):
            return cls(separator)
        own, decimal = table.layout.dialect.separator, table.marks.usual or "."
        if separator == ",":
            separator = own if own in ",;|" else ";" if decimal == "," else ","
        return cls(separator, decimal, "utf-8-sig" if table.layout.needs_byte_order_mark else "utf-8")


class DelimitedTable(SqlTable):
    """`path` is what messages call it, and `text` where its rows are."""

    def __init__(
        self, path: Path, connection: duckdb.DuckDBPyConnection, layout: Layout, text: TidyFile
    ) -> None:
        self.layout, self._text, self.marks = layout, text, DecimalMarks(layout)
        self.n_bytes = text.n_bytes
        super().__init__(path, layout.names, connection, self._read(connection, text), [text.path])
        self._lines_left_out = text.lines_left_out
        self.notes += layout.notes
        starts = [row.cells for row in layout.first_rows[:10]]
        self.find_vectors([c for c in range(self.n_stored) if any(row[c].startswith("[") for row in starts)])
        self._has_arrays_view = False
        if self.n_stored > 1:
            self._arrays_view = "with_empty_text"

    def _read(
        self,
        connection: duckdb.DuckDBPyConnection,
        text: TidyFile,
        null: str = "",
        numeric: Collection[int] = (),
        decimal: str = ".",
    ) -> duckdb.DuckDBPyRelation:
        dialect = self.layout.dialect
        rows = connection.read_csv(
            literal_pattern(text.path),
            auto_detect=False,
            columns={f"c{c}": "DOUBLE" if c in numeric else "VARCHAR" for c in range(self.layout.n_columns)},
            decimal=decimal,
            header=text.has_header,
            delimiter=dialect.separator.replace(" ", "\t"),
            quotechar=dialect.quote,
            escapechar=dialect.escape,
            compression="gzip" if text.is_packed else "none",
            strict_mode=True,
            na_values=null,
            allow_quoted_nulls=False,
            hive_partitioning=False,
        )
        # Only with several columns does DuckDB pass over an empty line.
        return rows if self.layout.n_columns > 1 else rows.filter("c0 IS NOT NULL")

    def _arrays(self, query: str) -> list[Any]:
        # Made only now: with thousands of columns, each view takes as long as reading hundreds of rows.
        if self.n_stored > 1 and not self._has_arrays_view:
            with self.reading():
                self._read(self.connection, self._text, _NO_NULL).create_view(self._arrays_view)
            self._has_arrays_view = True
        return super()._arrays(query)

    def _chunks(self, n_rows: int) -> Iterator[Table]:
        text = self._text
        with open_bytes(text.path, is_packed=text.is_packed) as file, naming(self.path):
            incoming = Incoming(file)
            incoming.skip_lines(text.has_header)
            blocks = incoming.blocks(self.layout.dialect, n_rows)
            yield from self._chunks_of(blocks, text.lines_left_out + text.has_header)

    def _chunks_of(self, blocks: Iterable[bytes], n_lines_above: int) -> Iterator[Table]:
        """One table serves for all, with each block in turn as its file."""
        chunk = copy.copy(self)
        chunk.connection, chunk._files, chunk._version = self._connect_again(), [], []
        chunk._has_arrays_view = False
        with TemporaryDirectory(prefix="peakwise-") as folder:
            file = Path(folder, "block")
            with self.reading():
                text = TidyFile.write(file, [], self.layout, n_lines_above)
                self._read(chunk.connection, text).create_view("file")
                chunk._define_source("file")
            for block in blocks:
                if block.lstrip(b"\r\n"):
                    chunk._text = TidyFile.write(file, [block], self.layout, n_lines_above)
                    chunk._n_rows, chunk._lines_left_out = None, chunk._text.lines_left_out
                    yield chunk
                n_lines_above += count_lines(block)

    def non_numeric(self, columns: Sequence[int]) -> dict[int, str]:
        lists = {column: self._describe(column) for column in columns if column in self._list_descriptions}
        columns = [column for column in columns if column < self.n_stored and column not in lists]
        # A column that starts with numbers is settled: any text further down is reported on loading.
        doubtful = {column: why for column in columns if (why := self._verdict_of_first_rows(column))}
        # So is one of text with no number anywhere, which is quicker to see than to count its values.
        has_numbers = self._aggregate(list(doubtful), f"bool_or({is_meant_as_number('cell')})")
        text = {c: why for c, why in doubtful.items() if why == "text" and not has_numbers.get(c, True)}
        others, filled = [column for column in doubtful if column not in text], is_filled("cell")
        counts = f"[count_if({filled}), count_if({filled} AND {is_meant_as_number('cell')})]"
        found = self._aggregate(others, counts)
        return lists | text | {c: why for c in others if (why := _verdict(*found.get(c, (0, 0))))}

    def _verdict_of_first_rows(self, column: int) -> str | None:
        cells = [row.cells[column] for row in self.layout.first_rows]
        if _PLAIN_NUMBERS.fullmatch("\n".join(cells) + "\n"):
            return None
        filled = [cell for cell in cells if not is_marker(cell)]
        return _verdict(len(filled), sum(map(looks_like_number, filled)))

    def numbers(self, columns: Sequence[int]) -> Matrix:
        X = self._plain_numbers(columns)
        X = super().numbers(columns) if X is None else X
        has_gaps = np.isnan(X.min(initial=0))
        odd = [
            column
            for column, values in zip(columns, X.T, strict=True)
            if (has_gaps and np.isnan(values).any())
            or (self.marks.doubts_points(column) and (values != values.round()).any())
        ]
        return super().numbers(columns) if self._finds_formats(odd) else X

    def _plain_numbers(self, columns: Sequence[int]) -> Matrix | None:
        """DuckDB's reader casts far quicker than its SQL, but takes 2024_01 for a number, and no gaps."""
        if self._text.has_underscores or self.n_stored == 1 or max(columns) >= self.n_stored:
            return None
        for column in columns:
            self._settle(column)
        if len(marks := {self.marks.formatted.get(column, ".") for column in columns}) > 1:
            return None
        try:
            with self.reading():
                rows = self._read(self.connection, self._text, _NO_NULL, set(columns), *marks)
                if len(set(columns)) < self.n_stored:
                    rows = rows.project(", ".join(f"c{column}" for column in set(columns)))
                arrays = interruptibly(self.connection, rows.fetchnumpy)
        except DataError:
            return None
        X: Matrix = np.stack([np.ma.filled(arrays[f"c{column}"], np.nan) for column in columns], axis=1)
        self._n_rows = len(X)
        return X

    def classes(self, column: int) -> NDArray[np.intp]:
        codes, cell = super().classes(column), f"coalesce(c{column}, '')"
        filled, is_number = self.fetch_arrays([is_filled(cell), f"{as_number(cell)} IS NOT NULL"])
        # Among words, NA or none may well be a class.
        return np.where(filled, codes, -1) if filled.any() and is_number[filled].all() else codes

    def typed(self, columns: Sequence[int], rows: str = "source") -> dict[int, str]:
        """Numeric `columns` become numbers, but for those where that would lose digits."""
        all_whole = r"bool_and(regexp_full_match(cell, ' *[-+]?(0|[1-9]\d{0,17}) *'))"
        any_code = r"bool_or(regexp_full_match(cell, ' *-?(0\d+|\d{16,}) *'))"
        any_odd = f"bool_or({as_number('cell')} IS NULL)"
        stored = [column for column in columns if column < self.n_stored]
        found = self._aggregate(stored, f"[{all_whole}, {any_code}, {any_odd}]", rows)
        self._finds_formats([column for column, (_, _, is_odd) in found.items() if is_odd], rows)
        return super().typed(columns, rows) | {
            column: f"c{column}::BIGINT" if is_whole else self._number(column, "DOUBLE")
            for column, (is_whole, has_codes, _) in found.items()
            if is_whole or not has_codes
        }

    def _number(self, column: int, sql_type: str) -> str:
        self._settle(column)
        mark = self.marks.formatted.get(column)
        return as_formatted_number(f"c{column}", mark) if mark else as_number(f"c{column}")

    def _finds_formats(self, columns: Sequence[int], rows: str = "source") -> bool:
        """Whether any of `columns` has decimal commas or thousands marks that its first rows did not show."""
        columns = [column for column in columns if column < self.n_stored and not self.marks.is_final(column)]
        for column in columns:
            self._settle(column)
        before, odd_cell = dict(self.marks.formatted), f"{as_number('cell')} IS NULL"
        if any(map(self.marks.doubts_points, columns)):
            odd_cell += " OR contains(cell, '.')"
        example = f"CASE WHEN {odd_cell} THEN CASE WHEN {is_meant_as_number('cell')} THEN cell END END"
        for column, cells in self._aggregate(columns, f"min({example}, {_MOST_EXAMPLES})", rows).items():
            self._settle(column, cells or ())
        return self.marks.formatted != before

    def _settle(self, column: int, later_cells: Sequence[str] = ()) -> None:
        with naming(self.path):
            if note := self.marks.settle(column, later_cells):
                self.note(note)


def _verdict(n_filled: int, n_numbers: int) -> str | None:
    """Why a column is not numeric."""
    return "empty" if not n_filled else "text" if 2 * n_numbers < n_filled else None
