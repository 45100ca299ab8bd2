"""CSV and TSV files, read as text so that values such as 1.50, 007 and T go out as they came in."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from peakwise.io.columns import list_briefly
from peakwise.io.csv_blocks import Incoming, Splitter
from peakwise.io.csv_layout import Layout, open_bytes
from peakwise.io.database import literal_pattern
from peakwise.io.formats import FORMATS, Format
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Matrix, Table, numbered_names
from peakwise.io.text_numbers import as_number, is_filled, is_meant_as_number

_SAMPLE_ROWS = 200
_MAYBE_GROUPED = re.compile(r"0|-?[1-9]\d{0,2}(\.\d{3})?")


class DelimitedTable(SqlTable):
    """`file` holds the text, where that is only a block of what `path` names."""

    def __init__(
        self,
        path: Path,
        connection: duckdb.DuckDBPyConnection,
        file_format: Format,
        layout: Layout,
        file: Path | None = None,
    ) -> None:
        def read(*, skip_header: bool, null: str = "") -> duckdb.DuckDBPyRelation:
            return connection.read_csv(
                literal_pattern(file or path),
                auto_detect=False,
                columns={f"c{column}": "VARCHAR" for column in range(layout.n_columns)},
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
            names = numbered_names(layout.n_columns)
        super().__init__(path, names, connection, read(skip_header=layout.has_header), [] if file else [path])
        if layout.n_columns > 1:
            # DuckDB drops surplus fields that are null, which hides a row shifted by a stray separator.
            self._arrays_view = "with_empty_text"
            read(skip_header=layout.has_header, null="\x01").create_view(self._arrays_view)
        self.delimiter, self.layout, self._format = layout.delimiter, layout, file_format
        self._first_rows = layout.first_rows[layout.has_header :]

    def _chunks(self, n_rows: int) -> Iterator[Table]:
        with open_bytes(self.path, self._format) as file:
            incoming = Incoming(file, trickles=False)
            incoming.read(0)
            yield from self._chunks_of(Splitter(incoming, self.layout), n_rows)

    def _chunks_of(self, splitter: Splitter, n_rows: int) -> Iterator[Table]:
        chunk = None
        with TemporaryDirectory(prefix="peakwise-") as folder:
            file = Path(folder, "block")
            for block in splitter.blocks(n_rows):
                file.write_bytes(block.text)
                with self.reading():
                    chunk = chunk or DelimitedTable(
                        self.path, self._connect_again(), FORMATS[".csv"], self.layout, file
                    )
                chunk._n_rows, chunk._lines_left_out = None, block.lines_left_out
                yield chunk
        if splitter.n_padding_rows:
            self.note_padding(splitter.n_padding_rows)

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
            self.note(f"a point is read as a decimal point, not a thousands separator, in: {names}")
        return X

    def classes(self, column: int) -> NDArray[np.intp]:
        codes, cell = super().classes(column), f"coalesce(c{column}, '')"
        filled, is_number = self.fetch_arrays([is_filled(cell), f"{as_number(cell)} IS NOT NULL"])
        # Among words, NA or none may well be a class.
        return np.where(filled, codes, -1) if filled.any() and is_number[filled].all() else codes

    def is_padding_from(self, row: int) -> bool:
        if self.is_chunk:
            return False
        cells = ", ".join(f"c{column}" for column in range(len(self.names)))
        query = f"SELECT bool_or(trim(concat({cells})) != '') FROM (FROM source OFFSET {row})"
        return not self.fetch(query)[0][0]

    def typed(self, columns: Sequence[int], rows: str = "source") -> dict[int, str]:
        """SQL for numeric `columns` as numbers, but for those where that would lose digits."""
        all_whole = r"bool_and(regexp_full_match(cell, ' *[-+]?(0|[1-9]\d{0,17}) *'))"
        any_code = r"bool_or(regexp_full_match(cell, ' *-?(0\d+|\d{16,}) *'))"
        found = self._aggregate(columns, f"[{all_whole}, {any_code}]", rows)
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
