"""How the lines of a CSV file divide into fields, told from its first ones.

DuckDB's own detection is not used: it skips rows that do not fit its guess.
"""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from peakwise.io.errors import DataError, quoted
from peakwise.io.read_options import ReadOptions
from peakwise.io.text_numbers import looks_like_number

# The comma is last, and so loses ties, because it also turns up inside numbers.
USUAL_SEPARATORS = "\t;|,"
_RARE_SEPARATORS = "\x01\x1f~^:"


class Row(NamedTuple):
    line: int  # where it starts, from 1
    text: str
    cells: list[str]  # without their outer spaces

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def last_line(self) -> int:
        return self.line + len(self.text.encode().splitlines()) - 1

    def __str__(self) -> str:
        return f"line {self.line:,} ({quoted(self.text.strip())})"


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    quote: str = '"'
    escape: str = '"'

    def split(self, lines: list[str], first_line: int = 1) -> list[Row]:
        """Blank rows are left out."""
        spaced = (
            [line.replace("\t", " ").strip() + "\n" for line in lines] if self.separator == " " else lines
        )
        reader = csv.reader(
            spaced,
            delimiter=self.separator,
            quotechar=self.quote or None,
            escapechar=None if self.escape == self.quote else self.escape,
            skipinitialspace=True,
        )
        rows, start = [], 0
        usual_limit = csv.field_size_limit(sum(map(len, spaced)))
        try:
            for cells in reader:
                text = "".join(lines[start : reader.line_num])
                rows.append(Row(first_line + start, text, [cell.strip() for cell in cells]))
                start = reader.line_num
        finally:
            csv.field_size_limit(usual_limit)
        return [row for row in rows if any(row.cells)]

    def quote_patterns(self) -> tuple[bytes, bytes]:
        """For a quote that opens a field, and for the rest of that field."""
        if not self.quote:
            return b"(?!)", b""
        quote, escape = re.escape(self.quote), re.escape(self.escape)
        edge = re.escape(" \t" if self.separator == " " else self.separator) + "\r\n"
        # As DuckDB has it, a quote opens a field only at its start, or after one space there.
        opening = f"{quote}(?:(?<![^{edge}].)|(?<= .)(?<![^{edge}] .))"
        escaped = quote * 2 if escape == quote else f"{escape}(?s:.)"
        return opening.encode(), f"(?:[^{quote}{escape}]++|{escaped})*+{quote}".encode()


def detect_dialect(lines: list[str], first_line: int, options: ReadOptions, usual: str) -> Dialect:
    """`usual` is the separator for a file of one column."""
    text = "".join(lines)
    quote = _detect_quote(text) if options.quote is None else options.quote
    has_backslashes = options.quote is None and re.search(rf"\\{quote}[^\s{quote}{USUAL_SEPARATORS}]", text)
    dialect = Dialect(options.separator or usual, quote, "\\" if has_backslashes else quote)
    if options.separator:
        return dialect

    # A title may happen to divide like the rows, but is often set apart.
    blank = [at for at, line in enumerate(lines[: len(lines) // 2]) if not line.strip(" \t,;|\r\n")]
    below = lines[blank[-1] :] if blank else lines

    def fit(separator: str) -> _Fit:
        rows = replace(dialect, separator=separator).split(below) if separator in text else []
        return _fit(rows, separator)

    best, spaces = max(map(fit, USUAL_SEPARATORS), key=lambda found: found[:2]), fit(" ")
    if _spaces_fit_better(spaces, best):
        best = spaces
    elif best.separator == "," and spaces.even == best.even and spaces.numeric > best.numeric:
        if re.search(r"\d,\d", "".join(below).lstrip().partition("\n")[0]):
            raise DataError(
                f"{dialect.split(lines, first_line)[0]} could be divided at its commas or at its spaces. "
                "Pass --separator comma or --separator space"
            )
    elif not best.even:
        rare = (found for found in map(fit, _RARE_SEPARATORS) if found.even == 1)
        best = next(rare, best._replace(separator=usual))
    dialect = replace(dialect, separator=best.separator)
    if best.separator in ", " and _is_one_column(dialect.split(lines, first_line), options):
        return replace(dialect, separator=";")
    return dialect


def table_width(rows: list[Row]) -> int:
    """The commonest number of fields above one, if most rows have it from where it first occurs."""
    widths = [len(row.cells) for row in rows]
    for width, count in Counter(widths).most_common():
        if width > 1 and 2 * count > len(rows) - widths.index(width) and count >= min(len(rows), 2):
            return width
    return 1


class _Fit(NamedTuple):
    even: float  # the share of rows that have the table's number of fields, if that is more than one
    numeric: float  # the share of the text that is in numbers
    separator: str


def _fit(rows: list[Row], separator: str) -> _Fit:
    if (width := table_width(rows)) == 1:
        return _Fit(0, 0, separator)
    even = [row.cells for row in rows if len(row.cells) == width]
    cells = [cell for row in even[-5:] for cell in row]
    numbers = "".join(filter(looks_like_number, cells))
    return _Fit(len(even) / len(rows), len(numbers) / len("".join(cells)), separator)


def _spaces_fit_better(spaces: _Fit, other: _Fit) -> bool:
    """They also turn up inside text and dates, so they must fit clearly better."""
    if other.separator == "," and spaces.numeric > other.numeric and spaces.even >= other.even:
        return spaces.even > other.even or spaces.numeric == 1  # the commas are inside the numbers
    is_more_even = 0.8 * spaces.even > other.even
    return is_more_even and spaces.numeric >= other.numeric and (spaces.numeric > 0 or spaces.even == 1)


def _detect_quote(text: str) -> str:
    edge = rf"\s{USUAL_SEPARATORS}"
    if "'" not in text or re.search(f'(?<![^{edge}])"', text):
        return '"'
    n_quoted = len(re.findall(f"(?<![^{edge}])'(?:[^']|'')*+'(?![^{edge}])", text))
    return "'" if 2 * n_quoted >= text.count("\n") and n_quoted else '"'


def _is_one_column(rows: list[Row], options: ReadOptions) -> bool:
    """Whether what splits the rows is only the commas or spaces inside numbers."""
    numbers = [row for row in rows if looks_like_number(row.text.strip())]
    split = [row for row in numbers if len(row.cells) > 1]
    if not split or 2 * len(numbers) < len(rows):
        return False
    above = [row for row in rows if row.line < numbers[0].line]
    if not above:
        return options.decimal == "," and "," in split[0].text
    if len(above[-1].cells) > 1 or len(rows) - len(above) > 1.1 * len(numbers):
        return False
    if options.decimal or len(split) < len(numbers):
        return True
    raise DataError(
        f"{split[0]} could be one number or several. Pass --decimal comma or --decimal point if it is one, "
        f"or --skip {above[-1].line} if {above[-1]} is a title"
    )
