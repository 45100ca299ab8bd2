"""Cuts CSV text into blocks of whole rows, each of which is a CSV file with the same header."""

import codecs
import io
import re
import select
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from peakwise.io.csv_layout import Layout

_MOST_BYTES, _READ_BYTES = 16 << 20, 1 << 20
_PATIENCE = 0.05  # seconds that rows which have arrived wait for others


class Block(NamedTuple):
    text: bytes
    lines_left_out: int  # between its header and its rows


class Incoming:
    """The bytes that have been read from a file or a pipe, and not yet used."""

    def __init__(self, file: io.BufferedIOBase, *, trickles: bool) -> None:
        self.text = bytearray()
        self.has_ended = False
        self._file, self.trickles = file, trickles

    @property
    def is_stuck(self) -> bool:
        """Whether, with no whole row yet, it is no use to wait for one."""
        return self.has_ended or len(self.text) > _MOST_BYTES

    def read(self, n_bytes: int) -> None:
        """Wait for more, and then take what comes promptly until there are `n_bytes` in all."""
        self._read_once(n_bytes)
        deadline = time.monotonic() + _PATIENCE
        while len(self.text) < n_bytes and not self.has_ended and self._is_ready_by(deadline):
            self._read_once(n_bytes)

    def take(self, n_bytes: int) -> bytes:
        taken = bytes(self.text[:n_bytes])
        del self.text[:n_bytes]
        return taken

    def _read_once(self, n_bytes: int) -> None:
        more = self._file.read1(max(n_bytes - len(self.text), _READ_BYTES))
        self.text += more
        self.has_ended = not more

    def _is_ready_by(self, deadline: float) -> bool:
        if not self.trickles:
            return True
        try:
            return bool(select.select([self._file], [], [], max(deadline - time.monotonic(), 0))[0])
        except OSError:  # Windows cannot ask this of a pipe
            return False


class Splitter:
    def __init__(self, incoming: Incoming, layout: Layout) -> None:
        self._incoming, self._layout = incoming, layout
        self._line_end = end = layout.line_end.encode()
        self._delimiter = layout.delimiter.encode()
        # As DuckDB has it, a quote opens a field only at its start, or after one space there.
        edge = re.escape(self._delimiter) + end
        opens = rb"(?:(?<![^%b])|(?<=[%b] )|(?<=\A ))" % (edge, edge)
        row = rb'(?:[^"%b]++|%b"(?:[^"]++|"")*+"|(?!%b)")*+%b' % (end, opens, opens, end)
        self._one_row, self._rows = re.compile(row), re.compile(rb"(?:%b)*+" % row)
        self.n_padding_rows = 0
        if incoming.text.startswith(codecs.BOM_UTF8):
            incoming.take(len(codecs.BOM_UTF8))
        n_above = layout.blank_lines_above + layout.has_header
        self._head = b"".join(self._take_row() for _ in range(n_above))

    def preview(self) -> bytes:
        """The first rows, which stay to be read."""
        while not (end := self._end_of_rows(len(self._incoming.text))) and not self._incoming.is_stuck:
            self._incoming.read(0)
        return self._head + self._incoming.text[: end or None]

    def blocks(self, n_rows: int) -> Iterator[Block]:
        """Of at most `n_rows` rows. The empty rows that end a file are in none."""
        incoming, n_lines = self._incoming, 0
        wanted = min(n_rows * self._layout.row_length, _MOST_BYTES)
        while True:
            end = self._before_padding(self._end_of_rows(self._end_of_lines(n_rows)))
            if end or (end := self._end_of_first_filled_row()):
                rows = incoming.take(end)
                yield Block(self._head + rows, n_lines)
                n_lines += rows.count(self._line_end)
                if len(incoming.text) < wanted and not incoming.has_ended and not incoming.trickles:
                    incoming.read(wanted)
            elif incoming.has_ended:
                lines = incoming.text.splitlines()
                self.n_padding_rows = len(lines) if self._layout.n_columns == 1 else sum(map(bool, lines))
                return
            else:
                incoming.read(wanted)

    def _take_row(self) -> bytes:
        while not (row := self._one_row.match(self._incoming.text)) and not self._incoming.is_stuck:
            self._incoming.read(0)
        return self._incoming.take(row.end() if row else len(self._incoming.text))

    def _end_of_lines(self, n_lines: int) -> int:
        ends = np.flatnonzero(np.frombuffer(self._incoming.text, np.uint8) == ord(self._line_end))[:n_lines]
        return int(ends[-1]) + 1 if len(ends) else 0

    def _end_of_rows(self, limit: int) -> int:
        text = self._incoming.text
        if text.find(b'"', 0, limit) < 0:
            return text.rfind(self._line_end, 0, limit) + 1
        rows = self._rows.match(text, 0, limit)
        return rows.end() if rows else 0

    def _before_padding(self, end: int) -> int:
        text = self._incoming.text
        while end and self._is_padding(text[(start := text.rfind(self._line_end, 0, end - 1) + 1) : end]):
            end = start
        return end

    def _end_of_first_filled_row(self) -> int:
        """For a row of many lines, one after many empty ones, or a last one with no line end."""
        text, start = self._incoming.text, 0
        while row := self._one_row.match(text, start):
            if not self._is_padding(row[0]):
                return row.end()
            start = row.end()
        is_lost = self._incoming.has_ended or len(text) - start > _MOST_BYTES
        return len(text) if is_lost and not self._is_padding(text[start:]) else 0

    def _is_padding(self, line: bytes | bytearray) -> bool:
        return all(cell.strip() in (b"", b'""') for cell in line.split(self._delimiter))
