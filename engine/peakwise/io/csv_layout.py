"""Where the table in a CSV file starts and what its columns are called, told from its first lines."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from peakwise.io.csv_dialect import Dialect, Row, detect_dialect, table_width
from peakwise.io.csv_errors import ENCODING_ADVICE, OPEN_QUOTE
from peakwise.io.errors import DataError
from peakwise.io.read_options import ReadOptions
from peakwise.io.table import numbered_names
from peakwise.io.text_numbers import is_marker, looks_like_number

COMMENT = re.compile(r"#[ #\r\n]|//|```")
_SEPARATOR_LINE = re.compile(r'"?sep=([\t -~])"?[\s,;]*', re.IGNORECASE)
_BRACKETED = re.compile(r"\[.*\]|\(.*\)|units?:?|[-=]{3,}", re.IGNORECASE)
_SYMBOL = "[kMGdcmµμun]?(?:[mgslLJWVANK]|Pa|Hz|Wh|mol|bar)|min|h|d|yr?|years?|days?|deg|rad|pp[mb]|dB|ft|in|lbs?"
_UNIT = re.compile(rf"-+|[%‰$€£¥]|USD|EUR|GBP|°.?|(?:(?:{_SYMBOL})(?:\^?-?[123²³])?(?:[/*· ]|$))+")
_MOST_TITLE_ROWS, _MOST_LINES, _FEWEST_LINES, _SAMPLE_CHARACTERS = 50, 200, 20, 1 << 18


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: list[str]
    n_lines_above: int  # the first row of data
    is_plain: bool  # whether DuckDB could read its first lines as they are
    line_end: str
    first_rows: list[Row]
    numeric: list[int]  # the columns that seem to hold numbers
    decimal: str | None  # as the user gave it
    notes: list[str]
    needs_byte_order_mark: bool = False  # for Excel to take a copy for UTF-8

    @property
    def n_columns(self) -> int:
        return len(self.names)


def detect_layout(lines: list[str], options: ReadOptions, usual_separator: str) -> Layout:
    """`lines` are the first after those that `options` skips."""
    skipped, may_have_title = options.skip or 0, options.skip is None
    if declared := lines and _SEPARATOR_LINE.fullmatch(lines[0]):
        options, lines = replace(options, separator=options.separator or declared[1]), ["\n", *lines[1:]]
    if lines and "\0" in lines[0]:
        raise DataError(f"line {skipped + 1:,} is not UTF-8 text; {ENCODING_ADVICE}")
    filled = [at for at, line in enumerate(lines) if line.strip(" \t,;\r\n")]
    start = next((at for at in filled if not (may_have_title and COMMENT.match(lines[at]))), None)
    if start is None:
        raise DataError("it has no rows" if filled or skipped else "it is empty")
    n_lines = min(max(_SAMPLE_CHARACTERS // max(map(len, lines)), _FEWEST_LINES), _MOST_LINES)
    sample, first_line = lines[start : start + n_lines], skipped + start + 1
    dialect = detect_dialect(sample, first_line, options, usual_separator)
    if not (rows := dialect.split(sample, first_line)):
        raise DataError("it is empty")
    table = _Sample(rows, table_width(rows) if may_have_title else len(rows[0].cells))
    first = table.first_below_titles() if may_have_title else rows[0]
    titles = [row for at in filled if at < start for row in dialect.split([lines[at]], skipped + at + 1)]
    titles += rows[: rows.index(first)]

    header, notes = _find_header(table, first, titles, dialect, options)
    if titles := [row for row in titles if not header or row.line < header.line]:
        notes.append(f"the table starts at {header or first}; what is above is left out (--skip 0 reads it)")
    last_above = header
    body = [row for row in rows if row.line >= first.line and row is not header]
    if header and body and (table.holds_units(body[0]) if options.units is None else options.units):
        last_above = body.pop(0)
        notes.append(f"{last_above} is left out as a row of units (--no-units reads it)")
    n_above = last_above.last_line if last_above else first.line - 1
    return Layout(
        dialect,
        _names(header, dialect) if header else numbered_names(table.width),
        n_above,
        is_plain=n_above == (header is first) and dialect.separator != " " and not first.text.endswith("\r"),
        line_end="\r\n" if first.text.endswith("\r\n") else "\n",
        first_rows=[row for row in body if len(row.cells) == table.width],
        numeric=table.numeric,
        decimal=options.decimal,
        notes=notes,
    )


class _Sample:
    """The first rows, of which those near the end show what data looks like."""

    def __init__(self, rows: list[Row], width: int) -> None:
        self.width = width
        self.rows = [row for row in rows if len(row.cells) == width] or rows[:1]
        late = self.rows[len(self.rows) // 2 :][-10:]
        self.numeric = [
            column
            for column, cells in enumerate(zip(*(row.cells for row in late), strict=True))
            if sum(map(looks_like_number, cells)) >= max(sum(map(_is_word, cells)), 1)
        ]

    def first_below_titles(self) -> Row:
        rows = self.rows[:_MOST_TITLE_ROWS]
        return next((row for at, row in enumerate(rows) if not self._is_title(row, rows[at + 1 :])), rows[0])

    def _is_title(self, row: Row, below: list[Row]) -> bool:
        if self._has_numbers(row) and 2 * len(row.filled) > self.width:
            return False
        first, *others = row.filled
        if first.endswith(":") and others and not others[-1].endswith(":"):
            return True
        is_alone = not others and _is_word(first) and self.width > 1
        for other in below:
            is_apart = other.line > row.last_line + 1 or first.startswith("#")
            if is_alone and (self.width > 2 or (is_apart and row.cells[0])):
                return True
            if self.could_be_names(other) and not self._looks_like_units(other):
                # An index has no name, so a header may lack the first.
                n_names, n_others = (sum(map(bool, each.cells[1:])) for each in (row, other))
                if n_others > n_names or (is_apart and n_others == n_names):
                    return True
            elif 2 * len(other.filled) > self.width:
                break
        return False

    def could_be_names(self, row: Row) -> bool:
        if self.numeric:
            words = [column for column in self.numeric if _is_word(row.cells[column])]
            return not self._has_numbers(row) and 2 * len(words) > len(self.numeric) and not self._recurring(row)
        usual = [other for other in self.rows if other.line > row.line][:8]
        return len(usual) == 8 and not self._recurring(row) and all(map(self._recurring, usual))

    def _has_numbers(self, row: Row) -> bool:
        return any(looks_like_number(row.cells[column]) for column in self.numeric)

    def _recurring(self, row: Row) -> list[int]:
        """The columns in which its text comes again further down, among other values."""
        below = [other.cells for other in self.rows if other.line > row.line and other.cells != row.cells]
        texts = {column: cell for column, cell in enumerate(row.cells) if cell and not looks_like_number(cell)}
        values = {column: {cells[column] for cells in below} - {""} for column in texts}
        return [column for column, cell in texts.items() if {cell} < values[column]]

    def holds_names(self, row: Row) -> bool | None:
        """None where it could be names or data."""
        numbers = list(filter(looks_like_number, row.cells))
        if not numbers:
            if any(_is_word(row.cells[column]) for column in self.numeric):
                return True
            if 2 * len(self._recurring(row)) <= self.width - len(self.numeric):
                return True
            return None if len(set(row.filled)) == len(row.filled) else False
        for column, cell in enumerate(row.cells):
            if _is_word(cell) and column in self.numeric:
                return None
        if not all(number.isdecimal() and len(number) < 20 for number in numbers) or self._recurring(row):
            return False
        if row.cells == ["", *map(str, range(self.width - 1))]:
            return True
        # Whole numbers do name columns: years beside a text heading, or the 0, 1, 2 that pandas writes.
        if len(numbers) == 1:
            return None if re.fullmatch(r"0|(19|20)\d\d", numbers[0]) else False
        steps = {int(right) - int(left) for left, right in pairwise(numbers)}
        if len(numbers) == self.width:
            return None if steps == {1} else False
        return None if min(steps) > 0 or max(steps) < 0 else False

    def _looks_like_units(self, row: Row) -> bool:
        return not self._recurring(row) and all(
            _BRACKETED.fullmatch(cell) or (self.numeric and _UNIT.fullmatch(cell)) for cell in row.filled
        )

    def holds_units(self, row: Row) -> bool:
        if len(row.cells) != self.width:
            return re.fullmatch(r"[-=+| ]{3,}", row.text.strip()) is not None  # as databases underline names
        if self._looks_like_units(row):
            return True
        if self.numeric and self.could_be_names(row):
            raise DataError(
                f"{row} has text where the rows below have numbers. Pass --units if it is a row of units, "
                f"--skip {row.line - 1} if it holds the column names, or --no-units if it is data"
            )
        return False

    def as_header(self, row: Row) -> Row | None:
        """A row above the table as its names, where one field more or less has a plain reason."""
        cells, width = row.cells, self.width
        if any(map(looks_like_number, cells)) or any(cells[width:]) or len(row.filled) < min(width - 1, 2):
            return None
        if len(cells) >= width:
            return row._replace(cells=cells[:width])
        if len(cells) == width - 1 and not any(other.cells[-1] for other in self.rows):
            return row._replace(cells=[*cells, ""])
        labels = [other.cells[0] for other in self.rows]
        is_index = labels == [str(n + 1) for n in range(len(labels))] or 0 not in self.numeric
        if len(cells) == width - 1 and is_index and len(set(labels)) == len(labels):
            return row._replace(cells=["", *cells])  # as R writes it
        return None


def _find_header(
    table: _Sample, first: Row, titles: list[Row], dialect: Dialect, options: ReadOptions
) -> tuple[Row | None, list[str]]:
    """With any note on it."""
    has_names = table.holds_names(first)
    if titles and not has_names and options.header is not False:
        # NumPy writes names as a comment.
        above = titles[-1]
        for row in [*dialect.split([re.sub("^#+ (?!of )", "", above.text)], above.line), above]:
            if (len(row.cells) != table.width or all(row.cells)) and (header := table.as_header(row)):
                return header, []
    if titles and not (has_names and table.could_be_names(first)) and _may_belong(titles[-1], first):
        raise DataError(
            f"{first} has {len(first.cells)} fields, but {titles[-1]} has {len(titles[-1].cells)}. Pass "
            f"--skip {first.line - 1} if the table starts at the later one, or --separator if that is not "
            f"{dialect.separator!r}; put quotes around values that hold the separator"
        )
    if options.header is not None:
        return first if options.header else None, []
    if has_names is None:
        raise DataError(
            f"cannot tell whether {first} holds column names or data. Pass --header or --no-header, "
            "or --skip N if the table starts further down"
        )
    return (first, []) if has_names else (None, [f"{first} is read as data (--header reads it as names)"])


def _may_belong(above: Row, first: Row) -> bool:
    """Whether what seems a title could as well be a faulty row of the table."""
    if COMMENT.match(above.text) or len(above.cells) == len(first.cells):
        return False
    is_close = above.last_line + 1 == first.line
    return (is_close and len(above.filled) > 1) or all(map(looks_like_number, above.filled))


def _names(header: Row, dialect: Dialect) -> list[str]:
    """With their outer spaces, where those are surely part of them."""
    text = header.text.rstrip("\r\n")
    opening, rest = dialect.quote_patterns()
    # Python's reader is lenient: it would take rows for a part of a name.
    unquoted = re.sub(opening + rest + rb"(?= *(?:%b|$))" % re.escape(dialect.separator).encode(), b"", text.encode())
    if dialect.separator != " " and re.search(opening, unquoted):
        raise DataError(f"{header} {OPEN_QUOTE}")
    spaced = text.split(dialect.separator)
    return spaced if [name.strip() for name in spaced] == header.cells else header.cells


def _is_word(cell: str) -> bool:
    return not looks_like_number(cell) and not is_marker(cell)
