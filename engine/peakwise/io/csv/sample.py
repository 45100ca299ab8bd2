"""Tells titles, names and units from data, among the first rows of a CSV file."""

import re
from itertools import pairwise, takewhile

from peakwise.io.csv.dialect import Row, is_double_spaced
from peakwise.io.errors import DataError
from peakwise.io.text_numbers import is_marker, looks_like_number

_BRACKETED = re.compile(r"\[.*\]|\(.*\)|units?:?|[-=]{3,}", re.IGNORECASE)
_SYMBOL = (
    "[kMGdcmµμun]?(?:[mgslLJWVANK]|Pa|Hz|Wh|mol|bar)|min|h|d|yr?|years?|days?|deg|rad|pp[mb]|dB|ft|in|lbs?"
)
_UNIT = re.compile(rf"-+|[%‰$€£¥]|USD|EUR|GBP|°.?|(?:(?:{_SYMBOL})(?:\^?-?[123²³])?(?:[/*· ]|$))+")
_MOST_TITLE_ROWS = 50


class Sample:
    """The first rows, of which those near the end show what data looks like."""

    def __init__(self, rows: list[Row], width: int) -> None:
        self.width = width
        self.rows = [row for row in rows if len(row.cells) == width] or rows[:1]
        self._is_double_spaced = is_double_spaced(rows)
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
            # A detail such as "Made by:", unless it is the header itself.
            after = next((other for other in below if not other.filled[0].endswith(":")), row)
            if 2 * len(row.filled) <= self.width or (after is not row and self.could_be_names(after)):
                return True
        is_alone = not others and _is_word(first) and self.width > 1
        for other in below:
            is_apart = other.is_apart_from(row) and not self._is_double_spaced
            is_apart |= first.startswith("#") and bool(is_alone or self.numeric)
            # The levels of an index have no names, so a header may have only its last.
            if is_alone and not row.cells[-1] and (self.width > 2 or is_apart):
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
        if len(row.cells) != self.width:
            return False
        if self.numeric:
            words = [column for column in self.numeric if _is_word(row.cells[column])]
            return (
                not self._has_numbers(row) and 2 * len(words) > len(self.numeric) and not self._recurring(row)
            )
        usual = [other for other in self.rows if other.line > row.line][:8]
        return len(usual) == 8 and not self._recurring(row) and all(map(self._recurring, usual))

    def _has_numbers(self, row: Row) -> bool:
        return any(looks_like_number(row.cells[column]) for column in self.numeric)

    def _recurring(self, row: Row) -> list[int]:
        """The columns in which its text comes again further down, among other values."""
        below = [other.cells for other in self.rows if other.line > row.line]
        if self.width > 1:  # a header comes again whole where files were joined
            below = [cells for cells in below if cells != row.cells]
        texts = {
            column: cell for column, cell in enumerate(row.cells) if cell and not looks_like_number(cell)
        }
        values = {column: {cells[column] for cells in below} - {""} for column in texts}
        return [column for column, cell in texts.items() if {cell} < values[column]]

    def holds_names(self, row: Row) -> bool | None:
        """None where it could be names or data."""
        numbers = list(filter(looks_like_number, row.cells))
        if not numbers:
            if self.numeric and not any(map(_is_word, row.cells)):
                return None
            if any(_is_word(row.cells[column]) for column in self.numeric):
                return True
            n_unnamed = len(list(takewhile(lambda cell: not cell, row.cells)))  # an index
            if self.numeric and self.numeric[-1] >= n_unnamed:
                return None  # its numbers may be missing
            if 2 * len(self._recurring(row)) <= self.width - len(self.numeric):
                return True
            return None if len(set(row.filled)) == len(row.filled) else False
        numeric, below = set(self.numeric), self.rows[-1].cells
        for column, cell in enumerate(row.cells):
            if _is_word(cell) if column in numeric else looks_like_number(cell) and _is_word(below[column]):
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
        """Not if it could be data: with all its numbers missing, or in brackets like the rows below."""
        if self._recurring(row) or self._has_numbers(row):
            return False
        is_missing = all(is_marker(row.cells[column]) for column in self.numeric)
        if self.numeric and is_missing and any(map(_is_word, row.cells)):
            return False
        below = [other for other in self.rows[-3:] if other.line > row.line]
        return all(
            (_BRACKETED.fullmatch(cell) or (self.numeric and _UNIT.fullmatch(cell)))
            and not (cell[0] in "[(" and any(other.cells[column].startswith(cell[0]) for other in below))
            for column, cell in enumerate(row.cells)
            if cell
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
        is_index |= all(other.text.startswith('"') for other in [row, *self.rows])
        if len(cells) == width - 1 and is_index and len(set(labels)) == len(labels):
            return row._replace(cells=["", *cells])  # as R writes it
        return None


def _is_word(cell: str) -> bool:
    return not looks_like_number(cell) and not is_marker(cell)
