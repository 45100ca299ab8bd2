"""CSV and TSV files, read as text so that values such as 1.50, 007 and T go out as they came in."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from peakwise.io.columns import list_briefly
from peakwise.io.csv_layout import detect_layout
from peakwise.io.database import literal_pattern
from peakwise.io.formats import Format
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Matrix, numbered_names
from peakwise.io.text_numbers import as_number, is_filled, is_meant_as_number

_SAMPLE_ROWS = 200
_MAYBE_GROUPED = re.compile(r"0|-?[1-9]\d{0,2}(\.\d{3})?")


class DelimitedTable(SqlTable):
    def __init__(
        self, path: Path, connection: duckdb.DuckDBPyConnection, file_format: Format, has_header: bool | None
    ) -> None:
        layout = detect_layout(path, file_format, has_header)
        n_columns = len(layout.first_rows[0])

        def read(*, skip_header: bool, null: str = "") -> duckdb.DuckDBPyRelation:
            return connection.read_csv(
                literal_pattern(path),
                auto_detect=False,
                columns={f"c{column}": "VARCHAR" for column in range(n_columns)},
                header=skip_header,
                skiprows=layout.blank_lines_above,
                delimiter=layout.delimiter,
                quotechar='"',
                escapechar='"',
                compression=file_format.compression,
                strict_mode=True,
                na_values=null,
                allow_quoted_nulls=False,
                hive_partitioning=False,
            )

        if layout.has_header:
            # Read as data, a malformed header is an error; skipped, it takes rows with it in silence.
            names = [name or "" for name in read(skip_header=False).limit(1).fetchall()[0]]
        else:
            names = numbered_names(n_columns)
        super().__init__(path, names, connection, read(skip_header=layout.has_header))
        if n_columns > 1:
            # DuckDB drops surplus fields that are null, which hides a row shifted by a stray separator.
            self._arrays_view = "with_empty_text"
            read(skip_header=layout.has_header, null="\x01").create_view(self._arrays_view)
        self.delimiter = layout.delimiter
        self._first_rows = layout.first_rows[layout.has_header :]
        if has_header is None and not layout.has_header:
            self.notes.append("the first row holds numbers, so it is read as data (--header reads names)")

    def non_numeric(self, columns: Sequence[int]) -> dict[int, str]:
        # A column that starts with numbers is settled: any text further down is reported on loading.
        doubtful = self._mostly_text(columns, f"(FROM source LIMIT {_SAMPLE_ROWS})")
        # So is one of text with no number anywhere, which is quicker to see than to count its values.
        has_numbers = self._aggregate(list(doubtful), f"bool_or({is_meant_as_number('cell')})")
        text = {column: why for column, why in doubtful.items() if why == "text" and not has_numbers[column]}
        return text | self._mostly_text([column for column in doubtful if column not in text], "source")

    def numbers(self, columns: Sequence[int]) -> Matrix:
        X = super().numbers(columns)
        # Semicolons come from the countries where 1.234 means 1234.
        if self.delimiter == ";" and (doubtful := list(filter(self._may_group_thousands, columns))):
            names = list_briefly([self.names[column] for column in doubtful])
            self.notes.append(f"a point is read as a decimal point, not a thousands separator, in: {names}")
        return X

    def classes(self, column: int) -> NDArray[np.intp]:
        codes, cell = super().classes(column), f"coalesce(c{column}, '')"
        filled, is_number = self._fetch_arrays([is_filled(cell), f"{as_number(cell)} IS NOT NULL"])
        # Among words, NA or none may well be a class.
        return np.where(filled, codes, -1) if filled.any() and is_number[filled].all() else codes

    def is_padding_from(self, row: int) -> bool:
        cells = ", ".join(f"c{column}" for column in range(len(self.names)))
        query = f"SELECT bool_or(trim(concat({cells})) != '') FROM (FROM source OFFSET {row})"
        return not self.fetch(query)[0][0]

    def typed(self, columns: Sequence[int]) -> dict[int, str]:
        """SQL for numeric `columns` as numbers, but for those where that would lose digits."""
        all_whole = r"bool_and(regexp_full_match(cell, ' *[-+]?(0|[1-9]\d{0,17}) *'))"
        any_code = r"bool_or(regexp_full_match(cell, ' *-?(0\d+|\d{16,}) *'))"
        found = self._aggregate(columns, f"[{all_whole}, {any_code}]")
        return {
            column: f"c{column}::BIGINT" if is_whole else as_number(f"c{column}")
            for column, (is_whole, has_codes) in found.items()
            if is_whole or not has_codes
        }

    def _may_group_thousands(self, column: int) -> bool:
        cells = [row[column].strip() for row in self._first_rows if column < len(row)]
        return any("." in cell for cell in cells) and all(map(_MAYBE_GROUPED.fullmatch, filter(None, cells)))

    def _mostly_text(self, columns: Sequence[int], rows: str) -> dict[int, str]:
        filled = is_filled("cell")
        counts = f"[count_if({filled}), count_if({filled} AND {is_meant_as_number('cell')})]"
        found = self._aggregate(columns, counts, rows)
        verdicts = {}
        for column in columns:
            n_filled, n_numbers = found.get(column, (0, 0))
            if not n_filled:
                verdicts[column] = "empty"
            elif 2 * n_numbers < n_filled:
                verdicts[column] = "text"
        return verdicts

    def _aggregate(self, columns: Sequence[int], aggregate: str, rows: str = "source") -> dict[int, Any]:
        """An SQL aggregate of `cell` for each of `columns` that has any value."""
        if not columns:
            return {}
        # One expression over stacked columns: DuckDB takes minutes over thousands of separate ones.
        names = ", ".join(f"c{column}" for column in columns)
        stacked = f"(SELECT {names} FROM {rows}) UNPIVOT (cell FOR name IN ({names}))"
        found = self.fetch(f"SELECT name, {aggregate} FROM {stacked} GROUP BY name")
        return {int(name.removeprefix("c")): value for name, value in found}
