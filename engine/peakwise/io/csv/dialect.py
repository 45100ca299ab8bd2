"""How the lines of a CSV file divide into fields, told from its first ones.

DuckDB's own detection is not used: it skips rows that do not fit its guess.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from peakwise.io.errors import DataError, quoted
from peakwise.io.read_options import ReadOptions
from peakwise.io.text_numbers import looks_like_number

# The comma is last, and so loses ties, because it also turns up inside numbers.
USUAL_SEPARATORS = "\t;|,"
_RARE_SEPARATORS = "\x01\x1f~^:"
_QUOTED_WORDS = re.compile(r'"[^"]*"( +"[^"]*")+\s*')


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

    def is_apart_from(self, above: "Row") -> bool:
        return self.line > above.last_line + 1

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


def detect_dialect(
    lines: list[str], first_line: int, options: ReadOptions, usual: str
) -> tuple[Dialect, list[Row]]:
    """With the rows that it gives. `usual` is the separator that the file's name suggests."""
    text = "".join(lines)
    quote = _detect_quote(text) if options.quote is None else options.quote
    has_backslashes = options.quote is None and re.search(rf"\\{quote}[^\s{quote}{USUAL_SEPARATORS}]", text)
    dialect = Dialect(usual, quote, "\\" if has_backslashes else quote)

    @cache
    def split(separator: str) -> list[Row]:
        return replace(dialect, separator=separator).split(lines, first_line)

    if options.separator:
        separator = options.separator
    elif any(map(_QUOTED_WORDS.fullmatch, lines[:2])):  # as R's write.table starts
        separator = " "
    else:
        separator = _best_separator(lambda each: _fit(split(each) if each in text else [], each), usual)
        if separator in ", " and _is_one_column(split(separator), options):
            separator = ";"
    return replace(dialect, separator=separator), split(separator)


def is_double_spaced(rows: list[Row]) -> bool:
    """As Python's csv module writes on Windows, unless it is told not to."""
    return len(rows) > 1 and all(row.is_apart_from(above) for above, row in pairwise(rows))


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
    rows: list[Row]


def _fit(rows: list[Row], separator: str) -> _Fit:
    # A title may happen to divide like the rows, but is often set apart.
    gaps = [at for at in range(1, len(rows) // 2) if rows[at].is_apart_from(rows[at - 1])]
    if gaps and not is_double_spaced(rows):
        rows = rows[gaps[-1] :]
    if (width := table_width(rows)) == 1:
        return _Fit(0, 0, separator, rows)
    even = [row.cells for row in rows if len(row.cells) == width]
    cells = [cell for row in even[-5:] for cell in row]
    numbers = "".join(filter(looks_like_number, cells))
    return _Fit(len(even) / len(rows), len(numbers) / len("".join(cells)), separator, rows)


def _best_separator(fit: Callable[[str], _Fit], usual: str) -> str:
    def rank(found: _Fit) -> tuple[float, bool, bool]:
        return found.even, found.separator == usual == "\t", found.numeric > 0.5

    best, spaces = max(map(fit, USUAL_SEPARATORS), key=rank), fit(" ")
    if _spaces_fit_better(spaces, best):
        return " "
    is_tie = best.separator == "," and spaces.even == best.even and spaces.numeric > best.numeric
    if is_tie and re.search(r"\d,\d", best.rows[0].text):
        raise DataError(
            f"{best.rows[0]} could be divided at its commas or at its spaces. "
            "Pass --separator comma or --separator space"
        )
    if best.even:
        return best.separator
    return next((found.separator for found in map(fit, _RARE_SEPARATORS) if found.even == 1), usual)


def _spaces_fit_better(spaces: _Fit, other: _Fit) -> bool:
    """They also turn up inside text and dates, so they must fit clearly better."""
    if other.separator == "," and spaces.numeric > other.numeric and spaces.even >= other.even:
        return spaces.even > other.even or spaces.numeric == 1  # the commas are inside the numbers
    has_one_name = spaces.even > other.even == 0 and len(spaces.rows[0].cells) == 1
    if has_one_name and spaces.numeric < 1 and any(map(looks_like_number, spaces.rows[1].cells)):
        return False  # values such as Group 2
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
