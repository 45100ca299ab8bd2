"""Makes the rows of a CSV file fit for DuckDB: one kind of line end, no blank rows and no footer.

What is left out leaves an empty line, which DuckDB passes over, so that its errors name the right line.
"""

import gzip
import io
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from peakwise.io.csv.decimal_marks import read_roughly
from peakwise.io.csv.dialect import Row
from peakwise.io.csv.layout import COMMENT, Layout
from peakwise.io.errors import quoted
from peakwise.io.text_numbers import is_marker, looks_like_number

_TOTALS = re.compile(
    r"((grand |sub)?totals?|total g[eé]n[eé]ral|tota(le|al|lt)|sum(me|m?a)?|somm?[ae]|(ins)?gesamt(summe)?"
    r"|razem|итого|всего|合[计計]|average|mean) ?(\(.*\))?:?",
    re.IGNORECASE,
)
# Not any words before a colon: so begin the titles of many films, whose other values may be missing.
_REMARK = re.compile(
    rf"{COMMENT.pattern}|\(\d+ rows?\)|\x1a"
    r"|(sources?|notes?|quelle|fuente|(export|generat|creat|print)ed[\w ]*) ?: ",
    re.IGNORECASE,
)
_MOST_FOOTER_ROWS = 20
_SCAN_BYTES = 1 << 18  # stays in the processor's cache
_LONGEST_LINE = 16 << 20
_MASK = b"\xff"  # is in no UTF-8 text


class TidyFile(NamedTuple):
    path: Path
    n_bytes: int  # unpacked
    has_underscores: bool
    lines_left_out: int = 0  # what to add to a line's number here for its number in the user's file
    has_header: bool = False
    is_packed: bool = False

    @classmethod
    def write(cls, path: Path, blocks: Iterable[bytes], layout: Layout, n_lines_above: int) -> "TidyFile":
        with path.open("wb") as file:
            # DuckDB takes the first line end that it meets for the usual one, even inside quotes.
            file.write(layout.line_end.encode())
            has_underscores = False
            for block in blocks:
                file.write(block)
                has_underscores |= b"_" in block
            return cls(path, file.tell(), has_underscores, n_lines_above - 1)


