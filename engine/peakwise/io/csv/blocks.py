"""Text as it comes from a file or a pipe, cut into blocks of whole rows."""

import codecs
import io
import re
import select
import time
from collections.abc import Iterator

import numpy as np

from peakwise.io.csv.dialect import Dialect
from peakwise.io.csv.errors import ENCODING_ADVICE
from peakwise.io.errors import DataError

_MOST_BYTES, _READ_BYTES = 16 << 20, 1 << 20
_PATIENCE = 0.05  # seconds that rows which have arrived wait for others
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\n|\r(?!\Z))")


class Incoming:
    """What has been read and not yet used, as UTF-8."""

    def __init__(self, file: io.BufferedIOBase, encoding: str = "utf-8", *, trickles: bool = False) -> None:
        self.text = bytearray()
        self.has_ended = False
        self.n_lines_taken = 0
        self.trickles = trickles
        self._file, self._encoding = file, encoding
        self._decoder = codecs.getincrementaldecoder(encoding)()
        while not self.text and not self.has_ended:
            self.read(0)
        self.has_byte_order_mark = self.text.startswith(codecs.BOM_UTF8)
        self.text = self.text.removeprefix(codecs.BOM_UTF8)

    @property
    def is_stuck(self) -> bool:
        """Whether, with no whole row yet, it is no use to wait for one."""
        return self.has_ended or len(self.text) > _MOST_BYTES

    def read(self, n_bytes: int) -> None:
        """Wait for more, and then take what comes promptly until there are `n_bytes` in all."""
        self._read_once(n_bytes)
        self.top_up(n_bytes)

    def top_up(self, n_bytes: int) -> None:
        deadline = time.monotonic() + _PATIENCE
        while len(self.text) < n_bytes and not self.has_ended and self._is_ready_by(deadline):
            self._read_once(n_bytes)

    def skip_lines(self, n_lines: int) -> None:
        while n_lines and (self.text or not self.has_ended):
            if (line := _LINE.match(self.text)) or self.is_stuck:
                self._take(line.end() if line else len(self.text))
                n_lines -= 1
            else:
                self.read(0)

    def end_of_rows(self, dialect: Dialect, n_rows: int, n_bytes: int = 0) -> int:
        """Of at most so many whole rows, after waiting for one. 0 at the end of the text."""
        opening, rest = dialect.quote_patterns()
        quote, text = dialect.quote.encode(), self.text
        row = rb"(?:[^\r\n%b]++|%b%b|(?!%b)[^\r\n])*+(?:\r\n?|\n)" % (quote, opening, rest, opening)
        if not self.trickles:
            self.top_up(n_bytes)
        while True:
            line_end = ord("\n" if b"\n" in text else "\r")
            ends = np.flatnonzero(np.frombuffer(text, np.uint8) == line_end)[:n_rows]
            end = int(ends[-1]) + 1 if len(ends) else 0
            if quote and text.find(quote, 0, end) >= 0:
                found = re.compile(rb"(?:%b)++" % row).match(text, 0, end) or re.match(row, text)
                end = found.end() if found else 0
            if end or self.is_stuck:
                return end or len(text)
            self.read(n_bytes)

    def blocks(self, dialect: Dialect, n_rows: int) -> Iterator[bytes]:
        row_length = len(self.text) // (count_lines(bytes(self.text)) + 1) + 1
        while end := self.end_of_rows(dialect, n_rows, min(n_rows * row_length, _MOST_BYTES)):
            yield self._take(end)

    def _take(self, n_bytes: int) -> bytes:
        taken = bytes(memoryview(self.text)[:n_bytes])
        del self.text[:n_bytes]
        self.n_lines_taken += count_lines(taken)
        return taken

    def _read_once(self, n_bytes: int) -> None:
        more = self._file.read1(max(n_bytes - len(self.text), _READ_BYTES))
        self.has_ended = not more
        try:
            self.text += self._decoder.decode(more, self.has_ended).encode()
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = self.n_lines_taken + count_lines(bytes(self.text) + before) + 1
            raise DataError(
                f"line {line:,} is not {self._encoding.upper()} text; {ENCODING_ADVICE}"
            ) from error

    def _is_ready_by(self, deadline: float) -> bool:
        if not self.trickles:
            return True
        try:
            return bool(select.select([self._file], [], [], max(deadline - time.monotonic(), 0))[0])
        except OSError:  # Windows cannot ask this of a pipe
            return False


def count_lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == 10)) or text.count(b"\r")
