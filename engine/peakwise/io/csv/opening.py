"""Opens CSV text as a table: in place if it is a tidy file, and otherwise as a tidy temporary copy."""

import codecs
import gzip
import io
import re
import sys
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import duckdb

from peakwise.io.csv.blocks import Incoming
from peakwise.io.csv.dialect import USUAL_SEPARATORS
from peakwise.io.csv.errors import naming
from peakwise.io.csv.layout import COMMENT, detect_layout
from peakwise.io.csv.table import DelimitedTable
from peakwise.io.csv.tidying import Tidier, TidyFile
from peakwise.io.formats import STANDARD_STREAM, Format
from peakwise.io.read_options import ReadOptions, is_pipe
from peakwise.io.table import Table
from peakwise.io.text_numbers import looks_like_number

_SAMPLE_BYTES, _ENOUGH_LINES, _MOST_LINES, _BLOCK_ROWS = 1 << 20, 10, 2000, 20_000
_GZIP_START = b"\x1f\x8b"


class LiveTable(DelimitedTable):
    """As a table, only the rows that came first, from which columns are chosen. Its chunks hold every row."""

    incoming: Incoming
    tidier: Tidier

    def _chunks(self, n_rows: int) -> Iterator[Table]:
        blocks = self.tidier.tidy(self.incoming.blocks(self.layout.dialect, n_rows))
        with naming(self.path):
            yield from self._chunks_of(blocks, self.layout.n_lines_above)
        self.notes += self.tidier.notes


def open_csv(
    source: Path, file_format: Format, connection: duckdb.DuckDBPyConnection, options: ReadOptions, once: bool
) -> DelimitedTable:
    is_piped = is_pipe(source)
    path, is_live = Path("standard input") if source == STANDARD_STREAM else source, is_piped and once
    is_utf8 = codecs.lookup(options.encoding).name in ("utf-8", "utf-8-sig")
    with ExitStack() as resources, naming(path):
        raw = sys.stdin.buffer if source == STANDARD_STREAM else resources.enter_context(source.open("rb"))
        start = raw.peek(2) if isinstance(raw, io.BufferedReader) else b""
        is_packed = file_format.compression == "gzip" or start.startswith(_GZIP_START)
        file = gzip.GzipFile(fileobj=raw, mode="rb") if is_packed else cast(io.BufferedIOBase, raw)
        incoming = Incoming(file, options.encoding, trickles=is_live)
        incoming.skip_lines(options.skip or 0)
        layout = detect_layout(_first_lines(incoming, options), options, file_format.delimiter)
        layout = replace(layout, needs_byte_order_mark=incoming.has_byte_order_mark or not is_utf8)
        incoming.skip_lines(layout.n_lines_above - (options.skip or 0))

        tidier = Tidier(layout, options.skip_footer)
        may_be_tidy = not is_piped and is_utf8 and layout.is_plain
        if may_be_tidy and (text := tidier.as_it_is(path, is_packed=is_packed)):
            return DelimitedTable(path, connection, layout, text)
        copy = Path(resources.enter_context(TemporaryDirectory(prefix="peakwise-")), "rows")
        if is_live:
            first = bytes(incoming.text[: incoming.end_of_rows(layout.dialect, _BLOCK_ROWS)])
            blocks = Tidier(layout, options.skip_footer).tidy([first])
        else:
            blocks = tidier.tidy(incoming.blocks(layout.dialect, _BLOCK_ROWS))
        text = TidyFile.write(copy, blocks, layout, layout.n_lines_above)
        kept = resources.pop_all()
    table = (LiveTable if is_live else DelimitedTable)(path, connection, layout, text)
    weakref.finalize(table, kept.close)
    if isinstance(table, LiveTable):
        table.incoming, table.tidier = incoming, tidier
    table.notes += tidier.notes
    return table


def _first_lines(incoming: Incoming, options: ReadOptions) -> list[str]:
    """The whole lines that have come, once they are enough to tell the layout."""
    incoming.top_up(_SAMPLE_BYTES)
    while True:
        lines = [line.decode() for line in incoming.text.splitlines(keepends=True)[:_MOST_LINES]]
        if incoming.is_stuck:
            return lines
        if _reach_the_data(whole := lines if lines and lines[-1].endswith("\n") else lines[:-1], options):
            return whole
        incoming.read(len(incoming.text) + _SAMPLE_BYTES)


def _reach_the_data(lines: list[str], options: ReadOptions) -> bool:
    """Rows may come one at a time, so this asks for as few as it can."""
    filled = [line.strip() for line in lines if line.strip(" \t,;\r\n") and not COMMENT.match(line)]
    n_spare = len(filled) - (options.skip_footer or 0) - bool(options.units) - (options.header is not False)
    if not 0 < n_spare < _ENOUGH_LINES:
        return n_spare > 0 or len(lines) == _MOST_LINES
    last, before = filled[-1], filled[-min(len(filled), 2)]
    numbers = [looks_like_number(cell) for cell in re.split(rf"[\s{USUAL_SEPARATORS}]+", last)]
    is_alike = any(last.count(mark) == before.count(mark) > 0 for mark in USUAL_SEPARATORS)
    return all(numbers) or (is_alike and (any(numbers) or n_spare > 1))