class Tidier:
    def __init__(self, layout: Layout, n_footer_rows: int | None) -> None:
        self.notes: list[str] = []  # complete once the last block is out
        self._layout, self._n_footer_rows = layout, n_footer_rows
        self._line_end = layout.line_end.encode()
        self._n_blank_rows = 0
        dialect = layout.dialect
        separator, quote = dialect.separator.encode(), dialect.quote.encode()
        opening, rest = dialect.quote_patterns()
        self._quoted = re.compile(rb"(%b(?!%b(?!%b))%b)" % (opening, quote, quote, rest))
        blank = rb"[ \t%b]" % re.escape(separator)
        # With one column, "" is how a missing value is written.
        blank = rb"(?:%b|%b)++" % (blank, quote * 2 or blank) if layout.n_columns > 1 else blank + b"*+"
        self._blank_row = re.compile(rb"\n%b(?=\r?\n)" % blank)
        self._empty_line, self._gap = re.compile(rb"(?<=\n)(?=\r?\n)"), quote * 2 or b" "
        self._may_be_blank = np.isin(np.arange(256), list(b" \t\r\n" + separator + quote))
        self._labels_in_use: set[str] = set()
        self._data = list(dropwhile(self._is_footer, reversed(layout.first_rows)))
        self._labels_in_use = {cell for row in self._data for cell in row.cells}

    def as_it_is(self, path: Path, *, is_packed: bool) -> TidyFile | None:
        """None unless the file is tidy already. A line break inside quotes may make it seem not.

        Reading to the end also verifies a gzip file's checksum, which DuckDB ignores.
        """
        last = block = b""
        has_header, has_underscores = self._layout.n_lines_above == 1, False
        with open_bytes(path, is_packed=is_packed) as file:
            if has_header:
                file.readline()
            while more := file.read(_SCAN_BYTES):
                last, block = block, self._ended(more + file.readline(_LONGEST_LINE))
                if not self._is_tidy(block):
                    return None
                has_underscores |= b"_" in block
            text = TidyFile(path, file.tell(), has_underscores, 0, has_header, is_packed)
        return None if self._split_footer(last + block)[1].strip() else text

    def tidy(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Only rows that could be the footer wait for the next block."""
        footer = b""
        for block in blocks:
            rows, footer = self._split_footer(footer + self._tidy_rows(self._ended(block)))
            yield self._with_gaps(rows)
        if footer.strip() and self._n_footer_rows is None:
            last = self._layout.dialect.split([line.decode() for line in footer.splitlines(keepends=True)])
            first = quoted(last[0].text.strip())
            note = f"the file from {first} on is left out as a footer (--skip-footer 0 reads it)"
            if self._could_be_data(last):
                note = f"{first} is read as data (--skip-footer N leaves out the last N rows)"
                yield self._with_gaps(footer.rstrip(b"\r\n") + self._line_end)
            self.notes.append(note)
        if self._n_blank_rows:
            self.notes.append(f"empty rows are left out: {self._n_blank_rows:,}")

    def _with_gaps(self, rows: bytes) -> bytes:
        if not self._layout.has_gaps:
            return rows
        parts = self._quoted.split(rows) if self._gap[:1] in rows else [rows]
        text, n_gaps = self._empty_line.subn(self._gap, b"\n" + _MASK.join(parts[::2]))
        self._n_blank_rows -= n_gaps
        parts[::2] = text[1:].split(_MASK)
        return b"".join(parts)

    def _could_be_data(self, footer: list[Row]) -> bool:
        """Total and Somme are names too: they are if they repeat, or if their numbers fall short of sums."""
        if any(len(row.cells) != self._layout.n_columns for row in footer):
            return False
        labels = [row.filled[0] for row in footer]
        if len(set(labels)) < len(labels):
            return True
        if len(footer) > 1 or re.match("(?i)grand|average|mean", labels[0]):
            return False
        are_short = []
        for column in self._layout.numeric:
            cells = [row.cells[column] for row in [*self._data, *footer]]
            values = read_roughly(cells, self._layout.decimal)
            if cells[-1] == labels[0]:
                return False
            if looks_like_number(cells[-1]) and min(values[:-1], default=-1) >= 0:
                are_short.append(values[-1] < 0.9 * sum(values[:-1]))
        return bool(are_short) and all(are_short)

    def _ended(self, block: bytes) -> bytes:
        return block if block.endswith((b"\n", b"\r")) else block + self._line_end

    def _is_tidy(self, block: bytes) -> bool:
        codes = np.frombuffer(block, np.uint8)
        ends = np.flatnonzero(codes == ord("\n"))
        if self._line_end == b"\n":
            if b"\r" in block:
                return False
        elif np.count_nonzero(codes == ord("\r")) != len(ends) or (codes[ends - 1] != ord("\r")).any():
            return False
        starts = np.append(0, ends[:-1] + 1)
        starts = starts[self._may_be_blank.take(codes.take(starts))]
        may_be_blank = self._may_be_blank[codes.take(starts + 1, mode="clip")].any()
        is_short = self._layout.n_columns == 1 and len(starts)
        return not ((may_be_blank or is_short) and self._blank_row.search(b"\n" + block))

    def _tidy_rows(self, block: bytes) -> bytes:
        is_spaced = self._layout.dialect.separator == " "
        if not is_spaced and self._is_tidy(block):
            return block
        parts = self._quoted.split(block)
        text = b"\n" + _MASK.join(parts[::2])
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        text, n_blank = self._blank_row.subn(b"\n", text)
        self._n_blank_rows += n_blank
        if is_spaced:
            text = _with_tabs(text)
        parts[::2] = text[1:].replace(b"\n", self._line_end).split(_MASK)
        return b"".join(parts)

    def _split_footer(self, text: bytes) -> tuple[bytes, bytes]:
        start = len(text)
        for _ in range(_MOST_FOOTER_ROWS if self._n_footer_rows is None else self._n_footer_rows):
            if not (end := len(text[:start].rstrip(b"\r\n"))):
                break
            line_start = text.rfind(b"\n", 0, end) + 1
            if self._n_footer_rows is None and not self._is_footer_line(text[line_start:end]):
                break
            start = line_start
        # Empty lines belong to it too, until more rows follow.
        end = len(text[:start].rstrip(b"\r\n"))
        start = (text.find(b"\n", end) + 1 or start) if end else 0
        return text[:start], text[start:]

    def _is_footer_line(self, line: bytes) -> bool:
        dialect, text = self._layout.dialect, line.decode(errors="replace")
        may_end_a_field = dialect.quote and text.count(dialect.quote) % 2
        return not may_end_a_field and any(map(self._is_footer, dialect.split([text])))

    def _is_footer(self, row: Row) -> bool:
        label, *others = row.filled
        if label in self._labels_in_use or not (self._layout.n_columns > 1 or self._layout.numeric):
            return False
        if _TOTALS.fullmatch(label):
            return all(looks_like_number(cell) or is_marker(cell) for cell in others)
        is_whole = len(row.cells) == self._layout.n_columns and others
        return not is_whole and _REMARK.match(row.text.lstrip('"')) is not None


def open_bytes(path: Path, *, is_packed: bool) -> io.BufferedIOBase:
    return gzip.open(path) if is_packed else path.open("rb")


def _with_tabs(text: bytes) -> bytes:
    """One tab in place of each run of spaces and tabs between fields. The text starts with a line end."""
    codes = np.frombuffer(text.replace(b" ", b"\t"), np.uint8)
    is_gap, is_end = codes == ord("\t"), codes == ord("\n")
    is_spare = np.append(False, is_gap[1:] & (is_gap | is_end)[:-1])
    return (codes[~is_spare] if is_spare.any() else codes).tobytes().replace(b"\t\n", b"\n")
