"""Which columns of a CSV file have decimal commas or thousands marks."""

import re
from collections.abc import Sequence
from functools import cached_property

from peakwise.io.csv_layout import Layout
from peakwise.io.errors import DataError, quoted
from peakwise.io.text_numbers import NUMBER_PATTERNS

_POINT, _COMMA = (re.compile(NUMBER_PATTERNS[mark]) for mark in ".,")
_UNUSUAL = re.compile(r"[^-+\d.eE]")


class DecimalMarks:
    """A column's own values decide, or else those of the other columns: 1,234 alone could be either."""

    def __init__(self, layout: Layout) -> None:
        self.formatted: dict[int, str] = {}  # the decimal mark of each column that a plain cast cannot read
        self.undecided: set[int] = set()  # the columns in which a point, should one come, is in doubt
        self._layout, self._given = layout, layout.decimal
        self._seen: set[int] = set()
        # Semicolons come from the countries where 1.234 means 1234.
        self._has_semicolons = layout.dialect.separator == ";"

    @cached_property
    def usual(self) -> str | None:
        """The mark that the first rows show, if they agree."""
        if self._given:
            return self._given
        shown = {_shown_by(self._cells(column)) for column in self._layout.numeric} - {None}
        return shown.pop() if len(shown) == 1 else None

    @cached_property
    def _may_have_commas(self) -> bool:
        """Most files do not, and are spared a look at each value."""
        cells = "".join(cell for column in self._layout.numeric for cell in self._cells(column))
        return self._has_semicolons or self._given == "," or "," in cells

    def settle(self, column: int, later_cells: Sequence[str] = ()) -> str | None:
        """By the first rows, and any values further down that were in doubt. Returns what to tell the user."""
        if column in self.formatted or (column in self._seen and not later_cells):
            return None
        self._seen.add(column)
        first_cells = self._cells(column)
        cells = first_cells + [cell.strip() for cell in later_cells]
        if not self._may_have_commas and not _UNUSUAL.search("".join(cells)):
            return None
        mark, note = self._given or _shown_by(first_cells) or _shown_by(cells) or self.usual, None
        if mark is None and (doubtful := [cell for cell in cells if _is_doubtful(cell)]):
            mark = self._guess(column, cells, doubtful)
            if mark == "." and self._has_semicolons:
                note = "1.234 is read with a decimal point (--decimal comma reads it as 1234)"
        self.undecided -= {column}
        if mark is None and self._has_semicolons:
            self.undecided.add(column)
        elif mark == "," or any(_POINT.fullmatch(cell) and _UNUSUAL.search(cell) for cell in cells):
            self.formatted[column] = mark or "."
        return "numbers are read with a decimal comma" if mark == "," and not self._given else note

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


def _shown_by(cells: list[str]) -> str | None:
    """The mark of most values that can be read in only one way."""
    lead = sum(bool(_COMMA.fullmatch(cell)) - bool(_POINT.fullmatch(cell)) for cell in cells)
    return None if lead == 0 else "," if lead > 0 else "."


def _is_doubtful(cell: str) -> bool:
    return bool(("," in cell or "." in cell) and _POINT.fullmatch(cell) and _COMMA.fullmatch(cell))
