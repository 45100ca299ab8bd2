"""The matrix to cluster: all finite, unless its table allows gaps, or an error that says where it is not."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from peakwise.io.errors import DataError, quoted
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Matrix, Table
from peakwise.io.text_numbers import is_filled, looks_like_number

_MOST_SPREADSHEET_ROWS = 2**20
_TOTALS = "the last row is the sum of the others; if it is a row of totals, remove it"


def read_features(table: Table, columns: Sequence[int]) -> Matrix:
    X = table.numbers(columns)
    if not _is_finite(X):
        X = _without_padding(table, X)
        _check_gaps(table, columns, X)
    if len(X) == 0:
        raise DataError(f"{table.path} has no rows")
    if not table.is_chunk and _ends_with_totals(_sums(X, len(X)), X[-1], len(X)):
        table.note(_TOTALS)
    return X


def _is_finite(X: Matrix) -> bool:
    return not X.size or bool(np.isfinite([X.min(), X.max()]).all())


def _without_padding(table: Table, X: Matrix) -> Matrix:
    """A row with no value here is no padding if another column has something in it."""
    is_blank = np.isnan(X).all(axis=1)
    first = 0 if is_blank.all() else len(X) - int(is_blank[::-1].argmin())
    if (n_kept := bisect_left(range(len(X)), True, first, key=table.is_padding_from)) < len(X):
        table.note_padding(len(X) - n_kept)
    return X[:n_kept]


def _check_gaps(table: Table, columns: Sequence[int], X: Matrix) -> None:
    is_bad = ~np.isfinite(X)
    if getattr(table, "allows_gaps", False):
        # To skip 1,500 or 12 kg would leave out just the large values, or those of one source.
        for place in np.flatnonzero(is_bad.any(axis=0)).tolist():
            is_bad[:, place] &= _has_digits(table, columns[place], len(X))
    if is_bad.any():
        row, place = divmod(int(is_bad.argmax()), X.shape[1])
        raise DataError(describe_bad_value(table, row, columns[place], int(is_bad[:, place].sum())))


def _has_digits(table: Table, column: int, n_rows: int) -> Any:
    """For each row, whether its cell is text with a digit in it, and no marker such as #DIV/0!."""
    if not isinstance(table, SqlTable) or column >= len(table.types) or table.types[column] != "varchar":
        return False
    cell = f"coalesce(c{column}, '')"
    return table.fetch_arrays([f"regexp_matches({cell}, '[0-9]') AND {is_filled(cell)}"])[0][:n_rows]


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


def describe_bad_value(table: Table, row: int, column: int, n_bad: int) -> str:
    text = table.text_at(row, column)
    advice = "Correct or remove such rows"
    if text is None or not text.strip():
        problem = "the value is missing"
    elif re.fullmatch(r"[-+]?(nan|inf|infinity|[\d.]+e\+?\d+)", text.strip(), re.IGNORECASE):
        problem = f"{quoted(text)} is not a finite number"
    elif looks_like_number(text):
        problem = f"{quoted(text)} is not a plain number"
        advice = "Write numbers like -1234.5, with no decimal comma, thousands separator or unit"
    else:
        problem = f"{quoted(text)} is not a number"
        if table.first_row + row == 0:
            advice = "Correct or remove such rows (a row of units too)"
    others = f" (the first of {'at least ' * table.is_chunk}{n_bad:,} in this column)" if n_bad > 1 else ""
    return (
        f"{table.path}, row {table.first_row + row + 1:,}, column {quoted(table.names[column])}: "
        f"{problem}{others}. {advice}, or choose other columns with --columns"
    )
