"""Which columns of a CSV file have decimal commas or thousands marks."""

import re
from collections.abc import Sequence

from peakwise.io.csv.layout import Layout
from peakwise.io.errors import DataError, quoted
from peakwise.io.text_numbers import NUMBER_PATTERNS

_POINT, _COMMA = (re.compile(NUMBER_PATTERNS[mark]) for mark in ".,")
_UNUSUAL = re.compile(r"[^-+\d.eE]")


class DecimalMarks:
    """A column's own values decide, or else those of the other columns: 1,234 alone could be either.

    A mark, once chosen, stays: earlier chunks have been read with it.
    """

    def __init__(self, layout: Layout) -> None:
        self.formatted: dict[int, str] = {}  # the mark of each column that a plain cast cannot read
        self._marks: dict[int, str | None] = {}  # None while only whole numbers have been seen
        self._layout = layout
        # Semicolons come from the countries where 1.234 means 1234.
        self._has_semicolons = layout.dialect.separator == ";"
        has_commas = any("," in "".join(self._cells(column)) for column in layout.numeric)
        self._is_plain = not (has_commas or self._has_semicolons or layout.decimal == ",")
        self._shown = {_shown_by(self._cells(column)) for column in layout.numeric if not self._is_plain}
        if has_commas and self._has_semicolons and self._shown == {None}:
            self._shown = {","}

    @property
    def usual(self) -> str | None:
        """The mark that the columns show, if they agree."""
        shown = self._shown - {None}
        return self._layout.decimal or (shown.pop() if len(shown) == 1 else None)

    def doubts_points(self, column: int) -> bool:
        return self._has_semicolons and self._marks.get(column, ".") is None

    def is_final(self, column: int) -> bool:
        return column in self.formatted and self._marks[column] is not None

    def settle(self, column: int, later_cells: Sequence[str] = ()) -> str | None:
        """By the first rows, and any odd values from further down. Returns what to tell the user."""
        if column in self._marks and not later_cells:
            return None
        cells = self._cells(column) + [cell.strip() for cell in later_cells]
        if self._is_plain and not _UNUSUAL.search(text := "".join(cells)):
            self._marks[column] = "." if "." in text else None
            return None
        mark, note = self._layout.decimal or self._marks.get(column) or _shown_by(cells), None
        if later_cells:
            self._shown |= {mark, *filter(None, self._marks.values())}
        mark, is_numeric = mark or self.usual, later_cells or column in self._layout.numeric
        if not mark and is_numeric and (doubtful := list(filter(_is_doubtful, cells))):
            mark = self._guess(column, cells, doubtful)
            if self._has_semicolons:
                note = "1.234 is read with a decimal point (--decimal comma reads it as 1234)"
        self._marks[column] = mark
        if mark == "," or (is_numeric and any(map(_POINT.fullmatch, filter(_UNUSUAL.search, cells)))):
            self.formatted[column] = mark or "."
        return "numbers are read with a decimal comma" if mark == "," and not self._layout.decimal else note

    def _guess(self, column: int, cells: list[str], doubtful: list[str]) -> str:
        has_commas = any("," in cell for cell in doubtful)
        if has_commas and self._has_semicolons and not any("." in cell for cell in doubtful):
            return ","
        # Numbers that are written to three places all have a point; of grouped ones, the small have none.
        has_small = any(re.fullmatch(r"-?[1-9]\d{0,2}", cell) for cell in cells)
        if not has_commas and not (self._has_semicolons and has_small):
            return "."
        value = doubtful[0]
        place = next((f"line {r.line:,}, " for r in self._layout.first_rows if r.cells[column] == value), "")
        raise DataError(
            f"{place}column {quoted(self._layout.names[column])}: {quoted(value)} could be "
            f"{value.replace(',', '.')} or {re.sub('[.,]', '', value)}. "
            "Name the decimal mark with --decimal comma or --decimal point"
        )

    def _cells(self, column: int) -> list[str]:
        return [row.cells[column] for row in self._layout.first_rows]


def read_roughly(cells: list[str], mark: str | None) -> list[float]:
    """Those of one column's values that are numbers."""
    mark = mark or _shown_by(cells) or "."
    numbers = filter((_COMMA if mark == "," else _POINT).fullmatch, cells)
    return [
        float(re.sub(rf"[^-\deE{mark}]", "", cell.replace("\u2212", "-")).replace(mark, "."))
        for cell in numbers
    ]


def _shown_by(cells: list[str]) -> str | None:
    """The mark of most values that can be read in only one way."""
    lead = sum(bool(_COMMA.fullmatch(cell)) - bool(_POINT.fullmatch(cell)) for cell in cells)
    return None if lead == 0 else "," if lead > 0 else "."


def _is_doubtful(cell: str) -> bool:
    return bool(("," in cell or "." in cell) and _POINT.fullmatch(cell) and _COMMA.fullmatch(cell))
