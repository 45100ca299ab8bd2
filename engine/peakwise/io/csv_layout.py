"""The separator and the header of a CSV file, told from its first rows.

DuckDB's own detection is not used: it skips rows that do not fit its guess.
"""

import csv
import gzip
import io
import os
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import BinaryIO, cast

from peakwise.io.errors import DataError, quoted
from peakwise.io.formats import Format
from peakwise.io.text_numbers import looks_like_number

# The comma is last, and so loses ties, because it also turns up inside numbers.
_DELIMITERS = ("\t", ";", "|", ",")
_SAMPLE_LINES = 100


@dataclass(frozen=True)
class Layout:
    delimiter: str
    blank_lines_above: int
    first_rows: list[list[str]]
    has_header: bool
    line_end: str  # the last character of one
    row_length: int  # roughly, in bytes

    @property
    def n_columns(self) -> int:
        return len(self.first_rows[0])


def detect_layout(path: Path, lines: list[str], file_format: Format, has_header: bool | None) -> Layout:
    blank_lines = next((number for number, line in enumerate(lines) if line.strip(" \t,;\r\n")), None)
    if blank_lines is None:
        raise DataError(f"{path} is empty")
    splits = {delimiter: _split(lines[blank_lines:], delimiter) for delimiter in _DELIMITERS}
    fits = {delimiter: _fit(rows) for delimiter, rows in splits.items()}
    delimiter = max(fits, key=fits.__getitem__) if any(fits.values()) else file_format.delimiter
    rows = splits[delimiter]
    if has_header is None:
        _check_no_title(path, rows)
        has_header = _starts_with_header(rows)
    if has_header is None:
        raise DataError(
            f"cannot tell whether the first row of {path} ({quoted(lines[blank_lines].strip())}) holds "
            "column names or data; pass --header or --no-header, or remove it if it is a title"
        )
    line_end = "\r" if lines[0].endswith("\r") else "\n"
    return Layout(delimiter, blank_lines, rows, has_header, line_end, max(map(len, lines[-10:])))


def open_bytes(path: Path, file_format: Format) -> io.BufferedIOBase:
    return gzip.open(path) if file_format.compression == "gzip" else path.open("rb")


def first_lines(path: Path, file: io.BufferedIOBase) -> list[str]:
    try:
        with io.TextIOWrapper(cast(BinaryIO, file), encoding="utf-8-sig", newline="") as text:
            lines = list(islice(text, _SAMPLE_LINES))
            file.seek(0, os.SEEK_END)  # verifies a gzip file's checksum, which DuckDB ignores
        return lines
    except UnicodeDecodeError as error:
        raise DataError(f"cannot read {path}: it is not UTF-8 text; save it as UTF-8") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"cannot read {path}: it is not a whole gzip file ({error})") from error


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    usual_limit = csv.field_size_limit(sum(map(len, lines)))
    try:
        return [row for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if row]
    finally:
        csv.field_size_limit(usual_limit)


def _check_no_title(path: Path, rows: list[list[str]]) -> None:
    """A row of words that is fuller than the first is likely the real header."""
    first, *others = ([cell.strip() for cell in row if cell.strip()] for row in rows[:10])
    for row in others:
        if len(row) > len(first) and not any(map(looks_like_number, row)):
            raise DataError(
                f"{path} seems to have a title ({quoted(' '.join(first))}) above its column names "
                f"({quoted(', '.join(row))}); remove it, or pass --header if the first row holds the names"
            )


def _fit(rows: list[list[str]]) -> float:
    """The share of rows that have the commonest number of fields, if that is more than one."""
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return count / len(rows) if width > 1 else 0.0


def _starts_with_header(rows: list[list[str]]) -> bool | None:
    """None where the first row could be either."""
    is_number = [looks_like_number(cell) for cell in rows[0]]
    if not any(is_number):
        return True
    if len(rows) > 1 and is_number != [looks_like_number(cell) for cell in rows[1]]:
        return None
    numbers = [cell.strip() for cell in rows[0] if looks_like_number(cell)]
    if not all(number.isdecimal() and len(number) < 20 for number in numbers):
        return False
    # Whole numbers do name columns: years beside a text heading, or the 0, 1, 2 that pandas writes.
    counts_up = all(int(right) == int(left) + 1 for left, right in pairwise(numbers))
    return None if counts_up or not all(is_number) else False
