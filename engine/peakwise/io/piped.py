"""CSV on standard input."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import duckdb

from peakwise.io.csv_blocks import Incoming, Splitter
from peakwise.io.csv_layout import detect_layout, first_lines
from peakwise.io.delimited import DelimitedTable
from peakwise.io.formats import FORMATS
from peakwise.io.table import Table

_SAMPLE_BYTES = 1 << 20


class PipedTable(DelimitedTable):
    """As a table, only the rows that came first, from which columns are chosen. Its chunks hold every row."""

    NAME = Path("standard input")

    def __init__(self, connection: duckdb.DuckDBPyConnection, has_header: bool | None) -> None:
        incoming = Incoming(cast(io.BufferedIOBase, sys.stdin.buffer), trickles=True)
        lines = _wait_for_lines(incoming, 1 if has_header is False else 2)
        layout = detect_layout(
            self.NAME, first_lines(self.NAME, io.BytesIO(lines)), FORMATS[".csv"], has_header
        )
        self._splitter = Splitter(incoming, layout)
        self._folder = TemporaryDirectory(prefix="peakwise-")
        file = Path(self._folder.name, "first rows")
        file.write_bytes(self._splitter.preview())
        super().__init__(self.NAME, connection, FORMATS[".csv"], layout, file)

    def _chunks(self, n_rows: int) -> Iterator[Table]:
        return self._chunks_of(self._splitter, n_rows)


def _wait_for_lines(incoming: Incoming, n_filled: int) -> bytes:
    """All the whole lines that have come, once so many are not empty."""
    while True:
        incoming.read(_SAMPLE_BYTES)
        text = bytes(incoming.text)
        if incoming.is_stuck:
            return text
        text = text[: text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1]
        if sum(bool(line.strip(b" \t,;")) for line in text.splitlines()) >= n_filled:
            return text
