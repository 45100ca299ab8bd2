"""The matrix to cluster: all finite, unless its table allows gaps, or an error that says where it is not."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from peakwise.io.csv.table import DelimitedTable
from peakwise.io.errors import DataError, quoted
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Matrix, Table
from peakwise.io.text_numbers import is_filled, is_marker, looks_like_number

_MOST_SPREADSHEET_ROWS = 2**20
_TOTALS = "the last row is the sum of the others; if it is a row of totals, pass --skip-footer 1"


def read_features(table: Table, columns: Sequence[int]) -> Matrix:
    X = table.numbers(columns)
    check_values(table, columns, X)
    if len(X) == 0:
        raise DataError(f"{table.path} has no rows")
    if not table.is_chunk and _ends_with_totals(_sums(X, len(X)), X[-1], len(X)):
        table.note(_TOTALS)
    return X


def check_values(table: Table, columns: Sequence[int], X: Matrix, *, takes_markers: bool = False) -> None:
    """X is `table.numbers(columns)`. With `takes_markers`, a blank or an n/a passes in any table."""
    if not X.size or np.isfinite([X.min(), X.max()]).all():
        return
    is_bad = ~np.isfinite(X)
    for place in np.flatnonzero(is_bad.any(axis=0)).tolist():
        if table.allows_gaps:
            # To skip 1,500 or 12 kg would leave out just the large values, or those of one source.
            is_bad[:, place] &= _holds_text(table, columns[place], "[0-9]")
        elif takes_markers:
            is_bad[:, place] &= _holds_text(table, columns[place], ".") | np.isinf(X[:, place])
    if is_bad.any():
        row, place = divmod(int(is_bad.argmax()), X.shape[1])
        raise DataError(_describe_bad_value(table, row, columns[place], int(is_bad[:, place].sum()), len(X)))


def _holds_text(table: Table, column: int, pattern: str) -> Any:
    """For each row, whether its cell has this pattern in it, and is no marker such as #DIV/0!."""
    if not isinstance(table, SqlTable) or table.types[column] != "varchar":
        return False
    cell = f"coalesce(c{column}, '')"
    return table.fetch_arrays([f"regexp_matches({cell}, '{pattern}') AND {is_filled(cell)}"])[0]


def feature_chunks(table: Table, columns: Sequence[int], n_rows: int) -> Iterator[tuple[Table, Matrix]]:
    """Each of `table.chunks(n_rows)`, with its features."""
    n_read, sums = 0, np.zeros(len(columns))
    for chunk in table.chunks(n_rows):
        X = read_features(chunk, columns)
        n_read += len(X)
        with np.errstate(over="ignore", invalid="ignore"):
            sums, last = sums + _sums(X, n_read), X[-1].copy()
        yield chunk, X
    if n_read == 0:
        raise DataError(f"{table.path} has no rows")
    if _ends_with_totals(sums, last, n_read):
        table.note(_TOTALS)


def _sums(X: Matrix, n_rows_so_far: int) -> Matrix:
    with np.errstate(over="ignore", invalid="ignore"):
        sums: Matrix = X[: None if n_rows_so_far <= _MOST_SPREADSHEET_ROWS else 0].sum(
            axis=0, dtype=np.float64
        )
    return sums


def _ends_with_totals(sums: Matrix, last: Matrix, n_rows: int) -> bool:
    if not 3 < n_rows <= _MOST_SPREADSHEET_ROWS or not last.any():
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return np.allclose(sums - last, last, rtol=1e-4, atol=0)


def _describe_bad_value(table: Table, row: int, column: int, n_bad: int, n_rows: int) -> str:
    column, is_csv = table.stored_column(column), isinstance(table, DelimitedTable)
    text, advice = table.text_at(row, column) or "", "--missing skip keeps such rows and labels them -1"
    if not text.strip():
        problem = "the value is missing"
    elif column in table.vectors:
        problem = "the list has a value that is missing or not finite"
    elif re.fullmatch(r"[-+]?(nan|inf|infinity|[\d.]+e\+?\d+)", text.strip(), re.IGNORECASE):
        problem = f"{quoted(text)} is not a finite number"
    elif looks_like_number(text):
        problem = f"{quoted(text)} is not a plain number"
        advice = "Write numbers like -1234.5, with no unit"
        advice += ", or give the file's decimal mark with --decimal" * is_csv
    else:
        problem = f"{quoted(text)} is not a number"
        if n_bad == n_rows > 1:
            advice = "--method kprototypes clusters on text and numbers together"
        elif re.search(r"\d", text) and not is_marker(text):
            advice = "Correct such values"
        if is_csv and table.first_row + row == 0 and n_bad == 1:
            advice = f"If the row holds units, pass --units. {advice}"
    others = f" (the first of {'at least ' * table.is_chunk}{n_bad:,} in this column)" if n_bad > 1 else ""
    return (
        f"{table.place_of(row)}, column {quoted(table.names[column])}: "
        f"{problem}{others}. {advice}; --columns chooses other columns"
    )
